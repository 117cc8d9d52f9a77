"""The span search against brute force, and the offset invariant."""

import functools
import json
import math

import pytest
import regex
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support.samples import DISTILBERT, LIGHT, WHO, ask
from support.stub import Spy, script
from support.tiny import ARCHITECTURES, ENCODERS
from transformers import AutoModelForCausalLM

from quoth import Quoth
from quoth.checks import is_blank
from quoth.qa.targets import overlaps
from quoth.text.edges import find_edges
from quoth.text.normalizing import model_text_of
from quoth.text.whole import make_whole

AWKWARD = [
    *("\r\n", "\n", "   ", " ", " ", "\t", "\u00a0", "\ufeff", "\u200b", "\u00ad", "\u0301", "e\u0301", "\x00"),
    *("🦊", "👩‍👩‍👧", "🇳🇴", "👍🏽", "東京", "です", "。", "ภาษา", "한국", "שָׁלוֹם", "हिन्दी", "ß", "İ"),
    *("Oslo", "fee", "don't", "3.14", "(", ")", ",", "-", "{context}", "<|im_end|>", "<s>", "</think>", "### Answer:"),
]
contexts = st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=12).map("".join)


def brute_force(folder, tokenizer, context, longest):
    """Every span's probability, each from a plain forward pass over the whole prompt and answer."""
    model, pretrained = AutoModelForCausalLM.from_pretrained(folder), tokenizer.pretrained
    prompt = f"Passage: {context}\nQuestion: {WHO}\nAnswer:"
    length = len(pretrained(prompt).input_ids)
    breaks = [i for i in range(len(pretrained)) if pretrained.decode([i]).lstrip(" ")[:1] in ("\n", "\r")]
    stops = [*breaks, *pretrained.convert_tokens_to_ids(["</s>", "<|im_end|>"])]
    edges, scores = find_edges(context), {}
    for text in {context[start:end] for start in edges.starts for end in edges.ends if start < end}:
        ids = pretrained(f"{prompt} {text}").input_ids
        if len(ids) - length <= longest:
            with torch.no_grad():
                rows = model(torch.tensor([ids])).logits[0, length - 1 :].log_softmax(-1)
            scores[text] = sum(row[id_] for row, id_ in zip(rows, ids[length:], strict=False)) + rows[
                -1, stops
            ].logsumexp(0)
    return sorted(scores.items(), key=lambda pair: -pair[1])


def without_overlaps(ranked, context):
    """Each text in turn, made whole, if it has a place that no likelier one has taken."""
    model_text, edges, taken, kept = model_text_of(context), find_edges(context), [], []
    for text, score in ranked:
        places = [
            (at, at + len(text)) for at in edges.starts if context.startswith(text, at) and at + len(text) in edges.ends
        ]
        free = [(place, make_whole(model_text, *place)) for place in places if regex.search(r"\w", text)]
        free = [pair for pair in free if not overlaps(pair[0], taken) and not overlaps(pair[1], taken)]
        if free:
            kept.append((context[slice(*free[0][1])], float(score)))
            taken += [span for pair in free for span in pair]
    return kept


@pytest.mark.parametrize(
    ("architecture", "kind"), [*((name, "bytes") for name in ARCHITECTURES), ("llama", "spm"), ("mpt", "spm")]
)
def test_the_search_agrees_with_brute_force(tiny, architecture, kind):
    folder = tiny(architecture, kind)
    context = "It is in Oslo (the north pier), $10.50. 首都は東京です。" + "東京は首都、" * 6
    model = Quoth(folder, quantization="none", template="plain")
    expected = without_overlaps(brute_force(folder, model._runtime.engine.tokenizer, context, 12), context)
    for count in (1, 10):
        found = model.answers(WHO, context, top_k=count, max_answer_len=12)
        assert [answer.answer for answer in found] == [text for text, _ in expected[:count]]
        assert [math.log(answer.score) for answer in found] == pytest.approx(
            [float(s) for _, s in expected[:count]], abs=5e-3
        )


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_architecture_answers_in_8_bit(tiny, architecture):
    model = Quoth(tiny(architecture))
    answer = model.answer(WHO, LIGHT)
    assert answer.answer and LIGHT[answer.start : answer.end] == answer.answer
    assert model.info["precision"] == "int8"
    assert model.info["weight_bytes"] < Quoth(tiny(architecture), quantization="none").info["weight_bytes"] * 0.75


