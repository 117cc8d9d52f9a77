"""Turning a reader's raw features into the chance that a reply is right."""

import base64
import contextlib
import dataclasses
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import checks
from .errors import InputError

Features = Mapping[str, float]
State = NDArray[np.float32]
FEATURES = (
    "span",  # the model's log odds of the span
    "none",  # and of "no answer"
    "among_spans",  # and of the span, with "no answer" left out
    "in_part",  # the share of the question's terms that stand in the span's sentence or its heading
    "misfit",  # 1 if the span is plainly not the kind of thing that is asked for
    "unit",  # 1 if the span is a number of what "how many" asks for
    "in_form",  # 1 if the span is in a field or a row
    "probe",  # a linear reading of a causal model's state
)


def log_odds(probability: float) -> float:
    bounded = min(max(probability, 1e-12), 1 - 1e-6)
    return math.log(bounded / (1 - bounded))


def sigmoid(weights: Mapping[str, float], features: Features) -> float:
    total = sum(weight * (1.0 if name == "bias" else features[name]) for name, weight in weights.items())
    return 1 / (1 + math.exp(min(-total, 700)))


def probe_inputs(state: State) -> State:
    """The state at unit length, and a 1 for the bias."""
    return np.append(state / max(float(np.linalg.norm(state)), 1e-12), np.float32(1))


def same_weights(stored: str | None, fingerprint: str) -> bool:
    """0.1.0 stored only the first half of today's fingerprint."""
    return stored in (fingerprint, fingerprint.partition("-")[0])


@dataclass(frozen=True)
class ModelIdentity:
    """What a calibrator was fitted for. `fingerprint` knows the weights wherever they lie; `model` is for people."""

    model: str
    fingerprint: str
    template: str
    precision: str

    def difference(self, loaded: "ModelIdentity") -> str | None:
        if not same_weights(self.fingerprint, loaded.fingerprint):
            return f"it was fitted for another model ({self.model}, weights {self.fingerprint})"
        for name in ("template", "precision"):
            if getattr(self, name) != getattr(loaded, name):
                return f"it was fitted for the {name} {getattr(self, name)}, not {getattr(loaded, name)}"
        return None


@dataclass(frozen=True)
class Calibrator:
    """Two logistic models: that the text holds an answer, and that the best span is right if it does."""

    identity: ModelIdentity
    answerable: Mapping[str, float]
    right: Mapping[str, float]
    threshold: float
    questions: int
    probe: str | None = None  # weights for `probe_inputs`, as little-endian float32 in base64
    least_answerable: float = 0.0  # a span must clear this threshold too, by the first model alone
    languages: tuple[str, ...] = ()  # other than English, in which its scores can be trusted

    def read_state(self, state: State | None) -> float:
        if self.probe is None or state is None:
            return 0.0
        weights = np.frombuffer(base64.b64decode(self.probe), "<f4")
        return float(weights @ probe_inputs(state[: len(weights) - 1]))  # 0.1.0 read only the first layer's part

    def with_probe(self, features: Features, state: State | None) -> Features:
        return {**features, "probe": self.read_state(state)}

    def to_dict(self) -> dict[str, Any]:
        values = dataclasses.asdict(self)
        values = {key: each for key, each in values.items() if each or key not in ("least_answerable", "languages")}
        return {**values.pop("identity"), **values}

    @classmethod
    def parse(cls, name: str, value: Any) -> "Calibrator":
        identity = [field.name for field in dataclasses.fields(ModelIdentity)]
        known = [*identity, "answerable", "right", "threshold", "questions", "probe", "least_answerable", "languages"]
        try:
            given = checks.mapping(name, value)
            checks.refuse_unknown(given, known, f"key of `{name}`")
            return cls(
                ModelIdentity(*(checks.text(f"{name}.{key}", given.get(key)) for key in identity)),
                _weights(f"{name}.answerable", given.get("answerable")),
                _weights(f"{name}.right", given.get("right")),
                checks.number(0, 1)(f"{name}.threshold", given.get("threshold")),
                checks.integer(1)(f"{name}.questions", given.get("questions")),
                None if given.get("probe") is None else _probe(f"{name}.probe", given["probe"]),
                checks.number(0, 1)(f"{name}.least_answerable", given.get("least_answerable", 0)),
                _languages(f"{name}.languages", given["languages"]) if given.get("languages") else (),
            )
        except InputError as error:
            raise InputError(f"{error} Remove `{name}`, and run `quoth calibrate` to write it anew.") from None


def pack_probe(weights: NDArray[np.floating]) -> str:
    return base64.b64encode(weights.astype("<f4").tobytes()).decode()


def _probe(name: str, value: Any) -> str:
    with contextlib.suppress(ValueError, TypeError):
        if np.isfinite(np.frombuffer(base64.b64decode(value, validate=True), "<f4")).all():
            return checks.text(name, value)
    raise checks.must_be(name, "numbers in base64", value)


def _languages(name: str, value: Any) -> tuple[str, ...]:
    return tuple(checks.text(name, each) for each in checks.items(name, value, 200))


def _weights(name: str, value: Any) -> dict[str, float]:
    """0.1.0 stored `in_part` as `in_sentence`, which it measured with other sentences and stems."""
    given = {"in_part" if key == "in_sentence" else key: each for key, each in checks.mapping(name, value).items()}
    checks.refuse_unknown(given, ("bias", *FEATURES), f"key of `{name}`")
    return {key: checks.number(-1e6, 1e6)(f"{name}.{key}", weight) for key, weight in given.items()}


def choose_calibrator(own: Calibrator | None, loaded: ModelIdentity) -> tuple[Calibrator | None, str]:
    """The calibrator to use, and a sentence for `info`. The owner's comes first, then one that ships with Quoth."""
    note = ""
    if own is not None:
        difference = own.identity.difference(loaded)
        if difference is None:
            return own, f"the owner's fit, on {own.questions} questions"
        note = f"; the owner's fit is not used: {difference}"
    for values in json.loads(resources.files(__package__).joinpath("fits.json").read_bytes()):
        shipped = Calibrator.parse("fits.json", values)
        difference = shipped.identity.difference(loaded)
        if difference is None:
            return shipped, f"the shipped fit, on {shipped.questions} questions{note}"
        if same_weights(shipped.identity.fingerprint, loaded.fingerprint):
            note += f"; the shipped fit is not used: {difference}"
    return None, f"none: scores are raw probabilities{note}"
