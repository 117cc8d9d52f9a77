"""Whether a run of a Word document blends in with what is behind it."""

from ..colours import BLACK, WHITE, Colour, blends_in, from_hex
from .styles import Styles
from .xml import Element, Parts, W, roots, value

_HIGHLIGHTS = {"black": BLACK, "white": WHITE, "yellow": (255, 255, 0), "red": (255, 0, 0), "blue": (0, 0, 255)}
_SHADED = {
    W + "r": ("rPr", "rStyle"),
    W + "p": ("pPr", "pStyle"),
    W + "tc": ("tcPr", ""),
    W + "tbl": ("tblPr", "tblStyle"),
}


def _paper(parts: Parts) -> Colour | None:
    """Unknown, if a shape or a picture may lie behind the text."""
    for root in roots(parts, "document", "hdr", "ftr"):
        is_behind = any(each.get("behindDoc") in ("1", "true") for each in root.iter("{*}anchor"))
        if is_behind or any("z-index:-" in each.get("style", "") for each in root.iterfind(f".//{W}pict/*")):
            return None
    backgrounds = [each for root in roots(parts, "document") for each in root.iterchildren(W + "background")]
    return from_hex(backgrounds[0].get(W + "color")) if backgrounds else WHITE


class Looks:
    def __init__(self, parts: Parts, styles: Styles) -> None:
        self._styles, self._paper = styles, _paper(parts)

    def _behind(self, run: Element) -> Colour | None:
        for each in (run, *run.iterancestors(*_SHADED, W + "txbxContent")):
            if each.tag not in _SHADED:
                return None
            own, style = _SHADED[each.tag]
            lineage = self._styles.lineage(value(each, own, style) if style else None).values()
            shades = (shade for holder in (each, *lineage) for shade in holder.iterfind(f"{W}{own}/{W}shd"))
            for shade in shades:
                if (pattern := value(shade)) not in ("clear", "nil"):
                    return from_hex(shade.get(W + "color")) if pattern == "solid" else None
                if fill := from_hex(shade.get(W + "fill")):
                    return fill
            if each.tag == W + "tbl" and any(style.find(f".//{W}shd") is not None for style in lineage):
                return None  # its style shades some rows or columns
        return self._paper

    def hides(self, run: Element, colour: str | None, highlight: str | None) -> bool:
        """With no colour of its own, text turns white on dark shading, but not on a highlight."""
        if highlight not in (None, "none"):
            return blends_in(from_hex(colour) or BLACK, _HIGHLIGHTS.get(highlight or ""))
        return bool(own := from_hex(colour)) and blends_in(own, self._behind(run))
