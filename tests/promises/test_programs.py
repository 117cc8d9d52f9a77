"""Programs keep working. This one uses every public name, argument, flag and route of Quoth 0.1.0.

Add to it, but never change it to suit a change of the product. Replies may gain keys, and may not lose any.
"""

import dataclasses
import json
import os
import sys
from pathlib import Path

import pytest
import requests
from huggingface_hub import constants
from support.command import quoth as command
from support.hub import TOKEN, Hub
from support.samples import HI, LIGHT, ROOT, WHO
from support.servers import running, server_process

import quoth
from handler import EndpointHandler

QUESTION = {"question": WHO, "context": LIGHT}
ANSWER_KEYS = {"answer", "score", "start", "end"}
JINJA = "{% for message in messages %}{{ message.content }}{% endfor %}"
INFO_KEYS = {
    *("model", "revision", "tokenizer", "gguf_file", "base_model", "kind", "device", "precision", "kernel"),
    *("weight_bytes", "threads", "template", "chat_template", "end_ids", "max_tokens", "max_seq_len", "doc_stride"),
    *("max_question_len", "max_windows", "align_to_words", "calibration"),
}
SPAN = {
    **{"mode": "span", "max_answer_len": 8, "handle_impossible_answer": True, "min_score": 0, "align_to_words": True},
    **{"max_seq_len": 200, "doc_stride": 16, "max_question_len": 40, "max_windows": "all"},
}
DECODING = {
    **{"max_new_tokens": 3, "temperature": 0.7, "do_sample": True, "top_p": 0.9, "typical_p": 0.9, "min_p": 0.01},
    **{"repetition_penalty": 1.1, "frequency_penalty": 0.1, "presence_penalty": 0.1, "no_repeat_ngram_size": 3},
    **{"stop": ["END"], "stop_on_loop": False, "seed": 7},
}
GENERATION = {
    **DECODING,
    **{"top_k": 5, "truncate": 100, "details": True, "watermark": False, "decoder_input_details": False},
    **{"best_of": 1, "num_return_sequences": 1, "num_beams": 1, "top_n_tokens": 0, "grammar": None, "adapter_id": None},
}
OPENAI = {
    **{"model": "any", "user": "u", "metadata": {}, "safety_identifier": "s", "prompt_cache_key": "k", "n": 1},
    **{"service_tier": "auto", "parallel_tool_calls": False, "logprobs": False, "top_logprobs": 0, "logit_bias": {}},
    **{"tools": [], "tool_choice": "none", "response_format": {"type": "text"}, "suffix": "", "store": False},
    **{"max_completion_tokens": 3, "temperature": 0, "top_p": 1, "stop": "END", "seed": 1, "details": False},
}


def quotes(reply):
    return reply.keys() >= ANSWER_KEYS and LIGHT[reply["start"] : reply["end"]] == reply["answer"] != ""


def test_the_names():
    errors = {"InputError", "SettingsError", "TimeLimitError", "LoadError", "NumericError", "OutOfMemoryError"}
    results = {
        "Answer": ["answer", "score", "start", "end", "document", "windows", "finish_reason"],
        "Windows": ["read", "total"],
        "Token": ["id", "text", "logprob", "special"],
        "Generation": ["text", "finish_reason", "tokens", "prompt_tokens", "seed", "reasoning", "truncated_tokens"],
        "Piece": ["text", "reasoning", "token", "result"],
    }
    assert set(quoth.__all__) >= {"Quoth", "EndpointHandler", "QuothError", *errors, *results}
    assert all(issubclass(getattr(quoth, name), quoth.QuothError) for name in errors)
    assert all(issubclass(kind, ValueError) for kind in (quoth.InputError, quoth.SettingsError, quoth.TimeLimitError))
    assert issubclass(quoth.LoadError, RuntimeError) and issubclass(quoth.NumericError, ArithmeticError)
    assert issubclass(quoth.OutOfMemoryError, MemoryError) and quoth.__version__
    for name, keys in results.items():
        assert [field.name for field in dataclasses.fields(getattr(quoth, name))][: len(keys)] == keys
    assert quoth.Answer("a", 1.0, 0, 1).to_dict() == {"answer": "a", "score": 1.0, "start": 0, "end": 1}
    assert quoth.Piece("a").result is quoth.Generation("a", "length", (), 1).seed is None


