"""The countries that a document seems to come from, which say whose dollar or pound it means."""

import functools
from typing import NamedTuple

import babel
import regex
from babel.core import get_global

from .conventions import any_of, without_accents

# A postcode, a tax or a kind of company that only this country has.
_MARKS = {
    "US": r", [A-Z]{2},? \d{5}(?:-\d{4})?\b|\bEIN\b|, (?:USA|U\.S\.A|United States)\b",
    "CA": r"(?<=, |\b(?:[A-Z]{2}|\p{Lu}\p{Ll}+) +)[ABCEGHJ-NPRSTVXY]\d[A-Z] \d[A-Z]\d\b|\bRT ?0001\b"
    r"|(?<!(?i:\d:\d\d|[ap]\.?m\.?) )\b(?:HST|QST|TVQ)\b|\bCanadian (?i:funds)\b",
    "AU": r"\bA\.?[BC]\.?N\b\.?:? ?\d|\b(?:NSW,? 2|VIC,? 3|QLD,? 4|SA,? 5|WA,? 6|TAS,? 7)\d{3}\b|\.com\.au\b",
    "NZ": r"\bNZBN\b|\.co\.nz\b",
    "SG": r"\bUEN\b|\bP(?:te|TE)\.? L(?:td|TD)\b|\bSingapore \d{6}\b|\.com\.sg\b",
    "MX": r"\bRFC:? ?[A-Z]{3,4}-?\d{6}|\d M\.N\.|\bS\.A\. de C\.V\b|\.com\.mx\b",
    "AR": r"\bCUIT\b|\.com\.ar\b",
    "GB": r"\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}\b|\.co\.uk\b",
    "IN": r"\b(?:GSTIN|[CSI]GST|IFSC)\b",
}
_MARK = regex.compile("|".join(f"(?P<{country}>{pattern})" for country, pattern in _MARKS.items()))
# Beside Babel's countries and the cities of its time zones. Each of these may stand in another country too.
_HINTS = {
    "CA": ("GST", "Ontario", "Qu[e\u00e9]bec", "Alberta", "British Columbia", "Montr[e\u00e9]al", "Calgary"),
    "AU": ("Pty", "PTY", "New South Wales", "Queensland", "Canberra"),
    "NZ": ("Wellington", "Christchurch"),
    "MX": ("IVA",),
}
_CALLING_CODES = {"AU": 61, "NZ": 64, "SG": 65, "HK": 852, "TW": 886, "MX": 52, "AR": 54, "CL": 56, "CO": 57, "EG": 20}
_CALLING_CODE = regex.compile(r"\+(\d{2,3})[ (-]+\d[\d ()-]{6}")
_DOMAIN = regex.compile(r"(?:www\.|@)[\w.-]{1,60}\.([a-z]{2})\b(?!\.\w)")
_HOME_OF_A_SIGN = ("CA", "AU", "NZ", "SG", "HK", "TW", "MX", "AR", "CL", "CO", "UY", "JM", "FJ", "TT", "BB", "EG", "LB")


class Countries(NamedTuple):
    marked: set[str]  # by an address or a tax
    named: set[str]  # which may be only in passing


def currency_of(country: str | None) -> str | None:
    uses = get_global("territory_currencies").get(country or "", ())
    return next((code for code, _, until, is_tender in uses if is_tender and until is None), None)


@functools.cache
def _places() -> regex.Pattern[str]:
    patterns = []
    for country in _HOME_OF_A_SIGN:
        names = {babel.Locale(language).territories[country].partition(" SAR")[0] for language in ("en", "es")}
        cities = {zone.rpartition("/")[2].replace("_", " ") for zone in get_global("territory_zones")[country]}
        written = any_of({each for name in names for each in (name, name.upper(), without_accents(name))})
        written += rf"|(?<!\p{{Lu}}\p{{Ll}}+ ){any_of(cities)}(?! \p{{Lu}}\p{{Ll}})"  # and not Regina Mendoza
        patterns.append(f"(?P<{country}>{'|'.join([written, *_HINTS.get(country, ())])})")
    return regex.compile(rf"(?=\p{{Lu}})\b(?<!(?i:new ))(?:{'|'.join(patterns)})\b")


def countries_shown(text: str) -> Countries:
    marked, named = ({str(found.lastgroup) for found in pattern.finditer(text)} for pattern in (_MARK, _places()))
    domains, codes = _DOMAIN.findall(text), _CALLING_CODE.findall(text)
    named |= {domain.upper() for domain in domains if domain != "co"} & {*_HOME_OF_A_SIGN}  # anyone may have a .co
    return Countries(marked, named | {country for country, code in _CALLING_CODES.items() if str(code) in codes})
