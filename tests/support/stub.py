"""Stand-ins for a model's forward pass."""

import threading

import torch


class Script:
    """Emits the given tokens after any prompt, then eos. A token of None gives NaN logits."""

    packs = False

    def __init__(self, tokens, tokenizer):
        self.tokens, self.size, self.eos = tokens, tokenizer.size, tokenizer.pretrained.eos_token_id
        self.prompts, self.passes = [], 0

    def run(self, feeds):
        self.passes += 1
        return [self._logits(feed) for feed in feeds]

    def _logits(self, feed):
        thread = feed.thread
        positions = thread.extend(feed.tokens, feed.parents)
        if feed.wanted and thread.memory is None:
            thread.memory = positions[-1]
            self.prompts.append(list(thread.tokens))
        logits = torch.zeros(len(feed.wanted), self.size)
        for row, index in zip(logits, feed.wanted, strict=True):
            step = positions[index] - thread.memory
            token = self.tokens[step] if step < len(self.tokens) else self.eos
            row[token or 0] = torch.nan if token is None else 30
        return logits


def script(owner, *pieces):
    """Makes a `Quoth` or a handler emit the pieces: texts, which may hold control tokens, or ids."""
    model = owner._runtime.causal.model
    tokens = []
    for piece in pieces:
        tokens += model.tokenizer.encode(piece, continues=True).ids if isinstance(piece, str) else [piece]
    model.runner = Script(tokens, model.tokenizer)
    return model.runner


class Spy:
    """Records the passes of a real model, and can fail some of them."""

    def __init__(self, owner, failures=()):
        self.model = owner._runtime.causal.model
        self.inner, self.packs = self.model.runner, self.model.runner.packs
        self.passes, self.failures = [], list(failures)

    def __enter__(self):
        self.model.runner = self
        return self

    def __exit__(self, *_):
        self.model.runner = self.inner

    def run(self, feeds):
        if self.failures:
            raise self.failures.pop(0)
        self.passes.append(feeds)
        return self.inner.run(feeds)

    @property
    def tokens(self):
        return [token for feeds in self.passes for feed in feeds for token in feed.tokens]


class Paced(Spy):
    """Lets the model run only as many passes as the test allows."""

    def __init__(self, owner):
        super().__init__(owner)
        self.permits = threading.Semaphore(0)

    def run(self, feeds):
        self.permits.acquire()
        return super().run(feeds)

    def __exit__(self, *_):
        self.permits.release(10**5)
        super().__exit__()
