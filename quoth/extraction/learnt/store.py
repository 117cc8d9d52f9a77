"""What was learnt, as a folder.

`learnt.json` has the fields, and each one's weights by the names of their features. `weights.safetensors` has those of
hashed words, by their hashes.
"""

import dataclasses
import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from ...errors import LoadError
from ...options import Habits
from ...settings import LEARNT_INDEX, LEARNT_WEIGHTS
from ..layout.tokens import Floats
from ..tables.reading import LearntTable
from .boundaries import BoundaryScorer, Linear
from .candidates import SPAN_FEATURES
from .choices import SAID_FEATURES, WHICH_FEATURES, Classifier, LearntChoice, LearntChoices
from .expander import EXPANSION_FEATURES
from .migration import with_names
from .model import Acceptance, Learnt, LearntField
from .reranker import CHOICE_FEATURES, Reranker
from .segment_ranker import SEGMENT_FEATURES, SegmentRanker
from .span_ranker import SpanRanker

FORMAT_VERSION, _FIRST_WITH_NAMES = 5, 3
_ABOUT = ("name", "question", "row", "present", "reads", "members", "kind", "many", "presence", "needs_day")
_OF_SPAN_RANKER = ("cue_weight", "absent", "longest")
_OF_CLASSIFIER = ("support", "document", "usual")
_SIDES = ("starts", "stops")
_REMEDY = "Copy the whole folder again, or run `quoth train` again."
Json = dict[str, Any]
Arrays = dict[str, Any]


def _inputs(features: Sequence[str]) -> dict[str, Sequence[str]]:
    """Of each of a reranker's models."""
    return {"rank": features} | dict.fromkeys(("answerable", "right", "also"), (*features, *CHOICE_FEATURES))


def _named(weights: Floats, features: Sequence[str]) -> dict[str, float]:
    return dict(zip(features, weights.tolist(), strict=True))


def _write_reranker(reranker: Reranker, features: Sequence[str]) -> Json:
    return {model: _named(getattr(reranker, model), inputs) for model, inputs in _inputs(features).items()}


def _write_field(field: LearntField, arrays: Arrays) -> Json:
    written = {key: getattr(field, key) for key in _ABOUT}
    written["passages"] = _write_reranker(field.passages, SEGMENT_FEATURES)
    written["expansion"] = _named(field.expansion, EXPANSION_FEATURES)
    if field.spans:
        written["spans"] = _write_reranker(field.spans, SPAN_FEATURES)
    if ranker := field.span_ranker:
        written["span_ranker"] = {name: getattr(ranker, name) for name in _OF_SPAN_RANKER}
        arrays |= {f"{field.row}.spans.keys": ranker.keys, f"{field.row}.spans.weights": ranker.weights}
    if scorer := field.boundaries:
        written["boundaries"] = {"length_mean": scorer.length_mean, "length_spread": scorer.length_spread}
        for side in _SIDES:
            linear: Linear = getattr(scorer, side)
            written["boundaries"][f"{side}_bias"] = linear.bias
            arrays |= {f"{field.row}.{side}.keys": linear.keys, f"{field.row}.{side}.weights": linear.weights}
    return written


def _write_ranker(ranker: SegmentRanker | None, prefix: str) -> Arrays:
    return {f"{prefix}.{name}": each for name, each in vars(ranker).items()} if ranker else {}


def _write_choices(choices: LearntChoices, arrays: Arrays) -> Json:
    arrays |= _write_ranker(choices.ranker, "choices")
    classifiers = []
    for row, each in enumerate(choices.classifiers):
        arrays |= {f"choices.{row}.{name}": getattr(each, name) for name in _OF_CLASSIFIER}
        said, which = _named(each.said, SAID_FEATURES), _named(each.which, WHICH_FEATURES)
        classifiers.append({"choices": each.choices, "said": said, "which": which})
    return {"fields": [vars(each) for each in choices.fields], "classifiers": classifiers}


def save(folder: Path, learnt: Learnt | None, **notes: Any) -> None:
    """`notes` go into the index, beside the fields."""
    arrays = _write_ranker(learnt.segment_ranker if learnt else None, "segments")
    fields = [_write_field(field, arrays) for field in learnt.fields] if learnt else []
    choices = _write_choices(learnt.choices, arrays) if learnt and learnt.choices else None
    content = safetensors.numpy.save({name: np.ascontiguousarray(each) for name, each in arrays.items()})
    index = {"version": FORMAT_VERSION, "weights_sha256": hashlib.sha256(content).hexdigest()}
    index |= {"fields": fields, "languages": learnt and learnt.languages}
    if learnt:
        index |= {"habits": vars(learnt.habits), "familiarity": learnt.familiarity}
        index |= {"acceptance": learnt.acceptance and vars(learnt.acceptance)}
        index |= {"choices": choices, "tables": [vars(each) for each in learnt.tables]}
    folder.mkdir(exist_ok=True)
    (folder / LEARNT_WEIGHTS).write_bytes(content)
    (folder / LEARNT_INDEX).write_text(json.dumps(index | notes, indent=1, ensure_ascii=False) + "\n", "utf-8")


