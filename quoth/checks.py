"""Checks for single JSON values. Each returns the clean value, or names the field and the fix."""

import dataclasses
import difflib
import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Generic, TypeVar

from .errors import InputError

T = TypeVar("T")
Schema = dict[str, Any]

INVISIBLE = "\ufeff\u200b\u2060"
_BLANK = re.compile(rf"[\s{INVISIBLE}]*+")
_KINDS = {list: "a list", tuple: "a list", dict: "an object", type(None): "null"}


@dataclass(frozen=True)
class Rule(Generic[T]):
    """A check, with the JSON Schema of what it accepts."""

    check: Callable[[str, Any], T]
    schema: Schema

    def __call__(self, name: str, value: Any) -> T:
        return self.check(name, value)


def rule(**schema: Any) -> Callable[[Callable[[str, Any], T]], Rule[T]]:
    return lambda check: Rule(check, schema)


def option(default: T, rule: Rule[Any], about: str = "") -> T:
    """Declares a dataclass's field, from which its check, its JSON Schema and its flag all come."""
    described = Rule(rule.check, rule.schema | {"description": about}) if about else rule
    return dataclasses.field(default=default, metadata={"rule": described})


def rules_of(kind: Any) -> dict[str, Rule[Any]]:
    return {field.name: field.metadata["rule"] for field in dataclasses.fields(kind) if field.metadata}


def describe(value: Any) -> str:
    """A short, printable account of a value that was received."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) and value.bit_length() > 80:
        return "a huge number"
    if isinstance(value, int | float | Decimal):
        return repr(value if isinstance(value, int) else float(value))
    if isinstance(value, str):
        return repr(value if len(value) <= 40 else value[:40] + "...")
    return _KINDS.get(type(value), f"a {type(value).__name__}")


def must_be(name: str, wanted: str, value: Any) -> InputError:
    return InputError(f"`{name}` must be {wanted}, but it is {describe(value)}.")


@rule(type="string")
def string(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise must_be(name, "a string", value)
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise InputError(
            f"`{name}` has a lone surrogate at position {error.start}: half of an emoji or another "
            "two-part UTF-16 character. Send the whole character, or remove it."
        ) from None
    return value


def is_blank(value: str) -> bool:
    return _BLANK.fullmatch(value) is not None


@rule(type="string", pattern=rf"[^\s{INVISIBLE}]")
def text(name: str, value: Any) -> str:
    """A string with something in it."""
    if value is None:
        raise InputError(f"`{name}` is missing. Send it as a string.")
    if is_blank(string(name, value)):
        raise InputError(f"`{name}` is blank. Send some text in it.")
    return str(value)


@rule(type="boolean")
def boolean(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise must_be(name, "true or false", value)
    return value


def mapping(name: str, value: Any) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise must_be(name, "an object", value)
    return value


def items(name: str, value: Any, most: int) -> list[Any]:
    """A list of 1 to `most` items."""
    if not isinstance(value, list | tuple):
        raise must_be(name, "a list", value)
    if not value:
        raise InputError(f"`{name}` is an empty list. Send at least one item.")
    if len(value) > most:
        raise InputError(f"`{name}` has {len(value):,} items, and the limit is {most:,}. Split the request.")
    return list(value)


def size(name: str, characters: int, limit: int, remedy: str) -> None:
    if characters > limit:
        raise InputError(f"`{name}` has {characters:,} characters, and the limit is {limit:,}. {remedy}")


def integer(least: int, most: int = 2**31) -> Rule[int]:
    bounds = f"of {least} or more" if most == 2**31 else f"from {least} to {most}"

    @rule(type="integer", minimum=least, maximum=most)
    def check(name: str, value: Any) -> int:
        whole = int(value) if isinstance(value, float) and value.is_integer() else value
        if isinstance(whole, bool) or not isinstance(whole, int) or whole < least:
            raise must_be(name, f"a whole number {bounds}", value)
        if whole > most:
            raise must_be(name, f"a whole number from {least} to {most}", value)
        return whole

    return check


def number(least: float, most: float, *, above: bool = False) -> Rule[float]:
    bounds = f"above {least:g} and at most {most:g}" if above else f"from {least:g} to {most:g}"

    @rule(type="number", **{"exclusiveMinimum" if above else "minimum": least}, maximum=most)
    def check(name: str, value: Any) -> float:
        valid = isinstance(value, int | float) and not isinstance(value, bool) and least <= value <= most
        if not valid or math.isnan(value) or (above and value == least):
            raise must_be(name, f"a number {bounds}", value)
        return float(value)

    return check


def choice(*options: str) -> Rule[str]:
    @rule(enum=list(options))
    def check(name: str, value: Any) -> str:
        if not isinstance(value, str) or value not in options:
            raise must_be(name, "one of " + ", ".join(f'"{option}"' for option in options), value)
        return value

    return check


def only(why: str, *accepted: Any) -> Rule[None]:
    """For an option that Quoth lacks: accepts its harmless defaults, which clients send unasked."""

    @rule(enum=[*accepted, None], description=f"Not supported: {why}.")
    def check(name: str, value: Any) -> None:
        if value not in accepted:
            raise InputError(f"`{name}` is not supported: {why}. Leave it out.")

    return check


def refuse_unknown(given: Iterable[Any], known: Collection[str], kind: str) -> None:
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(str(name)[:80], list(known), n=1, cutoff=0.62)
            fix = f"Did you mean `{close[0]}`?" if close else f"Remove it, or use one of: {', '.join(sorted(known))}."
            raise InputError(f"{describe(name)} is not a known {kind}. {fix}")
