"""Turning an uploaded file into text."""

import asyncio
import functools

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from ..parsers.parsing import text_as_json
from ..parsers.sandbox import in_child
from .bodies import client_leaves, read_body
from .replies import Refusal
from .service import Service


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
        work, gone = asyncio.create_task(self._parse(body)), asyncio.create_task(client_leaves(request.receive))
        try:
            await asyncio.wait([work, gone], return_when=asyncio.FIRST_COMPLETED)
            if not work.done():
                raise Refusal(499, "The client left.")
            return Response(work.result(), media_type="application/json")
        finally:
            gone.cancel()
            work.cancel()

    async def _parse(self, body: bytes) -> bytes:
        with in_child(lambda: functools.partial(text_as_json, body, self._name), self._name) as parsed:
            return await asyncio.wrap_future(parsed)
