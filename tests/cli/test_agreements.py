"""What an agreement's wording shows with no labels, and what few labels must not undo."""

import json
import random
from pathlib import Path

import pytest
from support.command import quoth
from support.documents import lines, pdf
from support.forms import write_lines
from support.invoices import FIRMS
from support.samples import ROBERTA

from quoth import Quoth
from quoth.extraction.layout.parties import parties

TERMS = "\n\nEach side keeps these terms to itself.\n\n"


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('Made between Oak Ltd (the "Seller") and Ann Hale ("Buyer").', "Oak Ltd|Ann Hale"),
        ('Made between Ann Hale, hereinafter "Tenant", and Oak Homes, Inc.', "Ann Hale|Oak Homes, Inc."),
        ('Made between ORBA, a Texas corporation, and Elm LLC ("Elm").', "ORBA|Elm LLC"),
        ('This Supply Agreement ("Deal") binds Oak Ltd, including Ash Ltd (the "Group").', "Oak Ltd"),
        ('To Oak Ltd ("Oak") and Elm LLC ("Elm").\n\nElm is buying Fir Corp. ("Target").', "Oak Ltd|Elm LLC"),
        ('Between Oak (Pty) Ltd and Elm ApS\nWHEREAS Elm owns Fir Corp. ("Fir")', "Oak (Pty) Ltd|Elm ApS"),
        ("Made between Bank of Oak, N.A. and Elm LLC for its use.", "Bank of Oak, N.A.|Elm LLC"),
        ('Dear Sir\nOak Homes Ltd ("Oak") offers this.', "Oak Homes Ltd"),
        (f'Oak Ltd ("Oak") hires me.{TERMS}By: /s/ Bo Lund\nTitle: Owner\n\n/s/ Ann B. Hale', "Oak Ltd|Ann B. Hale"),
        (f'Oak Ltd ("Oak") hires me.{TERMS}Witness: /s/ Bo Lund', "Oak Ltd"),
    ],
)
def test_parties_are_named_in_the_opening_or_sign_for_themselves(text, named):
    assert [text[slice(*span)] for span, cue in parties(text).items() if cue > 0] == named.split("|")


@pytest.fixture(scope="module")
def roberta():
    return Quoth(ROBERTA)


@pytest.mark.parametrize(
    ("sentence", "value"),
    [
        ("This agreement will expire three (3) years from its date.", "P3Y"),
        ("The term of this agreement is 18 months.", "P18M"),
        ("During the term of this agreement and for one year thereafter, I will not compete.", None),
    ],
)
def test_an_agreement_lasts_for_its_own_term(roberta, sentence, value):
    content = pdf(lines(f"Oak Ltd and Elm LLC agree as follows.\nFees are due within 30 days.\n{sentence}"))
    field = {"question": "How long does the agreement last?", "type": "duration"}
    assert roberta.extract(content, {"term": field})["term"].value == value


def agreement(day, state, after=", as are its changes."):
    return (
        f"This agreement is made on {day} by the two firms that sign it below.\n\n"
        f"It is governed by the laws of the State of {state}{after}"
    )


@pytest.fixture(scope="module")
def learnt(tmp_path_factory, tiny):
    folder, pick, labelled = tmp_path_factory.mktemp("agreements"), random.Random(0), []
    fields = {"made": {"question": "When was it made?", "type": "date"}, "law": "Whose law governs it?"}
    for at, state in enumerate(["Ohio", "Texas", "Utah", "Maine", "Idaho", "Iowa", "Oregon", "Nevada"]):
        after = pick.choice([" alone.", ", as is usual.", " without regard to others.", "."])
        text = f"{pick.choice(FIRMS)} agrees to what follows.\n\n{agreement(f'May {at + 13}, 2021', state, after)}"
        Path(folder, f"{at}.txt").write_text(text)
        labelled.append({"file": f"{at}.txt", "labels": {"made": f"2021-05-{at + 13}", "law": state}})
    Path(folder, "fields.json").write_text(json.dumps(fields))
    labels = write_lines(folder / "l.jsonl", labelled)
    done = quoth("train", labels, "--fields", folder / "fields.json", "--model", tiny("bert"), "--out", folder / "m")
    assert done.code == 0, done.err
    return Quoth(folder / "m")


def test_a_year_alone_is_no_date_where_every_label_had_a_day(learnt):
    assert learnt.extract(agreement("June 2, 2022", "Ohio"))["made"].value == "2022-06-02"
    assert learnt.extract(agreement("________, 2022", "Ohio"))["made"].answer == ""


@pytest.mark.parametrize("after", [", as is usual.", " in all things.", " (and no other)."])
@pytest.mark.parametrize("state", ["North Dakota", "Rhode\nIsland"])
def test_labels_of_one_word_cut_no_name_of_two(learnt, state, after):
    assert learnt.extract(agreement("June 2, 2022", state, after))["law"].answer == state
