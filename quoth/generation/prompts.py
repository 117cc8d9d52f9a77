"""Raw prompts and conversations, tokenized for the decoding loop."""

import bisect
from dataclasses import replace

from ..engine.core import Engine
from ..engine.jobs import Deadline
from ..errors import InputError
from ..options import GenerateOptions
from ..requests import ChatRequest, GenerateRequest
from ..text.cutting import BLOCK, cut_at_spaces
from .chat import ChatFormat, Rendered
from .decoding import too_long
from .reply import TokenizedRequest

_CUT_TOKENS = 16  # the most that a cut between two blocks adds to the count


class Prompts:
    def __init__(self, engine: Engine, chat: ChatFormat, system: str | None, known: list[tuple[str, ...]]) -> None:
        """`known` holds the stop strings of the templates that a raw prompt may be written in."""
        self._tokenizer, self._max_tokens = engine.tokenizer, engine.max_tokens
        self._chat, self._system, self._known = chat, system, known

    def _encode_part(self, prompt: Rendered, start: int, end: int) -> list[int]:
        first, last = (bisect.bisect_left(prompt.plain, (at, 0)) for at in (start, end))
        plain = [(left - start, right - start) for left, right in prompt.plain[first:last]]
        return self._tokenizer.encode(prompt.text[start:end], plain, continues=start > 0).ids

    def _encode(self, prompt: Rendered, options: GenerateOptions, deadline: Deadline) -> list[int]:
        """What the model will read is tokenized in one piece. Blocks show first how much of a long prompt that is."""
        keep = options.truncate if (options.truncate or 0) <= self._max_tokens else None
        ids: list[int] = []
        cuts = []  # each block's start, and the tokens before it
        for start, end in cut_at_spaces(prompt.text) if len(prompt.text) > BLOCK else ():
            deadline.check()
            cuts.append((start, len(ids)))
            ids += self._encode_part(prompt, start, end)
            if keep is None and len(ids) > self._max_tokens + _CUT_TOKENS * len(cuts):
                raise too_long(f"more than {self._max_tokens:,} tokens", self._max_tokens)
        droppable = len(ids) - keep - _CUT_TOKENS * len(cuts) if keep else 0
        start, count = max((cut for cut in cuts if cut[1] < droppable), default=(0, 0))
        return self._tokenizer.with_one_bos(ids[:count] + self._encode_part(prompt, start, len(prompt.text)))

    def tokenize(self, request: GenerateRequest | ChatRequest, deadline: Deadline) -> TokenizedRequest:
        whole = self._turn(request, deadline) if isinstance(request, ChatRequest) else self._raw(request, deadline)
        (ids,), keep = whole.parts, request.options.truncate
        if keep is None or len(ids) <= keep:
            return whole
        kept = [ids[0], *ids[1 - keep :]] if self._tokenizer.adds_bos and keep > 1 else ids[-keep:]
        return replace(whole, parts=[kept], truncated=len(ids) - keep)

    def _raw(self, request: GenerateRequest, deadline: Deadline) -> TokenizedRequest:
        prompt, options = request.prompt, request.options
        ids, ending = self._encode(Rendered(prompt, []), options, deadline), prompt.rstrip()
        if not ids:
            raise InputError(f"`{request.field}` has nothing that this model's tokenizer can read. Send other text.")
        # A prompt that ends in a template's header is written in that template, and ends where the next turn begins.
        stop_strings = tuple(stop for known in self._known if ending.endswith(known) for stop in known)
        return TokenizedRequest([ids], options, stop_strings, echo=prompt if options.return_full_text else "")

    def _turn(self, request: ChatRequest, deadline: Deadline) -> TokenizedRequest:
        chat, options = self._chat, request.options
        system = self._system if options.system is None else options.system
        prompt, thinking = chat.prompt([*request.messages], system, options.chat_template_kwargs)
        ids = self._encode(prompt, options, deadline)
        return TokenizedRequest([ids], options, chat.stop_strings, chat.stop_ids, chat=True, thinking=thinking)
