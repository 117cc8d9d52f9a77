"""Seeing that a reply has fallen into an exact cycle.

These lengths raised no false alarm in 1,165 passages of code, Markdown, papers and policies (scripts/loops.py).
"""

import numpy as np

LONGEST_CYCLE = 256
_PERIODS = np.arange(1, LONGEST_CYCLE + 1)
# Tokens that must have repeated: two more copies of a long cycle, and many more of a short one.
_WITH_WORDS = np.maximum(2 * _PERIODS, np.maximum(96, np.minimum(3 * _PERIODS, 144)))
# Rows of zeros and ruled lines are common in honest text.
_WITHOUT_WORDS = np.maximum(3 * _PERIODS, 400)


class LoopGuard:
    def __init__(self) -> None:
        self._recent = np.full(LONGEST_CYCLE, -1)  # newest first
        # For each period: how many of the last tokens equal the token that many places before them.
        self._runs = np.zeros(LONGEST_CYCLE, dtype=np.int64)
        self._since_word = 0

    @property
    def repeating(self) -> int:
        """How many of the last tokens may yet turn out to be part of a loop."""
        return int(self._runs.max())

    def add(self, token: int, text: str) -> bool:
        """Whether this token completes a loop."""
        self._runs = np.where(self._recent == token, self._runs + 1, 0)
        self._recent = np.concatenate([[token], self._recent[:-1]])
        self._since_word = 0 if any(map(str.isalpha, text)) else self._since_word + 1
        return bool((self._runs >= np.where(self._since_word < _PERIODS, _WITH_WORDS, _WITHOUT_WORDS)).any())
