"""The texts and questions of one request: checked, tokenized and cut into windows."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import checks
from ..engine.jobs import Job, Pace
from ..errors import InputError
from ..model.tokens import Tokenizer
from ..text.cutting import BLOCK, cut_blocks, cut_windows
from ..text.edges import Edges, find_edges, long_flag_runs

MAX_CHARACTERS = 10_000_000
MAX_DOCUMENTS = 2000
MAX_QUESTIONS = 512
LONGEST_TOKEN = 64  # characters: more than this for each token is not text as people write it


@dataclass(frozen=True)
class Document:
    id: str | int | None  # None for a lone `context`
    text: str

    @functools.cached_property
    def _flag_runs(self) -> list[int]:
        return long_flag_runs(self.text)

    def edges(self, start: int, end: int, *, words: bool) -> Edges:
        return find_edges(self.text, start, end, words=words, flag_runs=self._flag_runs)


def name_questions(questions: Any) -> dict[str, Any]:
    """Each question under the name that an error should call it."""
    return {
        f"questions[{index}]": text for index, text in enumerate(checks.items("questions", questions, MAX_QUESTIONS))
    }


def _check_size(name: str, characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise InputError(
            f"`{name}` has {characters:,} characters, and the limit is {MAX_CHARACTERS:,}. Split the request."
        )


def _parse_document(index: int, item: Any) -> Document:
    name = f"documents[{index}]"
    if isinstance(item, str):
        return Document(index, checks.text(name, item))
    if not isinstance(item, Mapping):
        raise checks.must_be(name, 'a string, or an object with "id" and "text"', item)
    checks.refuse_unknown(item, ("id", "text"), f"key of `{name}`")
    id_ = index if item.get("id") is None else item["id"]
    if isinstance(id_, str):
        checks.string(f"{name}.id", id_)
    elif type(id_) is not int or abs(id_) >= 2**63:
        raise checks.must_be(f"{name}.id", "a string or a whole number", id_)
    return Document(id_, checks.text(f"{name}.text", item.get("text")))


def parse_documents(context: Any, documents: Any) -> list[Document]:
    if documents is None:
        if isinstance(context, list):
            raise InputError("`context` must be a string, but it is a list. Send several passages as `documents`.")
        _check_size("context", len(context) if isinstance(context, str) else 0)
        return [Document(None, checks.text("context", context))]
    if context is not None:
        raise InputError("`context` and `documents` are both given. Keep one.")
    parsed = [_parse_document(*pair) for pair in enumerate(checks.items("documents", documents, MAX_DOCUMENTS))]
    _check_size("documents", sum(len(document.text) for document in parsed))
    seen = set()
    for index, document in enumerate(parsed):
        if document.id in seen:
            raise InputError(f"`documents[{index}].id` repeats {checks.describe(document.id)}. Give each its own id.")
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

    def windows(self, size: int, overlap: int) -> Iterator[Window]:
        count, longest = len(self.ids), max(BLOCK, size * LONGEST_TOKEN)
        for first, last in cut_windows(count, size, overlap, self._starts_word):
            start = int(self.offsets[first, 0]) if first else 0
            end = int(self.offsets[last - 1, 1]) if last < count else len(self.document.text)
            if end - start <= longest:
                yield Window(self.document, self.ids[first:last], self.offsets[first:last], start, end)
            else:
                yield from self._split(first, last, longest)

    def _split(self, first: int, last: int, longest: int) -> Iterator[Window]:
        """Some tokenizers make nothing of a million line breaks. Such a window is cut at its widest gaps."""
        waiting = [(first, last)]
        while waiting:
            first, last = waiting.pop()
            offsets = self.offsets[first:last]
            start, end = (int(offsets[0, 0]), int(offsets[-1, 1])) if last > first else (0, 0)
            if end - start <= longest or last - first == 1:
                yield Window(self.document, self.ids[first:last], offsets, start, end)
            else:
                cut = first + 1 + int((offsets[1:, 1] - offsets[:-1, 0]).argmax())
                waiting += [(cut, last), (first, cut)]


def tokenize(document: Document, tokenizer: Tokenizer, pace: Pace) -> Job[Tokenized]:
    """A block at a time, which also bounds memory."""
    ids, offsets = [], []
    for start, end in cut_blocks(document.text):
        yield from pace.spend(end - start)
        encoded = tokenizer.encode_plain(document.text[start:end], continues=start > 0)
        ids.append(np.array(encoded.ids, dtype=np.int32))
        offsets.append(np.array(encoded.offsets, dtype=np.int32).reshape(-1, 2) + np.int32(start))
    return Tokenized(document, np.concatenate(ids), np.concatenate(offsets))
