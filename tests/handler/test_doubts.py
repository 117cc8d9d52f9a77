"""A score is the chance of being right, and a list is whole or says that it is not."""

import pytest
from support.samples import LIGHT, ROBERTA, ask, filler

from quoth import Quoth
from quoth.extraction.languages import Languages
from quoth.qa.labels import is_another_fields
from quoth.text.columns import column_of
from quoth.text.normalizing import model_text_of

INVOICE = "Invoice 318 from Tull Timber\nInvoice date: 9 April 2025\nCustomer: Ines Moor\nTotal: $742.00"
DUTCH = "Factuur 2025-114\nBakkerij De Vries\nFactuurdatum: 3 maart 2025\nBTW 21%: € 21,00\nTotaal te betalen: € 121,00"
SURE = 0.7


def test_a_forced_span_scores_as_it_does_when_it_may_be_blank(real):
    for question in ("Who designed it?", "What colour is its door?"):
        forced, free = (real(ROBERTA)(ask(question, LIGHT, **more)) for more in ({}, {"min_score": 0}))
        assert forced == free
    assert forced["answer"] and forced["score"] < 0.3


@pytest.mark.parametrize("kind", ["text", "typed", "passage"])
@pytest.mark.parametrize(
    ("question", "type_"), [("How much is the freight charge?", "money"), ("What is the due date?", "date")]
)
def test_another_fields_value_is_not_sure(real, question, type_, kind):
    reply = real(ROBERTA)(ask(question, INVOICE, type=type_ if kind == "typed" else kind))
    assert reply["answer"] and reply["score"] < SURE
    assert real(ROBERTA)(ask(question, INVOICE, type=type_, min_score=SURE))["answer"] == ""


@pytest.mark.parametrize(
    ("question", "line", "is_others"),
    [
        ("What is the due date?", "Date: 9 April 2025", True),
        ("What is the due date?", "Pay by: 9 April 2025", False),
        ("What is the invoice date?", "Due date: 9 April 2025", True),
        ("What is the invoice date?", "Date: 9 April 2025", False),
        ("What is the total tax?", "Grand total: 9.00", True),
        ("What is the total?", "VAT: 9.00", True),
        ("What is the total?", "Amount due: 9.00", False),
        ("What is the shipping cost?", "Postage: 9.00", False),
        ("When must I pay?", "Date: 9 April 2025", False),
    ],
)
def test_labels(question, line, is_others):
    model_text = model_text_of(line)
    assert is_another_fields(question, model_text, line.index("9"), len(line), typed=True) == is_others


@pytest.mark.parametrize("type_", ["text", "passage"])
def test_a_blank_from_part_of_a_text_is_not_sure(real, type_):
    part, whole = (
        real(ROBERTA)(
            ask("Who owns the ferry?", filler(200), type=type_, handle_impossible_answer=True, max_windows=most)
        )
        for most in (2, "all" if type_ == "text" else 200)
    )
    assert part["answer"] == whole["answer"] == "" and part["score"] < SURE < whole["score"]


def test_a_reader_says_that_it_does_not_know_a_language(real):
    for question in ("What is the total?", "Who is the captain?"):
        reply = real(ROBERTA)(ask(question, DUTCH, handle_impossible_answer=True))
        assert "Dutch" in reply["warning"] and "for English" in reply["warning"] and reply["score"] < SURE
    assert "warning" not in real(ROBERTA)(ask("What is the total?", INVOICE + "\nCalle de la Paz 12, Madrid"))


def test_a_fit_on_a_language_vouches_for_it(real):
    languages = Languages(real(ROBERTA)._runtime.engine.tokenizer, is_causal=False, fitted=["nl"])
    assert [languages.knows(each) for each in ("en", "nl", "fr", "ru", "zh")] == [True, True, False, False, False]


def rows(first, last, separator="\t"):
    return [separator.join([f"2025-03-{n % 28 + 1:02}", f"Payee {n}", f"${n}.25"]) for n in range(first, last)]


HEADER = "Date\tPayee\tAmount"


@pytest.mark.parametrize("type_", ["money", "text"])
def test_a_list_has_all_of_a_table_that_was_read_in_part(real, type_):
    text = "\n".join(
        [HEADER, *rows(0, 300), "See the note below", *rows(300, 600), "", "Page 2", "", HEADER, *rows(600, 700)]
    )
    reply = real(ROBERTA)(ask("What are the amounts?", text, type=type_, many=True, max_windows=1))
    assert [each["answer"] for each in reply] == [f"${n}.25" for n in range(700)] and "warning" not in reply[0]


@pytest.mark.parametrize(
    ("lines", "count", "is_whole"),
    [
        ([HEADER, *rows(0, 3), "Payee 9\t$9.25", *rows(3, 5)], 6, True),
        ([HEADER, *rows(0, 3), "", "Due\tBank\tFee", *rows(3, 5)], 3, True),
        (["Date,Payee,Amount", *rows(0, 3, ","), "See below", *rows(3, 4, ",")], 3, False),
        (
            ["Name\tTown\tRole", "Ada\tOslo\tCook", "Bo\tRome\tMate", "See below", "Cy\tNice\tCook", "Di\tBonn\tMate"],
            2,
            False,
        ),
    ],
)
def test_a_column_is_whole_or_says_that_it_may_not_be(lines, count, is_whole):
    model_text = model_text_of("\n".join(lines))
    column = column_of(model_text, model_text.cells[2])
    assert (len(column.cells), column.is_whole) == (count, is_whole)


def test_a_list_from_part_of_a_text_says_so(tiny):
    (first, *_) = Quoth(tiny("bert")).answers(
        "Which?", filler(300), many=True, max_windows=1, handle_impossible_answer=False
    )
    assert first.warning.startswith("Only 1 of")
