"""From a table that was read to its rows of answers."""

import heapq
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ...engine.jobs import Job, Pace
from ...fields import Field
from ...options import AnswerOptions
from ...qa.prediction import Prediction
from ...qa.quoting import quote_source
from ...results import CHOICE, TABLE, VALUE_TYPES, Answer, Rows, Value
from ...values.choices import choice_named
from ..sources import legibility
from .grid import Cell
from .reading import LearntTable, Reading, Tables, joined, readings_of

_MOST_READINGS, _HOPELESS = 4, 6.0
# A table may be printed in a way that is not known, and a cell may be cut wrongly in one that is.
_SUREST_NONE, _SUREST_CELL = 0.65, 0.97


def _sigmoid(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))


def _answer(cell: Cell | None, column: Field, tables: Tables, options: AnswerOptions, score: float) -> Answer:
    kind = CHOICE if column.choices else column.type or "text"
    if cell is None:
        return Answer("", score, 0, 0, type=kind)
    span = cell.spans[0]
    value: Value = None
    if column.choices:
        value = choice_named(cell.text, column.choices)
    elif kind in VALUE_TYPES:
        span, value = tables.values.of(cell, kind) or (span, None)
    found = Answer("", score, 0, 0, value=cell.text if kind == "text" else value)
    found = quote_source(found, tables.document, span, replace(options, type=kind))
    found = replace(found, score=score * legibility({found.document: tables.document.given}, found))
    if kind == "text" and len(cell.spans) > 1:
        found = replace(found, boxes=tuple(box for each in cell.spans for box in tables.document.given.boxes(*each)))
    return found


def _rows(table: Field, reading: Reading, tables: Tables, options: AnswerOptions) -> Iterator[dict[str, Answer]]:
    chances = {name: _SUREST_CELL * reading.chance(name) for name, _ in table.columns}
    for row, odds in zip(reading.candidate.grid.rows, reading.candidate.odds, strict=True):
        cells = {name: row.get(reading.places.get(name, -1)) for name, _ in table.columns}
        if odds > 0 and any(cells.values()):
            yield {
                name: _answer(cells[name], column, tables, options, chances[name] * _sigmoid(odds))
                for name, column in table.columns
            }


def _scored(cell: Answer, chance: float, least: float) -> Answer:
    score = chance * cell.score
    return Answer("", 1 - score, 0, 0, type=cell.type) if cell.answer and score < least else replace(cell, score=score)


def _place(row: Mapping[str, Answer]) -> int:
    return min(cell.start for cell in row.values() if cell.answer)


def _of_document(
    table: Field, tables: Tables, learnt: LearntTable, options: AnswerOptions, pace: Pace
) -> Job[list[Rows]]:
    """Its rival readings, best first."""
    candidates = yield from tables.candidates(table, learnt, pace)
    rivals = joined(reading for each in candidates for reading in readings_of(table, each))[:_MOST_READINGS]
    found: dict[tuple[str, ...], tuple[list[dict[str, Answer]], Reading]] = {}
    for sections in (each for each in rivals if each[0].score > rivals[0][0].score - _HOPELESS):
        parts = list[list[dict[str, Answer]]]()
        for reading in sections:
            parts.append([])
            for row in _rows(table, reading, tables, options):
                yield from pace.spend(1000 * len(row))
                parts[-1].append(row)
        rows = list(heapq.merge(*parts, key=_place))
        # One table may have been found in two ways.
        found.setdefault(tuple(str(cell.value) for row in rows for cell in row.values()), (rows, sections[0]))
    odds = {reading.candidate: math.exp(min(reading.score, 500)) for _, reading in reversed(found.values())}
    wholes, least = list[Rows](), options.min_score or 0
    for rows, reading in found.values():
        chance = odds[reading.candidate] / (1 + sum(odds.values()))
        scored = ({name: _scored(cell, chance, least) for name, cell in row.items()} for row in rows)
        if kept := [row for row in scored if any(cell.answer for cell in row.values())]:
            wholes.append(Rows.of(kept))
    return wholes


def predict_rows(
    table: Field, documents: Sequence[Tables], learnt: LearntTable, options: AnswerOptions, pace: Pace
) -> Job[Prediction]:
    """Several documents give their rows one after the other."""
    found = []
    for tables in documents:
        if rivals := (yield from _of_document(table, tables, learnt, options, pace)):
            found.append(rivals)
    spans = [Rows.of([row for each in found for row in each[0].rows])] if len(found) > 1 else found[0] if found else []
    return Prediction(spans, Rows("", 1 - spans[0].score if spans else _SUREST_NONE, 0, 0, type=TABLE), knows_ocr=True)
