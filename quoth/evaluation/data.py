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

_SHAPE = '{"data": [{"paragraphs": [{"context": "...", "qas": [{"question": "...", "answers": [{"text": "..."}]}]}]}]}'


@dataclass(frozen=True)
class Example:
    article: str
    context: str
    question: str
    answers: tuple[str, ...]  # empty if the context does not say


def _children(parent: Any, at: str, key: str) -> Iterator[tuple[str, Any]]:
    name = f"{at}.{key}".lstrip(".")
    children = checks.mapping(at or "the file", parent).get(key)
    if not isinstance(children, list):
        raise checks.must_be(name, "a list", children)
    return ((f"{name}[{index}]", checks.mapping(f"{name}[{index}]", child)) for index, child in enumerate(children))


def _examples(content: Any) -> Iterator[Example]:
    for article_at, article in _children(content, "", "data"):
        for paragraph_at, paragraph in _children(article, article_at, "paragraphs"):
            context = checks.text(f"{paragraph_at}.context", paragraph.get("context"))
            for at, item in _children(paragraph, paragraph_at, "qas"):
                impossible = checks.boolean(f"{at}.is_impossible", item.get("is_impossible", False))
                labels = () if impossible else _children(item, at, "answers")
                answers = tuple(checks.text(f"{name}.text", label.get("text")) for name, label in labels)
                question = checks.text(f"{at}.question", item.get("question"))
                yield Example(str(article.get("title", article_at)), context, question, answers)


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
