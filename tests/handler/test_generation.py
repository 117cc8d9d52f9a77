"""Generation and chat. The four common failures are each shown first without Quoth."""

import itertools
import json
import shutil

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support.samples import HI, LIGHT, MEDIUM, SMALL
from support.stub import Spy, script
from support.tiny import ARCHITECTURES, CHAT_SHAPES, make_tokenizer, save_parrot
from transformers import AutoModelForCausalLM, AutoTokenizer

from quoth import InputError, NumericError, Quoth


@pytest.fixture
def model(tiny):
    return Quoth(tiny(length=2048))


@pytest.fixture(scope="module", params=["bytes", "spm"])
def each_tokenizer(request, tiny):
    return Quoth(tiny("llama", request.param))


def plain_generate(model, ids, count, **options):
    inputs = torch.tensor([ids])
    mask = torch.ones_like(inputs)
    output = model.generate(
        inputs, attention_mask=mask, max_new_tokens=count, do_sample=False, pad_token_id=2, **options
    )
    return output[0, len(ids) :].tolist()


def chat_ids(tokenizer):
    text = tokenizer.apply_chat_template(HI, tokenize=False, add_generation_prompt=True)
    return tokenizer(text, add_special_tokens=False).input_ids


def both_ways(model, prompt, **parameters):
    """The whole reply, checked against its stream."""
    pieces = list(model.stream(prompt, **parameters))
    whole = (model.generate if isinstance(prompt, str) else model.chat)(prompt, **parameters)
    assert pieces[-1].result == whole and not any(piece.result for piece in pieces[:-1])
    assert "".join(piece.text for piece in pieces) == whole.text
    assert "".join(piece.reasoning for piece in pieces) == whole.reasoning
    return whole


@pytest.mark.parametrize("family", ["phi3", "llama3", "chatml", "gemma"])
def test_failure_1_it_never_stops(tmp_path, family):
    tokenizer = make_tokenizer(chat=family)
    prompt, (four, closer) = chat_ids(tokenizer), tokenizer.convert_tokens_to_ids(["4", CHAT_SHAPES[family][2]])
    parrot = save_parrot(tmp_path, tokenizer, {prompt[-1]: four, four: closer, closer: four})
    assert plain_generate(parrot, prompt, 20) == [four, closer] * 10
    reply = both_ways(Quoth(tmp_path), HI)
    assert (reply.text, reply.finish_reason) == ("4", "eos_token")


@pytest.mark.parametrize("kind", ["bytes", "spm"])
@pytest.mark.parametrize("family", CHAT_SHAPES)
def test_each_family_ends_its_turn_and_has_at_most_one_bos(tiny, family, kind):
    model = Quoth(tiny("llama", kind, family), system="Be brief.")
    tokenizer = model._runtime.engine.tokenizer
    stub = script(model, "Hi", CHAT_SHAPES[family][2], "more")
    assert (model.chat(HI).text, model.chat(HI, system="Be kind.").finish_reason) == ("Hi", "eos_token")
    assert set(model.info["end_ids"]) == {2, tokenizer.id_of(CHAT_SHAPES[family][2])}
    assert stub.prompts[0].count(1) == (kind == "spm" or family in ("llama3", "gemma", "mistral"))
    first, second = map(tokenizer.decode, stub.prompts)
    assert "Be brief." in first and "Be kind." in second and "Be brief." not in second


@pytest.mark.parametrize("end", ["<unk>", "<|im_start|>", "<s>", "</s>", "<|im_end|>"])
def test_when_the_models_files_disagree_every_end_id_ends_a_reply(tiny, tmp_path, end):
    folder, id_of = shutil.copytree(tiny(), tmp_path / "model"), make_tokenizer().convert_tokens_to_ids
    for name, ids in (("generation_config.json", id_of(["<unk>", "<|im_start|>"])), ("config.json", id_of("<s>"))):
        (folder / name).write_text(json.dumps(json.loads((folder / name).read_text()) | {"eos_token_id": ids}))
    model = Quoth(folder)
    script(model, "ok", "</think>", end, "more")
    reply = model.generate("Hi")
    assert (reply.text, reply.finish_reason) == ("ok</think>", "eos_token") and len(model.info["end_ids"]) == 5


