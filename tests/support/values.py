from unittest import mock

import pytest

from quoth.text.normalizing import model_text_of
from quoth.values.mentions import Mentions


@pytest.fixture(autouse=True, scope="module")
def in_2026():
    """A short year's century depends on the present one."""
    with mock.patch("quoth.values.years.this_year", lambda: 2026):
        yield


def values(text, type_, locale=None):
    model_text = model_text_of(text)
    found = Mentions(model_text, type_, locale).within(0, len(model_text.text))
    return [(text[slice(*model_text.to_source(start, end))], value()) for start, end, value, _ in found]


def money(amount, currency):
    return {"amount": amount, "currency": currency}
