"""Two replicas on a real local Ray."""

import asyncio
import http.client
import json
import signal
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import ray
import requests
import yaml
from ray import serve
from ray.serve.schema import ServeDeploySchema
from starlette.requests import Request
from support.samples import HI, LIGHT, ROOT, ask, filler
from support.servers import free_port, wait_for

from quoth import SettingsError
from quoth.server.replicas import Gateway, Replica

FOLDER = ROOT / "deploy/ray"


@pytest.fixture(scope="module")
def url(tiny):
    on_sigterm = signal.getsignal(signal.SIGTERM)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(ROOT))
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps Ray on loopback
        ray.init(num_cpus=3, include_dashboard=False, _node_ip_address="127.0.0.1", object_store_memory=10**8)
        try:
            port, scaling = free_port(), {"min_replicas": 2, "max_replicas": 3, "target_ongoing_requests": 16}
            serve.start(http_options={"host": "127.0.0.1", "port": port})
            replicas = Replica.options(autoscaling_config=scaling, ray_actor_options={"num_cpus": 1})
            serve.run(Gateway.bind(replicas.bind(tiny())))
            yield f"http://127.0.0.1:{port}"
        finally:
            serve.shutdown()
            ray.shutdown()
            signal.signal(signal.SIGTERM, on_sigterm)  # with Ray's handler, a later fork may outlive `terminate`


def test_the_example_config_is_valid():
    config = ServeDeploySchema(**yaml.safe_load((FOLDER / "serve.yaml").read_text()))
    assert config.applications[0].import_path == "quoth.server.replicas:build"


def listening_on(monkeypatch, host):
    client = SimpleNamespace(http_config=SimpleNamespace(host=host))
    monkeypatch.setattr("quoth.server.replicas._get_global_client", lambda: client)


def test_nothing_starts_beyond_loopback_without_a_guard(monkeypatch):
    listening_on(monkeypatch, "0.0.0.0")
    for deployment in (Gateway, Replica):
        with pytest.raises(SettingsError, match="QUOTH_BEHIND_PROXY"):
            deployment.func_or_class("./nowhere")


def test_the_gateway_asks_for_the_key_before_it_reads_the_body(monkeypatch):
    listening_on(monkeypatch, "0.0.0.0")
    monkeypatch.setenv("QUOTH_API_KEY", "secret")
    # There is no body to read and no replica to call, so either would raise.
    request = Request({"type": "http", "method": "POST", "path": "/predict", "query_string": b"", "headers": []})
    assert asyncio.run(Gateway.func_or_class(None)(request)).status_code == 401


def test_the_same_routes(url):
    assert requests.get(f"{url}/health").ok and "<title>Quoth" in requests.get(url).text
    assert requests.post(url, json=ask(top_k=0)).status_code == 422
    assert requests.post(f"{url}/read", data=b"Oslo").json()["text"] == "Oslo"
    assert requests.get(f"{url}/generate?user_input=Hi&max_tokens=2").headers["X-Finish-Reason"] == "length"
    stream = requests.post(f"{url}/v1/chat/completions", json={"messages": HI, "max_tokens": 5, "stream": True})
    assert stream.text.endswith("data: [DONE]\n\n")


@pytest.mark.parametrize("headers", [{"Host": "other.example"}, {"Origin": "null"}])
def test_a_stranger_is_refused(url, headers):
    assert requests.post(url, json=ask(), headers=headers).status_code == 403
    assert requests.post(url, json=ask(), headers={"Origin": url}).ok


def test_one_document_goes_to_one_replica(url):
    def replicas(context):
        return {requests.post(url, json=ask(f"Who {n}?", context)).headers["X-Quoth-Replica"] for n in range(3)}

    used = [replicas(f"{number} {LIGHT}") for number in range(16)]
    assert all(len(names) == 1 for names in used) and len(set.union(*used)) == 2


def test_a_client_that_leaves_frees_its_replica(url):
    body = ask(context=filler(60_000), max_windows="all")

    def has(line):
        return line in requests.get(f"{url}/metrics", json=body).text.splitlines()  # the body picks the replica

    connection = http.client.HTTPConnection(url.removeprefix("http://"))
    connection.request("POST", "/predict", json.dumps(body))
    wait_for(lambda: has("quoth_requests_active 1.0"))
    connection.close()
    wait_for(lambda: has("quoth_requests_active 0.0"))
    assert not has('quoth_requests_total{route="/predict",status="200"} 1.0')
    assert requests.post(f"{url}/predict", json=ask(context=filler(60_000), max_windows=1)).ok
    assert has('quoth_requests_total{route="/predict",status="200"} 1.0')


def test_no_request_is_lost_when_a_replica_is_killed(url):
    bodies = [ask(context=f"{number} {LIGHT}") for number in range(20)]
    expected = [requests.post(url, json=body).json() for body in bodies]
    actors = ray.util.list_named_actors(all_namespaces=True)
    victim = next(actor for actor in actors if "#Replica#" in actor["name"])
    with ThreadPoolExecutor(8) as pool:
        replies = [pool.submit(requests.post, url, json=body, timeout=120) for body in bodies * 5]
        wait_for(replies[10].done)
        ray.kill(ray.get_actor(victim["name"], victim["namespace"]))
        replies += [pool.submit(requests.post, url, json=body, timeout=120) for body in bodies]
        assert [reply.result().json() for reply in replies] == expected * 6
