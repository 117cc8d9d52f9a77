"""The OpenAPI description of each route. A parameter's schema comes from its declaration."""

import base64
from collections.abc import Collection, Mapping
from typing import Any

from .. import checks, contexts, fields, requests
from ..checks import Schema
from ..options import ALIASES, ANSWER_CHECKS, GENERATE_CHECKS, ONLY_FOR_CHATS, ONLY_FOR_WRITING
from ..results import TYPES
from ..wire import openai
from ..wire.platform import MAX_BATCH, PARAMETER_KEYS

_NULL, _STRING, _TEXT, _FLAG = {"type": "null"}, checks.string.schema, checks.text.schema, checks.boolean.schema
_TRUE, _FALSE = {"const": True}, {"const": False}


def _any_of(*schemas: Schema) -> Schema:
    return {"anyOf": list(schemas)}


def _list(items: Schema, most: int) -> Schema:
    return {"type": "array", "items": items, "minItems": 1, "maxItems": most}


def _object(required: Mapping[str, Schema], /, **optional: Schema) -> Schema:
    """Null counts as left out, and an unknown key is refused."""
    properties = {
        **{name: each if each in ({}, _NULL) else _any_of(each, _NULL) for name, each in optional.items()},
        **required,
    }
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


def _parameters(rules: Mapping[str, checks.Rule[Any]], refused: Collection[str] = ()) -> dict[str, Schema]:
    schemas = {name: _NULL if name in refused else check.schema for name, check in rules.items()}
    return schemas | {alias: schemas[name] for alias, name in ALIASES.items() if name in schemas}


def _has(**values: Schema) -> Schema:
    return {"type": "object", "properties": values, "required": list(values)}


def _never(**values: Schema) -> Schema:
    return {"not": _has(**values)}


_SEVERAL, _LIST = {"type": "integer", "minimum": 2}, {"type": "array"}
_ANSWERING = {
    **_any_of(
        _object({}, **_parameters(ANSWER_CHECKS, ONLY_FOR_WRITING) | {"mode": {"const": "span"}}),
        _object({"mode": {"const": "generate"}}, **_parameters(ANSWER_CHECKS, ["max_answer_len"])),
    ),
    "allOf": [
        _never(top_k=_SEVERAL, reply={"const": "text"}),
        _never(top_k=_SEVERAL, mode={"const": "generate"}),
        _never(many=_TRUE, top_k={"type": "integer"}),
        _never(many=_TRUE, reply={"const": "text"}),
        _never(many=_TRUE, mode={"const": "generate"}),
        _never(evidence=_TRUE, reply={"const": "text"}),
        _never(type={"enum": ["passage", *TYPES]}, mode={"const": "generate"}),
        _never(choices=_LIST, type={"enum": ["passage", *TYPES]}),
        _never(choices=_LIST, mode={"const": "generate"}),
        _never(choices=_LIST, reply={"const": "text"}),
        _never(min_score={"type": "number"}, handle_impossible_answer=_FALSE),
    ],
    "description": "As with the default settings. Lengths in tokens must also fit the model: see /info.",
}
_CONTEXT = {**_TEXT, "maxLength": contexts.MAX_CHARACTERS}
_FILE = {
    "type": "string",
    "pattern": "^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=|[A-Za-z0-9+/]{4})$",
    "description": "The bytes of a file, in base64.",
}
_FILENAME = {**_TEXT, "maxLength": contexts.MAX_FILENAME}
_ABOUT: dict[str, Schema] = {"id": {"type": ["string", "integer"]}, "metadata": {"type": "object"}}
_DOCUMENT = _any_of(
    _CONTEXT, _object({"text": _CONTEXT}, **_ABOUT), _object({"file": _FILE}, filename=_FILENAME, **_ABOUT)
)
_TERMS = _any_of(_TEXT, _list(_TEXT, fields.MAX_TERMS))
_CHECK = _any_of(*(_object({key: _TERMS}, minus=_TERMS) for key in ("sum", "product"))) | {
    "description": "What the field must equal. A term names another figure among the fields, or `table.column`."
}
_OWN = {key: ANSWER_CHECKS[key].schema for key in fields.OWN_OPTIONS}
_ONE_ANSWER = (
    _TEXT,
    _object({"question": _TEXT, "choices": _OWN["choices"]}, many=_FLAG),
    _object({"question": _TEXT}, type=_OWN["type"], many=_FLAG),
    _object(
        {"question": _TEXT, "type": {"enum": ["money", "number"]}},
        checks=_any_of(_CHECK, _list(_CHECK, fields.MAX_CHECKS)),
    ),
)


