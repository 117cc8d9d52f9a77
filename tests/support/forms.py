"""Invented order forms as PDFs. Their values look alike, and only the labels above them tell them apart."""

import json
import random
from datetime import date, timedelta
from pathlib import Path

from .documents import pdf
from .invoices import FIRMS, TRADES

FIELDS = {
    "shop": "Which company issued the form?",
    "mark": "What is the mark?",
    "start": {"question": "When does it start?", "type": "date"},
    "total": {"question": "What is the total?", "type": "money"},
}


def form(seed, day=None):
    """A PDF and its labels. Its columns are shuffled, and its dates have the day first."""
    pick = random.Random(seed)
    shop, mark, other = (
        f"{pick.choice(FIRMS)} {pick.choice(TRADES)}",
        *(f"{pick.randrange(10**5, 10**6)}" for _ in "ab"),
    )
    start = date(2025, pick.randint(1, 11), day or pick.randint(13, 28))
    days = {"Start Date": start, "Printed": start + timedelta(pick.choice([-1, 1]))}
    columns = [("Kennung", mark), ("Account", other), *((name, f"{each:%d/%m/%Y}") for name, each in days.items())]
    page = [(60, 760, shop), (60, 745, f"{pick.randint(1, 99)} Quay Street, Leeds LS1 4AB")]
    for at, (label, value) in enumerate(pick.sample(columns, len(columns))):
        page += [(60 + 120 * at, 690, label), (60 + 120 * at, 676, value)]
    prices = [pick.randrange(1000, 90000) / 100 for _ in range(2)]
    for at, (label, amount) in enumerate(zip(["Timber", "Delivery", "Total"], [*prices, sum(prices)], strict=True)):
        page += [(60, 600 - 16 * at, label), (420, 600 - 16 * at, f"{amount:,.2f}")]
    page.append((60, 500, "Thank you for your order. Please keep this form with your records."))
    return pdf(page), {"shop": shop, "mark": mark, "start": start.isoformat(), "total": f"{sum(prices):.2f}"}


def write_lines(name, lines):
    Path(name).write_text("".join(json.dumps(line) + "\n" for line in lines))
    return Path(name)


def write_forms(folder, seeds):
    """Returns the lines of their labels, and leaves fields.json beside them."""
    Path(folder, "fields.json").write_text(json.dumps(FIELDS))
    lines = []
    for seed in seeds:
        content, labels = form(seed)
        Path(folder, f"{seed}.pdf").write_bytes(content)
        lines.append({"file": f"{seed}.pdf", "labels": labels})
    return lines