def test_the_settings_as_arguments_in_a_file_and_as_variables(tiny, monkeypatch):
    settings = {
        **{"model": tiny(), "revision": "main", "tokenizer": tiny(), "tokenizer_revision": "main", "gguf_file": None},
        **{"trust_remote_code": False, "quantization": "auto", "kernel": "portable", "outlier_threshold": 6},
        **{"threads": 1, "cache_mb": 8, "template": "plain", "chat_template": "alpaca", "system": "Be brief."},
        **{"max_seconds": 0, "parameters": {"max_answer_len": 4, "generation": {"top_k": 1}}, "calibration": None},
    }
    Path("quoth.json").write_text(json.dumps({"version": 1, **settings}))
    loaded = [quoth.Quoth(**settings), quoth.Quoth(path=Path("quoth.json")), quoth.EndpointHandler(path=".")]
    for name, value in settings.items():
        if value is not None:
            monkeypatch.setenv(f"QUOTH_{name.upper()}", value if isinstance(value, str) else json.dumps(value))
    for model in (*loaded, EndpointHandler()):
        assert model.info.keys() >= INFO_KEYS
        assert [model.info[key] for key in ("model", "template", "chat_template")] == [tiny(), "plain", "alpaca"]
    with pytest.raises(quoth.SettingsError):
        quoth.Quoth(threads=0)
    with pytest.raises(quoth.LoadError):
        quoth.Quoth(model="./nowhere")


@pytest.mark.parametrize(
    "setting",
    [
        *({"template": name} for name in ("auto", "examples", "chat", "instruction", "{context} Q: {question} A:")),
        *({"chat_template": name} for name in ("auto", "chatml", JINJA)),
        {"quantization": "none"},
    ],
    ids=str,
)
def test_the_settings_named_values(tiny, setting):
    assert quotes(quoth.Quoth(tiny(length=4096), **setting).answer(WHO, LIGHT).to_dict())


def test_the_python_interface(tiny):
    model, documents = quoth.Quoth(tiny()), [{"id": "light", "text": LIGHT}]
    best = model.answer(question=WHO, context=LIGHT, **SPAN)
    assert quotes(best.to_dict()) and best.windows == quoth.Windows(read=1, total=1)
    assert model.answer(WHO, documents=documents).document == "light"
    assert len(model.answers(question=WHO, context=LIGHT, top_k=3)) == 3
    assert model.answers(WHO, documents=[LIGHT])[0].document == 0
    assert len(model.answer_each(questions=[WHO, "When?"], context=LIGHT)) == 2
    assert model.answer_each([WHO], documents=documents)[0].document == "light"
    assert model.answer(WHO, LIGHT, mode="generate", **DECODING).finish_reason
    written = model.generate(prompt="Hi", return_full_text=True, **GENERATION)
    assert written.text.startswith("Hi") and written.seed == 7 and isinstance(written.tokens[0], quoth.Token)
    assert model.generate("Hi", temp=0, max_tokens=2, stop_sequences=["END"]).finish_reason == "length"
    reply = model.chat(messages=HI, system="Be brief.", **GENERATION)
    pieces = list(model.stream(prompt=HI, system="Be brief.", **GENERATION))
    assert "".join(piece.text for piece in pieces) == pieces[-1].result.text == reply.text
    assert list(model.stream("Hi", max_new_tokens=2))[-1].result.prompt_tokens > 0
    with pytest.raises(quoth.InputError):
        model.answer(" ", LIGHT)


def test_the_handlers_requests(tiny):
    handler = EndpointHandler(tiny())
    for request in (
        {"inputs": QUESTION, "parameters": {**SPAN, "reply": "object", "top_k": 1}, "options": {}, "stream": False},
        {"inputs": None, **QUESTION, "temp": 0, "max_tokens": 5},
        {**QUESTION, "temperature": 0, "max_new_tokens": 5},
    ):
        assert quotes(handler(data=request))
    assert handler({"inputs": QUESTION, "parameters": {"reply": "text"}}) == handler({"inputs": QUESTION})["answer"]
    several = {"questions": [WHO, " "], "documents": ["Oslo", {"id": "light", "text": LIGHT}]}
    (answers, refused), bad = handler({"inputs": [several, {}], "parameters": {"top_k": 2}})
    assert len(answers) == 2 and answers[0]["windows"] == {"read": 2, "total": 2} and "document" in answers[0]
    assert refused.keys() == bad.keys() == {"error"}
    assert handler({"inputs": QUESTION, "parameters": {"min_score": 1}})["answer"] == ""
    for inputs in ("Hi", HI):
        (reply,) = handler({"inputs": inputs, "parameters": GENERATION})
        assert reply["details"].keys() >= {"finish_reason", "generated_tokens", "seed", "prefill", "tokens"}
        assert reply["details"]["tokens"][0].keys() >= {"id", "text", "logprob", "special"}
        assert handler({"inputs": [inputs], "parameters": GENERATION})[0][0] == reply
    messages = [
        {"role": "developer", "content": [{"type": "text", "text": "Be brief."}]},
        *HI,
        {"role": "assistant", "content": "Hi", "refusal": None, "reasoning": "a", "reasoning_content": "a"},
        *HI,
    ]
    assert handler({"messages": messages, "inputs": None, **OPENAI})["choices"][0]["message"]["role"] == "assistant"


