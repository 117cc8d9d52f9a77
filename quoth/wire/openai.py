"""OpenAI's chat and text completions."""

import time
import uuid
from collections.abc import Mapping
from typing import Any

from .. import checks
from ..engine.jobs import Deadline, Job
from ..errors import InputError
from ..generation.chat import NO_THINKING
from ..options import merge
from ..requests import check_prompt_size
from ..results import Generation, Piece
from ..runtime import Runtime
from ..version import __version__
from .calls import Call, Json, finish_fields, flag, parameters_of, shaped

MAX_PROMPTS = 256
_REASONS = {"eos_token": "stop", "stop_sequence": "stop"}
RENAMED = {"max_completion_tokens": "max_new_tokens", "echo": "return_full_text"}
# Labels and hints that cannot change a reply. `model` is one: an endpoint has a single model.
LABELS = (
    *("model", "user", "metadata", "safety_identifier", "service_tier", "parallel_tool_calls", "tool_prompt"),
    *("prompt_cache_key", "prompt_cache_retention", "prompt_cache_options", "prediction"),
)
_NO_TOOLS = "Quoth does not call tools"
LACKING = {
    "n": checks.only("Quoth writes one reply", 1),
    "logprobs": checks.only("log probabilities come with `details` in TGI's shape", False, 0),
    "top_logprobs": checks.only("Quoth reports the chosen tokens only", 0),
    "logit_bias": checks.only("Quoth does not bias tokens", {}, []),
    **dict.fromkeys(("tools", "functions"), checks.only(_NO_TOOLS, [])),
    **dict.fromkeys(("tool_choice", "function_call"), checks.only(_NO_TOOLS, "none", "auto")),
    "web_search_options": checks.only(_NO_TOOLS),
    "response_format": checks.only("Quoth writes plain text", {"type": "text"}),
    "modalities": checks.only("Quoth writes plain text", ["text"], []),
    "audio": checks.only("Quoth writes plain text"),
    "reasoning_effort": checks.only("the model decides how much it thinks", "medium", "none"),
    "verbosity": checks.only("the model decides how much it says", "medium"),
    "moderation": checks.only("Quoth does not filter text"),
    "suffix": checks.only("Quoth does not fill in the middle", ""),
    "store": checks.only("Quoth stores nothing", False),
    "details": checks.only("OpenAI's shape has no place for them", False),
}
# Tools may be offered along with the order to call none.
TOOL_CHOICES = {"tools": "tool_choice", "functions": "function_call"}
STREAM_OPTIONS = ("include_usage", "include_obfuscation")


def _parameters(body: Mapping[str, Any], prompt_key: str) -> dict[str, Any]:
    others = (prompt_key, "parameters", "stream", "stream_options", *LABELS)
    given = {name: value for name, value in body.items() if value is not None and name not in others}
    for offer, choice in TOOL_CHOICES.items():
        if given.get(choice) == "none" and isinstance(given.get(offer), list):
            del given[offer]
    for name, refuse in LACKING.items():
        if name in given:
            refuse(name, given.pop(name))
    if "max_completion_tokens" in given:
        checks.integer(1)("max_completion_tokens", given["max_completion_tokens"])
    renamed = {main: given.pop(name) for name, main in RENAMED.items() if name in given}
    return merge(merge(parameters_of(body), given), renamed)


def _usage(results: list[Generation]) -> Json:
    read, written = sum(each.prompt_tokens for each in results), sum(len(each.tokens) for each in results)
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}


