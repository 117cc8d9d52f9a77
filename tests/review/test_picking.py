"""A gesture becomes the label that the person meant, and keeps its place under another parser."""

import dataclasses

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.documents import lines, pdf
from support.scans import photo, stored

from quoth import Document, InputError
from quoth.annotations.labels import Annotation, Label, Place
from quoth.annotations.locating import located
from quoth.annotations.picking import Picker
from quoth.document import Words, pack_run
from quoth.fields import Field
from quoth.options import Habits
from quoth.parsers.parsing import parse_file

TEXT = """Invoice No.4471, from Alder Tools Ltd. to Birch Paper.

Issued on 4 March 2025, due 03/04/2025. It runs for twelve months. Late payment bears interest.

Net: £1,040.00
Total due:£1,248.00
Paid: £1,248.00
Weight: 250
"""
POUNDS = {"amount": 1248, "currency": "GBP"}


def span(quote, nth=0, text=TEXT):
    at = -1
    for _ in range(nth + 1):
        at = text.index(quote, at + 1)
    return at, at + len(quote)


def field(kind=None, **more):
    return Field("What?", kind, **more)


@pytest.mark.parametrize(
    ("kind", "clicked", "text", "value"),
    [
        ("date", "March", "4 March 2025", "2025-03-04"),
        ("date", "03/04/2025.", "03/04/2025", None),
        ("date", "Birch", "Birch", None),
        ("money", "due:£1,248.00", "£1,248.00", POUNDS),
        ("money", "Total due:£1,248.00", "£1,248.00", POUNDS),
        ("money", "250", "250", {"amount": 250, "currency": None}),
        ("duration", "months.", "twelve months", "P12M"),
        (None, "No.4471,", "No.4471", None),
        (None, "Alder Tools Ltd.", "Alder Tools Ltd.", None),
        (None, "Birch Paper.", "Birch Paper", None),
        (None, "months.", "months", None),
        ("passage", "bears", "Late payment bears interest.", None),
        ("passage", "payment bears", "payment bears", None),
    ],
)
def test_a_pick_takes_the_whole_value_and_no_more(kind, clicked, text, value):
    label = Picker(Document(TEXT)).picked(field(kind), span(clicked))
    assert (label.text, label.place.quote) == (text, text) and TEXT[slice(*label.place.span)] == text
    assert label.value == value or (kind == "money" and label.value["amount"] == value["amount"] == 250)


def test_a_locale_or_the_labels_settle_a_picked_date():
    by_habit = Picker(Document(TEXT), habits=lambda: Habits("mdy"))
    assert by_habit.picked(field("date"), span("03/04")).value == "2025-03-04"
    assert Picker(Document(TEXT), "en_GB").picked(field("date"), span("03/04")).value == "2025-04-03"


@given(st.integers(0, len(TEXT) - 2), st.integers(1, 60), st.sampled_from([None, "date", "money", "passage", "number"]))
def test_any_pick_is_a_quote_that_touches_it(start, length, kind):
    end = min(len(TEXT), start + length)
    if TEXT[start:end].strip():
        label = Picker(Document(TEXT)).picked(field(kind), (start, end))
        assert (
            label.text == TEXT[slice(*label.place.span)] != "" and label.place.start < end and start < label.place.end
        )


@pytest.mark.parametrize(
    ("kind", "typed", "near", "place", "value"),
    [
        ("money", "1040", None, span("£1,040.00"), {"amount": 1040, "currency": "GBP"}),
        ("money", "1040 EUR", None, span("£1,040.00"), {"amount": 1040, "currency": "EUR"}),
        ("money", "1248", span("£1,248.00", 1), span("£1,248.00", 1), POUNDS),
        ("money", "£1,248.00", span("£1,040.00"), None, POUNDS),
        ("money", "1041", span("£1,040.00"), None, {"amount": 1041, "currency": None}),
        ("date", "3 April 2025", span("03/04/2025"), span("03/04/2025"), "2025-04-03"),
        ("duration", "1 year", None, span("twelve months"), "P1Y"),
        (None, "4471", span("No.4471"), span("4471"), None),
        (None, "alder tools", None, span("Alder Tools"), None),
        (None, "Alder Tool Co", span("Alder Tools Ltd."), None, None),
    ],
)
def test_a_typed_value_finds_its_place_and_prefers_the_marked_one(kind, typed, near, place, value):
    label = Picker(Document(TEXT)).typed(field(kind), typed, near)
    assert (label.text, label.place and label.place.span, label.value) == (typed, place, value)


@pytest.mark.parametrize(
    ("asked", "typed", "said"),
    [
        (field("date"), "05/06/2025", "may mean 2025-05-06 or 2025-06-05"),
        (field("date"), "soon", "is not a date, such as"),
        (field("iban"), "DE89370400440532013001", "checksum"),
        (field(choices=("red", "blue")), "green", "none of the choices"),
    ],
)
def test_what_has_no_one_meaning_is_refused(asked, typed, said):
    with pytest.raises(InputError, match=said):
        Picker(Document(TEXT)).typed(asked, typed, None)


