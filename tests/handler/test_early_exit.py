"""roberta's early exits: less is computed, and the answers are those of the whole model."""

import pytest
import torch
from support.samples import LIGHT, ROBERTA, WHO, filler
from support.stub import Spy

from quoth import Quoth
from quoth.engine.pairs import pair_request
from quoth.engine.sequences import Depth, ForwardRequest, TokenSequence

TEXT = f"{filler(40)} {LIGHT} {filler(40)} The ferry leaves from Pier 9 at noon. {filler(40)}"
QUESTIONS = [WHO, "Where does the ferry leave from?", "Which vaccine did the doctor prescribe?"]


@pytest.fixture(scope="module")
def model():
    return Quoth(ROBERTA)


def depths(model, *arguments, **parameters):
    with Spy(model) as spy:
        answers = model.answer_each(*arguments, **parameters)
    return answers, [request.depth for batch in spy.passes for request in batch]


def test_unlikely_windows_leave_early_and_the_answers_stay(model):
    parameters = {"max_windows": "all", "handle_impossible_answer": True}
    answers, passed = depths(model, QUESTIONS, TEXT, **parameters)
    whole, all_whole = depths(Quoth(ROBERTA, early_exit=False), QUESTIONS, TEXT, **parameters)
    assert set(all_whole) == {Depth.WHOLE} and passed.count(Depth.TO_EXIT) == len(all_whole) >= 12
    assert 2 <= passed.count(Depth.LIKELY_TOKENS) <= len(all_whole) - 4
    assert [bool(each.answer) for each in answers] == [True, True, False]
    for found, expected in zip(answers, whole, strict=True):
        assert (found.start, found.end, found.windows) == (expected.start, expected.end, expected.windows)
        assert found.score == pytest.approx(expected.score, abs=0.05)


def test_an_answer_depends_neither_on_the_other_questions_nor_on_top_k(model):
    together = model.answer_each(QUESTIONS, TEXT)
    assert together == model.answer_each(QUESTIONS[::-1], TEXT)[::-1]
    assert together == [model.answers(question, TEXT, top_k=4)[0] for question in QUESTIONS]


def test_an_answer_that_is_forced_comes_from_the_last_layer(model):
    (answer,), passed = depths(model, QUESTIONS[2:], TEXT, handle_impossible_answer=False)
    assert answer.answer and Depth.LIKELY_TOKENS in passed


def test_windows_that_are_all_alike_are_not_all_held(model):
    _, passed = depths(model, [WHO], "\n\n".join([LIGHT] * 36), max_windows="all", max_seq_len=128, doc_stride=0)
    assert passed.count(Depth.TO_EXIT) > 6 == passed.count(Depth.LIKELY_TOKENS)


@pytest.mark.parametrize("parameters", [{"type": "number"}, {"type": "passage"}, {"many": True}])
def test_what_rests_on_unlikely_spans_is_read_whole(model, parameters):
    with Spy(model) as spy:
        model.answers(QUESTIONS[1], TEXT, max_windows=2, **parameters)
    assert {request.depth for batch in spy.passes for request in batch} == {Depth.WHOLE}


def test_the_likely_tokens_get_the_whole_models_logits_in_any_company(model):
    engine = model._runtime.engine
    asked = pair_request(engine.tokenizer, *(engine.tokenizer.encode_plain(each).ids for each in (WHO, LIGHT * 3)))
    whole, stopped, fresh = (ForwardRequest(TokenSequence(), asked.tokens, asked.wanted, depth=each) for each in Depth)
    exact, _ = engine.forward([whole, stopped])
    resumed = ForwardRequest(stopped.sequence, asked.tokens, asked.wanted, depth=Depth.LIKELY_TOKENS)
    first, second, again = engine.forward([resumed, fresh, resumed])
    assert torch.equal(first, second) and torch.equal(first, again)
    likeliest = torch.cat([exact.topk(5).indices.flatten(), torch.tensor([0])])
    assert torch.allclose(first[:, likeliest], exact[:, likeliest], atol=1e-4)
    assert 0 < (first - exact).abs().max() < 4
