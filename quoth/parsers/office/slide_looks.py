"""Taking out of slides what is struck out, covered, or has the colour of what is behind it."""

from collections.abc import Iterator, Sequence

from lxml import etree

from ..colours import SMALLEST_POINTS, Colour, blends_in, from_hex
from ..marks import GAP, HIDDEN_TEXT, STRUCK_TEXT
from .xml import Element, Parts, related, whole

Area = tuple[int, int, int, int]  # left, top, right, bottom


def _lineage(parts: Parts, path: str) -> Iterator[Element]:
    """A slide, its layout, its master and its theme."""
    paths, root = {each: path for path, each in parts.items()}, parts[path]
    for kind in ("sldLayout", "sldMaster", "theme", ""):
        yield root
        found = [each for each in related(parts, paths[root]).values() if etree.QName(each).localname == kind]
        if not found:
            return
        root = found[0]


def _area(shape: Element) -> Area | None:
    frame = next((each for path in ("{*}xfrm", "*/{*}xfrm") for each in shape.iterfind(path)), None)
    if frame is None or len(frame) < 2 or whole(frame.get("rot"), 0):
        return None
    x, y, width, height = (whole(each, 0) for each in (*map(frame[0].get, "xy"), *map(frame[1].get, ("cx", "cy"))))
    return x, y, x + width, y + height


def _meet(one: Area | None, other: Area | None) -> bool:
    return not (one and other) or (one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3])


def _holds(outer: Area | None, inner: Area | None) -> bool:
    return bool(
        outer and inner and min(inner[0] - outer[0], inner[1] - outer[1], outer[2] - inner[2], outer[3] - inner[3]) >= 0
    )


def _is_painted(shape: Element) -> bool:
    if etree.QName(shape).localname != "sp":
        return shape.tag.endswith(("}pic", "}grpSp", "}graphicFrame"))
    fills = [each.tag for each in shape.iterfind("{*}spPr/*") if each.tag.endswith("Fill")]
    return not fills[0].endswith("noFill") if fills else shape.find("{*}style") is not None


class _Slide:
    def __init__(self, lineage: Sequence[Element]) -> None:
        self._lineage, self._shapes = lineage, lineage[0].findall("{*}cSld/{*}spTree/*")
        self._painted = [
            each for root in lineage[::-1] for each in root.iterfind("{*}cSld/{*}spTree/*") if _is_painted(each)
        ]

    def _colour(self, holder: Element | None) -> Colour | None:
        """None for any that is shaded or lets light through."""
        if holder is None or len(holder) != 1 or len(colour := holder[0]):
            return None
        name = colour.get("val", "")
        if colour.tag.endswith("schemeClr"):
            maps = [each for root in self._lineage for each in root.iter("{*}overrideClrMapping", "{*}clrMap")]
            name = maps[0].get(name, name) if maps else name
            scheme = (each for each in self._lineage[-1].iterfind(".//{*}clrScheme/*/*"))
            named = (each for each in scheme if etree.QName(each.getparent()).localname == name)
            name = next((each.get("lastClr") or each.get("val", "") for each in named), "")
        return from_hex(name)

    def _behind(self, shape: Element) -> Colour | None:
        if _is_painted(shape):
            return self._colour(shape.find("{*}spPr/{*}solidFill"))
        if any(_meet(_area(each), _area(shape)) for each in self._painted):
            return None
        for background in (each for root in self._lineage for each in root.iterfind("{*}cSld/{*}bg/*")):
            return self._colour(background if background.get("idx") == "1001" else background.find("{*}solidFill"))
        return None

    def _is_covered(self, shape: Element) -> bool:
        later = (
            each for each in shape.itersiblings("{*}sp") if each.find("{*}spPr/{*}prstGeom[@prst='rect']") is not None
        )
        return any(self._colour(e.find("{*}spPr/{*}solidFill")) and _holds(_area(e), _area(shape)) for e in later)

    def fates(self) -> Iterator[tuple[Element, str]]:
        for shape in self._shapes:
            runs = list(shape.iter("{*}r"))
            behind, is_covered = (self._behind(shape), self._is_covered(shape)) if runs else (None, False)
            for run in runs:
                look = next(run.iterfind("{*}rPr"), run)
                is_small = whole(look.get("sz"), 1000) < 100 * SMALLEST_POINTS
                is_plain = look.find("{*}highlight") is None and look.find("{*}ln/{*}solidFill") is None
                if look.get("strike", "noStrike") != "noStrike":
                    yield run, STRUCK_TEXT
                elif (
                    is_covered or is_small or (is_plain and blends_in(self._colour(look.find("{*}solidFill")), behind))
                ):
                    yield run, HIDDEN_TEXT


def remove_unseen(parts: Parts) -> Iterator[str]:
    """Yields why, for each."""
    for path, root in parts.items():
        if etree.QName(root).localname in ("sld", "notes"):
            for run, fate in _Slide(list(_lineage(parts, path))).fates():
                for text in run.iterfind("{*}t"):
                    yield from [fate] * bool((text.text or "").strip())
                    text.text = GAP
