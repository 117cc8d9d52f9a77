"""From a table that was read to its rows of answers."""

import math
from collections.abc import Iterator, Sequence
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
from .reading import LearntTable, Reading, Tables, readings_of

_MOST_READINGS = 4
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


def _whole(rows: Sequence[dict[str, Answer]], chance: float) -> Rows:
    rows = [{name: replace(cell, score=chance * cell.score) for name, cell in row.items()} for row in rows]
    return Rows.of(rows)


def _of_document(
    table: Field, tables: Tables, learnt: LearntTable, options: AnswerOptions, pace: Pace
) -> Job[list[Rows]]:
    """Its rival readings, best first."""
    candidates = yield from tables.candidates(table, learnt, pace)
    readings = sorted((e for each in candidates for e in readings_of(table, each)), key=lambda each: -each.score)
    found: dict[tuple[str, ...], tuple[list[dict[str, Answer]], Reading]] = {}
    for reading in (each for each in readings[:_MOST_READINGS] if each.score > max(0, readings[0].score - 6)):
        rows = []
        for row in _rows(table, reading, tables, options):
            yield from pace.spend(1000 * len(row))
            rows.append(row)
        # One table may have been found in two ways.
        found.setdefault(tuple(str(cell.value) for row in rows for cell in row.values()), (rows, reading))
    best = {reading.candidate: reading.score for _, reading in reversed(found.values())}
    total = sum(math.exp(each - readings[0].score) for each in (0, *best.values())) if best else 1.0
    return [_whole(rows, math.exp(best[e.candidate] - readings[0].score) / total) for rows, e in found.values() if rows]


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
