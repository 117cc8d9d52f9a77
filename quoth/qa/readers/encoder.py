"""Reading with a `...ForQuestionAnswering` encoder, which scores each token as a start and as an end."""

import bisect
import inspect
import threading

import numpy as np
import torch
from torch import Tensor

from ...engine.jobs import Deadline, Job, check_finite
from ...errors import InputError
from ...model.int8 import SAMPLE_TEXT, quantize_layers, weight_bytes
from ...model.pretrained import Pretrained
from ...options import AnswerOptions
from ...text.edges import Edges
from ..windows import Window
from .protocol import Candidate, Question, Sizes, WindowResult

_WINDOW, _OVERLAP, _QUESTION, _WINDOWS_READ = 384, 128, 192, 5
# Pairs of tokens that are added up into spans before the best spans are picked.
_PAIRS = 64

NO_GENERATION = (
    "This model is an encoder reader: it quotes from a context and cannot generate or chat. "
    "Send a `question` and a `context`, or load a causal model."
)


class EncoderReader:
    def __init__(self, loaded: Pretrained) -> None:
        self.tokenizer = loaded.tokenizer
        self._model, self._max_tokens = loaded.model, loaded.max_tokens
        self._lock = threading.Lock()
        # A sample pair shows where this model puts its separators.
        pair = self.tokenizer.pretrained.backend_tokenizer.encode("a", "a")
        self._layout = list(zip(pair.sequence_ids, pair.ids, pair.type_ids, strict=True))
        self._takes_types = "token_type_ids" in inspect.signature(self._model.forward).parameters
        self._takes_types &= getattr(self._model.config, "type_vocab_size", 0) > 1
        if loaded.kernel is not None:
            question, sample = self._ids("Who built it?"), self._ids(SAMPLE_TEXT)
            room = self._max_tokens - len(self._layout) - len(question)
            quantize_layers(self._model, loaded.kernel, lambda: self._logits(question, sample[:room]))
        self.weight_bytes = weight_bytes(self._model)

    def _ids(self, text: str) -> list[int]:
        return self.tokenizer.encode_plain(text).ids

    def sizes(self, options: AnswerOptions) -> Sizes:
        if options.mode == "generate":
            raise InputError(f'`mode` is "generate". {NO_GENERATION}')
        window = min(_WINDOW, self._max_tokens)
        separators = sum(side is None for side, _, _ in self._layout)
        return Sizes(window, _OVERLAP, min(_QUESTION, window // 2), _WINDOWS_READ, self._max_tokens, separators)

    def _logits(self, question: list[int], context: list[int]) -> Tensor:
        """Start and end logits: first for "no answer", then for each token of the context."""
        ids: list[int] = []
        types: list[int] = []
        waiting, first = {0: question, 1: context}, 0
        for side, id_, type_ in self._layout:
            if side == 1 and side in waiting:
                first = len(ids)
            run = [id_] if side is None else waiting.pop(side, [])
            ids += run
            types += [type_] * len(run)
        device = self._model.get_input_embeddings().weight.device
        inputs = {"input_ids": ids, "attention_mask": [1] * len(ids)}
        if self._takes_types:
            inputs["token_type_ids"] = types
        with self._lock:
            output = self._model(**{name: torch.tensor([row], device=device) for name, row in inputs.items()})
        logits = torch.cat([output.start_logits, output.end_logits]).float().cpu()
        check_finite(logits)
        class_id = self.tokenizer.pretrained.cls_token_id
        return logits[:, [ids.index(class_id) if class_id in ids else 0, *range(first, first + len(context))]]

    def read(self, window: Window, questions: list[Question], options: AnswerOptions, deadline: Deadline) -> Job[None]:
        edges = window.document.edges(window.start, window.end, words=options.align_to_words)
        for question in questions:
            yield None
            deadline.check()
            logits = self._logits(self._ids(question.text), window.ids.tolist())
            starts, ends = logits.double().softmax(1).numpy()
            candidates = _best_spans(window, edges, np.outer(starts[1:], ends[1:]), options)
            strength = float(logits[:, 1:].logsumexp(1).sum()) if candidates else -1e9
            question.add(WindowResult(window, candidates, float(starts[0] * ends[0]), strength))


def _widen(text: str, edges: Edges, start: int, end: int) -> tuple[int, int] | None:
    """The smallest span with proper edges that holds the visible part of `text[start:end]`."""
    inner = text[start:end]
    start, end = end - len(inner.lstrip().lstrip("\ufeff")), start + len(inner.rstrip())
    left, right = bisect.bisect_right(edges.starts, start) - 1, bisect.bisect_left(edges.ends, end)
    if start >= end or left < 0 or right == len(edges.ends):
        return None
    return edges.starts[left], edges.ends[right]


def _best_spans(window: Window, edges: Edges, pairs: np.ndarray, options: AnswerOptions) -> list[Candidate]:
    """Pairs of tokens that widen to the same text are one answer, and their probabilities add up."""
    text = window.document.text
    lengths = np.arange(len(pairs)) - np.arange(len(pairs))[:, None]
    firsts, lasts = np.nonzero((lengths >= 0) & (lengths < options.max_answer_len))
    probabilities = pairs[firsts, lasts]
    found: dict[str, Candidate] = {}
    for rank, pair in enumerate(np.argsort(-probabilities)):
        if rank >= _PAIRS and len(found) >= options.top_k:
            break
        span = _widen(text, edges, int(window.offsets[firsts[pair], 0]), int(window.offsets[lasts[pair], 1]))
        if span is None:
            continue
        quote = text[span[0] : span[1]]
        known = found.setdefault(quote, Candidate(quote, *span, 0.0))
        if rank < _PAIRS or not known.probability:  # so that `top_k` does not move a score
            total = min(1.0, known.probability + float(probabilities[pair]))
            found[quote] = Candidate(quote, known.start, known.end, total)
    return list(found.values())
