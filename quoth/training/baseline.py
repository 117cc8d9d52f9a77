"""Which fields the untrained reader keeps: those whose labels have not beaten it."""

import itertools
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from ..evaluation.data import Example
from .datasets import FieldDataset
from .scoring import Key, Mark, key_for

_FEW = 5  # documents that have a field
_ENOUGH_TO_POOL = 8
_GOOD = 0.75  # the share right, where a field is present
_UNTESTED = 1 / 3  # the share that a field must get right where present, if the reader was never asked
Marks = Mapping[Key, Mark]


def _is_rare(dataset: FieldDataset) -> bool:
    return 2 * dataset.present < len(dataset.cases)


def to_ask(datasets: Sequence[FieldDataset], learnt: Marks) -> list[Example]:
    """The fields take turns, so that each has its share if time runs out. A rare one starts where it is present.

    A short field that was learnt well is not asked: any help that the reader can give, it has had.
    """
    turns = []
    for dataset in datasets:
        shuffled = random.Random(0).sample([case.example for case in dataset.cases], len(dataset.cases))
        present, absent = ([each for each in shuffled if bool(each.answers) == is_] for is_ in (True, False))
        in_turn = (each for pair in itertools.zip_longest(present, absent) for each in pair if each)
        is_good = not dataset.is_passage and _Evidence.of([dataset], learnt, {}).where(present=True).share >= _GOOD
        turns.append([*in_turn] if _is_rare(dataset) else [] if is_good else shuffled)
    return [each for turn in itertools.zip_longest(*turns) for each in turn if each]


@dataclass(frozen=True)
class _Evidence:
    own: list[Mark]  # of all the labels, by cross-validation
    pairs: list[tuple[Mark, Mark]]  # the learnt mark and the reader's, of those that the reader was asked

    @classmethod
    def of(cls, datasets: Sequence[FieldDataset], learnt: Marks, reader: Marks) -> "_Evidence":
        keys = [key for dataset in datasets for case in dataset.cases if (key := key_for(case.example)) in learnt]
        return cls([learnt[key] for key in keys], [(learnt[key], reader[key]) for key in keys if key in reader])

    def where(self, *, present: bool) -> "_Evidence":
        pairs = [pair for pair in self.pairs if pair[0].present == present]
        return _Evidence([mark for mark in self.own if mark.present == present], pairs)

    @property
    def lead(self) -> float:
        return sum(ours.right - theirs.right for ours, theirs in self.pairs)

    @property
    def share(self) -> float:
        return fmean([mark.right for mark in self.own] or [0])

    @property
    def readers_share(self) -> float:
        """Two or three answers say little, so it is drawn towards that of an untested reader."""
        return fmean([*(theirs.right for _, theirs in self.pairs), _UNTESTED, _UNTESTED])


def _wins_usual(every: _Evidence) -> bool:
    if len(every.pairs) == len(every.own):  # where both are wrong, the nearer one wins
        return (every.lead, sum(ours.f1 - theirs.f1 for ours, theirs in every.pairs)) >= (0, 0)
    # A sample may mislead by a label.
    return every.lead >= -1 and (len(every.pairs) >= _FEW or every.where(present=True).share >= _UNTESTED)


def _f1_lead(every: _Evidence) -> float:
    """Over the answers that are given and wanted. The sample has too many present, so each kind is weighed."""
    present, absent = every.where(present=True), every.where(present=False)

    def f1(side: int) -> float:
        found, blank = (len(e.own) * fmean([pair[side].right for pair in e.pairs] or [1]) for e in (present, absent))
        return 2 * found / (len(present.own) + found + len(absent.own) - blank)

    return f1(0) - f1(1)


def _wins_rare(every: _Evidence, *, is_passage: bool) -> bool:
    """Always saying "absent" is mostly right for a rare field, so what counts is where it is present.

    A short field may also win by F1: a reader that quotes a value from every document finds it more often.
    """
    present = every.where(present=True)
    if len(present.own) < _FEW:
        return present.lead > 0 and present.share > 0.5 and every.lead >= 0
    if len(present.pairs) >= _FEW:
        leads = present.lead >= 0 and every.lead >= 0
        return present.share > 0 and (leads or (not is_passage and _f1_lead(every) > 0))
    return present.share >= present.readers_share and every.lead >= -1


def _wins_pooled(present: _Evidence, absent: _Evidence, field: _Evidence) -> bool:
    """The pool decides, unless only the reader finds a field, and that is worth what it quotes where there is none."""
    own = field.where(present=True)
    if own.share == 0 and own.lead < 0 and own.readers_share > absent.share - absent.readers_share:
        return False
    return present.lead / len(present.pairs) + absent.lead / max(1, len(absent.pairs)) > 0


def kept_by_reader(datasets: Sequence[FieldDataset], learnt: Marks, reader: Marks) -> set[FieldDataset]:
    """Rare passages are found by what all fields share, so those with too few comparisons are judged together."""
    evidence = {dataset: _Evidence.of([dataset], learnt, reader) for dataset in datasets}
    thin = [t for t in datasets if t.is_passage and _is_rare(t) and len(evidence[t].where(present=True).pairs) < _FEW]
    pool = _Evidence.of(thin, learnt, reader)
    present, absent = pool.where(present=True), pool.where(present=False)

    def wins(dataset: FieldDataset) -> bool:
        if dataset in thin and len(present.pairs) >= _ENOUGH_TO_POOL:
            return _wins_pooled(present, absent, evidence[dataset])
        if _is_rare(dataset):
            return _wins_rare(evidence[dataset], is_passage=dataset.is_passage)
        return _wins_usual(evidence[dataset])

    return set(itertools.filterfalse(wins, datasets))
