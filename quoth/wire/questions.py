"""The JSON of questions and fields, and of their answers."""

from collections.abc import Callable, Mapping
from typing import Any

from .. import checks
from ..contexts import parse_upload
from ..engine.jobs import Deadline
from ..errors import InputError
from ..extraction.decision import Outcome, unwrap
from ..extraction.routing import Answered
from ..options import AnswerOptions
from ..requests import AnswerRequest, Question, parse_questions
from ..results import Rows
from ..runtime import Runtime
from .calls import Call, shaped

# `image` is what the clients of document question answering call a file.
_SOURCES = ("file", "image", "context", "documents")
QUESTION_KEYS = ("question", "questions", "fields", *_SOURCES, "filename")
_NO_WORD_BOXES = checks.only("Quoth takes the words and their boxes from the file", [])


def without_picture_options(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Those two are for the client's own OCR. Ours needs no `lang`."""
    if parameters.get("word_boxes") is not None:
        _NO_WORD_BOXES("word_boxes", parameters["word_boxes"])
    return {name: value for name, value in parameters.items() if name not in ("lang", "word_boxes")}


def _context(inputs: Mapping[str, Any]) -> Any:
    given = [key for key in _SOURCES if inputs.get(key) is not None]
    if given[:1] not in (["file"], ["image"]):
        if inputs.get("filename") is not None:
            raise InputError("`filename` is the name of a `file`. Send the file's bytes too, as base64.")
        return inputs.get("context")
    if len(given) > 1:
        raise InputError(f"`{given[0]}` and `{given[1]}` are both given. Keep one.")
    return parse_upload(given[0], inputs[given[0]], inputs.get("filename"))


def _questions(inputs: Mapping[str, Any]) -> list[Question | InputError]:
    one, several = inputs.get("question"), inputs.get("questions")
    if one is not None and several is not None:
        raise InputError("`question` and `questions` are both given. Keep one.")
    if isinstance(one, list):
        raise InputError("`question` must be a string, but it is a list. Send several as `questions`.")
    return [Question("question", checks.text("question", one))] if several is None else parse_questions(several)


def _answer_shape(outcome: Outcome, options: AnswerOptions, *, as_list: bool = False) -> Any:
    if isinstance(outcome, Exception):
        return {"error": str(outcome)}
    if isinstance(table := outcome.answers[0], Rows):
        return [{name: cell.to_dict() for name, cell in row.items()} for row in table.rows]
    if options.reply == "text":
        return outcome.answers[0].answer
    answers = [answer.to_dict() for answer in outcome.answers]
    return answers if as_list or options.gives_list else answers[0]


def _call(runtime: Runtime, request: AnswerRequest, deadline: Deadline, shape: Callable[[list[Outcome]], Any]) -> Call:
    def reply(answered: Answered) -> Any:
        result, documents = shape(answered.outcomes), answered.documents
        if not request.options.return_text:
            return result
        if documents[0].id is None:
            return {"result": result, **documents[0].text_to_dict()}
        return {"result": result, "documents": [{"id": each.id, **each.text_to_dict()} for each in documents]}

    return Call(shaped(runtime.answer(request, deadline), reply), asks=True)


def _fields_call(
    runtime: Runtime, inputs: Mapping[str, Any], parameters: Mapping[str, Any], deadline: Deadline
) -> Call:
    named = runtime.parser.named_questions(inputs.get("fields"), parameters)
    request = runtime.parser.answer(named.values(), _context(inputs), inputs.get("documents"), parameters)

    def shape(outcomes: list[Outcome]) -> dict[str, Any]:
        pairs = zip(named.items(), outcomes, strict=True)
        return {name: _answer_shape(outcome, request.options_of(question)) for (name, question), outcome in pairs}

    return _call(runtime, request, deadline, shape)


def question_call(
    runtime: Runtime, inputs: Mapping[str, Any], parameters: Mapping[str, Any], deadline: Deadline
) -> Call:
    if "role" in inputs:
        raise InputError("A message with a `role` belongs in a list under `inputs` in which every item has one.")
    checks.refuse_unknown(inputs, QUESTION_KEYS, "key of `inputs`")
    if is_image := inputs.get("image") is not None:  # its clients need a list of objects, whatever the settings say
        asked = {name: value for name, value in without_picture_options(parameters).items() if value is not None}
        parameters = {"reply": "object", "return_text": False} | asked
    asking = [key for key in ("question", "questions") if inputs.get(key) is not None]
    if asking and inputs.get("fields") is not None:
        raise InputError(f"`{asking[0]}` and `fields` are both given. Keep one.")
    if not asking and (inputs.get("fields") is not None or runtime.parser.fields):
        return _fields_call(runtime, inputs, parameters, deadline)
    runtime.parser.defaults.for_answering(parameters)  # a bad parameter is named before a bad question
    request = runtime.parser.answer(_questions(inputs), _context(inputs), inputs.get("documents"), parameters)

    def shape(outcomes: list[Outcome]) -> Any:
        if inputs.get("questions") is None:
            return _answer_shape(unwrap(outcomes[0]), request.options, as_list=is_image)
        return [_answer_shape(outcome, request.options) for outcome in outcomes]

    return _call(runtime, request, deadline, shape)
