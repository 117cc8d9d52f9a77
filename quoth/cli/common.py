"""The flags that several commands share."""

import argparse
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from ..checks import rules_of
from ..errors import InputError
from ..fields import READY_SETS, Field, parse_fields
from ..options import AnswerOptions
from ..results import Answer
from .terminal import note

if TYPE_CHECKING:
    from ..evaluation.data import Example
    from ..runtime import Runtime

FIELDS_MODEL = "deepset/roberta-base-squad2"  # the most often right over the business sets, in a small sample
UNLIKELY = "there is probably no answer"
Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def add_command(
    commands: Commands,
    name: str,
    run: Callable[[argparse.Namespace], int | None],
    summary: str,
    *,
    model: bool = True,
    default: str = "SmolLM2-1.7B-Instruct",
) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
    parser.set_defaults(run=run)
    if model:
        parser.add_argument(
            "--model",
            help=f"a Hub id, a folder or a settings file (default: ./quoth.json, or else {default})",
        )
    return parser


def positive(value: str) -> int:
    if not value.isdecimal() or int(value) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number of 1 or more, but it is {value!r}")
    return int(value)


# How argparse takes an option: by its name, or else by its JSON type.
_FLAG_FORMS: dict[str, dict[str, Any]] = {
    "max_windows": {"type": lambda value: value if value == "all" else positive(value), "metavar": "N|all"},
    "stop": {"action": "append", "metavar": "TEXT"},
    "choices": {"type": lambda value: [each.strip() for each in value.split(",")], "metavar": "A,B"},
    "seed": {"type": int, "metavar": "N"},
    "integer": {"type": positive, "metavar": "N"},
    "number": {"type": float, "metavar": "X"},
    "string": {"metavar": "TEXT"},
    "boolean": {"action": argparse.BooleanOptionalAction},
}


def add_flags(parser: argparse.ArgumentParser, kind: Any, *names: str) -> None:
    """Flags for the options of these names, as the dataclass `kind` declares them."""
    for name in names:
        schema, default = rules_of(kind)[name].schema, getattr(kind, name)
        about = schema["description"] + (f" (default: {default})" if default else "")
        form = {"choices": schema["enum"]} if "enum" in schema else _FLAG_FORMS.get(name) or _FLAG_FORMS[schema["type"]]
        parser.add_argument("--" + name.replace("_", "-"), help=about, **form)


def given(arguments: argparse.Namespace, kind: Any) -> dict[str, Any]:
    return {name: value for name in rules_of(kind) if (value := getattr(arguments, name, None)) is not None}


def add_answer_flags(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, AnswerOptions, "handle_impossible_answer", "min_score", "max_answer_len", "max_windows")


def answer_parameters(arguments: argparse.Namespace) -> dict[str, Any]:
    """A list comes only if a flag asks for one, whatever the settings say."""
    flags = given(arguments, AnswerOptions)
    return ({} if flags.get("many") else {"top_k": 1}) | {"reply": "object"} | flags


def model_path(arguments: argparse.Namespace) -> str | None:
    if arguments.model:
        os.environ.pop("QUOTH_MODEL", None)  # the flag is the more particular wish
        return str(arguments.model)
    return "." if Path("quoth.json").is_file() else getattr(arguments, "default_model", None)


def default_for(fields: Mapping[str, Field] | None) -> str | None:
    """Only a causal model can judge a choice. None is the default one."""
    return None if any(each.choices for each in (fields or {}).values()) else FIELDS_MODEL


def add_fields_flag(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--fields",
        type=Path,
        metavar="FILE",
        help=f"names and questions in JSON, a JSON Schema, or one of {', '.join(READY_SETS)} (default: the model's)",
    )


def given_fields(arguments: argparse.Namespace, labels: Sequence[Path] = ()) -> Mapping[str, Field] | None:
    """Those of `--fields`, or else of any reviews among the `labels`, or else of the settings."""
    from ..annotations.store import Store, is_store
    from ..files.fields import read_fields
    from ..model.source import resolve

    if not arguments.fields:
        reviewed = {name: each for file in filter(is_store, labels) for name, each in Store(file).fields().items()}
        return reviewed or resolve(model_path(arguments), {}).fields
    content = read_fields(arguments.fields)
    try:
        return parse_fields("fields", content)
    except InputError as error:
        raise InputError(f"{arguments.fields}: {error}") from None


def read_labels(
    files: Sequence[Path], fields: Mapping[str, Field] | None, locale: str | None, *, to_learn: bool = False
) -> "list[Example]":
    from ..evaluation.labels import load_labels

    labels = load_labels(files, fields, locale, to_learn=to_learn)
    for problem in labels.problems:
        note(problem)
    return labels.examples


def load_runtime(arguments: argparse.Namespace, *, weights: bool = True) -> "Runtime":
    from ..runtime import Runtime

    return Runtime(model_path(arguments), {}, weights=weights, quiet=True)


def no_answer_words(answer: Answer) -> str:
    return "not in the parts read" if answer.windows.read < answer.windows.total else "not in the text"


def windows_words(answer: Answer) -> str | None:
    windows = answer.windows
    return f"read {windows.read} of {windows.total} parts" if windows.read < windows.total else None
