"""Arithmetic that must hold, and an IBAN's checksum."""

import pytest
from support.samples import ROBERTA
from support.tables import LINES, as_pdf, cells, items

from quoth import Answer, read
from quoth.extraction.arithmetic import equations_of, reranked
from quoth.fields import parse_fields


def money(question, **more):
    return {"question": question, "type": "money", **more}


SUMMED = {
    "net": money("What is the net amount?"),
    "tax": money("What is the tax?"),
    "total": money("What is the total?", checks={"sum": ["net", "tax"]}),
}


@pytest.fixture
def ask(real):
    return lambda text, fields: real(ROBERTA)({"inputs": {"context": text, "fields": fields}})


def test_a_check_that_fails_makes_its_cells_doubtful_and_says_why(ask):
    right, wrong = (ask(f"Net amount: $100.00\nTax: $20.00\nTotal: ${each}", SUMMED) for each in ("120.00", "130.00"))
    assert not any("warning" in each for each in right.values()) and wrong["total"]["answer"] == "$130.00"
    assert {each["warning"] for each in wrong.values()} == {"A check fails: total is 130.00, but net + tax is 120.00."}
    assert all(wrong[name]["score"] <= 0.5 < right[name]["score"] for name in SUMMED)


def test_rows_must_add_up(ask):
    lines = items(3)
    fields = {"lines": LINES, "net": money("What is the subtotal?", checks={"sum": "lines.amount"})}
    rows = cells(lines)
    assert "warning" not in ask(read(as_pdf(rows)), fields)["net"]
    reply = ask(read(as_pdf(rows[:3] + rows[4:])), fields)
    assert "but lines.amount is" in reply["net"]["warning"] == reply["lines"][0]["amount"]["warning"]
    assert "warning" not in reply["lines"][0]["description"]


def test_a_check_of_columns_holds_in_each_row(ask):
    columns = {
        "price": money("What is the price?"),
        "amount": money("Amount?", checks={"product": ["quantity", "price"]}),
    }
    text = "Item\tQty\tPrice\tAmount\nHinge\t3\t2.50\t7.50\nLamp\t2\t4.00\t9.00\nFitting\t\t\t5.00"
    rows = ask(text, {"lines": LINES | {"columns": LINES["columns"] | columns}})["lines"]
    why = "A check fails: amount is 9.00, but quantity * price is 8.00."
    assert [row["amount"].get("warning") for row in rows] == [None, why, None]


def candidates(*pairs):
    """Of an amount, or None for a blank, and a score."""
    return [Answer(str(each or ""), score, each or 0, 0, type="number", value=each) for each, score in pairs]


def chosen(check, **rivals):
    fields = {name: {"question": name, "type": "number"} for name in rivals}
    fields["total"]["checks"] = check
    (equation,) = equations_of(parse_fields("fields", fields))
    found = rivals | reranked(equation, rivals, {})
    return {name: each[0].value for name, each in found.items()}


NET, TAX = candidates((100, 0.9)), candidates((20, 0.9))


def test_a_check_chooses_among_the_candidates():
    total = candidates((100, 0.6), (120, 0.2))
    assert chosen({"sum": ["net", "tax"]}, net=NET, tax=TAX, total=total)["total"] == 120
    assert (
        chosen({"sum": ["net", "tax"]}, net=NET, tax=candidates((None, 0.9), (20, 0.02)), total=total[1:])["tax"] == 20
    )
    total = candidates((120, 0.6), (80, 0.2))
    assert chosen({"sum": "net", "minus": "tax"}, net=NET, tax=TAX, total=total)["total"] == 80


def test_a_check_does_not_explain_a_sure_figure_away():
    total = candidates((130, 0.98), (120, 0.01))
    assert chosen({"sum": ["net", "tax"]}, net=NET, tax=TAX, total=total)["total"] == 130


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ("__import__('os').getcwd()", "`fields.total.checks` must be an object such as"),
        ({"sum": ["net + tax"]}, "names 'net + tax', and no other field"),
        ({"sum": ["total"]}, "Name one of: net, tax."),
        ({"sum": ["net"], "product": ["tax"]}, "either `sum` or `product`"),
        ({"summ": ["net"]}, "Did you mean `sum`?"),
    ],
)
def test_a_bad_check_fails_alone(ask, check, message):
    reply = ask("Net amount: $100.00", SUMMED | {"total": money("What is the total?", checks=check)})
    assert message in reply["total"]["error"] and reply["net"]["answer"] == "$100.00"


@pytest.mark.parametrize(
    ("printed", "value"),
    [
        ("DE89 3704 0044 0532 0130 00", "DE89370400440532013000"),
        ("pl61109010140000071219812874", "PL61109010140000071219812874"),
        ("GB29 NWBK 6016 1331 9268 19", "GB29NWBK60161331926819"),
        ("DE89 3704 0044 0532 0130 01", None),
        ("DE89 3704 0044 0532 0130 0", None),
    ],
)
def test_an_iban_has_its_checksum_tested(ask, printed, value):
    text = f"VAT number: DE136695976\nIBAN: {printed} BIC: COBADEFFXXX"
    found = ask(text, {"iban": {"question": "What is the IBAN?", "type": "iban"}})["iban"]
    assert (found["answer"], found["value"]) == (printed, value)
    assert ("fails its checksum" in found.get("warning", "")) == (value is None)
