"""Choosing the template for a causal model, and turning it into tokens."""

import bisect
from typing import NamedTuple

from ...errors import InputError, SettingsError
from ...generation.chat import NO_THINKING, ChatFormat
from ...model.tokens import Tokenizer
from ...requests import Message
from .templates import UNKNOWN, Template, example_messages, named_template

# Worked examples may take this share of what a model can read.
_EXAMPLES_SHARE = 0.5


class Parts(NamedTuple):
    """A prompt's tokens, in the parts that are cached apart."""

    head: tuple[int, ...]  # the same for every request
    context: tuple[int, ...]  # the same for every question
    tail: tuple[int, ...]

    @property
    def size(self) -> int:
        return len(self.head) + len(self.context) + len(self.tail)


def encode_prompt(template: Template, tokenizer: Tokenizer, context: str, question: str) -> Parts:
    """Tokenized in one piece, as the model saw its training text, and only then cut."""
    prompt = template.render(context, question)
    encoded = tokenizer.encode(prompt.text, [(start, end) for _, start, end in prompt.slots])
    ids = tokenizer.with_one_bos(encoded.ids, always=template.always_bos)
    ends = [end for _, end in encoded.offsets]

    def tokens_before(position: int) -> int:
        fixed = bisect.bisect_right(ends, len(prompt.text[:position].rstrip(" ")))
        return max(0, min(len(ids) - 1, fixed + len(ids) - len(encoded.ids)))

    head = tokens_before(prompt.slots[0][1])
    shared = tokens_before(next(start for name, start, _ in prompt.slots if name == "question"))
    return Parts(tuple(ids[:head]), tuple(ids[head:shared]), tuple(ids[shared:]))


def chat_source(chat: ChatFormat, messages: list[Message]) -> str:
    """Ends where the answer begins: a span or a choice leaves no room to think first."""
    source = chat.render(messages, NO_THINKING).text
    return source + "\n</think>\n\n" if source.rstrip().endswith("<think>") else source


def _chat_template(chat: ChatFormat) -> Template:
    try:
        source = chat_source(chat, example_messages())
    except InputError as error:
        raise SettingsError(f'`template` is "chat", which does not work with this model: {error}') from None
    return Template("chat", source, chat.stop_strings, UNKNOWN, one_line=True)


def choose_template(setting: str, tokenizer: Tokenizer, chat: ChatFormat, max_tokens: int) -> Template:
    if setting == "chat":
        return _chat_template(chat)
    if setting != "auto":
        return named_template(setting)
    # On tuning questions, few-shot examples gave SmolLM2-360M 75 F1, against 66 as a chat and 28 plain.
    # They gave the 1.7B model 86, against 87 as a chat, which is the longer prompt.
    examples = named_template("examples")
    fits = encode_prompt(examples, tokenizer, "a", "a").size <= max_tokens * _EXAMPLES_SHARE
    return examples if fits else named_template("plain")
