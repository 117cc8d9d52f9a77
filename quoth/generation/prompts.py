"""Raw prompts and conversations, as tasks for the decoding loop."""

from typing import Any

from .. import fields
from ..errors import InputError
from ..model.tokens import Tokenizer
from ..options import GenerateOptions
from .chat import ChatFormat, Message
from .reply import Task

MAX_PROMPT_CHARACTERS = 2_000_000


class Prompts:
    def __init__(
        self, tokenizer: Tokenizer, chat: ChatFormat, system: str | None, known: list[tuple[str, ...]]
    ) -> None:
        """`known` holds the headers of the templates that a raw prompt may be written in."""
        self._tokenizer, self._chat, self._system, self._known = tokenizer, chat, system, known

    def _task(self, ids: list[int], options: GenerateOptions, **traits: Any) -> Task:
        keep, kept = options.truncate, ids
        if keep is not None and len(ids) > keep:
            kept = [ids[0], *ids[1 - keep :]] if self._tokenizer.adds_bos and keep > 1 else ids[-keep:]
        return Task([kept], options, truncated=len(ids) - len(kept), **traits)

    def raw(self, name: str, prompt: Any, options: GenerateOptions) -> Task:
        _check_size(name, len(fields.text(name, prompt)))
        ids = self._tokenizer.with_one_bos(self._tokenizer.encode(prompt).ids)
        if not ids:
            raise InputError(f"`{name}` has nothing that this model's tokenizer can read. Send other text.")
        # A prompt that ends in a template's header is written in that template, and ends where the next turn begins.
        ending = prompt.rstrip()
        headers = tuple(header for known in self._known if ending.endswith(known) for header in known)
        return self._task(ids, options, headers=headers, echo=prompt if options.return_full_text else "")

    def chat(self, name: str, messages: list[Message], options: GenerateOptions) -> Task:
        _check_size(name, sum(len(message["content"]) for message in messages) + len(options.system or ""))
        ids, thinking = self._chat.encode(messages, self._system if options.system is None else options.system)
        return self._task(
            ids, options, headers=self._chat.headers, header_ids=self._chat.header_ids, chat=True, thinking=thinking
        )


def _check_size(name: str, characters: int) -> None:
    if characters > MAX_PROMPT_CHARACTERS:
        raise InputError(
            f"`{name}` has {characters:,} characters, and the limit is {MAX_PROMPT_CHARACTERS:,}. Shorten it."
        )
