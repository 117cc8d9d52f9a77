"""One document, with all that learnt fields work out about it. Each part is made once, if a field needs it."""

import numpy as np

from ...engine.jobs import Job, Pace
from ...options import AnswerOptions
from ...qa.normalized import NormalizedDocument
from ...qa.windows import TokenizedDocument, Windowing
from ..layout.arrangement import lay_out
from .boundaries import Edges
from .features import Keys, SparseFeatures, sparse_features
from .span_features import SpanFeatures
from .span_ranker import Pool, pool_of

_OPENING = 10_000  # keys, or about 15 pages. The longer a text is, the more of its words are rare.


class Text:
    def __init__(self, document: NormalizedDocument) -> None:
        self.document, self.edges = document, Edges(document.model_text)
        self.keys: Keys = np.empty(0, np.uint32)  # those of its opening, by which it is familiar or not
        self._sparse: SparseFeatures | None = None
        self._features: SpanFeatures | None = None
        self._tokenized: TokenizedDocument | None = None

    def sparse(self, pace: Pace) -> Job[SparseFeatures]:
        if self._sparse is None:
            self._sparse = yield from pace.run(sparse_features(self.document.model_text))
            self.keys = np.unique(self._sparse.keys[:_OPENING])
        return self._sparse

    def pool(self, question: str, options: AnswerOptions, pace: Pace, *, needs_day: bool) -> Job[Pool]:
        if self._features is None:
            layout = yield from lay_out(self.document, pace)
            yield from pace.spend(5 * len(layout.tokens))
            self._features = SpanFeatures(layout)
        return (yield from pool_of(self._features, question, options, pace, needs_day=needs_day))

    def tokenized(self, windowing: Windowing, pace: Pace) -> Job[TokenizedDocument]:
        if self._tokenized is None:
            self._tokenized = yield from windowing.tokenize(self.document, pace)
        return self._tokenized
