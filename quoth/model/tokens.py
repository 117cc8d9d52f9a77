"""Text to tokens and back, with users' text kept apart from control tokens."""

import bisect
import functools
import hashlib
import itertools
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import tokenizers

from ..disk_cache import DiskCache
from ..errors import LoadError
from ..text.cutting import BLOCK

Span = tuple[int, int]
# Stands before text that continues other text, so that SentencePiece adds no space of its own.
_ANCHOR = "\ue000"


@dataclass(frozen=True)
class Encoded:
    ids: list[int]
    offsets: list[Span]


def _looks_like_markup(token: str) -> bool:
    return len(token) > 2 and token[0] + token[-1] in ("<>", "[]")


@dataclass(frozen=True)
class Traits:
    """What transformers knows of a tokenizer beside its backend."""

    special_ids: list[int]
    special_tokens: dict[str, Any]  # by their roles, as a chat template may name them
    chat_template: str | dict[str, str] | None
    bos_id: int | None
    eos_id: int | None
    cls_id: int | None
    unk_id: int | None
    adds_bos: bool
    splits_special_tokens: bool


class Tokenizer:
    """A view of a fast tokenizer that never truncates, pads or tidies."""

    def __init__(self, backend: tokenizers.Tokenizer, traits: Traits) -> None:
        self._backend, self.traits = backend, traits
        backend.no_truncation()
        backend.no_padding()
        backend.encode_special_tokens = traits.splits_special_tokens
        added = backend.get_added_tokens_decoder()
        self.special_ids = frozenset(id_ for id_, token in added.items() if token.special).union(traits.special_ids)
        # Qwen does not mark <think> as special; GPT-NeoX adds runs of spaces, which are plain text.
        self.control_ids = self.special_ids | {id_ for id_, token in added.items() if _looks_like_markup(token.content)}
        self._anchor_length = len(self._raw(_ANCHOR).ids)
        self._needs_anchor = self._raw(_ANCHOR + "a").ids[self._anchor_length :] != self._raw("a").ids
        self._needs_anchor &= self.decode(self._raw(_ANCHOR + "a").ids[self._anchor_length :]) == "a"
        self.bos_id, self.adds_bos = traits.bos_id, traits.adds_bos
        self.size: int = backend.get_vocab_size()

    @classmethod
    def of(cls, pretrained: Any) -> Self:
        bos_id, backend = pretrained.bos_token_id, pretrained.backend_tokenizer
        adds_bos = bos_id is not None and pretrained("a")["input_ids"][:1] == [bos_id]
        traits = Traits(
            [id_ for id_ in pretrained.all_special_ids if id_ is not None],
            *(dict(pretrained.special_tokens_map), pretrained.chat_template),
            *(bos_id, pretrained.eos_token_id, pretrained.cls_token_id, pretrained.unk_token_id),
            *(adds_bos, backend.encode_special_tokens),
        )
        (tokenizer := cls(backend, traits)).pretrained = pretrained
        return tokenizer

    def keep_in(self, cache: DiskCache) -> None:
        """Unless its class renders chats in a way of its own, which the stand-in would not know."""
        if self.pretrained.apply_chat_template.__qualname__.startswith("PreTrainedTokenizerBase."):
            cache.put("tokenizer", None, f"{json.dumps(asdict(self.traits))}\n{self._backend.to_str()}".encode())

    @classmethod
    def kept_in(cls, cache: DiskCache) -> Self | None:
        traits, _, backend = (cache.get("tokenizer", None) or b"").partition(b"\n")
        return cls(tokenizers.Tokenizer.from_buffer(backend), Traits(**json.loads(traits))) if backend else None

    @functools.cached_property
    def pretrained(self) -> Any:
        """That of transformers. For one that was kept, a stand-in that can render its chats, made when one needs it."""
        from transformers import PreTrainedTokenizerFast

        empty = tokenizers.Tokenizer(tokenizers.models.BPE())
        return PreTrainedTokenizerFast(tokenizer_object=empty, chat_template=self.traits.chat_template)

    def render_chat(self, messages: list[dict[str, str]], source: str | None, variables: Mapping[str, Any]) -> str:
        named = self.traits.special_tokens | dict(variables)
        render = self.pretrained.apply_chat_template
        return str(render(messages, chat_template=source, tokenize=False, add_generation_prompt=True, **named))

    def digest(self) -> str:
        described = self._backend.to_str(), self.traits.special_tokens, self.traits.chat_template
        return hashlib.sha256(repr((described, self.adds_bos)).encode()).hexdigest()

    def fit_to(self, embeddings: int) -> None:
        """Some tokenizers add a pad token that the model lacks. An ordinary token out of range is a mismatch."""
        if any(id_ not in self.control_ids for id_ in range(embeddings, self.size)):
            raise LoadError(
                f"The tokenizer has {self.size:,} tokens, but the model has {embeddings:,}. "
                "Set `tokenizer` to the one that the model was trained with."
            )
        self.size = min(self.size, embeddings)

    def _raw(self, text: str) -> Any:
        if len(text) > BLOCK:  # the batch call lets other threads run meanwhile
            return self._backend.encode_batch([text], add_special_tokens=False)[0]
        return self._backend.encode(text, add_special_tokens=False)

    def _run(self, text: str, start: int, end: int, continues: bool) -> Encoded:
        anchored = continues and self._needs_anchor
        encoding = self._raw(_ANCHOR + text[start:end] if anchored else text[start:end])
        skip, shift = (self._anchor_length, start - 1) if anchored else (0, start)
        offsets = encoding.offsets[skip:]
        if shift:
            offsets = [(max(start, left + shift), right + shift) for left, right in offsets]
        return Encoded(encoding.ids[skip:], offsets)

    def encode(self, text: str, plain: Sequence[Span] = (), *, continues: bool = False) -> Encoded:
        """Tokenizes as the model expects, except that no control token is made from the `plain` ranges.

        Where one would be, the text is cut inside it and the two sides are tokenized apart.
        """
        cuts = {0, len(text)}
        while True:
            encoded = Encoded([], [])
            for start, end in itertools.pairwise(sorted(cuts)):
                run = self._run(text, start, end, continues or start > 0)
                encoded.ids.extend(run.ids)
                encoded.offsets.extend(run.offsets)
            new_cuts = self._inside_control_tokens(text, encoded, plain) - cuts
            if not new_cuts:
                return encoded
            cuts |= new_cuts

    def _inside_control_tokens(self, text: str, encoded: Encoded, plain: Sequence[Span]) -> set[int]:
        cuts: set[int] = set()
        if self.control_ids.isdisjoint(encoded.ids):
            return cuts
        for id_, (left, right) in zip(encoded.ids, encoded.offsets, strict=True):
            if id_ in self.control_ids:
                written = text[left:right]
                if id_ == self.traits.unk_id and self.name_of(id_) not in written:
                    continue  # a character that the vocabulary lacks
                # A control token may have swallowed the spaces beside it.
                left, right = right - len(written.lstrip()), left + len(written.rstrip())
                before = bisect.bisect_left(plain, (right, 0)) - 1
                if id_ >= self.size or (before >= 0 and plain[before][1] > left):
                    cuts.add(left + 1)
        return cuts

    def encode_plain(self, text: str, *, continues: bool = False) -> Encoded:
        return self.encode(text, [(0, len(text))], continues=continues)

    @functools.cached_property
    def pair_layout(self) -> list[tuple[int | None, int, int]]:
        """The side (None for a separator), id and type of each token of a sample pair."""
        pair = self._backend.encode("a", "a")
        return list(zip(pair.sequence_ids, pair.ids, pair.type_ids, strict=True))

    def with_one_bos(self, ids: list[int], *, always: bool = False) -> list[int]:
        """One BOS if the text began with any or the tokenizer adds one; with `always`, if the model has one."""
        body = list(itertools.dropwhile(lambda id_: id_ == self.bos_id, ids))
        wanted = always or self.adds_bos or len(body) < len(ids)
        return [self.bos_id, *body] if wanted and self.bos_id is not None else body

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._backend.decode(list(ids), skip_special_tokens=False))

    def name_of(self, id_: int) -> str:
        return self._backend.id_to_token(id_) or ""

    def id_of(self, name: str) -> int | None:
        id_ = self._backend.token_to_id(name)
        return id_ if id_ is not None and id_ < self.size else None

    def line_break_ids(self) -> list[int]:
        """The tokens that end a line before they write anything else."""
        texts = self._backend.decode_batch([[id_] for id_ in range(self.size)], skip_special_tokens=False)
        return [id_ for id_, text in enumerate(texts) if text.lstrip(" ").startswith(("\n", "\r"))]
