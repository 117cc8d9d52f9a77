"""An e-mail, by the standard library."""

import email
import email.policy
import re
from collections.abc import Iterator
from email.message import EmailMessage
from typing import cast

import webencodings

from ..plain import decode_text
from .html import read_markup
from .marks import GLYPHS, PICTURE, UNKNOWN, Reading

_SHOWN = ("Subject", "From", "To", "Cc", "Date")
_NEXT_MESSAGE = re.compile(rb"\n(?=From \S+ .{20,60}\n[\w-]+:)")  # in a mailbox


def _text(part: EmailMessage, name: str) -> str:
    if transfer := part["Content-Transfer-Encoding"]:  # a space after it would leave the text encoded
        part.replace_header("Content-Transfer-Encoding", transfer.strip())
    data, label = cast(bytes, part.get_payload(decode=True)), part.get_content_charset("us-ascii")
    # Mail programs write "us-ascii" over anything.
    stated = label != "us-ascii" and webencodings.lookup(label)
    return str(webencodings.decode(data, stated)[0]) if stated else decode_text(data, name)


def _body(part: EmailMessage, name: str) -> Iterator[Reading]:
    kind, inner = part.get_content_type(), cast(list[EmailMessage], part.get_payload() if part.is_multipart() else [])
    if kind == "message/rfc822":
        yield from _message(inner[0], name)
    elif kind == "multipart/alternative":  # the last is the one that mail programs show
        shown = [each for each in inner if each.get_body(("html", "plain"))] or inner
        readings = (list(_body(each, name)) for each in reversed(shown))
        yield from next((found for found in readings if any(each.text.strip() for each in found)), [])
    elif inner:
        yield from (reading for each in inner for reading in _body(each, name))
    elif kind in ("text/plain", "text/html") and not part.is_attachment():
        text = _text(part, name).replace("\r\n", "\n")
        yield read_markup(text) if kind == "text/html" else Reading(text)
    elif kind.startswith("image/") and not part.is_attachment():
        yield Reading("", [PICTURE])
    elif "signature" not in kind:
        yield Reading("", [f"an attachment, {(part.get_filename() or kind)[:100]}"])


def _message(message: EmailMessage, name: str) -> Iterator[Reading]:
    yield Reading("\n".join(f"{header}: {value}" for header in _SHOWN for value in message.get_all(header, [])))
    yield from _body(message, name)


def read_mail(data: bytes, name: str) -> Reading:
    if b"\0" in data[:4]:  # an editor saved it again, as UTF-16
        data = decode_text(data, name).encode()
    data = data.removeprefix(b"\xef\xbb\xbf").lstrip()
    sources = _NEXT_MESSAGE.split(data) if data.startswith(b"From ") else [data]
    messages = (email.message_from_bytes(each, policy=email.policy.default) for each in sources)
    parts = [part for message in messages for part in _message(message, name)]
    text = "\n\n".join(filter(None, (part.text.strip() for part in parts)))
    return Reading(
        text, [*dict.fromkeys(each for part in parts for each in part.unread), *[GLYPHS] * (UNKNOWN in text)]
    )
