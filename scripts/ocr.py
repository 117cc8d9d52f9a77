"""Measures OCR on receipts, beside rapidocr's defaults: python scripts/ocr.py SET [FIRST LAST]

SET has files/, their true lines in ocr/, and labels.jsonl. Run it with nothing else running. Without a range of
documents, those after the 60th are measured, and the results go to docs/results.
"""

import json
import os
import re
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from quoth.parsers.parsing import parse_file

RESULTS = Path(__file__).parents[1] / "docs/results/ocr.json"
_FOR_DEVELOPMENT, _LABELS = 60, ("company", "address", "total")


def bare(text: str) -> str:
    return re.sub(r"[\W_]", "", text.upper())


def engines() -> dict[str, Callable[[Path], str]]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from rapidocr import RapidOCR

    theirs: Any = RapidOCR(params={"Global.log_level": "error"})
    return {
        "quoth": lambda file: parse_file(file.read_bytes(), file.name).text,
        "rapidocr": lambda file: "\n".join(theirs(file.read_bytes()).txts or ()),
    }


def measure(data: Path, documents: list[dict]) -> dict[str, dict[str, float]]:
    readers = engines()
    counts = {name: Counter[str]() for name in readers}
    for read in readers.values():
        read(data / documents[0]["file"])
    for document in documents:
        file = data / document["file"]
        lines = next((data / "ocr").glob(f"{file.stem}.*")).read_text().splitlines()
        true = Counter(word for line in lines for word in line.split(",", 8)[-1].upper().split())
        labels = [bare(re.sub(r"^RM", "", label)) for name in _LABELS if (label := document["labels"].get(name))]
        for name, read in readers.items():
            began, text = time.perf_counter(), read(file)
            counts[name].update(milliseconds=round(1000 * (time.perf_counter() - began)), labels=len(labels))
            words = Counter(text.upper().split())
            counts[name].update(both=(words & true).total(), words=words.total() + true.total())
            counts[name].update(found=sum(label in bare(text) for label in labels))
    return {
        name: {
            "documents": len(documents),
            "f1": 200 * each["both"] / each["words"],
            "labels": 100 * each["found"] / each["labels"],
            "seconds": each["milliseconds"] / 1000 / len(documents),
        }
        for name, each in counts.items()
    }


if __name__ == "__main__":
    if len(sys.argv) not in (2, 4):
        sys.exit(__doc__)
    folder, chosen = Path(sys.argv[1]), slice(*[int(at) for at in sys.argv[2:]] or (_FOR_DEVELOPMENT, None))
    figures = measure(folder, [json.loads(line) for line in (folder / "labels.jsonl").read_text().splitlines()][chosen])
    print(written := json.dumps(figures, indent=1))
    if not sys.argv[2:]:
        RESULTS.write_text(written + "\n")
