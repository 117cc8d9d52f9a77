"""Running headers and footers. They may hold a value, so each stays once, where it cuts no sentence."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .geometry import Line, Rect
from .wording import ENDED

_MARGIN, _MOST_LINES, _MOST_OFFSET, _FEW_PAGES = 0.15, 5, 20, 6
_PAGE_WORD = r"\b(?:page|pg?\.|seite|p[aá]gina|blz\.)"
_PAGE_NUMBER = re.compile(
    rf"(?i)(?:^|[-\t|/(\[\u00b7\u2013\u2014\u2022] ?|{_PAGE_WORD} ?)(\d{{1,4}})"
    r"(?: ?(?:of|von|de|sur|van|di|/) ?\d+)?(?=$| ?[-\t|)\]\u00b7\u2013\u2014\u2022])"
)
_ONLY_A_NUMBER = re.compile(rf"(?i)\W*(?:{_PAGE_WORD})?\W*#\W*")

Form = tuple[str, int | None]  # a line without its page number, and how far that is from the true one
Running = dict[int, Line]  # one such line, as each page has it


@dataclass
class PageLines:
    lines: list[Line]
    bounds: Rect


def _edge(page: PageLines, side: int) -> list[Line]:
    """The lines at the top (1) or bottom (-1) that a gap parts from the rest."""
    lines = sorted(page.lines, key=lambda line: -side * line[0].y)[: _MOST_LINES + 1]
    _, bottom, _, top = page.bounds
    count = 0
    for at, (line, inner) in enumerate(itertools.pairwise(lines), 1):
        inset = top - line[0].y if side > 0 else line[0].y - bottom
        # A web page that was printed has its old page numbers wherever the text ends.
        is_number = side < 0 and len(line) == 1 and _PAGE_NUMBER.fullmatch(line[0].text.rstrip(" -"))
        if inset > _MARGIN * (top - bottom) and not is_number:
            break
        if abs(line[0].y - inner[0].y) > 1.4 * min(line[0].size, inner[0].size):
            count = at
    return lines[:count]


def _forms(line: Line, number: int) -> Iterator[Form]:
    """What would be the same on another page: its text, or its text around a number that counts pages."""
    text = "\t".join(cell.text for cell in line)
    for found in _PAGE_NUMBER.finditer(text):
        if (offset := int(found[1]) - number) <= _MOST_OFFSET:
            yield f"{text[: found.start(1)]}#{text[found.end() :]}", offset
    yield text, None


def _is_only_a_number(form: Form) -> bool:
    return form[1] is not None and bool(_ONLY_A_NUMBER.fullmatch(form[0]))


def _running(pages: Sequence[PageLines], side: int) -> Iterator[tuple[int, Line, Form]]:
    """Each such line with its page's number, from the edge inwards, as far as lines repeat."""
    edges, places = [_edge(page, side) for page in pages], defaultdict(set)
    for number, edge in enumerate(edges, 1):
        for form in (form for line in edge for form in _forms(line, number)):
            places[form].add(number)

    def repeats(form: Form) -> bool:
        if form[1] == 0 and _is_only_a_number(form):
            return len(pages) > 1
        return len(places[form]) > (2 if form[1] is None and len(pages) > _FEW_PAGES else 1)

    for number, edge in enumerate(edges, 1):
        for line in edge:
            if not (found := next(filter(repeats, _forms(line, number)), None)):
                break
            yield number, line, found


def _old_numbers(pages: Sequence[PageLines]) -> set[int]:
    """The ids of lines that count the pages of an earlier print. They stand anywhere, even within a sentence."""
    lines = [line for page in pages for line in page.lines]
    chains: dict[tuple[str, int], list[int]] = {}  # by their form, and their last number
    for at, line in enumerate(lines):
        if len(line) == 1 and len(line[0].text) < 16 and (found := _PAGE_NUMBER.fullmatch(line[0].text.rstrip(" -"))):
            form, number, size = re.sub(r"\d+", "#", line[0].text), int(found[1]), line[0].size
            if all(abs(other[0].y - line[0].y) > 1.5 * size for other in lines[at - 1 : at + 2 : 2]):
                key = next((key for key in ((form, number - 1), (form, number - 2)) if key in chains), ("", 0))
                last = chains.get(key, [at])[-1]
                goes_on = at - last > _MOST_LINES and abs(lines[last][0].left - line[0].left) < 8 * size
                chains[form, number] = [*chains.pop(key), at] if goes_on else chains.get((form, number), [at])
    gone = set[int]()
    for (form, _), chain in chains.items():
        inner = [at for at in chain if 0 < at < len(lines) - 1 and len(lines[at - 1]) == len(lines[at + 1]) == 1]
        cuts = [at for at in inner if not ENDED.search(lines[at - 1][0].text) and " " in lines[at - 1][0].text]
        is_amid = any(lines[at + 1][0].text[0].islower() for at in cuts)
        # A bare number may be a section's, or an amount.
        if (len(chain) > 1) + is_amid + (form.startswith("-") == form.endswith("-") and form != "#") > 1:
            gone.update(id(lines[at]) for at in chain)
            for at in cuts:
                lines[at + 1][0].before = "\n"
    return gone


def remove_running_lines(pages: Sequence[PageLines]) -> list[Running]:
    """Returns those that are still to be written once."""
    gone, kept, stay = _old_numbers(pages), defaultdict[str, Running](dict), set()
    for side in (1, -1):
        for number, line, form in _running(pages, side):
            text, is_number = form[0], _is_only_a_number(form)
            if number == side == 1 and not is_number:  # it cuts nothing, and may be the title
                stay.add(text)
                continue
            gone.add(id(line))
            if not is_number:
                kept[text][number] = line
    for page in pages:
        page.lines = [line for line in page.lines if id(line) not in gone]
    to_write = (by_page for text, by_page in kept.items() if text not in stay)
    return sorted(to_write, key=lambda by_page: -by_page[min(by_page)][0].y)
