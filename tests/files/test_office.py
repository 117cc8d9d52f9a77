import datetime

import docx
import openpyxl
import pptx
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from support.documents import NAMES, paragraph, run, saved, text_of, unzipped, word, zipped

from quoth.parsers.parsing import parse_file

RAISED = '<w:vertAlign w:val="superscript"/>'
RENDERED, TYPED = "<w:r><w:lastRenderedPageBreak/></w:r>", '<w:r><w:br w:type="page"/></w:r>'
CHOICES = '<w:listEntry w:val="Post"/><w:listEntry w:val="Courier"/>'
BOX = f"<w:txbxContent>{paragraph('2024')}</w:txbxContent>"


def style(name, kind="paragraph", inner=""):
    return f'<w:style w:type="{kind}" w:styleId="{name}"><w:name w:val="{name}"/>{inner}</w:style>'


def field(data):
    begin = f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{data}</w:ffData></w:fldChar></w:r>'
    return f'{begin}<w:r><w:instrText>FORM</w:instrText></w:r><w:r><w:fldChar w:fldCharType="end"/></w:r>'


def sym(font, code):
    return f'<w:r><w:sym w:font="{font}" w:char="{code}"/></w:r>'


def table(*rows):
    cells = (
        "".join(f"<w:tc>{cell if cell[:5] == '<w:p>' else paragraph(cell)}</w:tc>" for cell in row) for row in rows
    )
    return "<w:tbl>" + "".join(f"<w:tr>{each}</w:tr>" for each in cells) + "</w:tbl>"


@pytest.mark.parametrize(
    ("contents", "text"),
    [
        (["At ", sym("Symbol", "F02D"), "18 degrees, 50 ", sym("Symbol", "F06D"), "g"], "At −18 degrees, 50 μg"),
        (["50 ", run("m", '<w:rFonts w:ascii="Symbol"/>'), "g ", sym("Wingdings", "F0FC")], "50 μg ✓"),
        (["It costs ", run("30 euros", "<w:vanish/>"), run("45 euros", '<w:vanish w:val="0"/>')], "It costs 45 euros"),
        (["It costs ", run("30", '<w:rStyle w:val="Heir"/>'), "45"], "It costs 45"),
        ([f"<w:del>{run('30')}</w:del><w:ins>{run('45')}</w:ins>"], "45"),
        (["10", run("-", RAISED), run("12", RAISED), " litres"], "10^-12 litres"),
        (["$4,500", run("2", '<w:rStyle w:val="Up"/>'), " on 1", run("st", RAISED), " May"], "$4,500^2 on 1st May"),
        (["Load ", "<m:oMath><m:r><m:t>W=250 kg</m:t></m:r></m:oMath>", "."], "Load W=250 kg."),
        (
            [
                "By ",
                field(f'<w:ddList><w:result w:val="1"/>{CHOICES}</w:ddList>'),
            ],
            "By Courier",
        ),
        ([field("<w:checkBox/>"), " Cash ", field("<w:checkBox><w:checked/></w:checkBox>"), " Card"], "☐ Cash ☒ Card"),
        (["Total 40", "<w:r><w:ptab/></w:r>", "2024", "<w:r><w:noBreakHyphen/></w:r>", "1"], "Total 40\t2024-1"),
        (
            ["Total 40", f"<w:r><w:pict><v:shape><v:textbox>{BOX}</v:textbox></v:shape></w:pict></w:r>"],
            "Total 40\n\n2024",
        ),
        (
            [
                "Total 40",
                f'<w:r><mc:AlternateContent><mc:Choice Requires="wps"><w:drawing>{BOX}</w:drawing></mc:Choice>'
                f"<mc:Fallback><w:pict>{BOX}</w:pict></mc:Fallback></mc:AlternateContent></w:r>",
            ],
            "Total 40\n\n2024",
        ),
        (["*1* _2_ [3] | #4"], "*1* _2_ [3] | #4"),
    ],
)
def test_a_paragraph_reads_as_word_shows_it(contents, text):
    styles = style("Hid", "character", "<w:rPr><w:vanish/></w:rPr>") + style(
        "Heir", "character", '<w:basedOn w:val="Hid"/>'
    )
    read = parse_file(
        word(paragraph(*contents), styles=styles + style("Up", "character", f"<w:rPr>{RAISED}</w:rPr>")), "a"
    )
    assert (read.text, read.warning) == (text, None)


