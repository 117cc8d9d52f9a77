"""Choices that labels taught: which sentence would say it, whether it does, and what it says."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...engine.jobs import Job, Pace
from ...options import AnswerOptions
from ...qa.prediction import Prediction
from ...qa.quoting import quote_segments
from ...results import Answer
from ..choices.untrained import of_choices
from ..layout.tokens import Floats, Indices
from .features import Keys, SparseFeatures
from .segment_ranker import SEGMENT_FEATURES, SegmentRanker, tf_idf
from .text import Text

SAID_FEATURES = ("score", "own", "likeness", "bias")
WHICH_FEATURES = ("support", "document", "usual")
_SCORE, _OWN, _LIKENESS = (SEGMENT_FEATURES.index(name) for name in SAID_FEATURES[:3])
_FOCUS = 5.0  # how far the likeliest sentence outweighs the next


@dataclass(frozen=True)
class Classifier:
    """Of a field's choices, or with `many` of one of them."""

    choices: tuple[str, ...]
    support: Floats  # for each choice, the weights of a supporting sentence's words, and a bias
    document: Floats  # the same for a whole document
    usual: Floats  # the log of each choice's share of the labels
    said: Floats  # of `SAID_FEATURES`: whether the document says
    which: Floats  # of `WHICH_FEATURES`


class Opinion(NamedTuple):
    segment: int  # the likeliest support
    said: Floats
    which: Floats  # a row for each choice


def softmax(odds: Floats) -> Floats:
    shares = np.exp(odds - odds.max())
    return np.asarray(shares / shares.sum())


def whole_vector(known: Keys, scales: Floats, sparse: SparseFeatures) -> Floats:
    keys = np.unique(sparse.keys)
    entries = tf_idf(known, scales, keys, np.zeros(len(keys), np.intp))
    return np.bincount(entries.columns, entries.values, len(known)).astype(float)


def opinions_on(
    sparse: SparseFeatures,
    ranker: SegmentRanker,
    ranked: Sequence[tuple[Indices, Floats]],
    classifiers: Sequence[Classifier],
) -> list[Opinion]:
    entries, whole = (
        tf_idf(ranker.keys, ranker.scales, sparse.keys, sparse.rows),
        whole_vector(ranker.keys, ranker.scales, sparse),
    )
    found = []
    for (segments, features), each in zip(ranked, classifiers, strict=True):
        attention = np.bincount(segments, softmax(_FOCUS * features[:, _SCORE]), len(sparse.headings))
        support = np.bincount(entries.columns, entries.values * attention[entries.rows], len(ranker.keys))
        said = np.append(features[:, [_SCORE, _OWN, _LIKENESS]].max(0), 1)
        which = [each.support @ np.append(support, 1), each.document @ np.append(whole, 1), each.usual]
        found.append(Opinion(int(segments[features[:, _OWN].argmax()]), said, np.column_stack(which)))
    return found


def predict_choice(
    read: Sequence[tuple[Classifier, Sequence[tuple[Text, Opinion]]]], options: AnswerOptions
) -> Prediction:
    """Each classifier of one field, with its opinion of each document. The document that says most decides."""
    spans, most = list[Answer](), 0.0
    for classifier, opinions in read:
        text, opinion = max(opinions, key=lambda each: float(classifier.said @ each[1].said))
        said = float(1 / (1 + np.exp(-classifier.said @ opinion.said)))
        support = quote_segments(text.document, range(opinion.segment, opinion.segment + 1), options)
        shares, most = said * softmax(opinion.which @ classifier.which), max(most, said)
        spans += (replace(support, value=c, score=float(s)) for c, s in zip(classifier.choices, shares, strict=True))
    blank = replace(max(spans, key=lambda each: each.score), answer="", start=0, end=0, score=1 - most, value=None)
    return of_choices(spans, blank if options.evidence else replace(blank, document=None, metadata=None), options)


@dataclass(frozen=True)
class LearntChoice:
    name: str
    question: str
    many: bool
    rows: tuple[int, ...]  # of its classifiers


@dataclass(frozen=True)
class LearntChoices:
    fields: Sequence[LearntChoice]
    ranker: SegmentRanker  # it has a row for each classifier
    classifiers: Sequence[Classifier]

    def choices_of(self, field: LearntChoice) -> set[str]:
        return {choice for row in field.rows for choice in self.classifiers[row].choices}

    def opinions(self, text: Text, pace: Pace) -> Job[list[Opinion]]:
        sparse = yield from text.sparse(pace)
        ranked = yield from pace.run(self.ranker.rank(sparse))
        yield from pace.spend(len(sparse.keys) * len(self.classifiers) // 20)
        return opinions_on(sparse, self.ranker, ranked, self.classifiers)
