"""The bridge between requests on the event loop and the model in its thread."""

import asyncio
import contextlib
import json
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from ..engine.jobs import Deadline
from ..results import Piece
from ..runtime import Runtime
from ..wire.calls import Call
from .bodies import client_leaves, read_body
from .limits import Limits
from .prometheus import Metrics
from .replies import RETRY_SOON, Refusal, as_refusal, error_body, json_response, overloaded
from .scheduler import Ended, Scheduler, Ticket

MakeCall = Callable[[Runtime, bytes, Deadline], Call]
# Parsing a body larger than this would keep the event loop from /health for too long.
_SMALL_BODY = 8000


class Service:
    def __init__(self, load: Callable[[], Runtime], limits: Limits) -> None:
        self.limits, self.metrics = limits, Metrics()
        self.failure: BaseException | None = None
        self.settled = threading.Event()  # loading has ended, one way or the other
        self._load, self._accepted = load, 0
        self._loaded: tuple[Runtime, Scheduler] | None = None
        self._thread = threading.Thread(target=self._work, name="model", daemon=True)
        self.metrics.accepted.set_function(lambda: self._accepted)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        if self._loaded:
            self._loaded[1].stop()
            self._thread.join()

    def _work(self) -> None:
        try:
            runtime = self._load()
            scheduler = Scheduler(runtime.engine, self.limits.max_active, self.metrics.count_pass)
            self.metrics.active.set_function(lambda: len(scheduler.active))
            self._loaded = runtime, scheduler
            self.settled.set()
            scheduler.run()
        except BaseException as error:
            self.failure, self._loaded = error, None
            self.settled.set()

    def ready(self) -> tuple[Runtime, Scheduler]:
        if self._loaded is None:
            raise Refusal(503, "The model has failed." if self.failure else "The model is still loading.", RETRY_SOON)
        return self._loaded

    @contextlib.contextmanager
    def place(self) -> Iterator[None]:
        """Taken before the body is read, so that the bound on requests also bounds their memory."""
        if self._accepted >= self.limits.max_queue:
            raise overloaded()
        self._accepted += 1
        try:
            yield
        finally:
            self._accepted -= 1


class Run(Response):
    """A response that does its own work, so that it holds its place and its ticket until the last byte."""

    def __init__(
        self, service: Service, make_call: MakeCall, render: Callable[[Any], Response] = json_response
    ) -> None:
        super().__init__()
        self._service, self._make_call, self._render = service, make_call, render
        self._updates: asyncio.Queue[Piece | Ended] = asyncio.Queue()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        runtime, scheduler = self._service.ready()
        with self._service.place():
            body = await read_body(Request(scope, receive), self._service.limits.body_bytes)
            deadline, loop = runtime.deadline(served=True), asyncio.get_running_loop()
            if len(body) <= _SMALL_BODY:
                call = self._make_call(runtime, body, deadline)
            else:
                call = await asyncio.to_thread(self._make_call, runtime, body, deadline)

            def deliver(update: Piece | Ended) -> None:
                with contextlib.suppress(RuntimeError):  # the loop has closed: a second Ctrl-C
                    loop.call_soon_threadsafe(self._updates.put_nowait, update)

            ticket = Ticket(call, deadline, deliver)
            scheduler.submit(ticket)
            watcher = asyncio.create_task(self._watch(receive, lambda: scheduler.cancel(ticket)))
            try:
                await self._respond(call, scope, send)
            finally:
                scheduler.cancel(ticket)
                watcher.cancel()

    async def _watch(self, receive: Receive, cancel: Callable[[], None]) -> None:
        await client_leaves(receive)
        cancel()
        self._updates.put_nowait(Ended(error=Refusal(499, "The client left.")))

    async def _respond(self, call: Call, scope: Scope, send: Send) -> None:
        update = await self._updates.get()
        if isinstance(update, Piece):
            headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
            await StreamingResponse(
                self._events(call, update, scope), 200, headers, "text/event-stream"
            ).stream_response(send)
        elif update.error is not None:
            raise update.error
        else:
            response = self._render(update.result)
            await send({"type": "http.response.start", "status": response.status_code, "headers": response.raw_headers})
            await send({"type": "http.response.body", "body": response.body})

    async def _events(self, call: Call, update: Piece | Ended, scope: Scope) -> AsyncIterator[str]:
        assert call.events is not None
        while isinstance(update, Piece):
            for event in call.events(update):
                yield f"data: {json.dumps(event)}\n\n"
            update = await self._updates.get()
        if update.error is not None:
            yield f"data: {json.dumps(error_body(as_refusal(update.error, scope), openai=call.openai))}\n\n"
        elif call.openai:
            yield "data: [DONE]\n\n"
