"""A JSON Schema as fields: each property is one, and its description is the question."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any

from . import checks
from .errors import InputError

YES, NO = "yes", "no"
_OF_FORMAT = {name: name for name in ("date", "duration", "iban", "money", "number", "passage")} | {"decimal": "number"}
_NO_FORMAT = {"date-time": "a date", "time": "a string", "binary": "a string", "byte": "a string"}
_MONEY = re.compile(
    r"(?i)\b(?:amount|(?:sub)?total|price|cost|fee|tax|vat|due|balance|net|gross|paid|discount|salary|rent|much)\b"
)
_NO_MONEY = re.compile(r"(?i)%|\b(?:percent\w*|rate|many|count|number|quantity|weight|hours|days)\b")
_DEEPEST, _MOST_PROPERTIES, _MOST_STEPS = 16, 512, 10_000
Schema = Mapping[str, Any]


def is_schema(value: Any) -> bool:
    """Fields may be named `type` and `properties` too, but those have questions."""
    if not isinstance(value, Mapping):
        return False
    parts = [value.get("properties"), value.get("items") if value.get("type") == "array" else None]
    is_reference = isinstance(value.get("$ref"), str) and value["$ref"].startswith("#")
    return is_reference or any(
        isinstance(each, Mapping) and not isinstance(each.get("question"), str) for each in parts
    )


def _refusal(at: str, what: str, fix: str) -> InputError:
    return InputError(f"`{at}` {what}, which Quoth cannot fill. {fix}")


def spelt(value: Any) -> str:
    """A member of an enum, as a choice."""
    return value if isinstance(value, str) else (NO, YES)[value] if isinstance(value, bool) else json.dumps(value)


class Mapper:
    def __init__(self, root: Schema, most_steps: float = math.inf) -> None:
        self._root, self._most_steps, self._steps = root, most_steps, 0

    def _referred(self, at: str, reference: Any) -> Any:
        found: Any = self._root if isinstance(reference, str) and reference.startswith("#") else None
        for key in reference.split("/")[1:] if found else ():
            found = found.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(found, Mapping) else None
        if found is None:
            raise InputError(
                f"`{at}` refers to {checks.describe(reference)}, which this schema lacks. Put it in `$defs`."
            )
        return found

    def resolved(self, at: str, given: Any, depth: int = 0) -> dict[str, Any]:
        """With its reference followed, and without null, since any field may be absent."""
        self._steps += 1
        if self._steps > self._most_steps:
            raise InputError(f"`{at}`: this schema is too large once its references are followed. Split it.")
        if depth > _DEEPEST:
            raise _refusal(at, "refers to itself", "Write it out.")
        schema = dict(checks.mapping(at, given))
        if "$ref" in schema:
            return self.resolved(at, self._referred(at, schema.pop("$ref")), depth + 1) | schema
        if isinstance(schema.get("type"), list):
            schema["anyOf"] = [{"type": each} for each in schema.pop("type")]
        if key := next((key for key in ("anyOf", "oneOf", "allOf") if key in schema), None):
            members = checks.items(f"{at}.{key}", schema.pop(key), _MOST_PROPERTIES)
            members = [each for each in members if not (isinstance(each, Mapping) and each.get("type") == "null")]
            return self._one_of(at, members, depth) | schema
        return schema | ({"enum": [schema["const"]]} if "const" in schema else {})

    def _one_of(self, at: str, members: list[Any], depth: int) -> dict[str, Any]:
        if len(members) == 1:
            return self.resolved(at, members[0], depth + 1)
        options = [self.resolved(at, each, max(depth + 1, _DEEPEST - 1)) for each in members]
        if options and all(isinstance(each.get("enum"), list) for each in options):
            return {"enum": [member for each in options for member in each["enum"]]}
        kinds = {str(each.get("type")) for each in options}
        if "number" in kinds and kinds <= {"number", "integer", "string"}:  # as Pydantic writes a Decimal
            return {"type": "number"}
        raise _refusal(at, "may be one of several types", "Give it one.")

    def _kind(self, at: str, schema: Schema, wording: str) -> dict[str, Any]:
        kind, form = schema.get("type", "string"), str(schema.get("format"))
        if "enum" in schema:
            members = checks.items(f"{at}.enum", schema["enum"], _MOST_PROPERTIES)
            return {"choices": [spelt(each) for each in members if each is not None]}
        if kind == "boolean":
            return {"choices": [YES, NO]}
        if kind == "object" or "properties" in schema:
            raise _refusal(at, "is an object", "Make each of its properties a field, or make it a list for rows.")
        if kind not in ("string", "number", "integer"):
            raise _refusal(
                at,
                "is a list within a list" if kind == "array" else f"has the type {checks.describe(kind)}",
                "Leave it out.",
            )
        if form in _NO_FORMAT:
            raise _refusal(at, f"has the format {form}", f"Make it {_NO_FORMAT[form]}.")
        if form in _OF_FORMAT:
            return {"type": _OF_FORMAT[form]}
        is_money = kind == "number" and _MONEY.search(wording) and not _NO_MONEY.search(wording)
        return {} if kind == "string" else {"type": "money" if is_money else "number"}

    def _field(self, at: str, name: str, given: Any, *, is_column: bool) -> dict[str, Any]:
        schema, words = self.resolved(at, given), re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", str(name)).lower()
        is_list = schema.get("type") == "array"
        if is_list and (is_column or not isinstance(schema.get("items"), Mapping)):
            what = "is a list within a row" if is_column else "is a list with no one type of `items`"
            raise _refusal(at, what, "Make it a string." if is_column else "Give it one.")
        member = self.resolved(at, schema["items"]) if is_list else schema
        usual = (
            f"Is it true: {words}?"
            if member.get("type") == "boolean"
            else f"What {'are' if is_list else 'is'} the {words}?"
        )
        question = checks.text(f"{at}.description", schema.get("description") or usual)
        field = {"question": question, "checks": schema.get("checks")}
        if is_list and "properties" in member:
            return field | {"columns": self.fields(at, member, is_row=True)}
        return field | self._kind(at, member, f"{words} {question}") | ({"many": True} if is_list else {})

    def fields(self, at: str, schema: Schema, *, is_row: bool = False) -> dict[str, Any]:
        properties = schema.get("properties")
        if not isinstance(properties, Mapping) or not 0 < len(properties) <= _MOST_PROPERTIES:
            raise InputError(
                f"`{at}` is a JSON Schema, so it must be an object with 1 to {_MOST_PROPERTIES} `properties`."
            )
        return {name: self._field(f"{at}.{name}", name, each, is_column=is_row) for name, each in properties.items()}


def fields_of_schema(at: str, schema: Schema) -> dict[str, Any]:
    """As a person would write them."""
    mapper = Mapper(schema, _MOST_STEPS)
    return mapper.fields(at, mapper.resolved(at, schema))
