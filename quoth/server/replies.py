"""Replies and errors, each in the shape that the route's clients read."""

import json
import logging
import traceback
from collections.abc import Mapping
from typing import Any

from starlette.responses import Response
from starlette.types import Scope

from ..errors import InputError, QuothError, TimeLimitError

log = logging.getLogger("quoth")
RETRY_SOON = {"Retry-After": "1"}
_TGI_TYPES = {
    **{401: "unauthorized", 403: "forbidden", 424: "generation"},
    **{429: "overloaded", 500: "incomplete_generation", 503: "loading"},
}


class Refusal(Exception):
    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status, self.headers = status, headers


def too_large(limit: int) -> Refusal:
    return Refusal(413, f"The body is larger than the limit of {limit:,} bytes. Split the request.")


def overloaded() -> Refusal:
    return Refusal(429, "The queue is full. Try again shortly.", RETRY_SOON)


def json_response(content: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(json.dumps(content, allow_nan=False), status, headers, "application/json")


def content_type(scope: Scope) -> str:
    return str(dict(scope["headers"]).get(b"content-type", b"").decode("latin-1").lower())


def is_text_turn(scope: Scope) -> bool:
    is_json = content_type(scope).split(";")[0].strip().endswith(("/json", "+json"))
    return scope["path"] == "/generate" and (scope["method"] != "POST" or not is_json)


def log_failure(error: BaseException) -> None:
    """The error's own message may quote the user's text, so the log gets the place alone."""
    log.error("%s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))


def as_refusal(error: BaseException, scope: Scope) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, InputError | TimeLimitError):
        return Refusal(400 if scope["path"].startswith("/v1/") else 422, str(error))
    if isinstance(error, QuothError):
        return Refusal(424, str(error))
    log_failure(error)
    return Refusal(500, f"The server failed with {type(error).__name__}. Its log has the details.")


def error_body(refusal: Refusal, *, openai: bool) -> dict[str, Any]:
    kind = _TGI_TYPES.get(refusal.status, "validation")
    if not openai:
        return {"error": str(refusal), "error_type": kind}
    kind = "invalid_request_error" if kind == "validation" else kind
    return {
        "error": {
            "message": str(refusal),
            "type": kind,
            "param": None,
            "code": None,
            "http_status_code": refusal.status,
        }
    }


def error_response(error: BaseException, scope: Scope) -> Response:
    refusal = as_refusal(error, scope)
    if is_text_turn(scope):
        return Response(f"{refusal}\n".encode(errors="backslashreplace"), refusal.status, refusal.headers, "text/plain")
    return json_response(error_body(refusal, openai=scope["path"].startswith("/v1/")), refusal.status, refusal.headers)
