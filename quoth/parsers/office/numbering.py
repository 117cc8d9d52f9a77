"""The numbers that Word puts before paragraphs. The file holds only the rules for them.

anydoc counts too, but writes 1.1 for 1.01, and starts again where Word goes on with a list under another id.
"""

import re
import string
from dataclasses import dataclass, field

from ..marks import BULLET, numeral, tick
from ..symbols import symbol, symbol_font
from .styles import Styles
from .xml import Element, Parts, W, is_on, roots, value, whole

_FORMATS = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I", "decimalZero": "01"}
_BOXES = {
    **dict.fromkeys("\u2610\u25fb\u2751\u2752\U0001f78e", False),
    **dict.fromkeys("\u2611\u2612\U0001f5f7\U0001f5f9", True),
}


def _by_level(parent: Element, tag: str) -> dict[int, Element]:
    return {whole(each.get(W + "ilvl"), 0): each for each in parent.iter(W + tag)}


def _written(number: int, form: str | None) -> str:
    style = _FORMATS.get(form or "", "1")
    if style in "aA" and 0 < number < 1000:  # after z come aa and bb
        letters = string.ascii_lowercase[(number - 1) % 26] * ((number + 25) // 26)
        return letters.upper() if style == "A" else letters
    return "" if form in ("none", "bullet") else numeral(number, style)


def _bullet(level: Element) -> str:
    fonts = level.find(f"{W}rPr/{W}rFonts")
    font = symbol_font("" if fonts is None else fonts.get(W + "ascii", ""))
    sign = symbol(font, (value(level, "lvlText") or BULLET)[0])
    return f"{BULLET} {tick(_BOXES[sign])}" if sign in _BOXES else BULLET


@dataclass
class _List:
    levels: dict[int, Element]
    counts: dict[int, int]  # shared by all lists of one definition
    restarts: dict[int, int] = field(default_factory=dict)  # each applies once

    def _start(self, depth: int) -> int:
        return whole(value(self.levels.get(depth), "start"), 0)

    def advance(self, depth: int) -> None:
        for above in range(depth):
            self.counts[above] = self.restarts.pop(above, self.counts.get(above, self._start(above)))
        self.counts[depth] = self.restarts.pop(depth, self.counts.get(depth, self._start(depth) - 1) + 1)
        for below in [each for each in self.counts if each > depth]:
            if depth < whole(value(self.levels.get(below), "lvlRestart"), below):
                del self.counts[below]

    def label(self, depth: int) -> str:
        level = self.levels[depth]
        if value(level, "numFmt") == "bullet":
            return _bullet(level)

        def number(found: re.Match[str]) -> str:
            at = int(found[1]) - 1
            form = value(self.levels.get(at), "numFmt")
            legal = is_on(value(level, "isLgl")) and form != "decimalZero"
            return _written(self.counts.get(at, 0), "decimal" if legal else form)

        return re.sub(r"%(\d)", number, value(level, "lvlText") or "")


class Numbering:
    def __init__(self, parts: Parts, styles: Styles) -> None:
        self._styles, self._lists = styles, dict[str | None, _List]()
        for root in roots(parts, "numbering"):
            definitions = {each.get(W + "abstractNumId"): each for each in root.iter(W + "abstractNum")}
            owners = {value(each, "styleLink") or "": each for each in definitions.values()}
            counts: dict[Element, dict[int, int]] = {}
            for each in root.iter(W + "num"):
                if (definition := definitions.get(value(each, "abstractNumId"))) is None:
                    continue
                if link := value(definition, "numStyleLink"):
                    definition = owners.get(link, definition)
                starts = {at: value(it, "startOverride") for at, it in _by_level(each, "lvlOverride").items()}
                self._lists[each.get(W + "numId")] = _List(
                    _by_level(definition, "lvl") | _by_level(each, "lvl"),
                    counts.setdefault(definition, {}),
                    {at: whole(start, 1) for at, start in starts.items() if start},
                )

    def take(self, paragraph: Element) -> tuple[int, str] | None:
        """Its depth and its label. Give it every paragraph, in order."""
        style = value(paragraph, "pPr", "pStyle")
        number, depth = (
            value(paragraph, "pPr", "numPr", name) or self._styles.value(style, "pPr", "numPr", name)
            for name in ("numId", "ilvl")
        )
        if not (found := self._lists.get(number)):
            return None
        linked = (at for at, level in found.levels.items() if value(level, "pStyle") in self._styles.lineage(style))
        if (at := whole(depth, 0) if depth else next(linked, 0)) not in found.levels or not 0 <= at < 9:
            return None
        found.advance(at)
        return at, found.label(at)
