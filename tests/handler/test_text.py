"""What a model reads of a text, its segments, and whole spans. No model is needed."""

import pytest
import regex
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from quoth import Document
from quoth.checks import is_blank
from quoth.text.lists import members
from quoth.text.model_text import ADDED
from quoth.text.normalizing import build_model_text, model_text_of
from quoth.text.terms import terms
from quoth.text.whole import make_whole

PIECES = [
    *("\r\n", "\n", "\n", "\n\n", "   ", " ", " ", "\t", "\u00a0", "\ufeff", "\u00ad", "e\u0301", "🦊", "東京", "。"),
    *("Oslo", "Fee", "fee", "3.14", "1,200", "(", ")", ",", "-", "- ", "1. ", "# ", "|", "---", "**", "`", "```"),
    *("[", "](x)", "{% a %}", "<b>", ": ", ". ", "$", " and ", ";", '"', ">", "\\"),
]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=18).map("".join)


def segments(text):
    return [(segment.kind, text[slice(*segment.source)]) for segment in model_text_of(text).segments]


def whole(text, piece):
    model_text = model_text_of(text)
    start = model_text.text.rindex(piece)
    return text[slice(*model_text.to_source(*make_whole(model_text, start, start + len(piece))))]


@settings(max_examples=400)
@given(text=texts, data=st.data())
def test_any_span_of_a_view_maps_back_to_a_trimmed_slice_within_the_texts_parts(text, data):
    assume(not is_blank(text))
    model_text = model_text_of(text)
    for char, origin in zip(model_text.text, model_text.origins, strict=True):
        assert origin == ADDED or text[origin] == char or text[origin].isspace()
    edges = model_text.edges(0, len(model_text.text), words=True)
    spans = [(a, b) for a in edges.starts for b in edges.ends if regex.search(r"\w", model_text.text[a:b])]
    assume(spans)
    span = make_whole(model_text, *data.draw(st.sampled_from(spans)))
    for each in (span, *members(model_text, span, "What?", within_sentences=True)):
        start, end = model_text.to_source(*each)
        assert text[start:end] == text[start:end].strip() != ""
        assert not any(each[0] < wall < each[1] for wall in model_text.walls)


@given(
    text=st.lists(st.sampled_from([p for p in PIECES if p not in ("](x)", "{% a %}", "<b>", "```")]), min_size=1).map(
        "".join
    )
)
def test_no_letter_or_digit_is_lost(text):
    assume(not is_blank(text))
    assert {at for at, char in enumerate(text) if char.isalnum()} <= set(model_text_of(text).origins)


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("It\u00a0is   in\u00adside.", "It is inside."),
        (
            "The tower was designed by the engineer of the harbour,\nMara Ellison, in\r\n1911.",
            "The tower was designed by the engineer of the harbour, Mara Ellison, in 1911.",
        ),
        ("See **the [guide](#top)** or `run` it.{% end %}", "See the guide or run it."),
        (
            "Compute 2*3*4 in __init__, at [***] or [***], with <b>.",
            "Compute 2*3*4 in __init__, at [***] or [***], with <b>.",
        ),
        ("Tax 15% $ 30.00\nTotal ..... 9.50", "Tax 15%: $ 30.00.\nTotal: 9.50."),
    ],
)
def test_the_view(text, seen):
    assert model_text_of(text).text == seen


@pytest.mark.parametrize(
    "table",
    [
        "| Item | Qty | Price |\n|---|--:|---|\n| Bolts | 4 | $2 |\n| Nuts | 6 | $1 |",
        "Item | Qty | Price\nBolts | 4 | $2\nNuts | 6 | $1",
        "Item\tQty\tPrice\r\nBolts\t4\t$2\r\nNuts\t6\t$1\r\n",
        "Item     Qty   Price\n-----------------\nBolts      4      $2\nNuts       6      $1",
        'Item,Qty,Price\n"Bolts",4,$2\nNuts,6,$1',
        "Item;Qty;Price\nBolts;4;$2\nNuts;6;$1",
    ],
)
def test_each_cell_stands_beside_its_row_and_its_column(table):
    assert (
        model_text_of(table).text == "Item, Qty, Price.\nBolts Qty: 4. Bolts Price: $2.\nNuts Qty: 6. Nuts Price: $1."
    )


def test_a_row_that_opens_with_a_figure_is_known_by_its_words_too():
    seen = model_text_of("No,Day,Item,Price\n1,4/5,Bolts,$2\n2,6/5,Nuts,$1").text
    assert seen.endswith("\n2 Day: 6/5. 2 Item: Nuts. 2 Nuts Price: $1.")


