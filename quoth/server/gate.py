"""What every request passes through: the key check, the log and the metrics."""

import base64
import hmac
import time
import uuid

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .prometheus import Metrics
from .replies import Refusal, error_response, log

_OPEN = {(method, path) for method in ("GET", "HEAD") for path in ("/", "/health")}


def _offered_keys(headers: Headers) -> list[bytes]:
    scheme, _, value = headers.get("authorization", "").partition(" ")
    offered = [headers.get("x-api-key", "").encode("latin-1")]
    if scheme.lower() == "bearer":
        offered.append(value.strip().encode("latin-1"))
    elif scheme.lower() == "basic":  # how a browser opens /docs: the key is the password
        try:
            offered.append(base64.b64decode(value).partition(b":")[2])
        except ValueError:
            return offered
    return offered


def check_key(scope: Scope, key: str | None) -> None:
    if not key or (scope["method"], scope["path"]) in _OPEN:
        return
    if not any(hmac.compare_digest(offered, key.encode()) for offered in _offered_keys(Headers(scope=scope))):
        challenge = 'Basic realm="Quoth"' if scope["path"] in ("/docs", "/openapi.json") else "Bearer"
        raise Refusal(
            401, "This server needs its key. Send `Authorization: Bearer KEY`.", {"WWW-Authenticate": challenge}
        )


class Gate:
    def __init__(self, app: ASGIApp, metrics: Metrics, api_key: str | None) -> None:
        self._app, self._metrics, self._key = app, metrics, api_key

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
            check_key(scope, self._key)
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
