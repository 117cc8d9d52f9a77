"""Invoices, tables, contracts and help pages, with real readers of both kinds. The right answers are model-labelled."""

import itertools

import pytest
from support.samples import LIGHT, MEDIUM, MINILM, ROBERTA, WHO, ask, filler
from support.stub import Spy

from quoth import Document, LoadError, Quoth
from quoth.engine.jobs import Deadline, Pace, finish
from quoth.model.embedding import Embedder
from quoth.options import AnswerOptions
from quoth.qa import many
from quoth.qa.readers.protocol import WindowResult
from quoth.qa.windows import TokenizedDocument, Window
from quoth.results import Answer, Windows
from quoth.text.normalizing import model_text_of

INVOICE = "Invoice Number: 5521\nSubtotal $ 200.00\nTax 15% $ 30.00\nTotal $ 230.00"
PLANS = "| | Free | Solo | Family |\n|---|---|---|---|\n| Cost | Free | $10 /year | $40 /year |\n| Users | 1 | 1 | 6 |"
NOTICE = (
    "Either party may terminate for a material breach on thirty (30) days notice. "
    "Either party may terminate for any reason on ninety (90) days notice."
)
SAFETY = (
    "Parking\nVisitors park behind the canteen.\nFire safety\nThe fire assembly point is the north car park.\n"
    "First aid\nThe first aid kit is at reception."
)
SUPPLY = (
    "SUPPLY AGREEMENT\n\n1. Alder sells crates to Birch.\n"
    "2. Birch pays on delivery. The title of each section is for convenience only."
)
PARTIES = (
    'This Agreement is made between Alder Freight Ltd., a company of Ireland ("Carrier"), and Birch Foods Inc., '
    'a Delaware corporation ("Customer").'
)
LOGINS = "These login methods are free:\n- Authenticator app\n- Email\nThese need a paid plan:\n- SMS"
CLOSING = "To close your account:\n1. Open Settings.\n2. Scroll to Danger Zone.\n3. Select Close Account."
SHARING = "The Solo plan does not include sharing. Sharing needs a Team plan."
HELP = (
    "## Two-step login {#free-methods}\n\n{% capture note %}\nSee the [free methods](#free-methods) and "
    "[paid ones]({% link _articles/paid.md %}). **Email** codes are free.\n{% endcapture %}\n\n![a phone](/i/phone.png)"
)
LAW = "This Agreement shall be governed by the laws of the State of Delaware, without regard to its conflict rules."


@pytest.fixture(params=[ROBERTA, MEDIUM], ids=["roberta", "causal"])
def both(request, real):
    return real(request.param)


def quoted(reply, context):
    assert context[reply["start"] : reply["end"]] == reply["answer"]
    return reply["answer"]


@pytest.mark.parametrize(
    ("context", "question", "expected"),
    [
        (INVOICE, "What is the tax amount?", "$ 30.00"),
        (PLANS, "how much is the family plan", "$40 /year"),
        ("Deleted items go to the Trash. They are retained for 30 days.", "trash retention period", "30 days"),
        (NOTICE, "How many days' notice is needed to terminate without cause?", "ninety (90) days"),
        (SAFETY, "Where is the fire assembly point?", "north car park"),
        (SUPPLY, "What is the title of the agreement?", "SUPPLY AGREEMENT"),
    ],
)
def test_an_answer_that_is_there_is_not_thrown_away(real, context, question, expected):
    reply = real(ROBERTA)(ask(question, context, handle_impossible_answer=True))
    assert quoted(reply, context).removeprefix("the ") == expected


@pytest.mark.parametrize("question", ["How many pallets are needed?", "How many months does the agreement last?"])
def test_a_number_of_something_else_is_no_answer(real, question):
    assert real(ROBERTA)(ask(question, NOTICE, handle_impossible_answer=True))["answer"] == ""


@pytest.mark.parametrize("spaces", ["\u00a0", "   ", "\u202f "])
def test_other_spaces_change_nothing(both, spaces):
    context = f"{filler(150)} {LAW}"
    plain, spaced = (both(ask("Which law governs?", text)) for text in (context, context.replace(" ", spaces)))
    assert "Delaware" in plain["answer"] and len(plain["answer"]) < 40
    assert quoted(spaced, context.replace(" ", spaces)) == plain["answer"].replace(" ", spaces)
    assert (spaced["score"], spaced["windows"]) == (pytest.approx(plain["score"]), plain["windows"])


