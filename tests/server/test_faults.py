"""The server under load, bad requests and failures."""

import http.client
import json
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests
import torch
from support.command import quoth
from support.marks import needs_cpu_bitsandbytes
from support.samples import HI, ROOT, ask
from support.servers import metric, running, server_process, serving, wait_for
from support.stub import Paced, script

from handler import EndpointHandler
from quoth.server.access import Access
from quoth.server.app import create_app
from quoth.server.limits import Limits
from quoth.server.service import Service

LONG = {"inputs": "Hi", "parameters": {"max_new_tokens": 2000, "stop_on_loop": False}}


@pytest.fixture
def handler(tiny):
    loaded = EndpointHandler(tiny(length=4096))
    loaded._runtime.causal.generator.end_ids = ()  # so that a generation lasts as long as the test says
    return loaded


def together(url, paced, bodies):
    with ThreadPoolExecutor(len(bodies)) as pool:
        replies = [pool.submit(requests.post, url, json=body) for body in bodies]
        wait_for(lambda: metric(url, "quoth_requests_accepted") == len(bodies))
        paced.permits.release(10**5)
        return [reply.result() for reply in replies]


def prompts(count):
    options = {"max_new_tokens": 30, "temperature": 1, "repetition_penalty": 1.2}
    return [{"inputs": "Hi " * (seed + 1), "parameters": {**options, "seed": seed}} for seed in range(count)]


@pytest.mark.parametrize(
    ("architecture", "quantization", "shared"),
    [
        ("llama", "auto", True),
        ("gpt2", "none", True),
        ("mpt", "none", True),
        ("bloom", "none", False),
        pytest.param("llama", "bitsandbytes", False, marks=needs_cpu_bitsandbytes),
    ],
)
def test_concurrent_generations_share_passes_and_nothing_else(tiny, monkeypatch, architecture, quantization, shared):
    monkeypatch.setenv("QUOTH_QUANTIZATION", quantization)
    handler = EndpointHandler(tiny(architecture))
    bodies = [*prompts(5), ask()]
    alone = [handler(body) for body in bodies]
    with serving(handler) as url, Paced(handler) as paced:
        assert [reply.json() for reply in together(url, paced, bodies)] == alone
    assert (max(map(len, paced.passes)) > 1) == shared


def test_an_encoders_requests_share_passes_and_one_that_fails_fails_alone(tiny):
    class Greedy(Paced):
        def run(self, batch):
            logits = super().run(batch)
            if any(len(request.tokens) > 200 for request in batch):
                raise torch.OutOfMemoryError
            return logits

    handler = EndpointHandler(tiny("bert"))
    bodies = [{"question": "Who?", "context": "It is in Oslo. " * count} for count in (50, 1, 2, 3, 4, 5)]
    alone = [handler(body) for body in bodies[1:]]
    with serving(handler) as url, Greedy(handler) as paced:
        failed, *others = together(url, paced, bodies)
    assert failed.status_code == 424 and [reply.json() for reply in others] == alone
    assert max(map(len, paced.passes)) > 2


def test_long_generations_do_not_hold_up_a_question(handler):
    with serving(handler, max_active=1) as url, ThreadPoolExecutor() as pool, Paced(handler) as paced:
        pool.submit(requests.post, url, json=LONG)
        paced.permits.release(2)
        wait_for(lambda: len(paced.passes) == 2)
        question = pool.submit(requests.post, url, json=ask())
        wait_for(lambda: paced.permits.release() or question.done())  # a pass at a time
        assert question.result().json()["answer"]
        wait_for(lambda: metric(url, "quoth_requests_accepted") == 1)


def test_a_full_queue_gives_429_while_health_answers(handler):
    with serving(handler, max_queue=2) as url, ThreadPoolExecutor() as pool, Paced(handler) as paced:
        accepted = [pool.submit(requests.post, url, json=ask()) for _ in range(2)]
        wait_for(lambda: metric(url, "quoth_requests_accepted") == 2)
        refused = requests.post(url, json=ask())
        assert (refused.status_code, refused.headers["Retry-After"], refused.json()["error_type"]) == (
            429,
            "1",
            "overloaded",
        )
        assert requests.get(f"{url}/health").ok and not paced.passes
        paced.permits.release(10**5)
        assert [reply.result().status_code for reply in accepted] == [200, 200]


