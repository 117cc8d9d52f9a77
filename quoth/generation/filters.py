"""Filters on streamed text. Each holds back what it cannot judge yet, and never takes back what it sent."""

from collections.abc import Sequence

_OPEN, _CLOSE = "<think>", "</think>"


def _undecided(text: str, markers: Sequence[str]) -> int:
    """The length of the longest end of `text` that a marker begins with."""
    longest = min(len(text), max(map(len, markers), default=1) - 1)
    return next((size for size in range(longest, 0, -1) if any(m.startswith(text[-size:]) for m in markers)), 0)


class Stops:
    """Ends the text before the first stop string, or before a header and the blank space that leads up to it."""

    def __init__(self, stops: Sequence[str], headers: Sequence[str]) -> None:
        self._stops, self._headers = stops, headers
        self._markers = [*stops, *headers]
        self._held = ""
        self.matched = False

    def add(self, piece: str) -> str:
        text = self._held + piece
        # The one that is complete first wins, so the result does not depend on where tokens end.
        hits = [(at + len(marker), at, marker) for marker in self._markers if (at := text.find(marker)) >= 0]
        if hits:
            _, at, marker = min(hits)
            self._held, self.matched = "", True
            return text[:at] if marker in self._stops else text[:at].rstrip()
        ready = text[: len(text) - _undecided(text, self._markers)]
        if self._headers:
            ready = ready.rstrip()
        self._held = text[len(ready) :]
        return ready

    def flush(self) -> str:
        held, self._held = self._held, ""
        return held


class Thoughts:
    """Splits a chat reply into content and the reasoning inside `<think>` blocks."""

    def __init__(self, thinking: bool) -> None:
        self._thinking = thinking
        self._held = ""
        self._has_content = self._has_thought = False

    def add(self, piece: str) -> tuple[str, str]:
        text, content, reasoning = self._held + piece, "", ""
        while True:
            tag = _CLOSE if self._thinking else _OPEN
            before, found, after = text.partition(tag)
            if not found:
                before = text[: len(text) - _undecided(text, [tag])]
            if self._thinking:
                reasoning += before
                self._has_thought = True
            elif self._has_content or before.strip():
                content += before.lstrip() if self._has_thought and not self._has_content else before
                self._has_content = True
            elif not found:
                before = ""  # blank space is content only if no block follows it
            if not found:
                self._held = text[len(before) :]
                return content, reasoning
            text, self._thinking = after, not self._thinking

    def flush(self) -> tuple[str, str]:
        held, self._held = self._held, ""
        if self._thinking:
            return "", held
        return held.lstrip() if self._has_thought and not self._has_content else held, ""
