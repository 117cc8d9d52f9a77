"""Chat prompts from a model's own template, and what that template says about how a turn ends."""

import inspect
import json
import re
from dataclasses import dataclass
from typing import Any

from .. import checks
from ..disk_cache import DiskCache
from ..errors import InputError, SettingsError
from ..model.tokens import Span, Tokenizer
from ..options import Variables
from ..requests import Message

# Chat templates for models that ship none.
_NAMED = {
    "chatml": (
        "{% for m in messages %}{{ '<|im_start|>' ~ m.role ~ '\\n' ~ m.content ~ '<|im_end|>\\n' }}{% endfor %}"
        "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
    ),
    "alpaca": (
        "{% if messages[0].role != 'system' %}"
        "{{ 'Below is an instruction that describes a task. "
        "Write a response that appropriately completes the request.\\n\\n' }}{% endif %}"
        "{% for m in messages %}"
        "{{ {'user': '### Instruction:\\n', 'assistant': '### Response:\\n'}.get(m.role, '') ~ m.content ~ '\\n\\n' }}"
        "{% endfor %}{% if add_generation_prompt %}{{ '### Response:\\n' }}{% endif %}"
    ),
}
ALPACA_STOP_STRINGS = ("### Instruction:", "### Input:", "### Response:", "### End")
NO_THINKING: Variables = (("enable_thinking", False),)
_QUESTION, _REPLY, _FOLLOW_UP = "QuothFirst", "QuothReply", "QuothAgain"


@dataclass(frozen=True)
class Rendered:
    text: str
    plain: list[Span]


class ChatFormat:
    def __init__(self, tokenizer: Tokenizer, setting: str, variables: Variables, kept: DiskCache) -> None:
        self._tokenizer, self._variables, self._kept = tokenizer, dict(variables), kept
        self._source = None if setting == "auto" else _NAMED.get(setting, setting)
        own = "tokenizer" if tokenizer.traits.chat_template else None
        self.name = own if setting == "auto" else setting if setting in _NAMED else "custom"
        markup = sorted((tokenizer.name_of(id_) for id_ in tokenizer.control_ids), key=len, reverse=True)
        if setting == "chatml":
            markup += ["<|im_start|>", "<|im_end|>"]
        self._markup = re.compile("|".join(re.escape(name) for name in markup if name) or "(?!)", re.IGNORECASE)
        self.thinks = tokenizer.id_of("<think>") is not None
        self.sample = ""  # a short conversation in this template
        self.closer_id: int | None = None
        self.stop_ids: tuple[int, ...] = ()
        self.stop_strings: tuple[str, ...] = ALPACA_STOP_STRINGS if setting == "alpaca" else ()
        try:
            self._check(variables)
        except InputError as error:
            raise SettingsError(str(error)) from None
        if self.name is not None:
            try:
                self._learn_turn_end()
            except InputError as error:
                if setting != "auto":
                    raise SettingsError(f"`chat_template` does not work: {error}") from None

    def reads(self, variable: str) -> bool:
        source = self._source or self._tokenizer.traits.chat_template or ""
        code = " ".join(re.findall(r"(?s){[{%].*?[%}]}", str(source)))
        return variable in re.findall(r"\w+", code)

    def _check(self, variables: Variables) -> None:
        for name, value in variables:
            pretrained = self._tokenizer.pretrained
            said = f"`chat_template_kwargs` has {checks.describe(name)}"
            arguments = inspect.signature(pretrained.apply_chat_template).parameters
            if name in ("self", "messages", *arguments, *pretrained.SPECIAL_TOKENS_ATTRIBUTES):
                raise InputError(f"{said}, which only Quoth may set. Leave it out.")
            # Clients ask every model not to think, and most never do.
            if not self.reads(name) and (self.thinks or (name, value) not in NO_THINKING):
                raise InputError(f"{said}, which this model's chat template does not read. Leave it out.")

    def _learn_turn_end(self) -> None:
        """Whatever stands between a reply and the next question ends a turn: its closer, and the next header."""
        turns = zip(("user", "assistant", "user"), (_QUESTION, _REPLY, _FOLLOW_UP), strict=True)
        messages, key = [{"role": role, "content": content} for role, content in turns], (self._source, self._variables)
        # Kept, since rendering imports transformers.
        kept = self._kept.remember("chat", key, lambda: json.dumps(self._apply(messages, self._variables)).encode())
        self.sample = json.loads(kept)
        between = self.sample.partition(_REPLY)[2].partition(_FOLLOW_UP)[0]
        ids = self._tokenizer.encode(between, continues=True).ids
        control = [id_ for id_ in ids if id_ in self._tokenizer.control_ids]
        if control:
            self.closer_id, self.stop_ids = control[0], tuple(control[1:])
        elif not self.stop_strings:
            lines = [line.strip() for line in between.splitlines() if line.strip()]
            # Words such as "User:" are a header only at the start of a line.
            self.stop_strings = tuple("\n" * (line[0].isalnum() and "\n" in between) + line for line in lines)

    def _apply(self, messages: list[Message], variables: dict[str, Any]) -> str:
        if self.name is None:
            raise InputError(
                '`messages` need a chat template, and this model ships none. Set `chat_template` to "chatml" '
                '(MPT-chat) or "alpaca" (MPT-instruct), or send a raw prompt as a string.'
            )
        import jinja2

        try:
            return self._tokenizer.render_chat(messages, self._source, variables)
        except (jinja2.TemplateError, TypeError, ValueError, ArithmeticError) as error:
            if messages[0]["role"] == "system" and [message["role"] for message in messages[1:2]] == ["user"]:
                # Gemma and Mistral have no system turn. Their makers put it at the head of the first question.
                joined = messages[0]["content"] + "\n\n" + messages[1]["content"]
                return self._apply([{"role": "user", "content": joined}, *messages[2:]], variables)
            raise InputError(f"The model's chat template refuses these `messages`: {error}") from None

    def render(self, messages: list[Message], variables: Variables = ()) -> Rendered:
        """Marks what looks like a control token in the contents, and finds the marks in the result.

        The mark stands inside the token, so templates that search the contents for one do not see it either.
        """
        given = self._variables | dict(variables)
        used = set("".join(text for each in (*messages, given) for text in each.values() if isinstance(text, str)))
        mark = next((char for char in map(chr, range(0xF0000, 0xFFFFE)) if char not in used), None)
        if mark is None:
            raise InputError("`messages` use every private-use character of Unicode's plane 15. Remove some.")

        def marked(text: Any) -> Any:
            return self._markup.sub(lambda m: m[0][0] + mark + m[0][1:], text) if isinstance(text, str) else text

        turns = [{key: text if key == "role" else marked(text) for key, text in each.items()} for each in messages]
        pieces, plain, at = self._apply(turns, {key: marked(each) for key, each in given.items()}).split(mark), [], 0
        for piece in pieces[:-1]:
            at += len(piece)
            plain.append((at - 1, at))
        return Rendered("".join(pieces), plain)

    def prompt(self, messages: list[Message], system: str | None, variables: Variables) -> tuple[Rendered, bool]:
        """The prompt, and whether it leaves the model inside a `<think>` block."""
        if system and messages[0]["role"] != "system":
            messages = [{"role": "system", "content": system}, *messages]
        self._check(variables if self.name else ())
        rendered = self.render(messages, variables)
        opened = rendered.text.rstrip().endswith("<think>")
        return rendered, opened and not messages[-1]["content"].rstrip().endswith("<think>")
