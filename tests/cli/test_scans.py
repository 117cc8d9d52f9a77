import json
from pathlib import Path

import pytest
from huggingface_hub import constants
from support.command import quoth
from support.documents import coloured, rendered
from support.scans import RECEIPT_TEXT, photo, stored, strip


def test_commands_show_progress_and_keep_the_pages_unless_told_not_to(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", tmp_path / "cache")
    Path("a.tif").write_bytes(stored(photo(), "TIFF", save_all=True, append_images=[strip("The end.")]))
    monkeypatch.setenv("QUOTH_PAGE_CACHE_MB", "lots")
    assert "QUOTH_PAGE_CACHE_MB must be a whole number" in quoth("text", "a.tif").err
    monkeypatch.setenv("QUOTH_PAGE_CACHE_MB", "0")
    done = quoth("text", "a.tif")
    assert done.out == f"{RECEIPT_TEXT}\n\nThe end.\n" and "OCR" in done.err and not Path("cache").exists()
    monkeypatch.delenv("QUOTH_PAGE_CACHE_MB")
    assert quoth("text", "a.tif").out == done.out and Path("cache/quoth/pages/pages-v1.sqlite").exists()


@pytest.mark.usefixtures("with_roberta")
def test_a_folder_of_photos_is_extracted_and_one_is_highlighted():
    Path("inbox").mkdir()
    Path("inbox/IMG_1.JPG").write_bytes(stored(photo(), "JPEG"))
    Path("fields.json").write_text(json.dumps({"total": {"question": "What is the total due?", "type": "money"}}))
    assert quoth("extract", "inbox", "--fields", "fields.json", "--out", "out.jsonl").code == 0
    assert json.loads(Path("out.jsonl").read_text())["total"] == 44.15
    done = quoth("ask", "What is the total due?", "inbox/IMG_1.JPG", "--json", "--highlight", "out.pdf")
    (box,) = json.loads(done.out)["boxes"]
    marked = coloured(rendered(Path("out.pdf").read_bytes(), 1), "yellow").any(0)
    assert marked.argmax() / len(marked) == pytest.approx(box["left"], abs=0.01)
