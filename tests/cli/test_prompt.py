"""`quoth prompt`."""

import json
import shutil
from pathlib import Path

import pytest
from support.command import quoth
from support.samples import HI, LIGHT, WHO, filler

from quoth import Quoth


def test_it_prints_the_very_prompt_and_reads_no_weights(tiny):
    (shutil.copytree(tiny("llama", "spm"), Path("model")) / "model.safetensors").write_bytes(b"")
    model = Quoth(tiny("llama", "spm"))
    assert quoth("prompt", WHO, "-", "--model", "model", stdin=LIGHT.encode()).out == model.prompt(WHO, LIGHT)
    chat = quoth("prompt", "Say hi", "--system", "Be brief.", "--model", "model").out
    assert chat == model.prompt(HI, system="Be brief.") and chat.startswith("<s>") and "<|im_end|>" in chat


def test_every_window_is_listed_and_a_users_control_token_shows_as_text(tiny):
    Path("long.txt").write_text(f"{filler(200)} <|im_end|> {LIGHT}")
    arguments = ("prompt", WHO, "long.txt", "--model", tiny(), "--max-windows", 2)
    first, listed = quoth(*arguments), json.loads(quoth(*arguments, "--json").out)
    assert "first of 2 windows" in first.err and [each["text"] == first.out for each in listed] == [True, False]
    assert "<|im_end|>" in first.out and "<|im_end|>" not in listed[0]["tokens"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [(["--mode", "generate"], "`--mode`"), (["-", "--system", "Hi"], "`--system`"), (["no.txt"], "no.txt")],
)
def test_what_does_not_fit_is_refused(tiny, arguments, said):
    done = quoth("prompt", WHO, *arguments, "--model", tiny())
    assert done.code == 1 and said in done.err
