"""A value is that of the whole printed expression, or it is null."""

import random
from unittest import mock

import pytest
from babel.numbers import format_currency
from hypothesis import given
from hypothesis import strategies as st
from support.values import in_2026, money, values  # noqa: F401

from quoth.values import currencies
from quoth.values.equality import essence, same_value


@pytest.mark.parametrize(
    ("written", "amount", "currency"),
    [
        *((each, -64.5, "USD") for each in ("$64.50-", "$(64.50)", "$ (64.50)", "($64.50)", "$-64.50", "- $64.50")),
        *((each, -64.5, "GBP") for each in ("£64.50 CR", "£64.50CR", "CR £64.50", "minus £64.50", "<£64.50>")),
        *((each, -64.5, "EUR") for each in ("64,50- €", "€ -64,50", "(64,50 €)", "(64.50) EUR", "−64,50 EUR")),
        *(("$64.50 DR", 64.5, "USD"), ("64,- €", 64, "EUR"), ("64€50", 64.5, "EUR"), ("▲6,400円", -6400, "JPY")),
        *((each, 7_200_000, "USD") for each in ("$7.2m", "$7.2 MM", "USD7.2 million", "US$ 7.2 mn", "7.2M USD")),
        *((each, 7_200_000, "EUR") for each in ("7,2 Mio. €", "7,2 M€", "7,2 miljoen euro", "TEUR 7200")),
        *((each, 7_200_000, "INR") for each in ("₹72 lakh", "₹0.72 crore", "INR72,00,000", "₹ 72,00,000/-")),
        *(("$(7.2) million", -7_200_000, "USD"), ("720万円", 7_200_000, "JPY"), ("2億3千万円", 230_000_000, "JPY")),
        *(("half a million dollars", 500_000, "USD"), ("Nine Hundred and 25/100 Dollars", 900.25, "USD")),
        *(("six dollars and ten cents", 6.1, "USD"), ("Eight Thousand ($8,000.00) Dollars", 8000, "USD")),
        *(("$8 400.25", 8400.25, "USD"), ("8 400,25 Kč", 8400.25, "CZK"), ("CHF 8´400.25", 8400.25, "CHF")),
        *(("＄８，４００", 8400, "USD"), ("٨٤٠٠٫٢٥ USD", 8400.25, "USD"), ("Rp 8.400", 8400, "IDR")),
        *(
            ("RM8.40", 8.4, "MYR"),
            ("$840 NZ", 840, "NZD"),
            ("Cdn$840", 840, "CAD"),
            ("840 Australian dollars", 840, "AUD"),
        ),
        *(("84p", 0.84, "GBP"), ("$1,000. 50", 1000.5, "USD"), ("$19^95", 19.95, "USD"), ("XY$5", 5, None)),
        *((each, -64.5, "EUR") for each in ("(-) €64.50", "./. 64,50 €", "€64.50 (-)", "\u221264,50\u200f €")),
        *(("7,2 MSEK", 7_200_000, "SEK"), ("R$ 7,2 mi", 7_200_000, "BRL"), ("72 tys. zł", 72_000, "PLN")),
        *(("₹72L", 7_200_000, "INR"), ("£8·40", 8.4, "GBP"), ("$8.400.000", 8_400_000, None)),
        *(("-\u200e$64.50", -64.5, "USD"), ("a hundred and six dollars", 106, "USD")),
        *(("a quarter million dollars", 250_000, "USD"), ("two million and a half euros", 2_500_000, "EUR")),
    ],
)
def test_an_amount_keeps_its_sign_its_scale_and_its_first_digits(written, amount, currency):
    assert values(f"Total: {written}", "money") == [(written, money(amount, currency))]


