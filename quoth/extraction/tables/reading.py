"""One document's tables, each scored as the one that a field asks for."""

import functools
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import regex

from ...engine.jobs import Job, Pace
from ...fields import Field
from ...options import AnswerOptions
from ...qa.normalized import NormalizedDocument
from ...results import VALUE_TYPES
from ...text.terms import coverage
from ..linear import Weights, hashed, score_of
from .cells import Values, money_columns
from .finding import printed_grids
from .grid import Grid, Row, stated_grids
from .items import Items, label_of
from .lines import lines_of
from .matching import Columns
from .vocabulary import folded

_PLAIN = 3.0  # the log odds of a column that is enough for a table, without any other
_ALIKE = 4.0  # how far the log odds of two sections of one table may differ
_FIGURE = regex.compile(r"\d(?:[\d.,'\u2019]| (?=\d{3}\b))*")


@dataclass(frozen=True)
class LearntTable:
    """What labels add to the log odds that need none."""

    name: str = ""
    question: str = ""
    columns: Mapping[str, Weights] = field(default_factory=dict)
    rows: Weights = field(default_factory=dict)


def header_keys(grid: Grid, at: int) -> list[int]:
    words = folded(grid.headers[at])
    return hashed([f"header {words}", *words.split()] if words else [f"column {at} of {len(grid.headers)}"])


def row_keys(row: Row) -> list[int]:
    words = folded(label_of(row)).split()
    return hashed([f"cells {len(row)}", *(f"first {each}" for each in words[:1]), *words[:8]])


@dataclass(frozen=True, eq=False)
class Candidate:
    """A table with its items, and the log odds of each of its columns for each that was asked for."""

    grid: Grid
    odds: list[float]  # of each row
    fits: dict[str, dict[int, float]]


@dataclass(frozen=True, eq=False)
class Reading:
    """A table, with a column of it for each name that has one."""

    candidate: Candidate
    places: dict[str, int]
    score: float

    def chance(self, name: str) -> float:
        """That this column is the right one, or that there is none."""
        own, others = self.places.get(name), set(self.places.values())
        rivals = [fit for at, fit in self.candidate.fits[name].items() if at == own or at not in others]
        return math.exp(0 if own is None else self.candidate.fits[name][own]) / (1 + sum(map(math.exp, rivals)))


def _assigned(fits: Mapping[str, Mapping[int, float]], without: tuple[str, int] | None = None) -> dict[str, int]:
    places = dict[str, int]()
    for fit, name, at in sorted(((fit, n, at) for n, each in fits.items() for at, fit in each.items()), reverse=True):
        if fit > 0 and name not in places and at not in places.values() and (name, at) != without:
            places[name] = at
    return places


class Tables:
    def __init__(self, document: NormalizedDocument, options: AnswerOptions, grids: list[Grid]) -> None:
        self.document, self.values = document, Values(document, options)
        self._grids, self._judged = grids, dict[Grid, list[float]]()

    def judged(self, pace: Pace) -> Job[dict[Grid, list[float]]]:
        """Each table, with the log odds that each of its rows is an item."""
        for grid in self._grids[len(self._judged) :]:
            yield from pace.spend(500 * len(grid.rows))
            items = Items(grid, self.values)
            self._judged[replace(grid, rows=items.grouped())] = items.odds
        return self._judged

    @functools.cached_property
    def _printed(self) -> Counter[str]:
        return Counter(regex.sub(r"\D", "", each).strip("0") for each in _FIGURE.findall(self.document.given.text))

    def _times_printed(self, amount: float) -> int:
        return self._printed[f"{abs(amount):.2f}".replace(".", "").strip("0")]

    def candidates(self, table: Field, learnt: LearntTable, pace: Pace) -> Job[list[Candidate]]:
        found = []
        for grid, untaught in (yield from self.judged(pace)).items():
            pairs = zip(grid.rows, untaught, strict=True)
            odds = [each + (score_of(learnt.rows, row_keys(row)) if learnt.rows else 0) for row, each in pairs]
            if items := [row for row, each in zip(grid.rows, odds, strict=True) if each > 0]:
                columns, fits = Columns(grid.headers, items, self.values, self._times_printed), {}
                for name, column in table.columns:
                    yield from pace.spend(1000 * len(columns.cells))
                    weights = learnt.columns.get(name, {})
                    fits[name] = {
                        at: columns.fit(at, name, column) + score_of(weights, header_keys(grid, at))
                        for at in columns.cells
                    }
                found.append(Candidate(grid, odds, fits))
        return found


def find_tables(document: NormalizedDocument, options: AnswerOptions, pace: Pace) -> Job[Tables]:
    """Where figures are lined up, they show a table better than the gaps between words do."""
    given, model_text = document.given, document.model_text
    lines, stated = (yield from pace.run(lines_of(given, model_text))), (yield from pace.run(stated_grids(model_text)))
    lined_up = {each.words[0].start for line in lines if len(line.phrases) > 2 for each in line.figures}

    def is_printed(grid: Grid) -> bool:
        amounts = money_columns(grid.rows)
        starts = (row[at].spans[0][0] for row in grid.rows for at in amounts if at in row)
        return bool(amounts) and (bool(given.words) or not lined_up.isdisjoint(starts))

    stated = [grid for grid in stated if not is_printed(grid)]
    return Tables(document, options, [*stated, *(yield from pace.run(printed_grids(lines)))])


def _reading(table: Field, candidate: Candidate, places: dict[str, int]) -> Reading | None:
    typed = {name for name, column in table.columns if column.type in VALUE_TYPES}
    is_plain = any(candidate.fits[name][at] > _PLAIN for name, at in places.items())
    has_enough = (is_plain or len(places) >= min(2, len(table.columns))) and (not typed or not typed.isdisjoint(places))
    fit = sum(min(candidate.fits[name][at], 7) for name, at in places.items())
    size, named = math.log(sum(each > 0 for each in candidate.odds)), coverage(table.question, candidate.grid.caption)
    return Reading(candidate, places, fit + size + 3 * named - 2) if has_enough else None


def joined(readings: Iterable[Reading]) -> list[list[Reading]]:
    """Best first. Tables that differ only in their headers' words, as those of fees and of expenses do, are one."""
    groups = dict[Hashable, list[Reading]]()
    for reading in sorted((each for each in readings if each.score > 0), key=lambda each: -each.score):
        grid = reading.candidate.grid
        shape = frozenset(reading.places.items()), len(grid.headers), grid.is_stated
        is_section = any(grid.headers) and len(reading.places) > 1
        groups.setdefault(shape if is_section else reading, []).append(reading)
    return [[each for each in same if each.score > same[0].score - _ALIKE] for same in groups.values()]


def readings_of(table: Field, candidate: Candidate) -> Iterator[Reading]:
    """The likeliest, and those with another column for an amount, among which a check may choose."""
    best = _assigned(candidate.fits)
    money = [(name, best[name]) for name, column in table.columns if column.type == "money" and name in best]
    others = (each for pair in money if (each := _assigned(candidate.fits, pair)).keys() == best.keys())
    return filter(None, (_reading(table, candidate, each) for each in (best, *others)))
