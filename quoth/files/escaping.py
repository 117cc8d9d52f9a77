"""Keeping a spreadsheet from running a CSV's text as a formula, or from turning it into a number or a date."""

import functools
from typing import Any

import regex

_FORMULA_SIGNS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")
MOST_DIGITS = 11  # Excel saves a longer number as it shows it, such as 1.23457E+11
_PLAIN_INTEGER = regex.compile(rf"0|[1-9][0-9]{{0,{MOST_DIGITS - 1}}}")
_MAY_BE_A_CODE = regex.compile(r"[\d./-]+|\d+[eE]\d+")
# As spreadsheets write them in their languages.
TRUE = {"true", "wahr", "vrai", "verdadero", "vero", "verdadeiro", "waar", "sant", "sand", "sann", "tosi", "prawda"}
TRUE |= {"pravda", "igaz", "doğru", "dogru", "истина", "істина", "αληθες", "adevărat", "cert", "tõene", "tiesa"}
FALSE = {"false", "falsch", "faux", "falso", "onwaar", "falskt", "falsk", "usann", "epätosi", "fałsz", "nepravda"}
FALSE |= {"hamis", "yanl\u0131ş", "yanliş", "ложь", "хибність", "ψευδες", "fals", "väär", "netiesa"}
_LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl", "sv", "da", "nb", "fi", "pl", "cs", "hu", "tr", "ru", "uk")

_NUMBER = r"(?:\d[\d.,'\u2019\s]*|[.,]\d+)(?:e[-+]?\d+)?"
_CURRENCY = r"(?:\p{Sc}|R\$|kr\.?|zł|Kč|Ft|CHF|Fr\.)"
_TIME = r"\d+(?::\d\d?){1,2}(?:[.,]\d+)?(?:\s?[ap]m?)?|\d\d?\s?[ap]m|\d\d?\s[ap]"


@functools.cache
def _value_pattern() -> regex.Pattern[str]:
    """What some spreadsheet, in some language, takes for a number, a date or a time."""
    from babel.dates import get_month_names

    names = (get_month_names(width, locale=each).values() for each in _LANGUAGES for width in ("wide", "abbreviated"))
    months = {name.rstrip(".") for each in names for name in each} | {"sept", "mrz"}
    month, gap = r"\L<months>\.?", r"[-./,\s]{0,3}"
    date = (
        r"\d{1,4}\s?[-./]\s?\d\d?(?:\s?[-./]\s?\d{1,4})?\.?|\d\d?\s?[-./]\s?\d{4}"
        rf"|\d{{1,4}}{gap}{month}(?:{gap}\d{{1,4}})?|{month}{gap}\d{{1,4}}(?:{gap}\d{{2,4}})?"
        r"|(?:\d+[年月日]){2,3}"
    )
    amount = rf"\(?(?:{_CURRENCY}\s?)?[-(]?{_NUMBER}\s?(?:{_CURRENCY}|%)?[-+)]?"
    return regex.compile(rf"(?i){amount}|\d+\s\d+/\d+|(?:{date})(?:[\sT](?:{_TIME}))?|{_TIME}", months=months)


def reads_as_value(text: str) -> bool:
    text = text.strip()
    return len(text) < 400 and (text.lower() in TRUE or text.lower() in FALSE or bool(_value_pattern().fullmatch(text)))


def as_cell(value: Any, *, keep_spelling: bool = True) -> Any:
    """An apostrophe goes before text that a spreadsheet would run or alter. Text that starts with one gets another.

    Without `keep_spelling`, a spreadsheet may respell $5.00 or 4 March 2024, which then still mean the same.
    """
    if not isinstance(value, str):
        return value
    is_altered = (keep_spelling or _MAY_BE_A_CODE.fullmatch(value)) and reads_as_value(value)
    is_run = value.lstrip().startswith(_FORMULA_SIGNS) or value.startswith(("\t", "\r", "'"))
    return "'" + value if is_run or (is_altered and not _PLAIN_INTEGER.fullmatch(value)) else value
