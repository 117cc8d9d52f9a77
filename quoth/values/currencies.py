"""The signs and names of currencies, and which one a document means by them."""

import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import babel
import regex
from babel.core import get_global
from babel.numbers import get_currency_name, get_currency_symbol

from .conventions import Conventions, Excerpt, any_of
from .countries import countries_shown, currency_of

Codes = frozenset[str]

# What Babel has only in a country's own locale, or not at all.
_LOCAL_SIGNS = {"RM": "MYR", "Rp": "IDR", "K\u010d": "CZK", "Ft": "HUF", "z\u0142": "PLN", "lei": "RON", "TL": "TRY"}
_LOCAL_SIGNS |= {"\u20bd": "RUB", "\u0440\u0443\u0431": "RUB", "\u20ba": "TRY", "\u20b4": "UAH", "\u20a6": "NGN"}
_LOCAL_SIGNS |= {"\u0e3f": "THB", "\uc6d0": "KRW", "\u5186": "JPY", "RMB": "CNY", "KSh": "KES", "Ksh": "KES"}
_LOCAL_SIGNS |= {"SFr": "CHF", "sFr": "CHF", "S/": "PEN", "Dhs": "AED", "NIS": "ILS", "Php": "PHP", "E\u00a3": "EGP"}
_LOCAL_SIGNS |= {"\u0111": "VND", "\u0111\u1ed3ng": "VND"}
_OTHER_NAMES = {"u.s. dollars": "USD", "united states dollars": "USD", "pounds sterling": "GBP", "sterling": "GBP"}
_OTHER_NAMES |= {"reais": "BRL", "ringgit malaysia": "MYR", "renminbi": "CNY", "franken": "CHF", "eur": "EUR"}
_OTHER_NAMES |= {"usd": "USD", "gbp": "GBP", "chf": "CHF"}
_DOLLARS = {"US": "USD", "U.S.": "USD", "U.S": "USD", "U": "USD", "C": "CAD", "CA": "CAD", "Can": "CAD", "CAN": "CAD"}
_DOLLARS |= {"Cdn": "CAD", "CDN": "CAD", "A": "AUD", "AU": "AUD", "NZ": "NZD", "S": "SGD", "SG": "SGD", "HK": "HKD"}
_DOLLARS |= {"NT": "TWD", "MX": "MXN", "Mex": "MXN", "R": "BRL", "RD": "DOP"}
# Signs and words that several currencies share, by the last words of those currencies' English names.
_SHARED = {"$": ("dollar", "peso"), "\u00a3": ("pound",), "\u00a5": ("yen", "yuan"), "Fr": ("franc",)}
_SHARED |= dict.fromkeys(("kr", "Kr"), ("krona", "krone", "kr\u00f3na"))
_SHARED |= dict.fromkeys(("Rs", "RS", "\u20a8"), ("rupee",))
_SHARED |= dict.fromkeys(("d\u00f3lares", "d\u00f3lar", "dollari"), ("dollar",))
_USUAL = ("USD", "GBP")  # what a shared sign means when nothing speaks against it
_WORDS_TOO = {"ALL", "TOP", "TRY", "CUP", "MAD", "PEN", "BOB", "GEL", "MOP", "SOS", "AMD", "BAM"}
_WORDS_TOO |= {"won", "real", "reals", "mark", "marks", "som", "soms", "sol", "gold", "digital", "dram", "drams"}
_A_COMPANY = r"(?<=SDN\W{1,2})BHD"  # of Malaysia, and no Bahraini dinar
_NAMES_ONE = regex.compile(
    r"(?ir)(?:\b(?:in|en|currency:?|w\u00e4hrung:?|devise ?:?|total|amount|price|due) |\(|\d[.,]\d\d\d? ?)"
)
_OPENING = regex.compile(r"\p{Latin}+|(?P<sign>\p{Sc})|\p{L}")
_BEFORE_A_FIGURE = regex.compile(r"[.:]? {0,2}[-(\p{Sc}]{0,2}\d+[.,' ]\d\d")


@functools.cache
def in_use() -> Codes:
    """Those that Babel gives no last day."""
    uses = (use for uses in get_global("territory_currencies").values() for use in uses)
    return frozenset(code for code, _, until, is_tender in uses if is_tender and until is None)


class Names(NamedTuple):
    meanings: dict[str, Codes]  # signs and codes as they are written, and words in lower case
    pattern: str  # for any, with a group `name`. A sign that is not known matches too

    def of(self, name: str) -> Codes:
        return self.meanings.get(name) or self.meanings.get(name.lower()) or frozenset()


