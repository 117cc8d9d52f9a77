"""`quoth serve`."""

import argparse
import logging
import os

from . import common

_LIMITS = {
    "max_active": "generations that run together, and as many questions (default: 8)",
    "max_queue": "requests that may be running or waiting; more get 429 (default: 64)",
    "max_body_mb": "the largest request body; more gets 413 (default: 64)",
    "shutdown_seconds": "how long accepted requests may go on after SIGTERM (default: 90)",
}


def register(commands: common.Commands) -> None:
    parser = common.add_command(commands, "serve", run, "serve the model over HTTP, with streaming and a playground")
    parser.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1. Set QUOTH_API_KEY before you widen it")
    parser.add_argument("--port", type=int, default=8080, help="default: 8080")
    for name, meaning in _LIMITS.items():
        parser.add_argument("--" + name.replace("_", "-"), type=common.positive, metavar="N", help=meaning)


def run(arguments: argparse.Namespace) -> None:
    from ..server.limits import Limits
    from ..server.running import log, serve
    from ..server.service import Service

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(logging.INFO)
    service = Service(lambda: common.load_runtime(arguments), Limits(**common.given(arguments, tuple(_LIMITS))))
    serve(service, arguments.host, arguments.port, os.environ.get("QUOTH_API_KEY"))
