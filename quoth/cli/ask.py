"""`quoth ask`: one question about a file, several files or a folder."""

import argparse
import dataclasses
import json
from pathlib import Path
from typing import Any

from .. import checks
from ..errors import InputError
from ..files.contents import FileText
from ..files.parser import Parser
from ..options import AnswerOptions, Defaults
from ..requests import Question
from ..results import VALUE_TYPES, Answer, Evidence
from . import common
from .finding import askable, find_files
from .terminal import highlighted, note, printable
from .text import read_named

# By each file's name, or under None for a lone one.
Sources = dict[str | int | None, FileText]


def register(commands: common.Commands) -> None:
    parser = common.add_command(commands, "ask", run, "answer a question with a quote from files")
    parser.add_argument("question")
    parser.add_argument(
        "files",
        nargs="+",
        metavar="file",
        help="text, HTML, PDF, DOCX, XLSX, PPTX or e-mail; a folder; - for standard input",
    )
    parser.add_argument("--json", action="store_true", help="print the reply as JSON")
    common.add_flags(parser, AnswerOptions, "top_k", "type", "many", "evidence", "locale")
    common.add_answer_flags(parser)


def page_of(answer: Answer, source: FileText) -> int | None:
    return source.page_at(answer.start) if answer.answer else None


def _sources(parser: Parser, names: list[str]) -> tuple[Sources, int]:
    """And how many files could not be read. One bad file does not stop the others."""
    if len(names) == 1 and not Path(names[0]).is_dir():
        return {None: askable(read_named(parser, names[0]), names[0])}, 0
    if "-" in names:
        raise InputError("Standard input (-) is read alone. Save it to a file to ask it with others.")
    sources: Sources = {}
    files = find_files([Path(name) for name in names], [])
    for file in files:
        try:
            sources[str(file).encode(errors="backslashreplace").decode()] = askable(read_named(parser, str(file)), file)
        except InputError as error:
            note(f"Left out: {error}")
    if not sources:
        raise InputError("None of the files could be read.")
    return sources, len(files) - len(sources)


def _as_json(answer: Answer, sources: Sources) -> dict[str, Any]:
    page = answer.answer and page_of(answer, sources[answer.document])
    return answer.to_dict() | ({"page": page} if page else {})


def _in_its_place(answer: Answer, evidence: Evidence, text: str) -> str:
    start, end = (answer.start, answer.end) if answer.answer else (evidence.end, evidence.end)
    quoted = printable(text[evidence.start : start]) + (answer.answer and highlighted(printable(answer.answer)))
    return "  " + "Nearest: " * (not answer.answer) + " ".join((quoted + printable(text[end : evidence.end])).split())


def _as_text(answer: Answer, sources: Sources, *, headings: bool) -> str:
    facts, evidence = [f"score {answer.score:.2f}"], answer.evidence
    quote = answer.answer.splitlines() if answer.type == "passage" else [answer.answer]
    lines = [printable(" ".join(line.split())) for line in quote if line.strip()]
    lines = lines or [common.no_answer_words(answer).capitalize() + "."]
    if answer.answer and answer.type in VALUE_TYPES:
        facts.insert(0, "value " + ("unclear" if answer.value is None else json.dumps(answer.value)))
    if answer.document is not None:
        facts.append(printable(str(answer.document)))
    if answer.answer and answer.start >= 0:
        facts.append(f"characters {answer.start} to {answer.end}")
    if evidence:
        source = sources[answer.document]
        lines += [] if answer.answer and answer.type == "passage" else [_in_its_place(answer, evidence, source.text)]
        if page := source.page_at(answer.start if answer.answer else evidence.start):
            facts.append(f"page {page}")
        if headings and evidence.heading:
            facts.append(f'under "{printable(evidence.heading)}"')
    if partly := common.windows_words(answer):
        facts.append(f"{partly} (--max-windows all reads every one)")
    return "\n".join([*lines, "  " + ", ".join(facts)])


def run(arguments: argparse.Namespace) -> int:
    question = Question("question", checks.text("question", arguments.question))
    parameters = common.answer_parameters(arguments)
    Defaults().for_answering(parameters)  # flags that clash are refused before anything loads
    with Parser() as parser:
        sources, unread = _sources(parser, arguments.files)
    from ..qa.pipeline import unwrap

    runtime = common.load_runtime(arguments)
    documents = [{"id": name, "text": source.text} for name, source in sources.items()]
    context, several = (sources[None].text, None) if None in sources else (None, documents)
    # A quote is always shown in its sentence.
    request = runtime.parser.answer(
        [question], context, several, parameters | ({} if arguments.json else {"evidence": True})
    )
    prediction = unwrap(runtime.run(runtime.answer(request))[0])
    answers = prediction.answers
    doubts = [f"{common.UNLIKELY.capitalize()}: that is only the best guess."] * prediction.is_unlikely
    if arguments.json:
        replies = [_as_json(answer, sources) for answer in answers]
        print(json.dumps(replies if request.options.gives_list else replies[0]))
        for doubt in doubts:  # standard output is for the reply alone
            note(doubt)
    else:
        plain = [
            a if a.answer or arguments.evidence else dataclasses.replace(a, evidence=None, document=None)
            for a in answers
        ]
        print("\n\n".join(_as_text(answer, sources, headings=bool(arguments.evidence)) for answer in plain))
        for doubt in filter(None, [*doubts, answers[0].warning]):
            print(doubt)
    return 1 if unread else 0
