"""Names and small helpers for Office XML."""

import copy
import posixpath
from collections.abc import Iterator
from typing import TypeAlias

from lxml import etree

from ..marks import LOWERED, RAISED

Element: TypeAlias = etree._Element
Parts = dict[str, Element]  # each part's root, by its path
W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
STRICT = b"http://purl.oclc.org/ooxml/wordprocessingml/main"  # the same names, in Strict Open XML
SHIFTS = {"superscript": RAISED, "subscript": LOWERED}  # by `vertAlign`, in documents and in sheets


def roots(parts: Parts, *tags: str) -> Iterator[Element]:
    return (root for tag in tags for root in parts.values() if etree.QName(root).localname == tag)


def related(parts: Parts, path: str) -> dict[str, Element]:
    """The parts that this one refers to, by their ids."""
    folder, name = posixpath.split(path)
    listed = parts.get(f"{folder}/_rels/{name}.rels")
    paths = {
        each.get("Id", ""): posixpath.normpath(posixpath.join("/", folder, each.get("Target", "")))[1:]
        for each in (() if listed is None else listed)
    }
    return {id_: parts[target] for id_, target in paths.items() if target in parts}


def value(element: Element | None, *path: str) -> str | None:
    """The `w:val` at this path. A switch with no value is on."""
    for name in path:
        element = None if element is None else next(element.iterchildren(W + name), None)
    return None if element is None else str(element.get(W + "val", "1"))


def is_on(switch: str | None) -> bool:
    return switch not in (None, "0", "false", "off")


def whole(text: str | None, default: int) -> int:
    return int(text) if text and len(text) < 10 and text.removeprefix("-").isdecimal() else default


def own_string(cell: Element, strings: list[Element]) -> None:
    """A workbook's shared string may stand in other cells too, so one that is to change gets a copy."""
    if cell.get("t") == "s" and 0 <= (at := whole(cell.findtext("{*}v"), -1)) < len(strings):
        own = copy.deepcopy(strings[at])
        own.tag = own.tag.removesuffix("si") + "is"
        cell[:] = [own]
        cell.set("t", "inlineStr")


def run_of(text: str) -> Element:
    run = etree.Element(W + "r")
    etree.SubElement(run, W + "t").text = text
    return run