def run(*arguments, **options):
    done = command(*arguments, **options)
    assert done.code == 0, done.out + done.err
    return done.out


ANSWER_FLAGS = ("--handle-impossible-answer", "--min-score", 0, "--max-answer-len", 8, "--max-windows", "all")


def test_ask_and_extract(tiny):
    Path("a.txt").write_text(LIGHT)
    Path("q.txt").write_text(WHO)
    replies = json.loads(run("ask", WHO, "a.txt", "--json", "--top-k", 2, *ANSWER_FLAGS, "--model", tiny()))
    assert len(replies) == 2 and any(map(quotes, replies))
    flags = ("--no-handle-impossible-answer", "--max-windows", 1, "--model", tiny())
    assert run("ask", WHO, "-", *flags, stdin=b"Oslo").startswith("Oslo\n")
    for out in ("r.csv", "r.jsonl"):
        run("extract", "a.txt", "--questions", "q.txt", "--out", out, *ANSWER_FLAGS, "--model", tiny())
    columns = ["file", "question", "answer", "score", "start", "end", "page", "note", "error"]
    row = json.loads(Path("r.jsonl").read_text())
    assert list(row)[:9] == columns and quotes(row) and os.path.samefile(row["file"], "a.txt")
    assert Path("r.csv").read_text("utf-8-sig").startswith(",".join(columns))


@pytest.mark.parametrize("flag", ["--version", "--help"])
def test_version_and_help(flag):
    with pytest.raises(SystemExit, match="0"):
        command(flag)


def test_generate_and_chat(tiny):
    flags = ("--max-new-tokens", 4, "--temperature", 0.5, "--top-p", 0.9, "--repetition-penalty", 1.1, "--seed", 1)
    flags += ("--stop", "END", "--stop", "FIN", "--model", tiny())
    assert run("generate", "Hi", *flags) == run("generate", "-", *flags, stdin=b"Hi") != "\n"
    flags += ("--system", "Be brief.")
    assert run("chat", "Hi", *flags) == run("chat", *flags, stdin=b"Hi\n") != "\n"


def test_from_a_model_to_an_endpoint(tiny, monkeypatch):
    paragraph = {"context": "Oslo", "qas": [{"question": WHO, "answers": [{"text": "Oslo"}]}] * 24}
    Path("set.json").write_text(json.dumps({"data": [{"paragraphs": [paragraph]}]}))
    sample = ("set.json", "--limit", 20, "--seed", 1)
    run("calibrate", *sample, "--out", "fitted.json", "--model", tiny())
    run("bundle", "out", "--model", tiny(), "--settings", "fitted.json", "--weights")
    assert quoth.Quoth("out").info["calibration"].startswith("the owner's fit")
    for _ in range(2):
        flags = ("--json", "--plot", "plot.png", "--card", "out/README.md", *ANSWER_FLAGS, "--model", "out")
        report = json.loads(run("eval", *sample, *flags))
        assert (report["f1"], report["exact_match"], report["exact_quotes"], report["questions"]) == (100, 100, 100, 20)
    assert "| set |" in Path("out/README.md").read_text() and Path("plot.png").exists()

    hardware = {"accelerator": "cpu", "instance_type": "intel-spr", "instance_size": "x4", "region": "eu"}
    hardware |= {"min_replica": 0, "max_replica": 2, "scale_to_zero_timeout": 15, "memory_gb": 8}
    Path("hardware.json").write_text(json.dumps(hardware))
    where = ("--endpoint", "hardware.json", "--timeout", 60)
    assert "Errors: 0." in run("check", "out", *where)
    target = ("--name", "reader", "--namespace", "ana", "--image", "registry.example/quoth:1", *where)
    assert "ana/reader" in run("deploy", *target, "--dry-run")
    hub = Hub(EndpointHandler("out"))
    hub.states = ["running"]
    with running(hub.app) as hub.url:
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        monkeypatch.setattr(constants, "INFERENCE_ENDPOINTS_ENDPOINT", hub.url)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        monkeypatch.setenv("QUOTH_READ_TOKEN", "hf_readToken")
        source = ("--model", tiny(), "--settings", "fitted.json", "--weights")
        assert run("deploy", "out", *source, *target, "--yes").startswith("curl ")
    assert "model/model.safetensors" in hub.files and hub.endpoint["compute"]["scaling"]["maxReplica"] == 2


