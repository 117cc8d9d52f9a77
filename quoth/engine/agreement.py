"""Whether a runner gives the logits of the model's own forward pass."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from ..model import compat
from .sequences import ForwardRequest, Runner, TokenSequence

_BRANCH = 4
_LEAST_TOLERANCE, _NOISE_ALLOWED = 2e-4, 3


def distance(found: Tensor, wanted: Tensor) -> float:
    """The error, as a share of how much the logits vary. A constant added to a row changes nothing."""
    found, wanted = (rows - rows.mean(-1, keepdim=True) for rows in (found, wanted))
    return float((found - wanted).norm() / wanted.norm().clamp_min(1e-12))


def is_float32(model: Any) -> bool:
    return model.get_input_embeddings().weight.dtype == torch.float32 and not getattr(model, "is_quantized", False)


@contextlib.contextmanager
def jitter(model: Any) -> Iterator[None]:
    """Moves the embeddings by about a rounding error, to show how far rounding alone moves this model's logits."""

    def nudge(_layer: Any, _inputs: Any, rows: Tensor) -> Tensor:
        noise = torch.randn(rows.shape, generator=torch.Generator().manual_seed(0)).to(rows.device)
        return (rows * (1 + noise * torch.finfo(torch.bfloat16).eps)).to(rows.dtype)

    with model.get_input_embeddings().register_forward_hook(nudge):
        yield


def tolerance(noise: float) -> float:
    return max(_LEAST_TOLERANCE, _NOISE_ALLOWED * noise)


class Reference:
    """The model's own logits for a sample, and for the same sample with another ending."""

    def __init__(self, runner: Runner, sample: list[int]) -> None:
        self.runner = runner
        sample = sample[: compat.rope_switch(runner.model.config)]
        self._trunk, self._ending, self._other = sample[:-_BRANCH], sample[-_BRANCH:], sample[1 : _BRANCH - 1]
        # Every row is asked for, since this pass also shows the 8-bit layers their sample.
        first = self._plain(sample, len(sample))[-_BRANCH:]
        self._logits = torch.cat([first, self._plain(self._trunk + self._other, len(self._other))])
        noise = 0.0
        if not is_float32(runner.model):
            with jitter(runner.model):
                noise = distance(self._plain(sample, _BRANCH), first)
        self._tolerance = tolerance(noise)

    def _plain(self, ids: list[int], last: int) -> Tensor:
        return self.runner.run([ForwardRequest(TokenSequence(), ids, list(range(len(ids)))[-last:])])[0]

    def _distance_of(self, runner: Runner) -> float:
        """Takes the steps of a job: prefill, two branches side by side, a step back, a chunk, and decoding."""
        sequence, trunk, (*chunk, final) = TokenSequence(), len(self._trunk), self._ending
        runner.run([ForwardRequest(sequence, self._trunk, [])])
        tokens = self._ending + self._other
        parents = [trunk - 1 if at in (0, _BRANCH) else trunk + at - 1 for at in range(len(tokens))]
        found = runner.run([ForwardRequest(sequence, tokens, list(range(len(tokens))), parents)])
        sequence.rewind(trunk)
        found += runner.run([ForwardRequest(sequence, chunk, list(range(len(chunk))))])
        found += runner.run([ForwardRequest(sequence, [final], [0], is_decode=True)])
        return distance(torch.cat(found), torch.cat([self._logits, self._logits[:_BRANCH]]))

    def fault_of(self, runner: Runner) -> str | None:
        try:
            error = self._distance_of(runner)
        except Exception as failure:  # a model's code can fail in any way on inputs that it was not written for
            return f"the {runner.name} runner failed ({type(failure).__name__}: {' '.join(str(failure).split())[:120]})"
        return None if error <= self._tolerance else f"the {runner.name} runner's logits were off by {error:.2%}"
