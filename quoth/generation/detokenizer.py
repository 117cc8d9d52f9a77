"""Tokens to text, one at a time."""

from collections.abc import Sequence

from ..model.tokens import Tokenizer

_BROKEN = "\ufffd"
_CONTEXT = 4  # tokens: enough for the longest UTF-8 character
_MOST_PENDING = 16


class Detokenizer:
    """Decodes each token behind those before it, which keeps a leading space and joins the bytes of a character."""

    def __init__(self, tokenizer: Tokenizer, before: Sequence[int]) -> None:
        self._tokenizer = tokenizer
        self._context: list[int] = []
        self._pending: list[int] = []
        self._sent = 0  # characters of the pending tokens
        self._settle(list(before[-2 * _CONTEXT :]))

    def _settle(self, tokens: list[int]) -> None:
        """Keeps the shortest run of last tokens that decodes to whole characters."""
        self._context, self._pending, self._sent = tokens[-1:], [], 0
        for length in range(1, min(len(tokens), 2 * _CONTEXT) + 1):
            text = self._tokenizer.decode(tokens[-length:])
            if text and _BROKEN not in text:
                self._context = tokens[-length:]
                return
        if tokens:
            self._context = self._tokenizer.encode_plain("a").ids

    def add(self, token: int) -> str:
        """The text that this token completes. The bytes of an unfinished character wait, and may never be sent."""
        self._pending.append(token)
        tokens = self._context + self._pending
        known, text = self._tokenizer.decode(self._context), self._tokenizer.decode(tokens)
        if not text.startswith(known):  # SentencePiece spoils a whole run of bytes while its end is broken
            text = known + self._tokenizer.decode(self._pending)
        fresh = text[len(known) + self._sent :]
        if text.endswith(_BROKEN) and len(self._pending) < _MOST_PENDING:
            whole = fresh.rstrip(_BROKEN)
            self._sent += len(whole)
            return whole
        self._settle(tokens)
        return fresh