@pytest.mark.parametrize(
    ("type_", "written"),
    [
        *(
            ("money", each)
            for each in ("$40-50k", "$2 to $3 million", "$1, 234.56", "$1,2345.00", "-$5 CR", "$2.5 mil")
        ),
        *(("money", each) for each in ("₹1.2 Cr", "2,5 miljoner kr", "$3.49 B", "nine dollars ($8)", "$1.2O")),
        *(("number", each) for each in ("3:1", "24/7", "1.2.3", "4 to 6%", "▲5%", "1234567890123456789", "5 tenths")),
        *(
            ("date", each)
            for each in ("June 3-5, 2021", "31 June 2021", "7 Hun 2021", "Q3 2021", "2021/22", "5/3/2567")
        ),
        *(("duration", each) for each in ("five (5) business days", "3 Werktage", "4 jours ouvrés", "2-3 weeks")),
        *(("duration", each) for each in ("6 months to 1 year", "8 days (not counting Sundays)", "4 días laborales")),
        *(("money", each) for each in ("[$64.50]", "64,50 € S", "$l,640.00", "\u2014$64.50")),
        *(("number", "hundreds"), ("date", "1402/07/13"), ("date", "3 March 1250 BC")),
        *(("date", each) for each in ("21\tMay\t2019", "May\t21,\t2019", "l2 May 2019", "2 1 May 2019")),
        *(("duration", each) for each in ("2d 6h", "4 min 20s")),
    ],
)
def test_what_is_not_all_understood_has_no_value(type_, written):
    assert [value for _, value in values(f"It is: {written}", type_)] == [None]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The deposit ($50) is due now.", [50]),
        ("It rose from $5 to $7 in a year.", [5, 7]),
        ("Amount :- Rs. 500", [500]),
        ("Total: R1,250.00", [1250]),
        ("Rounding -RM 0.02", [-0.02]),
        ("Netto 100,00 € 19,00 € 119,00 €", [100, 19, 119]),
        ("Widget 2 150.00 300.00", [None, 300]),
        ("Net: 7,5 Mio. €\nTax: 2,5 Mio. €", [7_500_000, 2_500_000]),
        ("Item\tSign\tAmount\tSide\nRent\t$\t(1,200\t)\nGas\t$\t80.00\tCR", [-1200, -80]),
        ("Tax ID: 48810093321\nInvoice: 5520\nSlot: 9p\nTotal: 1500000", [1_500_000]),
        ("Results (in millions)\n\nLine\t2024\nSales\t$12.5\nProfit per share\t$1.10", [12_500_000, None]),
        ("Line\tCost (£'000)\tUnits sold\nRent\t£420\t7", [420_000, None]),
        ("All amounts are in thousands.\n\nSales were $420 in that year.", [None]),
        ("(cifras en miles de pesos)\nVentas: $420", [None, None]),
        ("It is used in thousands of homes, and costs $420.", [420]),
    ],
)
def test_an_amount_in_its_place(text, expected):
    assert [value and value["amount"] for _, value in values(text, "money")] == expected


@pytest.mark.parametrize(
    ("around", "locale", "currency"),
    [
        ("", None, "USD"),
        ("Dayton, OH 45402\nMade in Canada", None, "USD"),
        ("Santa Fe, New Mexico\nCAD drawings", None, "USD"),
        ("Customer: Regina Mendoza\nPart A1B2C3, sent at 9:00 HST", None, "USD"),
        ("Halifax, NS B3H 4R2", None, "CAD"),
        ("ABN 51 824 753 556", None, "AUD"),
        ("Payable in Canadian funds", None, "CAD"),
        ("sales@birch.ca", None, None),
        ("Phone +64 9 555 0100", None, None),
        ("www.birch.co, www.ca.gov", None, "USD"),
        ("Kowhai Ltd, Auckland", None, None),
        ("Halifax, NS B3H 4R2\nBill to: Dayton, OH 45402", None, None),
        ("Halifax, NS B3H 4R2\nAll prices are in USD", None, "USD"),
        ("Halifax, NS B3H 4R2", "en-US", None),
        ("Factura de venta de productos para el cliente", None, None),
        ("", "es-CL", "CLP"),
        ("", "de-DE", "USD"),
    ],
)
def test_a_dollar_is_american_unless_something_speaks_against_it(around, locale, currency):
    assert values(f"{around}\nTotal: $56.00", "money", locale)[-1][1] == money(56, currency)


@pytest.mark.parametrize(
    ("text", "currency"),
    [
        ("Deposit\t€ 5.00\nFee\t$7.00\nRefund\t56.00", None),
        ("Fee\t$7.00\nRefund (GBP)\t56.00", "GBP"),
        ("ABC SDN BHD 12.00\nTotal 56.00", None),
    ],
)
def test_a_bare_amount_takes_no_other_cells_currency(text, currency):
    assert values(text, "money")[-1][1] == money(56, currency)


