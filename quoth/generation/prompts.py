"""Raw prompts and conversations, as tasks for the decoding loop."""

import bisect
from typing import Any

from .. import checks
from ..engine.jobs import Deadline
from ..errors import InputError
from ..model.tokens import Tokenizer
from ..options import GenerateOptions
from ..text.cutting import BLOCK, cut_blocks
from .chat import ChatFormat, Message, Rendered
from .decoding import too_long
from .reply import TokenizedRequest

MAX_PROMPT_CHARACTERS = 2_000_000
_CUT_TOKENS = 16  # the most that a cut between two blocks adds to the count


class Prompts:
    def __init__(
        self, tokenizer: Tokenizer, chat: ChatFormat, system: str | None, known: list[tuple[str, ...]], max_tokens: int
    ) -> None:
        """`known` holds the headers of the templates that a raw prompt may be written in."""
        self._tokenizer, self._chat, self._system, self._known = tokenizer, chat, system, known
        self._max_tokens = max_tokens

    def _encode_part(self, prompt: Rendered, start: int, end: int) -> list[int]:
        first, last = (bisect.bisect_left(prompt.plain, (at, 0)) for at in (start, end))
        plain = [(left - start, right - start) for left, right in prompt.plain[first:last]]
        return self._tokenizer.encode(prompt.text[start:end], plain, continues=start > 0).ids

    def _encode(self, prompt: Rendered, options: GenerateOptions, deadline: Deadline) -> list[int]:
        """What the model will read is tokenized in one piece. Blocks show first how much of a long prompt that is."""
        keep = options.truncate if (options.truncate or 0) <= self._max_tokens else None
        ids: list[int] = []
        cuts = []  # each block's start, and the tokens before it
        for start, end in cut_blocks(prompt.text) if len(prompt.text) > BLOCK else ():
            deadline.check()
            cuts.append((start, len(ids)))
            ids += self._encode_part(prompt, start, end)
            if keep is None and len(ids) > self._max_tokens + _CUT_TOKENS * len(cuts):
                raise too_long(f"more than {self._max_tokens:,} tokens", self._max_tokens)
        droppable = len(ids) - keep - _CUT_TOKENS * len(cuts) if keep else 0
        start, count = max((cut for cut in cuts if cut[1] < droppable), default=(0, 0))
        return self._tokenizer.with_one_bos(ids[:count] + self._encode_part(prompt, start, len(prompt.text)))

    def _request(self, ids: list[int], options: GenerateOptions, **traits: Any) -> TokenizedRequest:
        keep, kept = options.truncate, ids
        if keep is not None and len(ids) > keep:
            kept = [ids[0], *ids[1 - keep :]] if self._tokenizer.adds_bos and keep > 1 else ids[-keep:]
        return TokenizedRequest([kept], options, truncated=len(ids) - len(kept), **traits)

    def raw(self, name: str, prompt: Any, options: GenerateOptions, deadline: Deadline) -> TokenizedRequest:
        check_size(name, len(checks.text(name, prompt)))
        ids = self._encode(Rendered(prompt, []), options, deadline)
        if not ids:
            raise InputError(f"`{name}` has nothing that this model's tokenizer can read. Send other text.")
        # A prompt that ends in a template's header is written in that template, and ends where the next turn begins.
        ending = prompt.rstrip()
        stop_strings = tuple(header for known in self._known if ending.endswith(known) for header in known)
        return self._request(ids, options, stop_strings=stop_strings, echo=prompt if options.return_full_text else "")

    def chat(
        self, name: str, messages: list[Message], options: GenerateOptions, deadline: Deadline
    ) -> TokenizedRequest:
        check_size(
            name, sum(len(each["content"]) + len(each.get("name", "")) for each in messages) + len(options.system or "")
        )
        prompt, thinking = self._chat.prompt(messages, self._system if options.system is None else options.system)
        ids = self._encode(prompt, options, deadline)
        return self._request(
            ids,
            options,
            stop_strings=self._chat.stop_strings,
            stop_ids=self._chat.stop_ids,
            chat=True,
            thinking=thinking,
        )


def check_size(name: str, characters: int) -> None:
    if characters > MAX_PROMPT_CHARACTERS:
        raise InputError(
            f"`{name}` has {characters:,} characters, and the limit is {MAX_PROMPT_CHARACTERS:,}. Shorten it."
        )
