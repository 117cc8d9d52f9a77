"""Making a span whole: with its sign, its currency and both brackets, and no stray comma."""

from collections.abc import Container

import regex

from .cutting import Span
from .model_text import ADDED, ModelText

_NEAR = 300  # characters: how far an address or a bracket may reach beyond a span
_ADDRESS = regex.compile(
    r"(?<![\w.+-])(?:(?:[a-z]{3,5}://|www\.)(?:[^\s<>()\[\]\"]|\([^\s()]*\))+|[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+)"
    r"(?<![.,;:!?'])"
)
_SIGN = r"(?:(?<![\w)%-])[-+\u2212\u2013\u00b1])"
_CURRENCY = r"(?:(?:\b\p{Lu}{1,2})?\p{Sc}|\b(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY))"
_BEFORE_A_FIGURE = regex.compile(rf"(?r){_SIGN}?(?:(?<!\d ?){_CURRENCY} ?[-\u2212]?)?(?:(?<![\w.])\.)?")
_AFTER_A_FIGURE = regex.compile(rf" ?(?:%|{_CURRENCY}(?! ?-?\d)(?!\w))")
SPELT = (
    r"(?i:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|hundred|thousand"
    r"|(?:twen|thir|four|fif|six|seven|eigh|nine|for)(?:teen|ty))"
)
_RESTATED = regex.compile(rf"(?r)\b{SPELT}(?:(?:[ -]|(?i:(?<=hundred|thousand) and )){SPELT})* \(")  # thirty (30)
_CLOSED_DIGITS = regex.compile(r"(?:\d{1,3}|\d+,\d{3})\)")
_POSTCODE = r"(?:\d{4,5}|\p{Lu}{1,2}\d\w? ?\d\p{Lu}\p{Lu}|\p{Lu}\d\p{Lu} ?\d\p{Lu}\d)"
# A span of the first form is not whole without what follows it in the second.
_GOES_ON = [
    (regex.compile(span, regex.DOTALL), regex.compile(rest))
    for span, rest in (
        (rf"{SPELT}\b[\p{{L}} -]*", r" \(\p{Sc}?\d[\d,.]*%?\)"),  # five percent (5%)
        (r".*\d[.,]\d\d", r"-(?![\w\p{Sc}-])| ?(?:CR|DR)\b"),  # 1,248.00- and 142.18 CR
        (r".*\p{Sc} ?\(?[\d.,]+\)?|Rs\.? ?[\d.,]+", r" (?:thousand|million|billion|trillion|lakh|crore)s?\b"),
        (r"(?:.*[ x\u00d7])?10", r"\^[-\u2212]?\d+"),  # 10^6
        (r".*\d\)", r" (?:business |calendar )?(?:hour|day|week|month|year)s?\b"),  # thirty (30) days
        (
            r"\d+\w? \p{Lu}.{3,60}|\p{Lu}\p{L}+ \d+\w?",
            rf"(?:\n[^\n:.]{{2,40}}){{0,2}}?\n[^\n:.]{{0,30}}\b{_POSTCODE}\b[^\n:.]{{0,25}}",
        ),
    )
]
_CODE = regex.compile(r"(?<![\w-])\p{Lu}+(?:-[\p{Lu}\d]+)*-\d+(?:-[\p{Lu}\d]+)*(?![\w-])")  # INV-0482
_SIGN_ALONE = regex.compile(rf"(?r){_SIGN}")
# Brackets in the place of a figure, and not beside a word, are an accountant's minus sign.
_NEGATIVE = regex.compile(r"(?r)(?:^|[:\n]|\b(?:is|was|were|are|of|to|at|from)) ?\(")
_CURRENCY_BEFORE = regex.compile(rf"(?r)(?<!\d ?){_CURRENCY} ?")
_FIGURE = regex.compile(r"\p{Sc}? ?\d[\d.,]* ?[%\p{Sc}]?")
_PARTNERS = {"(": ")", "[": "]", "\u201c": "\u201d", "\uff08": "\uff09", "\u300c": "\u300d", "\u300a": "\u300b"}
_OPENERS = {closer: opener for opener, closer in _PARTNERS.items()}
_STRAY = ",;:\u3001\u3002\uff0c"
_ACCENT = regex.compile(r"[\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}]")
_ABBREVIATED = regex.compile(r"(?r)\b(?:\p{L}\.\p{L}|\p{Lu}|Inc|Ltd|Corp|Co|Jr|Sr|Bros|etc)\.")


