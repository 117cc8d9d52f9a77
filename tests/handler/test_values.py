"""Dates, numbers, money and durations, and the parameters that ask for them."""

import json
from datetime import date

import pytest
from babel.dates import format_date
from babel.numbers import format_decimal
from hypothesis import given
from hypothesis import strategies as st
from support.samples import LIGHT, WHO, ask
from support.stub import Spy, script
from support.tiny import write_settings
from support.values import in_2026, money, values  # noqa: F401

from handler import EndpointHandler
from quoth import Evidence, InputError, Quoth
from quoth.values.mentions import Mentions


@pytest.mark.parametrize(
    ("type_", "written", "value"),
    [
        *(
            ("date", text, "2024-03-04")
            for text in ("March 4, 2024", "4th day of March, 2024", "04-Mar-24", "2024/3/4")
        ),
        *(("date", text, "2024-03-04") for text in ("4. März 2024", "2024年3月4日", "fourth day of March, 2024")),
        *(("date", "25/04/2024", "2024-04-25"), ("date", "4/25/24", "2024-04-25"), ("date", "03/04/2024", None)),
        *(("date", "March 2024", "2024-03"), ("date", "1911", "1911"), ("date", "4 March", None)),
        *(("number", "-8%", -8), ("number", "(1,200)", -1200), ("number", "3.5 million", 3_500_000)),
        *(("number", "thirty (30)", 30), ("number", "thirty (60)", None), ("number", "two hundred and five", 205)),
        *(("number", "1.234,5", 1234.5), ("number", "2 1/2", 2.5), ("number", "−18", -18), ("number", "0", 0)),
        *(("number", "1.250E+01", 12.5), ("number", "-5e-3", -0.005), ("number", "3 x 10^5", 300_000)),
        *(("number", "10^6", 1_000_000), ("number", "10^−3", 0.001)),
        *(("money", "-$340.50", money(-340.5, "USD")), ("money", "9 euros", money(9, "EUR"))),
        *(("money", "£1.5m", money(1_500_000, "GBP")), ("money", "CHF 1'200.50", money(1200.5, "CHF"))),
        *(("money", "two thousand dollars ($2,000)", money(2000, "USD")), ("money", "100 kr", money(100, None))),
        *(("duration", "ninety (90) days", "P90D"), ("duration", "1 year and 6 months", "P1Y6M")),
        *(
            ("duration", "2 hours 30 minutes", "PT2H30M"),
            ("duration", "a week", "P1W"),
            ("duration", "14 Tage", "P14D"),
        ),
        *(("duration", "5 to 7 working days", None), ("duration", "2 weeks and 3 days", "P17D")),
    ],
)
def test_a_value(type_, written, value):
    assert values(f"The answer is {written}, they say.", type_) == [(written, value)]


@pytest.mark.parametrize(
    ("type_", "text"),
    [
        ("date", "On 31/02/2024 you may 5 times pay $2000."),
        ("money", "Take 15% of 5 days."),
        ("duration", "Twice a day."),
    ],
)
def test_what_only_looks_like_a_value(type_, text):
    assert values(text, type_) == []


@pytest.mark.parametrize(
    ("type_", "text", "locale", "value"),
    [
        ("date", "03/04/2024", "en-GB", "2024-04-03"),
        ("date", "03/04/2024", "en_US", "2024-03-04"),
        ("date", "03/04/2024", "en", None),
        ("date", "26/06/1822:40", "en-GB", "2018-06-26"),
        ("date", "03-04-201811:12:15", "en-GB", "2018-04-03"),
        ("date", "03/04/2001:13:55:36", "en-GB", "2001-04-03"),
        ("date", "03/04/2024, due 25/04/2024", None, "2024-04-03"),
        ("date", "03/04/2024, due 04/25/2024", None, "2024-03-04"),
        ("date", "03/04/2024, due 04/25/2024 or 25/04/2024", None, None),
        ("date", "03/04/2024 (dd/mm/yyyy)", None, "2024-04-03"),
        ("number", "1.200", None, None),
        ("number", "1.200", "de", 1200),
        ("number", "1.200 und 3,50", None, 1200),
        ("money", "$5", "en-CA", money(5, "CAD")),
        ("money", "Total 5.00. Prices are in euros.", None, money(5, "EUR")),
        ("money", "$5. Prices are in AUD.", None, money(5, "AUD")),
        ("money", "Total 20,00\nNetto 1.450,00 €", None, money(20, "EUR")),
    ],
)
def test_the_locale_or_the_document_settles_a_doubt(type_, text, locale, value):
    assert values(text, type_, locale)[0][1] == value


