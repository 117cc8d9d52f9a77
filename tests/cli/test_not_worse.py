"""Training counts only equal values as right, and never leaves a worse model in silence."""

import json
import random
from pathlib import Path

import pytest
from support.command import quoth
from support.invoices import checked_sheet, invoice, read_sheet, write_sheet

from quoth import Answer, Quoth
from quoth.evaluation.labels import load_labels
from quoth.evaluation.marking import correctness
from quoth.fields import parse_fields

NAMES = ["Alder", "Birch", "Cedar", "Elm", "Hazel", "Larch", "Maple", "Rowan", "Spruce", "Willow", "Yew", "Aspen"]


def labelled(fields, rows):
    """`rows` has each document's labels by its text."""
    Path("fields.json").write_text(json.dumps(fields))
    for at, text in enumerate(rows):
        Path(f"{at}.txt").write_text(text)
    write_sheet("s.csv", [{"file": f"{at}.txt", "checked": "x", **row} for at, row in enumerate(rows.values())])


def train(*flags):
    return quoth("train", "s.csv", "--fields", "fields.json", "--out", "reader", *flags)


def learnt():
    return {field["name"]: field for field in json.loads(Path("reader/learnt/learnt.json").read_text())["fields"]}


def labels_of(field, text, label):
    labelled({"f": field}, {text: {"f": label}})
    return load_labels([Path("s.csv")], parse_fields("fields", {"f": field}))


@pytest.mark.parametrize(
    ("type_", "label", "quote", "value", "is_right"),
    [
        ("money", "1,250", "12.50", {"amount": 12.5, "currency": None}, False),
        ("money", "40.00", "-40.00", {"amount": -40, "currency": None}, False),
        ("money", "1250", "$1.25k", {"amount": 1250, "currency": "USD"}, True),
        ("text", "1,250", "12.50", None, False),
        ("text", "40.00", "-40.00", None, False),
        ("date", "2024-04-03", "03/04/2024", None, False),
        ("duration", "1 year", "12 months", "P12M", True),
    ],
)
def test_right_means_an_equal_value(type_, label, quote, value, is_right):
    text = "The fee is 1,250. The tax is 40.00. It lasts for a one-year period from 03/04/2024."
    (example,) = labels_of({"question": "What?", "type": type_}, text, label).examples
    assert correctness([Answer(quote, 1, 0, 1, type=type_, value=value)], example, many=False) == (is_right, is_right)


@pytest.mark.parametrize(
    ("text", "label"), [("Total: 40.00-", "40.00"), ("Total: 40.00", "-40.00"), ("Total: $40 million", "40")]
)
def test_a_piece_of_another_value_is_no_label(text, label):
    with pytest.raises(ValueError, match="is not in"):
        labels_of({"question": "What?", "type": "money"}, text, label)


def test_labels_count_when_the_reader_has_no_time(tiny):
    checked_sheet("s.csv", "in", range(10))
    rows = read_sheet("s.csv")  # the reader is tried only on a field that has mistakes
    write_sheet("s.csv", [rows[0] | {"supplier": "Thank you"}, rows[1] | {"supplier": ""}, *rows[2:]])
    done = train("--model", tiny("bert"), "--minutes", "1e-9")
    assert done.code == 0 and "learnt without the reader" in done.out and "On 60 labels" in done.out, done.err
    text, labels = invoice(50)
    found = Quoth("reader").extract(text)
    assert (found["order"].answer, found["due"].value) == (labels["order"], labels["due"])


def test_a_long_address_is_no_passage(tiny):
    addresses = [
        f"LOT {n}, JALAN {name.upper()} 4/2, TAMAN {name.upper()} INDAH, 4{n}150 SHAH ALAM, SELANGOR"
        for n, name in enumerate(NAMES)
    ]
    labelled({"address": "Where?"}, {f"SHOP\n\n{each}\n\nTOTAL 5.00": {"address": each} for each in addresses})
    assert "| address | text " in train("--model", tiny("bert")).out


def test_the_reader_keeps_a_rare_field(with_roberta):
    terms = ["It lasts for two years.", "This agreement ends after 18 months.", *[""] * 8]
    rows = {
        f"{name} Ltd keeps all secrets. Notice takes 30 days. {term}": term
        for name, term in zip(NAMES, terms, strict=False)
    }
    field = {"question": "How long does the agreement last?", "type": "duration"}
    labels = ["2 years", "18 months", *[""] * 8]
    labelled({"term": field}, {text: {"term": label} for text, label in zip(rows, labels, strict=True)})
    assert "left to the reader" in train().out and learnt() == {}


@pytest.mark.parametrize("words", [("yes", "no"), ("No", "No"), ("mutual", "one-way")])
def test_labels_that_are_no_quotes_are_refused_by_name(tiny, words):
    rows = {f"{name} gives no mutual warranty.": {"both ways": words[at % 2]} for at, name in enumerate(NAMES)}
    labelled({"both ways": "Is it mutual?"}, rows)
    done = train("--model", tiny("bert"))
    assert done.code == 1 and "`both ways`" in done.err and "no quotes" in done.err and not Path("reader").exists()


def test_a_forms_own_yes_is_a_quote():
    (example,) = labels_of("Is it insured?", "Order no 5\nInsured: No", "no").examples
    assert example.places == ((20, 22),)


def test_a_list_that_is_shorter_than_the_labels_says_so(tiny):
    pairs = [random.Random(seed).sample(NAMES, 2) for seed in range(10)]
    rows = {
        f"Deal {at}\n\nSeller: {a} Ltd\nBuyer: {b} Inc": {"parties": f"{a} Ltd | {b} Inc"}
        for at, (a, b) in enumerate(pairs)
    }
    labelled({"parties": {"question": "Who are the parties?", "many": True}}, rows)
    assert train("--model", tiny("bert")).code == 0
    both, one = (
        Quoth("reader").extract(f"Deal 50\n\nSeller: Oak Ltd\n{more}")["parties"] for more in ("Buyer: Fir Inc", "")
    )
    assert [(each.answer, each.warning) for each in both] == [("Oak Ltd", None), ("Fir Inc", None)]
    assert [each.answer for each in one if each.score > 0.5] == ["Oak Ltd"] and (one[0].warning or len(one) > 1)


def test_the_folder_keeps_the_locale_and_the_language_of_its_labels(tiny):
    def text(day):
        return f"Factuur van de bakkerij voor geleverde broden\nFactuurdatum: {day:02}/03/2025\nVervaldatum: 11/12/2025"

    labelled(
        {"day": {"question": "When?", "type": "date"}},
        {text(day): {"day": f"2025-03-{day:02}"} for day in range(4, 11)},
    )
    assert train("--model", tiny("bert"), "--locale", "nl-NL").code == 0
    assert json.loads(Path("reader/quoth.json").read_text())["parameters"] == {"locale": "nl-NL"}
    model = Quoth("reader")
    assert (model.extract(text(1))["day"].value, model.extract(text(1))["day"].warning) == ("2025-03-01", None)
    assert "French" in model.extract("Facture de la boulangerie pour les pains livrés le 01/03/2025")["day"].warning
