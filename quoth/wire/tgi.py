"""The shapes of text-generation-inference."""

import dataclasses
import itertools
from collections.abc import Callable

from ..options import GenerateOptions
from ..results import Generation, Piece, Token
from .calls import Json, finish_fields

_NO_TOKEN = Token(0, "", 0.0, special=True)  # for a reply that ran out of time before its first one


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
