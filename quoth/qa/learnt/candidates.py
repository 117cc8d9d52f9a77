"""What may be a field's answer: the located parts, or spans in them from the reader, the tagger or a type."""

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
from ...requests import Question
from ...results import VALUE_TYPES, Answer, Value
from ...text.cutting import Span, cut_blocks
from ..passages import with_its_list
from ..quoting import quote_parts, quote_source
from ..readers.protocol import Reader, WindowResult
from ..targets import with_values
from ..windows import TokenizedDocument, Window
from .features import Floats, Indices
from .judge import Candidate
from .tagger import Edges, Tagger

SPAN_SIGNALS = (
    "located",  # the logarithm of its part's share
    "score",  # the locator's, for its part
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
UNFITTED_RANK = np.array([float(name in ("located", "read")) for name in SPAN_SIGNALS])

_TOKENS_READ, _MARGIN, _PASS_TOKENS = 300, 16, 24  # for a field; around a part; what a pass costs beyond its text
_LEAST_SHARE = 0.02  # of the likeliest part's: no other is worth reading
_READERS_SPANS, _TAGGERS_STARTS, _LIKELY_START = 6, 8, -2.0
_UNREAD, _NEARBY = 1e-4, 20_000


@dataclass(frozen=True, eq=False)
class Text:
    document: TokenizedDocument
    edges: Edges


class Located(NamedTuple):
    text: Text
    part: int
    signals: Floats


def located_in(text: Text, parts: Indices, signals: Floats) -> list[Located]:
    return [Located(text, int(part), row) for part, row in zip(parts, signals, strict=True)]


def passages(located: Sequence[Located], options: AnswerOptions) -> list[Candidate]:
    return [
        Candidate(quote_parts(text.document, with_its_list(text.document.view, part), options), signals)
        for text, part, signals in located
    ]


class Spans:
    """The spans for one question. `shares` says how likely each located part is.

    With `inside`, the labels were passages, and the reader sees nothing beyond the likeliest ones.
    """

    def __init__(
        self, located: Sequence[Located], shares: Floats, options: AnswerOptions, pace: Pace, *, inside: bool = False
    ) -> None:
        self._ranked = [(located[at], float(shares[at])) for at in np.argsort(-shares, kind="stable")]
        self._parts = {(each.text, each.part): (share, each.signals[0]) for each, share in self._ranked}
        self._texts = {each.text.document: each.text for each in located}
        self._options, self._pace, self._margin = options, pace, 0 if inside else _MARGIN

    def _stretches(self, budget: int) -> Iterator[tuple[TokenizedDocument, int, int]]:
        """Runs of tokens around the likeliest parts, or the whole of a text that is as short."""
        chosen: dict[TokenizedDocument, set[int]] = {}
        for (text, index, _), share in self._ranked:
            document, part = text.document, text.document.view.parts[index]
            first, last = document.token_at(part.start), document.token_at(part.end - 1) + 1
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
        for text, index in self._parts:
            part = text.document.view.parts[index]
            yield from self._pace.spend(2 * (part.end - part.start))
            found += ((text, mention) for mention in text.document.mentions(self._options).within(part.start, part.end))
        for text in () if found else self._texts.values():  # or a blank would speak for parts that were never searched
            view = text.document.view
            for start, end in cut_blocks(view.text):
                yield from self._pace.spend(2 * (end - start))
                found += ((text, mention) for mention in text.document.mentions(self._options).within(start, end))
                if found:
                    break
        return {(text, (each.start, each.end)): each.value() for text, each in found[: 10 * len(self._parts) + 100]}

    def _tagged(self, tagger: Tagger) -> Job[list[tuple[Text, Span]]]:
        starts: list[tuple[float, float, Text, int]] = []
        for (text, index), (share, _) in self._parts.items():
            offsets = text.edges.starts(index)
            yield from self._pace.spend(100 * len(offsets))
            odds = tagger.starts.log_odds(text.edges, offsets)
            starts += (
                (each + math.log(share + 1e-9) / 2, each, text, at) for each, at in zip(odds, offsets, strict=True)
            )
        starts.sort(key=lambda start: -start[0])
        spans = []
        for rank, (_, odds_of_start, text, start) in enumerate(starts):
            if rank < _TAGGERS_STARTS or odds_of_start > _LIKELY_START:
                yield from self._pace.spend(5000)
                spans += [(text, span) for span in tagger.spans_from(text.edges, start)]
        return spans

    def _fits(self, text: Text, span: Span) -> bool:
        document = text.document
        tokens = document.token_at(span[1] - 1) + 1 - document.token_at(span[0])
        return tokens <= self._options.max_answer_len and document.view.is_quotable(*span)

    def candidates(self, results: Sequence[WindowResult], tagger: Tagger | None) -> Job[list[Candidate]]:
        if self._options.type in VALUE_TYPES:
            found = yield from self._values(results)
        else:
            tagged = (yield from self._tagged(tagger)) if tagger else []
            found = dict.fromkeys(each for each in tagged if self._fits(*each))
            for result in results:
                best = sorted(result.spans, key=lambda span: -span.score)[: max(_READERS_SPANS, self._options.top_k)]
                found |= dict.fromkeys((self._texts[result.window.document], (each.start, each.end)) for each in best)
        candidates = []
        for (text, span), value in found.items():
            yield from self._pace.spend(2000)
            source = text.document.view.to_source(*span)
            answer = quote_source(Answer("", 0.0, 0, 0, value=value), text.document, source, self._options)
            candidates.append(Candidate(answer, self._signals(text, span, results, tagger)))
        return candidates

    def _signals(self, text: Text, span: Span, results: Sequence[WindowResult], tagger: Tagger | None) -> Floats:
        view, (start, end) = text.document.view, span
        share, score = self._parts.get((text, view.part_at(start)), (0.0, -1.2))
        read, near, none = 0.0, 0.0, 1.0
        for result in results:
            if result.window.document is text.document and result.window.start < end and start < result.window.end:
                mass = max(result.mass, 1e-12)
                read = max(read, sum(each.score for each in result.spans if (each.start, each.end) == span) / mass)
                near = max(near, sum(each.score * dice(span, (each.start, each.end)) for each in result.spans) / mass)
                none = min(none, result.none)
        tagged = tagger.signals(text.edges, start, end) if tagger else (0.0, 0.0, 0.0)
        nearby = view.text[max(0, start - _NEARBY) : end + _NEARBY].lower()
        repeats = math.log(max(1, nearby.count(view.text[start:end].lower())))
        by_reader = math.log(read + _UNREAD), near, np.clip(log_odds(none), -8, 6)
        return np.array([math.log(share + 1e-4), score, *by_reader, *tagged, repeats, math.log(50 + start)])


def dice(first: Span, second: Span) -> float:
    """How far two spans are the same, from 0 to 1."""
    shared = min(first[1], second[1]) - max(first[0], second[0])
    return 2 * max(0, shared) / max(1, first[1] - first[0] + second[1] - second[0])