@pytest.mark.parametrize("stream", [True, False])
def test_a_client_that_leaves_frees_the_model_within_a_step(handler, stream):
    with serving(handler) as url, Paced(handler) as paced:
        connection = http.client.HTTPConnection(url.removeprefix("http://"))
        connection.request("POST", "/", json.dumps({**LONG, "stream": stream}))
        paced.permits.release(2)
        wait_for(lambda: len(paced.passes) == 2)
        connection.close()
        wait_for(lambda: metric(url, "quoth_requests_accepted") == 0)
        paced.permits.release(10**5)
        wait_for(lambda: metric(url, "quoth_requests_active") == 0)
        assert len(paced.passes) <= 3
        assert requests.post(url, json=ask()).ok


def test_running_out_of_memory_in_a_shared_pass_fails_one_request(handler):
    class Greedy(Paced):
        def run(self, batch):
            logits = super().run(batch)
            if any(request.sequence.tokens[:6] == doomed and request.sequence.trunk > 24 for request in batch):
                raise torch.OutOfMemoryError
            return logits

    bodies = [{"inputs": "#?#?#?", "parameters": {"max_new_tokens": 30}}, *prompts(3)]
    doomed, alone = handler._runtime.engine.tokenizer.encode("#?#?#?").ids, [handler(body) for body in bodies[1:]]
    with serving(handler) as url, Greedy(handler) as paced:
        failed, *others = together(url, paced, bodies)
    assert failed.status_code == 424 and "out of memory" in failed.json()["error"]
    assert [reply.json() for reply in others] == alone


def test_an_error_in_a_stream_is_an_event(handler):
    script(handler, "a", None)
    with serving(handler) as url:
        tgi = requests.post(f"{url}/generate_stream", json={"inputs": "Hi"}).text
        chat = requests.post(f"{url}/v1/chat/completions", json={"messages": HI, "stream": True}).text
    assert json.loads(tgi.split("data: ")[-1])["error_type"] == "generation"
    assert "NaN" in json.loads(chat.split("data: ")[-1])["error"]["message"]


@pytest.mark.parametrize(
    ("route", "body", "status", "cause"),
    [
        ("/", b"{", 400, "not valid JSON"),
        ("/", b"\xff\xfe\xfd", 400, "not valid JSON"),
        pytest.param("/", b"[" * 200_000, 400, "nested too deeply", id="deep"),
        pytest.param("/", b'{"inputs": ' + b"[" * 500 + b"]" * 500 + b"}", 200, "`inputs`", id="less deep"),
        ("/", b'{"inputs": "\\ud83d"}', 422, "surrogate"),
        ("/predict", b'{"inputs": "Hi", "parameters": {"temperature": NaN}}', 422, "`temperature`"),
        ("/predict", b'{"inputs": "Hi", "parameters": {"model": "/etc"}}', 422, "model"),
        ("/generate", b'{"inputs": {"question": "a", "context": "b"}}', 422, "POST /"),
        ("/generate_stream", b"7", 422, "object"),
        ("/v1/completions", b'{"prompt": [1, 2]}', 400, "`prompt`"),
        ("/v1/chat/completions", b"{", 400, "not valid JSON"),
        ("/v1/chat/completions", b"{}", 400, "`messages`"),
        ("/v1/embeddings", b"{}", 404, "/docs"),
        ("/read", b"%PDF-", 422, "PDF"),
    ],
)
def test_bad_requests_get_the_routes_own_error_shape(handler, route, body, status, cause):
    with serving(handler) as url:
        reply = requests.post(url + route, data=body, headers={"Content-Type": "application/json"})
    error = (reply.json()[0] if status == 200 else reply.json())["error"]
    assert reply.status_code == status and cause in (error["message"] if route.startswith("/v1") else error)


