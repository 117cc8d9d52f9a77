"""Fitting a field's span ranker. Every place that holds a label is right, so nothing votes among them.

A text has too many spans to fit on them all. So a fit is followed by a search for the wrong spans that it likes best,
and those join the next.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import optimize, sparse

from ..extraction.layout.tokens import Floats, Indices
from ..extraction.learnt.features import Keys, look_up
from ..extraction.learnt.span_features import CUTS_A_NAME
from ..extraction.learnt.span_ranker import INSIDE, Pool, ScoredSpans, SpanRanker
from ..text.cutting import Span
from .datasets import FieldExample
from .segment_ranking import shared_keys

_PENALTY = 0.3
_CUE, _CUE_PENALTY = 1.0, 3.0  # the cue's weight before any label, and how firmly it is held
_CUT = -3.0  # likewise, for half a name. Labels that all have one word would not show it
_ROUNDS, _RIVALS, _MOST_PLACES = 4, 120, 20
Rank = Callable[[SpanRanker, Pool], ScoredSpans]
Pair = tuple[int, int]  # a span's first token and its last


@dataclass(eq=False)
class SpanExample:
    pool: Pool
    fold: int
    labels: list[set[Pair]]  # for each member of a list, or else for the one answer: its places
    rivals: set[Pair] = field(default_factory=set)

    @property
    def spans(self) -> list[Pair]:
        return sorted(self.rivals.union(*self.labels))


def places_in(pool: Pool, places: Sequence[Span]) -> set[Pair]:
    """The spans of the pool that stand at these places, or have the same words or value as one that does."""
    pairs = {pool.layout.tokens.covering(place) for place in places}
    if pool.values is not None:
        own = [each for each in pool.values if any(each.first <= last and first <= each.last for first, last in pairs)]
        return {(each.first, each.last) for each in own[:_MOST_PLACES]}
    texts = pool.layout.tokens.texts
    for first, last in sorted(pairs)[:_MOST_PLACES]:
        words, length = texts[first : last + 1], last - first + 1
        pairs |= {
            (at, at + length - 1)
            for at, text in enumerate(texts)
            if text == words[0] and texts[at : at + length] == words
        }
    return set(sorted(pairs)[:_MOST_PLACES])


def span_example(case: FieldExample, pool: Pool, *, many: bool) -> SpanExample | None:
    """None if no span of the pool is its label."""
    example = case.example
    given = example.occurrences or [[place] for place in example.places if place[0] < place[1]]
    members = given if many and example.spans else [[place for places in given for place in places]]
    labels = [*map(set, dict.fromkeys(frozenset(places_in(pool, places)) for places in members))]
    labels = [label for label in labels if label]
    return SpanExample(pool, case.fold, labels) if labels or not example.answers else None


def _first_rivals(example: SpanExample, longest: int) -> set[Pair]:
    """Other values, or else the labels with other edges and a sample of phrases and spans."""
    pool, random = example.pool, np.random.default_rng(0)
    if pool.values is not None:
        pairs = [(each.first, each.last) for each in pool.values]
        return {pairs[at] for at in random.permutation(len(pairs))[:_RIVALS]} | pool.cues.keys()
    count, phrases = len(pool.layout.tokens), pool.layout.phrases
    near = [pair for label in example.labels for pair in sorted(label)[:2]]
    rivals = {(first + a, last + b) for first, last in near for a in range(-2, 3) for b in range(-2, 3)}
    rivals |= {(int(phrases.firsts[at]), int(phrases.lasts[at])) for at in random.integers(len(phrases), size=40)}
    rivals |= {(int(at), int(at + random.integers(longest))) for at in random.integers(count, size=40)}
    return {
        (first, last) for first, last in rivals | pool.cues.keys() if 0 <= first <= last < min(count, first + longest)
    }


class _Rows:
    """An example's spans, as keys."""

    def __init__(self, example: SpanExample) -> None:
        pool, spans = example.pool, example.spans
        firsts, lasts = np.array(spans, np.intp).reshape(-1, 2).T
        self.count, self.cues = len(spans), pool.cues_of(firsts.tolist(), lasts.tolist())
        self.members = [np.array([span in label for span in spans], bool) for label in example.labels]
        rows, lengths = np.arange(len(spans)), lasts - firsts + 1
        holders = np.repeat(rows, lengths)
        inside = np.arange(len(holders)) - np.repeat(np.cumsum(lengths) - lengths - firsts, lengths)
        features = pool.features
        own = [*features.of_starts(firsts), *features.of_ends(lasts), *pool.keys_of(firsts, lasts)] if spans else []
        within = [*features.of_insides(inside)]
        self.keys: Keys = np.concatenate([*own, *within])
        self.rows = np.concatenate([np.tile(rows, len(own)), np.tile(holders, len(within))])
        self.values = np.repeat([1, INSIDE], [len(own) * len(rows), len(within) * len(holders)])
        self.distinct, self.which = np.unique(self.keys, return_inverse=True)

    def matrix(self, known: Keys) -> sparse.csr_matrix:
        """With a last row for there being no answer, and last columns for the cue and for that row."""
        columns, (places, found) = np.full(len(self.distinct), -1), look_up(known, self.distinct)
        columns[found] = places
        kept = columns[self.which] >= 0
        entries = [
            (self.values[kept], self.rows[kept], columns[self.which][kept]),
            (self.cues, np.arange(self.count), np.full(self.count, len(known))),
            ([3], [self.count], [len(known) + 1]),
        ]
        values, rows, columns = (np.concatenate(each) for each in zip(*entries, strict=True))
        return sparse.csr_matrix((values, (rows, columns)), (self.count + 1, len(known) + 2), dtype=np.float32)


