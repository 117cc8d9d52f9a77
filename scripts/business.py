"""Measures fields on real documents, through the commands: python scripts/business.py SET FOLDER MODEL LABELLED...

SET is a folder with fields.json, and labels.jsonl of {"file", "labels"}. For each count, the model is trained on so
many of the first documents, and fills a sheet in FOLDER for those after the 60th, or of a small set the 10th.
The results go to docs/results.
For CPU times that include OCR, set QUOTH_PAGE_CACHE_MB=0.
"""

import json
import re
import resource
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence, Sized
from decimal import Decimal
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock
from scipy.optimize import linear_sum_assignment

from quoth.parsers.reading import File, read_for_command

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "docs/results/business.json"
FOR_TRAINING, _FOR_TRAINING_IF_SMALL, _SURE = 60, 10, 0.7
_SAME_SUPPLIER = 0.5  # the share of their words that two documents have in common
_DAYS = {"year": 365, "month": 365 / 12, "week": 7, "day": 1}
Row = dict[str, Any]


class Cell(NamedTuple):
    given: set[Any]
    wanted: set[Any]
    score: float
    is_accepted: bool

    @property
    def is_right(self) -> bool:
        return self.given == self.wanted


def quoth(*arguments: object) -> float:
    """Returns its CPU seconds. The status of `extract` is 1 if a file cannot be read, and that file counts as wrong."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, "-m", "quoth", *map(str, arguments)], check=arguments[0] != "extract")
    return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()


def _of_label(label: str, kind: str | None) -> Any:
    """An amount or a duration by its value, and an ISO date or other text by its letters and digits."""
    if kind == "money":
        return Decimal(re.sub(r"[^\d.-]", "", label))
    if kind == "duration":
        count, unit = label.split()
        return Decimal(str(round(float(count) * _DAYS[unit.rstrip("s")], 2)))
    return _letters(label)


def _members(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def cells_of(row: Row, labels: Row, fields: Row) -> Iterator[Cell]:
    doubtful = re.findall(r"\w+", row["doubtful"] or "")
    for name, field in fields.items():
        given = {_letters(each) if isinstance(each, str) else Decimal(str(each)) for each in _members(row[name])}
        wanted, score = {_of_label(each, field.get("type")) for each in _members(labels[name])}, row[f"{name}_score"]
        yield Cell({None} if score is None else given, wanted, score or 0, score is not None and name not in doubtful)


def _right(cells: Sequence[Cell]) -> float | None:
    return 100 * fmean(each.is_right for each in cells) if cells else None


def _f1(cells: Sequence[Cell]) -> float:
    return 200 * sum(len(e.given & e.wanted) for e in cells) / sum(len(e.given) + len(e.wanted) for e in cells)


def _words(file: Path) -> set[str]:
    return set(re.findall(r"[^\W\d_]{3,}", read_for_command(File.of(file, "")).text.casefold()))


def _by_supplier(scored: dict[Path, list[Cell]], labelled: list[Path]) -> Iterator[tuple[str, Row]]:
    """The sets do not name suppliers, but two documents from one have most of their words in common."""
    known, groups = [*map(_words, labelled)], dict[str, list[list[Cell]]](seen=[], unseen=[])
    for file, cells in scored.items():
        own = _words(file)
        is_seen = any(len(own & other) >= _SAME_SUPPLIER * len(own | other) for other in known)
        groups["seen" if is_seen else "unseen"].append(cells)
    for name, group in groups.items():
        yield name, {"documents": len(group), "cells": _right([cell for cells in group for cell in cells])}


def summarize(documents: list[list[Cell]], fields: Row) -> Row:
    cells = [cell for each in documents for cell in each]
    sure, accepted = [each for each in cells if each.score >= _SURE], [each for each in cells if each.is_accepted]
    return {
        "documents": len(documents),
        "cells": _right(cells),
        "f1": _f1(cells),
        "fields": dict(zip(fields, map(_right, zip(*documents, strict=True)), strict=True)),
        "whole": 100 * fmean(all(cell.is_right for cell in each) for each in documents),
        "sure": {"cells": 100 * len(sure) / len(cells), "right": _right(sure)},
        "accepted": {
            "cells": 100 * len(accepted) / len(cells),
            "right": _right(accepted),
            "documents": 100 * fmean(all(cell.is_accepted for cell in each) for each in documents),
        },
    }


def _for_training(labels: Sized) -> int:
    return FOR_TRAINING if len(labels) > FOR_TRAINING else _FOR_TRAINING_IF_SMALL


def rows_by_file(sheet: Path, name: str) -> dict[str, list[Row]]:
    rows = defaultdict[str, list[Row]](list)
    for row in map(json.loads, sheet.with_suffix(f".{name}.jsonl").read_text().splitlines()):
        rows[Path(row["file"]).name].append(row)
    return rows


def _row_counts(rows: list[Row], labels: list[Row], columns: Row) -> tuple[int, int, int]:
    """The cells that are right, given and wanted, with the rows paired so that most agree."""

    def agrees(given: Any, label: str | None, kind: str | None) -> bool:
        if given is None or label is None or bool(kind) == isinstance(given, str):
            return False
        return Decimal(str(given)) == Decimal(label) if kind else _letters(label) in _letters(given)

    pairs = ([sum(agrees(r[n], e.get(n), c.get("type")) for n, c in columns.items()) for r in rows] for e in labels)
    agreeing = np.array([*pairs], int).reshape(len(labels), len(rows))
    given, wanted = (sum(row.get(name) is not None for row in each for name in columns) for each in (rows, labels))
    return int(agreeing[linear_sum_assignment(agreeing, maximize=True)].sum()), given, wanted


def _of_table(rows: dict[str, list[Row]], labels: dict[str, list[Row]], columns: Row) -> Row:
    counts = [_row_counts(rows[file], each, columns) for file, each in labels.items()]
    right, given, wanted = map(sum, zip(*counts, strict=True))
    return {"f1": 200 * right / (given + wanted), "cells": wanted, "whole": sum(len({*each}) == 1 for each in counts)}


def measure(data: Path, folder: Path, model: str, count: int) -> Row:
    fields, name = json.loads((data / "fields.json").read_text()), f"{data.name}-{Path(model).name}-{count}"
    lines = [json.loads(line) for line in (data / "labels.jsonl").read_text().splitlines()]
    labels, asked = {data / each["file"]: each["labels"] for each in lines}, ("--fields", data / "fields.json")
    labelled, files, seconds = [*labels][:count], [*labels][_for_training(labels) :], {}
    if labelled:
        own = (json.dumps(each | {"file": str(data / each["file"])}) + "\n" for each in lines[:count])
        (training := folder / f"{name}.labels.jsonl").write_text("".join(own))
        seconds["training"] = quoth("train", training, *asked, "--model", model, "--out", folder / name)
    (sheet := folder / f"{name}.jsonl").unlink(missing_ok=True)
    reader = folder / name if labelled else model
    seconds["document"] = quoth("extract", *asked, "--model", reader, "--out", sheet, *files) / len(files)
    rows = {Path(row["file"]).name: row for row in map(json.loads, sheet.read_text().splitlines())}
    tables = {
        name: _of_table(
            rows_by_file(sheet, name), {e.name: labels[e][name] for e in files}, fields.pop(name)["columns"]
        )
        for name in [name for name, field in fields.items() if "columns" in field]
    }
    scored = {file: [*cells_of(rows[file.name], labels[file], fields)] for file in files}
    suppliers = dict(_by_supplier(scored, labelled)) if labelled else {}
    return (
        summarize([*scored.values()], fields)
        | suppliers
        | {"seconds": seconds}
        | ({"tables": tables} if tables else {})
    )


def load_results() -> dict[str, Row]:
    return dict(json.loads(RESULTS.read_text())) if RESULTS.exists() else {}


def save_results(figures: dict[str, Row]) -> None:
    with FileLock(ROOT / ".results.lock"):
        RESULTS.write_text(json.dumps(load_results() | figures, indent=1, sort_keys=True) + "\n")


def main(data: Path, folder: Path, model: str, counts: list[str]) -> None:
    folder.mkdir(exist_ok=True)
    for count in counts:
        measured = json.dumps(measure(data.resolve(), folder, model, int(count)))
        figures = {f"{data.name} {model} {count}": json.loads(measured, parse_float=lambda x: round(float(x), 2))}
        print(figures, flush=True)
        save_results(figures)


if __name__ == "__main__":
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], sys.argv[4:])
