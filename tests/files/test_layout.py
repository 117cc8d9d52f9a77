"""A page is read in a person's order, whichever way it was drawn, and from a photo too."""

import itertools
import random
from collections import Counter

import pytest
from support.documents import lines, pdf, text_of
from support.scans import photo, stored

BILL, SHIP = (
    "Bill to\nPellam Joinery Ltd\n14 Quarry Lane\nLeeds LS4 2AB",
    "Ship to\nNorcott Office\n6 Dock Road\nHull HU1 3RT",
)
SIZE = 460, 200


def column(text, x, y=170, pitch=16):
    return [(x, y - pitch * at, line) for at, line in enumerate(text.split("\n")) if line]


def drawn(way, *columns):
    strings = [each for one in (columns[::-1] if way == "from the right" else columns) for each in one]
    page = sorted(strings, key=lambda each: (-each[1], each[0])) if way == "by rows" else strings
    return text_of(stored(photo(page, SIZE)) if way == "photo" else pdf(page, pagesize=SIZE))


ways = pytest.mark.parametrize("way", ["by rows", "by columns", "from the right", "photo"])


@ways
@pytest.mark.parametrize(
    ("left", "right"),
    [
        (BILL, SHIP),
        ("Hale Freight\n210 Main Street\nDayton, OH 45402", "Mina Dorsey\nPO Box 12\nReno, NV 89501"),
        ("Berg GmbH\nWaldstrasse 86\n13403 Berlin", "Invoice: 208\nDate: 3 March 2025\nTerms: Net 30"),
        ("Sold to:\nPellam Joinery\nAccounts office", "Delivered to:\nNorcott Site\nThe north gate"),
        ("Hale Freight\nName: Ann Hale\nTitle: Owner", "Dorsey Mills\nName: Mina Dorsey\nTitle: Director"),
        ("Lessor\nAcme Sdn Bhd\nLot 5, Jalan Besar\n81100 Johor Bahru", "Tan Wei\nBlock 12, Bedok\nSingapore 460012"),
        ("Northern Bank\nSort code 20-11-04\nAccount 55123098", "Questions\nmia@example.com\n0113 496 0000"),
        ("Due date:\n3 March 2025", "Thank you for your order"),
        ("Bill to:\nPellam Joinery\nAccounts", "INVOICE\nNo. 4012"),
    ],
)
def test_blocks_side_by_side_stay_whole(way, left, right):
    text = drawn(way, column(left, 20), column(right, 250))
    assert left in text and right in text and "\t" not in text


@pytest.mark.parametrize("way", ["by rows", "by columns"])
def test_blocks_stay_whole_though_their_lines_are_not_level(way):
    for pitch, drop in itertools.product((13, 16, 19), (-5, 0, 3, 7)):
        left = column(BILL, 20, pitch=14)
        assert drawn(way, left, column(SHIP, 250, 170 - drop, pitch)).split() == f"{BILL} {SHIP}".split()
        form = (column(*each, 170 - drop, pitch) for each in [("Order\nDate", 250), ("40417\n3 March 2025", 340)])
        assert drawn(way, left, *form) == f"{BILL}\n\nOrder\t40417\nDate\t3 March 2025"


@pytest.mark.parametrize(
    "table",
    [
        "Code\tPhone\nA-1001\t0113 496 0000\nB 2040/1\t+44 20 7946 0000",
        "Model\tSerial\nSlate\tnone\nLadder 5440\tSN 88123\nX1 Carbon\tPF-31AB92",
        "Employee\tOffice\tPhone\nAnn Hale\tRoom 4012\t0113 496 0000\nMina Dorsey\tFloor 2\text. 4410",
        "Pipe\t12\tLeeds\t4\nValve\t3\tHull\t9",
    ],
)
def test_a_tables_columns_are_no_blocks(table):
    columns = zip(*(row.split("\t") for row in table.split("\n")), strict=True)
    assert drawn("by rows", *(column("\n".join(each), 20 + 120 * at) for at, each in enumerate(columns))) == table


def test_short_figures_that_are_drawn_down_a_column_stay_apart():
    columns = (column(each, 20 + 120 * at) for at, each in enumerate(["Pipe\nValve", "12\n3", "Leeds\nHull", "4\n9"]))
    assert drawn("by columns", *columns) == "Pipe\t12\tLeeds\t4\nValve\t3\tHull\t9"


def jumble(seed):
    chosen = random.Random(seed)
    stock = [*BILL.split("\n"), *SHIP.split("\n"), "Due date:", "3 March 2025", "Name: Ann", "$4.50", "Qty", "From"]
    strings = []
    for x in chosen.sample(range(10, 760, 150), chosen.randint(2, 5)):
        for _ in range(2):
            text = "\n".join(chosen.choices(stock, k=chosen.randint(1, 6)))
            top = min([500, *(y - 14 for left, y, _ in strings if left == x)]) - chosen.choice([0, 0, 5, 30])
            strings += column(text, x, top, chosen.choice([13, 14, 18]))
    return [strings, sorted(strings, key=lambda each: -each[1]), chosen.sample(strings, len(strings))][seed % 3]