@pytest.mark.parametrize(("mark", "value"), [(".", 1.235), (",", 1235)])
def test_the_persons_decimal_mark_settles_a_number_that_the_document_lacks(mark, value):
    assert Picker(Document(TEXT), "de_DE").typed(field("number"), "1.235", None, mark).value == value


def test_in_a_long_text_a_typed_value_is_placed_where_it_is_marked_or_spelt_so():
    picker = Picker(Document(TEXT + "Thank you for your order.\n" * 4000))
    assert picker.typed(field("money"), "1248", span("1,248", 1)).place.span == span("£1,248.00", 1)
    assert picker.typed(field("money"), "1,040.00", None).place.span == span("£1,040.00")
    later = picker.typed(field("money"), "1040", None)
    assert later.place is None and picker.places(later, field("money")) == [span("£1,040.00")]


def test_mending_what_ocr_read_keeps_the_place():
    document = parse_file(stored(photo()), "a.png")
    picker, total, shop = Picker(document), span("44.15", text=document.text), span("Lowther", text=document.text)
    assert picker.typed(field("money"), "44.75", total).place.span == total
    assert picker.typed(field(), "Louther", shop).place.span == shop
    assert picker.typed(field("money"), "9,000.00", total).place is None


def _found_again(label, document):
    return located(label, document, Picker(document).aligner)


def _parsed_otherwise(document, change):
    """The same words in the same boxes, in the opposite order, and some of them read differently."""
    words = [(change(word.text), word.box) for word in reversed(document.words)]
    text = " ".join(each for each, _ in words)
    runs = b"".join(pack_run(len(each), *dataclasses.astuple(box)) for each, box in words)
    return Document(text, document.pages, Words.of(text, runs))


@pytest.mark.parametrize("nth", [0, 1])
def test_another_parser_finds_a_label_by_its_box(nth):
    document = parse_file(pdf(lines("Total: 12.50\nShipping: 3.00\nPaid: 12.50\nRef No.77")), "a.pdf")
    label = Picker(document).picked(field("money"), span("12.50", nth, document.text))
    other = _parsed_otherwise(document, lambda word: word.replace("12.50", "l2.5O"))
    again = _found_again(label, other)
    assert again.place.span == span("l2.5O", 1 - nth, other.text) and again.place.boxes == label.place.boxes
    assert (again.text, again.value) == ("12.50", label.value)
    within = Picker(document).typed(field(), "77", None)
    assert _found_again(within, other).place.span == span("77", text=other.text)


@given(st.integers(0, 1), st.text("ab \n", max_size=200))
def test_without_boxes_it_is_found_by_the_words_before_it(nth, opening):
    label = Picker(Document(TEXT)).picked(field("money"), span("£1,248.00", nth))
    text = opening + TEXT.replace("\n", "\n\n")
    assert _found_again(label, Document(text)).place.span == span("£1,248.00", nth, text)


def test_a_label_whose_words_are_gone_keeps_its_value():
    label = Picker(Document(TEXT)).picked(field("money"), span("£1,040.00"))
    assert _found_again(label, Document("Nothing.")) == dataclasses.replace(label, place=None)


def _table(*names):
    return Field("Rows?", columns=tuple((name, field()) for name in names))


@pytest.mark.parametrize(
    ("was", "labels", "now", "kept"),
    [
        (field(), [Label("4 March 2025")], Field("When?", "date"), [Label("4 March 2025", "2025-03-04")]),
        (field("date"), [Label("4 March 2025", "2025-03-04")], field(), [Label("4 March 2025")]),
        (field(), [Label("a")], field(many=True), [Label("a")]),
        (field(many=True), [Label("a"), Label("b")], field(), None),
        (field(choices=("a", "b")), [Label("a")], field(choices=("a", "c")), [Label("a")]),
        (field(choices=("a", "b")), [Label("b")], field(choices=("a", "c")), None),
        (field(choices=("a", "b")), [Label("a")], field(), None),
        (_table("x"), [Label("a", row=0, column="x")], _table("x", "y"), None),
        (_table("x", "y"), [Label("a", row=0, column="x")], _table("y"), []),
        (field(), [], _table("x"), None),
    ],
)
def test_labels_follow_a_changed_field_unless_it_needs_a_new_check(was, labels, now, kept):
    found = Annotation("", "name", was, tuple(labels)).labels_for(now)
    assert found == (None if kept is None else tuple(kept))


def test_a_label_comes_back_from_its_json():
    document = parse_file(pdf(lines("Total: 12.50")), "a.pdf")
    label = Label("12.50", {"amount": 12.5, "currency": None}, Place.at(document, (7, 12)), 0, "sum", 0.5)
    assert label.place.boxes and Label.from_json(label.to_json()) == label
