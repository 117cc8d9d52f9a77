"""Which span of a whole document is a field's answer: one softmax over them all, and over there being none."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine.jobs import Job, Pace
from ...options import AnswerOptions
from ...text.cutting import Span
from ..layout.arrangement import Layout, PlacedValue
from ..layout.cues import values_and_cues
from ..layout.tokens import Floats, Gap, Indices
from ..layout.wanted import wanted_by
from .features import Keys, look_up
from .span_features import SpanFeatures, band, key

# So many spans, the best by their edges and their words, are also scored as wholes.
_SHORTLIST, _STEP = 1500, 5000
LEAST_CUE, _SIEVE = -3.0, 2**18
INSIDE = 0.4  # the value of each token's feature within a span


@dataclass(frozen=True, eq=False)
class Pool:
    """The spans of one document that compete for a field. Of a text field, any run of tokens does."""

    features: SpanFeatures
    values: Sequence[PlacedValue] | None
    cues: dict[tuple[int, int], float]  # by first and last token

    @property
    def layout(self) -> Layout:
        return self.features.layout

    @functools.cached_property
    def value_at(self) -> dict[int, PlacedValue]:
        """By first token."""
        return {each.first: each for each in self.values or ()}

    def cues_of(self, firsts: Sequence[int], lasts: Sequence[int]) -> Floats:
        """From 0, for none."""
        found = [self.cues.get(pair, LEAST_CUE) for pair in zip(firsts, lasts, strict=True)]
        return np.array(found, float) - LEAST_CUE

    def value_spans(self) -> tuple[Indices, Indices]:
        firsts, lasts = np.array([(each.first, each.last) for each in self.values or ()], np.intp).reshape(-1, 2).T
        return firsts, lasts

    def _ranks(self, firsts: Indices) -> Iterator[Keys]:
        worths = [each.worth for each in self.values or ()]
        order = {worth: at for at, worth in enumerate(sorted(set(worths) - {None}))}
        ranks, which = (
            np.array([order.get(each, -1) for each in worths]),
            np.searchsorted(self.value_spans()[0], firsts),
        )
        own, counts = ranks[which], np.bincount(ranks + 1)
        yield key("least", np.where(own < 0, 99, band(own)))
        yield key("greatest", np.where(own < 0, 99, band(len(order) - 1 - own)))
        yield key("value repeats", band(counts[own + 1]))
        yield key("nth value", band(which))
        yield key("nth last value", band(len(worths) - 1 - which))
        yield key("zero", np.array([worths[at] == 0 for at in which], bool))

    def keys_of(self, firsts: Indices, lasts: Indices) -> Iterator[Keys]:
        """Those of the spans as wholes."""
        yield from self.features.of_spans(firsts, lasts)
        if self.values:
            yield from self._ranks(firsts)

    def source_of(self, first: int, last: int) -> Span:
        tokens = self.layout.tokens
        return self.layout.document.model_text.with_markup(int(tokens.starts[first]), int(tokens.ends[last]))


def pool_of(features: SpanFeatures, question: str, options: AnswerOptions, pace: Pace, *, needs_day: bool) -> Job[Pool]:
    layout, wanted = features.layout, wanted_by(question, options.type)
    values, cues = yield from values_and_cues(wanted, layout, options, pace, needs_day=needs_day)
    by_tokens = {layout.tokens.covering(span): cue for span, cue in cues.items() if cue > LEAST_CUE}
    return Pool(features, values, by_tokens)


class ScoredSpans(NamedTuple):
    """Best first."""

    firsts: Indices
    lasts: Indices
    scores: Floats


@dataclass(frozen=True)
class SpanRanker:
    keys: Keys
    weights: Floats
    cue_weight: float
    absent: float  # the score of there being no answer
    longest: int  # tokens

    @functools.cached_property
    def _sieve(self) -> NDArray[np.bool_]:
        """Most keys of a text have no weight, and this rules them out sooner than a search."""
        return np.bincount(self.keys % _SIEVE, minlength=_SIEVE) > 0

    def _sum(self, keys: Iterable[Keys], count: int) -> Floats:
        stacked = np.concatenate([*keys])
        likely = np.flatnonzero(self._sieve[stacked % _SIEVE])
        columns, found = look_up(self.keys, stacked[likely])
        return np.bincount(likely[found] % max(1, count), self.weights[columns], count).astype(float)

    def _of_tokens(self, keys_of: Callable[[Indices], Iterable[Keys]], tokens: Indices, pace: Pace) -> Job[Floats]:
        scores: list[Floats] = [np.empty(0)]
        for part in (tokens[at : at + _STEP] for at in range(0, len(tokens), _STEP)):
            yield from pace.spend(5 * len(part))
            scores.append(self._sum(keys_of(part), len(part)))
        return np.concatenate(scores)

    def _shortlist(self, pool: Pool, starts: Floats, ends: Floats, longest: int) -> tuple[Indices, Indices]:
        walls, count = np.cumsum(pool.layout.tokens.gaps == Gap.WALL), len(starts)
        wordlike = np.append(0, np.cumsum(pool.features.is_wordlike))
        best, scores = np.empty((2, 0), np.intp), np.empty(0)
        for length in range(1, min(longest, count) + 1):
            firsts, lasts = np.arange(count - length + 1), np.arange(length - 1, count)
            is_possible = (walls[firsts] == walls[lasts]) & (wordlike[firsts] < wordlike[lasts + 1])
            best = np.hstack([best, np.stack([firsts, lasts])[:, is_possible]])
            scores = np.append(scores, (starts[firsts] + ends[lasts])[is_possible])
            if len(scores) > _SHORTLIST:
                kept = np.argpartition(-scores, _SHORTLIST)[:_SHORTLIST]
                best, scores = best[:, kept], scores[kept]
        cued = np.array([pair for pair in pool.cues if pair[1] - pair[0] < longest], np.intp).reshape(-1, 2).T
        firsts, lasts = np.divmod(np.unique(np.hstack([best, cued]).T @ [count, 1]), count)
        return firsts, lasts

    def rank(self, pool: Pool, most_tokens: int, pace: Pace) -> Job[ScoredSpans]:
        features, every = pool.features, np.arange(len(pool.layout.tokens))
        firsts, lasts = (every, every) if pool.values is None else pool.value_spans()
        if not len(firsts):
            return ScoredSpans(firsts, lasts, np.empty(0))
        insides = np.append(0, np.cumsum(INSIDE * (yield from self._of_tokens(features.of_insides, every, pace))))
        starts = (yield from self._of_tokens(features.of_starts, firsts, pace)) - insides[firsts]
        ends = (yield from self._of_tokens(features.of_ends, lasts, pace)) + insides[lasts + 1]
        if pool.values is None:
            yield from pace.spend(len(every) * self.longest // 10)
            firsts, lasts = self._shortlist(pool, starts, ends, min(self.longest, most_tokens))
            starts, ends = starts[firsts], ends[lasts]
        scores = starts + ends + self._sum(pool.keys_of(firsts, lasts), len(firsts))
        scores += self.cue_weight * pool.cues_of(firsts.tolist(), lasts.tolist())
        order = np.argsort(-scores, kind="stable")[:_SHORTLIST]
        return ScoredSpans(firsts[order], lasts[order], scores[order])
