"""Answering questions about texts of any length, with any reader."""

import dataclasses
import math
from typing import Any

from .. import checks
from ..engine.jobs import Deadline, Job, Pace
from ..errors import InputError, TimeLimitError
from ..options import AnswerOptions
from .calibration import Calibrator
from .placing import place
from .ranking import rank
from .readers.protocol import Question, Reader, Sizes
from .selection import Prediction, decide
from .windows import LONGEST_TOKEN, Document, Window, tokenize

# Room for the question grows in these steps, so that most questions get the very same windows.
_QUESTION_STEP = 48
# Windows that overlap almost wholly multiply the text by this much or more.
_MOST_COPIES, _MANY_WINDOWS = 8, 2000

Outcome = Prediction | InputError | TimeLimitError


class Pipeline:
    def __init__(self, reader: Reader, calibrator: Calibrator | None) -> None:
        self._reader, self.calibrator = reader, calibrator

    def describe(self, options: AnswerOptions) -> dict[str, int]:
        """The window sizes that hold for these options and a short question."""
        sizes = self._reader.sizes(options)
        return {
            "max_seq_len": _sequence_length(sizes, options),
            "doc_stride": _overlap(sizes, options, _window_size(sizes, options, 1)),
            "max_question_len": options.max_question_len or sizes.max_question_len,
            "max_windows": options.max_windows or sizes.max_windows,
        }

    def answer(
        self, questions: dict[str, Any], documents: list[Document], options: AnswerOptions, deadline: Deadline
    ) -> Job[list[Outcome]]:
        """Takes each question under the name that an error should call it. A bad one does not stop the others."""
        sizes, pace = self._reader.sizes(options), Pace(deadline)
        _sequence_length(sizes, options)
        checked: list[Question | InputError] = []
        late = None
        try:
            for name, question in questions.items():
                yield from pace.spend(len(question) if isinstance(question, str) else 0)
                try:
                    checked.append(self._check(name, question, sizes, options))
                except InputError as error:
                    checked.append(error)
            if good := [question for question in checked if isinstance(question, Question)]:
                deadline.check()
                yield from self._plan(good, documents, sizes, options, pace)
                yield from self._read(good, options, deadline, pace)
        except TimeLimitError as error:
            late = error
        outcomes = [self._outcome(question, options, late) for question in checked]
        outcomes += [late] * (len(questions) - len(checked)) if late else []
        if options.mode == "generate":
            yield from _place_all(outcomes, documents, options, Pace(deadline))
        return outcomes

    def _outcome(self, question: Question | InputError, options: AnswerOptions, late: TimeLimitError | None) -> Outcome:
        if isinstance(question, InputError):
            return question
        if question.error:
            return question.error
        if late and len(question.results) < max(1, len(question.windows)):
            return late
        try:
            return decide(question.text, question.results, question.total, options, self.calibrator)
        except InputError as error:
            return error

    def _check(self, name: str, question: Any, sizes: Sizes, options: AnswerOptions) -> Question:
        text, most = checks.text(name, question), options.max_question_len or sizes.max_question_len
        limit = min(most, sizes.limit) * LONGEST_TOKEN  # a huge question is refused before it is split or tokenized
        words = " ".join(text.split(maxsplit=limit))
        count = len(self._reader.tokenizer.encode_plain(words).ids) if len(words) <= limit else None
        if count is None or count > most:
            found = f"{len(words):,} characters" if count is None else f"{count:,} tokens"
            raise InputError(
                f"`{name}` has {found}, and `max_question_len` is {most:,} tokens. Shorten it, or raise that."
            )
        size = _window_size(sizes, options, count)
        if size < 2:
            raise InputError(
                f"`{name}` has {count:,} tokens, which leaves no room for the context in `max_seq_len` "
                f"({_sequence_length(sizes, options):,}). Shorten it, or raise that."
            )
        return Question(name, words, size)

    def _plan(
        self, questions: list[Question], documents: list[Document], sizes: Sizes, options: AnswerOptions, pace: Pace
    ) -> Job[None]:
        """Gives each question the windows to read."""
        tokenized = []
        for document in documents:
            tokenized.append((yield from tokenize(document, self._reader.tokenizer, pace)))
        tokens, widest = sum(len(document.ids) for document in tokenized), _window_size(sizes, options, 1)
        if not _moves_on(tokens, widest, _overlap(sizes, options, widest)):  # for no question, however short
            raise InputError(
                f"`doc_stride` is {options.doc_stride:,}, and a window holds {widest:,} tokens of the context, so "
                "windows would hardly move on. Lower it, or raise `max_seq_len`."
            )
        for size in dict.fromkeys(question.window_size for question in questions):
            group, overlap = [each for each in questions if each.window_size == size], _overlap(sizes, options, size)
            if _moves_on(tokens, size, overlap):
                windows = (window for document in tokenized for window in document.windows(size, overlap))
                yield from rank(group, windows, options.max_windows, sizes.max_windows, pace)
                continue
            for question in group:
                question.error = InputError(
                    f"`{question.name}` leaves a window {size:,} tokens of the context, and `doc_stride` is "
                    f"{overlap:,}, so windows would hardly move on. Shorten it, lower that, or raise `max_seq_len`."
                )

    def _read(self, questions: list[Question], options: AnswerOptions, deadline: Deadline, pace: Pace) -> Job[None]:
        """Each window is read once, for all the questions that want it."""
        wanted: dict[Window, list[Question]] = {}
        for question in questions:
            yield from pace.spend(len(question.windows))
            for window in question.windows:
                wanted.setdefault(window, []).append(question)
        for window, group in wanted.items():
            yield from self._reader.read(window, group, options, deadline)


def _place_all(outcomes: list[Outcome], documents: list[Document], options: AnswerOptions, pace: Pace) -> Job[None]:
    for index, outcome in enumerate(outcomes):
        if isinstance(outcome, Prediction):
            try:
                answer = yield from place(outcome.answers[0], documents, pace, words=options.align_to_words)
                outcomes[index] = dataclasses.replace(outcome, answers=[answer])
            except TimeLimitError as error:
                outcomes[index] = error


def _sequence_length(sizes: Sizes, options: AnswerOptions) -> int:
    length = options.max_seq_len or sizes.max_seq_len
    if length > sizes.limit:
        raise InputError(f"`max_seq_len` is {length:,}, and this model has room for {sizes.limit:,}. Lower it.")
    return length


def _window_size(sizes: Sizes, options: AnswerOptions, question_tokens: int) -> int:
    length = _sequence_length(sizes, options)
    step = max(1, min(_QUESTION_STEP, length // 4))
    return length - sizes.separators - math.ceil(max(1, question_tokens) / step) * step


def _overlap(sizes: Sizes, options: AnswerOptions, size: int) -> int:
    return min(sizes.doc_stride, size // 2) if options.doc_stride is None else options.doc_stride


def _moves_on(tokens: int, size: int, overlap: int) -> bool:
    step = size - overlap
    return step >= 1 and (size <= step * _MOST_COPIES or tokens <= step * _MANY_WINDOWS)
