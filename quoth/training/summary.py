"""What training achieved, in Markdown that also reads well in a terminal."""

import statistics
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field

import numpy as np

from ..deploying.card import as_words
from ..evaluation import metrics
from ..evaluation.acceptance import Cell, Figures, describe
from ..fields import Field
from ..results import CHOICE, TABLE
from .datasets import FieldDataset
from .scoring import Key, Mark, gain, key_for

_FEWEST_PRESENT, _FEWEST_OVERALL, _LONGEST_NAME, _MOST_ROWS = 5, 20, 60, 50


@dataclass
class Summary:
    labels: int
    documents: int
    untrained: Mapping[Key, Mark]
    trained: dict[Key, Mark] = field(default_factory=dict)
    datasets: Sequence[FieldDataset] = ()
    dropped: set[FieldDataset] = field(default_factory=set)
    unread: set[FieldDataset] = field(default_factory=set)
    reading: set[FieldDataset] = field(default_factory=set)
    sample: Sequence[Cell] = ()  # the cells of the random documents, on which `acceptance` rests
    acceptance: Figures | None = None
    advice: str = ""  # if nothing is accepted
    notes: list[str] = field(default_factory=list)

    def _marks(self, dataset: FieldDataset) -> list[Mark]:
        keys = (key_for(case.example) for case in dataset.cases)
        return [self.trained[key] for key in keys if key in self.trained]

    def _rows(self, datasets: Sequence[FieldDataset]) -> Iterator[list[str]]:
        yield ["Field", "Answer", "Present", "Scored", "Right, %", "Where present, %", "Note"]
        for dataset in datasets:
            own, name = self._marks(dataset), " ".join((dataset.name or dataset.field.question).split())
            yield [
                as_words(name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 3] + "..."),
                _kind(dataset.as_asked),
                f"{dataset.present} of {len(dataset.cases)}",
                str(len(own)),
                _percent([each.right for each in own]),
                _percent([each.right for each in own if each.present]),
                self._note(dataset, own),
            ]

    def _note(self, dataset: FieldDataset, own: Sequence[Mark]) -> str:
        if dataset in self.dropped:
            return "left to the reader: the labels do not beat it yet"
        if dataset in self.unread:
            return "learnt without the reader, for lack of time"
        if sum(each.present for each in own) < _FEWEST_PRESENT:
            return "too few labels to tell"
        return "asks the reader" if dataset in self.reading else ""

    def _by_field(self) -> Iterator[str]:
        """In a large set, many questions recur by chance, and their empty rows would hide the others."""
        few = len(self.datasets) <= _MOST_ROWS
        shown = [t for t in self.datasets if few or t.name or len(self._marks(t)) >= _FEWEST_PRESENT]
        if shown:
            rows = list(self._rows(shown))
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            rows.insert(1, ["-" * width for width in widths])
            yield "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)
        if others := len(self.datasets) - len(shown):
            yield f"Questions that were learnt, with too few labels to tell how well each does: {others}."

    def _overall(self) -> Iterator[str]:
        scored, both = list(self.trained.values()), self.trained.keys() & self.untrained.keys()
        if len(scored) < _FEWEST_OVERALL:
            yield f"Only {len(scored)} labels could be scored, which is too few to tell how well it does. Label more."
        else:
            error = metrics.calibration_error(*np.array([(each.score, each.right) for each in scored]).T)
            right = _percent([each.right for each in scored])
            yield f"On {len(scored):,} labels set aside: {right}% right, and a calibration error of {error:.2f}."
        if self.acceptance:
            yield f"{describe(self.acceptance)} {self.advice}".strip()
        if both:
            is_partial = {key for key, _ in self.trained} - {key for key, _ in both}
            sample = f"a sample of {len(both)}{' from the harder fields' if is_partial else ''}"
            yield f"On {sample}: {self._change(both, 'right', '% right')}"
        if both and not self.datasets:  # a long answer to a new question is seldom exact, and may still be better
            yield f"By the words that they share with the labels: {self._change(both, 'f1', ' F1')}"
        if self.unread:
            yield "The reader had no time for some fields. All their labels count, but more `--minutes` may do better."
        if any(dataset.is_passage for dataset in self.datasets):
            yield "A passage counts as right if it overlaps the label."
        for dataset in (each for each in self.datasets if each.field.columns):
            name, f1 = as_words(dataset.name or ""), _percent([each.f1 for each in self._marks(dataset)])
            yield f"A table is right only if all its cells are. Those of {name} have an F1 of {f1}."

    def _change(self, keys: Set[Key], measure: str, unit: str) -> str:
        before, after = ([getattr(each[key], measure) for key in keys] for each in (self.untrained, self.trained))
        change = gain(self.trained, self.untrained, measure)
        conclusion = "That is too few to tell"
        if change is not None:
            conclusion = f"The change is {100 * change[0]:+.0f}, give or take {100 * change[1]:.0f}"
        return f"{_percent(before)}{unit} untrained, and {_percent(after)}{unit} trained. {conclusion}."

    def __str__(self) -> str:
        opening = f"Trained on {self.labels:,} labels in {self.documents:,} documents."
        opening += " Each figure is from a fit that had not seen the document. The saved fit has seen them all."
        return "\n\n".join([opening, *self._by_field(), *self._overall(), *self.notes])


def _kind(field: Field) -> str:
    return TABLE if field.columns else f"{CHOICE if field.choices else field.type}{', many' * bool(field.many)}"


def _percent(shares: Sequence[float]) -> str:
    return f"{100 * statistics.fmean(shares):.0f}" if shares else "-"