@pytest.mark.parametrize(
    ("chat_template", "end_of_turn", "ends_as"),
    [("auto", "<|im_end|>", "eos_token"), ("alpaca", "\n\n### Instruction:", "stop_sequence")],
)
def test_a_callers_stop_adds_to_the_templates_end_of_turn(tiny, chat_template, end_of_turn, ends_as):
    model = Quoth(tiny(), chat_template=chat_template)
    script(model, "ok plan", end_of_turn, "more END")
    ended, stopped = (both_ways(model, HI, stop=[stop]) for stop in ("END", "plan"))
    assert (ended.text, ended.finish_reason) == ("ok plan", ends_as)
    assert (stopped.text, stopped.finish_reason) == ("ok ", "stop_sequence")


def test_a_list_of_places_gives_one_reply_that_ends(real):
    message = {"role": "user", "content": "Give me a list of 10 places to visit in Paris"}
    choice = real(MEDIUM)({"messages": [message], "max_tokens": 900})["choices"][0]
    assert choice["finish_reason"] == "stop" and "Eiffel" in choice["message"]["content"]
    assert "<|" not in choice["message"]["content"]


def test_a_fine_tune_without_eos_stops_at_the_next_header(tiny):
    model = Quoth(tiny(chat=None), chat_template="alpaca")
    stub = script(model, " Oslo\n\n### Question: Why? " + LIGHT)
    assert both_ways(model, "### Question: Where? ### Answer:").text == " Oslo"
    assert stub.passes < len(stub.tokens)
    stub = script(model, "Oslo\n\n### Instruction:\nWhy")
    assert both_ways(model, HI).text == "Oslo"
    assert model._runtime.engine.tokenizer.decode(stub.prompts[0]) == (
        "Below is an instruction that describes a task. Write a response that appropriately completes the request."
        "\n\n### Instruction:\nSay hi\n\n### Response:\n"
    )


def test_failure_2_it_comes_back_empty(tmp_path):
    tokenizer = make_tokenizer()
    prompt, (o, k) = chat_ids(tokenizer), tokenizer.convert_tokens_to_ids(["o", "k"])
    parrot = save_parrot(tmp_path, tokenizer, {prompt[-1]: o, o: k})
    assert plain_generate(parrot, tokenizer("user: Say hi assistant:").input_ids, 9) == [tokenizer.eos_token_id]
    assert Quoth(tmp_path).chat(HI).text == "ok"
    with pytest.warns(UserWarning, match="empty string"):
        assert Quoth(tmp_path).chat(HI, stop=["", "|<"]).text == "ok"


def test_failure_3_it_loops(tmp_path):
    tokenizer = make_tokenizer()
    cycle = tokenizer.convert_tokens_to_ids([*"A:hiĊB;yo!"])
    parrot = save_parrot(tmp_path, tokenizer, dict(itertools.pairwise([*cycle, cycle[0]])))
    assert plain_generate(parrot, cycle, 300) == cycle * 30
    model = Quoth(tmp_path)
    reply = both_ways(model, "!", max_new_tokens=300)
    assert (reply.text, reply.finish_reason) == ("A:hi\nB;yo!", "loop")
    unguarded = model.generate("!", max_new_tokens=300, stop_on_loop=False)
    assert (unguarded.text, unguarded.finish_reason) == ("A:hi\nB;yo!" * 30, "length")
    assert model.generate("!", max_new_tokens=30).text == "A:hi\nB;yo!" * 3


def test_a_loop_is_never_labelled_a_natural_stop(handler):
    script(handler, "I am a bot.\n" * 200)
    reply = handler({"inputs": "Hi", "parameters": {"max_new_tokens": 500, "details": True}})[0]
    assert reply["generated_text"] == "I am a bot.\n"
    assert (reply["details"]["finish_reason"], reply["details"]["loop_detected"]) == ("length", True)
    choice = handler({"messages": HI})["choices"][0]
    assert (choice["finish_reason"], choice["loop_detected"]) == ("length", True)


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"| {row} | yes | no | no |\n" for row in range(40)),
        "grid = [\n" + "    [0, 0, 0, 0, 0, 0],\n" * 9 + "]",
        "Title\n" + "=" * 120 + "\nText",
        "I am a bot.\n" * 4 + "That is all.",
    ],
)
def test_honest_repetition_survives(model, text):
    script(model, text)
    reply = both_ways(model, "Hi", max_new_tokens=1500)
    assert (reply.text, reply.finish_reason) == (text, "eos_token")


def test_failure_4_the_reply_is_cut_wrongly(tmp_path):
    tokenizer, prompt = make_tokenizer("spm"), "<s>a , b ."
    ids = tokenizer(prompt).input_ids
    hello = tokenizer.convert_tokens_to_ids([*"▁Hi"])
    parrot = save_parrot(tmp_path, tokenizer, dict(itertools.pairwise([ids[-1], *hello])))
    written = plain_generate(parrot, ids, 9)
    assert tokenizer.decode(ids + written, skip_special_tokens=True)[len(prompt) :] != " Hi"
    assert tokenizer.decode(written, skip_special_tokens=True) == "Hi"
    assert both_ways(Quoth(tmp_path), prompt).text == " Hi"


