"""Quoth on Ray Serve: a light gateway, and replicas that each run the same app as `quoth serve`."""

import asyncio
import hashlib
import json
import os
from collections.abc import AsyncIterator
from typing import Any

from ray import serve
from ray.exceptions import ActorDiedError, ActorUnavailableError
from ray.serve.config import RequestRouterConfig
from ray.serve.context import _get_global_client
from ray.serve.exceptions import BackPressureError
from ray.serve.handle import DeploymentHandle
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Message

from .access import Access
from .bodies import parse_json, read_body
from .limits import Limits
from .replies import RETRY_SOON, Refusal, error_body, error_response, overloaded

_SCOPE_KEYS = ("type", "http_version", "method", "scheme", "path", "query_string", "headers")
_ATTEMPTS = 5


def _access() -> Access:
    """It is Ray that listens, where `http_options` says. Ray has no public way to ask where that is."""
    client: Any = _get_global_client()
    return Access.from_environment(client.http_config.host or "localhost")


@serve.deployment(
    max_ongoing_requests=16,
    max_queued_requests=64,
    autoscaling_config={"min_replicas": 1, "max_replicas": 4, "target_ongoing_requests": 4},
    ray_actor_options={"num_cpus": 2},
    graceful_shutdown_timeout_s=90,
    # Sends one document to one replica while that has room, and to its neighbour on the ring when not.
    request_router_config=RequestRouterConfig(
        request_router_class="ray.serve.experimental.consistent_hash_router.ConsistentHashRouter"
    ),
)
class Replica:
    def __init__(self, model: str | None) -> None:
        import ray

        from ..runtime import Runtime
        from .app import create_app
        from .service import Service

        access = _access()
        cores = int(ray.get_runtime_context().get_assigned_resources().get("CPU", 1))
        runtime = Runtime(model, {} if "QUOTH_THREADS" in os.environ else {"threads": max(1, cores)})
        self._service = Service(lambda: runtime, Limits())
        self._service.start()
        self._service.settled.wait()
        self._app = create_app(self._service, access)

    def check_health(self) -> None:
        self._service.ready()

    async def respond(self, scope: dict[str, Any], body: bytes) -> AsyncIterator[Message]:
        incoming: asyncio.Queue[Message] = asyncio.Queue()
        outgoing: asyncio.Queue[Message | None] = asyncio.Queue()
        incoming.put_nowait({"type": "http.request", "body": body})
        task = asyncio.create_task(self._app(scope, incoming.get, outgoing.put))
        task.add_done_callback(lambda _: outgoing.put_nowait(None))
        try:
            while (message := await outgoing.get()) is not None:
                if "headers" in message:
                    replica = serve.get_replica_context().replica_id.unique_id
                    message["headers"] = [*message["headers"], (b"x-quoth-replica", replica.encode())]
                yield message
        finally:
            task.cancel()


def document_key(body: bytes) -> str:
    """The same for all requests about one text, so that they meet its cache. Empty for other requests."""
    try:
        request = parse_json(body)
        inputs = request["inputs"] if isinstance(request.get("inputs"), dict) else request
        text = inputs.get("context") or inputs.get("documents") or inputs.get("file") or inputs.get("image")
        return hashlib.sha256(json.dumps(text).encode()).hexdigest() if text else ""
    except (Refusal, RecursionError, AttributeError):
        return ""  # the replica will say what is wrong with it


@serve.deployment(max_ongoing_requests=1000, ray_actor_options={"num_cpus": 0})
class Gateway:
    def __init__(self, replicas: DeploymentHandle[Any]) -> None:
        self._replicas, self._access = replicas, _access()

    async def __call__(self, request: Request) -> Response:
        try:
            # The replicas check it too. Here it keeps a stranger's request out of their queue.
            self._access.check(request.scope)
            return await self._forward(request, await read_body(request, Limits().body_bytes))
        except BackPressureError:
            return error_response(overloaded(), request.scope)
        except Refusal as refusal:
            return error_response(refusal, request.scope)

    async def _forward(self, request: Request, body: bytes) -> Response:
        scope = {key: request.scope[key] for key in _SCOPE_KEYS}
        handle = self._replicas.options(stream=True, session_id=await asyncio.to_thread(document_key, body))
        for _ in range(_ATTEMPTS):
            # A request changes nothing, so one whose replica died before it replied can be sent again.
            messages: Any = handle.respond.remote(scope, body)
            try:
                start, first = await anext(messages), await anext(messages)
            except (ActorDiedError, ActorUnavailableError):
                await asyncio.sleep(0.2)
                continue
            headers = {name.decode(): value.decode() for name, value in start["headers"]}
            if first.get("more_body"):
                return StreamingResponse(
                    _chunks(first, messages, openai=scope["path"].startswith("/v1/")), start["status"], headers
                )
            return Response(first["body"], start["status"], headers)
        raise Refusal(503, "No replica could serve this request. Try again shortly.", RETRY_SOON)


async def _chunks(first: Message, messages: Any, *, openai: bool) -> AsyncIterator[bytes]:
    try:
        yield first["body"]
        async for message in messages:
            yield message["body"]
    except (ActorDiedError, ActorUnavailableError):
        # Text that was sent cannot be taken back, so a stream is not tried again.
        error = error_body(Refusal(500, "The replica stopped. Send the request again."), openai=openai)
        yield f"data: {json.dumps(error)}\n\n".encode()
    finally:
        messages.cancel()


def build(arguments: dict[str, Any]) -> serve.Application:
    """`model` is a Hub id or a folder that every node can read."""
    return Gateway.bind(Replica.bind(arguments.get("model")))  # type: ignore[attr-defined]
