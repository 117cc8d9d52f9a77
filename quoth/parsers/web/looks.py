"""Whether an element's text is struck out, or cannot be seen although it is displayed."""

import functools
import re
from typing import NamedTuple

from turbohtml import Document, Element
from turbohtml.cssom import ComputedStyle

from ..colours import BLACK, SMALLEST_POINTS, WHITE, Colour, blends_in
from ..marks import HIDDEN_TEXT, STRUCK_TEXT

# turbohtml does not cascade these, so each is given the name of one that it does, and that says nothing of the text.
_STAND_INS = {"background": "background-color", "text-decoration": "caption-side", "clip": "list-style-position"}
_UNCASCADED = re.compile(r"(?i)(?<![\w.#-])(background|text-decoration|clip)(?:-line|-path)?(?=\s*:)")
_CLEAR = re.compile(r"transparent|(?:rgb|hsl)a?\((?:[^,/]+,[^,]+,[^,]+,|[^/]+/)\s*0*\.?0+%?\s*\)|#\w{3}0|#\w{6}00")
_CLIPPED = re.compile(r"rect\((?:[\s,]*[01](?:px)?){4}\s*\)|inset\((?:50|100)%\)")
_LENGTH = re.compile(r"(-?\d*\.?\d+)(px|pt|r?em|%|)")
_POINTS = {"px": 0.75, "pt": 1, "em": 12, "rem": 12, "%": 0.12, "": 0.75}
_OWN_COLOURS = ("a", "button", "input", "select", "textarea", "mark", "svg")
_FAR, _FAINT = 700, 0.06  # points off the page; opacity


def restyle(page: Document) -> None:
    def renamed(css: str) -> str:
        return _UNCASCADED.sub(lambda found: _STAND_INS[found[1].lower()], css)

    for sheet in page.select("style"):
        sheet.set_text(renamed(sheet.text))
    for element in page.select("[style]"):
        element.attrs["style"] = renamed(element.attr("style") or "")


@functools.lru_cache(1000)
def _colour(css: str) -> Colour | None:
    from PIL import ImageColor

    try:
        colour = ImageColor.getrgb(f"#{css}" if re.fullmatch(r"[\da-f]{6}", css) else css)
    except ValueError:
        return None
    return colour if len(colour) == 3 else None


def _points(css: str) -> float:
    return float(found[1]) * _POINTS[found[2]] if (found := _LENGTH.fullmatch(css)) else float("nan")


def _is_out_of_sight(style: ComputedStyle) -> bool:
    is_moved = style["position"] != "static" and (_points(style["left"]) < -_FAR or _points(style["top"]) < -_FAR)
    is_shut = "hidden" in (style["overflow-x"], style["overflow-y"]) and any(
        not style[side].endswith("%") and _points(style[side]) <= 0.75 for side in ("height", "max-height", "width")
    )
    is_faint = _points(style["opacity"]) <= _FAINT * (12 if "%" in style["opacity"] else 0.75)
    return is_moved or is_shut or is_faint or bool(_CLIPPED.match(style["list-style-position"]))


class Look(NamedTuple):
    """What an element hands down to those in it."""

    behind: Colour | None = WHITE
    colour: Colour | None = BLACK
    css_colour: str = "canvastext"
    fate: str | None = None  # why all that is in it is left out

    def within(self, element: Element, style: ComputedStyle) -> "Look":
        css_colour, fill = style["color"].lower(), style["background-color"].lower()
        fill = (element.attr("bgcolor") or fill).lower() if fill == "transparent" else fill
        colour, behind = self.colour, self.behind
        if css_colour != self.css_colour:
            colour = _colour(css_colour)
        elif named := element.attr("color" if element.tag == "font" else "text"):
            colour = _colour(named.lower())
        elif element.tag in _OWN_COLOURS:
            colour = None
        if style["background-image"] != "none" or element.attr("background") or element.tag in _OWN_COLOURS[1:]:
            behind = None
        elif fill != "none" and not _CLEAR.fullmatch(fill):
            behind = _colour(fill)
        elif style["position"] != "static":  # it may stand over anything
            behind = None
        is_struck = element.tag in ("s", "strike", "del") or "line-through" in style["caption-side"].lower()
        fate = self.fate or (STRUCK_TEXT if is_struck else HIDDEN_TEXT if _is_out_of_sight(style) else None)
        return Look(behind, colour, css_colour, fate)

    def of_text(self, style: ComputedStyle) -> str | None:
        """Why the element's own text is left out, if it is."""
        is_clear = self.behind is not None and _CLEAR.fullmatch(self.css_colour)  # else a gradient may fill it
        is_small = 0 < _points(style["font-size"]) < SMALLEST_POINTS
        is_unseen = is_clear or is_small or _points(style["text-indent"]) < -_FAR or blends_in(self.colour, self.behind)
        return self.fate or (HIDDEN_TEXT if is_unseen else None)
