"""`quoth generate` and `quoth chat`, which stream to the terminal."""

import argparse
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from .. import checks
from ..errors import InputError
from ..options import GenerateOptions
from ..parsers.plain import decode_text
from . import common
from .terminal import note, printable

if TYPE_CHECKING:
    from ..runtime import Runtime

_FLAGS = ("max_new_tokens", "temperature", "top_p", "repetition_penalty", "seed", "stop")
_CUT_SHORT = {"length": "[Cut off. Raise --max-new-tokens for more.]", "loop": "[Stopped: it began to repeat itself.]"}


def register(commands: common.Commands) -> None:
    generate = common.add_command(commands, "generate", run_generate, "continue a raw prompt")
    generate.add_argument("prompt", help="the text to continue; - for standard input")
    chat = common.add_command(commands, "chat", run_chat, "chat with the model")
    chat.add_argument("message", nargs="?", help="one message; without it, each line of input is a turn")
    common.add_flags(chat, GenerateOptions, "system")
    for parser in (generate, chat):
        common.add_flags(parser, GenerateOptions, *_FLAGS)


def _show(runtime: "Runtime", prompt: str | list[dict[str, str]], arguments: argparse.Namespace) -> str:
    request, reply = runtime.parser.either(prompt, common.given(arguments, GenerateOptions)), ""
    for piece in runtime.stream(runtime.generate(request)):
        reply += piece.text
        print(
            printable(piece.text) if sys.stdout.isatty() else piece.text, end="\n" if piece.result else "", flush=True
        )
        if piece.result and piece.result.finish_reason in _CUT_SHORT:
            note(_CUT_SHORT[piece.result.finish_reason])
    return reply


def _text(name: str, argument: str) -> str:
    return checks.text(name, decode_text(sys.stdin.buffer.read(), "Standard input") if argument == "-" else argument)


def run_generate(arguments: argparse.Namespace) -> None:
    prompt = _text("prompt", arguments.prompt)
    _show(common.load_runtime(arguments), prompt, arguments)


def _turns() -> Iterator[str]:
    if sys.stdin.isatty():
        note("Type a message. Ctrl-D ends the chat.")
    while True:
        try:
            line = input("> " if sys.stdin.isatty() else "")
        except EOFError:
            return
        if line.strip():
            yield line


def run_chat(arguments: argparse.Namespace) -> None:
    turns = _turns() if arguments.message is None else [_text("message", arguments.message)]
    runtime = common.load_runtime(arguments)
    messages: list[dict[str, str]] = []
    for turn in turns:
        asked = [*messages, {"role": "user", "content": turn}]
        try:
            reply = _show(runtime, asked, arguments)
        except InputError as error:
            if not (messages and sys.stdin.isatty()):
                raise
            note(str(error))  # one bad turn should not end a conversation
        else:
            messages = [*asked, {"role": "assistant", "content": reply}]
