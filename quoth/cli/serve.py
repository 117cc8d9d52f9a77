"""`quoth serve`."""

import argparse
import logging
import os

from ..checks import rules_of
from ..server.limits import Limits
from . import common


def register(commands: common.Commands) -> None:
    parser = common.add_command(commands, "serve", run, "serve the model over HTTP, with streaming and a playground")
    parser.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1. Set QUOTH_API_KEY before you widen it")
    parser.add_argument("--port", type=int, default=8080, help="default: 8080")
    common.add_flags(parser, Limits, *rules_of(Limits))


def run(arguments: argparse.Namespace) -> None:
    from ..server.running import log, serve
    from ..server.service import Service

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(logging.INFO)
    service = Service(lambda: common.load_runtime(arguments), Limits(**common.given(arguments, Limits)))
    serve(service, arguments.host, arguments.port, os.environ.get("QUOTH_API_KEY"))
