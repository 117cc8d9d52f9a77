"""Named fields, and answering with what was learnt. None of it may need scikit-learn."""

import json
import random
import shutil
import subprocess
import sys

import pytest
from support.invoices import FIELDS, invoice
from support.samples import LIGHT, ROBERTA, ROOT, WHO, filler
from support.tiny import write_settings

from handler import EndpointHandler
from quoth import InputError, LoadError, Quoth, SettingsError

ASKED = {"designer": WHO, "built": {"question": "When was it built?", "type": "date"}, "owner": "Who owns the shop?"}
TRAINED = ROOT / "tests/promises/trained1"


def request(fields, context=LIGHT, **parameters):
    return {"inputs": {"fields": fields, "context": context}, "parameters": parameters}


def test_the_reply_is_by_name_and_an_absent_field_is_blank(real):
    reply = real(ROBERTA)(request(ASKED | {"all": {"question": WHO, "many": True}}))
    assert list(reply) == [*ASKED, "all"]
    assert [reply[name]["answer"] for name in ASKED] == ["Mara Ellison", "1911", ""]
    assert reply["built"]["value"] == "1911" and [each["answer"] for each in reply["all"]] == ["Mara Ellison"]
    assert real(ROBERTA)(request(ASKED, handle_impossible_answer=False))["owner"]["answer"]
    assert real(ROBERTA)(request(ASKED, reply="text")) == {"designer": "Mara Ellison", "built": "1911", "owner": ""}


@pytest.mark.parametrize(
    ("field", "message"),
    [
        (3, "`fields.bad` must be a question"),
        ({"type": "date"}, "`fields.bad.question` is missing"),
        ({"question": WHO, "type": "dates"}, "`fields.bad.type` must be one of"),
        ({"question": WHO, "mny": True}, "Did you mean `many`"),
        ("why " * 900, "`fields.bad` has"),
    ],
)
def test_a_bad_field_fails_alone(handler, field, message):
    reply = handler(request({"bad": field, "good": WHO}))
    assert message in reply["bad"]["error"] and "answer" in reply["good"]


@pytest.mark.parametrize("fields", [{}, [WHO], {" ": WHO}, dict.fromkeys(map(str, range(513)), WHO)])
def test_bad_fields_are_refused(handler, fields):
    with pytest.raises(InputError, match="fields"):
        handler(request(fields))


def test_fields_in_the_settings_need_only_a_context(tiny, tmp_path):
    write_settings(tmp_path, model=str(tiny()), fields=ASKED)
    handler = EndpointHandler(str(tmp_path))
    assert list(handler({"inputs": {"context": LIGHT}})) == list(ASKED) == list(Quoth(tmp_path).extract(LIGHT))
    assert "answer" in handler({"inputs": {"context": LIGHT, "question": WHO}})
    with pytest.raises(InputError, match="`question` and `fields` are both given"):
        handler({"inputs": {"context": LIGHT, "question": WHO, "fields": ASKED}})
    with pytest.raises(InputError, match="`fields` is missing"):
        Quoth(tiny()).extract(LIGHT)
    with pytest.raises(SettingsError, match="fields.a.question"):
        Quoth(tiny(), fields={"a": {}})


@pytest.fixture(scope="module")
def trained():
    return Quoth(TRAINED)


def test_a_stored_training_still_answers(trained):
    text, labels = invoice(101)
    found = trained.extract(text)
    assert [found[name].answer for name in ("supplier", "order", "penalty")] == [
        labels[name] for name in ("supplier", "order", "penalty")
    ]
    assert (found["due"].value, found["total"].value["amount"]) == (labels["due"], float(labels["total"]))
    assert " | ".join(each.answer for each in found["items"]) == labels["items"]
    assert trained.extract(invoice(102)[0])["penalty"].answer == "" == trained.extract(filler(9))["order"].answer


def test_what_was_learnt_is_found_by_name_or_by_question_and_no_other_way(trained, real):
    text, labels = invoice(103)
    assert trained.extract(text, {"Order": "Which one?"})["Order"].answer == labels["order"]
    assert trained.answer("what is the  order number", text).answer == labels["order"]
    other = "Who is billed?"
    assert trained.answer(other, text).to_dict() == real(ROBERTA)({"question": other, "context": text})


def test_a_requests_own_settings_hold(trained):
    (text, labels), without = invoice(104), invoice(105)[0]
    late, order = FIELDS["penalty"]["question"], FIELDS["order"]
    assert trained.answer(order, text, type="passage").answer == f"Your mark: {labels['order']}"
    assert trained.answer(late, text).answer == labels["penalty"]
    assert trained.answer(late, text, type="text").answer in labels["penalty"][:-1]
    assert trained.answer(late, without).answer and not trained.answer(late, without, min_score=0.5).answer
    blank = trained.answer(late, without, handle_impossible_answer=True, evidence=True)
    assert blank.answer == "" and blank.score > 0.5 and blank.evidence.text in without
    assert trained.answer(order, documents=[filler(5), text]).document == 1
    scores = [each.score for each in trained.answers(order, text, top_k=3)]
    assert len(scores) == 3 and scores == sorted(scores, reverse=True) and sum(scores) <= 1


@pytest.mark.parametrize("version", [1, 4])
def test_every_learnt_answer_is_a_quote_whatever_the_text(trained, version):
    pick, trained = random.Random(0), Quoth(TRAINED.with_name("trained4")) if version == 4 else trained
    pieces = [*invoice(106)[0].split("\n"), "\U0001f600", "**", "[a](b)", "\u4eca\u5929", "|", "\r\n", "x" * 200, "."]
    for size in (1, 1, 1, 2, 4, 8, 16, 30):
        text = "".join(pick.choice(pieces) + pick.choice(" \n") for _ in range(size)) + "."
        for found in trained.extract(text, evidence=True, handle_impossible_answer=size % 4 == 0).values():
            for each in found if isinstance(found, list) else [found]:
                assert text[each.start : each.end] == each.answer and 0 <= each.score <= 1


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("weights.safetensors", "x", "damaged"),
        ("learnt.json", '{"version": 99}', "Upgrade"),
        ("learnt.json", "{", "read"),
    ],
)
def test_a_damaged_or_newer_training_is_refused(tmp_path, name, content, message):
    shutil.copytree(TRAINED, tmp_path / "reader")
    (tmp_path / "reader/learnt" / name).write_text(content)
    with pytest.raises(LoadError, match=message):
        Quoth(tmp_path / "reader")


def test_answering_loads_nothing_of_training(tiny, tmp_path):
    write_settings(tmp_path, model=str(tiny("bert")), learnt=str(TRAINED / "learnt"), fields=FIELDS)
    code = (
        "import json, sys; sys.modules['sklearn'] = None; from handler import EndpointHandler as H;"
        f"reply = H({str(tmp_path)!r})({{'context': {invoice(101)[0]!r}}});"
        "print(json.dumps([reply['penalty']['answer'], 'quoth.training' in sys.modules]))"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert json.loads(done.stdout or "null") == [invoice(101)[1]["penalty"], False], done.stderr
