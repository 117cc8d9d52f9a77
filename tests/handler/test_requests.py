"""The shapes that the handler takes and gives, and what it says about bad ones."""

import copy
import gc
import json
import math
import shutil
import subprocess
import sys
import weakref

import pytest
import torch
from support.samples import HI, LIGHT, ROOT, WHO, ask
from support.stub import Spy, script
from support.tiny import write_settings

import quoth
from handler import EndpointHandler


@pytest.mark.parametrize("inputs", [{}, {"inputs": None}, {"inputs": ""}, {"inputs": "anything"}])
def test_question_and_context_may_stand_at_the_top(handler, inputs):
    request = {**inputs, "question": WHO, "context": LIGHT, "temp": None, "max_tokens": 5}
    assert handler(request) == handler(ask())


def test_the_request_is_unchanged_and_nothing_carries_over(handler):
    requests = [ask(), ask(top_k=3, max_answer_len=2), ask(mode="generate", temp=2, stop=["a"]), {"messages": HI}]
    before, first = copy.deepcopy(requests), handler(ask())
    json.dumps([handler(request) for request in requests], allow_nan=False)
    assert requests == before
    assert handler(ask()) == first
    assert set(first) == {"answer", "score", "start", "end"}


def test_top_k_gives_a_list_even_of_one(handler):
    assert [reply["answer"] for reply in handler(ask(WHO, "Oslo", top_k=3))] == ["Oslo"]


def test_reply_text_is_the_bare_answer(handler):
    assert handler(ask(reply="text")) == handler(ask())["answer"]


def test_a_bad_item_does_not_stop_a_batch(handler):
    good = ask()["inputs"]
    replies = handler({"inputs": [good, {"question": WHO, "context": "  "}, 7, {**good, "question": None}, good]})
    assert replies[0] == replies[4] == handler(ask())
    for reply, field in zip(replies[1:4], ("context", "inputs", "question"), strict=True):
        assert list(reply) == ["error"] and f"`{field}`" in reply["error"]


