"""An e-mail, by the standard library."""

import email
import email.policy
import re
from collections.abc import Iterator
from email.message import EmailMessage
from typing import cast

import webencodings

from ...document import Document
from ..building import Builder
from .html import markup_text

_SHOWN = ("Subject", "From", "To", "Cc", "Date")
_NEXT_MESSAGE = re.compile(rb"\n(?=From \S+ .{20,60}\n[\w-]+:)")  # in a mailbox


def _payload(part: EmailMessage) -> bytes:
    if transfer := part["Content-Transfer-Encoding"]:  # a space after it would leave the text encoded
        part.replace_header("Content-Transfer-Encoding", transfer.strip())
    return cast(bytes, part.get_payload(decode=True))


def _text(part: EmailMessage, builder: Builder) -> str:
    data, label = _payload(part), part.get_content_charset("us-ascii")
    # Mail programs write "us-ascii" over anything.
    stated = label != "us-ascii" and webencodings.lookup(label)
    return str(webencodings.decode(data, stated)[0]) if stated else builder.decoded(data)


def _body(part: EmailMessage, builder: Builder) -> Iterator[str]:
    kind, inner = part.get_content_type(), cast(list[EmailMessage], part.get_payload() if part.is_multipart() else [])
    if kind == "message/rfc822":
        yield from _message(inner[0], builder)
    elif kind == "multipart/alternative":  # the last is the one that mail programs show
        shown = [each for each in inner if each.get_body(("html", "plain"))] or inner
        versions = (list(_body(each, builder)) for each in reversed(shown))
        yield from next((texts for texts in versions if any(map(str.strip, texts))), [])
    elif inner:
        yield from (text for each in inner for text in _body(each, builder))
    elif kind in ("text/plain", "text/html") and not part.is_attachment():
        if text := _text(part, builder).replace("\r\n", "\n").strip():
            yield markup_text(text, builder) if kind == "text/html" else builder.plain(text)
    elif kind.startswith("image/") and not part.is_attachment():
        from ..pictures import picture_text

        yield picture_text(_payload(part), builder)
    elif "signature" not in kind:
        builder.lacks(f"an attachment, {(part.get_filename() or kind)[:100]}")


def _message(message: EmailMessage, builder: Builder) -> Iterator[str]:
    if lines := [f"{header}: {value}" for header in _SHOWN for value in message.get_all(header, [])]:
        yield builder.plain("\n".join(lines).strip())
    yield from _body(message, builder)


def read_mail(data: bytes, builder: Builder) -> Document:
    if b"\0" in data[:4]:  # an editor saved it again, as UTF-16
        data = builder.decoded(data).encode()
    data = data.removeprefix(b"\xef\xbb\xbf").lstrip()
    sources = _NEXT_MESSAGE.split(data) if data.startswith(b"From ") else [data]
    messages = (email.message_from_bytes(each, policy=email.policy.default) for each in sources)
    texts = (text.strip() for message in messages for text in _message(message, builder))
    return builder.build("\n\n".join(filter(None, texts)), names_glyphs=True)
