"""The review's page and routes. A file is named by its id in the catalog, and never by a path."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import Response
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from .. import checks
from ..annotations.store import ConflictError, StoreError
from ..parsers.showing import page_picture
from ..server.access import Access
from ..server.bodies import client_leaves, page_number, parse_json, read_body
from ..server.limits import Limits
from ..server.middleware import RequestMiddleware
from ..server.prometheus import Metrics
from ..server.replies import Refusal, error_response, json_response
from ..sheet.formats import FORMATS
from . import views
from .catalog import STATES
from .defining import parse_change
from .opening import Interrupted, While
from .page import review_page
from .session import Review

_LISTED = 200
_PRIVATE = {"Cache-Control": "no-store"}
_STATUSES = {ConflictError: 409, Interrupted: 499, StoreError: 507}
Body = Mapping[str, Any]
Endpoint = Callable[[Request], Awaitable[Response]]


def _status(review: Review, request: Request, body: Body) -> Any:
    return review.status()


def _fields(review: Review, request: Request, body: Body) -> Any:
    if request.method == "PUT":
        review.set_fields(body.get("version"), *parse_change(body))
    return review.fields()


def _files(review: Review, request: Request, body: Body) -> Any:
    query = request.query_params
    states = [checks.choice(*STATES)("state", each) for each in query.getlist("state")] or STATES
    found = review.catalog.page(states, query.get("name", ""), query.get("after", ""), _LISTED + 1)
    return {"files": [views.entry_view(each) for each in found[:_LISTED]], "more": len(found) > _LISTED}


def _next(review: Review, request: Request, body: Body) -> Any:
    entry = review.offer(checks.string("besides", body.get("besides") or ""))
    return entry and views.entry_view(entry)


def _document(review: Review, request: Request, body: Body) -> Any:
    """A long scan that the person has left must not hold up the next file."""
    return review.document(request.path_params["id"], While(lambda: not request.state.gone.done()))


def _which(request: Request) -> tuple[str, str]:
    return request.path_params["id"], request.path_params["version"]


def _picture(review: Review, request: Request, body: Body) -> Response:
    opened, number = review.opened(*_which(request)), page_number(request)
    angle = next((each.angle for each in opened.document.pages[number - 1 : number]), 0)
    with page_picture(opened.content, opened.name, number, angle) as drawn:
        return Response(drawn.result(), headers=_PRIVATE, media_type="image/jpeg")


def _words(review: Review, request: Request, body: Body) -> Any:
    return views.word_views(review.opened(*_which(request)), page_number(request))


def _suggestions(review: Review, request: Request, body: Body) -> Any:
    return review.suggestions(*_which(request), wait=request.query_params.get("wait") != "no")


def _save(review: Review, request: Request, body: Body) -> Any:
    return review.save(*_which(request), body)


def _export(review: Review, request: Request, body: Body) -> Any:
    """202 while files are still being read for it."""
    if request.method == "DELETE":
        return review.stop_reading_all()
    suffix = "." + checks.choice(*(each[1:] for each in FORMATS))("format", body.get("format"))
    made = review.export(suffix, only_checked=checks.boolean("only_checked", body.get("only_checked", False)))
    if isinstance(made, int):
        return json_response({"left": made}, 202, _PRIVATE)
    headers = _PRIVATE | {"Content-Disposition": f'attachment; filename="{made.name}"'}
    return Response(made.content, headers=headers, media_type="application/octet-stream")


_ROUTES: dict[str, tuple[Callable[[Review, Request, Body], Any], list[str]]] = {
    "status": (_status, ["GET"]),
    "fields": (_fields, ["GET", "PUT"]),
    "next": (_next, ["POST"]),
    "files": (_files, ["GET"]),
    "files/{id}": (_document, ["GET"]),
    "files/{id}/{version}/pages/{number}": (_picture, ["GET"]),
    "files/{id}/{version}/words/{number}": (_words, ["GET"]),
    "files/{id}/{version}/suggestions": (_suggestions, ["GET"]),
    "files/{id}/{version}/labels": (_save, ["PUT"]),
    "export": (_export, ["POST", "DELETE"]),
}


def _endpoint(review: Review, work: Callable[[Review, Request, Body], Any]) -> Endpoint:
    """All the work waits on a disk or a child process, so it is done in a thread."""

    def reply(request: Request, body: bytes) -> Response:
        result = work(review, request, checks.mapping("body", parse_json(body)) if body else {})
        return result if isinstance(result, Response) else json_response(result, headers=_PRIVATE)

    async def endpoint(request: Request) -> Response:
        body = await read_body(request, Limits().body_bytes)
        request.state.gone = asyncio.create_task(client_leaves(request.receive))
        try:
            return await run_in_threadpool(reply, request, body)
        except tuple(_STATUSES) as error:
            raise Refusal(_STATUSES[type(error)], str(error)) from None
        finally:
            request.state.gone.cancel()

    return endpoint


async def _no_such_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return error_response(Refusal(error.status_code, f"{error.detail}.", error.headers), request.scope)


def create_app(review: Review, access: Access) -> FastAPI:
    app = FastAPI(openapi_url=None, exception_handlers={HTTPException: _no_such_route})
    app.add_route("/", lambda _: review_page())
    for path, (work, methods) in _ROUTES.items():
        app.add_route(f"/api/{path}", _endpoint(review, work), methods)
    app.add_middleware(RequestMiddleware, metrics=Metrics(), access=access)
    return app
