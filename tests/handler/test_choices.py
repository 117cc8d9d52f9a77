"""Choices, with no labels."""

import math

import pytest
import torch
from support.samples import MEDIUM, ROBERTA, ask
from transformers import AutoModelForCausalLM

from quoth import InputError, Quoth
from quoth.extraction.choices.prompting import worded
from quoth.qa.readers.prompting import encode_prompt

TRIP = "We left on Monday. The tickets were paid for by card at the station. The weather was fine."
PAID = "How were the tickets paid for?"


@pytest.mark.parametrize("name", [MEDIUM, ROBERTA])
def test_a_choice_comes_with_the_sentence_that_supports_it(real, name):
    reply = real(name)(ask(PAID, TRIP, choices=["cash", "card", "voucher"], handle_impossible_answer=False))
    assert reply["value"] == "card" and 0 < reply["score"] < 1
    assert reply["answer"] == TRIP[reply["start"] : reply["end"]] == "The tickets were paid for by card at the station."


def test_a_causal_model_judges_what_does_not_stand_in_the_text(real):
    request = ask("Is smoking allowed?", "We open at nine. Smoking is forbidden in all rooms.", choices=["yes", "no"])
    reply = real(MEDIUM)(request)
    assert (reply["value"], reply["answer"]) == ("no", "Smoking is forbidden in all rooms.")


def test_many_gives_several(real):
    text = "Our shop opens at nine. We accept cash and bank transfer."
    reply = real(ROBERTA)(
        ask("Which payments are accepted?", text, choices=["Cash", "card", "bank_transfer"], many=True)
    )
    assert [(each["value"], each["answer"]) for each in reply] == [
        (each, text[24:]) for each in ("Cash", "bank_transfer")
    ]


def test_an_encoder_says_what_it_cannot_judge_and_names_the_ways_out(real):
    fields = {"card": {"question": "Was a card used?", "choices": ["yes", "no"]}, "how": PAID}
    fields["tone"] = {"question": "What is the tone?", "choices": ["positive", "negative"]}
    reply = real(ROBERTA)({"inputs": {"context": TRIP + " No, it was not late.", "fields": fields}})
    assert "card" in reply["how"]["answer"] and reply["tone"]["value"] is None and reply["tone"]["score"] <= 0.5
    assert all(
        "causal model" in each and "`quoth train`" in each
        for each in (reply["card"]["error"], reply["tone"]["warning"])
    )


@pytest.mark.parametrize("architecture", ["llama", "bloom"])
def test_choices_are_scored_as_the_plain_model_scores_them(tiny, architecture):
    """Choices that begin alike are told apart by their later tokens."""
    model, choices = Quoth(tiny(architecture), quantization="none"), ("Oslo", "Oslo plan", "Paris")
    judge, text = model._runtime.causal.judge, "It is near."
    found = model.answers("Where?", text, choices=choices, top_k=3, handle_impossible_answer=False)
    plain = AutoModelForCausalLM.from_pretrained(tiny(architecture))
    prompt = [
        each
        for part in encode_prompt(judge._template, judge.tokenizer, text, worded("Where?", choices))
        for each in part
    ]

    @torch.no_grad()
    def chance(path):
        rows = plain(torch.tensor([[*prompt, *path]])).logits[0, len(prompt) - 1 :].log_softmax(-1)
        return math.exp(sum(rows[at, token] for at, token in enumerate(path)))

    wanted = dict(zip(choices, (sum(map(chance, each)) for each in judge._paths((*choices, "unknown"))), strict=False))
    scores = {each.value: each.score for each in found}
    assert len(scores) == 3 and sum(scores.values()) <= 1
    for choice in choices:
        assert scores[choice] / scores["Paris"] == pytest.approx(wanted[choice] / wanted["Paris"], rel=0.01)


def test_a_text_that_does_not_say_gives_null(tiny):
    model = Quoth(tiny())
    found = model.answer("Where?", "It is in Oslo.", choices=["a", "b"], min_score=1)
    assert found.to_dict() | {"score": 0} == {"answer": "", "score": 0, "start": 0, "end": 0, "value": None}


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"choices": "yes, no"}, "`choices` must be a list"),
        ({"choices": []}, "`choices` is an empty list"),
        ({"choices": ["a", 1]}, r"`choices\[1\]` must be a string"),
        ({"choices": ["a", "a"]}, "has 'a' twice"),
        ({"choices": ["a"], "type": "date"}, "`choices` and `type`"),
        ({"choices": ["a"], "reply": "text"}, "`choices` gives a `value`"),
        ({"choices": [f"{at} " * 40 for at in range(256)]}, "With its `choices`, the prompt has"),
    ],
)
def test_bad_choices_are_refused_by_name(handler, parameters, message):
    with pytest.raises(InputError, match=message):
        handler(ask(**parameters))
