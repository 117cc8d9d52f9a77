"""Which fields the untrained reader keeps: those whose labels have not beaten it."""

import itertools
import random
from collections.abc import Mapping, Sequence
from statistics import fmean

from ..evaluation.data import Example
from .cases import Topic
from .scoring import Key, Mark, key_for

_FEW = 5  # documents that have a field
_ENOUGH_TO_POOL = 8
_UNTESTED = 1 / 3  # the share that a field must get right where present, if the reader was never asked
Marks = Mapping[Key, Mark]


def _is_rare(topic: Topic) -> bool:
    return 2 * topic.present < len(topic.cases)


def to_ask(topics: Sequence[Topic]) -> list[Example]:
    """The fields take turns, so that each has its share if time runs out. A rare one starts where it is present."""
    turns = []
    for topic in topics:
        shuffled = random.Random(0).sample([case.example for case in topic.cases], len(topic.cases))
        present, absent = ([each for each in shuffled if bool(each.answers) == is_] for is_ in (True, False))
        in_turn = (each for pair in itertools.zip_longest(present, absent) for each in pair if each)
        turns.append([*in_turn] if _is_rare(topic) else shuffled)
    return [each for turn in itertools.zip_longest(*turns) for each in turn if each]


def _beats(topics: Sequence[Topic], learnt: Marks, reader: Marks) -> bool:
    keys = [key for topic in topics for case in topic.cases if (key := key_for(case.example)) in learnt]
    pairs = [(learnt[key], reader[key]) for key in keys if key in reader]
    present, absent = ([pair for pair in pairs if pair[0].present == is_] for is_ in (True, False))
    lead, lead_absent = (sum(ours.right - theirs.right for ours, theirs in each) for each in (present, absent))
    own = [learnt[key].right for key in keys if learnt[key].present]
    if not all(map(_is_rare, topics)):
        if len(pairs) == len(keys):  # where both are wrong, the nearer one wins
            return (lead + lead_absent, sum(ours.f1 - theirs.f1 for ours, theirs in pairs)) >= (0, 0)
        # A sample may mislead by a label.
        return lead + lead_absent >= -1 and (len(pairs) >= _FEW or fmean(own or [0]) >= _UNTESTED)
    # Always saying "absent" is mostly right for a rare field, so what counts is where it is present.
    if len(topics) > 1:
        return lead / len(present) + lead_absent / max(1, len(absent)) > 0
    is_found = bool(present) and (lead > 0 or (lead == 0 and (all(own) or (any(own) and len(present) >= _FEW))))
    return is_found and lead + lead_absent >= 0


def kept_by_reader(topics: Sequence[Topic], learnt: Marks, reader: Marks) -> set[Topic]:
    """Rare passages are found by what all fields share, so they are judged together where each has too few labels."""
    pooled = [topic for topic in topics if topic.is_passage and _is_rare(topic) and topic.present < _FEW]
    asked = (key_for(case.example) for topic in pooled for case in topic.cases if case.places)
    pooled = pooled if sum(key in reader and key in learnt for key in asked) >= _ENOUGH_TO_POOL else []
    groups = [[topic] for topic in topics if topic not in pooled] + [pooled] * bool(pooled)
    return {topic for group in groups if not _beats(group, learnt, reader) for topic in group}
