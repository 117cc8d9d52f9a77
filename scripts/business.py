"""Measures fields on real documents, through the commands: python scripts/business.py SET FOLDER MODEL LABELLED...

SET is a folder with fields.json, and labels.jsonl of {"file", "labels"}. For each count, the model is trained on so
many of the first documents, and fills a sheet in FOLDER for those after the 60th. The results go to docs/results.
"""

import csv
import json
import re
import subprocess
import sys
from decimal import Decimal
from pathlib import Path
from typing import Any

from filelock import FileLock

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "docs/results/business.json"
_FOR_TRAINING = 60
Row = dict[str, Any]


def quoth(*arguments: object) -> None:
    """Its status is 1 if any file cannot be read. Such a file counts as wrong."""
    subprocess.run([sys.executable, "-m", "quoth", *map(str, arguments)], check=arguments[0] != "extract")


def is_right(cell: Any, label: str | None, kind: str | None) -> bool:
    """An amount by its value, a date in ISO form, and other text by its letters and digits."""
    if cell is None or label is None:
        return cell is label
    if kind == "money":
        return not isinstance(cell, str) and Decimal(str(cell)) == Decimal(re.sub(r"[^\d.-]", "", label))
    return re.sub(r"[\W_]", "", str(cell)).casefold() == re.sub(r"[\W_]", "", label).casefold()


def trained(data: Path, out: Path, model: str, documents: list[Row]) -> Path:
    with (sheet := out.with_name(f"{out.name}.csv")).open("w", newline="") as stream:
        writer = csv.DictWriter(stream, ["file", "checked", *documents[0]["labels"]])
        writer.writeheader()
        writer.writerows({"file": data / each["file"], "checked": "x", **each["labels"]} for each in documents)
    if not out.exists():
        quoth("train", sheet, "--fields", data / "fields.json", "--model", model, "--out", out)
    return out


def measure(data: Path, folder: Path, model: str, labelled: int) -> Row:
    fields = json.loads((data / "fields.json").read_text())
    documents = [json.loads(line) for line in (data / "labels.jsonl").read_text().splitlines()]
    name, scored = f"{data.name}-{Path(model).name}-{labelled}", documents[_FOR_TRAINING:]
    reader = trained(data, folder / name, model, documents[:labelled]) if labelled else model
    files, sheet = [data / each["file"] for each in scored], folder / f"{name}.jsonl"
    quoth("extract", "--fields", data / "fields.json", "--model", reader, "--out", sheet, *files)
    rows = {Path(row["file"]).name: row for row in map(json.loads, sheet.read_text().splitlines())}
    right = [
        [is_right(rows[file.name][key], each["labels"].get(key), field.get("type")) for key, field in fields.items()]
        for file, each in zip(files, scored, strict=True)
    ]
    cells, whole = sum(map(sum, right)) / len(fields), sum(map(all, right))
    return {"documents": len(scored), "cells": 100 * cells / len(scored), "whole": 100 * whole / len(scored)}


def load_results() -> dict[str, Row]:
    return dict(json.loads(RESULTS.read_text())) if RESULTS.exists() else {}


def main(data: Path, folder: Path, model: str, counts: list[str]) -> None:
    folder.mkdir(exist_ok=True)
    for count in counts:
        figures = {f"{data.name} {model} {count}": measure(data.resolve(), folder, model, int(count))}
        print(figures, flush=True)
        with FileLock(ROOT / ".results.lock"):
            RESULTS.write_text(json.dumps(load_results() | figures, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], sys.argv[4:])