def read_index(folder: Path) -> dict[str, Any]:
    try:
        index = dict(json.loads((folder / LEARNT_INDEX).read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise LoadError(f"{folder / LEARNT_INDEX} cannot be read ({error}). {_REMEDY}") from None
    if index.get("version") not in range(1, FORMAT_VERSION + 1):
        raise LoadError(
            f"{folder / LEARNT_INDEX} is of version {index.get('version')}, and this Quoth reads up to "
            f"{FORMAT_VERSION}. Upgrade Quoth."
        )
    return index


def _in_order(weights: Mapping[str, float], features: Sequence[str]) -> Floats:
    """A feature that the model was not fitted with weighs nothing."""
    if unknown := sorted(weights.keys() - set(features)):
        raise ValueError(f"it weighs `{unknown[0]}`, a feature that only a newer Quoth may have")
    return np.asarray_chkfinite([float(weights.get(name, 0)) for name in features])


def _read_reranker(stored: Json, features: Sequence[str]) -> Reranker:
    return Reranker(**{model: _in_order(stored[model], inputs) for model, inputs in _inputs(features).items()})


def _read_field(stored: Json, arrays: Arrays) -> LearntField:
    field = LearntField(
        **{key: stored[key] for key in _ABOUT if key in stored},
        passages=_read_reranker(stored["passages"], SEGMENT_FEATURES),
        expansion=_in_order(stored["expansion"], EXPANSION_FEATURES),
    )
    if "spans" not in stored:
        return field
    field = dataclasses.replace(field, spans=_read_reranker(stored["spans"], SPAN_FEATURES))
    if numbers := stored.get("span_ranker"):
        keys, weights = (arrays[f"{field.row}.spans.{name}"] for name in ("keys", "weights"))
        ranker = SpanRanker(
            keys, weights, float(numbers["cue_weight"]), float(numbers["absent"]), int(numbers["longest"])
        )
        field = dataclasses.replace(field, span_ranker=ranker)
        if "boundaries" not in stored:
            return field
    numbers = {name: float(each) for name, each in stored["boundaries"].items()}
    starts, stops = (
        Linear(arrays[f"{field.row}.{side}.keys"], arrays[f"{field.row}.{side}.weights"], numbers[f"{side}_bias"])
        for side in _SIDES
    )
    scorer = BoundaryScorer(starts, stops, numbers["length_mean"], numbers["length_spread"])
    return dataclasses.replace(field, boundaries=scorer)


def _read_ranker(arrays: Arrays, prefix: str) -> SegmentRanker:
    return SegmentRanker(**{each.name: arrays[f"{prefix}.{each.name}"] for each in dataclasses.fields(SegmentRanker)})


def _read_choices(stored: Json, arrays: Arrays) -> LearntChoices:
    classifiers = [
        Classifier(
            tuple(each["choices"]),
            **{name: arrays[f"choices.{row}.{name}"] for name in _OF_CLASSIFIER},
            said=_in_order(each["said"], SAID_FEATURES),
            which=_in_order(each["which"], WHICH_FEATURES),
        )
        for row, each in enumerate(stored["classifiers"])
    ]
    return LearntChoices(
        [LearntChoice(**each) for each in stored["fields"]], _read_ranker(arrays, "choices"), classifiers
    )


def _read_table(stored: Json) -> LearntTable:
    def weights(by_hash: Json) -> dict[int, float]:
        return {int(key): float(each) for key, each in by_hash.items()}

    columns = {name: weights(each) for name, each in stored["columns"].items()}
    return LearntTable(stored["name"], stored["question"], columns, weights(stored["rows"]))


def load(folder: Path) -> Learnt | None:
    index = read_index(folder)
    content = (folder / LEARNT_WEIGHTS).read_bytes() if (folder / LEARNT_WEIGHTS).is_file() else b""
    if hashlib.sha256(content).hexdigest() != index.get("weights_sha256"):
        raise LoadError(f"{folder / LEARNT_WEIGHTS} is missing, damaged, or from another training. {_REMEDY}")
    try:
        stored, arrays = index["fields"], safetensors.numpy.load(content)
        if index["version"] < _FIRST_WITH_NAMES:
            stored, arrays = with_names(stored, arrays)
        tables = [_read_table(each) for each in index.get("tables", ())]
        if not (arrays or tables):
            return None
        fields, habits = [_read_field(each, arrays) for each in stored], Habits(**index.get("habits", {}))
        acceptance = Acceptance(**given) if (given := index.get("acceptance")) else None
        familiarity = float(index.get("familiarity", 0))
        ranker = _read_ranker(arrays, "segments") if fields else None
        choices = _read_choices(index["choices"], arrays) if index.get("choices") else None
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise LoadError(f"{folder / LEARNT_INDEX} has a field that cannot be read ({error}). {_REMEDY}") from None
    return Learnt(ranker, fields, index.get("languages"), habits, acceptance, familiarity, choices, tables)
