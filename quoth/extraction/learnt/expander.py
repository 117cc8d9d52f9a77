"""Expanding a passage from its likeliest segment, where the labels ran over several."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...options import AnswerOptions
from ...qa.passages import with_its_list
from ...qa.quoting import quote_segments
from ...qa.targets import overlaps
from ..layout.tokens import Floats
from .candidates import RankedSegment
from .reranker import Candidate, RankedCandidates, shares
from .segment_ranker import SEGMENT_FEATURES

# Those of the segment that would be taken in, and of how it stands to the passage.
EXPANSION_FEATURES = (*SEGMENT_FEATURES, "lag", "share", "follows", "same_block", "after_stop", "segments", "bias")


class PassageExpander:
    """The ways in which the first answer may take in the ranked segments beside it."""

    def __init__(self, segments: Sequence[RankedSegment], candidates: Sequence[Candidate], rank: Floats) -> None:
        likely = np.log(shares(rank, candidates) + 1e-6)
        self._best, self._likeliest = segments[int(likely.argmax())], float(likely.max())
        pairs = zip(segments, likely, strict=True)
        self._others = {each.segment: (each.features, share) for each, share in pairs if each.text is self._best.text}
        self.document = self._best.text.document
        self.first = with_its_list(self.document.model_text, self._best.segment)

    def steps(self, run: range) -> Iterator[tuple[range, Floats]]:
        """Each longer run, with its `EXPANSION_FEATURES`."""
        model_text = self.document.model_text
        for new, beside in ((run.start - 1, run.start), (run.stop, run.stop - 1)):
            if new in self._others and not model_text.segments[new].level:
                (features, share), longer = self._others[new], range(min(new, run.start), max(new + 1, run.stop))
                closed = model_text.shown(model_text.segments[min(new, beside)]).endswith((".", "?", "!", "\u3002"))
                same_block = model_text.segments[new].block == model_text.segments[beside].block
                about = [share - self._likeliest, np.exp(share), new > beside, same_block, closed, len(run)]
                yield longer, np.concatenate([features, about, [1]])

    def expanded(self, weights: Floats) -> range:
        run = self.first
        while worthwhile := [(gain, longer) for longer, inputs in self.steps(run) if (gain := weights @ inputs) > 0]:
            run = max(worthwhile, key=lambda step: step[0])[1]
        return run

    def apply(self, weights: Floats, ranked: RankedCandidates, options: AnswerOptions) -> RankedCandidates:
        first, whole = ranked.answers[0], quote_segments(self.document, self.expanded(weights), options)
        if whole.document != first.document or not overlaps((first.start, first.end), [(whole.start, whole.end)]):
            return ranked  # words that stand twice have outvoted the likeliest segment
        others = (
            (each, right)
            for each, right in zip(ranked.answers[1:], ranked.rights[1:], strict=True)
            if each.document != whole.document or not overlaps((each.start, each.end), [(whole.start, whole.end)])
        )
        answers, rights = zip((whole, ranked.rights[0]), *others, strict=True)
        return RankedCandidates([*answers], [*rights], ranked.answerable)
