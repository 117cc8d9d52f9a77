"""Bytes to text, for files as editors on any system save them."""

import codecs
import logging
from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from .limits import MAX_FILE_BYTES, PIXELS

# With no label to go by, a second code page of Latin letters would be mistaken for Windows-1252, and the other way.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "cp1251", "cp932", "gb18030")
_SIGNATURE_BYTES = 8192
_ADVICE = {
    "image": "a picture of a kind that cannot be read here. For its text, save it as JPEG, PNG or TIFF",
    "audio": "a sound file. Have it transcribed first",
    "video": "a video. Have it transcribed first",
}


def check_size(size: int, name: str) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{name} is larger than {MAX_FILE_BYTES // 2**20} MB. Split it.")


def check_pixels(size: tuple[int, int], name: str) -> None:
    if size[0] * size[1] > PIXELS:
        raise InputError(f"{name} is {size[0]:,} by {size[1]:,} pixels, and the limit is {PIXELS:,}. Scale it down.")


def read_bytes(file: Path) -> bytes:
    try:
        check_size(file.stat().st_size, str(file))
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}. Check the path.") from None


def _names_a_binary_kind(media_type: str) -> bool:
    return bool(media_type) and not media_type.startswith("text/") and not media_type.endswith(("octet-stream", "xml"))


def _not_text(name: str, media_type: str) -> InputError:
    if advice := _ADVICE.get(media_type.partition("/")[0]):
        return InputError(f"{name} is {advice}.")
    if any(word in media_type for word in ("zip", "tar", "rar", "compressed", "xz", "zstd")):
        return InputError(f"{name} is an archive. Unpack it, and give the files in it.")
    kind = f": it is {media_type}" if _names_a_binary_kind(media_type) else ""
    return InputError(f"{name} is not a text file{kind}. Save it as UTF-8 text.")


def not_unicode(name: str, code_page: str) -> str:
    return f"{name} is not valid Unicode, and was read as {code_page}. If letters look wrong, save it as UTF-8."


def decode(data: bytes, name: str, encodings: Sequence[str] | None = ENCODINGS) -> tuple[str, str | None]:
    """And the code page that was taken, if it is not Unicode. Line ends stay as they are, so that offsets fit."""
    import chardet  # here, since every command loads this module

    # By its signature first: among all encodings, a small binary file can pass for UTF-16.
    found = chardet.detect(data[:_SIGNATURE_BYTES], include_encodings=["utf-8"], no_match_encoding="utf-8")
    if not _names_a_binary_kind(found["mime_type"] or ""):
        found = chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True, include_encodings=encodings)
    try:
        text = data.decode(
            encoding := found["encoding"] or "utf-8"
        )  # it names none for text with a Ctrl-Z or colour codes
    except UnicodeDecodeError:
        raise _not_text(name, found["mime_type"] or "") from None
    if text.count("\0") > max(2, len(text) // 200):  # exports leave a stray one now and then
        raise _not_text(name, found["mime_type"] or "")
    return text, None if text.isascii() or codecs.lookup(encoding).name.startswith("utf") else encoding


def decode_text(data: bytes, name: str) -> str:
    """For a file that has no reply to carry its warning."""
    text, code_page = decode(data, name)
    if code_page:
        logging.getLogger("quoth").warning(not_unicode(name, code_page))
    return text
