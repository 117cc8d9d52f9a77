"""Labelled questions in SQuAD's JSON format, or as the JSON Lines that `datasets` writes."""

import contextlib
import json
import random
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from .. import checks
from ..document import Document
from ..errors import InputError
from ..fields import Field
from ..parsers.plain import decode_text, read_bytes
from ..results import Answer, Value
from ..text.cutting import Span
from .rows import RowLabel

_SHAPE = '{"data": [{"paragraphs": [{"context": "...", "qas": [{"question": "...", "answers": [{"text": "..."}]}]}]}]}'
_LINE = '{"context": "...", "question": "...", "answers": {"text": ["..."], "answer_start": [0]}}'


@dataclass(frozen=True)
class Example:
    article: str
    document: Document
    question: str
    answers: tuple[str, ...]  # empty if the context does not say
    places: tuple[Span, ...] = ()  # where the answers stand, as far as the labels tell
    spans: tuple[str, ...] = ()  # if the answer is a list, all of it
    date: str | None = None  # the answer in ISO 8601
    labels: tuple[tuple[str, Span | None], ...] = ()  # answers and spans, with their places if those were right
    occurrences: tuple[tuple[Span, ...], ...] = ()  # for each label, every place that it may mean
    name: str | None = None  # of its field, if it is one
    field: Field | None = None
    values: tuple[Value, ...] = ()  # of a typed field: for each label, its value if it has one
    rows: tuple[RowLabel, ...] | None = None  # of a table
    is_random: bool = True  # whether its document counts as a random one, as against one chosen for being hard

    @property
    def context(self) -> str:
        return self.document.text

    def is_hit(self, reply: Answer) -> bool:
        """Whether a reply overlaps a labelled answer."""
        if not self.places:
            return any(answer in reply.answer for answer in self.answers)
        return any(start < reply.end and reply.start < end for start, end in self.places)


def _children(parent: Any, at: str, key: str) -> Iterator[tuple[str, Any]]:
    name = f"{at}.{key}".lstrip(".")
    children = checks.mapping(at or "the file", parent).get(key)
    if not isinstance(children, list):
        raise checks.must_be(name, "a list", children)
    return ((f"{name}[{index}]", checks.mapping(f"{name}[{index}]", child)) for index, child in enumerate(children))


def _labels(item: Any, at: str, key: str) -> tuple[tuple[str, Any], ...]:
    labels = _children(item, at, key)
    return tuple((checks.text(f"{name}.text", label.get("text")), label.get("answer_start")) for name, label in labels)


def _given_place(context: str, text: str, start: Any) -> Span | None:
    return (start, start + len(text)) if type(start) is int and start >= 0 and context.startswith(text, start) else None


def _place(context: str, text: str, start: Any) -> Span:
    """An offset that is missing or wrong gives way to the first place with those words."""
    return _given_place(context, text, start) or _given_place(context, text, context.find(text)) or (0, 0)


def _example(article: str, context: str, at: str, item: Any) -> Example:
    impossible = checks.boolean(f"{at}.is_impossible", item.get("is_impossible", False))
    answers = () if impossible else _labels(item, at, "answers")
    listed = _labels(item, at, "spans") if answers and item.get("spans") else ()
    date = None if item.get("date") is None else checks.text(f"{at}.date", item["date"])
    question = checks.text(f"{at}.question", item.get("question"))
    places = tuple(_place(context, *label) for label in answers)
    texts, spans = (tuple(text for text, _ in labels) for labels in (answers, listed))
    labels = tuple(dict.fromkeys((text, _given_place(context, text, start)) for text, start in answers + listed))
    return Example(article, Document(context), question, texts, places, spans, date, labels)


def _by_rows(at: str, columns: Any) -> Any:
    """`datasets` writes a list of objects as an object of lists."""
    if not isinstance(columns, dict):
        return columns
    texts, starts = columns.get("text"), columns.get("answer_start")
    if not isinstance(texts, list):
        raise checks.must_be(f"{at}.text", "a list", texts)
    starts = [*starts, *[None] * len(texts)] if isinstance(starts, list) else [None] * len(texts)
    return [{"text": text, "answer_start": start} for text, start in zip(texts, starts, strict=False)]


def read_text(file: Path) -> str:
    return re.sub(r"\r(?!\n)", "\n", decode_text(read_bytes(file), str(file)))  # a lone CR ends a line too


def json_lines(text: str) -> Iterator[tuple[int, Any]]:
    """With their numbers. A fraction is a Decimal, so that an amount keeps its digits."""
    for number, line in enumerate(text.split("\n"), 1):
        if checks.is_blank(line.strip("\x1a")):
            continue
        try:
            yield number, json.loads(line.removeprefix("\ufeff"), parse_float=Decimal)
        except (ValueError, RecursionError) as error:
            raise InputError(f"Line {number} is not JSON ({error}).") from None


def _of_lines(text: str) -> Iterator[Example]:
    contexts: dict[str, str] = {}  # so that each is held once
    for number, item in json_lines(text):
        at = f"line {number}"
        context = checks.text(f"{at}.context", checks.mapping(at, item).get("context"))
        item |= {key: _by_rows(f"{at}.{key}", item.get(key)) for key in ("answers", "spans")}
        context = contexts.setdefault(context, context)
        yield _example(str(item.get("title") or f"context {zlib.crc32(context.encode())}"), context, at, item)


def _is_lines(file: Path, text: str) -> bool:
    with contextlib.suppress(ValueError, RecursionError):
        first = json.loads(text.lstrip().partition("\n")[0])
        return isinstance(first, dict) and "data" not in first and bool(first.keys() & {"context", "question"})
    return file.suffix.lower() in (".jsonl", ".ndjson")


def _examples(content: Any) -> Iterator[Example]:
    for article_at, article in _children(content, "", "data"):
        for paragraph_at, paragraph in _children(article, article_at, "paragraphs"):
            context = checks.text(f"{paragraph_at}.context", paragraph.get("context"))
            for at, item in _children(paragraph, paragraph_at, "qas"):
                yield _example(str(article.get("title", article_at)), context, at, item)


def load_examples(file: Path) -> list[Example]:
    text = read_text(file)
    lines = _is_lines(file, text)
    kind, shape = ("JSON Lines of questions", _LINE) if lines else ("SQuAD-format JSON", _SHAPE)
    try:
        examples = list(_of_lines(text) if lines else _examples(json.loads(text)))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not {kind}: {error} The shape is {shape}.") from None
    if not examples:
        raise InputError(f"{file} has no questions. The shape is {shape}.")
    return examples


def sample(examples: list[Example], limit: int | None, seed: int) -> list[Example]:
    """A seeded random choice, in the file's order."""
    if limit is None or limit >= len(examples):
        return examples
    return [examples[index] for index in sorted(random.Random(seed).sample(range(len(examples)), limit))]
