"""What may be an answer in a window: any span, once it is made whole, or only the values of one type."""

import bisect
import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import regex
from numpy.typing import NDArray

from ..engine.jobs import Job, Pace
from ..options import AnswerOptions
from ..text.cutting import Span
from ..text.edges import Edges
from ..text.whole import make_whole
from .windows import Window

if TYPE_CHECKING:
    from ..values.conventions import Mention

# How many characters a reader may put before a value, and after it, and still mean that value.
_LEAD, _TAIL = 24, 40
_WORDLIKE = regex.compile(r"[\p{L}\p{N}\p{So}]")


def overlaps(span: Span, others: Iterable[Span]) -> bool:
    return any(span[0] < end and start < span[1] for start, end in others)


class _Later(Sequence["Mention"]):
    """A window's values, which are all found only if it is read. A long table has thousands of windows."""

    def __init__(self, first: "Mention", rest: Iterator["Mention"]) -> None:
        self._all = functools.cache(lambda: [first, *rest])

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        return len(self._all())

    def __getitem__(self, at: Any) -> Any:
        return self._all()[at]


def with_values(windows: Sequence[Window], options: AnswerOptions, pace: Pace) -> Job[list[Window]]:
    """The windows that have a value of the type that is asked for, or all of them if none has."""
    searched = []
    for window in windows:
        yield from pace.spend(2 * (window.end - window.start))
        values = window.document.mentions(options).each_within(window.start, window.end)
        searched.append(replace(window, mentions=_Later(first, values) if (first := next(values, None)) else []))
    return [window for window in searched if window.mentions] or searched


class Targets:
    def __init__(self, window: Window, options: AnswerOptions) -> None:
        self._model_text, self._words = window.document.model_text, options.align_to_words
        self._values: Sequence[Span] | None = None if window.mentions is None else [m[:2] for m in window.mentions]
        self.edges = self._model_text.edges(window.start, window.end, words=self._words)
        self._has_words = bool(_WORDLIKE.search(window.text))  # if so, punctuation alone is no answer
        self.meant = functools.cache(self._meant)
        if self._values is not None:
            starts = np.array(self.edges.starts, np.intp)
            self.edges = Edges(starts[self.admits(starts, starts + _LEAD + 1, 0)].tolist(), self.edges.ends)

    def admits(self, starts: NDArray[np.integer], ends: NDArray[np.integer], tail: int = _TAIL) -> NDArray[np.bool_]:
        """For many spans at once, whether each may mean anything."""
        if self._values is None:
            return np.ones(len(starts), bool)
        if not self._values:
            return np.zeros(len(starts), bool)
        lefts, rights = np.array(self._values).T
        first = np.minimum(np.searchsorted(rights, starts, "right"), len(rights) - 1)
        last = np.maximum(np.searchsorted(lefts, ends) - 1, 0)
        touches = (starts < rights[first]) & (lefts[first] < ends) & (lefts[first] - starts <= _LEAD)
        return np.asarray(touches & (ends - rights[last] <= tail) if tail else touches)

    def _meant(self, start: int, end: int) -> Sequence[Span]:
        """The answers that a reader means by a span."""
        if self._values is None:
            bare = self._has_words and not _WORDLIKE.search(self._model_text.text, start, end)
            return [] if bare else [make_whole(self._model_text, start, end)]
        start = max(start, self._model_text.room(end - 1)[0])
        first = bisect.bisect_right(self._values, start, key=lambda value: value[1])
        return self._values[first : bisect.bisect_left(self._values, (end, 0))]
