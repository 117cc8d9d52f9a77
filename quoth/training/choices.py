"""Learning choices. The sentence that supports one is labelled, or else guessed from what its documents share."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse
from sklearn.svm import LinearSVC
from tqdm import tqdm

from ..engine.jobs import Deadline, Pace
from ..evaluation.trials import Trial
from ..extraction.layout.tokens import Floats, Indices
from ..extraction.learnt.choices import (
    SAID_FEATURES,
    WHICH_FEATURES,
    Classifier,
    LearntChoice,
    LearntChoices,
    Opinion,
    predict_choice,
    softmax,
    whole_vector,
)
from ..extraction.learnt.features import Keys, keys_of
from ..extraction.learnt.segment_ranker import tf_idf
from ..extraction.learnt.text import Text
from ..extraction.routing import conclude
from ..options import AnswerOptions, Habits
from ..runtime import Runtime
from ..values.choices import is_yes_or_no
from .datasets import FieldDataset, FieldExample
from .regression import Rows
from .segment_ranking import as_matrix, fit_segment_ranker, vocabulary_of

_SAID_PRIOR = np.array([2.0, 0, 2.0, 0])
_WHICH_PRIOR, _WHICH_SPREAD = np.array([3.0, 1.0, 0.5]), 2.0


class _Target(NamedTuple):
    """What one classifier is for."""

    dataset: FieldDataset
    choices: tuple[str, ...]

    def label_of(self, case: FieldExample) -> int | None:
        return next((at for at, choice in enumerate(self.choices) if choice in case.example.answers), None)

    def wording(self, choice: str | None = None) -> str:
        named = self.choices if choice is None else [choice]
        return " ".join(
            [self.dataset.field.question, *([] if is_yes_or_no(self.dataset.field.choices or ()) else named)]
        )


class _Space:
    """Texts as vectors, over the words that the segment ranker of these cases knows."""

    def __init__(self, wordings: Sequence[str], cases: Sequence[FieldExample]) -> None:
        texts = {case.text: case.sparse for case in cases}
        self._known = vocabulary_of([*texts.values()], wordings)
        self.width = len(self._known[0])
        self.whole = {text: sparse.csr_matrix(whole_vector(*self._known, each)) for text, each in texts.items()}
        self.segments = {text: self._matrix(each.keys, each.rows, len(each.headings)) for text, each in texts.items()}

    def _matrix(self, keys: Keys, rows: Indices, count: int) -> sparse.csr_matrix:
        return as_matrix(tf_idf(*self._known, keys, rows), (count, self.width))

    def of_words(self, words: str) -> sparse.csr_matrix:
        keys = np.fromiter(keys_of(words), np.uint32)
        return self._matrix(keys, np.zeros(len(keys), np.intp), 1)


def _with_support(target: _Target, cases: Sequence[FieldExample], space: _Space) -> Iterator[FieldExample]:
    """A guess is the sentence most like the question, and like what sets the other documents of that choice apart."""
    labels = [target.label_of(case) for case in cases]
    sums = defaultdict[int | None, Floats](lambda: np.zeros(space.width))
    for case, label in zip(cases, labels, strict=True):
        sums[label] += space.whole[case.text].toarray()[0]
    for case, label in zip(cases, labels, strict=True):
        model_text = case.text.document.model_text
        if label is None or (case.places and not target.dataset.field.many):
            yield replace(case, places=[] if label is None else case.places)
            continue
        alike = (sums[label] - space.whole[case.text].toarray()[0]) / max(1, labels.count(label) - 1)
        others = (sum(sums.values()) - sums[label]) / max(1, len(labels) - labels.count(label))
        shared = np.maximum(alike - others, 0) ** 2
        wanted = space.of_words(target.wording(target.choices[label])).toarray()[0]
        fits = space.segments[case.text] @ (wanted + shared / max(np.linalg.norm(shared), 1e-9))
        at = max(case.segments or range(len(fits)), key=fits.__getitem__)
        yield replace(case, places=[model_text.segments[at][:2]])


def _one_against_the_rest(inputs: Sequence[sparse.csr_matrix], labels: Sequence[int], count: int) -> Floats:
    """Weights and a bias for each choice."""
    matrix, targets = sparse.vstack(inputs, "csr"), np.repeat(labels, [each.shape[0] for each in inputs])
    weights = np.zeros((count, matrix.shape[1] + 1), np.float16)
    for at in set(labels) if len(set(labels)) > 1 else ():
        model = LinearSVC(class_weight="balanced", dual=True, tol=0.01, random_state=0).fit(matrix, targets == at)
        weights[at] = np.append(model.coef_[0], model.intercept_) / 2
    return weights


def _classifier(target: _Target, cases: Sequence[tuple[FieldExample, int]], space: _Space) -> Classifier:
    """A choice's own words are one more sentence that supports it, and all there is for one that no label has."""
    count, labels = len(target.choices), [label for _, label in cases]
    named = [] if is_yes_or_no(target.choices) else [space.of_words(each) for each in target.choices]
    supports = [space.segments[case.text][case.segments] for case, _ in cases]
    wholes, own = [space.whole[case.text] for case, _ in cases], list(range(len(named)))
    support, document = (
        _one_against_the_rest([*each, *named], labels + own, count)
        if each or named
        else np.zeros((count, space.width + 1), np.float16)
        for each in (supports, wholes)
    )
    usual = np.log((np.bincount(labels, minlength=count) + 0.5) / (len(labels) + 0.5 * count))
    return Classifier(target.choices, support, document, usual, _SAID_PRIOR, _WHICH_PRIOR)


