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
        (starts[first] * ends[last], context[offsets[inside[first]][0] : offsets[inside[last]][1]].strip())
        for first in range(len(inside))
        for last in range(first, len(inside))
    ]
    spans = collections.Counter()
    for probability, text in sorted(pairs, reverse=True)[:64]:
        spans[text] += probability
    return spans, logits[:, inside].logsumexp(1).sum()


def answers(model, count, **texts):
    found = model.answers(WHO, top_k=count, align_to_words=False, **texts)
    return [(answer.answer, pytest.approx(answer.score, rel=1e-3)) for answer in found]


@pytest.mark.parametrize("architecture", ENCODERS)
def test_an_encoder_gives_the_plain_models_spans_and_probabilities(tiny, architecture):
    expected, _ = plain_spans(tiny(architecture), LIGHT)
    assert answers(Quoth(tiny(architecture), quantization="none"), 10, context=LIGHT) == expected.most_common(10)


@pytest.mark.parametrize("architecture", ENCODERS)
def test_documents_share_one_unit_of_probability_by_their_logits(tiny, architecture):
    each, logits = zip(*(plain_spans(tiny(architecture), text) for text in (LIGHT, FEE)), strict=True)
    expected = collections.Counter()
    for spans, weight in zip(each, torch.stack(logits).softmax(0).tolist(), strict=True):
        expected.update({text: weight * probability for text, probability in spans.items()})
    model = Quoth(tiny(architecture), quantization="none")
    assert answers(model, 40, documents=[LIGHT, FEE]) == expected.most_common(40)


@pytest.mark.parametrize("architecture", ENCODERS)
def test_8_bit_follows_the_plain_model(tiny, architecture):
    model, (expected, _) = Quoth(tiny(architecture)), plain_spans(tiny(architecture), LIGHT)
    found = model.answers(WHO, LIGHT, top_k=5, align_to_words=False)
    assert [answer.score for answer in found] == pytest.approx([expected[answer.answer] for answer in found], rel=0.2)
    assert found[0].score == pytest.approx(max(expected.values()), rel=0.2)
    assert (model.info["kind"], model.info["precision"]) == ("encoder", "int8")
    assert model.info["weight_bytes"] < 0.75 * Quoth(tiny(architecture), quantization="none").info["weight_bytes"]


def test_an_encoders_passes_go_through_the_engine(tiny):
    handler = EndpointHandler(tiny("bert"))
    with Spy(handler, [torch.OutOfMemoryError()]) as spy:
        with pytest.raises(OutOfMemoryError):
            handler(ask())
        handler({"questions": [WHO, "Why?"], "documents": [LIGHT, FEE]})
    assert len(spy.passes) == 4
