"""Real servers on loopback."""

import contextlib
import socket
import subprocess
import threading
import time

import requests

from quoth.server.access import Access
from quoth.server.app import create_app
from quoth.server.connections import create_server
from quoth.server.limits import Limits
from quoth.server.service import Service


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, seconds=180):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        with contextlib.suppress(requests.ConnectionError):
            if result := condition():
                return result
        time.sleep(0.02)
    raise TimeoutError("The condition never held.")


@contextlib.contextmanager
def running(app):
    listener = socket.create_server(("127.0.0.1", 0))
    server = create_server(app, Limits().shutdown_seconds)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join()


@contextlib.contextmanager
def serving(handler, key=None, behind_proxy=False, **limits):
    """Serves a handler's model from this process, so that a test can script it."""
    service = Service(lambda: handler._runtime, Limits(**limits))
    service.start()
    service.settled.wait()
    try:
        with running(create_app(service, Access(key, behind_proxy))) as url:
            yield url
    finally:
        service.stop()


@contextlib.contextmanager
def server_process(command, log, **options):
    """Runs a command that takes `--port`, and waits for its /health."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with log.open("w") as output:
        process = subprocess.Popen([*command, "--port", str(port)], stdout=output, stderr=output, **options)
    try:
        wait_for(lambda: process.poll() is not None or requests.get(f"{url}/health").ok)
        assert process.poll() is None, log.read_text()
        yield url, process
    finally:
        process.terminate()
        process.wait(60)


def metric(url, name):
    lines = requests.get(f"{url}/metrics").text.splitlines()
    return float(next(line for line in lines if line.startswith(f"{name} ")).split()[1])
