"""All that was learnt, and how a question finds its part of it."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from ...fields import plain
from ...options import AnswerOptions
from ...requests import Question
from .boundaries import BoundaryScorer
from .features import Floats
from .reranker import Reranker
from .segment_ranker import SegmentRanker


@dataclass(frozen=True)
class LearntField:
    name: str | None
    question: str
    row: int  # in the segment ranker
    present: int  # in how many labelled documents
    passages: Reranker
    expansion: Floats
    spans: Reranker | None = None  # None, as is `boundaries`, if its labels were passages
    boundaries: BoundaryScorer | None = None
    reads: bool = True  # whether `spans` was fitted with the reader's opinion
    members: int = 1  # how many its lists nearly always have at least


@dataclass(frozen=True)
class Learnt:
    segment_ranker: SegmentRanker
    fields: Sequence[LearntField]
    languages: Sequence[str] | None = None  # of the labelled documents. Version 1 did not record them

    @functools.cached_property
    def _by_question(self) -> dict[str, LearntField]:
        return {plain(field.question): field for field in self.fields}

    @functools.cached_property
    def _by_name(self) -> dict[str, LearntField]:
        return {plain(field.name): field for field in self.fields if field.name}

    def find(self, question: Question, options: AnswerOptions) -> LearntField | None:
        """Of a field that no label showed, all that is known is how rare it is."""
        by_name = self._by_name.get(plain(question.name or ""))
        by_question = self._by_question.get(plain(question.text))
        field = by_name if by_name and plain(by_name.question) == plain(question.text) else by_question or by_name
        return field if field and options.mode == "span" and (field.present or options.may_abstain) else None
