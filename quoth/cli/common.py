"""The flags that several commands share."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from ..results import Answer

if TYPE_CHECKING:
    from ..runtime import Runtime

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
_ANSWER_FLAGS = ("top_k", "handle_impossible_answer", "min_score", "max_answer_len", "max_windows")


def add_command(
    commands: Commands, name: str, run: Callable[[argparse.Namespace], int | None], summary: str, *, model: bool = True
) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
    parser.set_defaults(run=run)
    if model:
        parser.add_argument(
            "--model",
            help="a Hub id, a folder or a settings file (default: ./quoth.json, or else SmolLM2-1.7B-Instruct)",
        )
    return parser


def positive(value: str) -> int:
    if not value.isdecimal() or int(value) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number of 1 or more, but it is {value!r}")
    return int(value)


def add_answer_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--handle-impossible-answer",
        action=argparse.BooleanOptionalAction,
        help='allow the reply "not in the text"',
    )
    parser.add_argument("--min-score", type=float, metavar="P", help='below this score, reply "not in the text"')
    parser.add_argument("--max-answer-len", type=positive, metavar="TOKENS", help="the longest answer (default: 64)")
    parser.add_argument(
        "--max-windows",
        type=lambda value: value if value == "all" else positive(value),
        metavar="N|all",
        help="how many parts of a long text to read",
    )


def answer_parameters(arguments: argparse.Namespace) -> dict[str, Any]:
    return {"top_k": 1, "reply": "object"} | given(arguments, _ANSWER_FLAGS)


def given(arguments: argparse.Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name, None)) is not None}


def model_path(arguments: argparse.Namespace) -> str | None:
    if arguments.model:
        os.environ.pop("QUOTH_MODEL", None)  # the flag is the more particular wish
        return str(arguments.model)
    return "." if Path("quoth.json").is_file() else None


def load_runtime(arguments: argparse.Namespace) -> "Runtime":
    from ..model.compat import hide_weights_progress
    from ..runtime import Runtime

    hide_weights_progress()
    return Runtime(model_path(arguments), {})


def no_answer_words(answer: Answer) -> str:
    return "not in the parts read" if answer.windows.read < answer.windows.total else "not in the text"


def windows_words(answer: Answer) -> str | None:
    windows = answer.windows
    return f"read {windows.read} of {windows.total} parts" if windows.read < windows.total else None
