"""Serving on a socket until a signal says to stop."""

import contextlib
import gc
import signal
import socket
import threading

import uvicorn

from ..errors import SettingsError
from .access import Access
from .app import create_app
from .connections import create_server
from .replies import log
from .service import Service


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise SettingsError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port."
        ) from None
    # Accepted sockets inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(host: str, listener: socket.socket) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"


def run_until_stopped(server: uvicorn.Server, listener: socket.socket) -> None:
    if threading.current_thread() is threading.main_thread():
        # uvicorn finishes what it has accepted, then passes the signal on to this handler.
        signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
    with contextlib.suppress(KeyboardInterrupt):
        server.run([listener])


def serve(service: Service, access: Access, port: int) -> None:
    """Listens at once, so that /health can say that the model is loading."""
    host = access.host
    listener = listen(host, port)
    server = create_server(create_app(service, access), service.limits.shutdown_seconds)
    log.info("Listening on %s", url_of(host, listener))

    def after_loading() -> None:
        service.settled.wait()
        server.should_exit |= service.failure is not None
        # A collection stops every thread. This keeps the libraries' objects out of each one.
        gc.freeze()

    service.start()
    threading.Thread(target=after_loading, daemon=True).start()
    run_until_stopped(server, listener)
    service.stop()
    if service.failure is not None:
        raise service.failure
