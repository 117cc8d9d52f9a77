import json
from pathlib import Path

import pytest
from support.command import quoth
from support.documents import coloured, lines, pdf, rendered
from support.samples import LIGHT, ROBERTA, WHO

PDF = pdf(lines("A cover page."), lines("It was designed by Mara Ellison."))


def highlight(*arguments, out="out.pdf", **options):
    return quoth("ask", WHO, *arguments, "--highlight", out, "--model", ROBERTA, **options)


def test_it_marks_the_answer_and_replaces_only_its_own_untouched_copy():
    Path("a.pdf").write_bytes(PDF)
    (box,) = json.loads(highlight("a.pdf", "--json").out)["boxes"]
    copy = Path("out.pdf").read_bytes()
    first, second = (coloured(rendered(copy, number), "yellow") for number in (1, 2))
    assert box["page"] == 2 and not first.any() and Path("a.pdf").read_bytes() == PDF
    assert second.any(0).mean() == pytest.approx(box["right"] - box["left"], abs=0.003)
    assert "no quote to mark" in highlight("-", "--min-score", 1, stdin=PDF).err
    assert not coloured(rendered(Path("out.pdf").read_bytes(), 2), "yellow").any()
    Path("out.pdf").write_bytes(edited := copy + b"% a note of the user's\n")
    assert "left as it is" in highlight("a.pdf").err and Path("out.pdf").read_bytes() == edited


@pytest.mark.parametrize(
    ("files", "out", "why"),
    [
        (["a.pdf"], "a.pdf", "writes a copy"),
        (["a.pdf"], "b.pdf", "left as it is"),
        (["a.pdf"], "out.txt", "must be a .pdf file"),
        (["a.pdf"], "nowhere/out.pdf", "a folder that exists"),
        (["a.txt"], "out.pdf", "a.txt is neither"),
        (["a.pdf", "b.pdf"], "out.pdf", "marks one PDF"),
    ],
)
def test_it_refuses_before_the_model_loads(files, out, why, monkeypatch):
    monkeypatch.delattr("quoth.cli.common.load_runtime")
    for name, content in {"a.pdf": PDF, "b.pdf": PDF, "a.txt": LIGHT.encode()}.items():
        Path(name).write_bytes(content)
    done = highlight(*files, out=out)
    assert done.code == 1 and why in done.err and not Path("out.pdf").exists()
    assert Path("a.pdf").read_bytes() == Path("b.pdf").read_bytes() == PDF