def _fit_which(opinions: Sequence[tuple[Opinion, int]], prior: Floats, spread: float) -> Floats:
    def loss(weights: Floats) -> float:
        likelihood = sum(np.log(softmax(each.which @ weights)[label] + 1e-12) for each, label in opinions)
        return float(((weights - prior) ** 2).sum() / (2 * spread**2) - likelihood)

    return np.asarray(optimize.minimize(loss, prior, bounds=[(0, None)] * len(WHICH_FEATURES)).x) if opinions else prior


class ChoiceLearner:
    def __init__(self, runtime: Runtime, datasets: Sequence[FieldDataset], habits: Habits) -> None:
        self._runtime, self._datasets, self._habits = runtime, datasets, habits
        self._targets = [
            _Target(each, choices)
            for each in datasets
            for choices in (
                [(one,) for one in each.field.choices or ()] if each.field.many else [each.field.choices or ()]
            )
        ]
        self._opinions = dict[Text, list[Opinion]]()
        cases = {case.text: case for each in datasets for case in each.cases}.values()
        for fold in tqdm(sorted({case.fold for case in cases}), "Learning choices", unit="fold", leave=False):
            fitted = self._fit(fold)
            for case in (case for case in cases if case.fold == fold):
                self._opinions[case.text] = runtime.run(fitted.opinions(case.text, Pace(Deadline(None))))

    def _rows(self, dataset: FieldDataset) -> tuple[int, ...]:
        return tuple(row for row, each in enumerate(self._targets) if each.dataset is dataset)

    def _fit(self, without_fold: int | None) -> LearntChoices:
        cases = [[case for case in each.dataset.cases if case.fold != without_fold] for each in self._targets]
        wordings, every = [each.wording() for each in self._targets], [case for each in cases for case in each]
        space = _Space(wordings, every)
        supported = [list(_with_support(*each, space)) for each in zip(self._targets, cases, strict=True)]
        classifiers = []
        for target, given, own in zip(self._targets, cases, supported, strict=True):
            labels = (target.label_of(case) for case in given)
            classifiers.append(
                _classifier(target, [(c, at) for c, at in zip(own, labels, strict=True) if at is not None], space)
            )
        fields = [
            LearntChoice(e.name or "", e.field.question, bool(e.field.many), self._rows(e)) for e in self._datasets
        ]
        return LearntChoices(fields, fit_segment_ranker(wordings, supported), classifiers)

    def _calibrated(self, classifiers: Sequence[Classifier], without_fold: int | None) -> list[Classifier]:
        """By the opinions of fits that had not seen their documents. All fields share most of it."""
        said, which = Rows(len(SAID_FEATURES)), [list[tuple[Opinion, int]]() for _ in self._targets]
        for row, target in enumerate(self._targets):
            for case in (case for case in target.dataset.cases if case.fold != without_fold):
                opinion, label = self._opinions[case.text][row], target.label_of(case)
                said.add(row, opinion.said, float(label is not None))
                which[row] += [(opinion, label)] if label is not None and len(target.choices) > 1 else []
        shared = _fit_which([each for own in which for each in own], _WHICH_PRIOR, _WHICH_SPREAD)
        fits = zip(classifiers, said.fit(len(self._targets), _SAID_PRIOR), which, strict=True)
        return [
            replace(each, said=weights, which=_fit_which(own, shared, _WHICH_SPREAD / 4)) for each, weights, own in fits
        ]

    def finish(self) -> tuple[LearntChoices, list[Trial]]:
        """And each label's answer, by fits that had not seen its document."""
        learnt, trials = self._fit(None), []
        calibrated = functools.cache(functools.partial(self._calibrated, learnt.classifiers))
        for dataset in self._datasets:
            question, rows = dataset.question(self._runtime, self._habits, blanks=True), self._rows(dataset)
            options = question.options or AnswerOptions()
            for case in dataset.cases:
                read = [(calibrated(case.fold)[row], [(case.text, self._opinions[case.text][row])]) for row in rows]
                decision = conclude(predict_choice(read, options), question, options, [case.text.document])
                trials.append(Trial(case.example, decision.answers, decision.prediction, 0, options))
        return replace(learnt, classifiers=calibrated(None)), trials
