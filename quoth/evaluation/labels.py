"""Labels from any file that `train`, `eval` and `calibrate` take."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..annotations.store import is_store
from ..checks import describe
from ..document import Document
from ..errors import InputError
from ..fields import Field, plain
from ..sheet.aligning import EITHER, Aligner, is_yes_or_no
from ..sheet.formats import is_sheet
from ..sheet.spelling import date_locales
from .data import Example, load_examples
from .file_labels import Line, has_file_labels, read_file_labels
from .placing import Fields, Found, Missing, of_document, of_quotes
from .sheet_labels import of_sheet
from .store_labels import of_store
from .unquoted import of_choice, of_rows

_FEW_CHOICES, _MOST_MISSING = 3, 0.25


@dataclass(frozen=True)
class Labels:
    examples: list[Example]
    problems: list[str]  # one for each label that cannot be used, and each document that was read in part


def _of_line(
    line: Line, dates: Sequence[str], name: str, field: Field, blank: Example, aligner: Aligner
) -> Iterator[Found]:
    if field.columns:
        yield of_rows(blank, line.rows[name], dates, EITHER)
    elif field.choices:
        yield from of_choice(blank, line.labels[name], line.evidence.get(name, ()), aligner)
    else:
        try:
            members = {label: aligner.find(label, field.type) for label in line.labels[name]}
        except InputError as error:
            raise InputError(f"{describe(' | '.join(line.labels[name]))} {error}") from None
        yield from of_quotes(blank, field, members, aligner)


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
        yield from of_document(f"{file}, line {line.number}", line.name, line.path, own, aligner_for, label)


def _of_question(file: Path, number: int, example: Example, aligner: Aligner) -> Iterator[Found]:
    """In SQuAD's format, a choice's answer is the choice."""
    try:
        if example.field and example.field.columns:
            raise InputError("this format has no rows. Label them in a sheet, or in JSON Lines of files.")
        yield from of_choice(replace(example, labels=()), example.spans or example.answers[:1], (), aligner)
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
            yield Missing(name or example.question, text)
        values = tuple(aligner.value_of(text, kind, places) for (text, _), places in zip(labels, found, strict=True))
        occurrences = tuple(filter(None, found))
        places = tuple(places[0] for places in occurrences) if (0, 0) in example.places else example.places
        yield replace(example, places=places, occurrences=occurrences, name=name, field=field, values=values)


def _refuse_choices(found: Sequence[Found], names: Container[str] | None) -> None:
    """A few words that recur as labels and are often not in the document, as "yes" and "no" do, are no quotes."""
    missing, quoted = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for each in found:
        if isinstance(each, Missing) and (names is None or each.field in names):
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


def _loader(file: Path) -> Callable[[Path, Fields | None, str | None], Iterator[Found]]:
    if is_store(file):
        return of_store
    return _of_files if has_file_labels(file) else of_sheet if is_sheet(file) else _of_json


def load_labels(
    files: Sequence[Path], fields: Fields | None, locale: str | None = None, *, to_learn: bool = False
) -> Labels:
    """Only `to_learn` are questions that recur held to what a field must be. A benchmark may ask anything."""
    found: list[Found] = []
    for file in files:
        found += _loader(file)(file, fields, locale)
    _refuse_choices(found, None if to_learn else fields or ())
    labels = Labels([e for e in found if isinstance(e, Example)], [e for e in found if isinstance(e, str)])
    if not any(each.places or not each.answers or (each.field and not each.field.is_quote) for each in labels.examples):
        raise InputError("\n".join(["No label can be used.", *labels.problems]))
    return labels
