"""Windows: how large they are for a question, and cutting documents into them."""

import bisect
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..document import Document
from ..engine.jobs import Job, Pace
from ..errors import InputError
from ..model.tokens import Tokenizer
from ..options import AnswerOptions
from ..requests import Question
from ..text.cutting import BLOCK, cut_at_spaces, cut_windows
from .normalized import NormalizedDocument, normalize
from .questions import as_question

if TYPE_CHECKING:
    from ..values.conventions import Mention

_LONGEST_TOKEN = 64  # characters: more than this for each token is not text as people write it
# Room for the question grows in these steps, so that most questions get the very same windows.
_QUESTION_STEP = 48
# Windows that overlap almost wholly multiply the text by this much or more.
_MOST_COPIES, _MANY_WINDOWS = 8, 2000


@dataclass(frozen=True)
class Sizes:
    """A reader's defaults and limits, in tokens."""

    max_seq_len: int
    doc_stride: int
    max_question_len: int
    max_windows: int
    limit: int  # the largest `max_seq_len`
    separators: int = 0  # the part of `max_seq_len` that the model's own tokens take
    one_line: bool = False  # whether the model knows only text without line breaks


@dataclass(frozen=True, eq=False)
class Window:
    document: "TokenizedDocument"
    ids: NDArray[np.int32]
    offsets: NDArray[np.int32]  # of each token, into the document's `model_text`
    start: int
    end: int
    mentions: "Sequence[Mention] | None" = None  # the values that may be answers, if a type is asked for
    passage: range | None = None  # the segments that it stands for, if a passage is asked for

    @property
    def text(self) -> str:
        return self.document.model_text.text[self.start : self.end]

    @property
    def segments(self) -> range:
        model_text = self.document.model_text
        first, last = model_text.segment_at(self.start), model_text.segment_at(max(self.start, self.end - 1))
        return self.passage or range(first, last + 1)


@dataclass(frozen=True, eq=False)
class TokenizedDocument(NormalizedDocument):
    ids: NDArray[np.int32]
    offsets: NDArray[np.int32]

    def token_at(self, offset: int) -> int:
        """The first token that ends after this character."""
        return bisect.bisect_right(self.offsets[:, 1], offset)

    def _segment_start(self, index: int) -> int:
        return min(index, self.token_at(self.model_text.segment_of(int(self.offsets[index, 1]) - 1).start))

    def _starts_word(self, index: int) -> bool:
        at = int(self.offsets[index, 0])
        return any(char.isspace() for char in self.model_text.text[max(0, at - 1) : at + 1])

    def windows(self, size: int, overlap: int, begin: int = 0, stop: int | None = None) -> Iterator[Window]:
        """Those of all tokens, or of the ones from `begin` to `stop`."""
        count, longest = len(self.ids), max(BLOCK, size * _LONGEST_TOKEN)
        tokens = range(begin, count)[: None if stop is None else stop - begin]
        for first, last in cut_windows(tokens, size, overlap, self._starts_word, self._segment_start):
            start = int(self.offsets[min(first, count - 1), 0]) if first else 0
            end = int(self.offsets[last - 1, 1]) if last < count else len(self.model_text.text)
            if end - start <= longest:
                yield Window(self, self.ids[first:last], self.offsets[first:last], start, end)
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
                yield Window(self, self.ids[first:last], offsets, start, end)
            else:
                cut = first + 1 + int((offsets[1:, 1] - offsets[:-1, 0]).argmax())
                waiting += [(cut, last), (first, cut)]


Cutter = Callable[[TokenizedDocument, int, int], Iterator[Window]]