def level(depth, form, text, inner=""):
    shown = f'<w:lvlText w:val="{text}"/>'
    return f'<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="{form}"/>{inner}{shown}</w:lvl>'


def numbered(number, depth=0):
    return f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{number}"/></w:numPr>'


def test_clauses_have_the_numbers_that_word_gives_them():
    levels = level(0, "upperRoman", "Article %1") + level(
        1, "decimalZero", "%1.%2", '<w:pStyle w:val="Sub"/><w:isLgl/>'
    )
    again = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride>'
    numbering = f'<w:abstractNum w:abstractNumId="50">{levels}{level(2, "lowerLetter", "(%3)")}</w:abstractNum>'
    for number, inner in ((90, ""), (91, ""), (92, again)):
        numbering += f'<w:num w:numId="{number}"><w:abstractNumId w:val="50"/>{inner}</w:num>'
    styles = style("Sub", inner='<w:pPr><w:numPr><w:numId w:val="90"/></w:numPr></w:pPr>')
    sub = '<w:pStyle w:val="Sub"/>'
    expected = [
        (numbered(90), "Article I"),
        (sub, "1.01"),
        (numbered(90, 2), "(a)"),
        (numbered(90, 2), "(b)"),
        (sub, "1.02"),
        (numbered(90, 2), "(a)"),
        (sub + numbered(0), ""),
        (numbered(91), "Article II"),
        (sub, "2.01"),
        (numbered(92), "Article VII"),
        (numbered(92), "Article VIII"),
    ]
    deleted = paragraph(f"<w:del>{run('Gone')}</w:del>", properties=numbered(90) + "<w:rPr><w:del/></w:rPr>")
    data = word(deleted, *(paragraph("x", properties=each) for each, _ in expected), styles=styles, numbering=numbering)
    assert [line[:-1].strip() for line in text_of(data).split("\n") if line] == [label for _, label in expected]


def test_headings_lists_tables_and_footers():
    document = docx.Document()
    document.add_heading("Fees", 2)
    for name in ("List Number", "List Number", "List Bullet"):
        document.add_paragraph("Pay", name)
    rows = document.add_table(2, 3).rows
    rows[0].cells[0].text, rows[0].cells[1].text, rows[0].cells[2].text = "Plan", "Users", "Fee"
    rows[1].cells[0].text, rows[1].cells[2].text = "Solo", "9 euros"
    rows[1].cells[2].add_paragraph("a month")
    document.sections[0].footer.paragraphs[0].text = "Ref 77"
    read = parse_file(saved(document), "a.docx")
    assert read.text == "## Fees\n\n1. Pay\n2. Pay\n- Pay\n\nPlan\tUsers\tFee\nSolo\t\t9 euros a month\n\nRef 77"
    assert read.pages == ()


def test_rows_in_a_content_control_are_read_and_deleted_ones_are_not():
    rows = table(["a", "1"], ["b", "2"], ["c", "3"]).split("<w:tr>")
    kept = f"<w:sdt><w:sdtContent><w:tr>{rows[1]}</w:sdtContent></w:sdt>"
    assert text_of(word(f"<w:tbl>{kept}<w:tr><w:trPr><w:del/></w:trPr>{rows[2]}<w:tr>{rows[3]}")) == "a\t1\nc\t3"


