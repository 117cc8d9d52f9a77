"""What a text shows and yet rejects: words that are struck out, and options whose box has no tick."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import regex

from .cutting import Span

BAR = "\u2588"  # what stands for text that is blacked out
_STRUCK = regex.compile(
    r"(?<![~\w])~~(?=[^\s~])(?:[^~\n]|\n(?!\s*\n)){1,1000}+(?<=\S)~~(?!~)"
    r"|<(del|s|strike)>[^<]{1,1000}</\1>|(?:[^\u0335\u0336][\u0335\u0336]){2,}"
)
_MAYBE_STRUCK = regex.compile(r"~~|</(?:del|s|strike)>|[\u0335\u0336]")
_BOX = regex.compile(
    r"(?<sure>[\u2610\u2b1c]|(?<ticked>[\u2611\u2612\u2705\u22a0\U0001f5f5\U0001f5f7\U0001f5f9]\ufe0f?))"
    r"|[\u25a1\u25fb\u274f-\u2752\u25cb\u25ef]|(?<ticked>[\u25a0\u25a3\u25cf\u25c9\u2713\u2714])"
    r"|(?<![^\s:|])(?:\[(?: {1,2}|_| ?(?<ticked>[xX\u2713\u2714]) ?)\]|\((?: |(?<ticked>[xX]))\))(?![(\[])"
)
_MAYBE_BOX = regex.compile(r"[\u2610-\u2612\u2b1c\u25a1\u25fb\u274f-\u2752\u25cb\u25ef]|\[[ _]{1,2}\]|\( \)|\[[xX]\]")
_LINE = regex.compile(r"[^\n]+")
# An option ends with its cell or its sentence, or at the next label.
_OPTION_AFTER = regex.compile(
    r"[\s|]*+(?:[^\t|\n]|\n(?=\p{Ll}))+?(?:(?<=\w\w[.;])(?= )|(?= \p{Lu}[\w ]{0,30}[:?])|(?=[\t|\n]|$))"
)
_LABEL_AND_OPTION = regex.compile(r"(?i)(?:[:?]\s+\w[^:?\t]{0,30}|\byes)\s*$")
_LABEL = regex.compile(r"(?:\p{L}[^\n\t.:?]{0,80}[:?]|(?<=^|\n)\p{L}[^\n\t.:?]{0,80}\t)[\s*-]*$")
_TO_DO = regex.compile(r"(?i)\b(?:to.?dos?|tasks?|check ?list|action items|next steps|roadmap)\b")
_SHORT_OPTION = regex.compile(r"\s*[\p{Lu}\d\p{Sc}]\S*(?: \S+){0,4}\s*")
_NEAR, _LONGEST_BOX = 200, 5  # characters


def tick_in(cell: str) -> bool | None:
    """None if it is not just a tick box."""
    found = _BOX.fullmatch(cell) if len(cell) <= _LONGEST_BOX else None
    return bool(found["ticked"]) if found and (found["sure"] or cell[0] == "[") else None


class Box(NamedTuple):
    start: int
    end: int
    is_ticked: bool
    is_sure: bool  # and not a sign that has other uses, as a bullet or a blank


def struck(text: str, start: int, end: int) -> Iterator[Span]:
    if _MAYBE_STRUCK.search(text, start, end):
        yield from (found.span() for found in _STRUCK.finditer(text, start, end))


def _groups(text: str, start: int, end: int) -> Iterator[list[tuple[Span, list[Box]]]]:
    """Runs of lines that have boxes."""
    lines = (
        (
            line.span(),
            [Box(*box.span(), bool(box["ticked"]), bool(box["sure"])) for box in _BOX.finditer(text, *line.span())],
        )
        for line in _LINE.finditer(text, start, end)
        if not line[0].isspace()
    )
    return (list(group) for has_boxes, group in itertools.groupby(lines, lambda line: bool(line[1])) if has_boxes)


def _options(text: str, line: Span, boxes: list[Box], end: int) -> list[Span]:
    """Each box's, with the box."""
    if any(not text[a.end : b.start].strip(" \t|") for a, b in itertools.pairwise(boxes)):
        return [box[:2] for box in boxes]  # a grid, whose header has the options
    before, after = text[line[0] : boxes[0].start], text[boxes[-1].end : line[1]]
    is_labelled = len(boxes) > 1 and _LABEL_AND_OPTION.search(before[-_NEAR:])
    if not any(map(str.isalnum, before)) or (any(map(str.isalnum, after)) and not is_labelled):
        limits = [*(box.start for box in boxes[1:]), min(end, line[1] + 2 * _NEAR)]
        found = (_OPTION_AFTER.match(text, box.end, limit) for box, limit in zip(boxes, limits, strict=True))
        return [(box.start, each.end() if each else box.end) for box, each in zip(boxes, found, strict=True)]
    starts = [line[0], *(box.end for box in boxes[:-1])]
    if len(boxes) > 1 and not regex.search(r"[:?\t|]", before.rstrip()):  # its label has no colon
        starts[0] += before.rstrip().rfind(" ") + 1
    parts = (text[start : box.start].rstrip(" \t|") for start, box in zip(starts, boxes, strict=True))
    return [
        (start + max(map(part.rfind, "\t|:?")) + 1, box.end)
        for start, part, box in zip(starts, parts, boxes, strict=True)
    ]


