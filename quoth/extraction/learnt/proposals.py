"""The span ranker's likeliest answers. The same words or the same value in several places are one answer."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ...engine.jobs import Job, Pace
from ...options import AnswerOptions
from ...qa.quoting import quote_source
from ...results import VALUE_TYPES, Answer
from ...text.cutting import Span
from ...values.equality import essence
from ..sources import legibility
from .features import keys_of
from .segment_ranker import SegmentRanker
from .span_ranker import Pool, SpanRanker
from .text import Text

# So many answers are proposed. A list has more, as long as they are likelier than no answer.
_LEAST, _MOST, _LOOKED_AT, _PLACES = 8, 400, 60, 3
_MEMBERS_LAG = 9.0  # behind the best, in log odds
_FLOOR = -10.0  # for logarithms


class _Place(NamedTuple):
    text: Text
    pool: Pool
    first: int
    last: int
    score: float

    @property
    def span(self) -> Span:
        value = self.pool.value_at.get(self.first)
        return value.span if value else self.pool.source_of(self.first, self.last)

    @property
    def meaning(self) -> Hashable:
        value = self.pool.value_at.get(self.first)
        worth = value.worth if value else None
        return essence(self.text.document.given.text[slice(*self.span)]) if worth is None else worth


class Proposal(NamedTuple):
    answer: Answer
    places: list[tuple[Text, Span]]  # in the source, likeliest first
    features: dict[str, float]


class Proposals:
    def __init__(self, segment_ranker: SegmentRanker, ranker: SpanRanker, options: AnswerOptions) -> None:
        self._segment_ranker, self._ranker, self._options = segment_ranker, ranker, options
        self._places, self._pools = dict[Hashable, list[_Place]](), dict[Text, Pool]()
        self._scores, self._familiarity = dict[tuple[Text, int, int], float](), dict[Text, float]()
        self._members = dict[Hashable, None]()
        self._total = ranker.absent  # the logarithm of the sum over all spans

    def add(self, text: Text, pool: Pool, pace: Pace) -> Job[None]:
        found = yield from self._ranker.rank(pool, self._options.max_answer_len, pace)
        self._pools[text], self._familiarity[text] = pool, self._segment_ranker.familiarity(text.keys)
        self._total = float(np.logaddexp.reduce([self._total, *found.scores]))
        least, taken = max([self._ranker.absent, *(found.scores[:1] - _MEMBERS_LAG)]), set[int]()
        for rank, (first, last, score) in enumerate(zip(*(each.tolist() for each in found), strict=True)):
            self._scores[text, first, last] = score
            is_member = self._options.many and score > least and taken.isdisjoint(range(first, last + 1))
            if rank < _LOOKED_AT or is_member:
                place = _Place(text, pool, first, last, score)
                self._places.setdefault(meaning := place.meaning, []).append(place)
            if is_member:
                taken.update(range(first, last + 1))
                self._members[meaning] = None

    def by_segment(self) -> dict[tuple[Text, int], float]:
        """How likely each segment is, if there is an answer."""
        shares = defaultdict[tuple[Text, int], float](float)
        best = sorted((each for same in self._places.values() for each in same), key=lambda each: -each.score)[:30]
        total = np.logaddexp.reduce([each.score for each in best]) if best else 0
        for each in best:
            model_text = each.text.document.model_text
            if shown := model_text.from_source(*each.span):
                shares[each.text, model_text.segment_at(shown[0])] += math.exp(each.score - total)
        return shares

    def _proposal(self, score: float, places: list[_Place]) -> Proposal:
        text, pool, first, *_ = best = places[0]
        value = pool.value_at[first].value() if pool.values is not None and self._options.type in VALUE_TYPES else None
        answer = quote_source(Answer("", 0.0, 0, 0, value=value), text.document, best.span, self._options)
        sure = legibility({answer.document: text.document.given}, answer)
        features = {
            "span_share": max(_FLOOR, score - self._total),
            "span_odds": float(np.clip(score - self._ranker.absent, _FLOOR, -_FLOOR)),
            "cue": max(float(each.pool.cues_of([each.first], [each.last])[0]) for each in places),
            "misread": math.log(1.005 - sure),
            "unclear": float(pool.values is not None and pool.value_at[first].worth is None),
            "known_words": self._segment_ranker.familiarity(np.fromiter(keys_of(answer.answer), np.uint32)),
            "familiarity": self._familiarity[text],
        }
        return Proposal(answer, [(each.text, each.span) for each in places[:_PLACES]], features)

    def with_those_at(self, others: Iterable[tuple[Text, Span]]) -> Iterator[Proposal]:
        """The likeliest, and those at some other places too, such as a reader's."""
        places = {meaning: sorted(same, key=lambda each: -each.score) for meaning, same in self._places.items()}
        scores = {meaning: float(np.logaddexp.reduce([e.score for e in same])) for meaning, same in places.items()}
        likeliest = sorted(scores, key=lambda meaning: -scores[meaning])[: max(self._options.top_k, _LEAST)]
        wanted = dict.fromkeys([*likeliest, *self._members][:_MOST])
        for text, span in others:
            pool = self._pools[text]
            first, last = pool.layout.tokens.covering(span)
            if pool.values is None or first in pool.value_at:
                place = _Place(text, pool, first, last, self._scores.get((text, first, last), self._total + _FLOOR))
                same = places.setdefault(place.meaning, [])
                same[1:1] = [] if place in same[:_PLACES] else [place]
                scores.setdefault(place.meaning, place.score)
                wanted[place.meaning] = None
        return (self._proposal(scores[meaning], places[meaning]) for meaning in wanted)