def test_pages_are_where_word_recorded_them():
    data = word(
        paragraph("one ", RENDERED, "two", TYPED),
        paragraph(RENDERED, "three"),
        table([paragraph(RENDERED, "four"), paragraph(RENDERED, "also")]),
        paragraph(RENDERED, "five", properties="<w:pageBreakBefore/><w:sectPr/>"),
        paragraph("six"),
    )
    read = parse_file(data, "a.docx")
    pages = {each: read.page_at(read.text.index(each)) for each in read.text.split()}
    assert pages == {"one": 1, "two": 2, "three": 3, "four": 4, "also": 4, "five": 5, "six": 6}
    assert read.text.startswith("one two\n\nthree")


@pytest.mark.parametrize(("stated", "starts"), [(2, (0, 3)), (11, ())])
def test_typed_breaks_give_pages_unless_the_file_says_that_it_has_more(stated, starts):
    files = unzipped(word(paragraph("one", TYPED), paragraph("two")))
    files["docProps/app.xml"] = f"<Properties><Pages>{stated}</Pages></Properties>"
    assert tuple(page.start for page in parse_file(zipped(files), "a.docx").pages) == starts


def test_a_footnote_follows_its_paragraph():
    files = unzipped(
        word(paragraph("$4,500", '<w:r><w:footnoteReference w:id="5"/></w:r>', " a year"), paragraph("End"))
    )
    files["word/footnotes.xml"] = (
        f'<w:footnotes {NAMES}><w:footnote w:id="5">{paragraph("Net.")}</w:footnote></w:footnotes>'
    )
    assert text_of(zipped(files)) == "$4,500^1 a year\n\n[1] Net.\n\nEnd"


def test_strict_open_xml():
    files = unzipped(word(paragraph("10", run("6", RAISED))))
    for old, new in (
        ("wordprocessingml/2006/main", "wordprocessingml/main"),
        ("officeDocument/2006/rel", "officeDocument/rel"),
    ):
        old, new = f"schemas.openxmlformats.org/{old}".encode(), f"purl.oclc.org/ooxml/{new}".encode()
        files = {name: content.replace(old, new) for name, content in files.items()}
    assert text_of(zipped(files), "a.docx") == "10^6"


def test_unknown_symbols_are_said():
    read = parse_file(word(paragraph(sym("Dingo", "F041"), "18")), "a.docx")
    assert read.text == "\ufffd18" and "characters with no text" in read.warning


def test_a_workbook_has_its_values_as_they_are_shown():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Fees"
    sheet.append(["Tank", "Due", "Tax", "Fee"])
    sheet.append(
        [CellRichText("10", TextBlock(InlineFont(vertAlign="superscript"), "6")), datetime.date(2024, 4, 3), 0.15, 1200]
    )
    sheet.append(["hidden"])
    sheet["C2"].number_format, sheet["D2"].number_format, sheet.row_dimensions[3].hidden = "0%", '"$"#,##0.00', True
    book.create_sheet("Gate").append([5820])
    assert text_of(saved(book)) == "## Fees\n\nTank\tDue\tTax\tFee\n10^6\t2024-04-03\t15%\t$1,200.00\n\n## Gate\n\n5820"


def test_a_sum_that_was_never_calculated_is_said():
    book = openpyxl.Workbook()
    book.active.append(["Total", "=1+2"])
    assert "formulas with no saved result" in parse_file(saved(book), "a.xlsx").warning


def test_each_slide_is_a_page():
    deck = pptx.Presentation()
    slides = [deck.slides.add_slide(deck.slide_layouts[1]) for _ in range(3)]
    slides[0].shapes.title.text, slides[2].shapes.title.text = "Harbour", "Tank"
    slides[2].placeholders[1].text = "10"
    raised = slides[2].placeholders[1].text_frame.paragraphs[0].add_run()
    raised.text = "6"
    raised.font._element.set("baseline", "30000")
    read = parse_file(saved(deck), "a.pptx")
    assert read.text == "## Harbour\n\n## Tank\n\n- 10^6" and read.page_at(read.text.index("Tank")) == 3
