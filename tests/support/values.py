from unittest import mock

import pytest

from quoth.text.tidying import view_of
from quoth.values.mentions import Mentions


@pytest.fixture(autouse=True, scope="module")
def in_2026():
    """A short year's century depends on the present one."""
    with mock.patch("quoth.values.years.this_year", lambda: 2026):
        yield


def values(text, type_, locale=None):
    view = view_of(text)
    found = Mentions(view, type_, locale).within(0, len(view.text))
    return [(text[slice(*view.to_source(start, end))], value()) for start, end, value in found]


def money(amount, currency):
    return {"amount": amount, "currency": currency}
