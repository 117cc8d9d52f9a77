"""A field's columns, and its answers as their cells."""

from collections.abc import Mapping, Sequence

from ..errors import InputError
from ..fields import Field, plain
from ..files.contents import FileText
from ..results import Answer
from .table import CHECKED, DOUBTFUL, FILE, NOTES

Cells = dict[str, str | float | None]
BETWEEN = " | "  # the members of a list
_DOUBTFUL_BELOW, _LONGEST_EVIDENCE = 0.7, 2000


def columns_of(name: str, field: Field) -> list[str]:
    return [name, *[f"{name}_currency"] * (field.type == "money"), f"{name}_score", f"{name}_evidence", f"{name}_page"]


def header_for(fields: Mapping[str, Field]) -> list[str]:
    header = [FILE, CHECKED, DOUBTFUL, *(each for item in fields.items() for each in columns_of(*item)), NOTES]
    seen = set()
    for name in header:
        if plain(name) in seen:
            raise InputError(f"The sheet would have two columns named `{name}`. Rename that field.")
        seen.add(plain(name))
    return header


def mark(state: str, name: str) -> str:
    """What a row's notes say of a field whose cells are no label: "not read", or "not checked"."""
    return f"[{state}: {name}]"


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _value(answer: Answer) -> str | float:
    """In a form that sorts, where there is one. A duration reads better as it was written."""
    value = answer.value.get("amount") if isinstance(answer.value, dict) else answer.value
    return _one_line(answer.answer) if value is None or answer.type == "duration" else value


def _joined(values: Sequence[str | float | None]) -> str | float | None:
    return values[0] if len(values) == 1 else BETWEEN.join(str(each) for each in values if each is not None)


def cells_of(name: str, answers: Sequence[Answer], source: FileText) -> Cells:
    quotes = [each.evidence for each in answers if each.evidence]
    evidence = BETWEEN.join(dict.fromkeys(_one_line(each.text) for each in quotes))
    evidence = evidence[:_LONGEST_EVIDENCE] + "\u2026" * (len(evidence) > _LONGEST_EVIDENCE)
    score = {f"{name}_score": round(min(each.score for each in answers), 2)}
    if not answers[0].answer:
        where = "the parts read" if answers[0].windows.read < answers[0].windows.total else "the text"
        return {**score, f"{name}_evidence": f"Absent from {where}. The nearest passage: {evidence}"}
    currencies = (each.value.get("currency") if isinstance(each.value, dict) else None for each in answers)
    return {
        name: _joined([_value(each) for each in answers]),
        **({f"{name}_currency": _joined([*dict.fromkeys(currencies)])} if answers[0].type == "money" else {}),
        **score,
        f"{name}_evidence": evidence,
        f"{name}_page": _joined([*dict.fromkeys(source.page_at(each.start) for each in answers)]),
    }


def doubt_about(name: str, answers: Sequence[Answer]) -> str | None:
    if round(min(each.score for each in answers), 2) >= _DOUBTFUL_BELOW:
        return None
    return f"{name} (may be wrong)" if answers[0].answer else f"{name} (may be there)"
