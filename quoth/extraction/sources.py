"""A request's files: reading them, and saying where in them an answer stands."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from ..contexts import check_text_size
from ..document import Document
from ..engine.jobs import Deadline, Job
from ..parsers.reading import File, reading
from ..results import Answer, Evidence

Quote = TypeVar("Quote", Answer, Evidence)
_WORDS_A_SLIP = 6
_MOST_WARNINGS = 5  # each answer repeats them


def read_files(given: Sequence[Document | File], deadline: Deadline) -> Job[list[Document]]:
    """Other jobs run meanwhile."""
    documents, characters = [], 0
    for each in given:
        if isinstance(each, File):
            with reading(each, deadline) as parsed:
                yield parsed
                each = replace(parsed.result(), id=each.id, metadata=each.metadata)
        characters += len(each.text)
        check_text_size("file" if each.id is None else "documents", characters)
        documents.append(each)
    return documents


def warning_of(documents: Sequence[Document]) -> str | None:
    """What was not read may hold any question's answer, so every reply has it."""
    warnings = [each.warning for each in documents if each.warning]
    if more := len(warnings[_MOST_WARNINGS:]):
        warnings[_MOST_WARNINGS:] = [f"There are warnings for {more:,} more of the files."]
    return " ".join(warnings) or None


def legibility(documents: Mapping[str | int | None, Document], answer: Answer) -> float:
    """OCR's confidence in a quote: that of its worst word, or the mean of its few worst if it is long."""
    document = documents.get(answer.document)
    words = document.words.within(answer.start, answer.end) if document and answer.start < answer.end else []
    known = sorted(word.confidence for word in words if word.confidence is not None)
    return statistics.fmean(known[: 1 + len(words) // _WORDS_A_SLIP]) if known else 1.0


def _on_its_page(quote: Quote, document: Document) -> Quote:
    return replace(
        quote, page=document.page_at(quote.start), boxes=quote.boxes or document.boxes(quote.start, quote.end)
    )


def cite(answer: Answer, documents: Mapping[str | int | None, Document]) -> Answer:
    """Adds its page and its boxes, and those of its evidence."""
    document = documents.get(answer.document)
    if document is None or not document.pages:
        return answer
    if answer.evidence:
        answer = replace(answer, evidence=_on_its_page(answer.evidence, document))
    return _on_its_page(answer, document) if answer.start < answer.end else answer
