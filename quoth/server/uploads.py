"""Turning an uploaded file into text."""

import asyncio
import dataclasses
from concurrent.futures import ThreadPoolExecutor

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from ..files.reading import parse_file
from .bodies import read_body
from .replies import json_response
from .service import Service

_file_reader = ThreadPoolExecutor(1)  # PDFium is not thread-safe


class Read(Response):
    """A response that does its own work, so that it holds its place until the last byte."""

    def __init__(self, service: Service, name: str) -> None:
        super().__init__()
        self._service, self._name = service, name

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._service.place():
            response = await self._respond(Request(scope, receive))
            await response(scope, receive, send)

    async def _respond(self, request: Request) -> Response:
        body = await read_body(request, self._service.limits.body_bytes)
        return await asyncio.get_running_loop().run_in_executor(
            _file_reader, lambda: json_response(dataclasses.asdict(parse_file(body, self._name)))
        )
