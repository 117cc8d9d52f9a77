"""What may be a field's answer: the likeliest segments, or spans from the span ranker, the boundaries and the reader.

A folder from before version 4 has no span ranker.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...calibration import log_odds
from ...engine.jobs import Job, Pace, receive, together
from ...errors import InputError
from ...options import AnswerOptions
from ...qa.passages import with_its_list
from ...qa.quoting import quote_segments, quote_source
from ...qa.readers.protocol import Reader, WindowResult, windowing_for
from ...qa.targets import with_values
from ...qa.windows import TokenizedDocument, Window, Windowing
from ...requests import Question
from ...results import VALUE_TYPES, Answer, Value
from ...text.cutting import Span, cut_blocks
from ..layout.tokens import Floats, Indices, count_tokens
from .boundaries import BoundaryScorer
from .proposals import Proposals
from .reranker import Candidate
from .segment_ranker import SEGMENT_FEATURES
from .text import Text

SPAN_FEATURES = (
    "segment_share",  # the logarithm of that share
    "segment_score",  # by the segment ranker
    "read",  # the logarithm of the reader's probability, among spans
    "near_read",  # that probability over all spans, each counted as far as it overlaps this one
    "none",  # the reader's log odds that the window holds no answer
    "starts",
    "stops",
    "odd_length",
    "repeats",  # how often its words stand nearby
    "position",
    "span_share",  # the logarithm of its share by the span ranker, at all its places
    "span_odds",  # and of its odds there against no answer
    "cue",
    "misread",  # the logarithm of the chance of that, by OCR
    "unclear",  # it has no value
    "known_words",  # the share of its words that labelled documents had
    "familiarity",  # the same for its document
)
# For a field that was learnt as a passage, and is asked for as a span.
UNFITTED_RANK = np.array([float(name in ("segment_share", "read")) for name in SPAN_FEATURES])

_TOKENS_READ, _MARGIN, _PASS_TOKENS = 300, 16, 24  # for a field; around a segment; what a pass costs beyond its text
_LEAST_SHARE = 0.02  # of the likeliest segment's: no other is worth reading
_READERS_SPANS, _LEAST_STARTS, _LIKELY_START = 6, 8, -2.0
_OF_ANY_PLACE = ("segment_share", "segment_score", "read", "near_read", "starts", "stops")
_UNREAD, _NEARBY = 1e-4, 20_000


class RankedSegment(NamedTuple):
    text: Text
    segment: int
    features: Floats

    @property
    def score(self) -> float:
        return float(self.features[SEGMENT_FEATURES.index("score")])


def ranked_in(text: Text, segments: Indices, features: Floats) -> list[RankedSegment]:
    return [RankedSegment(text, int(segment), row) for segment, row in zip(segments, features, strict=True)]


def passages(likeliest: Sequence[RankedSegment], options: AnswerOptions) -> list[Candidate]:
    return [
        Candidate(quote_segments(text.document, with_its_list(text.document.model_text, segment), options), features)
        for text, segment, features in likeliest
    ]


class Spans:
    """The spans for one question. `shares` says how likely each ranked segment is.

    With `inside`, the labels were passages, and the reader sees nothing beyond the likeliest ones.
    """

    def __init__(
        self,
        likeliest: Sequence[RankedSegment],
        shares: Floats,
        options: AnswerOptions,
        pace: Pace,
        *,
        inside: bool = False,
        proposals: Proposals | None = None,
    ) -> None:
        self._ranked = [(likeliest[at], float(shares[at])) for at in np.argsort(-shares, kind="stable")]
        self._segments = {(each.text, each.segment): (share, each.score) for each, share in self._ranked}
        self._texts = {each.text.document.model_text: each.text for each in likeliest}
        self._proposals = proposals
        self._options, self._pace, self._margin = options, pace, 0 if inside else _MARGIN

    def _to_read(self) -> list[tuple[Text, int, float]]:
        """Segments and their shares, likeliest first. The two rankers have half a say each."""
        shares = Counter({place: share for place, (share, _) in self._segments.items()})
        shares.update(self._proposals.by_segment() if self._proposals else {})
        return [(text, index, share) for (text, index), share in shares.most_common()]

    def _stretches(self, budget: int, windowing: Windowing) -> Job[list[tuple[TokenizedDocument, int, int]]]:
        """Runs of tokens around the likeliest segments, or the whole of a text that is as short."""
        chosen, ranked, stretches = dict[TokenizedDocument, set[int]](), self._to_read(), []
        for text, index, share in ranked:
            if share < _LEAST_SHARE * ranked[0][2] or budget <= 0:
                break
            self._texts[text.document.model_text] = text
            document = yield from text.tokenized(windowing, self._pace)
            segment = document.model_text.segments[index]
            first, last = document.token_at(segment.start), document.token_at(segment.end - 1) + 1
            margin = budget if self._margin and len(document.ids) <= budget else self._margin
            tokens = range(max(0, first - margin), min(len(document.ids), last + margin))
            new = set(tokens[:budget]) - chosen.setdefault(document, set())
            chosen[document] |= new
            budget -= len(new) + _PASS_TOKENS * (len(new) == len(tokens))
        for document, taken in chosen.items():
            for _, run in itertools.groupby(enumerate(sorted(taken)), lambda pair: pair[1] - pair[0]):
                tokens_of_run = [token for _, token in run]
                stretches.append((document, tokens_of_run[0], tokens_of_run[-1] + 1))
        return stretches

    def read(self, reader: Reader, question: Question) -> Job[list[WindowResult]]:
        windowing = windowing_for(reader, self._options)
        question, size = windowing.fit(question)
        options = replace(self._options, top_k=max(3, self._options.top_k), many=False)
        budget = options.max_windows * size if options.max_windows else _TOKENS_READ
        windows: list[Window] = []
        for document, first, last in (yield from self._stretches(budget, windowing)):
            windows += document.windows(size, size // 4, first, last)
        if options.type in VALUE_TYPES:
            windows = [each for each in (yield from with_values(windows, options, self._pace)) if each.mentions]
        results: list[WindowResult] = []

        def record(read: tuple[Question, WindowResult | InputError]) -> None:
            if isinstance(read[1], InputError):
                raise read[1]
            results.append(read[1])

        reads = (receive(reader.read(window, {question: 0.0}, options, self._pace), record) for window in windows)
        yield from together(reads, reader.shared_tokens, self._pace.deadline)
        return results

    def _values(self, results: Sequence[WindowResult]) -> Job[dict[tuple[Text, Span], Value]]:
        found = [
            (self._texts[each.window.document.model_text], m) for each in results for m in each.window.mentions or ()
        ]
        for text, index in self._segments:
            segment = text.document.model_text.segments[index]
            yield from self._pace.spend(2 * (segment.end - segment.start))
            found += (
                (text, mention) for mention in text.document.mentions(self._options).within(segment.start, segment.end)
            )
        # Else a blank would speak for segments that were never searched.
        for text in () if found else self._texts.values():
            model_text = text.document.model_text
            for start, end in cut_blocks(model_text.text):
                yield from self._pace.spend(2 * (end - start))
                found += ((text, mention) for mention in text.document.mentions(self._options).within(start, end))
                if found:
                    break
        return {(text, (each.start, each.end)): each.value() for text, each in found[: 10 * len(self._segments) + 100]}

    def _by_boundaries(self, boundaries: BoundaryScorer) -> Job[list[tuple[Text, Span]]]:
        starts: list[tuple[float, float, Text, int]] = []
        for (text, index), (share, _) in self._segments.items():
            offsets = text.edges.starts(index)
            yield from self._pace.spend(100 * len(offsets))
            odds = boundaries.starts.log_odds(text.edges, offsets)
            starts += (
                (each + math.log(share + 1e-9) / 2, each, text, at) for each, at in zip(odds, offsets, strict=True)
            )
        starts.sort(key=lambda start: -start[0])
        spans = []
        for rank, (_, odds_of_start, text, start) in enumerate(starts):
            if rank < _LEAST_STARTS or odds_of_start > _LIKELY_START:
                yield from self._pace.spend(5000)
                spans += [(text, span) for span in boundaries.spans_from(text.edges, start)]
        return spans

    def _fits(self, text: Text, span: Span) -> bool:
        document = text.document
        tokens = count_tokens(document.model_text.text[slice(*span)])
        is_clean = document.model_text.is_quotable(*span) and document.model_text.text[span[0]] not in ",;:"
        return tokens <= self._options.max_answer_len and is_clean

    def _readers(self, results: Sequence[WindowResult]) -> Iterator[tuple[Text, Span]]:
        for result in results:
            best = sorted(result.spans, key=lambda span: -span.score)[: max(_READERS_SPANS, self._options.top_k)]
            yield from ((self._texts[result.window.document.model_text], (each.start, each.end)) for each in best)

    def _proposed(
        self,
        proposals: Proposals,
        others: Sequence[tuple[Text, Span]],
        results: Sequence[WindowResult],
        boundaries: BoundaryScorer | None,
    ) -> Job[list[Candidate]]:
        """An answer that stands in several places has the best that is said of any."""
        places = [(text, text.document.model_text.to_source(*span)) for text, span in others]
        candidates = []
        for proposal in proposals.with_those_at(places):
            yield from self._pace.spend(2000 * len(proposal.places))
            shown = ((text, text.document.model_text.from_source(*span)) for text, span in proposal.places)
            each = [self._features(text, span, results, boundaries) for text, span in shown if span]
            features = each[0] | {name: max(one.get(name, 0) for one in each) for name in _OF_ANY_PLACE}
            candidates.append(_candidate(proposal.answer, features | proposal.features))
        return candidates

    def candidates(self, results: Sequence[WindowResult], boundaries: BoundaryScorer | None) -> Job[list[Candidate]]:
        is_value = self._options.type in VALUE_TYPES
        spans = (yield from self._by_boundaries(boundaries)) if boundaries and not is_value else []
        spans = [*(each for each in spans if self._fits(*each)), *self._readers(results)]
        if self._proposals:
            return (yield from self._proposed(self._proposals, spans, results, boundaries))
        found = (yield from self._values(results)) if is_value else dict.fromkeys(spans)
        candidates = []
        for (text, span), value in found.items():
            yield from self._pace.spend(2000)
            source = text.document.model_text.to_source(*span)
            answer = quote_source(Answer("", 0.0, 0, 0, value=value), text.document, source, self._options)
            candidates.append(_candidate(answer, self._features(text, span, results, boundaries)))
        return candidates

    def _features(
        self, text: Text, span: Span, results: Sequence[WindowResult], boundaries: BoundaryScorer | None
    ) -> dict[str, float]:
        model_text, (start, end) = text.document.model_text, span
        share, score = self._segments.get((text, model_text.segment_at(start)), (0.0, -1.2))
        read, near, none = 0.0, 0.0, 1.0
        for result in results:
            if (
                result.window.document.model_text is model_text
                and result.window.start < end
                and start < result.window.end
            ):
                mass = max(result.mass, 1e-12)
                read = max(read, sum(each.score for each in result.spans if (each.start, each.end) == span) / mass)
                near = max(near, sum(each.score * dice(span, (each.start, each.end)) for each in result.spans) / mass)
                none = min(none, result.none)
        nearby = model_text.text[max(0, start - _NEARBY) : end + _NEARBY].lower()
        features = {
            "segment_share": math.log(share + 1e-4),
            "segment_score": score,
            "read": math.log(read + _UNREAD),
            "near_read": near,
            "none": np.clip(log_odds(none), -8, 6),
            "repeats": math.log(max(1, nearby.count(model_text.text[start:end].lower()))),
            "position": math.log(50 + start),
        }
        return features | (boundaries.features(text.edges, start, end) if boundaries else {})


def _candidate(answer: Answer, features: dict[str, float]) -> Candidate:
    return Candidate(answer, np.array([features.get(name, 0.0) for name in SPAN_FEATURES]))


def dice(first: Span, second: Span) -> float:
    """How far two spans are the same, from 0 to 1."""
    shared = min(first[1], second[1]) - max(first[0], second[0])
    return 2 * max(0, shared) / max(1, first[1] - first[0] + second[1] - second[0])
