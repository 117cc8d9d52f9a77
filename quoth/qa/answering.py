"""Answering questions about texts of any length, with any reader."""

from typing import Any

from .. import fields
from ..engine.jobs import Deadline, Job
from ..errors import InputError, TimeLimitError
from ..options import AnswerOptions
from .calibration import Fit
from .documents import Document, Tokenized, Window, tokenize
from .ranking import choose_windows, score_windows
from .reading import Question, Reader, Sizes
from .verdict import Verdict, decide

# Room for the question grows in these steps, so that most questions get the very same windows.
_QUESTION_STEP = 48
_LONGEST_TOKEN = 64  # characters: a bound that refuses a huge question before it is tokenized
# Windows that overlap almost wholly multiply the text by this much or more.
_MOST_COPIES, _MANY_WINDOWS = 8, 2000

Outcome = Verdict | InputError | TimeLimitError


class Answerer:
    def __init__(self, reader: Reader, fit: Fit | None) -> None:
        self._reader, self.fit = reader, fit

    def describe(self, options: AnswerOptions) -> dict[str, int]:
        """The window sizes that hold for these options and a short question."""
        sizes = self._reader.sizes(options)
        length = _sequence_length(sizes, options)
        return {
            "max_seq_len": length,
            "doc_stride": _overlap(sizes, options, length - sizes.separators - _question_room(1, length)),
            "max_question_len": options.max_question_len or sizes.max_question_len,
            "max_windows": options.max_windows or sizes.max_windows,
        }

    def answer(
        self, questions: dict[str, Any], documents: list[Document], options: AnswerOptions, deadline: Deadline
    ) -> Job[list[Outcome]]:
        """Takes each question under the name that an error should call it. A bad one does not stop the others."""
        sizes = self._reader.sizes(options)
        _sequence_length(sizes, options)
        checked: list[Question | InputError] = []
        for name, question in questions.items():
            try:
                checked.append(self._check(name, question, sizes, options))
            except InputError as error:
                checked.append(error)
        good = [question for question in checked if isinstance(question, Question)]
        late = None
        try:
            if good:
                deadline.check()
                yield from self._plan(good, documents, sizes, options)
                yield from self._read(good, options, deadline)
        except TimeLimitError as error:
            late = error
        return [self._outcome(question, options, late) for question in checked]

    def _outcome(self, question: Question | InputError, options: AnswerOptions, late: TimeLimitError | None) -> Outcome:
        if isinstance(question, InputError):
            return question
        if late and len(question.readings) < max(1, len(question.windows)):
            return late
        try:
            return decide(question.text, question.readings, question.total, options, self.fit)
        except InputError as error:
            return error

    def _check(self, name: str, question: Any, sizes: Sizes, options: AnswerOptions) -> Question:
        text, most = fields.text(name, question), options.max_question_len or sizes.max_question_len
        words = " ".join(text.split())
        limit = min(most, sizes.limit) * _LONGEST_TOKEN
        count = len(self._reader.tokenizer.encode_plain(words[:limit]).ids)
        if count > most or len(words) > limit:
            found = f"{count:,} tokens" if len(words) <= limit else f"{len(words):,} characters"
            raise InputError(
                f"`{name}` has {found}, and `max_question_len` is {most:,} tokens. Shorten it, or raise that."
            )
        length = _sequence_length(sizes, options)
        size = length - sizes.separators - _question_room(count, length)
        if size < 2:
            raise InputError(
                f"`{name}` has {count:,} tokens, which leaves no room for the context in `max_seq_len` "
                f"({length:,}). Shorten it, or raise that."
            )
        return Question(text, size)

    def _plan(
        self, questions: list[Question], documents: list[Document], sizes: Sizes, options: AnswerOptions
    ) -> Job[None]:
        tokenized = []
        for document in documents:
            tokenized.append((yield from tokenize(document, self._reader.tokenizer)))
        for size in dict.fromkeys(question.window_size for question in questions):
            windows = _cut(tokenized, size, _overlap(sizes, options, size))
            group = [question for question in questions if question.window_size == size]
            scored = yield from score_windows(windows, [question.text for question in group])
            for question, scores in zip(group, scored, strict=True):
                question.windows = choose_windows(windows, scores, options.max_windows, sizes.max_windows, size)
                question.total = len(windows)

    def _read(self, questions: list[Question], options: AnswerOptions, deadline: Deadline) -> Job[None]:
        """Each window is read once, for all the questions that want it."""
        wanted: dict[Window, list[Question]] = {}
        for question in questions:
            for window in question.windows:
                wanted.setdefault(window, []).append(question)
        for window, group in wanted.items():
            yield from self._reader.read(window, group, options, deadline)


def _sequence_length(sizes: Sizes, options: AnswerOptions) -> int:
    length = options.max_seq_len or sizes.max_seq_len
    if length > sizes.limit:
        raise InputError(f"`max_seq_len` is {length:,}, and this model has room for {sizes.limit:,}. Lower it.")
    return length


def _question_room(count: int, length: int) -> int:
    step = max(1, min(_QUESTION_STEP, length // 4))
    return -(-max(1, count) // step) * step


def _overlap(sizes: Sizes, options: AnswerOptions, size: int) -> int:
    return min(sizes.doc_stride, size // 2) if options.doc_stride is None else options.doc_stride


def _cut(documents: list[Tokenized], size: int, overlap: int) -> list[Window]:
    tokens = sum(len(document.ids) for document in documents)
    step = size - overlap
    if step < 1 or (size > step * _MOST_COPIES and tokens > step * _MANY_WINDOWS):
        raise InputError(
            f"`doc_stride` is {overlap:,}, and a window holds {size:,} tokens of the context, so windows would "
            "hardly move on. Lower it, or raise `max_seq_len`."
        )
    return [window for document in documents for window in document.windows(size, overlap)]