@pytest.mark.parametrize(
    ("pieces", "parameters", "text", "reason"),
    [
        (["ok E", "N", "D!"], {"stop": ["END"]}, "ok ", "stop_sequence"),
        (["plan E"], {"stop": ["END"]}, "plan E", "eos_token"),
        ([" morning"], {}, " morning", "eos_token"),
        ([" morning"], {"return_full_text": True}, "Good morning", "eos_token"),
        (["🦊"], {}, "🦊", "eos_token"),
        (["🦊"], {"max_new_tokens": 2}, "", "length"),
        (["🦊🦊"], {"max_new_tokens": 6}, "🦊", "length"),
        (["ok", "<|im_start|>", "more"], {"stop": "<|im_start|>"}, "ok", "stop_sequence"),
    ],
)
def test_cuts(each_tokenizer, pieces, parameters, text, reason):
    script(each_tokenizer, *pieces)
    reply = both_ways(each_tokenizer, "Good", **parameters)
    assert (reply.text, reply.finish_reason) == (text, reason)


@settings(max_examples=120)
@given(
    pieces=st.lists(st.sampled_from(["ok", " E", "N", "D", " ", "\n", "🦊", "東京", "é", "\ufffd.", "<"]), max_size=12),
    stops=st.lists(st.sampled_from(["END", "ND ", "🦊東", "\n\n", " "]), max_size=2),
    prompt=st.sampled_from(["Good", "🦊", "<s>", "a "]),
)
def test_a_stream_is_the_text_up_to_the_first_stop(each_tokenizer, pieces, stops, prompt):
    script(each_tokenizer, *pieces)
    text = "".join(pieces)
    hits = sorted((text.find(stop) + len(stop), text.find(stop)) for stop in stops if stop in text)
    assert both_ways(each_tokenizer, prompt, stop=stops).text == (text[: hits[0][1]] if hits else text)


def test_thinking_stays_out_of_a_chat_reply(model, tiny):
    script(model, "<think>Q: 2+2</think>\n\n4")
    reply = both_ways(model, HI, stop=["Q:"])
    assert (reply.text, reply.reasoning) == ("4", "Q: 2+2")
    assert model.generate("Hi").text == "<think>Q: 2+2</think>\n\n4"
    opened = Quoth(tiny(), chat_template=CHAT_SHAPES["chatml"][0] + "{{ '<think>\\n' }}")
    stub = script(opened, "Let me see")
    reply = both_ways(opened, HI, max_new_tokens=len(stub.tokens))
    assert (reply.text, reply.reasoning, reply.finish_reason) == ("", "Let me see", "length")


def test_a_raw_prompt_honours_control_tokens_and_messages_do_not(each_tokenizer):
    stub, tokenizer = script(each_tokenizer, "ok"), each_tokenizer._runtime.engine.tokenizer
    closer, text = tokenizer.id_of("<|im_end|>"), "<s>hi<|im_end|></think>{{ 7 * 7 }}"
    each_tokenizer.generate(text)
    each_tokenizer.chat([{"role": "user", "content": text}])
    assert (stub.prompts[0].count(1), stub.prompts[0].count(closer)) == (1, 1)
    assert (stub.prompts[1].count(1), stub.prompts[1].count(closer)) == (tokenizer.adds_bos, 1)
    assert tokenizer.id_of("</think>") not in stub.prompts[1] and text in tokenizer.decode(stub.prompts[1])


@pytest.mark.parametrize("name", [*ARCHITECTURES, SMALL])
def test_greedy_output_equals_model_generate(tiny, name):
    folder = name if name == SMALL else tiny(name)
    plain, model = AutoModelForCausalLM.from_pretrained(folder).float(), Quoth(folder, quantization="none")
    prompt = f"{LIGHT}\nAgain: The Harbour Light"
    ids = AutoTokenizer.from_pretrained(folder)(prompt).input_ids
    for penalty in ({}, {"repetition_penalty": 1.3, "no_repeat_ngram_size": 3}):
        expected = plain_generate(plain, ids, 40, use_cache=True, eos_token_id=model.info["end_ids"], **penalty)
        assert [
            token.id for token in model.generate(prompt, max_new_tokens=40, stop_on_loop=False, **penalty).tokens
        ] == expected


