"""The shapes of text-generation-inference."""

import dataclasses
import itertools
from collections.abc import Callable, Mapping
from typing import Any

from ..options import MAX_STOPS, GenerateOptions
from ..results import Generation, Piece, Token
from .calls import Json, finish_fields

_NO_TOKEN = Token(0, "", 0.0, special=True)  # for a reply that ran out of time before its first one


def info(loaded: Mapping[str, Any], max_requests: int) -> Json:
    """What TGI's clients look up about a server. Older ones read `max_input_length`."""
    return {
        "model_id": loaded["model"],
        "model_sha": loaded["revision"],
        "model_pipeline_tag": "text-generation" if loaded["kind"] == "causal" else "question-answering",
        "max_total_tokens": loaded["max_tokens"],
        **dict.fromkeys(("max_input_tokens", "max_input_length"), loaded["max_tokens"] - 1),
        "max_concurrent_requests": max_requests,
        "max_best_of": 1,
        "max_stop_sequences": MAX_STOPS,
    }


def _details(result: Generation) -> Json:
    cut = {"truncated_tokens": result.truncated_tokens} if result.truncated_tokens else {}
    return {**finish_fields(result, {}), "generated_tokens": len(result.tokens), "seed": result.seed, **cut}


def reply(result: Generation, options: GenerateOptions) -> Json:
    shape: Json = {"generated_text": result.text}
    if result.reasoning:
        shape["reasoning"] = result.reasoning
    if options.details:
        shape["details"] = {**_details(result), "prefill": [], "tokens": list(map(dataclasses.asdict, result.tokens))}
    return shape


def events(options: GenerateOptions) -> Callable[[Piece], list[Json]]:
    counter = itertools.count(1)

    def event(piece: Piece) -> list[Json]:
        # A token carries the text that it released, so that the texts add up to the reply.
        token, result = piece.token or _NO_TOKEN, piece.result
        token = dataclasses.replace(token, text=piece.text, special=token.special and not piece.text)
        details = {**_details(result), "input_length": result.prompt_tokens} if result and options.details else None
        return [
            {
                "index": next(counter),
                "token": dataclasses.asdict(token),
                "generated_text": result.text if result else None,
                "details": details,
                **({"reasoning": piece.reasoning} if piece.reasoning else {}),
            }
        ]

    return event
