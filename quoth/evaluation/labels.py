"""Labels from any file that `train`, `eval` and `calibrate` take."""

import functools
import itertools
import os
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from ..checks import describe
from ..document import Document
from ..errors import InputError, QuothError
from ..fields import Field, plain
from ..parsers.reading import File, read_for_command
from ..sheet.aligning import DAY_FIRST, EITHER, MONTH_FIRST, Aligner, is_yes_or_no
from ..sheet.corrections import label_in, support_in
from ..sheet.formats import is_sheet, read_table
from ..sheet.spelling import date_locales
from ..sheet.table import CHECKED, FILE, Row, Table
from ..sheet.tabs import read_tab
from ..text.cutting import Span
from ..values.currencies import in_use
from ..values.equality import comparable
from .data import Example, load_examples
from .file_labels import Line, has_file_labels, read_file_labels
from .unquoted import choices_in, of_choice, of_rows

Fields = Mapping[str, Field]
_FEW_CHOICES, _MOST_MISSING = 3, 0.25


@dataclass(frozen=True)
class Labels:
    examples: list[Example]
    problems: list[str]  # one for each label that cannot be used, and each document that was read in part


class _Missing(NamedTuple):
    """A label that its document does not hold."""

    field: str
    label: str


Found = Example | _Missing | str


def _labelled(blank: Example, field: Field, members: Mapping[str, list[Span]], aligner: Aligner) -> Iterator[Found]:
    """`members` has the places of each label. One with none stays a label, which no answer will equal."""
    for label in (label for label, places in members.items() if not places):
        yield f"{describe(label)} is not in {blank.article}. Paste it from there, or empty the cell if it is absent."
        yield _Missing(blank.name or "", label)
    texts = [
        [aligner.as_labelled(label, field.type, at) for at in places] or [label] for label, places in members.items()
    ]
    occurrences = tuple(tuple(places) for places in members.values() if places)
    values = tuple(aligner.value_of(label, field.type, places) for label, places in members.items())
    yield replace(
        blank,
        answers=tuple(dict.fromkeys(text for each in texts for text in each)),
        places=tuple(place for places in occurrences for place in places),
        spans=tuple(each[0] for each in texts if field.many),
        occurrences=occurrences,
        date=str(values[0]) if field.type == "date" and any(values[:1]) else None,
        values=values,
    )


def _in_currency(example: Example, typed: str) -> Example:
    """A person may have corrected the currency, which teaches whose dollars the documents mean."""
    if not (code := typed.strip().upper()) or len(example.values) != 1 or code not in in_use():
        return example
    (value,) = example.values
    return replace(example, values=({"amount": comparable(value), "currency": code},)) if value is not None else example


def _of_choice(blank: Example, labels: Sequence[str], evidence: Sequence[str], aligner: Aligner) -> Iterator[Found]:
    example, lacking = of_choice(blank, labels, evidence, aligner)
    yield from (f"its evidence {describe(each)} is not in {blank.article}. Paste it from there." for each in lacking)
    yield example


def _of_cell(table: Table, row: Row, name: str, field: Field, blank: Example, aligner: Aligner) -> Iterator[Found]:
    cell = label_in(table, row, name, field, blank.context, aligner)
    if field.choices:
        yield from _of_choice(blank, choices_in(cell, field), support_in(table, row, name, field), aligner)
        return
    try:
        members = aligner.members(cell, field, table.get(row, f"{name}_evidence")) if cell else {}
    except InputError as error:
        raise InputError(f"{describe(cell)} {error}") from None
    currency = table.get(row, f"{name}_currency") if field.type == "money" else ""
    for each in _labelled(blank, field, members, aligner):
        yield _in_currency(each, currency) if isinstance(each, Example) else each


def _of_line(
    line: Line, dates: Sequence[str], name: str, field: Field, blank: Example, aligner: Aligner
) -> Iterator[Found]:
    if field.columns:
        yield of_rows(blank, line.rows[name], dates, EITHER)
    elif field.choices:
        yield from _of_choice(blank, line.labels[name], line.evidence.get(name, ()), aligner)
    else:
        try:
            members = {label: aligner.find(label, field.type) for label in line.labels[name]}
        except InputError as error:
            raise InputError(f"{describe(' | '.join(line.labels[name]))} {error}") from None
        yield from _labelled(blank, field, members, aligner)