@pytest.mark.parametrize(
    ("context", "question", "expected"),
    [
        (PARTIES, "Who are the parties?", ["Alder Freight Ltd.", "Birch Foods Inc."]),
        (LOGINS, "which login methods are free", ["Authenticator app", "Email"]),
        (LIGHT, WHO, ["Mara Ellison"]),
        ("Item\tPrice\nBolts\t$2\nNuts\t$1\nWashers\t$3", "What are the prices?", ["$2", "$1", "$3"]),
    ],
)
def test_many_gives_every_answer_in_order(both, context, question, expected):
    assert [quoted(reply, context) for reply in both(ask(question, context, many=True))] == expected


@pytest.mark.parametrize("allowed", [None, True])
def test_many_with_no_answer_is_a_list_of_one_blank(real, allowed):
    (reply,) = real(ROBERTA)(ask("Who owns it?", filler(9), many=True, evidence=True, handle_impossible_answer=allowed))
    assert reply["answer"] == "" and reply["evidence"]["text"] in filler(9)
    assert real(ROBERTA)(ask("Who owns it?", filler(9), many=True, handle_impossible_answer=False))[0]["answer"]


def test_a_defined_term_is_not_another_answer():
    model_text = model_text_of(PARTIES)
    window = Window(TokenizedDocument(Document(PARTIES), model_text, [], []), [], [], 0, len(model_text.text))
    names = ["Alder Freight Ltd.", "Carrier", "Birch Foods Inc.", "Customer"]
    spans = [Answer(name, 0.2, model_text.text.index(name), model_text.text.index(name) + len(name)) for name in names]

    def every(spans):
        read = [WindowResult(window, spans, 0)]
        job = many.every("Who signs?", read, {window: 1}, Windows(1, 1), AnswerOptions(), Pace(Deadline(None)))
        return [span.answer for span in finish(job, None)]

    assert every(spans) == names[::2] and every(spans[1::2]) == names[1::2]


def test_many_values(both):
    context = "The contract was signed on 2 May 2023. Payments are due on 1 March 2024, 1 June 2024 and 1 July 2024."
    replies = both(ask("When are the payments due?", context, many=True, type="date"))
    assert [reply["value"] for reply in replies] == ["2024-03-01", "2024-06-01", "2024-07-01"]


@pytest.mark.parametrize(
    ("context", "question", "expected"),
    [
        (f"Plans renew each year.\n\n{CLOSING}\n\nWe are sorry to see you go.", "how do i close my account", CLOSING),
        (SHARING, "does solo include sharing", "The Solo plan does not include sharing."),
        (f"{filler(80)} {LAW} {filler(80)}", "Is there a clause on the governing law?", LAW),
    ],
    ids=["steps", "yes or no", "a clause"],
)
def test_a_passage_is_whole_sentences_or_all_the_steps(both, context, question, expected):
    reply = both(ask(question, context, type="passage", max_answer_len=4, handle_impossible_answer=True))
    assert quoted(reply, context) == expected and "value" not in reply


def test_more_passages_are_read_when_they_are_short(real):
    def windows(sentence, **parameters):
        return real(ROBERTA)(ask("Which law governs?", f"{sentence} " * 20, type="passage", **parameters))["windows"]

    assert windows("Delaware law governs.") == {"read": 20, "total": 20}
    assert windows(f"{LAW[:-1]}, and {LAW[:-1]}, and {LAW}") == {"read": 8, "total": 20}
    assert windows("Delaware law governs.", max_windows=3) == {"read": 3, "total": 20}


def test_a_passage_that_is_not_there_is_blank(real):
    reply = real(ROBERTA)(ask("can i pay by cheque", SHARING, type="passage", handle_impossible_answer=True))
    assert reply["answer"] == "" and reply["score"] > 0.5


@pytest.mark.parametrize("question", ["What is free?", "What does the capture end?", "Where are the free methods?"])
def test_markup_is_never_an_answer(both, question):
    for reply in both(ask(question, HELP, top_k=8)):
        answer = quoted(reply, HELP)
        assert answer.count("[") == answer.count("](") and answer.count("**") % 2 == 0
        assert not answer.startswith(("{", "#", "%", "/")) and not answer.endswith(("}", ".md", "capture"))


@pytest.mark.parametrize(
    ("context", "question", "expected"),
    [
        ("Sales changed by -8% last year.", "By how much did sales change?", "-8%"),
        ("The balance is -$340.50 today.", "What is the balance?", "-$340.50"),
        ("Net income was (1,200) for the year.", "What was the net income?", "(1,200)"),
        ("Pay within thirty (30) days of delivery.", "How many days are there to pay?", "thirty (30) days"),
        (
            "Sign up at https://a.example/join?plan=2&ref=x.",
            "Where do I sign up?",
            "https://a.example/join?plan=2&ref=x",
        ),
    ],
)
def test_a_figure_or_an_address_comes_whole(both, context, question, expected):
    assert quoted(both(ask(question, context)), context) == expected


