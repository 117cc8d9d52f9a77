"""Invented invoices with line items, set by real layout engines."""

import io
import random
from typing import NamedTuple
from xml.sax.saxutils import escape

import docx
import openpyxl
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import Paragraph, SimpleDocTemplate, Spacer, Table

from .invoices import GOODS

LINES = {
    "question": "What are the line items?",
    "columns": {
        "description": "What is the item?",
        "quantity": {"question": "How many?", "type": "number"},
        "amount": {"question": "What is its amount?", "type": "money"},
    },
}
HEADERS = {
    "en": ["No.", "Description", "Qty", "Unit price", "Amount"],
    "de": ["Pos", "Bezeichnung", "Menge", "Einzelpreis", "Gesamtpreis"],
    "fi": ["Rivi", "Tuote", "Kpl", "Hinta", "Rivisumma"],  # Quoth knows none of these words
}
SUMS = {"en": ["Subtotal", "VAT 20%", "Total due"], "de": ["Zwischensumme", "MwSt. 20%", "Gesamtbetrag"]}
LONG = " with brass fittings, two spare keys and a printed guide to its care"
NOTE = "Note: the next items follow in a second parcel, which leaves our store on Monday."


class Item(NamedTuple):
    description: str
    quantity: int | None
    amount: float


def items(count, seed=0, *, wraps=False, fees=False):
    pick, found = random.Random(seed), []
    for at in range(count):
        quantity, price = pick.randint(1, 12), pick.randrange(100, 30000) / 100
        item = Item(pick.choice(GOODS) + LONG * (wraps and at % 3 == 1), quantity, round(quantity * price, 2))
        found.append(Item("Tax advice", None, price) if fees and at % 5 == 3 else item)
    return found


def cells(lines, language="en", *, sections=False, notes=False):
    """The header, the items with what stands between them, and the totals."""

    def money(amount):
        return f"{amount:,.2f}" if language == "en" else f"{amount:,.2f}".translate(str.maketrans(",.", ".,"))

    rows, (subtotal, tax, total) = [HEADERS[language]], SUMS.get(language, ["Veroton", "ALV 20%", "Maksettava"])
    for at, (description, quantity, amount) in enumerate(lines, 1):
        rows.append(
            [str(at), description, str(quantity or ""), money(amount / quantity) if quantity else "", money(amount)]
        )
        if sections and at % 4 == 0:
            rows.append(["", subtotal, "", "", money(sum(each.amount for each in lines[at - 4 : at]))])
        if notes and at % 6 == 2:
            rows.append([NOTE, "", "", "", ""])
    net = sum(each.amount for each in lines)
    vat = round(net / 5, 2)
    return rows + [["", "", "", name, money(each)] for name, each in ((subtotal, net), (tax, vat), (total, net + vat))]


def as_pdf(rows, *, ruled=False, repeats=True, align="TOP", font="Helvetica", padding=3):
    style = ParagraphStyle("", fontName=font, fontSize=9, leading=11)
    wrapped = [[row[0], Paragraph(escape(row[1]), style), *row[2:]] for row in rows]
    looks = [("FONT", (0, 0), (-1, -1), font, 9, 11), ("ALIGN", (2, 0), (-1, -1), "RIGHT")]
    looks += [
        (name, (0, 0), (-1, -1), each)
        for name, each in (("VALIGN", align), ("TOPPADDING", padding), ("BOTTOMPADDING", padding))
    ]
    looks += [("SPAN", (0, at), (-1, at)) for at, row in enumerate(rows) if row[0] == NOTE]
    looks += [("GRID", (0, 0), (-1, -1), 0.5, "black")] * ruled

    def margins(canvas, _):
        canvas.setFont(font, 8)
        canvas.drawString(72, 800, "Alder Tools Ltd, 12 Mill Lane")
        canvas.drawRightString(523, 800, "Invoice 20417")
        canvas.drawRightString(523, 40, f"Page {canvas.getPageNumber()}")

    opening = [Paragraph("Bill to: Birch Paper GmbH", style), Paragraph("Date: 14 March 2025", style), Spacer(1, 20)]
    table = Table(wrapped, [35, 190, 50, 90, 85], style=looks, repeatRows=int(repeats))
    story = [*opening, table, Spacer(1, 20), Paragraph("Please pay within 30 days.", style)]
    SimpleDocTemplate(stream := io.BytesIO(), invariant=True).build(story, margins, margins)
    return stream.getvalue()


def as_docx(rows):
    (document := docx.Document()).add_paragraph("Invoice 20417")
    table = document.add_table(0, len(rows[0]))
    for row in rows:
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    document.save(stream := io.BytesIO())
    return stream.getvalue()


def as_xlsx(rows):
    book = openpyxl.Workbook()
    for row in (["Invoice 20417"], [], *rows):
        book.active.append([each or None for each in row])
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def as_html(rows):
    body = "".join("<tr>" + "".join(f"<td>{escape(each)}</td>" for each in row) + "</tr>" for row in rows)
    return f"<!doctype html><html><body><h1>Invoice 20417</h1><table>{body}</table></body></html>".encode()


def as_markdown(rows):
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "Invoice 20417\n\n" + "\n".join(f"| {' | '.join(row)} |" for row in lines)


def as_typed(rows):
    width = max(len(row[1]) for row in rows)
    lines = (
        row[0] if row[0] == NOTE else "{:<6}{:<{}}{:>7}{:>16}{:>14}".format(*row[:2], width, *row[2:]) for row in rows
    )
    return "Invoice 20417\n\n" + "\n".join(lines) + "\n\nPlease pay within 30 days."


def as_csv(rows):
    return "\n".join(";".join(row) for row in rows)


def read_back(rows):
    """Rows of `Answer`s, as items."""
    amounts = (row["amount"].value and row["amount"].value["amount"] for row in rows)
    return [
        Item(row["description"].value, row["quantity"].value, each) for row, each in zip(rows, amounts, strict=True)
    ]
