"""How much a pass and the prefix cache may take, on the device that the model is on."""

from dataclasses import dataclass, replace

import torch

from .sequences import ForwardRequest, Runner, TokenSequence

_LEAST_CACHE = 256 * 2**20


@dataclass(frozen=True)
class Budget:
    chunk: int  # the most tokens in one pass (chunked prefill). It bounds memory, and how long other requests wait
    free_tokens: int  # up to about this many, a pass takes as long as it takes to fetch the weights
    token_bytes: int = 0  # what a token takes in the prefix cache
    free_bytes: int | None = None  # on a GPU, beside the weights

    def cache_bytes(self, tokens: int) -> int:
        """A default for `cache_mb` that holds this many tokens. A GPU has memory that nothing else would use."""
        needed = max(_LEAST_CACHE, tokens * self.token_bytes)
        return needed if self.free_bytes is None else min(max(needed, self.free_bytes // 4), self.free_bytes // 2)


ON_A_CPU, ON_A_GPU = Budget(256, 16), Budget(1024, 64)


def _token_bytes(runner: Runner) -> int:
    if not runner.packs:
        return 0
    sequence = TokenSequence()
    runner.run([ForwardRequest(sequence, [0], [])])
    return sum(held[:, :, 0].nbytes for held in sequence.kv_cache.layers.values()) if sequence.kv_cache else 0


def budget_for(runner: Runner) -> Budget:
    gpus = {weight.device for weight in runner.model.parameters() if weight.is_cuda}
    if not gpus:
        return replace(ON_A_CPU, token_bytes=_token_bytes(runner))
    torch.cuda.empty_cache()  # loading leaves the float weights' memory reserved
    free = min(torch.cuda.mem_get_info(gpu)[0] for gpu in gpus)
    return replace(ON_A_GPU, token_bytes=_token_bytes(runner), free_bytes=free)
