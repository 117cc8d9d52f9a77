"""Turning an uploaded file into text."""

import asyncio

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from ..files.child import Child
from .bodies import read_body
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
        async with self._service.reading_a_file:
            child = Child()
            try:
                return Response(await asyncio.to_thread(child.read, body, self._name), media_type="application/json")
            finally:
                child.kill()