def test_the_parts_of_a_page():
    text = "# Help\n\nAsk Dr. Lee of the U.S. team. It is free.\n\n- One\n2. Two\n\nPhone: 555\n\na\tb\n\n```\nls\n```"
    assert segments(text) == [
        *(("heading", "Help"), ("prose", "Ask Dr. Lee of the U.S. team."), ("prose", "It is free.")),
        *(("item", "- One"), ("item", "2. Two"), ("field", "Phone: 555"), ("row", "a\tb"), ("code", "ls")),
    ]


def test_clauses_on_one_line_keep_their_numbers_and_headings():
    model_text = model_text_of(
        'It starts today (the "Term"). 12.3 Governing Law. The law of Ohio applies. See Sec. 4.2 Notices too.'
    )
    assert [model_text.shown(segment) for segment in model_text.segments][1:3] == [
        "12.3 Governing Law.",
        "The law of Ohio applies.",
    ]
    assert model_text.heading_of(model_text.segments[2]) == "12.3 Governing Law." and len(model_text.segments) == 4


def test_stems_tell_words_apart():
    assert terms("contract") != terms("control") and terms("terminated contracts") == terms(
        "Termination of the contract"
    )


@pytest.mark.parametrize(
    ("text", "piece", "expected"),
    [
        ("It fell by -8% then.", "8", "-8%"),
        ("From 10-8 then.", "8", "8"),
        ("We owe -$340.50 now.", "340.50", "-$340.50"),
        ("It costs 9,50 € now.", "9,50", "9,50 €"),
        ("It was (1,200) for the year.", "1,200", "(1,200)"),
        ("It was (1,200) for the year.", "1,200)", "(1,200)"),
        ("Few left (a rate of about 2%).", "about 2%).", "about 2%"),
        ("Pay it (30 days after notice).", "(30 days", "30 days"),
        ("It opened (1911) early.", "1911", "1911"),
        ("Within thirty (30) days.", "thirty (30", "thirty (30) days"),
        ("It holds 10^6 litres.", "10", "10^6"),
        ("The rent is $10^2 a day.", "$10", "$10"),
        ("Within forty-five (45) days.", "45", "forty-five (45) days"),
        ("Within one hundred twenty (120) days.", "120) days", "one hundred twenty (120) days"),
        ("Within One Hundred and Twenty (120) days.", "120", "One Hundred and Twenty (120) days"),
        ("Between ten and twenty (20) days.", "20", "twenty (20) days"),
        ("The first party (12) signs.", "12", "12"),
        ("The old one (1911) burnt.", "1911", "1911"),
        ("A fee of five percent (5%) applies.", "five percent", "five percent (5%)"),
        ("See https://a.example/b?c=1&d=2.", "a.example", "https://a.example/b?c=1&d=2"),
        ("Write to help.desk@a.example, please.", "help", "help.desk@a.example"),
        ("To:\n22 Dock Road\nHull HU1 2AB\n\nThanks.", "22 Dock Road", "22 Dock Road\nHull HU1 2AB"),
        ("Ticket INC-2209 is open.", "2209", "INC-2209"),
        ("By Mara Ellison, in 1911.", "Mara Ellison,", "Mara Ellison"),
        ("By Birch Inc. in 1911.", "Birch Inc.", "Birch Inc."),
        ("Open [Settings](/s) now.", "Open Settings", "Open [Settings](/s)"),
        ("Open [Settings](/s) now.", "Settings", "Settings"),
        ("| a | $10 | $40 |", "$10, $40", "$40"),
    ],
)
def test_a_span_is_made_whole(text, piece, expected):
    assert whole(text, piece) == expected


@pytest.mark.parametrize("unit", ["a\n", "\n", "| a | b |\n", "word ", "- a\n", "**a** ", "A. "])
def test_normalizing_pauses_often_and_its_work_grows_with_the_text(unit):
    small, large = (
        list(build_model_text(Document(f"Hi.\n{unit * (size // len(unit))}"))) for size in (50_000, 200_000)
    )
    assert sum(large) < 5 * sum(small) and len(large) >= 10


def test_a_fenced_csv_is_a_table_and_other_code_is_not():
    rows = "Item,Price,Stock\nLamp,25,4\nChair,140,6"
    assert model_text_of(f"```csv\n{rows}\n```").text == model_text_of(rows).text
    assert not model_text_of(f"```python\n{rows}\n```").cells


def test_long_headers_do_not_multiply_a_table():
    table = "\t".join(["Header " * 8] * 30) + "\n" + ("1\t" * 29 + "1\n") * 2000
    assert len(model_text_of(table).text) < 10 * len(table)