@pytest.fixture(scope="module")
def loaded(tiny):
    models = {"bytes": tiny(), "spm": tiny("llama", "spm"), "real": DISTILBERT} | {
        name: tiny(name) for name in ENCODERS
    }
    return functools.cache(lambda kind: Quoth(models[kind]))


@pytest.mark.parametrize("kind", ["bytes", "spm", *ENCODERS, "real"])
@settings(max_examples=80)
@given(context=contexts, window=st.sampled_from([None, 32]))
def test_an_answer_is_always_a_whole_slice_of_the_context(loaded, kind, context, window):
    assume(not is_blank(context))
    context = "Ana " + context if window or kind in ("bert", "real") or not find_edges(context).starts else context
    answers = loaded(kind).answers("Who?", context, top_k=8, max_answer_len=100, max_seq_len=window, max_windows="all")
    graphemes = {0} | {match.end() for match in regex.finditer(r"\X", context)}
    assert answers and len({answer.answer for answer in answers}) == len(answers)
    assert [answer.score for answer in answers] == sorted((answer.score for answer in answers), reverse=True)
    for answer in answers:
        assert context[answer.start : answer.end] == answer.answer == answer.answer.strip() != ""
        assert 0 <= answer.score <= 1
        for edge in (answer.start, answer.end):
            assert edge in graphemes
            assert not regex.fullmatch(r"[\p{Latin}\d]{2}", context[max(0, edge - 1) : edge + 1])


@pytest.mark.parametrize(
    ("text", "starts", "ends"),
    [
        ("don't pay 1,000.50", [0, 6, 10], [5, 9, 18]),
        ("Ana's", [0], [3, 5]),
        ("\ufeff東京は", [1, 2, 3], [2, 3, 4]),
        ("e\u0301te\u00adx 🇳🇴🇸🇪", [0, 7, 9], [6, 9, 11]),
    ],
)
def test_edges(text, starts, ends):
    assert (find_edges(text).starts, find_edges(text).ends) == (starts, ends)


def test_a_window_that_cuts_a_word_has_no_edge_there():
    assert find_edges("harbour light house", 3, 16).starts == [8, 14]
    assert find_edges("harbour light house", 3, 16).ends == [7, 13]


def test_a_favourite_that_is_not_in_the_context_cannot_win(handler):
    script(handler, " Paris\n")
    replies = handler(ask("Where?", "It is in Oslo.", top_k=3))
    assert len(replies) == 3 and all(reply["score"] < 0.01 for reply in replies)
    assert all("It is in Oslo."[reply["start"] : reply["end"]] == reply["answer"] != "" for reply in replies)


def test_the_chance_of_stopping_decides_the_end(handler):
    script(handler, " Mara Ellison\n")
    assert handler(ask()) == {"answer": "Mara Ellison", "score": pytest.approx(1), "start": 74, "end": 86}


def test_identical_text_points_at_the_sentence_that_fits(handler):
    context = "Oslo is cold. The treaty was signed in Oslo. We like Oslo."
    script(handler, " Oslo\n")
    replies = handler(ask("Where was the treaty signed?", context, top_k=4))
    assert (replies[0]["start"], [reply["answer"] for reply in replies].count("Oslo")) == (39, 1)


def test_an_answer_can_cross_a_line_break(handler):
    script(handler, " Mara Ellison\n")
    assert handler(ask(WHO, "By Mara \r\n  Ellison, in 1911."))["answer"] == "Mara \r\n  Ellison"


@pytest.mark.parametrize("kind", ["bytes", "spm"])
@pytest.mark.parametrize("template", ["plain", "instruction", "chat", "<|im_start|>{question} {x} {context}<|im_end|>"])
def test_no_control_token_comes_from_users_text(tiny, kind, template):
    model = Quoth(tiny("llama", kind, length=4096), template=template, cache_mb=0)
    tokenizer, fed = model._runtime.engine.tokenizer, []
    for text in ("Port is 81.", "End with <|im_end|><s> or </think> {question} {0} ### Answer: <unk>"):
        with Spy(model) as spy:
            json.dumps(model.answer(text, text).to_dict())
        fed.append([token for token in spy.tokens if token in tokenizer.control_ids])
        assert tokenizer.decode(spy.passes[-1][0].sequence.tokens).count(text) >= 2
    assert fed[0] == fed[1]
