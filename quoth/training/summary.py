"""What training achieved, in Markdown that also reads well in a terminal."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..deploying.card import as_words
from ..evaluation import metrics
from .cases import Topic, key_of
from .scoring import Key, Mark, gain

_FEWEST_PRESENT, _FEWEST_OVERALL, _LONGEST_NAME, _MOST_ROWS = 5, 20, 60, 50


@dataclass
class Summary:
    labels: int
    documents: int
    untrained: Mapping[Key, Mark]
    trained: dict[Key, Mark] = field(default_factory=dict)
    topics: Sequence[Topic] = ()
    dropped: set[Topic] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    def _marks(self, topic: Topic) -> list[Mark]:
        keys = ((key_of(case.example), case.example.context) for case in topic.cases)
        return [self.trained[key] for key in keys if key in self.trained]

    def _rows(self, topics: Sequence[Topic]) -> Iterator[list[str]]:
        yield ["Field", "Answer", "Present", "Scored", "F1", "F1 where present", "Note"]
        for topic in topics:
            own = self._marks(topic)
            found = [each.f1_where_present for each in own if each.f1_where_present is not None]
            name = " ".join((topic.name or topic.field.question).split())
            note = "too few labels to tell" if len(found) < _FEWEST_PRESENT else ""
            yield [
                as_words(name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 3] + "..."),
                f"{topic.as_asked.type}{', many' if topic.field.many else ''}",
                f"{sum(bool(case.places) for case in topic.cases)} of {len(topic.cases)}",
                str(len(own)),
                _percent([each.f1 for each in own]),
                _percent(found),
                "dropped: the reader alone did clearly better" if topic in self.dropped else note,
            ]

    def _by_field(self) -> Iterator[str]:
        """In a large set, many questions recur by chance, and their empty rows would hide the others."""
        few = len(self.topics) <= _MOST_ROWS
        shown = [t for t in self.topics if few or t.name or t in self.dropped or len(self._marks(t)) >= _FEWEST_PRESENT]
        if shown:
            rows = list(self._rows(shown))
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            rows.insert(1, ["-" * width for width in widths])
            yield "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)
        if others := len(self.topics) - len(shown):
            yield f"Questions that were learnt, with too few labels to tell how well each does: {others}."

    def _overall(self) -> Iterator[str]:
        scored, both = list(self.trained.values()), self.trained.keys() & self.untrained.keys()
        if len(scored) < _FEWEST_OVERALL:
            yield f"Only {len(scored)} labels could be scored, which is too few to tell how well it does. Label more."
        else:
            error = metrics.calibration_error(*np.array([(each.score, each.right) for each in scored]).T)
            f1 = _percent([each.f1 for each in scored])
            yield f"On {len(scored):,} labels of documents set aside: F1 {f1}, and a calibration error of {error:.2f}."
        if both:
            before, after = (_percent([each[key].f1 for key in both]) for each in (self.untrained, self.trained))
            change = gain(self.trained, self.untrained)
            verdict = "That is too few to tell" if change is None else f"The change is {100 * change[0]:+.0f}"
            verdict += f", give or take {100 * change[1]:.0f}" if change else ""
            yield f"On a sample of {len(both)}: F1 {before} untrained, and {after} trained. {verdict}."

    def __str__(self) -> str:
        opening = f"Trained on {self.labels:,} labels in {self.documents:,} documents."
        opening += " Each figure is from a fit that had not seen the document. The saved fit has seen them all."
        return "\n\n".join([opening, *self._by_field(), *self._overall(), *self.notes])


def _percent(shares: Sequence[float]) -> str:
    return f"{100 * statistics.fmean(shares):.0f}" if shares else "-"
