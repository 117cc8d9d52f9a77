"""`quoth ask`: one question about one file."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from .. import checks
from ..files.parsing import FileText, parse_file, read_file
from ..options import AnswerOptions
from ..requests import Question
from ..results import Answer
from . import common
from .terminal import highlighted, note, printable


def register(commands: common.Commands) -> None:
    parser = common.add_command(commands, "ask", run, "answer a question with a quote from a file")
    parser.add_argument("question")
    parser.add_argument("file", help="text, Markdown, HTML, DOCX or PDF; - for standard input")
    parser.add_argument("--json", action="store_true", help="print the reply as JSON")
    common.add_flags(parser, AnswerOptions, "top_k")
    common.add_answer_flags(parser)


def page_of(answer: Answer, source: FileText) -> int | None:
    return source.page_at(answer.start) if answer.answer else None


def _as_json(answer: Answer, source: FileText) -> dict[str, Any]:
    page = page_of(answer, source)
    return answer.to_dict() | ({"page": page} if page else {})


def _as_text(answer: Answer, source: FileText) -> str:
    from ..text.sentences import sentence_around

    facts = [f"score {answer.score:.2f}"]
    lines = [printable(" ".join(answer.answer.split())) or common.no_answer_words(answer).capitalize() + "."]
    if answer.answer and answer.start >= 0:
        left, right = sentence_around(source.text, answer.start, answer.end)
        before, after = source.text[left : answer.start], source.text[answer.end : right]
        sentence = printable(before) + highlighted(printable(answer.answer)) + printable(after)
        lines.append("  " + " ".join(sentence.split()))
        facts.append(f"characters {answer.start} to {answer.end}")
    if page := page_of(answer, source):
        facts.append(f"page {page}")
    if partly := common.windows_words(answer):
        facts.append(f"{partly} (--max-windows all reads every one)")
    return "\n".join([*lines, "  " + ", ".join(facts)])


def run(arguments: argparse.Namespace) -> None:
    question = Question("question", checks.text("question", arguments.question))
    piped = arguments.file == "-"
    source = parse_file(sys.stdin.buffer.read(), "Standard input") if piped else read_file(Path(arguments.file))
    if source.warning:
        note(source.warning)
    from ..qa.pipeline import unwrap

    runtime = common.load_runtime(arguments)
    request = runtime.parser.answer([question], source.text, None, common.answer_parameters(arguments))
    answers = unwrap(runtime.run(runtime.answer(request))[0]).answers
    if arguments.json:
        replies = [_as_json(answer, source) for answer in answers]
        print(json.dumps(replies if request.options.top_k > 1 else replies[0]))
    else:
        print("\n\n".join(_as_text(answer, source) for answer in answers))