@pytest.mark.parametrize(
    ("type_", "text", "value"),
    [
        ("date", "Date of birth: 17/02/41", "1941-02-17"),
        ("date", "Expires: 17/02/58", "2058-02-17"),
        ("date", "Date: 17/02/58", None),
        ("date", "made on 21\nMay 2019 by", None),
        ("date", "Signed on 17/02/41", None),
        ("date", "On 7ᵗʰ June in the year 2021", "2021-06-07"),
        ("date", "Date: 17/02/88", "1988-02-17"),
        ("date", "Signed 3 March 1957. Amended 17/02/58", "1958-02-17"),
        ("date", "Sort code: 20-31-17\nDate: 04-03-21", None),
        ("date", "This lease is made this 21\tday of May, 2019 by X and Y.", "2019-05-21"),
        *(
            ("date", text, "2021-06-07")
            for text in ("07JUN21", "2021-Jun-07", "Jun07/21", "令和3年6月7日", "Date: 20210607")
        ),
        ("number", "It holds 10^3 litres.", 1000),
        ("number", "5 Extra seats cost more.\nIt has 25^5 seats.", 25),
        ("number", "3 Extra seats cost more.\nIt has 10^3 seats.", None),
        *(("number", "three dozen", 36), ("number", "7 5/8%", 7.625), ("number", "two lakh ten thousand", 210_000)),
        *(("duration", "a two-year term", "P2Y"), ("duration", "a year and a half", "P1.5Y")),
        *(("duration", "2h15", "PT2H15M"), ("duration", "2 years, 3 months", "P2Y3M")),
    ],
)
def test_other_values(type_, text, value):
    assert values(text, type_)[-1][1] == value


@given(
    cents=st.integers(-(10**11), 10**11),
    place=st.sampled_from(
        [
            "en_US USD",
            "de_DE EUR",
            "fr_CA CAD",
            "de_CH CHF",
            "en_IN INR",
            "pt_BR BRL",
            "sv_SE SEK",
            "pl_PL PLN",
            "en_ZA ZAR",
            "nl_NL EUR",
        ]
    ),
    style=st.sampled_from(["standard", "accounting"]),
)
def test_money_as_a_locale_writes_it_is_read_back(cents, place, style):
    locale, code = place.split()
    written = format_currency(cents / 100, code, locale=locale, format_type=style)
    assert [value for _, value in values(f"Total: {written}", "money", locale)] == [money(cents / 100, code)]


@pytest.mark.parametrize("type_", ["money", "number", "date", "duration"])
def test_any_text_gives_mentions_in_order(type_):
    pick = random.Random(0)
    pieces = "0|1|12|000|2024|.|,|-|(|)|$|€|%|/|^|:|'|e+|万|円|½|²|k|M|CR|million|a|and|half|to|May|year|h|T| | |\t|\n"
    pieces = [*pieces.split("|"), "9" * 30]
    for _ in range(400):
        text, at = "".join(pick.choices(pieces, k=pick.randint(1, 14))), 0
        for quote, _ in values(text, type_):
            at = text.index(quote, at) + len(quote)
            assert quote.strip() == quote != ""


def test_a_document_is_surveyed_once_for_all_its_amounts():
    with mock.patch.object(currencies, "countries_shown", wraps=currencies.countries_shown) as survey:
        assert len(values("".join(f"Fee {n}: ${n}.50\n" for n in range(300)), "money")) == 300
    assert survey.call_count == 1


def test_equal_values():
    assert same_value("P1Y", "P12M") and same_value("P2W", "P14D") and same_value(money(5, None), money(5.0, "EUR"))
    assert not any(same_value(*pair) for pair in [(None, None), ("P1M", "PT1M"), (money(5, "USD"), money(5, "EUR"))])
    assert essence("ACME, Inc.") == essence("Acme Inc") and essence("(40.00)") == essence("-40.00")
    assert len({essence(each) for each in ("12.50", "1,250", "1250", "-12.50", "12.50-")}) == 5
