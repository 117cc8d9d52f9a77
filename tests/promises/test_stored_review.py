"""The labels of a review, as version 1 stored them."""

import shutil
from pathlib import Path

from quoth.evaluation.labels import load_labels


def test_every_kind_of_label_opens_with_its_place_and_the_file_is_unchanged():
    stored = Path(__file__).with_name("review1") / "labels.sqlite"
    labels = load_labels([file := Path(shutil.copy(stored, "."))], None)
    found = {(each.article, each.name): each for each in labels.examples}
    said = {key: (each.values, [each.context[a:b] for a, b in each.places]) for key, each in found.items()}
    assert said == {
        ("a.md", "code"): ((None,), ["=1+000123"]),
        ("a.md", "due"): (("2025-03-14",), ["14 March 2025"]),
        ("a.md", "total"): (({"amount": 1248, "currency": "EUR"},), ["€1,248.00"]),
        ("a.md", "term"): (("P6M",), ["6 months"]),
        ("a.md", "buyers"): ((None, None), ["Alder Ltd", "Birch GmbH"]),
        ("a.md", "paid"): (("yes",), ["It was settled in cash."]),
        ("a.md", "fax"): ((), []),
        ("a.md", "lines"): ((), []),
        ("b.pdf", "total"): (({"amount": 108, "currency": "USD"},), ["$108.00"]),
    }
    rows = [[cell.text for cell in row.values()] for row in found["a.md", "lines"].rows]
    assert rows == [["Lamp", "2", "€40.00"], ["Rug", "1", "€1,208.00"]]
    paid = found["b.pdf", "total"]
    assert paid.places[0][0] == paid.context.rindex("$") and not paid.is_random and found["a.md", "due"].is_random
    assert not labels.problems and file.read_bytes() == stored.read_bytes()
