"""Fitting scores and the no-answer threshold to labelled questions."""

import dataclasses
import functools
import itertools
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

from ..calibration import FEATURES, Calibrator, Features, ModelIdentity, pack_probe, probe_inputs, sigmoid
from ..errors import InputError
from ..qa import selection
from ..results import VALUE_TYPES
from ..runtime import Runtime
from ..text.language import language_of
from . import marking, metrics
from .data import Example
from .folds import fold_of_each
from .trials import Trial, run_trials

FEWEST_QUESTIONS = 20
_PROBE_PULL, _FOLDS = 0.1, 5
_RIGHT_FEATURES = ("span", "none", "among_spans", "misfit", "in_form")


def _regress(
    inputs: metrics.Floats, targets: metrics.Floats, counts: metrics.Floats, pull: metrics.Floats
) -> metrics.Floats:
    """Logistic regression, with a pull toward zero on each weight. Each row counts as much as `counts` says."""
    scales = (2 * pull) ** -0.5  # scikit-learn pulls on all weights alike
    # Two rows of zeros move no weight, and give it both classes even where the labels have one.
    rows, classes = np.vstack([inputs * scales, np.zeros((2, len(pull)))]), np.append(targets, [0, 1])
    model = LogisticRegression(fit_intercept=False, solver="newton-cg", tol=1e-8, max_iter=300)
    return np.asarray(model.fit(rows, classes, np.append(counts, [1, 1])).coef_[0] * scales)


def logistic(
    features: Sequence[Features], outcomes: Sequence[float], counts: Sequence[float], names: Sequence[str]
) -> dict[str, float]:
    """The pull is weak, and only keeps small or one-sided data sane."""
    inputs = np.array([[1.0, *(row[name] for name in names)] for row in features])
    weights = _regress(
        inputs, np.array(outcomes, float), np.array(counts, float), np.array([0.01, *[0.25] * len(names)])
    )
    return {name: round(weight, 4) for name, weight in zip(("bias", *names), weights.tolist(), strict=True)}


def _probe_weights(inputs: metrics.Floats, labels: metrics.Floats, counts: metrics.Floats) -> metrics.Floats:
    """Fitted on standardised channels, and returned for the raw ones. The last input is the bias."""
    mean, spread = np.append(inputs.mean(0)[:-1], 0), np.append(inputs.std(0)[:-1] + 1e-6, 1)
    pull = np.append(np.full(len(mean) - 1, _PROBE_PULL * len(mean)), 0.01)
    weights = _regress((inputs - mean) / spread, labels, counts, pull) / spread
    weights[-1] -= weights @ mean
    return weights


def _fit_probe(
    trials: list[Trial], labels: metrics.Floats, counts: metrics.Floats
) -> tuple[str | None, metrics.Floats]:
    """The probe, and for each trial the reading of a probe that saw nothing of its article.

    A probe has more weights than there are questions, so on its own data it would seem never to err.
    """
    states = [trial.prediction.state for trial in trials if trial.prediction.state is not None]
    groups = [trial.example.article for trial in trials]
    groups = groups if len(set(groups)) >= 3 else [trial.example.context for trial in trials]
    readings = np.zeros(len(trials))
    if len(states) < len(trials) or min(labels.sum(), (1 - labels).sum()) < FEWEST_QUESTIONS or len(set(groups)) < 3:
        return None, readings
    inputs = np.array([probe_inputs(state) for state in states], dtype=np.float64)
    folds = fold_of_each(groups, _FOLDS)
    probes = []
    for held in (folds == fold for fold in np.unique(folds)):
        probes.append(_probe_weights(inputs[~held], labels[~held], counts[~held]))
        readings[held] = inputs[held] @ probes[-1]
    # Their mean has the scale of those readings. One probe of all the data would read larger, and seem surer.
    return pack_probe(np.mean(probes, axis=0)), readings


def _best_threshold(scores: metrics.Floats, gains: metrics.Floats) -> float:
    """Where answering starts to gain more F1 than it loses. The step is softened, or a few questions would set it."""
    thresholds = np.linspace(0, 1, 201)
    answered = 1 / (1 + np.exp((thresholds[:, None] - scores) / 0.03))
    return round(float(thresholds[(answered @ gains).argmax()]), 3)


def check_enough(answerable: int) -> None:
    if answerable < FEWEST_QUESTIONS:
        raise InputError(
            f"A fit needs {FEWEST_QUESTIONS} questions that have answers, and a few hundred to be good. "
            f"There are {answerable}: label more."
        )


def _languages(trials: list[Trial]) -> tuple[str, ...]:
    """Those with enough questions for the fit to speak for them."""
    counts = Counter(map(functools.cache(language_of), (trial.example.context for trial in trials)))
    return tuple(sorted(each for each in counts if each and each != "en" and counts[each] >= FEWEST_QUESTIONS))


def fit_trials(
    trials: list[Trial], identity: ModelIdentity, count: Callable[[Example], float] = lambda _: 1
) -> tuple[Calibrator, list[float]]:
    """The fit, and its chance that each question has an answer. `count` says how much a question counts."""
    trials = [trial for trial in trials if trial.prediction.spans]
    counts = [count(trial.example) for trial in trials]
    pairs = [(trial.prediction.spans[0], trial.example) for trial in trials]
    labels = [float(bool(example.answers)) for _, example in pairs]
    check_enough(int(sum(labels)))
    probe, readings = _fit_probe(trials, np.array(labels), np.array(counts, float))
    features: list[Features] = [{**t.prediction.features, "probe": x} for t, x in zip(trials, readings, strict=True)]
    answerable = logistic(features, labels, counts, () if all(labels) else FEATURES)
    hits = [float(marking.is_right(span, example)) for span, example in pairs if example.answers]
    right = logistic(
        [*itertools.compress(features, labels)], hits, [*itertools.compress(counts, labels)], _RIGHT_FEATURES
    )
    draft = Calibrator(identity, answerable, right, 0, len(trials), probe, languages=_languages(trials))
    scores = np.array([selection.scores(draft, row)[0] for row in features])
    gains = np.array([marking.overlap(span, example) - (not example.answers) for span, example in pairs])
    chances = [sigmoid(answerable, row) for row in features]
    return dataclasses.replace(draft, threshold=_best_threshold(scores, gains * counts)), chances


def calibrate(runtime: Runtime, examples: list[Example]) -> Calibrator:
    parameters = {"top_k": 1, "many": False, "handle_impossible_answer": True}
    if runtime.parser.defaults.for_answering(parameters).mode != "span":
        raise InputError('A fit is for spans, and `mode` is "generate" in these settings. Set it to "span".')
    typed = [example for example in examples if example.field and example.field.type in VALUE_TYPES]
    others = [example for example in examples if not (example.field and example.field.type in VALUE_TYPES)]
    trials = run_trials(runtime.untrained(), others, parameters | {"type": "text"})
    return fit_trials(trials + run_trials(runtime.untrained(), typed, parameters), runtime.identity)[0]