class _Shapes:
    def __init__(self, model: str, body: Mapping[str, Any], choices: int, *, chat: bool) -> None:
        self._choices, self._chat, self._opened = choices, chat, False
        self._streamed: list[Generation] = []
        self._head = {
            "id": ("chatcmpl-" if chat else "cmpl-") + uuid.uuid4().hex,
            "created": int(time.time()),
            "model": model,
            "system_fingerprint": f"quoth-{__version__}",
        }
        options = {} if body.get("stream_options") is None else checks.mapping("stream_options", body["stream_options"])
        checks.refuse_unknown(options, STREAM_OPTIONS, "key of `stream_options`")
        self._streams_usage = flag("stream_options.include_usage", options.get("include_usage"))

    def _shape(self, kind: str, choices: list[Json]) -> Json:
        return {**self._head, "object": kind if self._chat else "text_completion", "choices": choices}

    def _choice(self, index: int, key: str, written: Generation | Piece, result: Generation | None) -> Json:
        ending = finish_fields(result, _REASONS) if result else {"finish_reason": None}
        return {"index": index, **self._content(key, written.text, written.reasoning), "logprobs": None, **ending}

    def _content(self, key: str, text: str, reasoning: str) -> Json:
        if not self._chat:
            return {"text": text}
        role = {} if self._opened and key == "delta" else {"role": "assistant"}
        return {key: {**role, "content": text, **({"reasoning_content": reasoning} if reasoning else {})}}

    def reply(self, results: list[Generation]) -> Json:
        choices = [self._choice(index, "message", result, result) for index, result in enumerate(results)]
        return {**self._shape("chat.completion", choices), "usage": _usage(results)}

    def events(self, piece: Piece) -> list[Json]:
        if not (piece.text or piece.reasoning or piece.result):
            return []
        chunk = self._shape("chat.completion.chunk", [self._choice(len(self._streamed), "delta", piece, piece.result)])
        self._opened = True
        self._streamed += [piece.result] if piece.result else []
        if self._streams_usage and len(self._streamed) == self._choices:
            return [chunk, {**chunk, "choices": [], "usage": _usage(self._streamed)}]
        return [chunk]


def _prompts(value: Any) -> dict[str, Any]:
    """Each prompt under the name that an error should call it."""
    if not isinstance(value, list):
        return {"prompt": value}
    prompts = checks.items("prompt", value, MAX_PROMPTS)
    if not all(isinstance(prompt, str) for prompt in prompts):
        raise InputError("`prompt` must be text, or a list of texts. Token ids are not taken: send their text.")
    check_prompt_size("prompt", sum(map(len, prompts)))
    return {f"prompt[{index}]" if prompts[1:] else "prompt": prompt for index, prompt in enumerate(prompts)}


def _in_turn(jobs: list[Job[Generation]]) -> Job[list[Generation]]:
    results = []
    for job in jobs:
        results.append((yield from job))
    return results


def _without_thinking(parameters: dict[str, Any], *, can: bool) -> dict[str, Any]:
    if not can:
        raise InputError('`reasoning_effort` is "none", but this model\'s thinking cannot be turned off. Leave it out.')
    variables = checks.mapping("chat_template_kwargs", parameters.get("chat_template_kwargs") or {})
    return parameters | {"chat_template_kwargs": merge(variables, dict(NO_THINKING))}


def completion_call(runtime: Runtime, data: Any, deadline: Deadline, *, chat: bool) -> Call:
    body, key = checks.mapping("body", data), "messages" if chat else "prompt"
    given, parameters = body.get(key), _parameters(body, key)
    if body.get("reasoning_effort") == "none" and runtime.chat.thinks:
        parameters = _without_thinking(parameters, can=chat and runtime.chat.reads("enable_thinking"))
    prompts, parse = ({key: given}, runtime.parser.chat) if chat else (_prompts(given), runtime.parser.generate)
    jobs: list[Job[Generation]] = []
    for name, prompt in prompts.items():
        if jobs:
            deadline.check()
        jobs.append(runtime.generate(parse(name, prompt, parameters), deadline))
    shapes = _Shapes(runtime.info["model"], body, len(jobs), chat=chat)
    streams = flag("stream", body.get("stream"))
    return Call(shaped(_in_turn(jobs), shapes.reply), shapes.events if streams else None, openai=True)
