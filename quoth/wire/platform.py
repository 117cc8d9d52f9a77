"""The requests of Inference Endpoints: questions, prompts, chats, and lists of them."""

from collections.abc import Mapping
from typing import Any

from .. import checks
from ..engine.jobs import Deadline, Job
from ..errors import InputError, QuothError
from ..options import merge
from ..parsers.reading import Picture
from ..runtime import Runtime
from . import tgi
from .calls import Call, flag, parameters_of, shaped
from .openai import completion_call
from .questions import QUESTION_KEYS, question_call, without_picture_options

MAX_BATCH = 2000
PARAMETER_KEYS = ("temp", "temperature", "max_tokens", "max_new_tokens")
# Older clients add `options`, about the retired Inference API's own cache and queue.
_BODY_KEYS = ("inputs", "parameters", "stream", "options", *QUESTION_KEYS, *PARAMETER_KEYS)
_SHAPES = 'Send {"inputs": {"question": "...", "context": "..."}}, or a prompt or a list of messages as `inputs`.'


def _is_chat(inputs: Any) -> bool:
    return isinstance(inputs, list) and bool(inputs) and all(isinstance(m, Mapping) and "role" in m for m in inputs)


def generation_call(
    runtime: Runtime, inputs: Any, parameters: Mapping[str, Any], deadline: Deadline, *, stream: bool, listed: bool
) -> Call:
    request = (runtime.parser.chat if _is_chat(inputs) else runtime.parser.generate)("inputs", inputs, parameters)
    job = shaped(runtime.generate(request, deadline), lambda result: tgi.reply(result, request.options))
    return Call(shaped(job, lambda reply: [reply]) if listed else job, tgi.events(request.options) if stream else None)


def _single_call(
    runtime: Runtime, inputs: Any, parameters: Mapping[str, Any], deadline: Deadline, stream: bool
) -> Call:
    if isinstance(inputs, str) or _is_chat(inputs):
        return generation_call(runtime, inputs, parameters, deadline, stream=stream, listed=True)
    if not isinstance(inputs, Mapping):
        raise InputError(f"`inputs` is {'missing' if inputs is None else checks.describe(inputs)}. {_SHAPES}")
    if stream:
        raise InputError("`stream` is for generation and chat: an answer comes whole. Leave it out.")
    return question_call(runtime, inputs, parameters, deadline)


def _batch(runtime: Runtime, items: list[Any], parameters: Mapping[str, Any], deadline: Deadline) -> Job[list[Any]]:
    results = []
    for item in items:
        try:
            deadline.check()
            results.append((yield from _single_call(runtime, item, parameters, deadline, stream=False).job))
        except QuothError as error:
            results.append({"error": str(error)})
        yield None
    return results


def _batch_call(runtime: Runtime, inputs: list[Any], parameters: Mapping[str, Any], deadline: Deadline) -> Call:
    items = checks.items("inputs", inputs, MAX_BATCH)
    # A bad parameter is the whole request's fault, not an item's.
    if any(isinstance(item, Mapping) for item in items):
        has_image = any(isinstance(item, Mapping) and item.get("image") is not None for item in items)
        runtime.parser.defaults.for_answering(without_picture_options(parameters) if has_image else parameters)
    else:
        runtime.parser.defaults.for_generating(parameters)
    return Call(_batch(runtime, items, parameters, deadline), asks=True)


def split_body(body: Mapping[str, Any]) -> tuple[Any, dict[str, Any], bool]:
    """The inputs, the parameters from wherever they stand, and whether to stream."""
    checks.refuse_unknown(body, _BODY_KEYS, "key of the request (parameters go under `parameters`)")
    parameters = merge(parameters_of(body), {name: body[name] for name in PARAMETER_KEYS if name in body})
    stream = flag("stream", body.get("stream")) | flag("stream", parameters.pop("stream", None))
    inputs, beside = body.get("inputs"), {name: body[name] for name in QUESTION_KEYS if body.get(name) is not None}
    if isinstance(inputs, Picture):  # the default runtime's form of a picture as the body, with its query as parameters
        asked = {name: parameters.pop(name) for name in ("question", "questions", "fields") if name in parameters}
        return {"file": inputs, **asked, **beside}, parameters, stream
    if beside and not isinstance(inputs, str | None):
        raise InputError(f"`{next(iter(beside))}` stands beside `inputs`. Move it inside, or leave `inputs` out.")
    return beside or inputs, parameters, stream


def platform_call(runtime: Runtime, data: Any, deadline: Deadline) -> Call:
    if not isinstance(data, Mapping):
        raise InputError(f"The request must be a JSON object, but it is {checks.describe(data)}. {_SHAPES}")
    if "messages" in data:
        # The platform's default runtime demands an `inputs` key, so an empty one may come along.
        if data.get("inputs") not in (None, ""):
            raise InputError("`inputs` and `messages` are both given. Keep one, or set `inputs` to null.")
        return completion_call(runtime, {key: data[key] for key in data if key != "inputs"}, deadline, chat=True)
    inputs, parameters, stream = split_body(data)
    if not isinstance(inputs, list) or _is_chat(inputs):
        return _single_call(runtime, inputs, parameters, deadline, stream)
    if stream:
        raise InputError("`stream` takes one prompt or one chat, but `inputs` is a batch. Send them one at a time.")
    return _batch_call(runtime, inputs, parameters, deadline)


def tgi_call(runtime: Runtime, data: Any, deadline: Deadline, *, stream: bool) -> Call:
    """TGI's own routes, where the route decides whether to stream and the reply has no list around it."""
    inputs, parameters, asked = split_body(checks.mapping("body", data))
    if isinstance(inputs, Mapping):
        raise InputError("`inputs` must be a prompt on this route. Send questions to `POST /`.")
    if asked and not stream:
        raise InputError("`stream` is true, but this route sends one reply. Use `POST /generate_stream`.")
    return generation_call(runtime, inputs, parameters, deadline, stream=stream, listed=False)


def turn_call(runtime: Runtime, text: Any, parameters: Mapping[str, Any], deadline: Deadline) -> Call:
    """One chat turn. The job returns the `Generation` itself."""
    messages = [{"role": "user", "content": checks.text("user_input", text)}]
    return Call(runtime.generate(runtime.parser.chat("user_input", messages, parameters), deadline))
