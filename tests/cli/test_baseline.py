"""A field goes back to the reader on evidence, and not on the luck of two or three answers."""

import pytest

from quoth import Document
from quoth.evaluation.data import Example
from quoth.fields import Field
from quoth.training.baseline import kept_by_reader
from quoth.training.datasets import FieldDataset, FieldExample
from quoth.training.scoring import Mark, key_for


def kept(fields, *, is_passage, where_absent="1"):
    """Each field is the learnt marks and the reader's where it is present: 1 is right, 0 is wrong.

    It is absent from 30 more documents. What was learnt is right there, and the reader was asked about one.
    """
    datasets, learnt, reader = [], {}, {}
    for name, (ours, theirs) in fields.items():
        cases = []
        for present, own, asked in ((True, ours, theirs), (False, "1" * 30, where_absent)):
            examples = [Example("", Document(f"{present} {at}"), name, ("x",) * present) for at in range(len(own))]
            cases += [FieldExample(each, None, None, [(0, 1)] * present, 0) for each in examples]
            for marks, rights in ((learnt, own), (reader, asked)):
                for example, right in zip(examples, map(float, rights), strict=False):
                    marks[key_for(example)] = Mark(right, right, 0.5, present)
        datasets.append(FieldDataset(name, Field(name), cases, is_passage))
    return {dataset.name for dataset in kept_by_reader(datasets, learnt, reader)}


@pytest.mark.parametrize(
    ("ours", "theirs", "is_kept"),
    [
        ("1111111110", "11", False),
        ("0011111100", "00", False),
        ("1100000000", "11", True),
        ("0000000000", "00", True),
        ("11000", "11110", True),
        ("11", "11", True),
        ("11", "10", False),
    ],
)
def test_all_of_a_rare_fields_labels_count(ours, theirs, is_kept):
    assert kept({"fee": (ours, theirs)}, is_passage=False) == ({"fee"} if is_kept else set())


def test_a_reader_that_quotes_where_there_is_nothing_loses_a_rare_value():
    fields = {"term": ("110110", "111110")}
    assert kept(fields, is_passage=False) == {"term"}
    assert kept(fields, is_passage=False, where_absent="10") == set()


def test_rare_passages_are_judged_together_when_the_reader_was_asked_little():
    fields = {"won": ("1111", "000"), "tied": ("1101011", "11"), "missed": ("0011011", "00"), "near": ("101111", "11")}
    assert kept(fields, is_passage=True) == set()
    fields["lost"] = ("000", "10")
    assert kept(fields, is_passage=True) == {"lost"}
    assert kept(fields, is_passage=True, where_absent="0") == set()


def test_the_reader_keeps_all_rare_passages_if_it_wins_them_together():
    fields = dict.fromkeys("abcd", ("10100", "11"))
    assert kept(fields, is_passage=True) == set(fields)