def test_runners_up_really_differ(reader):
    replies = reader(ask(top_k=4))
    assert len(replies) == 4 and replies[0]["answer"] == "Mara Ellison" and sum(r["score"] for r in replies) <= 1 + 1e-9
    places = sorted((reply["start"], reply["end"]) for reply in replies)
    assert all(first[1] <= second[0] for first, second in itertools.pairwise(places))


@pytest.mark.parametrize(
    ("type_", "question", "answer", "value"),
    [
        ("date", "When was it signed?", "5th day of June, 2019", "2019-06-05"),
        ("money", "What is the fee?", "€1,250.50", {"amount": 1250.5, "currency": "EUR"}),
        ("duration", "How long does it last?", "eighteen (18) months", "P18M"),
        ("number", "How many crates are there?", "forty", 40),
    ],
)
def test_only_values_of_the_type_compete(both, type_, question, answer, value):
    context = (
        "Signed on the 5th day of June, 2019. It lasts eighteen (18) months. The fee is €1,250.50 for forty crates."
    )
    reply = both(ask(question, context, type=type_))
    assert (quoted(reply, context), reply["value"]) == (answer, value)


def test_the_opening_of_a_long_contract_is_read(both):
    context = (
        f"SUPPLY AGREEMENT\n\nMade on 4 May 2021.\n\n{filler(60)} " + f"The contract has a date. {filler(30)} " * 12
    )
    with Spy(both) as spy:
        reply = both(ask("What is the date of the contract?", context, max_seq_len=128))
    assert reply["windows"]["read"] < reply["windows"]["total"] and "4 May 2021" in spy.model.tokenizer.decode(
        spy.tokens
    )


def test_a_row_keeps_its_header_in_any_window(both):
    rows = "".join(f"| Part {number} | {number + 500} | ${number + 100} |\n" for number in range(150))
    context = f"| Name | Stock | Price |\n|---|---|---|\n{rows}| Gasket | 7 | $42 |\n"
    reply = both(ask("What is the price of the gasket?", context, evidence=True, max_seq_len=128))
    assert (quoted(reply, context), reply["evidence"]["text"]) == ("$42", "| Gasket | 7 | $42 |")


def test_a_line_of_an_invoice_is_found_by_its_description(real):
    context = "Qty\tDescription\tPrice\tAmount\n2\tDesk lamp\t$25.00\t$50.00\n5\tNotebook\t$3.00\t$15.00"
    assert quoted(real(ROBERTA)(ask("What is the amount for the desk lamp?", context)), context) == "$50.00"


def test_evidence_is_the_sentence_under_its_heading(both):
    evidence = both(ask("Where is the fire assembly point?", SAFETY, evidence=True))["evidence"]
    sentence = "The fire assembly point is the north car park."
    start = SAFETY.index(sentence)
    assert evidence == {"text": sentence, "start": start, "end": start + len(sentence), "heading": "Fire safety"}


def test_a_blank_answer_carries_the_nearest_passage_and_its_document(both):
    documents = [{"id": "light", "text": LIGHT}, {"id": "safety", "text": SAFETY, "metadata": {"url": "/safety"}}]
    inputs = {"question": "Who refills the first aid kit?", "documents": documents}
    reply = both({"inputs": inputs, "parameters": {"min_score": 1, "evidence": True}})
    assert (reply["answer"], reply["document"], reply["metadata"]) == ("", "safety", {"url": "/safety"})
    assert reply["evidence"]["text"] == "The first aid kit is at reception."
    assert both({"inputs": inputs, "parameters": {"min_score": 1}}).keys() == {
        "answer",
        "score",
        "start",
        "end",
        "windows",
    }


def test_an_embedding_model_finds_a_paraphrase_and_embeds_a_text_once(real, monkeypatch):
    context = f"{filler(40)} Plans are refunded in full. {filler(40)}"
    question, parameters = "can i get my money back", {"type": "passage", "max_windows": 2}
    assert "refunded" not in real(ROBERTA)(ask(question, context, **parameters))["answer"]
    model, embedded, embed = Quoth(ROBERTA, embedding_model=MINILM), [], Embedder.embed
    monkeypatch.setattr(Embedder, "embed", lambda self, texts, **k: embedded.extend(texts) or embed(self, texts, **k))
    first = model.answer(question, context, **parameters)
    assert "refunded" in first.answer and len(embedded) == 82 and model.info["embedding_model"] == MINILM
    assert model.answer(question, context, **parameters) == first and len(embedded) == 83


def test_a_model_that_does_not_embed_sentences_is_refused(tiny):
    with pytest.raises(LoadError, match="`embedding_model`"):
        Quoth(tiny("bert"), embedding_model=tiny("bert"))