def _named(each: Schema, most: int) -> Schema:
    names = {**_TEXT, "maxLength": fields.MAX_NAME_LENGTH}
    return {
        "type": "object",
        "propertyNames": names,
        "additionalProperties": each,
        "minProperties": 1,
        "maxProperties": most,
    }


_COLUMN = _any_of(*_ONE_ANSWER) | {"allOf": [_never(many=_TRUE), _never(type={"const": "passage"})]}
_TABLE = _object({"question": _TEXT, "columns": _named(_COLUMN, fields.MAX_COLUMNS)})
_FIELDS = _any_of(
    _named(_any_of(*_ONE_ANSWER, _TABLE), fields.MAX_FIELDS),
    {"enum": list(fields.READY_SETS), "title": "A ready set"},
    _has(type={"const": "object"}, properties=_named(_has(type={"type": "string"}), fields.MAX_FIELDS))
    | {"title": "A JSON Schema"},
) | {"description": "If the settings have `fields`, a request may leave these out and ask no question."}
_ASKING = [
    (questions | texts, optional)
    for questions in ({"question": _TEXT}, {"questions": _list(_TEXT, requests.MAX_QUESTIONS)}, {"fields": _FIELDS})
    for texts, optional in (
        ({"context": _CONTEXT}, {}),
        ({"documents": _list(_DOCUMENT, contexts.MAX_DOCUMENTS)}, {}),
        ({"file": _FILE}, {"filename": _FILENAME}),
        ({"image": _FILE}, {"filename": _FILENAME}),
    )
]
_QUESTION = _any_of(*(_object(keys, **optional) for keys, optional in _ASKING))
_BESIDE = {name: _parameters(GENERATE_CHECKS)[name] for name in PARAMETER_KEYS}
_ASK_OPTIONS = {"parameters": _ANSWERING, "stream": _FALSE, "options": {}, **_BESIDE}
_ASK = [
    _object({"inputs": _any_of(_QUESTION, _list(_QUESTION, MAX_BATCH))}, **_ASK_OPTIONS),
    *(_object(keys, inputs=_STRING, **optional, **_ASK_OPTIONS) for keys, optional in _ASKING),
]

_RAW = {**_TEXT, "maxLength": requests.MAX_PROMPT_CHARACTERS}
_PARTS = [_has(type={"const": kind}, **{kind: _STRING}) for kind in requests.PART_TYPES]
_CONTENT = _any_of(_STRING, {"type": "array", "items": _any_of(*_PARTS)})
_MESSAGE_KEYS: dict[str, Schema] = {"name": _STRING, **{key: {} for key in requests.ECHOED_KEYS}}
_MESSAGE = _any_of(
    _object({"role": {"enum": list(requests.ROLES)}, "content": _CONTENT}, **_MESSAGE_KEYS),
    _object({"role": {"const": "assistant"}}, content=_NULL, **_MESSAGE_KEYS),
) | {"description": "At least one message must have some text."}
_MESSAGES = _list(_MESSAGE, requests.MAX_MESSAGES)
_FOR_RAW = _parameters(GENERATE_CHECKS, [*ONLY_FOR_CHATS])
_FOR_CHAT = _parameters(GENERATE_CHECKS) | {"return_full_text": _FALSE}


def _writing(stream: Schema, *, batch: bool = False) -> list[Schema]:
    return [
        _object(
            {"inputs": _list(inputs, MAX_BATCH) if batch else inputs},
            parameters=_object({}, **parameters),
            stream=stream,
            options={},
            **_BESIDE,
        )
        for inputs, parameters in ((_RAW, _FOR_RAW), (_MESSAGES, _FOR_CHAT))
    ]


def _openai(required: Schema, parameters: dict[str, Schema]) -> Schema:
    optional = {
        **parameters,
        **{name: parameters[main] for name, main in openai.RENAMED.items()},
        **{name: check.schema for name, check in openai.LACKING.items()},
        **{name: {} for name in openai.LABELS},
        **{name: {"type": "array"} for name in openai.TOOL_CHOICES},
        "stream": _FLAG,
        "stream_options": _object({}, **dict.fromkeys(openai.STREAM_OPTIONS, _FLAG)),
    }
    no_calls = [
        _any_of({"properties": {offer: {"maxItems": 0}}}, _has(**{choice: {"const": "none"}}))
        for offer, choice in openai.TOOL_CHOICES.items()
    ]
    return _object(required, **optional) | {"allOf": no_calls}


