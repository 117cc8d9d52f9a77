"""A reply in the making: tokens go in, and text that is safe to send comes out."""

import itertools
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from ..model.tokens import Tokenizer
from ..options import GenerateOptions
from ..results import FinishReason, Piece, Token
from .detokenizer import Detokenizer
from .filters import Stops, Thoughts
from .loops import LoopGuard


@dataclass(frozen=True)
class TokenizedRequest:
    """A prompt, in the parts that are cached apart, and how to treat the reply."""

    parts: Sequence[Sequence[int]]
    options: GenerateOptions
    stop_strings: tuple[str, ...] = ()
    stop_ids: tuple[int, ...] = ()  # control tokens that open the next turn
    chat: bool = False
    thinking: bool = False  # the prompt has opened a <think> block
    trim: bool = False  # drop blank space before the first word
    echo: str = ""  # text to put before the reply
    truncated: int = 0


class Reply:
    def __init__(
        self, tokenizer: Tokenizer, request: TokenizedRequest, prompt: list[int], end_ids: Sequence[int]
    ) -> None:
        self._tokenizer, self._end_ids, self._trim = tokenizer, end_ids, request.trim
        self._detokenizer = Detokenizer(tokenizer, [] if request.chat else prompt)
        self._thoughts = Thoughts(request.thinking) if request.chat else None
        self._asked_stops = request.options.stop
        self._stops = Stops(request.options.stop, request.stop_strings)
        self._guard = LoopGuard() if request.options.stop_on_loop else None
        self._held: deque[tuple[str, str]] = deque()  # content and reasoning, for each token that is repeating
        self.tokens: list[Token] = []
        self.finish_reason: FinishReason | None = None

    def _read(self, id_: int, logprob: float) -> tuple[Token, str]:
        name = self._tokenizer.name_of(id_)
        silent = id_ in self._end_ids or (id_ in self._tokenizer.special_ids and name not in ("<think>", "</think>"))
        text = "" if silent else self._detokenizer.add(id_)
        return Token(id_, name if silent else text, max(logprob, -1e4), silent), text

    def add(self, id_: int, logprob: float) -> Piece:
        token, text = self._read(id_, logprob)
        self.tokens.append(token)
        content, reasoning = self._thoughts.add(text) if self._thoughts else (text, "")
        if self._trim:
            content = content.lstrip()
            self._trim = not content
        self._held.append((self._stops.add(content), reasoning))
        if id_ in self._end_ids:
            self.finish_reason = "eos_token"
        elif self._stops.matched or (token.special and token.text in self._asked_stops):
            self.finish_reason = "stop_sequence"
        elif self._guard and self._guard.add(id_, text):
            self.finish_reason = "loop"
        return self._release(len(self._held) - (self._guard.repeating if self._guard else 0), token)

    def _release(self, count: int, token: Token | None = None) -> Piece:
        ready = [self._held.popleft() for _ in range(count)]
        return Piece("".join(text for text, _ in ready), "".join(reasoning for _, reasoning in ready), token)

    def close(self) -> Piece:
        """What was still held back. After a loop, that is only the punctuation that ends its first copy."""
        if self.finish_reason == "loop":
            ending = itertools.takewhile(lambda held: not any(map(str.isalnum, held[0] + held[1])), self._held)
            return self._release(len(list(itertools.islice(ending, 2))))
        if not self._stops.matched:
            content, reasoning = self._thoughts.flush() if self._thoughts else ("", "")
            self._held.append((self._stops.add(content) + self._stops.flush(), reasoning))
        return self._release(len(self._held))
