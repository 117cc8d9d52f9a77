"""Labelled questions in SQuAD's JSON format."""

import json
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import checks
from ..errors import InputError
from ..files.plain import decode_text, read_bytes
from ..results import Answer
from ..text.cutting import Span

_SHAPE = '{"data": [{"paragraphs": [{"context": "...", "qas": [{"question": "...", "answers": [{"text": "..."}]}]}]}]}'


@dataclass(frozen=True)
class Example:
    article: str
    context: str
    question: str
    answers: tuple[str, ...]  # empty if the context does not say
    places: tuple[Span, ...] = ()  # where the answers stand, as far as the labels tell
    spans: tuple[str, ...] = ()  # if the answer is a list, all of it
    date: str | None = None  # the answer in ISO 8601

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


def _place(context: str, text: str, start: Any) -> Span:
    """An offset that is missing or wrong gives way to the first place with those words."""
    start = start if type(start) is int and start >= 0 and context.startswith(text, start) else context.find(text)
    return (start, start + len(text)) if start >= 0 else (0, 0)


def _examples(content: Any) -> Iterator[Example]:
    for article_at, article in _children(content, "", "data"):
        for paragraph_at, paragraph in _children(article, article_at, "paragraphs"):
            context = checks.text(f"{paragraph_at}.context", paragraph.get("context"))
            for at, item in _children(paragraph, paragraph_at, "qas"):
                impossible = checks.boolean(f"{at}.is_impossible", item.get("is_impossible", False))
                answers = () if impossible else _labels(item, at, "answers")
                listed = _labels(item, at, "spans") if answers and item.get("spans") else ()
                date = None if item.get("date") is None else checks.text(f"{at}.date", item["date"])
                question = checks.text(f"{at}.question", item.get("question"))
                places = tuple(_place(context, *label) for label in answers)
                texts, spans = (tuple(text for text, _ in labels) for labels in (answers, listed))
                yield Example(str(article.get("title", article_at)), context, question, texts, places, spans, date)


def load_examples(file: Path) -> list[Example]:
    text = decode_text(read_bytes(file), str(file))
    try:
        examples = list(_examples(json.loads(text)))
    except ValueError as error:
        raise InputError(f"{file} is not SQuAD-format JSON: {error} The shape is {_SHAPE}.") from None
    if not examples:
        raise InputError(f"{file} has no questions. The shape is {_SHAPE}.")
    return examples


def sample(examples: list[Example], limit: int | None, seed: int) -> list[Example]:
    """A seeded random choice, in the file's order."""
    if limit is None or limit >= len(examples):
        return examples
    return [examples[index] for index in sorted(random.Random(seed).sample(range(len(examples)), limit))]
