"""uvicorn, with a time limit on writing. It has none of its own, and an app cannot close a connection."""

import asyncio
from typing import Any

import uvicorn
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.auto import AutoHTTPProtocol

from . import limits

_PIECE_BYTES = 2**16


class _Connection(AutoHTTPProtocol):  # type: ignore[misc, valid-type]
    """Hangs up on a client that has stopped reading."""

    _hang_up: asyncio.TimerHandle | None = None

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        transport.set_write_buffer_limits(0)  # so that a few unsent bytes count too

    def pause_writing(self) -> None:
        super().pause_writing()
        self._hang_up = self.loop.call_later(limits.STALL_SECONDS, self.transport.abort)

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._hang_up:
            self._hang_up.cancel()


class _InPieces:
    """uvicorn would buffer a whole body at once, and the request would give up its place with its reply unread."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_in_pieces(message: Message) -> None:
            body, at = message.get("body", b""), 0
            while len(body) - at > _PIECE_BYTES:
                await send({**message, "body": body[at : at + _PIECE_BYTES], "more_body": True})
                at += _PIECE_BYTES
            await send({**message, "body": body[at:]} if at else message)

        await self._app(scope, receive, send_in_pieces)


def create_server(app: ASGIApp, shutdown_seconds: int) -> uvicorn.Server:
    config = uvicorn.Config(
        _InPieces(app),
        http=_Connection,
        ws="none",
        timeout_graceful_shutdown=shutdown_seconds,
        access_log=False,  # it would hold query strings, and with them users' text
        log_level="warning",
    )
    return uvicorn.Server(config)
