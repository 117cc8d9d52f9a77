"""Without a key or a proxy, a server answers only this machine's programs and its own pages."""

import http.client
import socket
import sys
import urllib.parse

import pytest
import requests
from support.command import quoth
from support.samples import ROOT, ask
from support.servers import server_process, serving

from quoth import EndpointHandler
from quoth.server.access import Access
from quoth.server.app import router

FOREIGN = {"Host": "other.example", "Origin": "https://other.example", "Sec-Fetch-Site": "cross-site"}


@pytest.fixture(scope="module")
def url(tiny):
    with serving(EndpointHandler(tiny())) as address:
        yield address


def status(url, **headers):
    port = urllib.parse.urlsplit(url).port
    headers = {name: value.format(port=port) for name, value in headers.items()} | {"Content-Type": "text/plain"}
    return requests.post(f"{url}/generate?max_tokens=1", data="Hi", headers=headers).status_code


@pytest.mark.parametrize("header", ["Host", "Origin"])
def test_every_route_refuses_a_stranger_and_names_the_fix(url, header):
    routes = [(method, route.path) for route in router.routes for method in route.methods]
    for method, path in [*routes, ("GET", "/docs"), ("GET", "/openapi.json"), ("OPTIONS", "/"), ("GET", "/nowhere")]:
        reply = requests.request(method, url + path, headers={header: FOREIGN[header]})
        assert reply.status_code == 403, path
        assert method == "HEAD" or all(word in reply.text for word in (header, "QUOTH_API_KEY", "--behind-proxy"))


@pytest.mark.parametrize(
    "host",
    [
        *("other.example:{port}", "localhost.other.example", "127.0.0.1.other.example", "notlocalhost", ""),
        *("0.0.0.0:{port}", "[::]:{port}", "192.0.2.1", "[2001:db8::1]", "other.example@localhost", "localhost:1:2"),
    ],
)
def test_a_foreign_host_is_refused_even_from_its_own_pages(url, host):
    assert status(url, Host=host) == status(url, Host=host, Origin=f"http://{host}") == 403


@pytest.mark.parametrize(
    "host",
    ["localhost", "LocalHost.:{port}", "app.localhost:{port}", "127.0.0.2:9000", "[::1]:{port}", "[::ffff:127.0.0.1]"],
)
def test_this_machine_goes_by_many_names_and_a_tunnel_by_another_port(url, host):
    assert status(url, Host=host) == status(url, Host=host, Origin=f"http://{host}") == 200


@pytest.mark.parametrize(
    "origin",
    [
        "null",
        "",
        "file://",
        "http://127.0.0.1",
        "http://localhost:1",
        "http://other.example:{port}",
        "ftp://[::1]:{port}",
    ],
)
def test_a_foreign_origin_is_refused(url, origin):
    assert status(url, Origin=origin) == 403


def test_a_second_host_header_counts_too(url):
    connection = http.client.HTTPConnection(url.removeprefix("http://"))
    connection.putrequest("GET", "/info")
    connection.putheader("Host", "other.example")
    connection.endheaders()
    assert connection.getresponse().status in (400, 403)
    connection.close()


@pytest.mark.parametrize(("site", "expected"), [("cross-site", 403), ("same-site", 403), ("none", 200)])
def test_another_site_may_link_to_the_playground_but_not_run_the_model(url, site, expected):
    headers = {"Sec-Fetch-Site": site}
    assert requests.get(f"{url}/generate?user_input=Hi&max_tokens=1", headers=headers).status_code == expected
    assert requests.get(url, headers=headers).ok


def test_a_key_is_guard_enough(handler):
    with serving(handler, key="secret") as url:
        assert status(url, **FOREIGN) == 401 and status(url, **FOREIGN, Authorization="Bearer secret") == 200


@pytest.mark.parametrize("variables", [{}, {"QUOTH_API_KEY": ""}, {"QUOTH_API_KEY": " ", "QUOTH_BEHIND_PROXY": "0"}])
@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "0", "192.0.2.1"])
def test_it_will_not_listen_beyond_loopback_and_says_so_before_it_loads(monkeypatch, host, variables):
    monkeypatch.delattr(socket, "create_server")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    done = quoth("serve", "--model", "./nowhere", "--host", host)
    assert done.code == 1 and "loopback only" in done.err and "--behind-proxy" in done.err


@pytest.mark.parametrize(
    ("host", "flags", "variables"),
    [
        ("localhost", [], {}),
        ("::1", [], {}),
        ("0.0.0.0", ["--behind-proxy"], {}),
        ("0.0.0.0", [], {"QUOTH_BEHIND_PROXY": "true"}),
        ("0.0.0.0", [], {"QUOTH_API_KEY": "secret"}),
    ],
)
def test_with_a_guard_it_listens_where_it_is_told(monkeypatch, caplog, host, flags, variables):
    asked, create = [], socket.create_server
    monkeypatch.setattr(socket, "create_server", lambda where, **_: asked.append(where) or create(("127.0.0.1", 0)))
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    done = quoth("serve", "--model", "./nowhere", "--host", host, *flags)
    assert asked == [(host, 8080)] and "does not exist" in done.err and "not a setting" not in caplog.text


def test_a_variable_that_is_neither_on_nor_off_stops_the_start(monkeypatch):
    monkeypatch.setenv("QUOTH_BEHIND_PROXY", "perhaps")
    done = quoth("serve", "--model", "./nowhere")
    assert done.code == 1 and "QUOTH_BEHIND_PROXY" in done.err and "perhaps" in done.err


def test_behind_a_proxy_any_host_and_origin_pass(tiny, tmp_path):
    command = [sys.executable, "-m", "quoth", "serve", "--model", tiny(), "--behind-proxy"]
    with server_process(command, tmp_path / "log", cwd=ROOT) as (url, _):
        assert requests.post(url, json=ask(), headers=FOREIGN).ok


def test_a_proxy_does_not_lift_the_key(handler):
    with serving(handler, key="secret", behind_proxy=True) as url:
        assert status(url) == 401


def test_the_name_that_it_listens_on_is_its_own():
    scope = {"method": "GET", "path": "/info", "headers": [(b"host", b"Workstation:8080")]}
    assert Access(host="workstation").check(scope) is None


def test_the_container_is_closed_until_someone_says_that_it_is_guarded():
    steps = [line for line in (ROOT / "deploy/Dockerfile").read_text().splitlines() if not line.startswith("#")]
    assert "proxy" not in "".join(steps).lower()
