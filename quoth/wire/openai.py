"""OpenAI's chat and text completions."""

import time
import uuid
from collections.abc import Mapping
from typing import Any

from .. import __version__, fields
from ..engine.jobs import Deadline
from ..errors import InputError
from ..options import merge
from ..results import Generation, Piece
from ..runtime import Runtime
from .calls import Call, Json, finish_fields, flag, parameters_of, shaped

_REASONS = {"eos_token": "stop", "stop_sequence": "stop"}
_RENAMED = {"max_completion_tokens": "max_new_tokens", "echo": "return_full_text"}
# Labels that cannot change a reply. `model` is one: an endpoint has a single model, and no request can name another.
_LABELS = ("model", "user", "metadata", "safety_identifier", "prompt_cache_key", "service_tier", "parallel_tool_calls")
_LACKING: dict[str, tuple[tuple[Any, ...], str]] = {
    "n": ((1,), "Quoth writes one reply"),
    "logprobs": ((False,), "log probabilities come with `details` in TGI's shape"),
    "top_logprobs": ((0,), "Quoth reports the chosen tokens only"),
    "logit_bias": (({}, []), "Quoth does not bias tokens"),
    "tools": (([],), "Quoth does not call tools"),
    "tool_choice": (("none", "auto"), "Quoth does not call tools"),
    "response_format": (({"type": "text"},), "Quoth writes plain text"),
    "suffix": (("",), "Quoth does not fill in the middle"),
    "store": ((False,), "Quoth stores nothing"),
    "details": ((False,), "OpenAI's shape has no place for them"),
}


def _parameters(body: Mapping[str, Any], prompt_key: str) -> dict[str, Any]:
    parameters = parameters_of(body)
    for name, value in body.items():
        if name in _LACKING:
            accepted, why = _LACKING[name]
            if value is not None and value not in accepted:
                raise InputError(f"`{name}` is not supported: {why}. Leave it out.")
        elif name not in (prompt_key, "parameters", "stream", "stream_options", *_LABELS) and value is not None:
            if name == "max_completion_tokens":
                fields.integer(1)(name, value)
            parameters = merge(parameters, {_RENAMED.get(name, name): value})
    return parameters


def _usage(result: Generation) -> Json:
    read, written = result.prompt_tokens, len(result.tokens)
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}


class _Shapes:
    def __init__(self, model: str, body: Mapping[str, Any], *, chat: bool) -> None:
        self._chat, self._opened = chat, False
        self._head = {
            "id": ("chatcmpl-" if chat else "cmpl-") + uuid.uuid4().hex,
            "created": int(time.time()),
            "model": model,
            "system_fingerprint": f"quoth-{__version__}",
        }
        options = {} if body.get("stream_options") is None else fields.mapping("stream_options", body["stream_options"])
        fields.refuse_unknown(options, ("include_usage", "include_obfuscation"), "key of `stream_options`")
        self._streams_usage = flag("stream_options.include_usage", options.get("include_usage"))

    def _shape(self, kind: str, content: Json, result: Generation | None) -> Json:
        ending = finish_fields(result, _REASONS) if result else {"finish_reason": None}
        choices = [{"index": 0, **content, "logprobs": None, **ending}]
        return {**self._head, "object": kind if self._chat else "text_completion", "choices": choices}

    def _content(self, key: str, text: str, reasoning: str) -> Json:
        if not self._chat:
            return {"text": text}
        role = {} if self._opened and key == "delta" else {"role": "assistant"}
        return {key: {**role, "content": text, **({"reasoning_content": reasoning} if reasoning else {})}}

    def reply(self, result: Generation) -> Json:
        shape = self._shape("chat.completion", self._content("message", result.text, result.reasoning), result)
        return {**shape, "usage": _usage(result)}

    def events(self, piece: Piece) -> list[Json]:
        if not (piece.text or piece.reasoning or piece.result):
            return []
        chunk = self._shape("chat.completion.chunk", self._content("delta", piece.text, piece.reasoning), piece.result)
        self._opened = True
        if piece.result and self._streams_usage:
            return [chunk, {**chunk, "choices": [], "usage": _usage(piece.result)}]
        return [chunk]


def completion_call(runtime: Runtime, data: Any, deadline: Deadline, *, chat: bool) -> Call:
    body, key = fields.mapping("body", data), "messages" if chat else "prompt"
    prompt, parameters = body.get(key), _parameters(body, key)
    if chat:
        task = runtime.chat_task(key, prompt, parameters)
    else:
        # LangChain and others wrap a single prompt in a list.
        task = runtime.raw_task(key, prompt[0] if isinstance(prompt, list) and len(prompt) == 1 else prompt, parameters)
    shapes = _Shapes(runtime.info["model"], body, chat=chat)
    streams = flag("stream", body.get("stream"))
    return Call(shaped(runtime.write(task, deadline), shapes.reply), shapes.events if streams else None, openai=True)
