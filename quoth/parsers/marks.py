"""How all formats write what plain text lacks: raised digits, ticks, list numbers and pages."""

import re
import string

from ..text.rejected import BAR

# Noncharacters, which pass through a library as text. All but PAGE stand on both sides of what they mark.
RAISED, LOWERED, PAGE, HELD = "\ufdd0", "\ufdd1", "\ufdd3", "\ufdd5"
GAP = "\ufdd2"  # stands alone, where text was left out
NONCHARACTERS = re.compile("[\ufdd0-\ufdef]")
UNKNOWN = "\ufffd"
# What a warning says that a file has.
PICTURE, GLYPHS = "a picture that could not be read", f"characters with no text, shown as {UNKNOWN}"
HIDDEN_TEXT, STRUCK_TEXT = LEFT_OUT = "covered or invisible text", "struck-out text"
BULLET, BLACKED_OUT = "-", 3 * BAR
LONGEST_CELL = 2000  # characters: a table with a longer one only lays the page out

_GAP = re.compile(rf"(?P<before>(?<=[^\s(]))?(?<! ) *+{GAP}[ {GAP}]*+(?P<after>(?=[^\s.,;:)]))?")
_ORDINAL = re.compile(r"st|nd|rd|th|[eè]r?e?s?|[eè]me|nde|[ao]s?|[ºª]", re.IGNORECASE)
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}


def unreadable(script: str) -> str:
    return f"{script} script that OCR cannot read"


def tick(checked: bool) -> str:
    return "\u2612" if checked else "\u2610"


def numeral(number: int, style: str) -> str:
    """`style` is as HTML's `type`: a, A, i or I; or 01 for a leading zero."""
    written = ""
    if style in ("a", "A"):
        while number > 0:
            number, letter = divmod(number - 1, 26)
            written = string.ascii_lowercase[letter] + written
    elif style in ("i", "I") and 0 < number < 4000:
        for letters, value in _ROMAN.items():
            times, number = divmod(number, value)
            written += letters * times
    return (written.upper() if style.isupper() else written) or str(number).zfill(len(style))


def _set_apart(mark: str, before: str, inner: str, after: str) -> str:
    """So that no two numbers run together, while 1st and H2O stay as they are."""
    if mark == LOWERED:
        sign = "_" * (before.isdigit() and inner[:1].isdigit())
    elif any(map(str.isdigit, inner)):
        sign = "^" * bool(before.strip() and inner[0] not in " [" and before != "^")
    else:
        sign = "^" * (before.isdigit() and inner[:1].isalpha() and not _ORDINAL.fullmatch(inner.strip(" .,")))
    return sign + inner + " " * (inner[-1:].isdigit() and after.isdigit())


def without_marks(text: str) -> str:
    text = (
        _GAP.sub(lambda gap: " " * bool(gap["before"] is not None and gap["after"] is not None), text)
        if GAP in text
        else text
    )
    for mark in (LOWERED, RAISED):
        pieces = text.replace(mark * 2, "").split(mark)
        for at in range(1, len(pieces) - 1, 2):
            pieces[at] = _set_apart(mark, pieces[at - 1][-1:], pieces[at], pieces[at + 1][:1])
        text = "".join(pieces)
    return text
