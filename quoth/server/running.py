"""Serving a model, from before it has loaded."""

import gc
import threading

from .access import Access
from .app import create_app
from .connections import create_server
from .listening import listen, run_until_stopped, url_of
from .replies import log
from .service import Service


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