def test_any_page_gives_each_of_its_words_once():
    for strings in map(jumble, range(150)):
        words = Counter(word for *_, text in strings for word in text.split())
        assert Counter(text_of(pdf(strings, pagesize=(900, 700))).split()) == words


def test_a_total_under_two_blocks_keeps_its_amount():
    text = drawn("by rows", column(f"{BILL}\nTotal due", 20), column(f"{SHIP}\n$412.80", 250))
    assert text == f"{BILL}\n\n{SHIP}\n\nTotal due\t$412.80"


def test_a_table_keeps_its_rows_under_blocks_and_beside_an_address_in_a_cell():
    table = [(x, 100, name) for x, name in [(20, "Item"), (120, "Code"), (250, "Qty"), (350, "Price")]]
    assert drawn("by rows", column(BILL, 20), column(SHIP, 250), table) == f"{BILL}\n\n{SHIP}\n\nItem\tCode\tQty\tPrice"
    items = column("Delivery to\n14 Quarry Lane\nLeeds LS4 2AB\nHinges", 20)
    text = drawn("by rows", items, column("1\n\n\n12", 250), column("9.00\n\n\n4.50", 350))
    assert "Hinges\t12\t4.50" in text


def test_three_columns_of_a_scan_are_read_one_by_one():
    texts = [
        f"The {each} was built\nby us in a year. It\nis at the end of the\nold road to the sea."
        for each in ("tower", "chapel", "bridge")
    ]
    text = drawn("photo", *(column(each, 10 + 148 * at) for at, each in enumerate(texts)))
    assert text.split() == " ".join(texts).split()


@ways
@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("Invoice number\nCustomer\nDue date\nTerms\nTotal", "40417\nPellam Joinery\n3 March 2025\nNet 30\n$412.80"),
        ("Name\nStreet\nTown", "Pellam Joinery\n14 Quarry Lane\nLeeds LS4 2AB"),
        ("From\n1 March\n9 April", "To\n8 April\n30 June"),
    ],
)
def test_a_label_stays_beside_its_value(way, left, right):
    rows = map("\t".join, zip(left.split("\n"), right.split("\n"), strict=True))
    assert drawn(way, column(left, 20), column(right, 250)) == "\n".join(rows)


@pytest.mark.parametrize("way", ["by rows", "by columns", "photo"])
@pytest.mark.parametrize("colon", ["", ":"])
def test_a_label_stays_over_its_value(way, colon):
    left, right = (
        f"Order{colon}\n40417\nStart date{colon}\n1 March 2025",
        f"Total{colon}\n$412.80\nEnd date{colon}\n9 June 2025",
    )
    text = " ".join(drawn(way, column(left, 20), column(right, 250)).replace(":", "").split())
    assert all(pair in text for pair in ("Order 40417", "Total $412.80", "Start date 1 March", "End date 9 June"))


@pytest.mark.parametrize("gap", [0.3, 2])
def test_a_ruled_line_parts_cells(gap):
    def draw(canvas):
        canvas.drawRightString(200 - gap, 700, "12")
        canvas.drawString(200 + gap, 700, "450.00")
        canvas.drawString(185, 680, "overflowing")
        canvas.grid([100, 200, 300], [715, 695, 675])

    assert text_of(pdf(draw)) == "12\t450.00\noverflowing"


@pytest.mark.parametrize("mark", ["cross", "letter", "dot"])
def test_boxes_that_are_drawn_are_ticks(mark):
    def draw(canvas):
        for x, words in [(60, "Payment:"), (135, "Cash"), (205, "Card")]:
            canvas.drawString(x, 700, words)
        for x in (120, 190):
            canvas.circle(x + 5, 704, 5) if mark == "dot" else canvas.rect(x, 699, 10, 10)
        if mark == "cross":
            canvas.lines([(190, 699, 200, 709), (190, 709, 200, 699)])
        canvas.drawString(191, 700, "X" * (mark == "letter"))
        canvas.circle(195, 704, 2.5 * (mark == "dot"), stroke=0, fill=1)
        canvas.rect(60, 660, 6, 6, fill=1)
        canvas.drawString(75, 660, "A bullet")

    assert text_of(pdf(draw)).split() == ["Payment:", "☐", "Cash", "☒", "Card", "A", "bullet"]


@pytest.mark.parametrize("form", ["- {} -", "{}", "Page {}"])
def test_the_page_numbers_of_an_earlier_print_cut_no_sentence(form):
    filler = "The parties agree to these terms.\n" * 6
    part = f"{filler}It may be assigned to any company that\n\n{form}\n\nbuys all of its shares.\n"
    text = text_of(pdf(lines("".join(part.format(number) for number in (6, 7, 8)))))
    assert text.count("any company that\nbuys all") == 3 and not any(map(str.isdigit, text))


def test_a_number_that_heads_a_section_stays():
    text = text_of(pdf(lines("".join(f"{at}\n\n" + "The parties agree.\n" * 6 + "\n" for at in (1, 2, 3)))))
    assert [each for each in text.split() if each.isdigit()] == ["1", "2", "3"]
