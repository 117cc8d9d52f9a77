"""Documents come at random until some cells are accepted, and then mostly by the model's doubt."""

import pytest

from quoth.review.ordering import CANDIDATES

FIELDS = {"total": {"question": "What is the total?", "type": "money"}}


@pytest.mark.parametrize("accepts", [False, True])
def test_the_order_and_which_documents_count_as_random(start, folder, accepts):
    client = start(FIELDS, {f"{at}.txt": f"Bill {at}: ${at}.50, tax ${7 * at}" for at in range(CANDIDATES)})
    rows, files = client.exported(), client.files()
    client.review._reader.accepts = accepts
    in_order = sorted(files, key=lambda name: files[name]["id"])
    doubts = {name: 1 - client.suggestions(client.open(name))["total"]["confidence"] for name in rows}
    wanted, left = [], [*in_order]
    for turn in range(6):
        wanted.append(max(left, key=doubts.get) if accepts and turn % 3 else left[0])
        left.remove(wanted[-1])
    assert [client.next()["name"] for _ in wanted] == wanted and (wanted != in_order[:6]) == accepts
    last_draw = in_order.index(wanted[3 if accepts else 5])
    assert [name for name in in_order if client.open(name)["random"]] == in_order[: last_draw + 1]
