"""The routes."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.responses import PlainTextResponse, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

from ..engine.jobs import Deadline
from ..errors import InputError
from ..results import Generation
from ..runtime import Runtime
from ..version import __version__
from ..wire import tgi
from ..wire.calls import Call
from ..wire.openai import completion_call
from ..wire.platform import platform_call, tgi_call, turn_call
from . import schemas
from .access import Access
from .bodies import page_number, parse_json, parse_query, parse_text
from .middleware import RequestMiddleware
from .playground import playground_response
from .replies import Refusal, error_response, is_text_turn, json_response
from .service import Run, Service
from .uploads import Upload, Work, picture_of, sizes_of, text_of

router = APIRouter()


def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def _run_json(request: Request, make_call: Callable[..., Call], **options: Any) -> Response:
    return Run(
        _service(request), lambda runtime, body, deadline: make_call(runtime, parse_json(body), deadline, **options)
    )


@router.post("/", openapi_extra=schemas.PLATFORM)
@router.post("/predict", openapi_extra=schemas.PLATFORM)
async def predict(request: Request) -> Response:
    """Everything that the handler takes. `stream: true` gives TGI's events."""
    return _run_json(request, platform_call)


@router.post("/generate", openapi_extra=schemas.GENERATE)
async def generate(request: Request) -> Response:
    """TGI's shape for a JSON body. Any other body is one chat turn, answered in plain text."""
    return await chat_turn(request) if is_text_turn(request.scope) else _run_json(request, tgi_call, stream=False)


@router.get("/generate", openapi_extra=schemas.TURN, response_class=PlainTextResponse)
async def chat_turn(request: Request) -> Response:
    """One chat turn, in plain text. Generation parameters may stand in the query string."""

    def make_call(runtime: Runtime, body: bytes, deadline: Deadline) -> Call:
        parameters = parse_query(request)
        text = parameters.pop("user_input", None)
        if text is not None and body:
            raise InputError("`user_input` and a body are both given. Keep one.")
        return turn_call(runtime, parse_text(request, body) if body else text, parameters, deadline)

    def render(result: Generation) -> Response:
        return PlainTextResponse(
            result.text, headers={"X-Finish-Reason": result.finish_reason, "Cache-Control": "no-store"}
        )

    return Run(_service(request), make_call, render)


@router.post("/generate_stream", openapi_extra=schemas.GENERATE_STREAM)
async def generate_stream(request: Request) -> Response:
    """TGI's server-sent events."""
    return _run_json(request, tgi_call, stream=True)


@router.post("/v1/chat/completions", openapi_extra=schemas.CHAT)
async def chat_completion(request: Request) -> Response:
    """OpenAI's chat completion."""
    return _run_json(request, completion_call, chat=True)


@router.post("/v1/completions", openapi_extra=schemas.COMPLETION)
async def completion(request: Request) -> Response:
    """OpenAI's text completion."""
    return _run_json(request, completion_call, chat=False)


@router.get("/v1/models")
async def models(request: Request) -> Response:
    """The one model that this server has."""
    name = _service(request).ready()[0].info["model"]
    return json_response(
        {"object": "list", "data": [{"id": name, "object": "model", "created": 0, "owned_by": "quoth"}]}
    )


def _upload(request: Request, work: Work) -> Response:
    return Upload(_service(request), parse_query(request).get("name", "The file")[-200:], work)


@router.post("/read", openapi_extra=schemas.READ)
async def read(request: Request) -> Response:
    """The text of the file in the body, to send as a `context`. `name` only hints at its type."""
    return _upload(request, text_of)


@router.post("/pages", openapi_extra=schemas.READ)
async def pages(request: Request) -> Response:
    """The size of each page of the PDF or the picture in the body. Any other file has none."""
    return _upload(request, sizes_of)


@router.post("/pages/{number}", openapi_extra=schemas.PAGE, response_class=Response)
async def page(request: Request) -> Response:
    """One of those pages as a JPEG, on which an answer's `boxes` can be drawn."""
    return _upload(request, functools.partial(picture_of, page_number(request)))


@router.head("/health", include_in_schema=False)
@router.get("/health")
async def health(request: Request) -> Response:
    """200 once the model is loaded, and 503 until then."""
    _service(request).ready()
    return json_response({"status": "ok"})


@router.get("/info")
async def info(request: Request) -> Response:
    """What was loaded, and the server's limits, also under TGI's names."""
    service = _service(request)
    loaded, limits = service.ready()[0].info, dataclasses.asdict(service.limits)
    fields = {name: each.to_json() for name, each in (service.ready()[0].settings.fields or {}).items()}
    own = {"fields": fields or None, "version": __version__}
    return json_response({**loaded, **limits, **tgi.info(loaded, service.limits.max_queue), **own})


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    """For Prometheus."""
    return Response(generate_latest(_service(request).metrics.registry), media_type=CONTENT_TYPE_LATEST)


@router.get("/", include_in_schema=False)
async def playground() -> Response:
    return playground_response()


async def _no_such_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    refusal = Refusal(error.status_code, f"{error.detail}. /docs lists the routes.", error.headers)
    return error_response(refusal, request.scope)


def create_app(service: Service, access: Access) -> FastAPI:
    app = FastAPI(
        title="Quoth", version=__version__, redoc_url=None, exception_handlers={HTTPException: _no_such_route}
    )
    app.state.service = service
    app.include_router(router)
    app.add_middleware(RequestMiddleware, metrics=service.metrics, access=access)
    return app
