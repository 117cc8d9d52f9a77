"""Reading what a request carries, within limits."""

import asyncio
import codecs
import json
import re
import urllib.parse
from email.message import Message
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive

from .. import checks
from ..errors import InputError
from . import limits
from .replies import Refusal, content_type, too_large

_UPLOAD_SECONDS = 120
# The parser stops all other threads, and takes seconds and a gigabyte for ten million empty lists.
MAX_JSON_MARKS = 1_000_000
_MARK = re.compile(r'["\[{,]')


async def read_body(request: Request, limit: int) -> bytes:
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > limit:
        raise too_large(limit)
    if request.headers.get("content-encoding", "identity") != "identity":
        raise Refusal(415, "The body has a `Content-Encoding`. Send it uncompressed.")
    body = bytearray()
    try:
        async with asyncio.timeout(_UPLOAD_SECONDS), asyncio.timeout(limits.STALL_SECONDS) as stall:
            async for chunk in request.stream():
                stall.reschedule(asyncio.get_running_loop().time() + limits.STALL_SECONDS)
                body += chunk
                if len(body) > limit:
                    raise too_large(limit)
    except (TimeoutError, ClientDisconnect):
        raise Refusal(
            408, f"The body stopped arriving, or took over {_UPLOAD_SECONDS} seconds. Send it again."
        ) from None
    return bytes(body)


async def client_leaves(receive: Receive) -> None:
    """Waits for that, once the body has been read."""
    while (await receive())["type"] != "http.disconnect":
        pass


def _check_marks(text: str) -> None:
    at, decoder = 0, json.JSONDecoder()
    for _ in range(MAX_JSON_MARKS + 1):
        if not (mark := _MARK.search(text, at)):
            return
        at = decoder.raw_decode(text, mark.start())[1] if mark[0] == '"' else mark.end()
    raise Refusal(413, f"The body's JSON has over {MAX_JSON_MARKS:,} strings, commas and brackets. Split the request.")


def parse_json(body: bytes) -> Any:
    try:
        text = body.decode(json.detect_encoding(body), "surrogatepass")
        if len(text) > MAX_JSON_MARKS:
            _check_marks(text)
        # Long numbers are slow to read, and a call into Python lets other threads run between them.
        return json.loads(text, parse_int=lambda digits: int(digits))
    except RecursionError:
        raise Refusal(400, "The body's JSON is nested too deeply. Send a flatter request.") from None
    except ValueError as error:
        raise Refusal(400, f"The body is not valid JSON: {error}.") from None


def parse_text(request: Request, body: bytes) -> str:
    header = Message()
    header["content-type"] = content_type(request.scope)
    try:
        charset = codecs.lookup(header.get_content_charset() or "utf-8").name
        if charset in ("punycode", "idna"):  # for host names, and quadratic
            raise LookupError
        return body.decode(charset)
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


def page_number(request: Request) -> int:
    given = request.path_params["number"]
    return checks.integer(1)("page", int(given) if given.isdecimal() and len(given) < 10 else given)


def _value(raw: str) -> Any:
    try:
        return json.loads(raw)
    except (ValueError, RecursionError):
        return raw
