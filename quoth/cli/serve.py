"""`quoth serve`."""

import argparse
import logging

from ..checks import rules_of
from ..server.limits import Limits
from . import common


def add_address_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--host", default="127.0.0.1", help="default: 127.0.0.1. Beyond loopback needs QUOTH_API_KEY or --behind-proxy"
    )
    parser.add_argument("--port", type=int, default=8080, help="default: 8080")
    parser.add_argument(
        "--behind-proxy",
        action="store_true",
        help="a proxy guards the server, so without a key it listens anywhere and takes any Host and Origin",
    )


def register(commands: common.Commands) -> None:
    parser = common.add_command(commands, "serve", run, "serve the model over HTTP, with streaming and a playground")
    add_address_flags(parser)
    common.add_flags(parser, Limits, *rules_of(Limits))


def run(arguments: argparse.Namespace) -> None:
    from ..server.access import Access
    from ..server.running import log, serve
    from ..server.service import Service

    access = Access.from_environment(arguments.host, behind_proxy=arguments.behind_proxy)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(logging.INFO)
    service = Service(lambda: common.load_runtime(arguments), Limits(**common.given(arguments, Limits)))
    serve(service, access, arguments.port)
