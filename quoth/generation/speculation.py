"""Speculative decoding by prompt lookup: earlier text drafts the next tokens, and one pass confirms several."""

_MATCH = 3  # tokens that must agree before a guess is worth its rows
_FEWEST, _MOST = 2, 12


class PromptLookup:
    def __init__(self) -> None:
        self._next_after: dict[tuple[int, ...], int] = {}
        self._indexed = _MATCH
        self._length = 2 * _FEWEST

    def guess(self, history: list[int], most: int) -> list[int]:
        """What followed the last time that the text ended as it does now."""
        for at in range(self._indexed, len(history)):
            self._next_after[tuple(history[at - _MATCH : at])] = at
        self._indexed = max(self._indexed, len(history))
        found = self._next_after.get(tuple(history[-_MATCH:]))
        return [] if found is None else history[found : found + min(most, self._length)]

    def learn(self, guessed: int, confirmed: int) -> None:
        if guessed:
            self._length = min(_MOST, self._length * 2) if confirmed == guessed else max(_FEWEST, self._length // 2)