def events(reply):
    return [line.removeprefix("data: ") for line in reply.text.splitlines() if line.startswith("data: ")]


def test_the_servers_routes(tiny, tmp_path):
    flags = ["--host", "127.0.0.1", "--max-active", "2", "--max-queue", "4", "--max-body-mb", "1", "--model", tiny()]
    options = {"cwd": ROOT, "env": os.environ | {"QUOTH_API_KEY": "key"}}
    with server_process([sys.executable, "-m", "quoth", "serve", *flags], tmp_path / "log", **options) as (url, _):

        def call(route, body=None, status=200, **more):
            method = "GET" if body is None and "data" not in more else "POST"
            reply = requests.request(method, url + route, json=body, headers={"Authorization": "Bearer key"}, **more)
            assert reply.status_code == status, reply.text
            return reply

        assert requests.get(f"{url}/health").json() == {"status": "ok"} and requests.head(f"{url}/health").ok
        assert "<html" in requests.get(url).text and requests.get(f"{url}/info").status_code == 401
        assert requests.get(f"{url}/docs", auth=("", "key")).ok and "/predict" in call("/openapi.json").json()["paths"]
        info = requests.get(f"{url}/info", headers={"X-API-Key": "key"}).json()
        assert info.keys() >= {*INFO_KEYS, "version"}
        assert [info[key] for key in ("max_active", "max_queue", "max_body_mb")] == [2, 4, 1]

        assert quotes(call("/", {"inputs": QUESTION}).json()) and quotes(call("/predict", {"inputs": QUESTION}).json())
        prompt = {"inputs": "Hi", "parameters": GENERATION}
        text = call("/generate", prompt).json()["generated_text"]
        for stream in (call("/generate_stream", prompt), call("/", {**prompt, "stream": True})):
            last = json.loads(events(stream)[-1])
            assert last.keys() >= {"index", "token", "details"} and last["generated_text"] == text
        turn = call("/generate?user_input=Hi&max_new_tokens=3&stop=END&system=Be+brief")
        assert turn.text == call("/generate?max_new_tokens=3&stop=END&system=Be+brief", data="Hi").text
        assert turn.headers["X-Finish-Reason"] == "length" and turn.headers["X-Request-Id"]

        streamed = {"stream": True, "stream_options": {"include_usage": True, "include_obfuscation": False}}
        for route, body, keys in (
            ("/v1/chat/completions", {"messages": HI}, ("message", "delta")),
            ("/v1/completions", {"prompt": "Hi", "echo": True}, ("text", "text")),
            ("/v1/completions", {"prompt": ["Hi"]}, ("text", "text")),
        ):
            whole = call(route, body | OPENAI).json()
            assert whole.keys() >= {"id", "object", "created", "model", "system_fingerprint"}
            assert whole["choices"][0].keys() >= {"index", "finish_reason", "logprobs", keys[0]}
            first, *_, usage, done = events(call(route, body | OPENAI | streamed))
            assert keys[1] in json.loads(first)["choices"][0]
            assert (json.loads(usage)["usage"], done) == (whole["usage"], "[DONE]")
        assert call("/v1/models").json()["data"][0]["id"] == tiny()

        read = call("/read?name=a.html", data="<p>Oslo").json()
        assert (read["text"].strip(), read["page_starts"], read["warning"]) == ("Oslo", [], None)
        assert call("/", {"inputs": " "}, 422).json().keys() >= {"error", "error_type"}
        assert call("/v1/completions", {}, 400).json()["error"].keys() >= {"message", "type", "param", "code"}
        assert call("/", status=400, data="{").json()["error"]
        metrics = call("/metrics").text
        for name in (
            *("requests_total", "request_seconds_bucket", "requests_accepted", "requests_active", "passes_total"),
            *("pass_requests_total", "pass_tokens_total"),
        ):
            assert f"\nquoth_{name}" in metrics
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("QUOTH_API_KEY", "key")
            assert "Errors: 0." in run("check", url)
