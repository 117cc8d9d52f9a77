"""The page, in real Chromium and Firefox."""

from pathlib import Path

import openpyxl
import pytest
from selenium.webdriver import Keys
from support.browsers import Screen, launch
from support.documents import lines, pdf
from support.forms import FIELDS, form, write_forms
from support.reviews import review_process, store_of
from support.samples import DISTILBERT, ROBERTA, filler
from support.tables import LINES, as_pdf, cells, items

from quoth import Quoth

TOTAL = {"question": "What is the total?", "type": "money"}
NOTE = """🦊 <img src=x onerror="trouble.push('ran')"><b>Order</b>

Sold to Alder Ltd and Birch GmbH on 03/04/2025.

It was settled in cash.

Total: €1,248.00
"""


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    downloads = tmp_path_factory.mktemp("downloads")
    with launch(request.param, downloads) as driver:
        yield Screen(driver, downloads)


@pytest.fixture
def screen(browser):
    """The page must raise no error, break no policy and load from no other host."""
    yield browser
    loaded = browser.js("return performance.getEntriesByType('resource').map((each) => each.name)")
    assert browser.js("return window.trouble") == [] and all("://127.0.0.1:" in each for each in loaded)
    browser.driver.get("about:blank")


def show(screen, client, name):
    screen.visit(f"{client.url}/#{client.files()[name]['id']}")
    screen.settle(name)


def saved(client, name, field):
    labels = client.open(name)["cells"][field]["labels"]
    return labels and [each["text"] for each in labels]


def words_on(client, name, number=1):
    return {each["text"]: each for each in client.json("GET", f"{client.open(name)['path']}/words/{number}")}


def test_the_whole_loop_from_no_fields_to_a_workbook_and_a_model(screen, folder):
    labels = {line["file"]: line["labels"] for line in write_forms(folder, range(7))}
    (folder / "fields.json").unlink()
    with review_process(folder, "--model", DISTILBERT) as client:
        screen.visit(client.url)
        screen.until(lambda: screen.focused == "Add fields")
        screen.press(Keys.ENTER)
        screen.until(lambda: screen.focused == "Name of the field")
        screen.press("mark")
        screen.click_button("Add a field")
        screen.press("total", Keys.TAB, Keys.TAB, "M")
        screen.click_button("Save the fields")
        for count in range(1, 6):
            name = screen.settle()
            own = words_on(client, name)
            for field, word in (("mark", labels[name]["mark"]), ("total", f"{float(labels[name]['total']):,.2f}")):
                screen.click_slot(field)
                screen.drag(screen.point_on_page(own[word]))
            screen.command(Keys.ENTER)
            screen.until(lambda name=name: screen.text("#name") != name)
            screen.expect("#progress", f"{count} of 7")
        screen.expect("#learning", "Learnt from 5 documents")
        screen.click_button("Export")
        screen.click_button("Download")
        screen.expect("#export-note", "Downloaded as results.xlsx")
        assert "--model docs/quoth-review/model" in screen.text("#commands")
        workbook = screen.downloads / "results.xlsx"
        screen.until(lambda: workbook.exists() and workbook.stat().st_size)
        header, *rows = openpyxl.load_workbook(workbook).active.values
    found = {row[0]: (row[header.index("mark")], row[header.index("total")]) for row in rows}
    assert found == {name: (each["mark"], float(each["total"])) for name, each in labels.items()}
    assert sum(row[1] == "x" for row in rows) == 5
    assert Quoth("docs/quoth-review/model").extract(form(50)[0])["mark"].answer == form(50)[1]["mark"]


def test_by_keyboard_alone_with_undo_across_documents(screen, start):
    client = start(FIELDS, {f"{seed}.pdf": form(seed)[0] for seed in (1, 2)})
    client.files()
    screen.visit(client.url)
    first = screen.settle()
    labels = form(int(first[0]))[1]
    for _ in FIELDS:
        screen.press(labels[screen.focused], Keys.ENTER)
        screen.settle()
    assert screen.focused.startswith("Confirm") and screen.text("#badge") == "Checked"
    assert {name: saved(client, first, name) for name in FIELDS} == {name: [each] for name, each in labels.items()}
    screen.press(Keys.ENTER)
    second = screen.settle(({"1.pdf", "2.pdf"} - {first}).pop())
    screen.press(Keys.DELETE)
    absent = screen.focused
    assert screen.value(absent) == "" and saved(client, second, absent) == []
    screen.command(Keys.ENTER)
    screen.expect("#viewer", "All files are checked")
    screen.command("z")
    screen.settle(second)
    assert client.states()[second] == "started"
    screen.command("z")
    screen.command("z")
    screen.settle(first)
    assert client.states() == {first: "started", second: "unchecked"}
    screen.command("z", Keys.SHIFT)
    screen.expect("#badge", "Checked")
    screen.press(Keys.ARROW_DOWN, holding=[Keys.ALT])
    screen.settle(second)


