"""The playground, put together as one page, so that it needs no route of its own beyond `/`."""

import base64
import functools
import hashlib
from importlib import resources

_PARTS = {"style": ["style.css"], "script": ["page.js", "server.js", "source.js", "ask.js", "chat.js", "copy.js"]}


def _read(name: str) -> str:
    return resources.files(__name__).joinpath(name).read_text("utf-8")


@functools.cache
def page_and_policy() -> tuple[str, str]:
    """The policy lets nothing run or load but the page's own script and style."""
    page = _read("index.html")
    policy = "default-src 'none'; connect-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'"
    for tag, names in _PARTS.items():
        content = "\n".join(map(_read, names))
        page = page.replace(f"<{tag}></{tag}>", f"<{tag}>{content}</{tag}>")
        policy += f"; {tag}-src 'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'"
    return page, policy
