"""Pictures in requests. Pillow makes them, since the platform's images have it."""

import base64
import io
import os
import subprocess
import sys
from dataclasses import replace

import pytest
from PIL import Image, ImageDraw, ImageFont
from support.samples import ROBERTA, ROOT, WHO

import quoth
from quoth.document import Document, Page, Words, pack_run

TEXT = "The lighthouse was designed by Mara Ellison."


def photo():
    image = Image.new("RGB", (700, 120), "white")
    ImageDraw.Draw(image).text((20, 20), TEXT, "black", ImageFont.load_default(30))
    return image


def stored(image, kind="PNG", **options):
    image.save(stream := io.BytesIO(), kind, **options)
    return stream.getvalue()


def test_a_picture_is_asked_in_base64_and_as_the_default_runtime_hands_it_over(real):
    (exif := Image.Exif())[0x112] = 6
    sideways = stored(photo().rotate(90, expand=True), "JPEG", exif=exif)
    (reply,) = real(ROBERTA)({"inputs": {"question": WHO, "image": base64.b64encode(sideways).decode()}})
    (box,) = reply["boxes"]
    assert reply["answer"] == "Mara Ellison" and box["left"] > 0.5 > box["top"]
    handed = Image.open(io.BytesIO(sideways)).convert("RGB")
    assert real(ROBERTA)({"inputs": handed, "parameters": {"question": WHO}}) == reply
    assert quoth.read(photo()).text == TEXT
    with pytest.raises(quoth.InputError, match="`question`"):
        real(ROBERTA)({"inputs": handed})


def test_a_score_falls_with_the_confidence_in_the_answers_own_words(real):
    def ask(doubted, **parameters):
        runs = (pack_run(len(word), 1, 0, 0, 1, 1, 0.5 if word == doubted else 1) for word in TEXT.split())
        document = replace(Document(TEXT, (Page(0),)), words=Words.of(TEXT, b"".join(runs)))
        return real(ROBERTA)({"inputs": {"question": WHO, "context": document}, "parameters": parameters})

    sure = ask(None)
    assert ask("lighthouse") == sure and ask("Mara")["score"] == pytest.approx(sure["score"] / 2)
    assert ask("Mara", min_score=0.6)["answer"] == ""


def test_the_engine_loads_once_in_the_child_and_nothing_is_kept_on_disk(tiny, tmp_path):
    (home := tmp_path / "home").mkdir()
    (file := tmp_path / "a.png").write_bytes(stored(photo()))
    code = (
        "import sys, psutil, pathlib, handler; ask = handler.EndpointHandler(sys.argv[1]); children = set()\n"
        "for _ in 'ab': ask({'inputs': {'question': 'Who?', 'file': pathlib.Path(sys.argv[2])}});"
        "children |= {*psutil.Process().children()}\n"
        "print(len(children), {'cv2', 'onnxruntime'} & sys.modules.keys())"
    )
    folders = dict.fromkeys(("HOME", "TMPDIR", "XDG_CACHE_HOME", "HF_ASSETS_CACHE"), str(home))
    environment = os.environ | folders | {"QUOTH_WEIGHTS_CACHE": "0"}
    done = subprocess.run([sys.executable, "-c", code, tiny(), file], cwd=ROOT, env=environment, capture_output=True)
    assert done.stdout == b"1 set()\n" and not [each for each in home.rglob("*") if each.is_file()]