def test_doubtful_cells_come_first_and_choosing_one_brings_its_mark_into_view(screen, start):
    pages = [lines("The tower was designed by Mara Ellison."), lines("Nothing."), lines("Net: $90.00\nTotal: $108.00")]
    fields = {
        "designer": "Who designed the tower?",
        "total": TOTAL,
        "paid": {"question": "Paid?", "choices": ["yes", "no"]},
    }
    client = start(fields, {"a.pdf": pdf(*pages)}, model=ROBERTA)
    show(screen, client, "a.pdf")
    assert screen.text(".cell > .name:first-child").startswith("paid") and screen.text("h3:first-child") == "TO CHECK"
    screen.command(Keys.ENTER)
    screen.expect("#error", "Give “paid” a value")
    in_view = "const {x, y} = document.querySelector('mark[aria-current=true]').getBoundingClientRect(); return [x, y]"
    for name, number, word in (("total", 3, "$108.00"), ("designer", 1, "Mara")):
        screen.click_slot(name)
        x, y = screen.until(lambda: screen.js(in_view))
        box, page = (
            words_on(client, "a.pdf", number)[word],
            screen.js("return document.querySelectorAll('.page')[arguments[0]].getBoundingClientRect()", number - 1),
        )
        assert 50 < y < 700 and (x, y) == pytest.approx(
            (page["x"] + box["left"] * page["width"], page["y"] + box["top"] * page["height"]), abs=4
        )
    own = words_on(client, "a.pdf")
    screen.drag(screen.point_on_page(own["by"]), screen.point_on_page(own["tower"]))
    assert saved(client, "a.pdf", "designer") == ["tower was designed by"]
    screen.press(Keys.TAB)
    assert screen.focused.startswith("Mara Ellison")
    screen.press(Keys.ENTER)
    assert screen.value("designer") == "Mara Ellison" and screen.focused == "designer"


def test_lists_choices_and_unclear_dates_in_a_text_that_stays_text(screen, start):
    fields = {
        "buyers": {"question": "Who buys?", "many": True},
        "paid": {"question": "Is it paid?", "choices": ["yes", "no"]},
        "<i>day</i>": {"question": "When?", "type": "date"},
    }
    client = start(fields, {"<u>a.txt": NOTE + filler(300)})
    client.save(client.open(name := "<u>a.txt"), buyers=[], **{"<i>day</i>": []})
    show(screen, client, name)
    assert screen.js("return document.querySelector('.sheet').textContent") == NOTE + filler(300)
    assert not screen.all("#viewer img, #viewer b, u, .name i")
    screen.click_slot("buyers, another")
    screen.drag(screen.point_in_text("Alder"), screen.point_in_text("Ltd"))
    screen.drag(screen.point_in_text("cash"))
    screen.press("Birch GmbH", Keys.ENTER)
    assert screen.value("buyers, 3") == "Birch GmbH" and saved(client, name, "buyers") == [
        "Alder Ltd",
        "cash",
        "Birch GmbH",
    ]
    screen.press(Keys.ARROW_UP, Keys.ARROW_UP, Keys.DELETE)
    assert screen.value("buyers, 2") == "Birch GmbH" and screen.text("mark.checked") == "Alder Ltd|Birch GmbH"
    screen.click_button("yes")
    screen.settle()
    screen.drag(screen.point_in_text("settled"))
    (choice,) = client.open(name)["cells"]["paid"]["labels"]
    assert (choice["text"], choice["place"]["quote"]) == ("yes", "It was settled in cash.")
    screen.press(Keys.ARROW_RIGHT, Keys.ENTER)
    screen.settle()
    assert saved(client, name, "paid") == ["no"]
    screen.click_slot("<i>day</i>")
    screen.press("soon", Keys.ENTER)
    screen.expect(".wrong", "'soon' is not a date")
    screen.command(Keys.ENTER)
    assert screen.value("<i>day</i>") == "soon" and screen.focused == "<i>day</i>"
    screen.drag(screen.point_in_text("03/04"))
    screen.click_button("April 3, 2025")
    assert screen.value("<i>day</i>") == "April 3, 2025" and client.exported()[name]["<i>day</i>"] == "2025-04-03"