_PASSAGE = "The Harbour Light was built in 1911. It was designed by Mara Ellison."
_PROMPT = {"inputs": "The capital of France is", "parameters": {"max_new_tokens": 8}}
_HELLO = [{"role": "user", "content": "Name three colours."}]
_ERRORS = {"4XX": {"description": "A refusal that names its cause"}, "503": {"description": "The model is loading"}}


_INTEGER = {"type": "integer"}
_BOX = _has(page=_INTEGER, **dict.fromkeys(("left", "top", "right", "bottom"), checks.number(0, 1).schema))
_ANSWER = {
    "type": "object",
    "properties": {
        **{"answer": _STRING, "score": {"type": "number"}, "start": _INTEGER, "end": _INTEGER},
        "page": {**_INTEGER, "description": "Where it begins, in a file with pages."},
        "boxes": {"type": "array", "items": _BOX, "description": "In a PDF or a picture, one for each line."},
        "value": {"description": "Of a typed answer or a choice, and all of a cell of text."},
        "accepted": {"type": "boolean", "description": "Of a trained model's field: whether it needs no check."},
        "warning": {**_STRING, "description": "Why the answer may be wrong or incomplete. It is usually absent."},
    },
    "required": ["answer", "score", "start", "end"],
}
_REPLY = _any_of(
    {**_ANSWER, "title": "An answer"},
    {"type": "array", "title": "Several answers, or generated texts"},
    {
        "type": "object",
        "title": "Fields, a reply with its text, or a chat completion",
        "not": _has(score={"type": "number"}),
    },
    {**_STRING, "title": "An answer as text"},
)


def _body(schema: Schema, examples: dict[str, Any], **other_types: Schema) -> Schema:
    content = {"schema": schema, "examples": {name: {"value": value} for name, value in examples.items()}}
    return {
        "requestBody": {"required": True, "content": {"application/json": content, **other_types}},
        "responses": _ERRORS,
    }


PLATFORM = _body(
    _any_of(
        *_ASK,
        *_writing(_FLAG),
        *_writing(_FALSE, batch=True),
        _openai({"messages": _MESSAGES}, _FOR_CHAT | {"inputs": {"const": ""}}),
    ),
    {
        "A question": {"inputs": {"question": "Who designed it?", "context": _PASSAGE}},
        "Questions that may have no answer": {
            "inputs": {"questions": ["When was it built?", "Who owns it?"], "context": _PASSAGE},
            "parameters": {"handle_impossible_answer": True},
        },
        "Fields": {
            "inputs": {"fields": {"built": {"question": "When was it built?", "type": "date"}}, "context": _PASSAGE}
        },
        "A file": {
            "inputs": {"question": "Who designed it?", "file": base64.b64encode(_PASSAGE.encode()).decode()},
            "parameters": {"return_text": True},
        },
        "A prompt": _PROMPT,
        "A chat": {"inputs": _HELLO, "parameters": {"max_new_tokens": 24}},
    },
) | {"responses": {"200": {"content": {"application/json": {"schema": _REPLY}}}, **_ERRORS}}
GENERATE = _body(
    _any_of(*_writing(_FALSE)), {"A prompt": _PROMPT}, **{"text/plain": {"schema": _TEXT, "example": "Say hello."}}
)
GENERATE_STREAM = _body(_any_of(*_writing(_FLAG)), {"A prompt": _PROMPT})
CHAT = _body(_openai({"messages": _MESSAGES}, _FOR_CHAT), {"A chat": {"messages": _HELLO, "max_tokens": 24}})
COMPLETION = _body(
    _openai({"prompt": _any_of(_RAW, _list(_RAW, openai.MAX_PROMPTS))}, _FOR_RAW),
    {"A prompt": {"prompt": _PROMPT["inputs"], "max_tokens": 8}},
)
TURN = {
    "parameters": [
        {"name": "user_input", "in": "query", "required": True, "schema": _TEXT, "example": "Say hello."},
        {"name": "max_new_tokens", "in": "query", "schema": _FOR_CHAT["max_new_tokens"], "example": 24},
    ],
    "responses": _ERRORS,
}
READ: dict[str, Any] = {
    "parameters": [{"name": "name", "in": "query", "schema": _TEXT, "example": "notes.txt"}],
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    },
    "responses": _ERRORS,
}
PAGE = READ | {
    "parameters": [
        *READ["parameters"],
        {"name": "number", "in": "path", "required": True, "schema": checks.integer(1).schema},
    ],
    "responses": {"200": {"content": {"image/jpeg": {}}}, **_ERRORS},
}
