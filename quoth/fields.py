"""Fields: named questions, each with its own kind of answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from . import checks
from .options import ANSWER_CHECKS

MAX_FIELDS, MAX_NAME_LENGTH = 512, 1000
OWN_OPTIONS = ("type", "many")


@dataclass(frozen=True)
class Field:
    question: str
    type: str | None = None
    many: bool | None = None

    @property
    def parameters(self) -> dict[str, Any]:
        return {name: value for name in OWN_OPTIONS if (value := getattr(self, name)) is not None}

    def to_json(self) -> str | dict[str, Any]:
        return {"question": self.question, **self.parameters} if self.parameters else self.question


def plain(wording: str) -> str:
    """The same for two spellings of a name or a question."""
    return " ".join(wording.casefold().replace("_", " ").split()).rstrip("?. ")


def parse_field(at: str, value: Any) -> Field:
    if isinstance(value, str):
        return Field(checks.text(at, value))
    if not isinstance(value, Mapping):
        raise checks.must_be(at, 'a question, or an object with "question"', value)
    checks.refuse_unknown(value, ("question", *OWN_OPTIONS), f"key of `{at}`")
    given = (name for name in OWN_OPTIONS if value.get(name) is not None)
    own = {name: ANSWER_CHECKS[name](f"{at}.{name}", value[name]) for name in given}
    return Field(checks.text(f"{at}.question", value.get("question")), **own)


def named(at: str, value: Any) -> Mapping[str, Any]:
    """Checks the names, and leaves what they stand for unchecked."""
    if not isinstance(value, Mapping) or not 0 < len(value) <= MAX_FIELDS:
        raise checks.must_be(at, f'an object of 1 to {MAX_FIELDS} names, such as {{"total": "What is due?"}}', value)
    for name in value:
        if not isinstance(name, str) or checks.is_blank(checks.string(at, name)) or len(name) > MAX_NAME_LENGTH:
            raise checks.must_be(f"a name in {at}", f"some text of at most {MAX_NAME_LENGTH:,} characters", name)
    return value


@checks.rule(type="object")
def parse_fields(at: str, value: Any) -> dict[str, Field]:
    return {name: parse_field(f"{at}.{name}", each) for name, each in named(at, value).items()}
