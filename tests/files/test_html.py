import email.message

import pytest
from support.documents import picture, text_of

from quoth.parsers.parsing import parse_file


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        (
            "<title>A</title><script>b</script><!-- c --><h2>D</h2>By <b>Ma</b>ra\n &amp;lt;",
            "A\n\n## D\n\nBy Mara &lt;",
        ),
        ('Costs <span style="DISPLAY: none">30</span><span hidden>31</span>45', "Costs 45"),
        ("Costs <i class=old>30</i>45<style>.old{display:none} body{display:none}</style>", "Costs 45"),
        ('<p style="visibility:hidden">30<b style="visibility:visible">45</b>', "45"),
        ('<p style="font-size:0">30<b style="font-size:9px">45</b>', "45"),
        ("<style media=print>p{display:none}</style><body style=visibility:hidden><p>45", "45"),
        ('<title/><script src="a"/><p>45</p>', "45"),
        ("<table><thead style=display:block><tr><th>A<th>B<tbody><tr><td>1<td>2</table>", "A\tB\n1\t2"),
        (
            "10<sup>6</sup> of H<sub>2</sub>O on 3<sup>rd</sup> May.<sup><a>1</a></sup>15 came",
            "10^6 of H2O on 3rd May.^1 15 came",
        ),
        ('10<span style="vertical-align:super">6</span>', "10^6"),
        ("<ol start=4><li>a<li hidden>b<li><p>c<p>d<li value=9>e<ul><li>f</ul></ol>", "4. a\n5. c\n  d\n9. e\n  - f"),
        ("<ol type=I reversed><li>a<li>b</ol>", "II. a\nI. b"),
        ("<style>ol{list-style-type:lower-alpha}</style><ol><li>x<li>y</ol>", "a. x\nb. y"),
        ("<fieldset><legend>Fee</legend>9 euros<center>Total</center>12</fieldset>", "Fee\n\n9 euros\n\nTotal\n\n12"),
        ('<div style="display:flex"><b>40</b><b>2024</b></div>1<b style="display:block">2</b>', "40 2024\n\n1\n\n2"),
        ("<table><tr><td><p>Fee<td><p>9<p>euros<tr><td>Tax<td>1</table>", "Fee\t9 euros\nTax\t1"),
        (
            "<table><caption>T</caption><tr><th colspan=2>A<th>B<tr><td rowspan=2>x<td><td>1<tr><td>y<td>2</table>",
            "T\n\nA\t\tB\nx\t\t1\nx\ty\t2",
        ),
        ("<table><tr><td>Menu<td><h1>Fees</h1><table><tr><td>a<td>1</table></table>", "Menu\n\n# Fees\n\na\t1"),
        ("Name: <input value=Ilse><input type=hidden value=x><input type=password value=y>", "Name: Ilse"),
        ("<input type=radio>Cash<input type=radio checked>Card", "☐ Cash ☒ Card"),
        ("<select><option>Post<option selected>Courier</select><textarea>Ring</textarea>", "Courier Ring"),
        ('<pre>a\n  <b>b</b></pre><div style="white-space:pre-wrap">1\n2</div>', "a\n  b\n\n1\n2"),
        ("<div>" * 5000 + "deep", "deep"),
    ],
    ids=lambda value: value[:30],
)
def test_a_page_reads_as_a_browser_shows_it(markup, text):
    read = parse_file(markup.encode(), "a.html")
    assert (read.text, read.warning) == (text, None)


def test_pictures_and_much_hidden_text_are_said():
    assert parse_file(b"a<img src=logo.png>", "a.html").warning is None
    warning = parse_file(b"a<img src=x width=600 height=800><p hidden>" + b"word " * 99, "a.html").warning
    assert "a picture" in warning and "hidden text" in warning


@pytest.mark.parametrize(
    ("label", "encoding", "text"),
    [
        ("latin2", "iso8859-2", "Łódź"),
        ("gb2312", "gbk", "朱镕基"),
        ("windows-874", "cp874", "สัญญา"),
        ("macintosh", "mac-roman", "café"),
        ("", "cp1252", "The shop is called “CAFÉ”."),
        ("koi8-r", "koi8-r", "Да"),
        ("iso-2022-jp", "iso2022_jp", "契約"),
        ("iso-8859-1", "cp1252", "“Café” for 9 €"),
        ("windows-1251", "utf-8", "Café"),
        ("utf-8", "cp1252", "The shop is called “CAFÉ”."),
        ("utf-8", "utf-16", "Café"),
    ],
)
def test_a_page_with_a_label_that_is_right_or_stale(label, encoding, text):
    assert text_of(f'<meta charset="{label}"><p>{text}</p>'.encode(encoding), "a.htm") == text


def message(text="The gate code is 5820.", **options):
    made = email.message.EmailMessage()
    made["Subject"], made["From"] = "Café", "a@example.com"
    made.set_content(text, **options)
    return made


@pytest.mark.parametrize("name", ["a.eml", "Standard input"])
@pytest.mark.parametrize("transfer", ["base64", "quoted-printable", "8bit"])
def test_an_email_is_its_headers_and_its_text(name, transfer):
    data = message("Zoë pays 9 €.", cte=transfer, charset="iso-8859-15").as_bytes()
    assert text_of(data, name) == "Subject: Café\nFrom: a@example.com\n\nZoë pays 9 €."


def test_an_email_shows_its_html_and_what_it_forwards_and_names_its_attachments():
    made = message("Use a better mail program.")
    made.add_alternative("<p>10<sup>6</sup>", subtype="html")
    made.add_attachment(message())
    made.add_attachment(picture().read(), "image", "png", filename="scan.png")
    read = parse_file(made.as_bytes(), "a.eml")
    assert "10^6" in read.text and read.text.endswith("5820.") and "better" not in read.text
    assert read.warning.endswith("It has an attachment, scan.png.")


def test_a_space_after_a_header_changes_nothing():
    assert text_of(message(cte="base64").as_bytes().replace(b"base64", b"base64 "), "a.eml").endswith("5820.")


def test_every_message_of_a_mailbox_is_read():
    start = b"From a@example.com Mon Jan  1 10:00:00 2024\n"
    text = text_of(b"\n".join(start + message(each, cte="base64").as_bytes() for each in ("One.", "Two.")), "a.mbox")
    assert "One." in text and "Two." in text
