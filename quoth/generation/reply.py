"""A reply in the making: tokens go in, and text that is safe to send comes out."""

import dataclasses
import itertools
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from ..model.tokens import Tokenizer
from ..options import GenerateOptions
from ..results import FinishReason, Generation, Piece, Token
from .detokenizer import Detokenizer
from .filters import Stops, Thoughts
from .loops import LoopGuard


@dataclass(frozen=True)
class TokenizedRequest:
    """A prompt, in the parts that are cached apart, and how to treat the reply."""

    parts: Sequence[Sequence[int]]
    options: GenerateOptions
    stop_strings: tuple[str, ...] = ()  # the template's, beside the caller's `stop`
    stop_ids: tuple[int, ...] = ()  # control tokens that open the next turn
    chat: bool = False
    thinking: bool = False  # the prompt has opened a <think> block
    trim: bool = False  # drop blank space before the first word
    echo: str = ""  # text to put before the reply
    truncated: int = 0


class Reply:
    def __init__(self, tokenizer: Tokenizer, request: TokenizedRequest, budget: int, end_ids: Sequence[int]) -> None:
        self._tokenizer, self._request, self._end_ids, self._trim = tokenizer, request, end_ids, request.trim
        self.history = list(itertools.chain(*request.parts))  # the prompt's ids, and then the reply's
        self.room = budget
        self.finish_reason: FinishReason | None = None
        self._detokenizer = Detokenizer(tokenizer, [] if request.chat else self.history)
        self._thoughts = Thoughts(request.thinking) if request.chat else None
        self._stops = Stops(request.options.stop, request.stop_strings)
        self._guard = LoopGuard() if request.options.stop_on_loop else None
        self._tokens: list[Token] = []
        self._held: deque[Piece] = deque()  # one for each token that may yet turn out to be part of a loop
        self._ready, self._sent = [Piece(request.echo)], list[Piece]()

    def _read(self, id_: int, logprob: float) -> tuple[Token, str]:
        name = self._tokenizer.name_of(id_)
        silent = id_ in self._end_ids or (id_ in self._tokenizer.special_ids and name not in ("<think>", "</think>"))
        text = "" if silent else self._detokenizer.add(id_)
        return Token(id_, name if silent else text, max(logprob, -1e4), silent), text

    def add(self, id_: int, logprob: float) -> None:
        token, text = self._read(id_, logprob)
        self.history.append(id_)
        self._tokens.append(token)
        self.room -= 1
        content, reasoning = self._thoughts.add(text) if self._thoughts else (text, "")
        if self._trim:
            content = content.lstrip()
            self._trim = not content
        self._held.append(Piece(self._stops.add(content), reasoning))
        if id_ in self._end_ids:
            self.finish_reason = "eos_token"
        elif self._stops.matched or (token.special and token.text in self._request.options.stop):
            self.finish_reason = "stop_sequence"
        elif self._guard and self._guard.add(id_, text):
            self.finish_reason = "loop"
        elif not self.room:
            self.finish_reason = "length"
        while len(self._held) > (self._guard.repeating if self._guard else 0):
            self._ready.append(self._held.popleft())

    def release(self) -> Piece:
        """The last token, and the text that has become safe to send."""
        ready, self._ready = self._ready, []
        self._sent += ready
        return Piece(*_joined(ready), self._tokens[-1] if self._tokens else None)

    def close(self, seed: int | None) -> tuple[Piece, Generation]:
        """Releases what was held back. After a loop, that is only the punctuation that ends its first copy."""
        if self.finish_reason == "loop":
            ending = itertools.takewhile(lambda held: not any(map(str.isalnum, held.text + held.reasoning)), self._held)
            self._held = deque(itertools.islice(ending, 2))
        elif not self._stops.matched:
            content, reasoning = self._thoughts.flush() if self._thoughts else ("", "")
            self._held.append(Piece(self._stops.add(content) + self._stops.flush(), reasoning))
        self._ready += self._held
        last, (text, reasoning) = self.release(), _joined(self._sent)
        reason, prompt_tokens = self.finish_reason or "length", len(self.history) - len(self._tokens)
        result = Generation(text, reason, tuple(self._tokens), prompt_tokens, seed, reasoning, self._request.truncated)
        return dataclasses.replace(last, result=result), result


def _joined(pieces: list[Piece]) -> tuple[str, str]:
    return "".join(piece.text for piece in pieces), "".join(piece.reasoning for piece in pieces)
