"""The review's page."""

from starlette.responses import Response

from ...server.pages import page_response

_PARTS = ("review.css", "documents.js", "saving.js", "cells.js", "panel.js", "dialogs.js", "status.js", "review.js")


def review_page() -> Response:
    return page_response(__name__, _PARTS)