def _of_document(
    at: str,
    article: str,
    path: Path,
    fields: Fields,
    aligner_for: Callable[[Document], Aligner],
    label: Callable[[str, Field, Example, Aligner], Iterator[Found]],
) -> Iterator[Found]:
    """`at` says where its labels stand. One that cannot be used is named, and the others count."""
    try:
        source = read_for_command(File.of(path, "The file"))
    except QuothError as error:
        yield f"{at}: {error}"
        return
    aligner = aligner_for(source)
    if source.warning:
        yield f"{at}: {source.warning}"
    for name, field in fields.items():
        try:
            for each in label(
                name, field, Example(article, source, field.question, (), name=name, field=field), aligner
            ):
                yield f"{at}, `{name}`: {each}" if isinstance(each, str) else each
        except InputError as error:
            yield f"{at}, `{name}`: {error}"


def _of_files(file: Path, fields: Fields | None, locale: str | None) -> Iterator[Found]:
    if not fields:
        raise InputError(f"{file} has labels of files, and not their questions. Give `--fields`.")
    lines = read_file_labels(file, fields)
    dated = (labels for line in lines for name, labels in line.labels.items() if fields[name].type == "date")
    dates = date_locales(itertools.chain(*dated))
    aligner_for = functools.partial(Aligner, dates=dates, locale=locale)
    for line in lines:
        own = {name: field for name, field in fields.items() if name in line.labels or name in line.rows}
        label = functools.partial(_of_line, line, dates)
        yield from _of_document(f"{file}, line {line.number}", line.name, line.path, own, aligner_for, label)


def _numbers_in(table: Table) -> Sequence[str]:
    return {".": [MONTH_FIRST], ",": [DAY_FIRST], None: EITHER}[table.decimal_mark]


def _dates_in(table: Table, fields: Fields) -> Sequence[str]:
    return date_locales(table.get(row, name) for name in fields if fields[name].type == "date" for row in table.rows)


def _require_columns(table: Table, names: Iterable[str], of: str) -> None:
    if missing := [name for name in names if table.column(name) is None]:
        raise InputError(f"{of} has no column `{missing[0]}`. Add it, or take that field out of `--fields`.")


class _LabelledTab:
    def __init__(self, sheet: Table, name: str, field: Field) -> None:
        self._sheet, self._tab, self._columns = sheet, read_tab(sheet, name), dict(field.columns)
        _require_columns(self._tab, self._columns if self._tab.rows else (), f"The table `{name}` of {sheet.file}")
        self._dates, self._by_file = _dates_in(self._tab, self._columns), defaultdict[str, list[Row]](list)
        for row in self._tab.rows:
            if self._tab.get(row, FILE):
                self._by_file[os.path.realpath(self._tab.path_of(row))].append(row)
            elif any(self._tab.get(row, each) for each in self._columns):
                raise InputError(
                    f"The table `{name}` of {sheet.file}, row {row.number}: `{FILE}` is empty. Name the document."
                )

    def labels(self, row: Row, name: str, field: Field, blank: Example, aligner: Aligner) -> Iterator[Found]:
        sheet, tab, rows = self._sheet, self._tab, self._by_file[os.path.realpath(self._sheet.path_of(row))]
        count = label_in(sheet, row, name, field, blank.context, aligner) if sheet.has(name) else ""
        if count.strip("0") and not rows:
            raise InputError(f"the cell says {count}, but this document has no rows. Add them, or empty the cell.")
        cells = ({column: tab.get(each, column) for column in self._columns} for each in rows)
        yield of_rows(blank, cells, self._dates, _numbers_in(tab))


