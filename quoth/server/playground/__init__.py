"""The playground, a page for trying the model."""

from starlette.responses import Response

from ..pages import page_response

_PARTS = ("style.css", "page.js", "server.js", "answers.js", "source.js", "ask.js", "chat.js", "copy.js")


def playground_response() -> Response:
    return page_response(__name__, _PARTS)
