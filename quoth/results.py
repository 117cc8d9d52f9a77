"""What answering and generating return."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from .document import Box

FinishReason = Literal["eos_token", "stop_sequence", "length", "loop"]
Value = str | int | float | dict[str, Any] | None
TYPES = ("date", "number", "money", "duration", "iban")  # that `type` may name, and that have a value
CHOICE, TABLE = "choice", "table"  # the types that `choices` and `columns` give
VALUE_TYPES = (*TYPES, CHOICE)


@dataclass(frozen=True)
class Windows:
    """How many windows of the text the model read, and how many there are."""

    read: int
    total: int


@dataclass(frozen=True)
class Evidence:
    """The sentence, list item or table row that holds an answer, and the heading above it. It is a quote too."""

    text: str
    start: int
    end: int
    heading: str | None = None
    page: int | None = None
    boxes: tuple[Box, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {"text": self.text, "start": self.start, "end": self.end, "heading": self.heading, **_place(self)}


@dataclass(frozen=True)
class Answer:
    """A quote: `context[start:end] == answer`, in code points. An empty `answer` means there is none."""

    answer: str
    score: float
    start: int
    end: int
    document: str | int | None = None
    windows: Windows = Windows(1, 1)
    finish_reason: FinishReason | None = None
    evidence: Evidence | None = None  # for a blank answer, the nearest passage
    type: str = "text"
    value: Value = field(default=None, hash=False)  # of a typed answer or a choice, and all of a cell of text
    metadata: dict[str, Any] | None = field(default=None, hash=False)  # that of its document
    warning: str | None = None  # why the reply may be wrong or incomplete
    page: int | None = None  # where it begins, in a file with pages
    boxes: tuple[Box, ...] = ()  # in a PDF, one for each line
    accepted: bool | None = None  # of a trained model's field: whether it needs no check, at the precision of training

    @property
    def is_unclear(self) -> bool:
        """Whether it should have a value, and has none."""
        return bool(self.answer) and self.type in VALUE_TYPES and self.value is None

    def to_dict(self) -> dict[str, Any]:
        """The platform's reply shape, plus the keys that have something to say."""
        reply: dict[str, Any] = {"answer": self.answer, "score": self.score, "start": self.start, "end": self.end}
        reply |= _place(self)
        if self.document is not None:
            reply["document"] = self.document
        if self.windows.total > 1:
            reply["windows"] = {"read": self.windows.read, "total": self.windows.total}
        if self.finish_reason is not None:
            reply["finish_reason"] = self.finish_reason
        if self.type in VALUE_TYPES or self.value is not None:
            reply["value"] = self.value
        if self.accepted is not None:
            reply["accepted"] = self.accepted
        if self.evidence is not None:
            reply["evidence"] = self.evidence.to_dict()
        if self.metadata is not None:
            reply["metadata"] = self.metadata
        if self.warning is not None:
            reply["warning"] = self.warning
        return reply


@dataclass(frozen=True)
class Rows(Answer):
    """A table's rows, as one answer: the quote is its first cell, and the score that of its least likely one."""

    rows: tuple[Mapping[str, Answer], ...] = field(default=(), hash=False)

    @classmethod
    def of(cls, rows: Sequence[Mapping[str, Answer]]) -> "Rows":
        cells = [cell for row in rows for cell in row.values()]
        first, score = next(cell for cell in cells if cell.answer), min(cell.score for cell in cells)
        return cls(
            first.answer, score, first.start, first.end, first.document, type=TABLE, value=len(rows), rows=(*rows,)
        )

    @property
    def cells(self) -> list[Answer]:
        return [cell for row in self.rows for cell in row.values()]


def changed(answer: Answer, change: Callable[[Answer], Answer]) -> Answer:
    """Of a table, each cell is changed too."""
    if isinstance(answer, Rows):
        answer = replace(answer, rows=tuple({name: change(cell) for name, cell in row.items()} for row in answer.rows))
    return change(answer)


def _place(quote: Answer | Evidence) -> dict[str, Any]:
    place = {"page": quote.page, "boxes": [asdict(box) for box in quote.boxes]}
    return {key: each for key, each in place.items() if each}


@dataclass(frozen=True)
class Token:
    """One generated token. `logprob` is the model's own, before penalties and temperature."""

    id: int
    text: str
    logprob: float
    special: bool


@dataclass(frozen=True)
class Generation:
    """A whole reply. `reasoning` is what a chat model wrote inside `<think>`."""

    text: str
    finish_reason: FinishReason
    tokens: tuple[Token, ...]
    prompt_tokens: int
    seed: int | None = None
    reasoning: str = ""
    truncated_tokens: int = 0  # dropped from the prompt, as `truncate` asked


@dataclass(frozen=True)
class Piece:
    """One step of a stream. The pieces' `text` adds up to the reply; the last one carries `result`."""

    text: str
    reasoning: str = ""
    token: Token | None = None
    result: Generation | None = None