@pytest.mark.parametrize(
    ("request_", "named"),
    [
        ([], "JSON object"),
        ({}, "`inputs` is missing"),
        ({"inputs": []}, "`inputs`"),
        ({"inputs": " "}, "`inputs` is blank"),
        ({"inputs": {"question": WHO}}, "`context` is missing"),
        ({"inputs": {"question": WHO, "contxt": LIGHT}}, "`context`"),
        ({**ask(), "top_k": 2}, "parameters"),
        ({**ask(), "question": "Why?"}, "`question`"),
        ({**ask(), "parameters": [1]}, "`parameters`"),
        ({**ask(temperature=1), "temp": 2}, "`temperature` is given twice"),
        ({"inputs": [ask()["inputs"]], "parameters": {"top_k": 0}}, "`top_k`"),
        (ask(context=""), "`context` is blank"),
        (ask(context="\ufeff \n"), "`context` is blank"),
        (ask(context=5), "`context` must be a string"),
        (ask(context="a\ud83d"), "`context` has a lone surrogate"),
        (ask(question=["a"]), "`questions`"),
        (ask(question="why " * 400), "`max_question_len`"),
        (ask(context="Zyxwvutsrq", max_answer_len=1), "`max_answer_len`"),
        (ask(topk=2), "`top_k`"),
        (ask(top_k=True), "`top_k`"),
        (ask(top_k="2"), "`top_k`"),
        (ask(top_k=10**400), "`top_k`"),
        (ask(top_k=2, reply="text"), "`top_k`"),
        (ask(top_k=2, mode="generate"), "`top_k`"),
        (ask(mode="spam"), "`mode`"),
        (ask(temp=math.nan), "`temp`"),
        (ask(temperature=-1), "`temperature`"),
        (ask(temperature=math.inf), "`temperature`"),
        (ask(top_p=0.5), "`top_p`"),
        (ask(mode="generate", max_tokens=9000), "`max_new_tokens`"),
        (ask(max_seq_len=9000), "`max_seq_len`"),
        (ask(max_seq_len=64, doc_stride=64), "`doc_stride`"),
        (ask(max_windows=0), "`max_windows`"),
        (ask(min_score=0.5, handle_impossible_answer=False), "`min_score`"),
        ({"inputs": "Hi", "stream": True}, "`stream`"),
        ({"messages": HI, "stream": True}, "`stream`"),
        ({"inputs": "Hi", "parameters": {"best_of": 2}}, "`best_of`"),
        ({"inputs": "Hi", "parameters": {"watermark": True}}, "`watermark`"),
        ({"inputs": "Hi", "parameters": {"grammar": {"type": "regex"}}}, "`grammar`"),
        ({"inputs": "Hi", "parameters": {"stop": [1]}}, "`stop[0]`"),
        ({"inputs": "Hi", "parameters": {"system": "Be kind"}}, "`system`"),
        ({"messages": HI, "tools": [{"type": "function"}]}, "`tools`"),
        ({"messages": HI, "n": 2}, "`n`"),
        ({"messages": [{"role": "robot", "content": "Hi"}]}, "`messages[0].role`"),
        ({"inputs": [{"role": "user"}]}, "`inputs[0].content`"),
        ({"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}, "`messages[0].content[0]`"),
    ],
)
def test_bad_input_names_its_field_and_the_next_request_works(handler, request_, named):
    with pytest.raises(quoth.InputError) as raised:
        handler(request_)
    assert isinstance(raised.value, ValueError) and named in str(raised.value)
    assert handler(ask())["answer"]


def test_generate_mode_gives_the_new_tokens_and_their_place(handler):
    script(handler, " Mara Ellison")
    expected = {"answer": "Mara Ellison", "score": pytest.approx(1), "start": 74, "end": 86}
    assert handler(ask(mode="generate")) == {**expected, "finish_reason": "eos_token"}
    script(handler, " Oslo\nQuestion: Why")
    expected |= {"answer": "Oslo", "start": -1, "end": -1}
    assert handler(ask(mode="generate")) == {**expected, "finish_reason": "stop_sequence"}


@pytest.mark.parametrize(
    ("documents", "options", "place"),
    [
        (["The party sells art."], {}, (0, 16, 19)),
        (["The party sells art."], {"align_to_words": False}, (0, 5, 8)),
        (["The party sells it."], {}, (0, -1, -1)),
        (["What does the party sell?", "Cats.", "Mostly art."], {"max_windows": 1}, (2, 7, 10)),
        (["It has art.", "What does the party sell? It sells art."], {"max_windows": 1}, (1, 35, 38)),
        (["party " * 9000 + "art"], {"max_windows": 1}, (0, 54_000, 54_003)),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_written_answer_points_at_a_whole_word_in_whichever_document(handler, documents, options, place):
    script(handler, " art")
    inputs = {"question": "What does the party sell?", "documents": documents}
    reply = handler({"inputs": inputs, "parameters": {"mode": "generate", **options}})
    assert (reply["answer"], reply["document"], reply["start"], reply["end"]) == ("art", *place)


def test_settings_that_disagree_about_no_answer_say_which_wins(tiny, tmp_path, caplog):
    EndpointHandler(write_settings(tmp_path, model=tiny(), parameters={"min_score": 1}))
    assert "wins" not in caplog.text
    parameters = {"min_score": 1, "handle_impossible_answer": False}
    handler = EndpointHandler(write_settings(tmp_path, model=tiny(), parameters=parameters))
    assert "`min_score` wins" in caplog.text and handler(ask())["answer"] == ""


def test_generate_mode_scores_by_the_probability_of_its_tokens(tiny):
    model = quoth.Quoth(tiny(), template="plain")
    written = model.generate(f"Passage: {LIGHT}\nQuestion: {WHO}\nAnswer:", max_new_tokens=1)
    answer = model.answer(WHO, LIGHT, mode="generate", max_new_tokens=1)
    assert (answer.answer, answer.finish_reason) == (written.text.strip(), "length")
    assert answer.score == pytest.approx(math.exp(written.tokens[0].logprob), rel=0.2)


@pytest.mark.parametrize("temperature", [0, None, 5e-324, 1e-8, 1e-4, 1e6])
def test_no_accepted_temperature_gives_nan(handler, temperature):
    assert 0 <= handler(ask(mode="generate", temperature=temperature, max_tokens=4))["score"] <= 1


@pytest.mark.parametrize("kind", ["bytes", "spm"])
def test_an_existing_app_gets_its_bare_string(tiny, tmp_path, kind):
    shutil.copytree(tiny("llama", kind), tmp_path, dirs_exist_ok=True)
    shutil.copy(ROOT / "quoth/presets/instruction.quoth.json", tmp_path / "quoth.json")
    handler = EndpointHandler(str(tmp_path))
    stub = script(handler, " It is\nin Oslo\n\n### Question: Why")
    request = {"inputs": "", "question": "Where  is it?", "context": "In\r\n Oslo.", "temp": 0.1, "max_tokens": 100}
    assert handler(request) == "It is\nin Oslo"
    tokenizer = handler._runtime.engine.tokenizer
    assert stub.prompts[0][0] == tokenizer.bos_id
    assert tokenizer.decode(stub.prompts[0][1:]) == (
        "### Instruction: Use the provided context followed by a question to answer it. "
        "### Context: In Oslo. ### Question: Where is it? ### Answer:"
    )
    assert stub.passes < len(stub.tokens) + 2


def test_defaults_reach_the_task_that_they_are_for(tiny, tmp_path):
    defaults = {"top_k": 2, "max_tokens": 3, "details": True, "generation": {"top_k": 1}}
    handler = EndpointHandler(write_settings(tmp_path, model=tiny(), parameters=defaults))
    assert len(handler(ask())) == 2
    assert isinstance(handler(ask(top_k=1)), dict)
    assert handler({"inputs": "Hi"})[0]["details"]["generated_tokens"] == 3


def test_running_out_of_memory_fails_one_request(handler):
    with Spy(handler, [torch.OutOfMemoryError("CUDA out of memory")]):
        with pytest.raises(quoth.OutOfMemoryError, match="Send less"):
            handler(ask())
        assert handler(ask())["answer"]


@pytest.mark.parametrize("request_", [ask(), {"inputs": "Hi"}, {"inputs": ["Hi", "Oslo"]}])
def test_a_pass_that_ran_out_of_memory_leaves_no_tensor_behind(handler, request_):
    class Full(Spy):
        def run(self, batch):
            activations = torch.ones(9)
            super().run(batch)
            tensors.extend(map(weakref.ref, (activations, *batch[0].sequence.kv_cache.layers.values())))
            raise torch.OutOfMemoryError

    tensors = []
    gc.disable()  # a GPU's memory must come back now, and not at some later collection
    try:
        with Full(handler) as full:
            try:
                said = str(handler(request_))
            except quoth.OutOfMemoryError as error:
                said = str(error)
                assert tensors[0]() is None  # even while the caller holds the error
            full.passes.clear()
        assert "ran out of memory" in said and tensors and all(tensor() is None for tensor in tensors)
    finally:
        gc.enable()


def test_past_max_seconds_generation_ends_and_questions_say_why(tiny, tmp_path, monkeypatch):
    handler = EndpointHandler(write_settings(tmp_path, model=tiny()))
    stub = script(handler, "Hello more plan Oslo Paris Good morning")
    monkeypatch.setattr("quoth.engine.jobs.time", type("Clock", (), {"monotonic": lambda: stub.passes * 20}))
    details = handler({"inputs": "Hi", "parameters": {"details": True}})[0]["details"]
    assert (details["finish_reason"], details["generated_tokens"]) == ("length", 3)
    with pytest.raises(quoth.TimeLimitError, match="max_seconds"):
        handler(ask())
    monkeypatch.setattr("quoth.engine.jobs.time", type("Clock", (), {"monotonic": lambda: stub.passes * 5}))
    replies = handler({"inputs": [ask(WHO, "Oslo")["inputs"]] * 9})
    assert replies[0]["answer"] == "Oslo" and "`max_seconds` (60)" in replies[-1]["error"]


LOAD_BY_PATH = """
import importlib.util, json, sys
{before}
spec = importlib.util.spec_from_file_location("custom", sys.argv[1])
module = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)
print(json.dumps(module.EndpointHandler(sys.argv[2])(json.loads(sys.argv[3]))))
"""


def load_by_path(folder, cwd, before):
    command = [
        sys.executable,
        "-I",
        "-c",
        LOAD_BY_PATH.format(before=before),
        ROOT / "handler.py",
        folder,
        json.dumps(ask()),
    ]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


def test_it_loads_by_file_path_without_bitsandbytes_and_logs_one_line(tiny, tmp_path):
    done = load_by_path(tiny(), tmp_path, "sys.modules['bitsandbytes'] = None")
    assert json.loads(done.stdout) == pytest.approx(EndpointHandler(tiny())(ask()))
    (line,) = (line for line in done.stderr.splitlines() if "Quoth loaded" in line)
    for name in ("model", "device", "precision=int8", "kernel", "weight_bytes", "template", "end_ids"):
        assert name in line


def test_a_missing_package_is_named(tiny, tmp_path):
    done = load_by_path(tiny(), tmp_path, "sys.modules['torch'] = None")
    assert "Quoth needs `torch`" in done.stderr.splitlines()[-1]
