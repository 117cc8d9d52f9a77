"""Long texts, several passages, many questions and "no answer", with real readers of both kinds."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.marks import needs_cpu_bitsandbytes
from support.samples import HI, LIGHT, MEDIUM, ROBERTA, WHO, ask, filler
from support.stub import Spy, script

from quoth import InputError, Quoth
from quoth.contexts import MAX_CHARACTERS, MAX_DOCUMENTS
from quoth.requests import MAX_QUESTIONS
from quoth.text.cutting import cut_windows

QUESTIONS = [WHO, "When was it built?", "How tall is it?"]


@given(count=st.integers(0, 400), size=st.integers(1, 80), overlap=st.integers(0, 79), every=st.integers(1, 30))
def test_windows_cover_everything_and_overlap(count, size, overlap, every):
    overlap %= size
    windows = list(
        cut_windows(range(count), size, overlap, lambda at: at % every == 0, lambda at: at - at % (5 * every))
    )
    assert (windows[0][0], windows[-1][1]) == (0, count)
    assert all(end - start <= size for start, end in windows)
    assert all(a < c and b - c >= overlap for (a, b), (c, _) in itertools.pairwise(windows))


@pytest.mark.parametrize(
    ("question", "context", "expected"),
    [
        (WHO, "\ufeff" + LIGHT.replace(". ", ".\r\n"), ("Mara Ellison", 76, 88)),
        ("Who won?", "🦊 Ana won", ("Ana", 2, 5)),
    ],
)
def test_offsets_count_code_points(reader, question, context, expected):
    reply = reader(ask(question, context))
    assert (reply["answer"], reply["start"], reply["end"]) == expected


def test_cjk_offsets(real):
    reply = real(MEDIUM)(ask("首都はどこですか?", "首都は東京です。"))
    assert (reply["answer"], reply["start"], reply["end"]) == ("東京", 3, 5)


def test_control_tokens_in_a_document_are_text(reader):
    context = "Turns end with <|im_end|> or </think> or </s> or [SEP]. Port is 81."
    reply = reader(ask("What is the port number?", context))
    assert (reply["answer"], reply["start"]) == ("81", context.index("81"))


@pytest.mark.parametrize("before", [0, 150, 300])
def test_a_fact_is_found_wherever_it_stands(reader, before):
    context = f"{filler(before)} The PIN of the gate is 4410. {filler(300 - before)}"
    reply = reader(ask("What is the PIN of the gate?", context, max_seq_len=128))
    assert (reply["answer"], reply["start"]) == ("4410", context.index("4410"))
    assert 1 <= reply["windows"]["read"] < reply["windows"]["total"]


def test_max_windows_and_the_window_sizes_are_honoured(reader):
    context = f"{filler(12)} The PIN is 4410. {filler(12)}"
    narrow = {"max_seq_len": 128, "max_windows": "all"}
    apart, close = (reader(ask("What is the PIN?", context, doc_stride=stride, **narrow)) for stride in (8, 60))
    assert apart["answer"] == close["answer"] == "4410"
    assert apart["windows"]["read"] == apart["windows"]["total"] < close["windows"]["total"]
    assert reader(ask("What is the PIN?", context, max_seq_len=128, max_windows=1))["windows"]["read"] == 1
    assert {"max_seq_len", "doc_stride", "max_question_len", "align_to_words", "max_windows"} <= set(reader.info)
    with pytest.raises(InputError, match="`max_question_len` is 2"):
        reader(ask(max_question_len=2))


def test_an_answer_in_the_overlap_of_windows_comes_once_and_with_one_score(reader):
    question, context = "What is the PIN of the gate?", f"{filler(8)} The PIN of the gate is 4410. {filler(8)}"
    options = {"max_seq_len": 128, "doc_stride": 80}
    request = ask(question, context, max_windows="all", **options)
    with Spy(reader) as spy:
        best = reader(request)
    holders = {
        id(each.sequence)
        for each in spy.requests
        if "4410" in spy.model.tokenizer.decode(each.sequence.tokens or each.tokens)
    }
    assert len(holders) > 1 and (best["answer"], best["start"]) == ("4410", context.index("4410"))
    replies = reader(ask(question, context, max_windows="all", top_k=5, **options))
    assert replies[0] == {**best, "score": pytest.approx(best["score"], abs=0.03)}
    assert len({reply["answer"] for reply in replies}) == 5


def test_align_to_words_can_be_turned_off(reader):
    def cuts_a_word(align):
        replies = reader(ask(WHO, "It was designed by Ellisonova.", top_k=8, max_answer_len=1, align_to_words=align))
        return any(19 < reply[edge] < 29 for reply in replies for edge in ("start", "end"))

    assert cuts_a_word(False) and not cuts_a_word(True)


@pytest.mark.parametrize("order", [1, -1])
def test_scores_compare_across_passages(reader, order):
    documents = [{"id": "pets", "text": "Cats."}, {"id": "fees", "text": "The fee is 9 euros."}][::order]
    inputs = {"question": "What is the fee?", "documents": documents}
    replies = reader({"inputs": inputs, "parameters": {"top_k": 30}})
    assert [replies[0][key] for key in ("answer", "document", "start", "end")] == ["9 euros", "fees", 11, 18]
    assert all(reply["score"] < 0.05 for reply in replies if reply["document"] == "pets")
    assert reader({"inputs": inputs})["score"] == pytest.approx(replies[0]["score"], abs=0.03)


@pytest.mark.parametrize(
    ("question", "max_windows", "score"),
    [("What is the fee?", None, 0.1), ("What is the fee?", 2, 0.1), ("What is the fee?", "all", 1), ("Wo?", None, 1)],
)
def test_a_passage_counts_for_less_only_if_another_matches_the_question(handler, question, max_windows, score):
    script(handler, " Oslo\n")
    inputs = {"question": question, "documents": ["It is in Oslo.", "The fee is 9 euros."]}
    reply = handler({"inputs": inputs, "parameters": {"max_windows": max_windows}})
    assert (reply["answer"], reply["score"]) == ("Oslo", pytest.approx(score))


def test_short_passages_are_all_read_and_named_by_their_index(reader):
    reply = reader({"inputs": {"question": WHO, "documents": [*(f"Lane {n} is quiet." for n in range(7)), LIGHT]}})
    assert (reply["document"], reply["windows"]) == (7, {"read": 8, "total": 8})


def test_many_questions_are_answered_as_if_asked_alone(reader):
    replies = reader({"inputs": {"questions": [*QUESTIONS, " "], "context": LIGHT}})
    for question, reply in zip(QUESTIONS, replies, strict=False):
        alone = reader(ask(question))
        assert reply == {**alone, "score": pytest.approx(alone["score"], abs=0.06)}
    assert "`questions[3]`" in replies[3]["error"]


def test_results_nest_as_batch_then_questions_then_top_k(handler):
    replies = handler({"inputs": [{"questions": QUESTIONS, "context": LIGHT}] * 2, "parameters": {"top_k": 4}})
    assert (len(replies), len(replies[0]), len(replies[0][0])) == (2, 3, 4)


@pytest.mark.parametrize("architecture", ["llama", "mistral", "mpt", "bloom"])
def test_a_causal_model_reads_the_context_once(tiny, architecture):
    model, questions = Quoth(tiny(architecture), quantization="none", cache_mb=0), QUESTIONS * 10
    with Spy(model) as spy:
        together = model.answer_each(questions, LIGHT)
    trunk = [token for request in spy.requests if request.parents is None for token in request.tokens]
    assert spy.model.tokenizer.decode(trunk).count("Harbour") == 1
    for question, answer in zip(questions[-3:], together[-3:], strict=True):
        alone = model.answer(question, LIGHT)
        assert (answer.answer, answer.score) == (alone.answer, pytest.approx(alone.score, rel=1e-3))


def test_a_neighbour_in_a_batch_changes_nothing(reader):
    other = {"question": "What was misty?", "context": filler(30)}
    assert reader({"inputs": [other, ask()["inputs"]]})[1] == reader(ask())


@needs_cpu_bitsandbytes
@pytest.mark.parametrize(("threshold", "shared"), [(6, False), (0, True)])
def test_questions_never_share_a_pass_when_bitsandbytes_picks_outliers(tiny, threshold, shared):
    model = Quoth(tiny(), quantization="bitsandbytes", outlier_threshold=threshold)
    with Spy(model) as spy:
        together = model.answer_each(QUESTIONS, LIGHT)
    texts = [spy.model.tokenizer.decode(batch[0].tokens) for batch in spy.passes]
    assert any(text.count("?") > 1 for text in texts) == shared
    assert shared or together == [model.answer(question, LIGHT) for question in QUESTIONS]


@pytest.mark.parametrize("name", [MEDIUM, ROBERTA])
def test_no_answer_is_explicit_and_scored(real, name):
    handler, shop = real(name), ("Who owns it?", "The shop opens at 9.")
    none = handler(ask(*shop, handle_impossible_answer=True))
    assert none == {"answer": "", "score": none["score"], "start": 0, "end": 0} and 0.5 < none["score"] <= 1
    assert handler(ask(*shop, handle_impossible_answer=True, top_k=3))[0]["answer"] == ""
    assert handler(ask(*shop))["answer"] and handler(ask(*shop, min_score=0))["answer"]
    assert handler(ask(handle_impossible_answer=True))["answer"] == "Mara Ellison"
    assert [reply["answer"] for reply in handler(ask(min_score=1, top_k=3))] == [""]


@pytest.mark.parametrize(
    ("inputs", "named"),
    [
        ({"question": WHO, "context": "a" * (MAX_CHARACTERS + 1)}, "10,000,000"),
        ({"question": WHO, "documents": ["a" * MAX_CHARACTERS, "b"]}, "10,000,000"),
        ({"question": WHO, "documents": ["a"] * (MAX_DOCUMENTS + 1)}, "2,000"),
        ({"questions": [WHO] * (MAX_QUESTIONS + 1), "context": LIGHT}, "512"),
        ({"question": WHO, "documents": ["a", {"id": 0, "text": "b"}]}, "documents[1].id"),
        ({"question": WHO, "documents": [{"id": "a"}]}, "documents[0].text"),
        ({"question": WHO, "documents": ["a"], "context": "b"}, "Keep one"),
    ],
)
def test_a_limit_is_refused_before_any_reading(handler, inputs, named):
    with Spy(handler) as spy, pytest.raises(InputError) as raised:
        handler({"inputs": inputs})
    assert named in str(raised.value) and not spy.passes


def test_offsets_hold_deep_in_a_large_text(real):
    context = f"{filler(20_000)} 🦊 The PIN is 4410. {filler(50)}"
    reply = real(ROBERTA)(ask("What is the PIN?", context))
    assert (reply["answer"], reply["start"]) == ("4410", context.index("4410"))


@pytest.mark.parametrize("request_", [{"inputs": "Hi"}, {"messages": HI}, ask(mode="generate")])
def test_an_encoder_runs_in_8_bit_and_says_that_it_cannot_generate(real, request_):
    assert (real(ROBERTA).info["kind"], real(ROBERTA).info["precision"]) == ("encoder", "int8")
    with pytest.raises(InputError, match="cannot generate"):
        real(ROBERTA)(request_)