def _contests(examples: Sequence[_Rows]) -> tuple[Indices, Indices, Indices]:
    """A label competes with all but its list's other members. Gives the rows, their contests, and which are right."""
    rows, rights, offset = [], [], 0
    for each in examples:
        members = [np.append(member, False) for member in each.members] or [np.arange(each.count + 1) == each.count]
        for member in members:
            competing = np.flatnonzero(member | ~np.any(members, 0))
            rows.append(offset + competing)
            rights.append(member[competing])
        offset += each.count + 1
    return np.concatenate(rows), np.repeat(np.arange(len(rows)), [*map(len, rows)]), np.concatenate(rights)


def _softmax(scores: Floats, contests: Indices) -> tuple[Floats, Floats]:
    """The shares, and the logarithm of each contest's sum."""
    starts = np.flatnonzero(np.diff(contests, prepend=-1))
    highest = np.maximum.reduceat(scores, starts)
    powers = np.exp(scores - highest[contests])
    sums = np.add.reduceat(powers, starts)
    return powers / sums[contests], highest + np.log(sums)


def _fit(examples: Sequence[_Rows], longest: int) -> SpanRanker:
    known = np.union1d(shared_keys([each.distinct for each in examples]), CUTS_A_NAME)
    prior, penalties = np.zeros(len(known) + 2), np.full(len(known) + 2, _PENALTY)
    prior[-2], penalties[-2] = _CUE, _CUE_PENALTY
    prior[look_up(known, CUTS_A_NAME)[0]] = _CUT
    weights = prior
    if examples:
        matrix = sparse.vstack([each.matrix(known) for each in examples], "csr")
        transposed, (rows, contests, rights) = matrix.T, _contests(examples)

        def loss(weights: Floats) -> tuple[float, Floats]:
            scores = (matrix @ weights.astype(np.float32))[rows].astype(float)
            (shares, of_all), (wanted, of_right) = (
                _softmax(each, contests) for each in (scores, np.where(rights, scores, -np.inf))
            )
            errors, pull = np.bincount(rows, shares - wanted, matrix.shape[0]), penalties * (weights - prior)
            gradient = transposed @ errors.astype(np.float32) + pull
            return (of_all - of_right).sum() + pull @ (weights - prior) / 2, gradient

        weights = optimize.minimize(loss, prior, jac=True, method="L-BFGS-B", options={"maxiter": 40, "ftol": 1e-3}).x
    matters = np.abs(weights[:-2]) > 0.002
    return SpanRanker(
        known[matters], weights[:-2][matters].astype(np.float32), float(weights[-2]), 3 * float(weights[-1]), longest
    )


class SpanData:
    """The rows of a field's examples, from which each fold's ranker is fitted."""

    def __init__(self, examples: Sequence[SpanExample], rank: Rank) -> None:
        lengths = [last - first + 1 for each in examples for label in each.labels for first, last in label]
        self._longest = max(lengths, default=8) * 3 // 2 + 4
        for each in examples:
            each.rivals = _first_rivals(each, self._longest)
        self._rows = {each: _Rows(each) for each in examples}
        for _ in range(_ROUNDS):
            if not (open_ := [e for e in examples if e.pool.values is None or len(e.pool.values) > len(e.rivals)]):
                break
            ranker = self.fit()
            for each in open_:
                found = rank(ranker, each.pool)
                each.rivals |= {*zip(found.firsts[:_RIVALS].tolist(), found.lasts[:_RIVALS].tolist(), strict=True)}
                self._rows[each] = _Rows(each)

    def fit(self, without_fold: int | None = None) -> SpanRanker:
        return _fit([rows for each, rows in self._rows.items() if each.fold != without_fold], self._longest)
