"""Growing a passage from its likeliest part, where the labels ran over several."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...options import AnswerOptions
from ..passages import with_its_list
from ..quoting import quote_parts
from ..targets import overlaps
from .candidates import Located
from .features import Floats
from .judge import Candidate, Verdict, shares


class Growth:
    """The ways in which the first answer may take in the located parts beside it."""

    def __init__(self, located: Sequence[Located], candidates: Sequence[Candidate], rank: Floats) -> None:
        likely = np.log(shares(rank, candidates) + 1e-6)
        self._best, self._likeliest = located[int(likely.argmax())], float(likely.max())
        pairs = zip(located, likely, strict=True)
        self._others = {each.part: (each.signals, share) for each, share in pairs if each.text is self._best.text}
        self.document = self._best.text.document
        self.first = with_its_list(self.document.view, self._best.part)

    def steps(self, run: range) -> Iterator[tuple[range, Floats]]:
        """Each longer run, with the inputs by which to judge it."""
        view = self.document.view
        for new, beside in ((run.start - 1, run.start), (run.stop, run.stop - 1)):
            if new in self._others and not view.parts[new].level:
                (signals, share), longer = self._others[new], range(min(new, run.start), max(new + 1, run.stop))
                closed = view.shown(view.parts[min(new, beside)]).endswith((".", "?", "!", "\u3002"))
                same_block = view.parts[new].block == view.parts[beside].block
                about = [share - self._likeliest, np.exp(share), new > beside, same_block, closed, len(run)]
                yield longer, np.concatenate([signals, about, [1]])

    def grown(self, weights: Floats) -> range:
        run = self.first
        while worthwhile := [(gain, longer) for longer, inputs in self.steps(run) if (gain := weights @ inputs) > 0]:
            run = max(worthwhile, key=lambda step: step[0])[1]
        return run

    def apply(self, weights: Floats, verdict: Verdict, options: AnswerOptions) -> Verdict:
        first, whole = verdict.answers[0], quote_parts(self.document, self.grown(weights), options)
        if whole.document != first.document or not overlaps((first.start, first.end), [(whole.start, whole.end)]):
            return verdict  # words that stand twice have outvoted the likeliest part
        others = (
            (each, right)
            for each, right in zip(verdict.answers[1:], verdict.rights[1:], strict=True)
            if each.document != whole.document or not overlaps((each.start, each.end), [(whole.start, whole.end)])
        )
        answers, rights = zip((whole, verdict.rights[0]), *others, strict=True)
        return Verdict([*answers], [*rights], verdict.answerable)
