"""A scale that a document states once for many figures, as in "(in thousands of dollars)" or a column headed £'000."""

import bisect

import regex

from .affixes import Quantity
from .conventions import Excerpt, any_of, normalize
from .currencies import in_use

_POWERS = {"000": 3, "thousand": 3, "k": 3, "t": 3, "tsd": 3, "tausend": 3, "millier": 3, "mile": 3, "migliaia": 3}
_POWERS |= {"milhare": 3, "duizenden": 3, "1.000": 3, "1,000": 3, "\u5343": 3, "\u4e07": 4, "lakh": 5, "lac": 5}
_POWERS |= {"million": 6, "m": 6, "mm": 6, "mn": 6, "mln": 6, "mio": 6, "millionen": 6, "millone": 6, "milioni": 6}
_POWERS |= {"milh\u00f5e": 6, "miljoenen": 6, "\u767e\u4e07": 6, "crore": 7, "cr": 7, "\u5104": 8, "\u4ebf": 8}
_POWERS |= {"billion": 9, "bn": 9, "b": 9, "mrd": 9, "milliard": 9}
_WORD = any_of(word for word in _POWERS if len(word) > 2 and word.isalpha())
_CODE = any_of(in_use() - {"ALL", "TOP", "CUP"})
_NAME = (
    r"d[o\u00f3]ll?ar(?:s|es|i)|euros?|pounds|rupees|rupiah|pesos|francs|yen|yuan|won|reais|kron[eo]r|rands?|ringgit"
)
_CURRENCY = rf"(?:\p{{Lu}}{{0,2}}\p{{Sc}}|\b(?-i:{_CODE}|Rs\.?|RM)|\b(?:{_NAME})\b)"
_NOT_PROSE = rf"(?= *(?:$|[\n).,;:]|(?:of |de |d'|di )?(?:[\w.]+ ){{0,2}}{_CURRENCY}|except|unless))"
_STATEMENT = regex.compile(
    rf"(?i)(?:\b(?:in|en|em) |\()(?:{_CURRENCY} ?)?(?P<word>{_WORD})s?\b{_NOT_PROSE}"
    rf"|(?<!\d ?){_CURRENCY} ?(?:in |x ?)?(?:'?(?P<word>000)'?s?(?![\d.,]\d)"
    rf"|(?P<word>{_WORD}|m[mn]?|bn?|k|cr)s?\b(?!\.\w))"
    r"|(?<![\d.,] ?)(?:'(?P<word>000)s?\b|\b(?P<word>000)'?s\b|(?<=\()(?P<word>000)(?=\)| omitted))"
    r"|\(x ?\p{Sc}? ?(?P<word>1[.,]000)\)"
    r"|(?<!\d ?)\b(?P<word>(?-i:[TkKM])|tsd|mio|mrd)(?:(?<=\w{3})\.? )?(?:\u20ac|(?-i:EUR|CHF|SEK)\b)"
    r"|(?<![\d\p{Han}])(?P<word>\u767e\u4e07|[\u5343\u4e07\u5104\u4ebf])[\u5186\u5143]"
)
_EXEMPT = regex.compile(r"(?i)\b(?:per|price|rate|ratio|average|eps|shares?|number|employees|headcount|je|par)\b")
_HEDGED = regex.compile(r"(?i)\b(?:except|unless|sauf|au\u00dfer)\b")
_LEAD_IN = 4  # segments above a table


def _powers(text: str) -> set[int]:
    return {_POWERS.get(found["word"].lower(), 0) for found in _STATEMENT.finditer(text)}


def _lead_in(excerpt: Excerpt, at: int) -> str:
    """What stands over the table of this place, as far back as another table."""
    model_text = excerpt.conventions.model_text
    offset = excerpt.in_model_text(at)
    cell = model_text.cells[bisect.bisect_right(model_text.cells, offset, key=lambda cell: cell.start) - 1]
    first = bisect.bisect_left(model_text.cells, cell.table, key=lambda cell: cell.table)
    top = model_text.segment_at(model_text.cells[first].start)
    above = model_text.segments[max(0, top - _LEAD_IN) : top]
    earlier = model_text.cells[first - 1].end if first else 0
    lead_in = (segment for segment in above if segment.start >= earlier and segment.kind != "row")
    return normalize("\n".join(map(model_text.shown, lead_in)))


def stated_power(excerpt: Excerpt, quantity: Quantity, *, is_money: bool) -> int | None:
    """The power of ten that applies to a quantity, or None if one may apply and may not."""
    at, model_text = quantity.start, excerpt.conventions.model_text
    is_year = regex.fullmatch(r"(?:19|20)\d\d", excerpt.text[at : quantity.end])
    if quantity.scaled or quantity.percent or quantity.in_cents or not excerpt.shown(_powers, at):
        return 0
    in_form, label = excerpt.segment(at).kind in ("row", "field"), excerpt.label(at)
    if not is_money and (is_year or not in_form):
        return 0
    own = regex.split(r"\d\)?\.(?= )", label)[-1]  # after the cell before
    if in_form and len(powers := _powers(own)) == 1:
        return None if _HEDGED.search(own) else powers.pop()
    if excerpt.is_cell and model_text.cells and model_text.cells[0].start <= excerpt.in_model_text(at) and is_money:
        powers = _powers(_lead_in(excerpt, at))
        if len(powers) == 1 and not _EXEMPT.search(label):
            return powers.pop()
    return None