def _of_sheet(file: Path, fields: Fields | None, locale: str | None) -> Iterator[Found]:
    table = read_table(file)
    if not fields:
        raise InputError(f"{file} is a sheet, which does not hold its questions. Give `--fields`.")
    _require_columns(table, (name for name, field in fields.items() if not field.columns), str(file))
    tabs = {name: _LabelledTab(table, name, field) for name, field in fields.items() if field.columns}
    rows, unclear = [row for row in table.rows if table.is_checked(row)], table.unclear_marks()
    yield from unclear
    if not rows and not unclear:
        raise InputError(f"No row of {file} is marked in `{CHECKED}`. Put an x there in each row that is right.")
    aligner_for = functools.partial(Aligner, dates=_dates_in(table, fields), numbers=_numbers_in(table), locale=locale)

    def label(row: Row, name: str, *about: Any) -> Iterator[Found]:
        return tabs[name].labels(row, name, *about) if name in tabs else _of_cell(table, row, name, *about)

    for row in rows:
        at, article = f"{file}, row {row.number}", table.get(row, FILE)
        if article:
            yield from _of_document(at, article, table.path_of(row), fields, aligner_for, functools.partial(label, row))
        else:
            yield f"{at}: `{FILE}` is empty. Name the document."


def _of_question(file: Path, number: int, example: Example, aligner: Aligner) -> Iterator[Found]:
    """In SQuAD's format, a choice's answer is the choice."""
    try:
        if example.field and example.field.columns:
            raise InputError("this format has no rows. Label them in a sheet, or in JSON Lines of files.")
        yield of_choice(replace(example, labels=()), example.spans or example.answers[:1], (), aligner)[0]
    except InputError as error:
        yield f"{file}, question {number} ({describe(example.question)}): {error}"


def _of_json(file: Path, fields: Fields | None, locale: str | None) -> Iterator[Found]:
    """An answer without a right offset is looked for as a sheet's is."""
    named = {plain(field.question): (name, field) for name, field in (fields or {}).items()}
    aligner, context = Aligner(Document("")), ""
    for number, example in enumerate(load_examples(file), 1):
        if example.context != context:
            aligner, context = Aligner(example.document, locale=locale), example.context
        labels, (name, field) = example.labels, named.get(plain(example.question), (None, None))
        if field and not field.is_quote:
            yield from _of_question(file, number, replace(example, name=name, field=field), aligner)
            continue
        kind = field.type if field else None
        found = [tuple(aligner.find(text, kind)) if place is None else (place,) for text, place in labels]
        for text in (text for (text, _), places in zip(labels, found, strict=True) if not places):
            yield f"{file}, question {number} ({describe(example.question)}): {describe(text)} is not in its context."
            yield _Missing(name or example.question, text)
        values = tuple(aligner.value_of(text, kind, places) for (text, _), places in zip(labels, found, strict=True))
        occurrences = tuple(filter(None, found))
        places = tuple(places[0] for places in occurrences) if (0, 0) in example.places else example.places
        yield replace(example, places=places, occurrences=occurrences, name=name, field=field, values=values)


def _refuse_choices(found: Sequence[Found], names: Container[str] | None) -> None:
    """A few words that recur as labels and are often not in the document, as "yes" and "no" do, are no quotes."""
    missing, quoted = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for each in found:
        if isinstance(each, _Missing) and (names is None or each.field in names):
            missing[each.field].append(plain(each.label))
        elif isinstance(each, Example) and each.places:
            quoted[each.name or each.question] += map(plain, each.answers[:1])
    for name, lacking in missing.items():
        labels = lacking + quoted[name]
        words = sorted(set(labels))
        recur = len(labels) >= 2 * len(words) and len(words) <= max(_FEW_CHOICES, len(labels) / 4)
        if (recur or all(map(is_yes_or_no, words))) and len(lacking) > max(1, _MOST_MISSING * len(labels)):
            raise InputError(
                f"The labels of `{name}`, such as {' and '.join(map(describe, words[:2]))}, are no quotes from their "
                "documents. Give that field its `choices`, or label the words that say so."
            )


def load_labels(
    files: Sequence[Path], fields: Fields | None, locale: str | None = None, *, to_learn: bool = False
) -> Labels:
    """Only `to_learn` are questions that recur held to what a field must be. A benchmark may ask anything."""
    found: list[Found] = []
    for file in files:
        load = _of_files if has_file_labels(file) else _of_sheet if is_sheet(file) else _of_json
        found += load(file, fields, locale)
    _refuse_choices(found, None if to_learn else fields or ())
    labels = Labels([e for e in found if isinstance(e, Example)], [e for e in found if isinstance(e, str)])
    if not any(each.places or not each.answers or (each.field and not each.field.is_quote) for each in labels.examples):
        raise InputError("\n".join(["No label can be used.", *labels.problems]))
    return labels
