"""Tiny encoders against their plain models."""

import collections

import pytest
import torch
from support.samples import LIGHT, WHO, ask
from support.stub import Spy
from support.tiny import ENCODERS
from transformers import AutoModelForQuestionAnswering, AutoTokenizer

from handler import EndpointHandler
from quoth import OutOfMemoryError, Quoth
from quoth.text.normalizing import model_text_of
from quoth.text.whole import make_whole

FEE = "It is in Oslo. The fee is 9 euros"


def plain_spans(folder, context):
    """Each text's probability, from the 64 likeliest pairs of tokens, and the logit of the whole context."""
    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModelForQuestionAnswering.from_pretrained(folder)
    pair = tokenizer(WHO, context, return_offsets_mapping=True, return_token_type_ids=True, return_tensors="pt")
    offsets = pair.pop("offset_mapping")[0].tolist()
    inside = [index for index, side in enumerate(pair.sequence_ids()) if side == 1]
    with torch.no_grad():
        output = model(**pair)
    logits = torch.cat([output.start_logits, output.end_logits])
    starts, ends = logits[:, [0, *inside]].softmax(1)[:, 1:].tolist()
    pairs = [
        (starts[first] * ends[last], offsets[inside[first]][0], offsets[inside[last]][1])
        for first in range(len(inside))
        for last in range(first, len(inside))
    ]
    spans = collections.Counter()
    for probability, start, end in sorted(pairs, reverse=True)[:64]:
        if any(map(str.isalnum, context[start:end])):
            spans[context[slice(*make_whole(model_text_of(context), start, end))]] += probability
    return spans, logits[:, inside].logsumexp(1).sum()


def agrees(model, expected, **texts):
    """The likeliest span comes first, and each runner-up from among those pairs has its own probability."""
    found = model.answers(WHO, top_k=10, align_to_words=False, **texts)
    known = [(answer.answer, pytest.approx(answer.score, rel=1e-3)) for answer in found if answer.answer in expected]
    return known[0] == expected.most_common(1)[0] and known == [(text, expected[text]) for text, _ in known]


@pytest.mark.parametrize("architecture", ENCODERS)
def test_an_encoder_gives_the_plain_models_spans_and_probabilities(tiny, architecture):
    expected, _ = plain_spans(tiny(architecture), LIGHT)
    assert agrees(Quoth(tiny(architecture), quantization="none"), expected, context=LIGHT)


@pytest.mark.parametrize("architecture", ENCODERS)
def test_documents_share_one_unit_of_probability_by_their_logits(tiny, architecture):
    each, logits = zip(*(plain_spans(tiny(architecture), text) for text in (LIGHT, FEE)), strict=True)
    expected = collections.Counter()
    for spans, weight in zip(each, torch.stack(logits).softmax(0).tolist(), strict=True):
        expected.update({text: weight * probability for text, probability in spans.items()})
    for text in each[0].keys() ^ each[1].keys():
        if text in LIGHT and text in FEE:  # the other document may add it as a runner-up from beyond those pairs
            del expected[text]
    model = Quoth(tiny(architecture), quantization="none")
    assert agrees(model, expected, documents=[LIGHT, FEE])
    assert {answer.document for answer in model.answers(WHO, documents=[LIGHT, FEE], top_k=10)} == {0, 1}


@pytest.mark.parametrize("architecture", ENCODERS)
def test_8_bit_follows_the_plain_model(tiny, architecture):
    model, (expected, _) = Quoth(tiny(architecture)), plain_spans(tiny(architecture), LIGHT)
    found = model.answer(WHO, LIGHT, align_to_words=False)
    assert [found.score] * 2 == pytest.approx([expected[found.answer], max(expected.values())], rel=0.2)
    assert (model.info["kind"], model.info["precision"]) == ("encoder", "int8")
    assert model.info["weight_bytes"] < 0.75 * Quoth(tiny(architecture), quantization="none").info["weight_bytes"]


def test_an_encoders_passes_go_through_the_engine(tiny):
    handler = EndpointHandler(tiny("bert"))
    with Spy(handler, [torch.OutOfMemoryError()]) as spy:
        with pytest.raises(OutOfMemoryError):
            handler(ask())
        handler({"questions": [WHO, "Why?"], "documents": [LIGHT, FEE]})
    assert [len(batch) for batch in spy.passes] == [4]