def test_rows_are_corrected_removed_and_added(screen, start):
    bought = items(45)
    client = start({"lines": LINES}, {"a.pdf": as_pdf(cells(bought))})
    show(screen, client, "a.pdf")
    assert screen.value("lines, row 1, description") == bought[0].description
    screen.click_slot("lines, row 2, quantity")
    screen.press("99", Keys.ENTER)
    assert screen.value("lines, row 2, quantity") == "99" and screen.focused == "lines, row 2, amount"
    screen.press(Keys.ARROW_UP)
    screen.click_button("Remove this row")
    screen.settle()
    screen.click_button("Insert a row below")
    screen.until(lambda: screen.focused == "lines, row 2, amount")
    screen.click_slot("lines, row 2, description")
    screen.drag(screen.point_on_page(words_on(client, "a.pdf")["Description"]))
    screen.press("7", Keys.TAB, "1.50", Keys.ENTER)
    screen.settle()
    screen.click_button("Later rows")
    assert screen.value("lines, row 45, description") == bought[44].description
    rows = {}
    for each in client.open("a.pdf")["cells"]["lines"]["labels"]:
        rows.setdefault(each["row"], {})[each["column"]] = each.get("value", each["text"])
    assert len(rows) == 45 and (rows[0]["description"], rows[0]["quantity"]) == (bought[1].description, 99)
    assert (rows[1]["description"], rows[1]["quantity"], rows[1]["amount"]["amount"]) == ("Description", 7, 1.5)


def test_a_change_waits_out_a_disk_that_refuses_and_yields_to_another_tab(screen, start, folder):
    client = start({"shop": "Which shop?"}, {"a.txt": NOTE, "b.txt": "Other."})
    show(screen, client, "a.txt")
    store_of(folder).rename("away")
    screen.press("Alder", Keys.ENTER)
    screen.expect("#error", "not saved yet")
    screen.press(Keys.ARROW_DOWN, holding=[Keys.ALT])
    assert screen.text("#name") == "a.txt" and screen.text("#saved") == "Not saved"
    Path("away").rename(store_of(folder))
    screen.settle("b.txt")
    assert saved(client, "a.txt", "shop") == ["Alder"] and screen.text("#error") == ""
    client.save(client.open("b.txt"), shop="Other")
    screen.press("Mine", Keys.ENTER)
    screen.expect("#error", "changed in another tab")
    assert screen.value("shop") == "Other"
    screen.click_button("Use mine")
    assert screen.value("shop") == "Mine" and saved(client, "b.txt", "shop") == ["Mine"]
    (folder / "b.txt").write_text("Another.")
    screen.click_slot("shop")
    screen.command("a")
    screen.press("Other", Keys.ENTER)
    screen.expect("#notice", "changed since it was checked")
    screen.click_button("Other")
    screen.expect("#badge", "Checked")


def test_a_key_the_list_of_files_and_rewording(screen, start):
    fields = {"net": TOTAL, "total": TOTAL | {"checks": {"sum": ["net"]}}}
    client = start(fields, {"a.txt": NOTE, "b.txt": "Total: $5", "bad.pdf": ""}, key="secret")
    screen.visit(client.url)
    screen.until(lambda: screen.focused == "API key")
    screen.press("secret", Keys.ENTER)
    screen.settle()
    screen.all("#open-files")[0].click()
    screen.press("bad")
    screen.until(lambda: screen.text("#file-list button") == "bad.pdf")
    screen.click_button("bad.pdf")
    screen.expect("#viewer", "it is empty")
    screen.click_button("Back")
    screen.settle()
    screen.click_slot("net")
    screen.press("5", Keys.ENTER)
    screen.settle()
    screen.click_button("Fields")
    screen.until(lambda: screen.focused == "Name of the field")
    screen.command("a")
    screen.press("total", Keys.ENTER)
    screen.expect("#fields-note", "Two fields are named “total”")
    screen.command("a")
    screen.press("before_tax", Keys.TAB, "What is due before tax?", Keys.ENTER)
    assert "5.00" in screen.value("before tax")
    now = dict(client.call("GET", "fields", headers={"X-API-Key": "secret"}).json()["fields"])
    assert now["before_tax"]["question"] == "What is due before tax?" and now["total"]["checks"] == [
        {"sum": ["before_tax"]}
    ]
    assert all(each.accessible_name for each in screen.all("button, input, textarea, select") if each.is_displayed())
