"""No body holds up the server, and no client that stops holds a place or a shutdown."""

import base64
import contextlib
import json
import signal
import socket
import sys
import threading
import urllib.parse
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from support.bare_pdfs import million_lines, slow_pdf
from support.documents import readers
from support.samples import HI, LIGHT, ROOT, WHO, ask, filler
from support.servers import metric, server_process, serving, wait_for

from quoth import read
from quoth.parsers.sandbox import end_children
from quoth.server import limits

# Its events repeat the prompt twice, in 12 MB of escapes: more than the kernel takes for a client that does not read.
ECHO = {"inputs": "é" * 10**6, "parameters": {"return_full_text": True, "truncate": 9, "max_new_tokens": 2}}
UNREAD = {"/generate_stream": json.dumps(ECHO).encode(), "/generate": json.dumps(ECHO).encode(), "/read": b"a " * 8**8}


@contextlib.contextmanager
def stalled(url, route, body, missing=0):
    """Sends a request, waits for the reply to begin, and reads none of it."""
    with socket.socket() as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.settimeout(120)
        client.connect(("127.0.0.1", urllib.parse.urlsplit(url).port))
        head = f"POST {route} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        client.sendall(f"{head}Content-Length: {len(body) + missing}\r\n\r\n".encode() + body)
        assert missing or client.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 200"
        yield client


def read_all(client):
    count = 0
    with contextlib.suppress(ConnectionResetError):
        while piece := client.recv(2**16):
            count += len(piece)
    return count


@pytest.mark.parametrize("route", UNREAD)
def test_a_client_that_stops_reading_is_hung_up_on(handler, monkeypatch, route):
    monkeypatch.setattr(limits, "STALL_SECONDS", 1, raising=False)
    with serving(handler, max_queue=1) as url, stalled(url, route, UNREAD[route]) as client:
        wait_for(lambda: requests.post(url, json=ask()).ok, 30)
        assert read_all(client) < 6 * 10**6


def test_a_client_that_reads_gets_all_of_a_large_reply(handler):
    with serving(handler) as url:
        assert requests.post(f"{url}/read", data=UNREAD["/read"]).json()["text"].encode() == UNREAD["/read"]


def test_a_client_that_stops_sending_loses_its_place(handler, monkeypatch):
    monkeypatch.setattr(limits, "STALL_SECONDS", 1, raising=False)
    with serving(handler) as url, stalled(url, "/", b"{", missing=9) as client:
        client.settimeout(30)
        assert client.recv(12) == b"HTTP/1.1 408" and metric(url, "quoth_requests_accepted") == 0


def test_an_unread_reply_of_read_counts_in_the_queue(handler, monkeypatch):
    monkeypatch.setattr(limits, "STALL_SECONDS", 600, raising=False)
    with serving(handler, max_queue=1) as url:
        with stalled(url, "/read", UNREAD["/read"]):
            assert requests.post(f"{url}/read", data=b"a").status_code == 429
        wait_for(lambda: requests.post(f"{url}/read", data=b"a").ok)


SERVE = "import quoth.server.limits as limits; limits.STALL_SECONDS = {}; import quoth.__main__"


@pytest.mark.parametrize(("stall", "flags"), [(2, []), (600, ["--shutdown-seconds", "1"])])
def test_sigterm_ends_the_server_whatever_its_clients_do(tiny, tmp_path, stall, flags):
    command = [sys.executable, "-c", SERVE.format(stall), "serve", "--model", tiny(), *flags]
    with (
        server_process(command, tmp_path / "log", cwd=ROOT) as (url, process),
        stalled(url, "/generate_stream", UNREAD["/generate_stream"]),
        stalled(url, "/", b"{", missing=9),
    ):
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0


@pytest.mark.parametrize(("item", "encoding"), [("[]", "utf-8"), ("{}", "utf-8"), ('"\\""', "utf-16")])
def test_a_body_of_millions_of_values_is_refused_without_being_parsed(handler, monkeypatch, item, encoding):
    parsed, loads = [], json.loads
    monkeypatch.setattr(json, "loads", lambda text, **options: parsed.append(len(text)) or loads(text, **options))
    with serving(handler) as url:
        reply = requests.post(url, data=('{"inputs":[' + f"{item}," * 2_000_000 + "0]}").encode(encoding))
        assert not parsed and reply.status_code == 413 and "Split the request" in reply.json()["error"]


