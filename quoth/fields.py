"""Fields: named questions, each with its own kind of answer."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import resources
from typing import Any, NamedTuple

from . import checks
from .errors import InputError
from .json_schema import fields_of_schema, is_schema
from .options import ANSWER_CHECKS

MAX_FIELDS, MAX_NAME_LENGTH, MAX_COLUMNS, MAX_CHECKS, MAX_TERMS = 512, 1000, 64, 8, 16
OWN_OPTIONS = ("type", "many", "choices")
READY_SETS = ("invoice", "receipt", "contract")
_NUMERIC = ("money", "number")
_A_CHECK = '{"sum": ["net", "tax"]}'


class Check(NamedTuple):
    """What a field must equal. A term names a field, or a column as `table.column`."""

    terms: tuple[str, ...]
    minus: tuple[str, ...] = ()
    is_product: bool = False

    def to_json(self) -> dict[str, list[str]]:
        return {"product" if self.is_product else "sum": [*self.terms]} | (
            {"minus": [*self.minus]} if self.minus else {}
        )

    def __str__(self) -> str:
        return " - ".join([(" * " if self.is_product else " + ").join(self.terms), *self.minus])


@dataclass(frozen=True)
class Field:
    question: str
    type: str | None = None
    many: bool | None = None
    choices: tuple[str, ...] | None = None
    columns: tuple[tuple[str, "Field"], ...] = ()  # of a table. Fields are hashed, so not a dict
    checks: tuple[Check, ...] = ()

    @property
    def parameters(self) -> dict[str, Any]:
        return {name: value for name in OWN_OPTIONS if (value := getattr(self, name)) is not None}

    @property
    def is_quote(self) -> bool:
        """As against a choice or a table."""
        return not (self.choices or self.columns)

    def to_json(self) -> str | dict[str, Any]:
        parts = {
            "columns": {n: each.to_json() for n, each in self.columns},
            "checks": [c.to_json() for c in self.checks],
        }
        own = self.parameters | ({"choices": [*self.choices]} if self.choices else {})
        own |= {key: each for key, each in parts.items() if each}
        return {"question": self.question, **own} if own else self.question


def plain(wording: str) -> str:
    """The same for two spellings of a name or a question."""
    return " ".join(wording.casefold().replace("_", " ").split()).rstrip("?. ")


def _terms(at: str, value: Any) -> tuple[str, ...]:
    given = checks.items(at, [value] if isinstance(value, str) else value, MAX_TERMS)
    return tuple(checks.text(f"{at}[{index}]", each) for index, each in enumerate(given))


def _check(at: str, value: Any) -> Check:
    if not isinstance(value, Mapping):
        raise checks.must_be(at, f"an object such as {_A_CHECK}", value)
    checks.refuse_unknown(value, ("sum", "product", "minus"), f"key of `{at}`")
    if len(kinds := [key for key in ("sum", "product") if value.get(key) is not None]) != 1:
        raise InputError(f"`{at}` must have either `sum` or `product`, as in {_A_CHECK}.")
    minus = () if value.get("minus") is None else _terms(f"{at}.minus", value["minus"])
    return Check(_terms(f"{at}.{kinds[0]}", value[kinds[0]]), minus, kinds == ["product"])


def _checks(at: str, value: Any) -> tuple[Check, ...]:
    if not isinstance(value, list | tuple):
        return (_check(at, value),)
    return tuple(_check(f"{at}[{index}]", each) for index, each in enumerate(checks.items(at, value, MAX_CHECKS)))


def _column(at: str, value: Any) -> Field:
    if isinstance(value, Mapping) and (value.get("columns") is not None or value.get("many") is True):
        raise InputError(f"`{at}` is a column, whose cells hold one answer each. Take `many` and `columns` out of it.")
    if (column := parse_field(at, value)).type == "passage":
        raise InputError(f"`{at}` is a column, which gives whole cells already. Take `type` out of it.")
    return column


def _columns(at: str, value: Any) -> tuple[tuple[str, Field], ...]:
    columns = {name: _column(f"{at}.{name}", each) for name, each in _names(at, value, MAX_COLUMNS).items()}
    for name in columns:
        check_terms(at, name, columns)
    return tuple(columns.items())


def parse_field(at: str, value: Any) -> Field:
    if isinstance(value, str):
        return Field(checks.text(at, value))
    if not isinstance(value, Mapping):
        raise checks.must_be(at, 'a question, or an object with "question"', value)
    rules: dict[str, Any] = {name: ANSWER_CHECKS[name] for name in OWN_OPTIONS} | {
        "columns": _columns,
        "checks": _checks,
    }
    checks.refuse_unknown(value, ("question", *rules), f"key of `{at}`")
    own = {name: rule(f"{at}.{name}", value[name]) for name, rule in rules.items() if value.get(name) is not None}
    field = Field(checks.text(f"{at}.question", value.get("question")), **own)
    if field.columns and (other := next((name for name in own if name not in ("columns", "many")), None)):
        raise InputError(f"`{at}` is a table, so `{other}` belongs to one of its `columns`. Move it there.")
    if field.choices and field.type not in (None, "text"):
        raise InputError(f"`{at}` has both `choices` and a `type`. Keep one.")
    if field.checks and (field.type not in _NUMERIC or field.many):
        raise InputError(
            f'`{at}` has `checks`, which are for one figure. Set `type` to "money" or "number", with no `many`.'
        )
    return field


def _figures(fields: Mapping[str, Field]) -> Iterator[str]:
    for name, field in fields.items():
        yield from [name] if field.type in _NUMERIC else ()
        yield from (f"{name}.{column}" for column, each in field.columns if each.type in _NUMERIC)


def check_terms(at: str, name: str, fields: Mapping[str, Field]) -> None:
    """Those of one field's checks must name other figures."""
    figures = [each for each in _figures(fields) if each != name] if fields[name].checks else []
    for term in (term for check in fields[name].checks for term in (*check.terms, *check.minus)):
        if term not in figures:
            known = f"Name one of: {', '.join(figures[:20])}." if figures else "Add one of that name."
            raise InputError(
                f"`{at}.{name}.checks` names {checks.describe(term)}, and no other field beside it of the `type` "
                f'"money" or "number" has that name. {known}'
            )


def _names(at: str, value: Any, most: int) -> Mapping[str, Any]:
    if not isinstance(value, Mapping) or not 0 < len(value) <= most:
        raise checks.must_be(at, f'an object of 1 to {most} names, such as {{"total": "What is due?"}}', value)
    for name in value:
        if not isinstance(name, str) or checks.is_blank(checks.string(at, name)) or len(name) > MAX_NAME_LENGTH:
            raise checks.must_be(f"a name in {at}", f"some text of at most {MAX_NAME_LENGTH:,} characters", name)
    return value


def named(at: str, value: Any) -> Mapping[str, Any]:
    """Of an object of fields, a JSON Schema or a ready set's name. What the names stand for is left unchecked."""
    if isinstance(value, str):
        if value not in READY_SETS:
            raise checks.must_be(at, f"an object of names, or the name of a ready set ({', '.join(READY_SETS)})", value)
        value = json.loads(resources.files(__package__).joinpath(f"presets/{value}.fields.json").read_bytes())
    return _names(at, fields_of_schema(at, value) if is_schema(value) else value, MAX_FIELDS)


@checks.rule(type="object")
def parse_fields(at: str, value: Any) -> dict[str, Field]:
    fields = {name: parse_field(f"{at}.{name}", each) for name, each in named(at, value).items()}
    for name in fields:
        check_terms(at, name, fields)
    return fields
