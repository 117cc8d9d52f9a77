"""Types, lists, evidence and several files, in `quoth ask` and `quoth eval`."""

import json
from pathlib import Path

import pytest
from support.command import quoth
from support.samples import LIGHT, WHO

pytestmark = pytest.mark.usefixtures("with_roberta")

INVOICE = "# Invoice\n\nDue date: 03/04/2024\nTotal: £1,250.50\n"
CLOSING = "To close your account:\n1. Open Settings.\n2. Select Close Account."
LOGINS = "These login methods are free:\n- Authenticator app\n- Email\nThese need a paid plan:\n- SMS"


@pytest.fixture(autouse=True)
def folder(in_an_empty_folder):
    Path("docs/help").mkdir(parents=True)
    for name, text in (("invoice.md", INVOICE), ("light.txt", LIGHT), ("help/close.md", f"Hello.\n\n{CLOSING}")):
        Path("docs", name).write_text(text, "utf-8")


def test_an_unclear_date_waits_for_a_locale():
    asking = ("ask", "When is it due?", "docs/invoice.md", "--type", "date")
    assert "value unclear" in quoth(*asking).out
    assert 'value "2024-04-03"' in quoth(*asking, "--locale", "en-GB").out
    assert json.loads(quoth(*asking, "--locale", "en_us", "--json").out)["value"] == "2024-03-04"


def test_json_has_evidence_only_when_it_is_asked_for():
    asking = ("ask", "What is the total?", "docs/invoice.md", "--json")
    assert json.loads(quoth(*asking).out).keys() == {"answer", "score", "start", "end"}
    evidence = json.loads(quoth(*asking, "--evidence").out)["evidence"]
    assert (evidence["text"], evidence["heading"]) == ("Total: £1,250.50", "Invoice")


def test_a_passage_keeps_its_lines():
    shown = quoth("ask", "how do i close my account", "docs", "--type", "passage").out
    assert shown.startswith(CLOSING + "\n") and "docs/help/close.md" in shown


def test_many_gives_a_list():
    done = quoth("ask", "which login methods are free", "-", "--many", "--json", stdin=LOGINS.encode())
    assert [reply["answer"] for reply in json.loads(done.out)] == ["Authenticator app", "Email"]


def test_a_blank_shows_the_nearest_passage_on_request():
    asking = ("ask", "Who set the due date?", "docs", "--min-score", 1)
    assert "Nearest" not in quoth(*asking).out
    shown = quoth(*asking, "--evidence").out
    assert "Nearest: Due date: 03/04/2024" in shown and "docs/invoice.md" in shown and 'under "Invoice"' in shown


@pytest.mark.parametrize("paths", [["docs"], ["docs/invoice.md", "docs/light.txt"], ["docs", "docs/light.txt"]])
def test_an_answer_names_its_file(paths):
    reply = json.loads(quoth("ask", WHO, *paths, "--json").out)
    assert (reply["document"], LIGHT[reply["start"] : reply["end"]]) == ("docs/light.txt", "Mara Ellison")


def test_a_bad_file_is_named_and_the_others_are_read():
    Path("docs/broken.pdf").write_bytes(b"%PDF-1.4 cut")
    done = quoth("ask", WHO, "docs")
    assert done.code == 1 and "broken.pdf" in done.err and done.out.startswith("Mara Ellison")


@pytest.mark.parametrize(
    ("arguments", "named"),
    [(["docs", "--many", "--top-k", 2], "`top_k`"), (["docs", "--locale", "qq"], "`locale`"), (["docs", "-"], "alone")],
)
def test_flags_that_cannot_work_are_refused(arguments, named):
    done = quoth("ask", WHO, *arguments)
    assert done.code and named in done.err and not done.out


def evaluated(context, questions, *flags):
    paragraph = {"context": context, "qas": questions}
    Path("set.json").write_text(json.dumps({"data": [{"paragraphs": [paragraph]}]}))
    return json.loads(quoth("eval", "set.json", "--json", *flags).out)


def labels(*texts):
    return [{"text": text} for text in texts]


def test_eval_scores_lists_as_lists():
    wanted = labels("Authenticator app", "Email", "SMS")
    report = evaluated(
        LOGINS, [{"question": "which login methods are free", "answers": wanted, "spans": wanted}], "--many"
    )
    assert (report["list_f1"], report["exact_match"], report["one_span"]) == (80, 0, 0)


def test_eval_scores_dates_by_their_value():
    asked = {"question": "When is it due?", "answers": labels("03/04/2024"), "date": "2024-04-03"}
    values = [
        evaluated(INVOICE, [asked], "--type", "date", "--locale", each)["right_value"] for each in ("en-GB", "en-US")
    ]
    assert values == [100, 0]


def test_eval_counts_a_passage_that_holds_the_answer_and_a_false_blank():
    asked = [{"question": WHO, "answers": labels("Mara Ellison")}]
    report = evaluated(LIGHT, asked, "--type", "passage")
    assert (report["hit"], report["exact_match"]) == (100, 0)
    assert [evaluated(LIGHT, asked, "--min-score", threshold)["false_blanks"] for threshold in (0, 1)] == [0, 100]
