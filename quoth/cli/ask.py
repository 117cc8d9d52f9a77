"""`quoth ask`: one question about a file, several files or a folder."""

import argparse
import dataclasses
import json
from pathlib import Path

from .. import checks
from ..document import Document
from ..errors import InputError
from ..options import AnswerOptions, Defaults
from ..parsers.reading import File
from ..requests import Question
from ..results import CHOICE, VALUE_TYPES, Answer, Evidence
from . import common, highlight
from .finding import file_named, find_files, read_to_ask, warned
from .terminal import highlighted, note, printable

# By each file's name, or under None for a lone one.
Sources = dict[str | int | None, Document]


def register(commands: common.Commands) -> None:
    parser = common.add_command(commands, "ask", run, "answer a question with a quote from files")
    parser.add_argument("question")
    parser.add_argument(
        "files",
        nargs="+",
        metavar="file",
        help="text, HTML, PDF, a picture, DOCX, XLSX, PPTX or e-mail; a folder; - for standard input",
    )
    parser.add_argument("--json", action="store_true", help="print the reply as JSON")
    parser.add_argument(
        "--highlight", type=Path, metavar="OUT.pdf", help="write a copy of the PDF or picture with the answers marked"
    )
    common.add_flags(parser, AnswerOptions, "top_k", "type", "choices", "many", "evidence", "locale")
    common.add_answer_flags(parser)


def _alone(file: File) -> tuple[Sources, int]:
    return {None: warned(read_to_ask(file))}, 0


def _several(names: list[str]) -> tuple[Sources, int]:
    """And how many files could not be read. One bad file does not stop the others."""
    if "-" in names:
        raise InputError("Standard input (-) is read alone. Save it to a file to ask it with others.")
    sources: Sources = {}
    files = find_files([Path(name) for name in names], [])
    for file in files:
        try:
            id_ = str(file).encode(errors="backslashreplace").decode()
            sources[id_] = dataclasses.replace(warned(read_to_ask(File.of(file, id_))), id=id_)
        except InputError as error:
            note(f"Left out: {error}")
    if not sources:
        raise InputError("None of the files could be read.")
    return sources, len(files) - len(sources)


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
        lines += (
            []
            if answer.answer and answer.type in ("passage", CHOICE)
            else [_in_its_place(answer, evidence, source.text)]
        )
        if page := answer.page or evidence.page:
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
    names, out = arguments.files, arguments.highlight
    file = file_named(names[0]) if len(names) == 1 and not Path(names[0]).is_dir() else None
    marked = out and highlight.checked(file, out)
    sources, unread = _alone(marked or file) if file else _several(names)
    if marked:
        highlight.check_has_boxes(sources[None], marked)
    from ..extraction.decision import unwrap

    runtime = common.load_runtime(arguments)
    # In text, a quote is always shown in its sentence, and a file's warning has been shown already.
    documents = [each if arguments.json else dataclasses.replace(each, warning=None) for each in sources.values()]
    context, several = (documents[0], None) if file else (None, documents)
    parameters |= {} if arguments.json else {"evidence": True}
    request = runtime.parser.answer([question], context, several, parameters)
    decision = unwrap(runtime.outcomes(request)[0])
    answers = decision.answers
    doubts = [f"{common.UNLIKELY.capitalize()}: that is only the best guess."] if decision.is_unlikely else []
    if arguments.json:
        replies = [answer.to_dict() for answer in answers]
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
    if marked:
        highlight.write(marked, out, question.text, answers)
    return 1 if unread else 0