def test_a_file_is_read_outside_the_server_which_outlives_its_reader_and_does_not_wait_for_it(tiny, tmp_path):
    def reader():
        return next(iter(readers(process.pid) or ()), None)

    def upload():
        return requests.post(f"{url}/read?name=big.html", data=b"<p>a <b>b</b></p>" * 10**6)

    command = [sys.executable, "-m", "quoth", "serve", "--model", tiny(), "--shutdown-seconds", "1"]
    with ThreadPoolExecutor() as pool, server_process(command, tmp_path / "log", cwd=ROOT) as (url, process):
        reply = pool.submit(upload)
        wait_for(reader, 60).kill()
        assert reply.result().status_code == 422 and "big.html" in reply.result().json()["error"]
        pool.submit(upload)
        (stuck := wait_for(reader, 60)).suspend()
        assert requests.post(url, json=ask()).ok
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0 and not stuck.is_running()


def asking_of(data):
    return {"inputs": {"question": WHO, "file": base64.b64encode(data).decode()}}


@pytest.mark.parametrize("route", ["/read", "/"])
def test_the_reading_of_a_file_ends_when_its_client_leaves(handler, route):
    body = slow_pdf() if route == "/read" else json.dumps(asking_of(slow_pdf())).encode()
    end_children()
    with serving(handler) as url:
        with stalled(url, route, body[:-1], missing=1) as client:
            client.sendall(body[-1:])
            (reader,) = wait_for(readers, 60)
            reader.suspend()  # so that only a kill can end it
        wait_for(lambda: not reader.is_running(), 30)
        assert requests.post(f"{url}/read", data=b"Oslo").json()["text"] == "Oslo"


def test_a_request_that_waits_for_its_file_holds_no_place(handler):
    read(b"Oslo")
    (reader,) = readers()
    with serving(handler, max_active=1) as url, ThreadPoolExecutor() as pool:
        reader.suspend()
        waiting = [pool.submit(requests.post, url, json=asking_of(LIGHT.encode())) for _ in range(3)]
        wait_for(lambda: metric(url, "quoth_requests_accepted") == 3, 30)
        expected = requests.post(url, json=ask()).json()
        assert not any(each.done() for each in waiting)
        reader.resume()
        assert [each.result().json() for each in waiting] == [expected] * 3


def test_a_page_of_a_million_lines_fails_its_own_request_alone(handler):
    with serving(handler) as url:
        reply = requests.post(f"{url}/read?name=a.pdf", data=million_lines())
        assert reply.status_code == 422 and "more than the limit" in reply.json()["error"]
        assert requests.post(f"{url}/read", data=b"Oslo").ok and requests.post(url, json=ask()).ok


def test_commas_and_brackets_within_text_do_not_count(handler):
    with serving(handler) as url:
        reply = requests.post(url, json={"inputs": '\\"[{,' * 500_000})
    assert reply.status_code == 422 and "2,500,000 characters" in reply.json()["error"]


def test_unknown_keys_are_refused_without_copying_them_again_and_again(handler, monkeypatch):
    from quoth.wire import openai

    copied, merge = [], openai.merge
    monkeypatch.setattr(openai, "merge", lambda first, second: copied.append(len(first)) or merge(first, second))
    with serving(handler) as url:
        body = {"messages": HI, **{f"key{number}": 1 for number in range(5000)}}
        assert "key0" in requests.post(f"{url}/v1/chat/completions", json=body).json()["error"]["message"]
    assert sum(copied) <= 2 * 5000


def test_other_requests_run_while_many_short_documents_are_tokenized(handler, monkeypatch):
    tokenizer, began, answered, calls = handler._runtime.engine.tokenizer, threading.Event(), [], []
    encode = tokenizer.encode_plain

    def encode_plain(text, **options):
        if text.startswith("The orchard"):
            calls.append(text)
            if not began.is_set():
                began.set()
                wait_for(lambda: metric(url, "quoth_requests_accepted") == 2)
        elif text == "Oslo":
            answered.append(len(calls))
        return encode(text, **options)

    monkeypatch.setattr(tokenizer, "encode_plain", encode_plain)
    with serving(handler) as url:
        long = threading.Thread(
            target=requests.post, args=(url, None, {"question": "Why?", "documents": [filler(25)] * 2000})
        )
        long.start()
        began.wait(60)
        assert requests.post(url, json=ask(context="Oslo")).json()["answer"] == "Oslo"
        long.join()
    assert answered[0] < 2000
