"""A field's columns, and its answers as their cells."""

import re
from collections.abc import Iterable, Mapping, Sequence

from ..errors import InputError
from ..fields import Field, plain
from ..results import VALUE_TYPES, Answer, Rows
from .durations import days_in
from .table import BETWEEN, CHECKED, DOUBTFUL, FILE, NOTES, RECORD, Cell

SUFFIXES = ("", "_currency", "_iso", "_score", "_evidence", "_page")
DOUBTS = _WRONG, _THERE = "may be wrong", "may be there"
_ONLY_FOR = {"_currency": "money", "_iso": "duration"}
DOUBTFUL_BELOW, _LONGEST_EVIDENCE = 0.7, 2000
_MOST_IF_UNCLEAR = 0.5  # the quote may be right, but the cell lacks its value


def columns_of(name: str, field: Field) -> list[str]:
    """A table has the number of its rows here."""
    suffixes = (each for each in SUFFIXES if not (field.columns and each == "_evidence"))
    return [name + suffix for suffix in suffixes if _ONLY_FOR.get(suffix, field.type) == field.type]


def header_for(fields: Mapping[str, Field]) -> list[str]:
    header = [FILE, CHECKED, DOUBTFUL, *(each for item in fields.items() for each in columns_of(*item)), NOTES, RECORD]
    seen = set()
    for name in header:
        if plain(name) in seen:
            raise InputError(f"The sheet would have two columns named `{name}`. Rename that field.")
        seen.add(plain(name))
    return header


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _value(answer: Answer) -> Cell:
    """In a form that sorts, where there is one."""
    value = answer.value.get("amount") if isinstance(answer.value, dict) else answer.value
    if answer.type == "duration":
        value = days_in(answer.value) if isinstance(answer.value, str) else None
    if value is None:
        return Cell(_one_line(answer.answer), "words" if answer.type in VALUE_TYPES else None)
    return Cell(value, "date" if answer.type == "date" and re.fullmatch(r"\d{4}-\d\d-\d\d", str(value)) else None)


def _distinct(values: Iterable[str | int | None]) -> Cell:
    """A question mark keeps a known currency from passing for that of the whole list."""
    distinct = list(dict.fromkeys(values))
    return Cell(distinct[0] if len(distinct) == 1 else BETWEEN.join(str(each or "?") for each in distinct))


def cells_of(field: Field, answers: Sequence[Answer]) -> dict[str, Cell]:
    """By the suffixes of their columns."""
    quotes = [each.evidence for each in answers if each.evidence]
    evidence = BETWEEN.join(dict.fromkeys(_one_line(each.text) for each in quotes))
    evidence = evidence[:_LONGEST_EVIDENCE] + "\u2026" * (len(evidence) > _LONGEST_EVIDENCE)
    scores = (min(each.score, _MOST_IF_UNCLEAR) if each.is_unclear else each.score for each in answers)
    first, score = answers[0], Cell(round(min(scores), 2))
    if not first.answer:
        where = "the parts read" if first.windows.read < first.windows.total else "the text"
        return {"_score": score, "_evidence": Cell(f"Absent from {where}. The nearest passage: {evidence}".strip())}
    values, is_list = [_value(each) for each in answers], (field.many and not field.columns) or len(answers) > 1
    cells = {
        "": Cell([each.value for each in values], values[0].kind if len(values) == 1 else None)
        if is_list
        else values[0],
        "_score": score,
        "_evidence": Cell(evidence or None),
        "_page": _distinct(each.page for each in answers),
    }
    if first.type == "money":
        cells["_currency"] = _distinct(a.value.get("currency") if isinstance(a.value, dict) else None for a in answers)
    if first.type == "duration":
        cells["_iso"] = _distinct(each.value if isinstance(each.value, str) else None for each in answers)
    return cells


def warnings_of(answers: Mapping[str, Sequence[Answer]]) -> dict[str, list[str]]:
    """For each field. One that several fields have is one note, with all their names."""
    own = {name: dict.fromkeys(each.warning for each in found if each.warning) for name, found in answers.items()}
    names = {warning: [name for name in own if warning in own[name]] for each in own.values() for warning in each}
    return {name: [f"{', '.join(names[warning])}: {warning}" for warning in each] for name, each in own.items()}


def _needs_a_check(answer: Answer) -> bool:
    if answer.accepted is not None:
        return not answer.accepted
    if isinstance(answer, Rows) and any(map(_needs_a_check, answer.cells)):
        return True
    return answer.is_unclear or bool(answer.warning) or round(answer.score, 2) < DOUBTFUL_BELOW


def doubt_about(answers: Sequence[Answer]) -> str | None:
    if any(map(_needs_a_check, answers)):
        return _WRONG if answers[0].answer else _THERE
    return None
