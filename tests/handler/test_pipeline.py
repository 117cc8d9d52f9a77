"""The joints of answering: one request from every way in, a ranker that plugs in, and selection alone."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.samples import LIGHT, WHO, ask
from support.stub import script

from handler import EndpointHandler
from quoth import Answer, Document, Quoth, Windows
from quoth.calibration import Calibrator, ModelIdentity
from quoth.extraction.decision import decide
from quoth.options import AnswerOptions
from quoth.qa import selection
from quoth.qa.ranking import Ranking
from quoth.qa.readers.protocol import WindowResult
from quoth.qa.windows import TokenizedDocument, Window
from quoth.requests import AnswerRequest, Question, parse_question
from quoth.runtime import Runtime
from quoth.text.normalizing import model_text_of


def test_the_handler_and_python_build_the_same_frozen_request(tiny, monkeypatch):
    seen, answer = [], Runtime.answer
    monkeypatch.setattr(Runtime, "answer", lambda self, *given: seen.append(given[0]) or answer(self, *given))
    EndpointHandler(tiny())(ask(top_k=2))
    Quoth(tiny()).answers(WHO, LIGHT, top_k=2)
    assert seen == [AnswerRequest((Question("question", WHO),), (Document(LIGHT),), AnswerOptions(top_k=2))] * 2
    with pytest.raises(dataclasses.FrozenInstanceError):
        seen[0].options = AnswerOptions()


def last_first(questions, windows, pace):
    for _ in questions:
        yield Ranking(np.arange(len(windows)), np.full(len(windows), 0.5))


def test_a_new_ranker_is_one_function(handler, monkeypatch):
    script(handler, " Oslo\n")
    request = {
        "question": "What is the fee?",
        "documents": ["The fee is 9.", "In Oslo."],
        "parameters": {"max_windows": 1},
    }
    assert handler(request)["document"] == 0
    runtime = handler._runtime
    monkeypatch.setattr(model := runtime.load(), "extractor", dataclasses.replace(model.extractor, ranker=last_first))
    assert [handler(request)[key] for key in ("answer", "document", "score")] == ["Oslo", 1, pytest.approx(0.5)]


@pytest.mark.parametrize("architecture", ["llama", "bert"])
@pytest.mark.parametrize("parameters", [{}, {"top_k": 4}, {"top_k": 4, "min_score": 0.01}, {"min_score": 0.9}])
def test_a_stored_prediction_is_decided_again_as_the_product_would(tiny, architecture, parameters):
    plain = Runtime(tiny(architecture), {})
    calibrator = Calibrator(plain.identity, {"bias": 1, "none": -0.1, "in_part": 1}, {"span": 0.2}, 0.1, 20)
    request = plain.parser.answer([parse_question(WHO)], LIGHT, None, parameters)
    (raw,) = plain.outcomes(request)
    expected = Quoth(tiny(architecture), calibration=calibrator.to_dict()).answers(WHO, LIGHT, **parameters)
    assert decide(selection.calibrated(raw.prediction, calibrator), request.options).answers == expected != raw.answers


def result_of(found, none=0.0, logit=0.0):
    document = TokenizedDocument(Document(LETTERS), model_text_of(LETTERS), np.zeros(0), np.zeros((0, 2)))
    spans = [Answer(text, score, LETTERS.index(text), LETTERS.index(text) + 1) for text, score in found.items()]
    return WindowResult(Window(document, document.ids, document.offsets, 0, len(LETTERS)), spans, none, logit)


LETTERS = "a b c d e"
spans = st.dictionaries(st.sampled_from("abcde"), st.floats(0.001, 1), min_size=1)
windows = st.lists(st.tuples(spans, st.sampled_from([0.1, 1.0])), min_size=1, max_size=5)


@given(windows=windows)
def test_a_span_under_the_floor_would_not_have_made_the_reply(windows):
    every, pruned, priors = [], [], {}
    for found, prior in windows:
        result = result_of(found)
        priors[result.window] = prior
        floor = selection.floor(pruned, priors, result.window)
        every.append(result)
        pruned.append(dataclasses.replace(result, spans=[span for span in result.spans if span.score > floor]))
    exact, quick = (selection.merge(each, priors, "max")[0][0].score for each in (every, pruned))
    assert quick == pytest.approx(exact)


@given(windows=windows, pooling=st.sampled_from(["max", "softmax"]), min_score=st.floats(0, 1), fitted=st.booleans())
def test_the_reply_is_the_best_span_or_no_answer_and_runners_up_never_outscore_it(windows, pooling, min_score, fitted):
    results = [result_of(found, 0.1, prior) for found, prior in windows]
    priors = {result.window: prior for result, (_, prior) in zip(results, windows, strict=True)}
    options = AnswerOptions(top_k=3, min_score=min_score)
    calibrator = Calibrator(ModelIdentity("", "", "", ""), {"bias": 1}, {"span": 1}, 0.5, 20) if fitted else None
    found = list(selection.distinct(selection.merge(results, priors, pooling)))[:3]
    raw = selection.predict(
        "Why?", found[0], selection.quoted(found, Windows(1, 1), options), results, Windows(1, 1), options
    )
    answers = decide(selection.calibrated(raw, calibrator), options).answers
    scores = [answer.score for answer in answers]
    assert answers[0].answer in ("", raw.spans[0].answer) and len({answer.answer for answer in answers}) == len(answers)
    assert scores == sorted(scores, reverse=True) and scores[-1] >= 0 and scores[0] <= 1
    assert all(answer.score >= min_score for answer in answers if answer.answer)
    assert sum(answer.score for answer in answers if fitted or answer.answer) <= 1 + 1e-9