@functools.cache
def names(language: str, locale: babel.Locale | None) -> Names:
    words: dict[str, set[str]] = defaultdict(set)
    for code in in_use():
        for count in (1, 2):
            english = get_currency_name(code, count, "en").lower()
            for name in (english, english.split()[-1], get_currency_name(code, count, language).lower()):
                words[name].add(code)
    shared = {sign: {code for word in last for code in words[word]} for sign, last in _SHARED.items()}
    shared["\u5143"] = {"CNY", "TWD", "HKD"}
    own = {code: code for code in in_use()} | _LOCAL_SIGNS | _OTHER_NAMES
    own |= {sign: code for code in in_use() if not (sign := get_currency_symbol(code, "en")).isalpha()}
    for prefix, code in (_DOLLARS | {code: code for code in shared["$"]}).items():
        own |= dict.fromkeys([f"{prefix}$", f"${prefix}"] + [f"{prefix} $"] * (len(prefix) > 1), code)
    meanings = {**words, **{name: {code} for name, code in own.items()}, **shared}
    meanings = {name: codes for name, codes in meanings.items() if name not in _WORDS_TOO}
    if locale and (local := currency_of(locale.territory)):
        for name in (local, get_currency_symbol(local, locale).rstrip(".")):
            meanings.setdefault(name, {local})
    cased = any_of(name for name in meanings if len(name) < 3 or not name.islower())
    spelt = any_of(name for name in meanings if len(name) >= 3 and name.islower())
    name = rf"(?P<name>\p{{Lu}}{{1,3}}\$|(?i:{spelt})|{cased}|(?!\u00a2)\p{{Sc}})"
    pattern = rf"(?!(?<=\p{{Latin}})\p{{Latin}}|{_A_COMPANY}){name}(?!(?<=\p{{Latin}})\p{{Latin}})"
    return Names({name: frozenset(codes) for name, codes in meanings.items()}, pattern)


def names_in(conventions: Conventions) -> Names:
    return names(conventions.language or "en", conventions.locale)


@functools.cache
def whose_dollars() -> dict[str, str]:
    """What may follow an amount in dollars or pesos to say whose they are, as in `$5 US` and `$5 Canadian`."""
    codes = names("en", None).of("$")
    adjectives = {get_currency_name(code, 1, "en").rpartition(" ")[0]: code for code in codes}
    return adjectives | {name: code for name, code in _DOLLARS.items() if len(name) > 1} | {"M.N.": "MXN", "MN": "MXN"}


@functools.cache
def _any_name() -> tuple[regex.Pattern[str], frozenset[str]]:
    """With the first word of each."""
    known = names("en", None)
    openings = (next(_OPENING.finditer(name))[0].lower() for name in known.meanings)
    return regex.compile(known.pattern), frozenset(openings)


def _names_found(text: str) -> Iterator[regex.Match[str]]:
    """The pattern is slow, so it is tried only where a name may begin."""
    (pattern, openings), reached = _any_name(), 0
    for word in _OPENING.finditer(text):
        may_be_one = word["sign"] or word[0].lower() in openings or text.startswith("$", word.end())
        if may_be_one and word.start() >= reached and (found := pattern.match(text, word.start())):
            reached = found.end()
            yield found


def _written(text: str) -> set[str]:
    """The currencies' names in a text. Letters such as CAD count only where a currency would stand."""
    return {
        found["name"]
        for found in _names_found(text)
        if not found["name"].isalpha()
        or _NAMES_ONE.match(text, 0, found.start())
        or _BEFORE_A_FIGURE.match(text, found.end())
    }


def _dollars_with_commas(text: str) -> bool:
    """Whether it writes $1.250.000 or $1.250,50, as much of Latin America does."""
    return bool(regex.search(r"\$ ?\d{1,3}(?:\.\d{3})+(?:\.\d{3}|,\d\d)\b", text))


def _one(codes: Iterable[str | None]) -> str | None:
    first, *others = {*codes} or {None}
    return None if others else first


def _settle(excerpt: Excerpt, at: int, codes: Codes) -> str | None:
    """Which of the currencies that share a sign is meant."""
    if len(codes) <= 1:
        return _one(codes)
    conventions, known = excerpt.conventions, names("en", None)
    usual = next((code for code in _USUAL if code in codes), None)
    local = currency_of(conventions.locale.territory) if conventions.locale else None
    local = local if local in codes else None
    for written in (_written(excerpt.label(at)), excerpt.shown(_written, at)):
        own = {name: code for name in written if (code := _one(known.of(name))) in codes}
        if own and not all("$" in name for name in own):
            return _one(own.values())
        if own and _one(own.values()) != (local or usual):  # beside a C$, a bare $ may be another dollar, or the same
            return local
    countries = excerpt.shown(countries_shown, at)
    marked, named = ({code for each in found if (code := currency_of(each)) in codes} for found in countries)
    if marked - {usual}:
        return _one(marked | {local} - {None}) if not local or local not in marked else local
    if local or marked:
        return local or usual
    if (habit := conventions.habits.currency) in codes and named <= {habit}:
        return habit
    as_with_pesos = conventions.language == "es" or excerpt.shown(_dollars_with_commas, at)
    return None if named - {usual} or (usual == "USD" and as_with_pesos) else usual


def currency(excerpt: Excerpt, at: int, written: Iterable[Codes]) -> str | None:
    """That of an amount, by the signs that it has. With none, it is the one of its row, its document or the labels."""
    if given := [*written]:
        return _settle(excerpt, at, frozenset.intersection(*given))
    known, model_text = names("en", None), excerpt.conventions.model_text
    in_segment = _written(model_text.shown(excerpt.segment(at)))
    for found in (_written(excerpt.label(at)), in_segment, excerpt.shown(_written, at)):
        if found:
            return _one(_settle(excerpt, at, known.of(name)) for name in found)
    return excerpt.conventions.habits.currency
