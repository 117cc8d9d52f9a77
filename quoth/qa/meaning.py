"""The ranker that adds meaning to another's scores, for questions that use other words than the text."""

import hashlib
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..engine.jobs import Job, Pace, Yielding, receive
from ..model.embedding import Embedder
from ..model.forking import fork_safe_lock
from ..requests import Question
from ..text.cutting import BLOCK
from ..text.model_text import ModelText
from .ranking import Ranker, Ranking, ranking_of
from .windows import TokenizedDocument, Window

Vectors = NDArray[np.float16]
_BATCH, _CACHE_BYTES = 16, 128 * 2**20
_MEANING = 0.45  # its share of a score. Alone it ranks contracts and papers worse than words do


class MeaningRanker:
    def __init__(self, embedder: Embedder, words: Ranker) -> None:
        self._embedder, self._words = embedder, words
        self._cache: OrderedDict[bytes, Vectors] = OrderedDict()
        self._size, self._lock = 0, fork_safe_lock()

    def _vectors(self, model_text: ModelText, pace: Pace) -> Job[Vectors]:
        """One for each segment. A text is always batched alone, so no other text moves its vectors."""
        key = hashlib.sha256(model_text.source.encode()).digest() + bytes([model_text.text is model_text.source])
        with self._lock:
            if key in self._cache:
                self._cache.move_to_end(key)
                return self._cache[key]
        order, batches = np.argsort([segment.end - segment.start for segment in model_text.segments], kind="stable"), []
        for at in range(0, len(order), _BATCH):
            yield from pace.spend(BLOCK)
            texts = [model_text.shown(model_text.segments[index]) for index in order[at : at + _BATCH]]
            batches.append(self._embedder.embed(texts).astype(np.float16))
        vectors: Vectors = np.concatenate(batches)[np.argsort(order)]
        with self._lock:
            self._size += vectors.nbytes * (key not in self._cache)
            self._cache[key] = vectors
            while self._size > _CACHE_BYTES:
                self._size -= self._cache.popitem(last=False)[1].nbytes
        return vectors

    def __call__(self, questions: Sequence[Question], windows: Sequence[Window], pace: Pace) -> Yielding[Ranking]:
        if len(windows) == 1:
            yield from self._words(questions, windows, pace)
            return
        vectors: dict[TokenizedDocument, Vectors] = {}
        for window in windows:
            if window.document not in vectors:
                vectors[window.document] = yield from self._vectors(window.document.model_text, pace)
        by_words: list[NDArray[np.float32]] = []
        yield from receive(
            self._words(questions, windows, pace), lambda r: by_words.append(r.scores.astype(np.float32))
        )
        for question, words in zip(questions, by_words, strict=True):
            yield from pace.spend(BLOCK)
            asked = self._embedder.embed([question.text], queries=True)[0]
            cosines = {document: each @ asked for document, each in vectors.items()}
            nearest = np.array([cosines[w.document][w.segments.start : w.segments.stop].max() for w in windows])
            # Every model has its own floor for unrelated text, so only what rises above the usual counts.
            meaning = np.maximum(0, nearest - np.median(np.concatenate([*cosines.values()])))
            words, meaning = (scores / max(float(scores.max()), 1e-9) for scores in (words, meaning))
            yield ranking_of((1 - _MEANING) * words + _MEANING * meaning)
