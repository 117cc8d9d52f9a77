"""What a question is asked of: a text, a `Document`, a file, or several of those."""

import base64
import json
import mimetypes
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from . import checks
from .document import Document
from .errors import InputError
from .parsers.plain import check_size
from .parsers.reading import SOURCE_TYPES, File

Context = Document | File
MAX_CHARACTERS, MAX_DOCUMENTS = 10_000_000, 2000
MAX_METADATA_BYTES = 16_384  # each answer repeats it
MAX_FILENAME = 1000
_DATA_URL = re.compile(r"(?i)\s*data:(?P<type>[^;,]{0,200})(?:;[^;,]{1,200}){0,5};base64,")
_URL_SAFE = bytes.maketrans(b"-_", b"+/")


def check_text_size(name: str, characters: int) -> None:
    checks.size(name, characters, MAX_CHARACTERS, "Split the request.")


def check_askable(document: Document, name: str) -> None:
    """A request would refuse too long a text too, but only once the model has loaded."""
    if len(document.text) > MAX_CHARACTERS:
        raise InputError(f"{name} has more than the {MAX_CHARACTERS:,} characters that a question takes. Split it.")


def _decoded(name: str, encoded: str) -> bytes:
    """It may be wrapped in lines, or in the alphabet for URLs. Its padding is what shows that none was cut off."""
    try:
        return base64.b64decode(encoded.encode("ascii").translate(_URL_SAFE, b" \t\r\n"), validate=True)
    except ValueError:
        raise InputError(
            f"`{name}` must be a file's bytes in base64, whole and with its padding, but it is "
            f"{checks.describe(encoded)}. Quoth never opens a path or a URL: read the file, and encode it."
        ) from None


def parse_upload(name: str, value: Any, filename: Any = None) -> File:
    """JSON carries base64. Python may give a path or bytes."""
    if isinstance(value, SOURCE_TYPES):
        file = File.of(value, f"`{name}`")
    elif isinstance(value, str):
        url = _DATA_URL.match(encoded := checks.text(name, value))
        suffix = mimetypes.guess_extension(url["type"]) if url and "octet-stream" not in url["type"] else None
        check_size(3 * (len(encoded) - encoded.count("\n") - encoded.count("\r")) // 4 - 2, f"`{name}`")
        file = File(_decoded(name, encoded[url.end() :] if url else encoded), f"`{name}`", suffix or "")
    else:
        raise checks.must_be(name, "a file's bytes as a string of base64", value)
    if filename is None:
        return file
    at = f"{name}name" if name.endswith("file") else "filename"
    checks.size(at, len(checks.text(at, filename)), MAX_FILENAME, "Shorten it.")
    return replace(file, name=f"`{name}` ({filename})", suffix=PurePath(filename).suffix or file.suffix)


def _metadata(name: str, value: Any) -> dict[str, Any]:
    """A copy, which every runtime can write as JSON."""

    def whole(digits: str) -> int:
        if not -(2**63) <= int(digits) < 2**63:
            raise ValueError("a whole number is too large")
        return int(digits)

    given = dict(checks.mapping(name, value))
    try:
        written = json.dumps(given, allow_nan=False, ensure_ascii=False).encode()
        if len(written) > MAX_METADATA_BYTES:
            raise InputError(
                f"`{name}` has {len(written):,} bytes, and the limit is {MAX_METADATA_BYTES:,}. Shorten it."
            )
        copy: dict[str, Any] = json.loads(written, parse_int=whole)
    except InputError:
        raise
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"`{name}` must hold plain JSON values ({error}). Send that one as a string.") from None
    return copy


def _context(name: str, value: Any) -> Context:
    if isinstance(value, File):
        return value
    if isinstance(value, SOURCE_TYPES):
        return File.of(value, f"`{name}`")
    if isinstance(value, Document):
        checks.text(name, value.text)
        return value
    return Document(checks.text(name, value))


def _of_object(name: str, item: Mapping[str, Any]) -> Context:
    checks.refuse_unknown(item, ("id", "text", "file", "filename", "metadata"), f"key of `{name}`")
    text, file = item.get("text"), item.get("file")
    if file is not None and text is not None:
        raise InputError(f"`{name}` has both `text` and `file`. Keep one.")
    if file is None and item.get("filename") is not None:
        raise InputError(f"`{name}.filename` is the name of a `file`. Send the file's bytes too, as base64.")
    if isinstance(file, Document):
        context = _context(f"{name}.file", file)
    elif file is None:
        context = _context(f"{name}.text", text)
    else:
        context = parse_upload(f"{name}.file", file, item.get("filename"))
    return replace(context, **{key: item[key] for key in ("id", "metadata") if item.get(key) is not None})


def _document(index: int, item: Any) -> Context:
    name = f"documents[{index}]"
    if not isinstance(item, (str, Mapping, Document, *SOURCE_TYPES)):
        raise checks.must_be(name, 'a string, or an object with "id" and "text"', item)
    context = _of_object(name, item) if isinstance(item, Mapping) else _context(name, item)
    id_ = index if context.id is None else context.id
    if isinstance(id_, str):
        checks.string(f"{name}.id", id_)
    elif type(id_) is not int or abs(id_) >= 2**63:
        raise checks.must_be(f"{name}.id", "a string or a whole number", id_)
    metadata = None if context.metadata is None else _metadata(f"{name}.metadata", context.metadata)
    return replace(context, id=id_, metadata=metadata)


def parse_contexts(context: Any, documents: Any) -> tuple[Context, ...]:
    if documents is None:
        if isinstance(context, list):
            raise InputError("`context` must be a string, but it is a list. Send several passages as `documents`.")
        text = context.text if isinstance(context, Document) else context
        check_text_size("context", len(text) if isinstance(text, str) else 0)
        return (_context("context", context),)
    if context is not None:
        raise InputError("`context` and `documents` are both given. Keep one.")
    parsed = [_document(*pair) for pair in enumerate(checks.items("documents", documents, MAX_DOCUMENTS))]
    check_text_size("documents", sum(len(each.text) for each in parsed if isinstance(each, Document)))
    seen = set()
    for index, document in enumerate(parsed):
        if document.id in seen:
            raise InputError(f"`documents[{index}].id` repeats {checks.describe(document.id)}. Give each its own id.")
        seen.add(document.id)
    return tuple(parsed)
