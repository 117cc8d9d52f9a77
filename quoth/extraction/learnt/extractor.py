"""The extractor of learnt fields: rank segments and spans, gather candidates, rerank."""

import bisect
import functools
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import regex

from ...engine.jobs import Deadline, Job, Pace
from ...errors import InputError, TimeLimitError
from ...options import AnswerOptions
from ...qa.many import MORE_ROWS
from ...qa.normalized import NormalizedDocument
from ...qa.prediction import NO_SUCH_VALUE, Prediction
from ...qa.windows import Corpus
from ...requests import Question
from ...results import Answer
from ...text.columns import column_of
from ...text.model_text import Cell
from ..protocol import Asked, Predictions
from ..untrained import ReaderExtractor
from .candidates import SPAN_FEATURES, UNFITTED_RANK, RankedSegment, Spans, passages, ranked_in
from .expander import PassageExpander
from .model import Learnt, LearntField
from .proposals import Proposals
from .reranker import Candidate, RankedCandidates, Reranker, choices, shares
from .segment_ranker import SegmentRanker
from .span_ranker import LEAST_CUE
from .text import Text

# With `many`, how likely a later answer must be, and one that the labelled lists lead us to expect.
_MEMBER, _EXPECTED_MEMBER = 0.4, 0.25
_SUM = regex.compile(r"(?i)total|\b(?:sum|summe|tax|vat|balance|due)\b")


def rerank_spans(reranker: Reranker, candidates: Sequence[Candidate], presence: float) -> RankedCandidates:
    """A new layout looks to a fit like an absent field. So a clear label counts too, by how usual the field is."""
    ranked = reranker.rerank(candidates)
    cues = (each.features[SPAN_FEATURES.index("cue")] for each in candidates if each.answer is ranked.answers[0])
    by_layout = presence / (1 + math.exp(-next(cues, 0) - LEAST_CUE))
    return ranked._replace(answerable=max(ranked.answerable, by_layout)) if candidates else ranked


def _ranked(field: LearntField, candidates: Sequence[Candidate], of_passages: RankedCandidates) -> RankedCandidates:
    if not candidates:
        return RankedCandidates([], [], 0.0)
    if field.spans:
        return rerank_spans(field.spans, candidates, field.presence)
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


def _lacks_rows(answers: Sequence[Answer], documents: Iterable[NormalizedDocument]) -> bool:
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


def _list_warning(members: int, documents: Iterable[NormalizedDocument], answers: Sequence[Answer]) -> str | None:
    if len(answers) < members:
        return f"The labelled lists mostly had {members} members or more, and this one has {len(answers)}."
    return MORE_ROWS if _lacks_rows(answers, documents) else None


def finished(
    prediction: Prediction, members: int, texts: Sequence[Text], likeness: float, *, knows_ocr: bool
) -> Prediction:
    """With what holds for every answer of a field. `likeness` is the share of its scores that it may keep."""
    spans = [replace(each, score=likeness * each.score) for each in prediction.spans]
    blank = replace(prediction.blank, score=likeness * prediction.blank.score)
    check_list = functools.partial(_list_warning, members, [text.document for text in texts])
    return replace(prediction, spans=spans, blank=blank, check_list=check_list, knows_ocr=knows_ocr)


def likeness_of(familiarity: float, usual: float) -> float:
    """No fit has seen a document that is unlike all the labelled ones, so none can be sure of it."""
    return min(1.0, familiarity / usual) ** 3 if usual else 1.0


@dataclass(frozen=True)
class LearntExtractor:
    learnt: Learnt
    untrained: Callable[[], ReaderExtractor]

    def takes(self, question: Question, options: AnswerOptions) -> bool:
        return self.learnt.find(question, options) is not None

    def language_warning(self, question: Question, options: AnswerOptions, language: str) -> str | None:
        field, warning = self.learnt.find(question, options), self.learnt.language_warning(language)
        if warning and field and field.needs_reader(options):
            return self.untrained().language_warning(question, options, language)
        return warning

    @property
    def _ranker(self) -> SegmentRanker:
        assert self.learnt.segment_ranker is not None
        return self.learnt.segment_ranker

    def predict(self, asked: Asked, corpus: Corpus, deadline: Deadline) -> Job[Predictions]:
        pace, predictions = Pace(deadline), Predictions()
        try:
            yield from corpus.normalize(pace)
            texts = [Text(document) for document in corpus.normalized]
            likeliest = yield from self._rank_segments(texts, pace)
            for question, options in asked.items():
                field = self.learnt.find(question, options)
                assert field is not None
                try:
                    found = yield from self._predict(field, question, texts, likeliest[field.row], options, pace)
                    quoted = [
                        text for text in texts for each in found.spans[:1] if text.document.given.id == each.document
                    ]
                    familiarity = max(self._ranker.familiarity(text.keys) for text in quoted or texts)
                    likeness, knows_ocr = likeness_of(familiarity, self.learnt.familiarity), bool(field.span_ranker)
                    predictions[question] = finished(found, field.members, texts, likeness, knows_ocr=knows_ocr)
                except InputError as error:
                    predictions[question] = error
        except TimeLimitError as late:
            return dict.fromkeys(asked, late) | predictions
        return predictions

    def _rank_segments(self, texts: Sequence[Text], pace: Pace) -> Job[list[list[RankedSegment]]]:
        """For each field, the likeliest segments of all the documents."""
        ranker = self._ranker
        found: list[list[RankedSegment]] = [[] for _ in ranker.biases]
        wanted = [0] * len(found)
        for text in texts:
            sparse = yield from text.sparse(pace)
            for row, (segments, features) in enumerate((yield from pace.run(ranker.rank(sparse)))):
                wanted[row] = max(wanted[row], len(segments), min(20, wanted[row] + len(segments)))
                found[row] = sorted(found[row] + ranked_in(text, segments, features), key=lambda each: -each.score)
                del found[row][wanted[row] :]
        return found

    def _predict(
        self,
        field: LearntField,
        question: Question,
        texts: Sequence[Text],
        likeliest: Sequence[RankedSegment],
        options: AnswerOptions,
        pace: Pace,
    ) -> Job[Prediction]:
        options = replace(options, type="passage") if field.gives_passages(options) else options
        yield from pace.spend(200 * len(likeliest))
        candidates = passages(likeliest, options)
        of_passages = field.passages.rerank(candidates)
        if options.type == "passage":
            expander = PassageExpander(likeliest, candidates, field.passages.rank)
            ranked = expander.apply(field.expansion, of_passages, options)
        else:
            proposals = None
            if field.span_ranker:
                trained_as = options if options.names_type else replace(options, type=field.kind or "text")
                proposals = Proposals(self._ranker, field.span_ranker, options)
                for text in texts:
                    pool = yield from text.pool(field.question, trained_as, pace, needs_day=field.needs_day)
                    yield from proposals.add(text, pool, pace)
            likely = shares(field.passages.rank, candidates)
            spans = Spans(likeliest, likely, options, pace, inside=field.spans is None, proposals=proposals)
            results = (yield from spans.read(self.untrained().reader, question)) if field.reads else []
            ranked = _ranked(field, (yield from spans.candidates(results, field.boundaries)), of_passages)
        return as_prediction(ranked, of_passages.answers[0], options, field.members)
