"""`quoth prompt`: what the model reads for a question or a chat."""

import argparse
import json
import sys

from .. import checks
from ..errors import InputError
from ..options import AnswerOptions, GenerateOptions
from ..requests import Question
from . import common
from .finding import file_named, read_to_ask, warned
from .terminal import note, printable


def register(commands: common.Commands) -> None:
    parser = common.add_command(commands, "prompt", run, "show the exact prompt for a question or a chat")
    parser.add_argument("text", help="a question about the file; without a file, a chat's message")
    parser.add_argument("file", nargs="?", help="as for `quoth ask`; - for standard input")
    parser.add_argument("--json", action="store_true", help="list every window's prompt, with its tokens and ids")
    common.add_flags(parser, AnswerOptions, "mode", "type", "max_windows")
    common.add_flags(parser, GenerateOptions, "system")


def run(arguments: argparse.Namespace) -> None:
    text, asking = checks.text("text", arguments.text), common.given(arguments, AnswerOptions)
    if arguments.file is None and asking:
        raise InputError(f"`--{min(asking).replace('_', '-')}` is for a question. Name the file that it is about.")
    if arguments.file is not None:
        if arguments.system is not None:
            raise InputError("`--system` is for a chat. Leave it out, or leave out the file.")
        context = warned(read_to_ask(file_named(arguments.file)))
    runtime = common.load_runtime(arguments, weights=False)
    if arguments.file is None:
        messages = [{"role": "user", "content": text}]
        prompts = runtime.prompts(runtime.parser.chat("text", messages, common.given(arguments, GenerateOptions)))
    else:
        prompts = runtime.prompts(runtime.parser.answer([Question("text", text)], context, None, asking))
    tokenizer = runtime.engine.tokenizer
    shown = [{"text": tokenizer.decode(ids), "tokens": [*map(tokenizer.name_of, ids)], "ids": ids} for ids in prompts]
    if arguments.json:
        print(json.dumps(shown))
        return
    first = tokenizer.decode(prompts[0])
    sys.stdout.write(printable(first) + "\n" if sys.stdout.isatty() else first)  # a line break would be part of it
    sys.stdout.flush()
    if len(prompts) > 1:
        note(f"That is the first of {len(prompts)} windows that would be read. --json lists them all.")
