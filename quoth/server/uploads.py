"""Turning an uploaded file into text."""

import asyncio

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from ..files.parser import Parser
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
            await asyncio.wait([work])  # until its process has ended

    async def _parse(self, body: bytes) -> bytes:
        async with self._service.reading_a_file:
            with Parser() as parser:
                return await asyncio.to_thread(parser.parse_to_json, body, self._name)
