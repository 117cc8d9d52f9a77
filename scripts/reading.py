"""Measures the reading of files: how its time and memory grow, and whether labelled quotes are in the text.

Linux only. Needs `pip install -e '.[test]'`. Run it with nothing else running.
"""

import argparse
import io
import json
import multiprocessing
import random
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import docx
from benchmarking.workers import peak_gigabytes
from reportlab.pdfgen.canvas import Canvas

from quoth.parsers.parsing import parse_file

WORDS = re.findall(r"\w+", "the carrier shall deliver 12 crates to its customer within thirty days of any order")


def sentences(count: int) -> list[str]:
    rng = random.Random(0)
    return [" ".join(rng.choices(WORDS, k=15)) + "." for _ in range(count)]


def pdf(pages: int) -> bytes:
    canvas, lines = Canvas(stream := io.BytesIO()), sentences(40 * pages)
    for page in range(pages):
        for at in range(40):
            canvas.drawString(40, 740 - 15 * at, lines[40 * page + at])
        canvas.drawString(280, 30, f"Page {page + 1}")
        canvas.showPage()
    canvas.save()
    return stream.getvalue()


def word(pages: int) -> bytes:
    document = docx.Document()
    end = document.add_paragraph()
    for line in sentences(40 * pages):
        end.insert_paragraph_before(line)._p.style = "ListNumber"
    document.save(stream := io.BytesIO())
    return stream.getvalue()


def html(around: str, each: str) -> Callable[[int], bytes]:
    return lambda count: ("<!doctype html>" + around + "".join(map(each.format, sentences(count)))).encode()


FILES = {
    "PDF pages": (pdf, 100),
    "DOCX pages": (word, 100),
    "HTML paragraphs": (html("", "<p>{}"), 10_000),
    "HTML spans in a pre": (html("<pre>", "<span>{}</span>"), 10_000),
    "HTML list items": (html("<ol>", "<li>{}"), 10_000),
    "HTML rows": (html("<table>", "<tr><td>{}<td>9"), 10_000),
}


def cost(warm_up: bytes, data: bytes) -> tuple[float, float]:
    parse_file(warm_up, "file")
    began = time.perf_counter()
    parse_file(data, "file")
    return time.perf_counter() - began, 1000 * peak_gigabytes()


def show_growth() -> None:
    for name, (make, count) in FILES.items():
        for size in (count, 10 * count):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                seconds, megabytes = process.submit(cost, make(1), make(size)).result()
            print(f"{size:,} {name}: {seconds:.2f} s, {megabytes:.0f} MB")


def bare(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def show_quotes(gold: Path) -> None:
    found = []
    for name, labels in json.loads(gold.read_bytes()).items():
        text = bare(parse_file((gold.parent / name).read_bytes(), name).text)
        found += [bare(quote) in text for field in labels["fields"].values() for quote in field["quotes"]]
    print(f"{sum(found)} of {len(found)} labelled quotes are in the text.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gold", type=Path, help='beside its files: {"a.pdf": {"fields": {"name": {"quotes": []}}}}')
    if gold := parser.parse_args().gold:
        show_quotes(gold)
    show_growth()
