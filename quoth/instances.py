"""Answers as an instance of a Pydantic model. Pydantic is the caller's, and is never imported here."""

import json
import weakref
from collections.abc import Mapping
from typing import Any, Protocol, Self

from .errors import InputError, ValidationError
from .json_schema import Mapper, Schema, spelt
from .results import TYPES, Answer

Row = dict[str, Answer]
Extracted = dict[str, Answer | list[Answer] | list[Row]]
_ANSWERS: dict[int, Any] = {}  # by an instance's id, since one cannot be hashed


class Model(Protocol):
    @classmethod
    def model_json_schema(cls) -> dict[str, Any]: ...

    @classmethod
    def model_validate_json(cls, json_data: str, /) -> Self: ...


def is_model(value: Any) -> bool:
    return isinstance(value, type) and hasattr(value, "model_json_schema")


def answers_of(instance: object) -> dict[str, Any]:
    """What `Quoth.extract` made an instance from, or one of its rows: each field's quote, score, page and boxes."""
    if id(instance) not in _ANSWERS:
        raise InputError(
            "`answers_of` takes what `Quoth.extract` returned for a model, or one of its rows, and no copy."
        )
    return dict(_ANSWERS[id(instance)])


def _value(answer: Answer, schema: Schema) -> Any:
    """An unclear value stays as its words, which validation then names."""
    members = [True, False] if schema.get("type") == "boolean" and "enum" not in schema else schema.get("enum", ())
    if answer.value is None or (schema.get("type") == "string" and answer.type in ("money", "number")):
        return " ".join(answer.answer.split())
    if members:
        return next(each for each in members if spelt(each) == answer.value)
    return answer.value["amount"] if isinstance(answer.value, dict) and answer.type in TYPES else answer.value


def _object(mapper: Mapper, schema: Schema, answers: Mapping[str, Any]) -> dict[str, Any]:
    """A blank leaves a field its default."""
    values = dict[str, Any]()
    for name, found in answers.items():
        own = mapper.resolved(name, schema["properties"][name])
        if isinstance(found, list):
            member = mapper.resolved(name, own["items"])
            kept = (each for each in found if not isinstance(each, Answer) or each.answer)
            values[name] = [_value(e, member) if isinstance(e, Answer) else _object(mapper, member, e) for e in kept]
        elif found.answer or name in schema.get("required", ()):
            values[name] = _value(found, own) if found.answer else None
    return values


def _remember(instance: Any, answers: Mapping[str, Any]) -> None:
    """Under the names of its attributes, which an alias may differ from."""
    fields = getattr(type(instance), "model_fields", {})
    names = {str(each.validation_alias or each.alias or name): name for name, each in fields.items()}
    _ANSWERS[id(instance)] = {names.get(name, name): each for name, each in answers.items()}
    weakref.finalize(instance, _ANSWERS.pop, id(instance), None)
    for name, found in _ANSWERS[id(instance)].items():
        rows = getattr(instance, name, None)
        if isinstance(found, list) and isinstance(rows, list | tuple) and len(rows) == len(found):
            for row, own in zip(rows, found, strict=True):
                if isinstance(own, dict) and is_model(type(row)):
                    _remember(row, own)


def _fault(error: Mapping[str, Any]) -> str:
    at = "".join(f"[{each}]" if isinstance(each, int) else f".{each}" for each in error["loc"]).lstrip(".")
    if error["input"] is None:
        return f"`{at}` was not found. If it may be absent, add `| None` to its type."
    return f"`{at}` is {error['input']!r}: {error['msg']}." if at else f"{error['msg']}."


def instance_of(model: type[Model], schema: Schema, answers: Extracted) -> Any:
    mapper = Mapper(schema)
    try:
        instance = model.model_validate_json(json.dumps(_object(mapper, mapper.resolved("fields", schema), answers)))
    except ValueError as error:
        if not hasattr(error, "errors"):
            raise
        faults = " ".join(map(_fault, error.errors()[:5]))
        raise ValidationError(f"The document gives no valid {model.__name__}. {faults}", answers) from error
    _remember(instance, answers)
    return instance
