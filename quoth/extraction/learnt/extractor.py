"""The extractor of learnt fields: rank segments, gather candidates, rerank."""

import bisect
import functools
import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import regex

from ...engine.jobs import Deadline, Job, Pace
from ...errors import InputError, TimeLimitError
from ...options import AnswerOptions
from ...qa.many import MORE_ROWS
from ...qa.prediction import NO_SUCH_VALUE, Prediction
from ...qa.readers.protocol import Reader, windowing_for
from ...qa.windows import Corpus, TokenizedDocument
from ...requests import Question
from ...results import Answer
from ...text.columns import column_of
from ...text.model_text import Cell
from ..protocol import Asked, Predictions
from .boundaries import Edges
from .candidates import UNFITTED_RANK, RankedSegment, Spans, Text, passages, ranked_in
from .expander import PassageExpander
from .features import sparse_features
from .model import Learnt, LearntField
from .reranker import Candidate, RankedCandidates, choices, shares

# With `many`, how likely a later answer must be, and one that the labelled lists lead us to expect.
_MEMBER, _EXPECTED_MEMBER = 0.4, 0.25
_SUM = regex.compile(r"(?i)total|\b(?:sum|summe|tax|vat|balance|due)\b")


def _rerank_spans(
    field: LearntField, candidates: Sequence[Candidate], of_passages: RankedCandidates
) -> RankedCandidates:
    if not candidates:
        return RankedCandidates([], [], 0.0)
    if field.spans:
        return field.spans.rerank(candidates)
    chosen = choices(UNFITTED_RANK, candidates)
    rights = [of_passages.rights[0] / (1 + math.exp(-each.among_candidates)) for each in chosen]
    return RankedCandidates([each.answer for each in chosen], rights, of_passages.answerable)


def as_prediction(ranked: RankedCandidates, nearest: Answer, options: AnswerOptions, members: int) -> Prediction:
    answerable = ranked.answerable
    blank = replace(nearest, answer="", start=0, end=0, score=1 - answerable, value=None, type=options.type)
    blank = blank if options.evidence else replace(blank, document=None, metadata=None)
    if not ranked.answers:
        return Prediction([], replace(blank, score=NO_SUCH_VALUE))
    spans, pairs = list[Answer](), zip(ranked.answers, ranked.rights, strict=True)
    for answer, right in itertools.islice(pairs, None if options.many else options.top_k):
        if not (options.many and spans) or right >= (_MEMBER if len(spans) >= members else _EXPECTED_MEMBER):
            spans.append(replace(answer, score=answerable * right))
    # An answer that is nearly right has some worth, so a doubt about its edges is no reason for a blank.
    is_there = answerable * max(ranked.rights[0], 0.5) >= 1 - answerable
    return Prediction(spans, blank, answerable, threshold=0 if is_there else math.inf)


def _lacks_rows(answers: Sequence[Answer], documents: Iterable[TokenizedDocument]) -> bool:
    """Whether a list is cells of a column that has other cells too, a total aside."""
    document = next(each for each in documents if each.given.id == answers[0].document)
    model_text = document.model_text
    starts = sorted(each.start for each in answers if each.document == answers[0].document)

    def is_listed(cell: Cell) -> bool:
        start, end = model_text.to_source(cell.start, cell.end)
        return bisect.bisect_left(starts, start) < bisect.bisect_left(starts, end)

    first = next(filter(is_listed, model_text.cells), None)
    if first is None or len(starts) < 2:
        return False
    column = column_of(model_text, first)
    others = [cell for cell in column.cells if not is_listed(cell)]
    is_the_list = len(column.cells) - len(others) > 1
    return is_the_list and not (column.is_whole and all(_SUM.search(model_text.around(*cell[:2])) for cell in others))


def _list_warning(members: int, documents: Iterable[TokenizedDocument], answers: Sequence[Answer]) -> str | None:
    if len(answers) < members:
        return f"The labelled lists mostly had {members} members or more, and this one has {len(answers)}."
    return MORE_ROWS if _lacks_rows(answers, documents) else None


@dataclass(frozen=True)
class LearntExtractor:
    learnt: Learnt
    reader: Reader

    def takes(self, question: Question, options: AnswerOptions) -> bool:
        return self.learnt.find(question, options) is not None

    def trusts(self, language: str) -> bool:
        return self.learnt.languages is None or language in self.learnt.languages

    def predict(self, asked: Asked, corpus: Corpus, deadline: Deadline) -> Job[Predictions]:
        pace, predictions = Pace(deadline), Predictions()
        try:
            yield from corpus.tokenize(windowing_for(self.reader, next(iter(asked.values()))), pace)
            likeliest = yield from self._rank_segments(corpus.tokenized, pace)
            for question, options in asked.items():
                field = self.learnt.find(question, options)
                assert field is not None
                try:
                    found = yield from self._predict(field, question, likeliest[field.row], options, pace)
                    check_list = functools.partial(_list_warning, field.members, corpus.tokenized)
                    predictions[question] = replace(found, check_list=check_list)
                except InputError as error:
                    predictions[question] = error
        except TimeLimitError as late:
            return dict.fromkeys(asked, late) | predictions
        return predictions

    def _rank_segments(self, documents: Sequence[TokenizedDocument], pace: Pace) -> Job[list[list[RankedSegment]]]:
        """For each field, the likeliest segments of all the documents."""
        ranker = self.learnt.segment_ranker
        found: list[list[RankedSegment]] = [[] for _ in ranker.biases]
        wanted = [0] * len(found)
        for document in documents:
            text = Text(document, Edges(document.model_text))
            sparse = yield from pace.run(sparse_features(document.model_text))
            for row, (segments, features) in enumerate((yield from pace.run(ranker.rank(sparse)))):
                wanted[row] = max(wanted[row], len(segments), min(20, wanted[row] + len(segments)))
                found[row] = sorted(found[row] + ranked_in(text, segments, features), key=lambda each: -each.score)
                del found[row][wanted[row] :]
        return found

    def _predict(
        self,
        field: LearntField,
        question: Question,
        likeliest: Sequence[RankedSegment],
        options: AnswerOptions,
        pace: Pace,
    ) -> Job[Prediction]:
        if field.spans is None and not options.names_type:  # its labels were passages
            options = replace(options, type="passage")
        question, size = windowing_for(self.reader, options).fit(question)
        yield from pace.spend(200 * len(likeliest))
        candidates = passages(likeliest, options)
        of_passages = field.passages.rerank(candidates)
        if options.type == "passage":
            expander = PassageExpander(likeliest, candidates, field.passages.rank)
            ranked = expander.apply(field.expansion, of_passages, options)
        else:
            spans = Spans(likeliest, shares(field.passages.rank, candidates), options, pace, inside=field.spans is None)
            results = (yield from spans.read(self.reader, question, size)) if field.reads else []
            ranked = _rerank_spans(field, (yield from spans.candidates(results, field.boundaries)), of_passages)
        return as_prediction(ranked, of_passages.answers[0], options, field.members)
