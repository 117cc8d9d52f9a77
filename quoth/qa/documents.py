"""The texts and questions of one request: checked, tokenized and cut into windows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import fields
from ..engine.jobs import Job
from ..errors import InputError
from ..model.tokens import Tokenizer
from ..text.windows import cut_windows

MAX_CHARACTERS = 10_000_000
MAX_DOCUMENTS = 2000
MAX_QUESTIONS = 512
_BLOCK = 20_000


@dataclass(frozen=True)
class Document:
    id: str | int | None  # None for a lone `context`
    text: str


def name_questions(questions: Any) -> dict[str, Any]:
    """Each question under the name that an error should call it."""
    return {
        f"questions[{index}]": text for index, text in enumerate(fields.items("questions", questions, MAX_QUESTIONS))
    }


def _check_size(name: str, characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise InputError(
            f"`{name}` has {characters:,} characters, and the limit is {MAX_CHARACTERS:,}. Split the request."
        )


def _parse_document(index: int, item: Any) -> Document:
    name = f"documents[{index}]"
    if isinstance(item, str):
        return Document(index, fields.text(name, item))
    if not isinstance(item, Mapping):
        raise fields.must_be(name, 'a string, or an object with "id" and "text"', item)
    fields.refuse_unknown(item, ("id", "text"), f"key of `{name}`")
    id_ = index if item.get("id") is None else item["id"]
    if isinstance(id_, str):
        fields.string(f"{name}.id", id_)
    elif type(id_) is not int or abs(id_) >= 2**63:
        raise fields.must_be(f"{name}.id", "a string or a whole number", id_)
    return Document(id_, fields.text(f"{name}.text", item.get("text")))


def parse_documents(context: Any, documents: Any) -> list[Document]:
    if documents is None:
        if isinstance(context, list):
            raise InputError("`context` must be a string, but it is a list. Send several passages as `documents`.")
        _check_size("context", len(context) if isinstance(context, str) else 0)
        return [Document(None, fields.text("context", context))]
    if context is not None:
        raise InputError("`context` and `documents` are both given. Keep one.")
    parsed = [_parse_document(*pair) for pair in enumerate(fields.items("documents", documents, MAX_DOCUMENTS))]
    _check_size("documents", sum(len(document.text) for document in parsed))
    seen = set()
    for index, document in enumerate(parsed):
        if document.id in seen:
            raise InputError(f"`documents[{index}].id` repeats {fields.describe(document.id)}. Give each its own id.")
        seen.add(document.id)
    return parsed


@dataclass(frozen=True, eq=False)
class Window:
    document: Document
    ids: NDArray[np.int32]
    offsets: NDArray[np.int32]  # of each token, into the document
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.document.text[self.start : self.end]


@dataclass(frozen=True)
class Tokenized:
    document: Document
    ids: NDArray[np.int32]
    offsets: NDArray[np.int32]

    def _starts_word(self, index: int) -> bool:
        at = int(self.offsets[index, 0])
        return any(char.isspace() for char in self.document.text[max(0, at - 1) : at + 1])

    def windows(self, size: int, overlap: int) -> list[Window]:
        count, windows = len(self.ids), []
        for first, last in cut_windows(count, size, overlap, self._starts_word):
            start = int(self.offsets[first, 0]) if first else 0
            end = int(self.offsets[last - 1, 1]) if last < count else len(self.document.text)
            windows.append(Window(self.document, self.ids[first:last], self.offsets[first:last], start, end))
        return windows


def tokenize(document: Document, tokenizer: Tokenizer) -> Job[Tokenized]:
    """A block at a time, which bounds memory and lets other requests run."""
    text, start = document.text, 0
    ids, offsets = [], []
    while start < len(text):
        end = start + _BLOCK
        if end < len(text):
            space = text.rfind(" ", start + _BLOCK // 2, end)
            end = space if space > 0 else end
            yield None
        encoded = tokenizer.encode_plain(text[start:end], continues=start > 0)
        ids.append(np.array(encoded.ids, dtype=np.int32))
        offsets.append(np.array(encoded.offsets, dtype=np.int32).reshape(-1, 2) + np.int32(start))
        start = end
    return Tokenized(document, np.concatenate(ids), np.concatenate(offsets))
