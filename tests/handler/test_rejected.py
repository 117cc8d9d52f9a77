"""Unticked options and struck words are no answers, and evidence has its section's real heading."""

import random

import pytest
from support.samples import ROBERTA

from quoth.text.normalizing import model_text_of

FORM = (
    "Booking form\n\nPayment method: ☐ Cash ☒ Card ☐ Cheque\n\nSmoker: ☐ Yes ☒ No\n\nBreakfast: ☐ Continental ☐ Cooked"
)


def words(text):
    return " ".join(model_text_of(text).text.replace(",", " ").replace(".", " ").split())


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("Pay by: ☐ Cash ☒ Bank card ☐ Cheque", "Pay by: Bank card"),
        ("Pay by: Cash ☐ Bank card ☑ Cheque ☐", "Pay by: Bank card"),
        ("Pay by: [ ] Cash [x] Card", "Pay by: Card"),
        ("Pay by: (X) Cash ( ) Card", "Pay by: Cash"),
        ("Pay by: □ Cash ■ Card", "Pay by: Card"),
        ("Pay by: ☐ Cash ☐ Card", "Pay by:"),
        ("Habit\tYes\tNo\nSmokes\t☐\t☒\nDrives\t☒\t☐", "Habit Yes No Smokes: No Drives: Yes"),
        ("Pay by:\n☐ Cash\n☒ Card\n☐ Cheque", "Pay by: Card"),
        ("Pay by:\n- [ ] Cash\n- [x] Card", "Pay by: - Card"),
        ("Smoker: ☒ Yes ☐ No Pets: ☐ Yes ☒ No", "Smoker: Yes Pets: No"),
        ("Smoker? Yes ☐ No ☒ If so explain", "Smoker? No If so explain"),
        ("Pay by\t☐\tCash\t☒\tCard", "Pay by: Card"),
        ("It is ~~$450~~ $390", "It is $390"),
        ("It is <del>$450</del> $390", "It is $390"),
        ("It is 4\u03365\u03360\u0336 390", "It is 390"),
    ],
)
def test_a_model_sees_only_what_was_chosen(text, seen):
    assert words(text) == seen


@pytest.mark.parametrize(
    "text",
    [
        "It is dated [ ] and made between [ ] and the Buyer",
        "The items are (x) a car and (y) a boat",
        "To do:\n- [ ] Order milk\n- [x] Pay rent",
        "Features:\n● Quick\n○ Very quick\n● Small",
        "It takes ~5 days or ~~ more",
    ],
)
def test_other_signs_hide_nothing(text):
    assert all(word in words(text) for word in text.split() if word.isalnum())


@pytest.mark.parametrize("seed", range(20))
def test_no_quote_can_hold_an_unticked_option(seed):
    rng = random.Random(seed)
    options = {f"Option{at}": rng.random() < 0.5 for at in range(6)}
    text = "Extras: ☒ Towel " + rng.choice([" ", "\n", "\t"]).join(f"{'☐☒'[on]} {name}" for name, on in options.items())
    shown = model_text_of(text)
    assert [name in shown.text for name in options] == [*options.values()]
    for at in range(len(shown.text)):
        origins = [each for each in shown.origins[slice(*shown.room(at))] if each >= 0]
        assert not origins or "☐" not in text[min(origins) : max(origins)]


@pytest.mark.parametrize(
    ("question", "answer"), [("What is the payment method?", "Card"), ("Which breakfast was chosen?", "")]
)
def test_a_ticked_box_gives_its_option_and_no_tick_a_blank(real, question, answer):
    assert real(ROBERTA)({"inputs": {"question": question, "context": FORM}})["answer"] == answer


def test_what_is_blacked_out_gives_a_blank(real):
    inputs = {"question": "What is the settlement sum?", "context": "The settlement sum is ███ and is due in 30 days."}
    assert real(ROBERTA)({"inputs": inputs})["answer"] == ""


LAW = "This Agreement is governed by the laws of Ohio."
OPENING = "SERVICES AGREEMENT\n\nR E C I T A L S\n\nThe parties wish to work with each other.\n\n"
NOTICES = "1. Notices must be sent to:\n\nHale Freight\n\n2727-A Allen Parkway\n\nThey count from that day.\n\n"


@pytest.mark.parametrize(
    ("text", "heading"),
    [
        (
            f"{OPENING}Section 9. MISCELLANEOUS.\n\n(a) It may not be assigned.\n\n(b) {LAW}",
            "Section 9. MISCELLANEOUS.",
        ),
        (f"{OPENING}1. Term. It lasts a year.\n\n2. Governing Law. {LAW}", "2. Governing Law."),
        (f"{OPENING}1. Term. It lasts a year.\n\n2. {LAW}", None),
        (f"{OPENING}3. General\n\n3.1 Waiver. None is implied.\n\n3.2 {LAW}", "3. General"),
        (f"{OPENING}{NOTICES}2.{LAW}", None),
        (f"{OPENING}NOW, THEREFORE, they agree.\n\n{LAW}", None),
        (f"SERVICES AGREEMENT\n\n{LAW}", None),
        (f"{OPENING}MISCELLANEOUS\n\n{LAW}", "MISCELLANEOUS"),
        (f"# Terms\n\n## Law\n\n1. It is binding.\n2. {LAW}", "Law"),
    ],
)
def test_a_heading_is_the_sections_real_one_or_none(text, heading):
    shown = model_text_of(text)
    assert shown.section_of(len(shown.segments) - 1) == heading
