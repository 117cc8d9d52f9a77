"""A model's answers for one document, as the page shows them and as a sheet has them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..annotations.labels import Label, labels_of
from ..document import Document
from ..engine.jobs import Deadline
from ..errors import QuothError
from ..extraction.arithmetic import equations_of
from ..extraction.decision import confidence
from ..fields import Field
from ..results import Answer, Rows, changed
from ..runtime import Runtime
from ..sheet.cells import doubt_about
from ..sheet.origins import question_digest
from ..sheet.tabs import answers_as_work

_CANDIDATES, _LEAST_RIVAL = 4, 0.02
Suggestion = dict[str, Any]


def still_true(suggestions: Mapping[str, Suggestion], fields: Mapping[str, Field]) -> dict[str, Suggestion]:
    """Those whose fields have not changed. Fields that a check ties together are asked together."""
    same = {n for n, each in fields.items() if n in suggestions and suggestions[n]["asked"] == question_digest(each)}
    tied = {name for equation in equations_of(fields) for name in equation.names}
    return {name: suggestions[name] for name in (same if tied <= same else same - tied)}


def _rivals(answers: Sequence[Answer], document: Document) -> Iterator[Label]:
    seen = {each.meaning for each in labels_of(answers[0], document)}
    for label in (label for each in answers[1:] if each.score >= _LEAST_RIVAL for label in labels_of(each, document)):
        if label.meaning not in seen:
            seen.add(label.meaning)
            yield label


def _suggestion(reply: Sequence[Answer], rivals: Sequence[Answer], document: Document, *, accepts: bool) -> Suggestion:
    """Until training can accept any cell, the scores say which are doubtful."""
    judged = reply if accepts else [changed(each, lambda answer: replace(answer, accepted=None)) for each in reply]
    cells = [cell for each in reply for cell in (each, *(each.cells if isinstance(each, Rows) else ()))]
    return {
        "labels": [label.to_json() for each in reply for label in labels_of(each, document)],
        "rivals": [label.to_json() for label in _rivals([reply[0], *rivals], document)],
        "score": min(each.score for each in reply),
        "confidence": confidence(reply),
        "doubtful": bool(doubt_about(judged)),
        "warnings": list(dict.fromkeys(each.warning for each in cells if each.warning)),
    }


def _failed(error: Exception) -> Suggestion:
    return {"error": str(error), "confidence": 0.0}


def suggest(
    runtime: Runtime, document: Document, fields: Mapping[str, Field], locale: str | None, deadline: Deadline
) -> dict[str, Suggestion]:
    """A field that fails does so alone."""
    parameters = {"reply": "object", "mode": "span", "evidence": True, "locale": locale}
    accepts = bool(runtime.learnt and runtime.learnt.accepts)
    outcomes: Sequence[Any]
    try:
        questions = [
            runtime.parser.field(name, field, parameters | {"top_k": 1 if field.many else _CANDIDATES})
            for name, field in fields.items()
        ]
        # The file's warning is shown once, and makes no cell doubtful.
        request = runtime.parser.answer(questions, replace(document, warning=None), None, parameters)
        outcomes = runtime.outcomes(request, deadline)
    except QuothError as error:
        outcomes = [error] * len(fields)
    found, replies = dict[str, Suggestion](), dict[str, Sequence[Answer]]()
    for (name, field), outcome in zip(fields.items(), outcomes, strict=True):
        if isinstance(outcome, Exception):
            found[name] = _failed(outcome)
            continue
        count = len(outcome.answers) if field.many else 1
        replies[name] = outcome.answers[:count]
        found[name] = _suggestion(replies[name], outcome.answers[count:], document, accepts=accepts)
    for name, work in answers_as_work(fields, replies).items():
        found[name]["sheet"] = work
    return {name: each | {"asked": question_digest(fields[name])} for name, each in found.items()}
