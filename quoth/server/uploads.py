"""Turning an uploaded file into text, or into pictures of its pages."""

import asyncio
import functools
from collections.abc import Callable, Coroutine
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from ..parsers.parsing import text_as_json
from ..parsers.sandbox import in_child
from ..parsers.showing import page_picture, page_sizes
from .bodies import client_leaves, read_body
from .replies import Refusal, json_response
from .service import Service

Work = Callable[[bytes, str], Coroutine[Any, Any, Response]]


async def text_of(body: bytes, name: str) -> Response:
    with in_child(lambda: functools.partial(text_as_json, body, name), name) as parsed:
        return Response(await asyncio.wrap_future(parsed), media_type="application/json")


async def sizes_of(body: bytes, name: str) -> Response:
    with page_sizes(body, name) as measured:
        sizes = await asyncio.wrap_future(measured)
    return json_response({"pages": [{"width": width, "height": height} for width, height in sizes]})


async def picture_of(number: int, body: bytes, name: str) -> Response:
    with page_picture(body, name, number) as drawn:
        return Response(await asyncio.wrap_future(drawn), media_type="image/jpeg")


class Upload(Response):
    """A response that does its own work, so that it holds its place until the last byte."""

    def __init__(self, service: Service, name: str, work: Work) -> None:
        super().__init__()
        self._service, self._name, self._work = service, name, work

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._service.place():
            response = await self._respond(Request(scope, receive))
            await response(scope, receive, send)

    async def _respond(self, request: Request) -> Response:
        body = await read_body(request, self._service.limits.body_bytes)
        work, gone = (
            asyncio.create_task(self._work(body, self._name)),
            asyncio.create_task(client_leaves(request.receive)),
        )
        try:
            await asyncio.wait([work, gone], return_when=asyncio.FIRST_COMPLETED)
            if not work.done():
                raise Refusal(499, "The client left.")
            return work.result()
        finally:
            gone.cancel()
            work.cancel()
