"""All that was learnt, and how a question finds its part of it."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from ...fields import plain
from ...options import AnswerOptions, Habits
from ...requests import Question
from ..layout.tokens import Floats
from .boundaries import BoundaryScorer
from .reranker import Reranker
from .segment_ranker import SegmentRanker
from .span_ranker import SpanRanker


@dataclass(frozen=True)
class LearntField:
    name: str | None
    question: str
    row: int  # in the segment ranker
    present: int  # in how many labelled documents
    passages: Reranker
    expansion: Floats
    spans: Reranker | None = None  # None if its labels were passages
    boundaries: BoundaryScorer | None = None
    reads: bool = True  # whether `spans` was fitted with the reader's opinion
    members: int = 1  # how many its lists nearly always have at least
    span_ranker: SpanRanker | None = None  # from version 4
    kind: str | None = None  # this and the next say how it was asked in training
    many: bool = False
    presence: float = 0.0  # the share of the labelled documents that have it
    needs_day: bool = False  # whether its labels are dates that all have one, so that a year or a month is none

    def gives_passages(self, options: AnswerOptions) -> bool:
        return options.type == "passage" or (self.spans is None and not options.names_type)

    def needs_reader(self, options: AnswerOptions) -> bool:
        return self.reads and not self.gives_passages(options)


@dataclass(frozen=True)
class Acceptance:
    precision: float
    threshold: float | None  # None if the labels were too few to show that precision


@dataclass(frozen=True)
class Learnt:
    segment_ranker: SegmentRanker
    fields: Sequence[LearntField]
    languages: Sequence[str] | None = None  # of the labelled documents. Version 1 did not record them
    habits: Habits = dataclasses.field(default_factory=Habits)
    acceptance: Acceptance | None = None
    familiarity: float = 0.0  # the least that is usual for a document like the labelled ones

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

    def answers_alone(self, question: Question) -> bool:
        """Whether a field needs no reader."""
        options = question.options or AnswerOptions()
        return (field := self.find(question, options)) is not None and not field.needs_reader(options)

    def is_as_trained(self, question: Question, options: AnswerOptions) -> bool:
        """A precision was shown only for the fields as they were asked in training."""
        field = self.find(question, options)
        return bool(field and options.many == field.many and (options.type == field.kind or not options.names_type))

    def threshold_for(self, question: Question, options: AnswerOptions) -> float | None:
        """None if no precision was stated."""
        if self.acceptance is None or not (question.name or self.find(question, options)):
            return None
        threshold = self.acceptance.threshold
        return threshold if threshold is not None and self.is_as_trained(question, options) else math.inf
