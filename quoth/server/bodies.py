"""Reading what a request carries, within limits."""

import asyncio
import json
import urllib.parse
from email.message import Message
from typing import Any

from starlette.requests import ClientDisconnect, Request

from ..errors import InputError
from .replies import Refusal, content_type, too_large

_UPLOAD_SECONDS = 120


async def read_body(request: Request, limit: int) -> bytes:
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > limit:
        raise too_large(limit)
    if request.headers.get("content-encoding", "identity") != "identity":
        raise Refusal(415, "The body has a `Content-Encoding`. Send it uncompressed.")
    body = bytearray()
    try:
        async with asyncio.timeout(_UPLOAD_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    raise too_large(limit)
    except (TimeoutError, ClientDisconnect):
        raise Refusal(408, f"The body did not arrive whole within {_UPLOAD_SECONDS} seconds. Send it again.") from None
    return bytes(body)


def parse_json(body: bytes) -> Any:
    try:
        return json.loads(body)
    except RecursionError:
        raise Refusal(400, "The body's JSON is nested too deeply. Send a flatter request.") from None
    except ValueError as error:
        raise Refusal(400, f"The body is not valid JSON: {error}.") from None


def parse_text(request: Request, body: bytes) -> str:
    header = Message()
    header["content-type"] = content_type(request.scope)
    try:
        return body.decode(header.get_content_charset() or "utf-8")
    except (LookupError, ValueError):
        raise Refusal(400, "The body is not text in the stated charset. Send UTF-8.") from None


def parse_query(request: Request) -> dict[str, Any]:
    """Text stays text. Other values are read as JSON, so that 5 is a number."""
    try:
        pairs = urllib.parse.parse_qsl(request.scope["query_string"].decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise Refusal(400, "The query string is not UTF-8. Percent-encode it as UTF-8.") from None
    values: dict[str, Any] = {}
    for name, raw in pairs:
        if name == "stop":
            values.setdefault(name, []).append(raw)
        elif name in values:
            raise InputError(f"{name[:40]!r} is given twice in the query string. Keep one.")
        else:
            values[name] = raw if name in ("user_input", "system", "name") else _value(raw)
    return values


def _value(raw: str) -> Any:
    try:
        return json.loads(raw)
    except (ValueError, RecursionError):
        return raw
