"""Choosing the next token. Everything here belongs to one request."""

import functools
import secrets
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ..options import GenerateOptions

# Below this temperature, sampling is greedy decoding with a risk of overflow.
_COLDEST = 1e-5
_BINS = 4096
_NATS = 40  # a token that is this far behind the first has no chance that a float64 sum could show


def _nucleus(scores: Tensor, ranks: Tensor, mass: float) -> Tensor:
    """Keeps the tokens of lowest rank that hold `mass`. Only the histogram's bin that reaches it is sorted."""
    chances, ranks = scores[0].softmax(-1).double(), ranks[0].sub(ranks.min()).clamp_(max=_NATS)
    bins = (ranks * (_BINS / ranks.max().clamp_(min=1e-6))).int()
    totals = torch.bincount(bins, chances).cumsum(0)
    wanted = totals[-1] * mass
    last = torch.searchsorted(totals, wanted)
    (members,) = (bins == last).nonzero(as_tuple=True)
    near, order = ranks[members].sort()
    running = chances[members[order]].cumsum(0)
    edge = torch.searchsorted(running + (totals[last] - running[-1]), wanted).clamp_(max=len(near) - 1)
    return scores.masked_fill(ranks > near[edge], -torch.inf)


def _top_p(mass: float, _ids: None, scores: Tensor) -> Tensor:
    return _nucleus(scores, -scores, mass)


def _typical(mass: float, _ids: None, scores: Tensor) -> Tensor:
    surprise = -scores.log_softmax(-1)
    return _nucleus(scores, (surprise - (surprise * (-surprise).exp()).nansum()).abs_(), mass)


def _stock(name: str, value: float) -> Any:
    """One of transformers' logits processors. Greedy decoding never waits for that import."""
    import transformers

    return getattr(transformers, name)(value)


class Sampler:
    """It follows the request alone: the model's own sampling defaults never apply."""

    def __init__(self, options: GenerateOptions, end_ids: Sequence[int]) -> None:
        self._options, self._end_ids = options, list(end_ids)
        self._temperature = 1.0 if options.temperature is None else options.temperature
        self._samples = options.samples and self._temperature >= _COLDEST
        self._written: Counter[int] = Counter()
        self._penalties: list[Any] = []
        self._filters: list[Any] = []
        self.seed: int | None = None
        self._random: torch.Generator | None = None
        if options.repetition_penalty != 1:
            self._penalties.append(_stock("RepetitionPenaltyLogitsProcessor", options.repetition_penalty))
        if options.no_repeat_ngram_size:
            self._penalties.append(_stock("NoRepeatNGramLogitsProcessor", options.no_repeat_ngram_size))
        if self._samples:
            # 53 bits, so that JavaScript can send the reported seed back unchanged.
            self.seed = secrets.randbits(53) if options.seed in (None, -1) else options.seed
            filters: list[tuple[Callable[[Any], Any], float, int]] = [
                (functools.partial(_stock, "TopKLogitsWarper"), max(0, options.top_k), 0),
                (lambda mass: functools.partial(_top_p, mass), options.top_p, 1),
                (functools.partial(_stock, "MinPLogitsWarper"), options.min_p, 0),
                (lambda mass: functools.partial(_typical, mass), options.typical_p, 1),
            ]
            self._filters = [kind(value) for kind, value, off in filters if value != off]

    def _penalised(self, logits: Tensor, history: list[int]) -> Tensor:
        frequency, presence = self._options.frequency_penalty, self._options.presence_penalty
        if not (self._penalties or frequency or presence):
            return logits
        scores = logits[None].clone()
        for penalty in self._penalties:
            scores = penalty(torch.tensor([history], device=scores.device), scores)
        if self._written:
            scores[0, list(self._written)] -= scores.new_tensor(list(self._written.values())) * frequency + presence
        # A chat prompt is full of end ids. Penalising them is how replies come to never stop.
        scores[0, self._end_ids] = logits[self._end_ids]
        return scores[0] if scores.isfinite().any() else logits

    def _draw(self, scores: Tensor) -> int:
        """An exponential race, as in torch.multinomial, but only tokens that are still in it cost a logarithm."""
        if self._random is None:
            self._random = torch.Generator(scores.device).manual_seed(self.seed or 0)
        uniform = torch.rand(len(scores), dtype=torch.float64, device=scores.device, generator=self._random)
        (left,) = (scores > -torch.inf).nonzero(as_tuple=True)
        return int(left[(scores[left].softmax(-1) / uniform[left].neg_().log1p_().neg_()).argmax()])

    def choose(self, logits: Tensor, history: list[int]) -> int:
        scores = self._penalised(logits, history)
        if self._samples:
            scores = ((scores - scores.max()) / self._temperature)[None]
            for keep_likely in self._filters:
                scores = keep_likely(None, scores)
            token = self._draw(scores[0])
        else:
            token = int(scores.numpy().argmax() if scores.is_cpu else scores.argmax())
        self._written[token] += 1
        return token
