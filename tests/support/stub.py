"""Stand-ins for a model's forward pass."""

import threading

import torch


class Script:
    """Emits the given tokens after any prompt, then eos. A token of None gives NaN logits."""

    name, packs = "script", False

    def __init__(self, tokens, tokenizer):
        self.tokens, self.size, self.eos = tokens, tokenizer.size, tokenizer.traits.eos_id
        self.prompts, self.passes = [], 0

    def run(self, batch):
        self.passes += 1
        return [self._logits(request) for request in batch]

    def _logits(self, request):
        sequence = request.sequence
        positions = sequence.extend(request.tokens, request.parents)
        if request.wanted and sequence.kv_cache is None:
            sequence.kv_cache = positions[-1]
            self.prompts.append(list(sequence.tokens))
        logits = torch.zeros(len(request.wanted), self.size)
        for row, index in zip(logits, request.wanted, strict=True):
            step = positions[index] - sequence.kv_cache
            token = self.tokens[step] if step < len(self.tokens) else self.eos
            row[token or 0] = torch.nan if token is None else 30
        return logits


def script(owner, *pieces):
    """Makes a `Quoth` or a handler emit the pieces: texts, which may hold control tokens, or ids."""
    model = owner._runtime.engine
    tokens = []
    for piece in pieces:
        tokens += model.tokenizer.encode(piece, continues=True).ids if isinstance(piece, str) else [piece]
    model.runner = Script(tokens, model.tokenizer)
    return model.runner


class Spy:
    """Records the passes of a real model, and can fail some of them."""

    def __init__(self, owner, failures=()):
        self.model = owner._runtime.engine
        self.inner, self.packs = self.model.runner, self.model.runner.packs
        self.passes, self.failures = [], list(failures)

    def __enter__(self):
        self.model.runner = self
        return self

    def __exit__(self, *_):
        self.model.runner = self.inner

    def run(self, batch):
        if self.failures:
            raise self.failures.pop(0)
        self.passes.append(batch)
        return self.inner.run(batch)

    @property
    def requests(self):
        return [request for batch in self.passes for request in batch]

    @property
    def tokens(self):
        return [token for request in self.requests for token in request.tokens]


class Paced(Spy):
    """Lets the model run only as many passes as the test allows."""

    def __init__(self, owner):
        super().__init__(owner)
        self.permits = threading.Semaphore(0)

    def run(self, batch):
        self.permits.acquire()
        return super().run(batch)

    def __exit__(self, *_):
        self.permits.release(10**5)
        super().__exit__()