@pytest.mark.parametrize(
    "query", ["", "user_input=+", "user_input=%ff", "user_input=a&max_tokens=x", "user_input=a&user_input=b"]
)
def test_a_plain_text_route_refuses_in_plain_text(handler, query):
    with serving(handler) as url:
        reply = requests.get(f"{url}/generate?{query}")
    assert reply.status_code in (400, 422) and reply.headers["Content-Type"] == "text/plain; charset=utf-8"


@pytest.mark.parametrize("chunked", [False, True])
def test_a_large_body_is_refused_before_it_has_all_arrived(handler, chunked):
    with serving(handler, max_body_mb=1) as url:
        connection = http.client.HTTPConnection(url.removeprefix("http://"))
        connection.putrequest("POST", "/")
        connection.putheader(*(("Transfer-Encoding", "chunked") if chunked else ("Content-Length", 10**9)))
        connection.endheaders(b"100001\r\n" + bytes(0x100001) + b"\r\n" if chunked else b"{")
        reply = connection.getresponse()
        assert reply.status == 413 and b"1,048,576" in reply.read()
        connection.close()


def test_the_key_guards_everything_but_health_and_the_page(handler):
    with serving(handler, key="sécret") as url:
        assert requests.get(url).ok and requests.get(f"{url}/health").ok
        for path in (
            "/info",
            "/metrics",
            "/docs",
            "/openapi.json",
            "/v1/models",
            "/generate?user_input=a",
            "/health/x",
        ):
            assert requests.get(url + path).status_code == 401
        for header, status in (
            ("", 401),
            ("Bearer ", 401),
            ("Bearer s", 401),
            ("Basic é", 401),
            ("Bearer sécret", 200),
        ):
            assert requests.post(url, json=ask(), headers={"Authorization": header.encode()}).status_code == status
        assert requests.get(f"{url}/docs", auth=(b"", "sécret".encode())).ok


def test_health_is_503_until_the_model_is_loaded(handler):
    loaded = threading.Event()
    service = Service(lambda: loaded.wait() and handler._runtime, Limits())
    service.start()
    with running(create_app(service, Access())) as url:
        assert [requests.get(f"{url}/health").status_code, requests.post(url, json=ask()).status_code] == [503, 503]
        loaded.set()
        wait_for(lambda: requests.get(f"{url}/health").ok)
        assert requests.get(f"{url}/info").json()["kernel"] == handler.info["kernel"]
    service.stop()


def test_a_model_that_cannot_load_ends_the_command(tmp_path):
    done = quoth("serve", "--model", tmp_path / "nowhere", "--port", 0)
    assert done.code == 1 and "does not exist" in done.err


def test_sigterm_finishes_what_was_accepted_and_the_log_has_no_text(tiny, tmp_path):
    command = [sys.executable, "-m", "quoth", "serve", "--model", tiny(length=4096), "--max-active", "1"]
    body = {"inputs": "Confidential", "parameters": {"max_new_tokens": 600, "stop_on_loop": False, "details": True}}
    with server_process(command, tmp_path / "log", cwd=ROOT) as (url, process), ThreadPoolExecutor() as pool:
        requests.get(f"{url}/generate?user_input=Confidential&Confidential=1")
        expected = requests.post(url, json=body).json()
        replies = [pool.submit(requests.post, url, json=body) for _ in range(4)]
        wait_for(lambda: metric(url, "quoth_requests_accepted") + sum(reply.done() for reply in replies) == 4)
        process.send_signal(signal.SIGTERM)
        assert [reply.result().json() for reply in replies] == [expected] * 4
        assert process.wait(60) == 0
    log = (tmp_path / "log").read_text()
    assert "Confidential" not in log and "route=/generate status=422" in log and "http://127.0.0.1" in log


def test_schemathesis_finds_no_500(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("QUOTH_MAX_SECONDS", "0.05")
    with serving(EndpointHandler(tiny())) as url:
        tool = Path(sys.executable).with_name("schemathesis")
        flags = "--checks not_a_server_error --max-examples 25 --seed 0 --phases examples,fuzzing"
        command = [tool, "run", f"{url}/openapi.json", *flags.split()]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout
        assert 'status="422"' in requests.get(f"{url}/metrics").text
