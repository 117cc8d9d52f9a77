"""All that was learnt, and how a question finds its part of it."""

import dataclasses
import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ...fields import plain
from ...options import AnswerOptions, Habits
from ...requests import Question
from ..languages import name_of
from ..layout.tokens import Floats
from ..tables.reading import LearntTable
from .boundaries import BoundaryScorer
from .choices import LearntChoice, LearntChoices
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


Named = TypeVar("Named", LearntChoice, LearntTable)


def _named(fields: Iterable[Named], question: Question) -> Named | None:
    """By its question, or else by its name."""
    text, name = plain(question.text), plain(question.name or "")
    fits = [((plain(each.question) == text, plain(each.name) == name), each) for each in fields]
    best = max((fit for fit, _ in fits), default=())
    return next((each for fit, each in fits if fit == best and any(fit)), None)


@dataclass(frozen=True)
class Learnt:
    segment_ranker: SegmentRanker | None = None  # of the fields that are quotes, if there are any
    fields: Sequence[LearntField] = ()
    languages: Sequence[str] | None = None  # of the labelled documents. Version 1 did not record them
    habits: Habits = dataclasses.field(default_factory=Habits)
    acceptance: Acceptance | None = None
    familiarity: float = 0.0  # the least that is usual for a document like the labelled ones
    choices: LearntChoices | None = None  # from version 5, as the next is
    tables: Sequence[LearntTable] = ()

    @property
    def names(self) -> list[str]:
        choices = [each.name for each in self.choices.fields] if self.choices else []
        return [*(each.name or each.question for each in self.fields), *choices, *(each.name for each in self.tables)]

    @property
    def accepts(self) -> bool:
        """Whether the labels showed the stated precision for any cells."""
        return self.acceptance is not None and self.acceptance.threshold is not None

    @functools.cached_property
    def _by_question(self) -> dict[str, LearntField]:
        return {plain(field.question): field for field in self.fields}

    @functools.cached_property
    def _by_name(self) -> dict[str, LearntField]:
        return {plain(field.name): field for field in self.fields if field.name}

    def find(self, question: Question, options: AnswerOptions) -> LearntField | None:
        """Of a field that no label showed, all that is known is how rare it is."""
        if options.choices or question.is_table:
            return None
        by_name = self._by_name.get(plain(question.name or ""))
        by_question = self._by_question.get(plain(question.text))
        field = by_name if by_name and plain(by_name.question) == plain(question.text) else by_question or by_name
        return field if field and options.mode == "span" and (field.present or options.may_abstain) else None

    def find_choice(self, question: Question, options: AnswerOptions) -> LearntChoice | None:
        """Only with the choices that it was taught."""
        if not (self.choices and options.choices):
            return None
        alike = (
            e
            for e in self.choices.fields
            if e.many == options.many and self.choices.choices_of(e) == {*options.choices}
        )
        return _named(alike, question)

    def find_table(self, question: Question) -> LearntTable | None:
        return _named(self.tables, question) if question.is_table else None

    def language_warning(self, language: str) -> str | None:
        if self.languages is None or language in self.languages:
            return None
        return f"The text seems to be in {name_of(language)}, and no labelled document was. Train on some that are."

    def answers_alone(self, question: Question) -> bool:
        """Whether a field needs no reader."""
        options = question.options or AnswerOptions()
        if question.is_table or self.find_choice(question, options):
            return True
        return (field := self.find(question, options)) is not None and not field.needs_reader(options)

    def is_as_trained(self, question: Question, options: AnswerOptions) -> bool:
        """A precision was shown only for the fields as they were asked in training."""
        if (table := self.find_table(question)) and question.definition:
            return table.columns.keys() >= dict(question.definition.columns).keys()
        if field := self.find(question, options):
            return options.many == field.many and (options.type == field.kind or not options.names_type)
        return self.find_choice(question, options) is not None

    def threshold_for(self, question: Question, options: AnswerOptions) -> float | None:
        """None if no precision was stated."""
        if self.acceptance is None or not (
            question.name or self.find(question, options) or self.find_choice(question, options)
        ):
            return None
        threshold = self.acceptance.threshold
        return threshold if threshold is not None and self.is_as_trained(question, options) else math.inf
