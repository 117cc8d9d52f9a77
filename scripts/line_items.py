"""Whether line items add up, and how time grows with them: python scripts/line_items.py SET MODEL TOTAL

SET is as for business.py, and TOTAL names its labelled total. No labels of rows are needed. It prints the files after
the 60th whose amounts have another sum, and times invented tables.
"""

import io
import json
import math
import re
import sys
import time
from pathlib import Path

from business import FOR_TRAINING, Row, save_results
from reportlab.platypus import SimpleDocTemplate, Table

from quoth import Answer, Quoth
from quoth.fields import named
from quoth.sheet.cells import doubt_about

LINES = {"lines": named("fields", "invoice")["lines"]}
_LENGTHS = (500, 2000, 8000)


def rows_of(model: Quoth, file: Path | bytes) -> list[dict[str, Answer]]:
    found = model.extract(file, LINES)["lines"]
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def sum_of(rows: list[dict[str, Answer]]) -> float:
    return round(math.fsum(v["amount"] for row in rows if isinstance(v := row["amount"].value, dict)), 2)


def adding_up(model: Quoth, data: Path, total: str) -> Row:
    lines = [json.loads(line) for line in (data / "labels.jsonl").read_text().splitlines()][FOR_TRAINING:]
    marks = []
    for line in (each for each in lines if each["labels"][total]):
        rows, wanted = rows_of(model, data / line["file"]), float(re.sub(r"[^\d.]", "", line["labels"][total]))
        is_sure = bool(rows) and not doubt_about([row["amount"] for row in rows])
        marks.append((sum_of(rows) == wanted, is_sure))
        if sum_of(rows) != wanted:
            print(f"{line['file']}: {len(rows)} rows make {sum_of(rows)}, not {wanted}", "(sure)" * is_sure)
    sure = [is_right for is_right, is_sure in marks if is_sure]
    return {
        "documents": len(marks),
        "right": sum(each for each, _ in marks),
        "sure": len(sure),
        "sure_right": sum(sure),
    }


def timed(model: Quoth, length: int) -> Row:
    amounts = [round(1.25 + at % 977 * 0.37, 2) for at in range(length)]
    rows = [["Description", "Amount"], *([f"Part of type {at}", f"{each:.2f}"] for at, each in enumerate(amounts))]
    SimpleDocTemplate(stream := io.BytesIO()).build([Table(rows, repeatRows=1)])
    began = time.perf_counter()
    found = rows_of(model, stream.getvalue())
    assert len(found) == length and sum_of(found) == round(math.fsum(amounts), 2)
    return {"rows": length, "pages": found[-1]["amount"].page, "seconds": round(time.perf_counter() - began, 1)}


def main(data: Path, name: str, total: str) -> None:
    model = Quoth(name)
    figures = adding_up(model, data, total) | {"long": [timed(model, each) for each in _LENGTHS]}
    print(figures)
    save_results({f"{data.name} rows": figures})


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), *sys.argv[2:])
