"""What a typed date, amount or duration may mean, with no document to go by."""

from collections.abc import Sequence

from ..results import Value
from ..sheet.aligning import EITHER, meanings
from ..text.normalizing import model_text_of
from ..values.mentions import Mentions


def _currency_in(text: str) -> str | None:
    model_text = model_text_of(text)
    values = (each.value() for each in Mentions(model_text, "money", None).within(0, len(model_text.text)))
    return next((each["currency"] for each in values if isinstance(each, dict)), None)


def readings(text: str, kind: str, locales: Sequence[str] = EITHER) -> list[Value]:
    """Several if the locales differ on it, as on 03/04/2025."""
    found = sorted(meanings(text, kind, locales), key=str)
    return [{"amount": each, "currency": _currency_in(text)} if kind == "money" else each for each in found]