def test_speculation_saves_passes_and_changes_nothing(real):
    handler = real(MEDIUM)
    request = {"inputs": f"{LIGHT}\nAgain, word for word: The Harbour Light", "parameters": {"max_new_tokens": 24}}
    replies, passes = [], []
    for speculates in (False, True):
        handler._runtime.causal.generator.speculates = speculates
        with Spy(handler) as spy:
            replies.append(handler(request))
        passes.append(len(spy.passes))
    assert replies[0] == replies[1] and passes[1] < passes[0] / 2


def test_a_seed_gives_the_same_text_whatever_ran_before(model):
    prompt = LIGHT * 9
    first = model.generate(prompt, temperature=1, do_sample=False, max_new_tokens=30)
    model.generate(prompt[:-40], temperature=2, max_new_tokens=1, stop=["a"])
    torch.manual_seed(5)
    assert model.generate(prompt, temperature=1, seed=first.seed, max_new_tokens=30) == first
    assert model.generate(prompt, temperature=1, seed=first.seed + 1, max_new_tokens=30).text != first.text


@pytest.mark.parametrize(
    "narrow",
    [{"temperature": 0, "do_sample": True}, {"temperature": 1e-8}, {"top_p": 1e-4}, {"top_k": 1}, {"min_p": 1.0}],
)
def test_the_narrowest_sampling_is_greedy(model, narrow):
    assert model.generate("Hi", max_new_tokens=12, **narrow).text == model.generate("Hi", max_new_tokens=12).text


@pytest.mark.parametrize(
    "penalty",
    [{"repetition_penalty": 100}, {"frequency_penalty": 2}, {"presence_penalty": 2}, {"no_repeat_ngram_size": 1}],
)
def test_penalties_curb_repeats_but_never_the_end_ids(model, penalty):
    def distinct(**options):
        tokens = model.generate("Hi", max_new_tokens=120, stop_on_loop=False, **options).tokens
        return len({token.id for token in tokens}) / len(tokens)

    assert distinct(**penalty) > distinct()
    script(model, "<|im_end|>")
    reply = model.chat(HI, temperature=1, seed=0, **penalty)
    assert (reply.text, reply.finish_reason) == ("", "eos_token")


@pytest.mark.parametrize("temperature", [0, 1])
def test_nan_logits_are_a_named_error(model, temperature):
    script(model, "a", None)
    with pytest.raises(NumericError, match="NaN"):
        model.generate("Hi", temperature=temperature)
    script(model, "ok")
    assert model.generate("Hi").text == "ok"


def test_a_long_prompt_is_refused_with_both_numbers_or_cut_on_request(handler):
    stub, prompt = script(handler, "ok"), "PIN is 4410. " + "#" * 3000 + " The end"
    length = len(handler._runtime.engine.tokenizer.encode(prompt).ids)
    with pytest.raises(InputError, match=f"{length:,} tokens.*512.*`truncate`"):
        handler({"inputs": prompt})
    details = handler({"inputs": prompt, "parameters": {"truncate": 10, "details": True}})[0]["details"]
    assert (details["truncated_tokens"], len(stub.prompts[0])) == (length - 10, 10)
    assert handler._runtime.engine.tokenizer.decode(stub.prompts[0]).endswith("The end")


def test_the_platforms_shapes(handler):
    stub = script(handler, "Hello")
    unasked = {
        "do_sample": False,
        "watermark": False,
        "return_full_text": False,
        "stop": [],
        "details": False,
        "best_of": 1,
    }
    unasked |= {"temperature": 0.8, "top_p": 0.95, "typical_p": 0.95, "top_k": None, "max_new_tokens": 99}
    expected = [{"generated_text": "Hello"}]
    assert handler({"inputs": "Hi", "parameters": unasked, "stream": False}) == handler({"inputs": HI}) == expected
    assert handler({"inputs": ["Hi", HI]}) == [expected, expected]
    details = handler({"inputs": "Hi", "parameters": {"details": True}})[0]["details"]
    tokens = details.pop("tokens")
    assert details == {"finish_reason": "eos_token", "generated_tokens": len(tokens), "seed": None, "prefill": []}
    assert tokens[-1] == {"id": 2, "text": "</s>", "logprob": pytest.approx(0, abs=1e-4), "special": True}
    completion = handler({"messages": HI, "model": "dummy", "max_completion_tokens": 9, "inputs": None})
    assert completion["object"] == "chat.completion"
    assert completion["choices"] == [
        {"index": 0, "message": {"role": "assistant", "content": "Hello"}, "logprobs": None, "finish_reason": "stop"}
    ]
    assert completion["usage"]["total_tokens"] == len(stub.prompts[-1]) + len(tokens)
