"""Whether a reply is right: for a field by an equal value, and for any other question by SQuAD's measure."""

from collections.abc import Sequence

from ..results import VALUE_TYPES, Answer, Rows
from ..values.equality import comparable, essence, same_value
from . import metrics
from .data import Example
from .rows import cell_counts


def is_label(reply: Answer, example: Example) -> bool:
    """Whether an answer is one of a field's labels. If the label has a value, the answer must have that one."""
    values = example.values if reply.type in VALUE_TYPES else ()
    if any(same_value(reply.value, value) for value in values):
        return True
    is_all_words = None in values or not values
    return is_all_words and essence(reply.answer) in map(essence, example.answers)


def _is_by_value(reply: Answer, example: Example) -> bool:
    return example.field is not None or reply.type in VALUE_TYPES


def overlap(reply: Answer, example: Example) -> float:
    """F1 over words. A value is all or nothing, and so is a figure that SQuAD's measure would strip of its sign."""
    if not (reply.answer and example.answers and _is_by_value(reply, example)):
        return metrics.f1(reply.answer, example.answers)
    if is_label(reply, example):
        return 1.0
    return 0.0 if reply.type in VALUE_TYPES else metrics.f1(reply.answer, example.answers, _words)


def _words(text: str) -> list[str]:
    return [essence(word) for word in text.split() if any(map(str.isalnum, word))]


def is_right(reply: Answer, example: Example) -> bool:
    """A passage is right if it holds some of the answer."""
    if not (reply.answer and example.answers):
        return not reply.answer and not example.answers
    if reply.type == "passage":
        return example.is_hit(reply)
    if _is_by_value(reply, example):
        return is_label(reply, example)
    return bool(metrics.exact_match(reply.answer, example.answers))


def list_counts(replies: Sequence[Answer], example: Example) -> tuple[int, int, int]:
    """How many members are right, were given, and are wanted. Without `spans`, any one answer is the whole list."""
    lists = [example.spans] if example.spans else [(answer,) for answer in example.answers or ("",)]
    if not _is_by_value(replies[0], example):
        return max(metrics.list_counts([reply.answer for reply in replies], each) for each in lists)
    given = {comparable(each.value) if each.value is not None else essence(each.answer): each for each in replies}
    given = {key: each for key, each in given.items() if each.answer}
    values = example.values if len(example.values) == len(example.spans) else [None] * len(example.spans)
    members = {comparable(v) if v is not None else essence(s) for s, v in zip(example.spans, values, strict=True)}
    wanted = len(members) or int(bool(example.answers))
    return min(wanted, sum(is_right(each, example) for each in given.values())), len(given), wanted


def correctness(replies: Sequence[Answer], example: Example, *, many: bool) -> tuple[float, float]:
    """Whether the reply is right, and its F1. A list or a table is judged whole."""
    if isinstance(table := replies[0], Rows):
        right, given, wanted = cell_counts(table.rows, example.rows or ())
        return float(right == given == wanted), 2 * right / (given + wanted) if given + wanted else 1.0
    if not many or (len(replies) == 1 and not example.spans):
        return float(is_right(replies[0], example)), overlap(replies[0], example)
    right, given, wanted = list_counts(replies, example)
    if _is_by_value(replies[0], example):
        return float(right == given == wanted), 2 * right / (given + wanted)
    said = " ".join(reply.answer for reply in replies)
    if example.spans:
        return float(right == given == wanted), metrics.f1(said, [" ".join(example.spans)])
    return metrics.exact_match(said, example.answers), metrics.f1(said, example.answers)
