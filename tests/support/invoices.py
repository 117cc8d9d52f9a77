"""Invented invoices in two layouts, with their labels. The order number has a name that no reader would guess."""

import csv
import json
import random
from datetime import date, timedelta
from pathlib import Path

FIELDS = {
    "supplier": "Who sent the invoice?",
    "order": "What is the order number?",
    "due": {"question": "When must it be paid?", "type": "date"},
    "total": {"question": "What is the total?", "type": "money"},
    "items": {"question": "What was bought?", "many": True},
    "penalty": {"question": "What happens if payment is late?", "type": "passage"},
}
FIRMS = ["Alder", "Birch", "Cedar", "Elm", "Hazel", "Larch", "Maple", "Rowan", "Spruce", "Willow", "Yew", "Aspen"]
TRADES = ["Tools Ltd", "Paper GmbH", "Freight Inc", "Glass Works"]
GOODS = ["Oak shelf", "Steel hinge", "Desk lamp", "Copper pipe", "Wool rug", "Paint roller", "Door mat", "Glass jar"]
PENALTIES = [
    "Overdue amounts bear interest at {}% a month until they are settled.",
    "We charge interest of {}% on any overdue balance.",
]


def invoice(seed):
    """Its text, and what a person would type for each field."""
    pick = random.Random(seed)
    supplier, buyer = (f"{firm} {pick.choice(TRADES)}" for firm in pick.sample(FIRMS, 2))
    issued = date(2025, 1, 1) + timedelta(pick.randrange(300))
    due, order = issued + timedelta(pick.choice([14, 30])), f"K{pick.randrange(10000, 99999)}"
    prices = {name: pick.randrange(1000, 90000) / 100 for name in pick.sample(GOODS, pick.randint(1, 3))}
    total, penalty = sum(prices.values()), pick.choice(PENALTIES).format(pick.randint(1, 4)) if seed % 3 else ""
    spelling = ["%d %B %Y", "%b %d, %Y"][seed % 2]
    facts = [
        f"Invoice: N{pick.randrange(10000, 99999)}",
        f"Issued: {issued:{spelling}}",
        f"Bill to: {buyer}",
        f"Your mark: {order}",
        f"Settle by: {due:{spelling}}",
    ]
    lines = [f"# {supplier}", "", *(facts if seed % 2 else facts[::-1]), "", "| Item | Price |", "|---|---|"]
    lines += [f"| {name} | ${price:,.2f} |" for name, price in prices.items()]
    lines += ["", f"Total: ${total:,.2f}", "", f"Thank you for your custom. {penalty} Goods remain ours until paid."]
    labels = {"supplier": supplier, "order": order, "due": due.isoformat(), "total": f"{total:.2f}"}
    return "\n".join(lines), labels | {"items": " | ".join(prices), "penalty": penalty}


def write_invoices(folder, seeds):
    """Returns the labels by file, and leaves fields.json in the working folder."""
    Path(folder).mkdir(exist_ok=True)
    Path("fields.json").write_text(json.dumps(FIELDS))
    labels = {}
    for seed in seeds:
        text, labels[f"{folder}/{seed:03}.md"] = invoice(seed)
        Path(f"{folder}/{seed:03}.md").write_text(text)
    return labels


def read_sheet(name, encoding="utf-8-sig", **dialect):
    with open(name, encoding=encoding, newline="") as stream:
        return list(csv.DictReader(stream, **dialect))


def write_sheet(name, rows, *, title="", encoding="utf-8", **dialect):
    with open(name, "w", encoding=encoding, errors="replace", newline="") as stream:
        stream.write(title)
        writer = csv.DictWriter(stream, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)


def checked_sheet(name, folder, seeds):
    write_sheet(name, [{"file": file, "checked": "x", **row} for file, row in write_invoices(folder, seeds).items()])