def _are_tick_boxes(text: str, lines: list[tuple[Span, list[Box]]], options: list[Span]) -> bool:
    boxes, start = [box for _, each in lines for box in each], lines[0][0][0]
    if _TO_DO.search(text[max(0, start - _NEAR) : start].rstrip().rpartition("\n")[2]):
        return False  # what is still to be done is not rejected
    if any(box.is_sure for box in boxes):
        return True
    labels = (text[left : box.start] + text[box.end : right] for box, (left, right) in zip(boxes, options, strict=True))
    are_short = all(map(_SHORT_OPTION.fullmatch, labels))
    is_ticked = [box.is_ticked for box in boxes]
    if len(boxes) > len(lines):
        return not all(is_ticked) and (are_short or any(is_ticked))
    if text[boxes[0].start] in "\u25a0\u25cf\u25cb\u25ef" and not text[max(0, start - 3) : start].strip().endswith("?"):
        return False  # the bullets of a list within a list
    return len(boxes) > 1 and not all(is_ticked) and (any(is_ticked) or (are_short and text[boxes[0].start] in "[("))


def _unanswered(text: str, start: int, boxes: list[Box], options: list[Span]) -> Iterator[Span]:
    """The labels that have no tick after them."""
    gaps = zip([start, *(end for _, end in options)], (left for left, _ in options), strict=False)
    labels = [_LABEL.search(text, max(left, right - _NEAR), right) for left, right in gaps]
    firsts = [at for at, label in enumerate(labels) if label]
    for first, last in itertools.pairwise([*firsts, len(boxes)]):
        if (label := labels[first]) and not any(box.is_ticked for box in boxes[first:last]):
            yield label.span()


def unticked(text: str, start: int, end: int) -> tuple[list[Span], list[Span]]:
    """The options that have no tick, and the boxes of those that have one; and the labels with no tick at all."""
    spans, labels = list[Span](), list[Span]()
    for lines in _groups(text, start, end) if _MAYBE_BOX.search(text, start, end) else ():
        options = [span for line, boxes in lines for span in _options(text, line, boxes, end)]
        if _are_tick_boxes(text, lines, options):
            boxes = [box for _, each in lines for box in each]
            for box, option in zip(boxes, options, strict=True):
                if option != box[:2]:  # in a grid, a box is all that its cell has
                    spans.append(box[:2] if box.is_ticked else option)
            labels += _unanswered(text, start, boxes, options)
    return spans, labels
