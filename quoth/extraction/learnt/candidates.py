"""What may be a field's answer: the likeliest segments, or spans in them from the reader, the boundaries or a type."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...calibration import log_odds
from ...engine.jobs import Job, Pace, receive, together
from ...errors import InputError
from ...options import AnswerOptions
from ...qa.passages import with_its_list
from ...qa.quoting import quote_segments, quote_source
from ...qa.readers.protocol import Reader, WindowResult
from ...qa.targets import with_values
from ...qa.windows import TokenizedDocument, Window
from ...requests import Question
from ...results import VALUE_TYPES, Answer, Value
from ...text.cutting import Span, cut_blocks
from .boundaries import BoundaryScorer, Edges
from .features import Floats, Indices
from .reranker import Candidate
from .segment_ranker import SEGMENT_FEATURES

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
)
# For a field that was learnt as a passage, and is asked for as a span.
UNFITTED_RANK = np.array([float(name in ("segment_share", "read")) for name in SPAN_FEATURES])

_TOKENS_READ, _MARGIN, _PASS_TOKENS = 300, 16, 24  # for a field; around a segment; what a pass costs beyond its text
_LEAST_SHARE = 0.02  # of the likeliest segment's: no other is worth reading
_READERS_SPANS, _LEAST_STARTS, _LIKELY_START = 6, 8, -2.0
_UNREAD, _NEARBY = 1e-4, 20_000


@dataclass(frozen=True, eq=False)
class Text:
    document: TokenizedDocument
    edges: Edges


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
    ) -> None:
        self._ranked = [(likeliest[at], float(shares[at])) for at in np.argsort(-shares, kind="stable")]
        self._segments = {(each.text, each.segment): (share, each.score) for each, share in self._ranked}
        self._texts = {each.text.document: each.text for each in likeliest}
        self._options, self._pace, self._margin = options, pace, 0 if inside else _MARGIN

    def _stretches(self, budget: int) -> Iterator[tuple[TokenizedDocument, int, int]]:
        """Runs of tokens around the likeliest segments, or the whole of a text that is as short."""
        chosen: dict[TokenizedDocument, set[int]] = {}
        for (text, index, _), share in self._ranked:
            document, segment = text.document, text.document.model_text.segments[index]
            first, last = document.token_at(segment.start), document.token_at(segment.end - 1) + 1
            margin = budget if self._margin and len(document.ids) <= budget else self._margin
            tokens = range(max(0, first - margin), min(len(document.ids), last + margin))
            new = set(tokens[:budget]) - chosen.setdefault(document, set())
            if share < _LEAST_SHARE * self._ranked[0][1] or budget <= 0:
                break
            chosen[document] |= new
            budget -= len(new) + _PASS_TOKENS * (len(new) == len(tokens))
        for document, taken in chosen.items():
            for _, run in itertools.groupby(enumerate(sorted(taken)), lambda pair: pair[1] - pair[0]):
                tokens_of_run = [token for _, token in run]
                yield document, tokens_of_run[0], tokens_of_run[-1] + 1

    def read(self, reader: Reader, question: Question, size: int) -> Job[list[WindowResult]]:
        options = replace(self._options, top_k=max(3, self._options.top_k), many=False)
        budget = options.max_windows * size if options.max_windows else _TOKENS_READ
        windows: list[Window] = []
        for document, first, last in self._stretches(budget):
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
        found = [(self._texts[each.window.document], m) for each in results for m in each.window.mentions or ()]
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
        tokens = document.token_at(span[1] - 1) + 1 - document.token_at(span[0])
        is_clean = document.model_text.is_quotable(*span) and document.model_text.text[span[0]] not in ",;:"
        return tokens <= self._options.max_answer_len and is_clean

    def candidates(self, results: Sequence[WindowResult], boundaries: BoundaryScorer | None) -> Job[list[Candidate]]:
        if self._options.type in VALUE_TYPES:
            found = yield from self._values(results)
        else:
            spans = (yield from self._by_boundaries(boundaries)) if boundaries else []
            found = dict.fromkeys(each for each in spans if self._fits(*each))
            for result in results:
                best = sorted(result.spans, key=lambda span: -span.score)[: max(_READERS_SPANS, self._options.top_k)]
                found |= dict.fromkeys((self._texts[result.window.document], (each.start, each.end)) for each in best)
        candidates = []
        for (text, span), value in found.items():
            yield from self._pace.spend(2000)
            source = text.document.model_text.to_source(*span)
            answer = quote_source(Answer("", 0.0, 0, 0, value=value), text.document, source, self._options)
            candidates.append(Candidate(answer, self._features(text, span, results, boundaries)))
        return candidates

    def _features(
        self, text: Text, span: Span, results: Sequence[WindowResult], boundaries: BoundaryScorer | None
    ) -> Floats:
        model_text, (start, end) = text.document.model_text, span
        share, score = self._segments.get((text, model_text.segment_at(start)), (0.0, -1.2))
        read, near, none = 0.0, 0.0, 1.0
        for result in results:
            if result.window.document is text.document and result.window.start < end and start < result.window.end:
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
        features |= boundaries.features(text.edges, start, end) if boundaries else {}
        return np.array([features.get(name, 0.0) for name in SPAN_FEATURES])


def dice(first: Span, second: Span) -> float:
    """How far two spans are the same, from 0 to 1."""
    shared = min(first[1], second[1]) - max(first[0], second[0])
    return 2 * max(0, shared) / max(1, first[1] - first[0] + second[1] - second[0])
