"""A review's fields, as its flag and its page change them."""

from collections.abc import Mapping
from typing import Any

from .. import checks
from ..annotations.store import Store
from ..errors import InputError
from ..fields import MAX_FIELDS, Field, parse_fields
from ..sheet.cells import header_for
from ..sheet.digests import digest
from ..sheet.tabs import tab_header

_GIVEN = "given fields"


def fields_version(fields: Mapping[str, Field]) -> str:
    return digest(repr(fields))


def check_names(fields: Mapping[str, Field]) -> None:
    """Now, and not at the export, by when they have labels."""
    header_for(fields)
    for name in (name for name, field in fields.items() if field.columns):
        tab_header(name, fields[name])


def follow_flag(store: Store, given: Mapping[str, Field]) -> None:
    """Only what differs from the last start counts, so the same command keeps what was changed on the page."""
    now, before = {name: each.to_json() for name, each in given.items()}, store.setting(_GIVEN) or {}
    if now == before:
        return
    own = {name: each.to_json() for name, each in store.fields().items() if name in now or name not in before}
    merged = own | {name: each for name, each in now.items() if each != before.get(name)}
    check_names(fields := parse_fields("fields", merged) if merged else {})
    store.set_fields(fields)
    store.set(_GIVEN, now)


def _pairs(at: str, value: Any, most: int) -> list[list[Any]]:
    pairs = [] if value in (None, []) else checks.items(at, value, most)
    return [checks.items(f"{at}[{index}]", each, 3) for index, each in enumerate(pairs)]


def parse_change(body: Mapping[str, Any]) -> tuple[dict[str, Field], dict[tuple[str, ...], str]]:
    """`fields` is pairs of a name and a field. Each of `renamed` is an old name, and last the new."""
    renamed = dict[tuple[str, ...], str]()
    for names in _pairs("renamed", body.get("renamed"), MAX_FIELDS):
        *old, new = (checks.text("a name in renamed", each) for each in names)
        renamed |= {tuple(old): new} if old else {}
    given = dict[str, Any]()
    for pair in _pairs("fields", body.get("fields"), MAX_FIELDS):
        if (name := checks.text("a field's name", pair[0])) in given:
            raise InputError(f"Two fields are named `{name}`. Rename one.")
        given[name] = pair[-1]
    return parse_fields("fields", given) if given else {}, renamed
