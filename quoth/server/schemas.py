"""The OpenAPI description of each route. The checks themselves live in `options` and `wire`."""

from typing import Any

from ..options import ANSWER_CHECKS, GENERATE_CHECKS

Schema = dict[str, Any]


def _object(required: tuple[str, ...] = (), /, **properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(required)}


def _list(items: Schema) -> Schema:
    return {"type": "array", "items": items, "minItems": 1}


def _number(least: float, most: float) -> Schema:
    return {"type": "number", "minimum": least, "maximum": most}


_TEXT, _FLAG = {"type": "string", "minLength": 1}, {"type": "boolean"}
_COUNT, _WHOLE = {"type": "integer", "minimum": 1}, {"type": "integer", "minimum": 0}
_PARAMETERS: dict[str, Schema] = {
    **dict.fromkeys(("max_new_tokens", "truncate", "max_answer_len", "max_seq_len", "max_question_len"), _COUNT),
    **dict.fromkeys(("top_k", "no_repeat_ngram_size", "seed", "doc_stride"), _WHOLE),
    **dict.fromkeys(("do_sample", "stop_on_loop", "return_full_text", "details"), _FLAG),
    **dict.fromkeys(("handle_impossible_answer", "align_to_words"), _FLAG),
    **dict.fromkeys(("top_p", "typical_p", "min_p", "min_score"), _number(0, 1)),
    **dict.fromkeys(("frequency_penalty", "presence_penalty"), _number(-2, 2)),
    "temperature": _number(0, 1e6),
    "repetition_penalty": _number(0.01, 100),
    "stop": {"type": "array", "items": _TEXT},
    "system": _TEXT,
    "mode": {"enum": ["span", "generate"]},
    "reply": {"enum": ["object", "text"]},
    "max_windows": {"anyOf": [_COUNT, {"const": "all"}]},
}
_ANSWERING = {name: schema for name, schema in _PARAMETERS.items() if name in ANSWER_CHECKS}
_GENERATING = {name: schema for name, schema in _PARAMETERS.items() if name in GENERATE_CHECKS}
_MESSAGES = _list(_object(("role", "content"), role={"enum": ["system", "user", "assistant"]}, content=_TEXT))
_DOCUMENT = {"anyOf": [_TEXT, _object(("text",), id={"type": ["string", "integer"]}, text=_TEXT)]}
_QUESTION = _object(question=_TEXT, questions=_list(_TEXT), context=_TEXT, documents=_list(_DOCUMENT))
_ASK = _object(("inputs",), inputs={"anyOf": [_QUESTION, _list(_QUESTION)]}, parameters=_object(**_ANSWERING))
_WRITE = _object(("inputs",), inputs={"anyOf": [_TEXT, _MESSAGES]}, parameters=_object(**_GENERATING), stream=_FLAG)
_OPENAI = {
    name: _GENERATING[name]
    for name in ("temperature", "top_p", "stop", "seed", "frequency_penalty", "presence_penalty")
}
_OPENAI |= {"model": _TEXT, "max_tokens": _COUNT, "stream": _FLAG, "stream_options": _object(include_usage=_FLAG)}

_PASSAGE = "The Harbour Light was built in 1911. It was designed by Mara Ellison."
_PROMPT = {"inputs": "The capital of France is", "parameters": {"max_new_tokens": 8}}
_HELLO = [{"role": "user", "content": "Name three colours."}]
_ERRORS = {"4XX": {"description": "A refusal that names its cause"}, "503": {"description": "The model is loading"}}


def _body(schema: Schema, examples: dict[str, Any], **other_types: Schema) -> Schema:
    content = {"schema": schema, "examples": {name: {"value": value} for name, value in examples.items()}}
    return {
        "requestBody": {"required": True, "content": {"application/json": content, **other_types}},
        "responses": _ERRORS,
    }


PLATFORM = _body(
    {"anyOf": [_ASK, _WRITE]},
    {
        "A question": {"inputs": {"question": "Who designed it?", "context": _PASSAGE}},
        "Questions that may have no answer": {
            "inputs": {"questions": ["When was it built?", "Who owns it?"], "context": _PASSAGE},
            "parameters": {"handle_impossible_answer": True},
        },
        "A prompt": _PROMPT,
        "A chat": {"inputs": _HELLO, "parameters": {"max_new_tokens": 24}},
    },
)
GENERATE = _body(_WRITE, {"A prompt": _PROMPT}, **{"text/plain": {"schema": _TEXT, "example": "Say hello."}})
GENERATE_STREAM = _body(_WRITE, {"A prompt": _PROMPT})
CHAT = _body(_object(("messages",), messages=_MESSAGES, **_OPENAI), {"A chat": {"messages": _HELLO, "max_tokens": 24}})
COMPLETION = _body(
    _object(("prompt",), prompt=_TEXT, **_OPENAI), {"A prompt": {"prompt": _PROMPT["inputs"], "max_tokens": 8}}
)
TURN = {
    "parameters": [
        {"name": "user_input", "in": "query", "required": True, "schema": _TEXT, "example": "Say hello."},
        {"name": "max_new_tokens", "in": "query", "schema": _COUNT, "example": 24},
    ],
    "responses": _ERRORS,
}
READ = {
    "parameters": [{"name": "name", "in": "query", "schema": _TEXT, "example": "notes.txt"}],
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    },
    "responses": _ERRORS,
}