def _with_minus_brackets(model_text: ModelText, start: int, end: int) -> Span | None:
    """None unless the figure at this place stands in brackets that mean a minus."""
    text, left = model_text.text, model_text.room(start)[0]
    if text[start - 1] + text[end] != "()" or not _FIGURE.fullmatch(text, start, end):
        return None
    if currency := _CURRENCY_BEFORE.match(text, left, start - 1):
        return currency.start(), end + 1
    return (start - 1, end + 1) if left == start - 1 or _NEGATIVE.match(text, max(0, start - 8), start) else None


def _trimmed(model_text: ModelText, start: int, end: int) -> Span:
    text = model_text.text

    def is_stray(at: int, brackets: Container[str]) -> bool:
        return text[at].isspace() or text[at] in _STRAY or text[at] in brackets or model_text.origins[at] == ADDED

    def ends_in_a_full_stop() -> bool:
        return text[end - 1] == "." and not _ABBREVIATED.match(text, max(0, end - 7), end)

    while start < end and (is_stray(start, _OPENERS) or text.startswith(". ", start)):
        start += 1
    while start < end and (is_stray(end - 1, _PARTNERS) or ends_in_a_full_stop()):
        end -= 1
    return start, end


def _balanced(text: str, start: int, end: int, left: int, right: int) -> Span:
    # A lone bracket at the very edge came with a token, such as "%)". Its partner would bring more words with it.
    if text[end - 1] in _OPENERS and _OPENERS[text[end - 1]] not in text[max(0, start - 1) : end]:
        end -= 1
    if text[start] in _PARTNERS and _PARTNERS[text[start]] not in text[start : end + 1]:
        start += 1
    opened: list[str] = []
    for char in text[start:end]:
        if char in _PARTNERS:
            opened.append(char)
        elif char in _OPENERS and opened:
            opened.pop()
        elif char in _OPENERS:
            at = text.rfind(_OPENERS[char], left, start)
            start = at if at >= 0 and char not in text[at:start] else start
    for opener in reversed(opened):
        end = max(end, text.find(_PARTNERS[opener], end, right) + 1)
    if text.count('"', start, end) % 2:
        if text[start] == '"' and end - start > 1:
            return start + 1, end
        if text[end - 1] == '"' and end - start > 1 and not text[end - 2].isdigit():  # or it means inches
            return (start, end - 1) if text[start - 1 : start] != '"' else (start - 1, end)
        end += text[end : end + 1] == '"' and end < right
    return start, end


def _with_its_words(text: str, start: int, end: int, left: int, right: int) -> Span:
    """Digits in brackets only repeat the number that is spelt before them."""
    first = start + (text[start] == "(")
    spelt, digits = _RESTATED.match(text, left, first), _CLOSED_DIGITS.match(text, first, right)
    return (spelt.start(), max(end, digits.end())) if spelt and digits else (start, end)


def make_whole(model_text: ModelText, start: int, end: int) -> Span:
    whole = _whole(model_text, start, end)
    if whole is not None and not any(_ACCENT.match(model_text.text, edge) for edge in whole):
        return whole
    start = max(start, model_text.room(end - 1)[0])
    shown = (at for at in range(start, end) if model_text.origins[at] != ADDED and not model_text.text[at].isspace())
    return next(shown), end


def _whole(model_text: ModelText, start: int, end: int) -> Span | None:
    """A span that crosses cells keeps the last, since a row's label and a column's name stand before the value."""
    text, (start, end) = model_text.text, _trimmed(model_text, start, end)
    left, right = model_text.room(end - 1)
    start, end = _trimmed(model_text, max(start, left), end)
    if start == end:
        return None
    left, right = max(left, start - _NEAR), min(right, end + _NEAR)
    for pattern, marks in ((_ADDRESS, ("://", "www.", "@")), (_CODE, ("-",))):
        for unit in pattern.finditer(text, left, right) if any(mark in text[left:right] for mark in marks) else ():
            if unit.start() < end and start < unit.end():
                start, end = min(start, unit.start()), max(end, unit.end())
    lead = _BEFORE_A_FIGURE if text[start].isdigit() else _SIGN_ALONE if _FIGURE.match(text, start) else None
    if lead and (before := lead.match(text[max(0, start - 12) : start])):
        start = max(left, start - len(before[0]))
    if text[end - 1].isdigit() and (after := _AFTER_A_FIGURE.match(text, end)):
        end = min(right, after.end())
    if left < start and end < right and (negative := _with_minus_brackets(model_text, start, end)):
        return negative
    start, end = _trimmed(model_text, *_balanced(text, start, end, left, right))
    if start == end:
        return None
    start, end = _with_its_words(text, start, end, left, right)
    for span, rest in _GOES_ON:
        if (found := rest.match(text, end, right)) and span.fullmatch(text, start, end):
            end = found.end()
    return start, end
