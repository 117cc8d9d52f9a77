"""What the playground and the review's page share. Each is sent as one file, so it loads nothing but its data."""

import base64
import functools
import hashlib
import json
from importlib import resources

from starlette.responses import HTMLResponse

from ...fields import READY_SETS, named

_SHARED = ("theme.css", "viewer.css", "dom.js", "calls.js", "values.js", "viewer.js", "field-editor.js")
_POLICY = "default-src 'none'; connect-src 'self'; img-src data: blob:; base-uri 'none'; frame-ancestors 'none'"


@functools.cache
def _page_and_policy(package: str, parts: tuple[str, ...]) -> tuple[str, str]:
    folder = resources.files(package)
    files = [*(resources.files(__name__) / name for name in _SHARED), *(folder / name for name in parts)]
    ready = json.dumps({name: named("fields", name) for name in READY_SETS})
    page, policy = (folder / "index.html").read_text("utf-8"), _POLICY
    for tag, suffix, opening in (
        ("style", ".css", ""),
        ("script", ".js", f'"use strict";\nconst READY_SETS = {ready};'),
    ):
        content = "\n".join([opening, *(file.read_text("utf-8") for file in files if file.name.endswith(suffix))])
        page = page.replace(f"<{tag}></{tag}>", f"<{tag}>{content}</{tag}>")
        policy += f"; {tag}-src 'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"
    return page, policy


def page_response(package: str, parts: tuple[str, ...]) -> HTMLResponse:
    """The package's index.html with these styles and scripts in it. Its policy lets no other run."""
    page, policy = _page_and_policy(package, parts)
    return HTMLResponse(page, headers={"Content-Security-Policy": policy})