class Windowing:
    """A reader's sizes, under the options of one request."""

    def __init__(self, tokenizer: Tokenizer, sizes: Sizes, options: AnswerOptions) -> None:
        self._tokenizer, self._sizes, self._stride = tokenizer, sizes, options.doc_stride
        self._normalizes = options.mode == "span"  # a fine-tune gets its text as it was trained on it
        self.max_seq_len = length = options.max_seq_len or sizes.max_seq_len
        self.max_question_len = options.max_question_len or sizes.max_question_len
        self.max_windows = options.max_windows or sizes.max_windows
        self.doc_stride = self._overlap(self._size(1))  # for a short question
        if length > sizes.limit:
            raise InputError(f"`max_seq_len` is {length:,}, and this model has room for {sizes.limit:,}. Lower it.")

    def _size(self, question_tokens: int) -> int:
        step = max(1, min(_QUESTION_STEP, self.max_seq_len // 4))
        return self.max_seq_len - self._sizes.separators - math.ceil(max(1, question_tokens) / step) * step

    def _overlap(self, size: int) -> int:
        return min(self._sizes.doc_stride, size // 2) if self._stride is None else self._stride

    def _moves_on(self, size: int, tokens: int) -> bool:
        step = size - self._overlap(size)
        return step >= 1 and (size <= step * _MOST_COPIES or tokens <= step * _MANY_WINDOWS)

    def fit(self, question: Question) -> tuple[Question, int]:
        """The question with single spaces, and how many tokens of the context a window holds beside it."""
        most, name = self.max_question_len, question.field
        limit = min(most, self._sizes.limit) * _LONGEST_TOKEN  # a huge one is refused before it is split or tokenized
        words = " ".join(question.text.split(maxsplit=limit))
        count = len(self._tokenizer.encode_plain(words).ids) if len(words) <= limit else None
        if count is None or count > most:
            found = f"{len(words):,} characters" if count is None else f"{count:,} tokens"
            raise InputError(
                f"`{name}` has {found}, and `max_question_len` is {most:,} tokens. Shorten it, or raise that."
            )
        if self._size(count) < 2:
            raise InputError(
                f"`{name}` has {count:,} tokens, which leaves no room for the context in `max_seq_len` "
                f"({self.max_seq_len:,}). Shorten it, or raise that."
            )
        size, asked = self._size(count), as_question(words) if self._normalizes else words
        if asked != words and self._size(len(self._tokenizer.encode_plain(asked).ids)) == size:
            words = asked
        return Question(name, words), size

    def stride_error(self, question: Question, size: int, tokens: int) -> InputError | None:
        """The error that fails this question alone, if any. It raises one that no question would escape."""
        if not self._moves_on(self._size(1), tokens):
            raise InputError(
                f"`doc_stride` is {self.doc_stride:,}, and a window holds {self._size(1):,} tokens of the context, so "
                "windows would hardly move on. Lower it, or raise `max_seq_len`."
            )
        if self._moves_on(size, tokens):
            return None
        return InputError(
            f"`{question.field}` leaves a window {size:,} tokens of the context, and `doc_stride` is "
            f"{self._overlap(size):,}, so windows would hardly move on. Shorten it, lower that, or raise `max_seq_len`."
        )

    def tokenize(self, document: NormalizedDocument, pace: Pace) -> Job[TokenizedDocument]:
        """A block at a time, which also bounds memory."""
        ids, offsets = [], []
        model_text = document.model_text if self._normalizes else document.model_text.verbatim()
        for start, end in cut_at_spaces(model_text.text):
            block = model_text.text[start:end]
            block = block.replace("\n", " ") if self._sizes.one_line else block
            yield from pace.spend(end - start)
            encoded = self._tokenizer.encode_plain(block, continues=start > 0)
            ids.append(np.array(encoded.ids, dtype=np.int32))
            offsets.append(np.array(encoded.offsets, dtype=np.int32).reshape(-1, 2) + np.int32(start))
        return TokenizedDocument(document.given, model_text, np.concatenate(ids), np.concatenate(offsets))

    def cut(
        self, documents: Sequence[TokenizedDocument], size: int, pace: Pace, cutter: Cutter = TokenizedDocument.windows
    ) -> Job[list[Window]]:
        windows = []
        for window in (window for document in documents for window in cutter(document, size, self._overlap(size))):
            yield from pace.spend(50)
            windows.append(window)
        return windows


class Corpus:
    """The documents of one request. They are normalized and tokenized once, when a question first needs that."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self._documents = documents
        self.normalized, self.tokenized = list[NormalizedDocument](), list[TokenizedDocument]()

    @property
    def characters(self) -> int:
        return sum(len(each.text) for each in self._documents)

    def normalize(self, pace: Pace) -> Job[None]:
        for document in self._documents[len(self.normalized) :]:
            pace.deadline.check()
            self.normalized.append((yield from normalize(document, pace)))

    def tokenize(self, windowing: Windowing, pace: Pace) -> Job[None]:
        yield from self.normalize(pace)
        for document in self.normalized[len(self.tokenized) :]:
            self.tokenized.append((yield from windowing.tokenize(document, pace)))
