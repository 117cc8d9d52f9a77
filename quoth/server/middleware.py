"""What every request passes through: the access check, the log and the metrics."""

import time
import uuid

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .access import Access
from .prometheus import Metrics
from .replies import error_response, log


class RequestMiddleware:
    def __init__(self, app: ASGIApp, metrics: Metrics, access: Access) -> None:
        self._app, self._metrics, self._access = app, metrics, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began, id_, status, sizes = time.perf_counter(), uuid.uuid4().hex[:16], 0, [0, 0]

        async def counted_receive() -> Message:
            message = await receive()
            sizes[0] += len(message.get("body", b""))
            return message

        async def counted_send(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update({"X-Request-Id": id_, "X-Content-Type-Options": "nosniff"})
            sizes[1] += len(message.get("body", b""))
            await send(message)

        try:
            self._access.check(scope)
            await self._app(scope, counted_receive, counted_send)
        except Exception as error:
            response = error_response(error, scope)
            if not status:
                await response(scope, receive, counted_send)
        finally:
            # The matched route and never the URL, which may hold the user's text.
            route, seconds = getattr(scope.get("route"), "path", "other"), time.perf_counter() - began
            self._metrics.requests.labels(route, status).inc()
            self._metrics.seconds.labels(route).observe(seconds)
            if route not in ("/health", "/metrics"):
                log.info(
                    "id=%s route=%s status=%d bytes_in=%d bytes_out=%d ms=%.0f",
                    id_,
                    route,
                    status,
                    *sizes,
                    seconds * 1000,
                )
