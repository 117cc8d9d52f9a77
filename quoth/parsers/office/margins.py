"""Putting a Word document's headers and footers into its body, each once, on a page that shows it."""

from .xml import Element, Parts, W, is_on, related, value

_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"


def _sections(body: Element) -> list[tuple[Element, Element, Element]]:
    """Each with the first and the last of the body's children that it holds."""
    sections, first = [], None
    for child in body:
        first = child if first is None else first
        if (section := child if child.tag == W + "sectPr" else child.find(f"{W}pPr/{W}sectPr")) is not None:
            sections.append((section, first, child))
            first = None
    return sections


def move_into_body(parts: Parts, path: str, body: Element, margins: list[Element]) -> None:
    """One that the last page does not show goes to the last section that does. The others go after the text."""
    by_id, shown = related(parts, path), dict[tuple[str, str], Element | None]()
    places, opening = dict[Element | None, Element](), set()  # the child of the body that each goes beside
    for section, first, last in _sections(body):
        for each in section.iterchildren(W + "headerReference", W + "footerReference"):
            shown[each.tag, each.get(W + "type", "default")] = by_id.get(each.get(_ID))  # later sections inherit it
        for (_, kind), margin in shown.items():
            if kind != "first":
                places[margin] = last
            elif is_on(value(section, "titlePg")):
                places.setdefault(margin, first)
                opening.add(margin)
    start = next(iter(body), None)
    for margin in {"".join(each.itertext(W + "t")): each for each in margins}.values():
        beside = places.get(margin)
        if beside is None or beside.tag == W + "sectPr":
            body.extend(list(margin))
        else:
            at = 0 if beside is start and margin in opening and margin.tag == W + "hdr" else body.index(beside) + 1
            body[at:at] = list(margin)
