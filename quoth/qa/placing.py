"""Finding in the documents an answer that a model wrote in its own words."""

import dataclasses

from ..engine.jobs import Job, Pace
from ..options import AnswerOptions
from ..results import Answer
from .quoting import quote_source
from .windows import TokenizedDocument

_STEP = 256  # characters whose edges are found together, so that many near misses cost no more than one


def _find(quote: str, document: TokenizedDocument, pace: Pace, words: bool) -> Job[int]:
    """Where `quote` first stands between proper edges, or -1."""
    text, at = document.model_text.text, 0
    yield from pace.spend(len(text) // 100)
    while (at := text.find(quote, at)) >= 0:
        yield from pace.spend(2 * (_STEP + len(quote)))
        edges = document.model_text.edges(at, at + _STEP + len(quote), words=words)
        ends = set(edges.ends)
        for start in edges.starts:
            if start + len(quote) in ends and text.startswith(quote, start):
                return start
        at += _STEP
    return -1


def place(answer: Answer, documents: list[TokenizedDocument], pace: Pace, options: AnswerOptions) -> Job[Answer]:
    """Gives the answer its offsets: in the document that it was written from, or else in another."""
    if not answer.answer:
        return dataclasses.replace(answer, start=0, end=0)
    for document in sorted(documents, key=lambda document: document.given.id != answer.document):
        start = yield from _find(answer.answer, document, pace, options.align_to_words)
        if start >= 0:
            return quote_source(answer, document, (start, start + len(answer.answer)), options)
    return answer