LOCALES = st.sampled_from(["en_US", "en_GB", "de_DE", "fr_FR", "es_ES", "nl_NL", "pt_BR"])


@given(day=st.dates(date(1970, 1, 1), date(2050, 1, 1)), locale=LOCALES, width=st.sampled_from(["short", "long"]))
def test_a_date_as_a_locale_writes_it_is_read_back(day, locale, width):
    assert [value for _, value in values(f"{format_date(day, width, locale)} ", "date", locale)] == [day.isoformat()]


@given(cents=st.integers(-(10**11), 10**11), locale=LOCALES)
def test_a_number_as_a_locale_writes_it_is_read_back(cents, locale):
    assert [value for _, value in values(f"x {format_decimal(cents / 100, locale=locale)}", "number", locale)] == [
        cents / 100
    ]


@pytest.mark.parametrize("architecture", ["llama", "bert"])
def test_a_reply_has_a_value_only_when_a_type_is_asked_for(tiny, architecture):
    handler, context = EndpointHandler(tiny(architecture)), "It is in Oslo, since 03/04/2024."
    assert handler(ask(WHO, context)).keys() == {"answer", "score", "start", "end"}
    unclear, clear = (handler(ask(WHO, context, type="date", locale=locale)) for locale in (None, "en-GB"))
    assert (unclear["answer"], unclear["value"], clear["value"]) == ("03/04/2024", None, "2024-04-03")


@pytest.mark.parametrize("architecture", ["llama", "bert"])
def test_a_text_with_no_value_of_the_type_is_blank_without_reading(tiny, architecture):
    model = Quoth(tiny(architecture))
    with Spy(model) as spy:
        answer = model.answer("What is the fee?", "It is in Oslo. The fee is low.", type="money", evidence=True)
    assert (answer.answer, answer.value, answer.evidence) == ("", None, Evidence("The fee is low.", 15, 30))
    assert not spy.passes and answer.to_dict()["value"] is None


def test_a_written_answer_has_evidence_and_metadata(handler):
    script(handler, " Mara Ellison\n")
    inputs = {"question": WHO, "documents": [{"text": LIGHT, "metadata": {"tags": ["a", 1, None]}}]}
    reply = handler({"inputs": inputs, "parameters": {"mode": "generate", "evidence": True}})
    assert reply["evidence"]["text"] == LIGHT[55:] and json.loads(json.dumps(reply))["metadata"] == {
        "tags": ["a", 1, None]
    }


@pytest.mark.parametrize(
    ("parameters", "named"),
    [
        *(
            ({"many": True, name: value}, "`many`")
            for name, value in (("top_k", 2), ("reply", "text"), ("mode", "generate"))
        ),
        ({"type": "date", "mode": "generate"}, "`type`"),
        ({"type": "colour"}, '"duration"'),
        ({"evidence": True, "reply": "text"}, "`evidence`"),
        *(({"locale": locale}, "`locale`") for locale in ("xx-YY", "../en", 5)),
    ],
)
def test_parameters_that_clash_are_refused(handler, parameters, named):
    with pytest.raises(InputError, match=named):
        handler(ask(**parameters))


@pytest.mark.parametrize(
    "metadata", ["a", {"a": float("nan")}, {"a": b"x"}, {"a": 2**70}, {"a": "\ud800"}, {"a": "x" * 20_000}]
)
def test_metadata_must_be_a_small_json_object(handler, metadata):
    with pytest.raises(InputError, match=r"`documents\[0\].metadata`"):
        handler({"question": WHO, "documents": [{"text": LIGHT, "metadata": metadata}]})


def test_in_python_many_is_for_answers(tiny, tmp_path):
    model = Quoth(write_settings(tmp_path, model=tiny(), parameters={"many": True}))
    assert model.answer(WHO, LIGHT).answer and len(model.answers(WHO, LIGHT, top_k=2)) == 2
    for call in (lambda: model.answer(WHO, LIGHT, many=True), lambda: model.answer_each([WHO], LIGHT, many=True)):
        with pytest.raises(InputError, match="Call `answers`"):
            call()


def test_a_long_tables_values_are_all_found_only_in_the_windows_that_are_read(tiny, monkeypatch):
    found, plain = [], Mentions._placed
    monkeypatch.setattr(Mentions, "_placed", lambda *each: found.extend(each[1]) or plain(*each))
    table = "| Item | Amount |\n|---|---|\n" + "".join(f"| Bolt | ${number}.50 |\n" for number in range(1000))
    answer = Quoth(tiny("roberta")).answer("How much?", table, type="money", max_windows=2, min_score=0)
    assert answer.windows.read == 2 and answer.windows.total <= len(found) < 500
