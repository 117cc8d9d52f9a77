"""Requests that any healthy endpoint answers, and what their replies must look like."""

import json
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from http.client import HTTPException
from typing import Any

from .findings import Finding

_CONTEXT = "\U0001f30a The Harbour Light was built in 1911.\r\nIt was designed by Mara Ellison."
QUESTION = {"inputs": {"question": "Who designed it?", "context": "The Harbour Light was designed by Mara Ellison."}}
_SPAN = {"mode": "span", "reply": "object", "top_k": 1, "handle_impossible_answer": False}
_SHORT = {"max_new_tokens": 8}
REQUESTS = {
    "a question": {"inputs": {"question": "Who designed it?", "context": _CONTEXT}, "parameters": _SPAN},
    "a question with the endpoint's defaults": QUESTION,
    "a prompt": {"inputs": "The capital of France is", "parameters": _SHORT},
    "a chat": {"inputs": [{"role": "user", "content": "Say hello."}], "parameters": _SHORT},
}
# Refusals that are true of some models, and no fault of the endpoint.
_FAIR = ("cannot generate or chat", "need a chat template")


def _failed(reply: Any) -> bool:
    return isinstance(reply, dict) and "error" in reply


def show_samples(replies: list[Any], show: Callable[[str], None]) -> None:
    """What a caller gets. The first request is left out: it overrides the endpoint's defaults."""
    for request, reply in list(zip(REQUESTS.values(), replies, strict=False))[1:]:
        if not _failed(reply):
            show(f"Request: {json.dumps(request)}\n  Reply: {json.dumps(reply, ensure_ascii=False)}")


def findings_in(replies: list[Any]) -> Iterator[Finding]:
    for name, reply in zip(REQUESTS, replies, strict=False):
        if _failed(reply):
            if not any(fair in str(reply["error"]) for fair in _FAIR):
                yield Finding(
                    f"The smoke test failed on {name}: {reply['error']}",
                    "Follow that message, or read the endpoint's log.",
                )
        elif name == "a question":
            if isinstance(reply, dict):
                reply = reply.get("result", reply)  # the settings may ask for the text
            whole = isinstance(reply, dict) and all(isinstance(reply.get(key), int) for key in ("start", "end"))
            if not whole or not reply.get("answer") or _CONTEXT[reply["start"] : reply["end"]] != reply["answer"]:
                yield Finding(
                    f"The reply to {name} is not an exact quote: {str(reply)[:200]}",
                    "Check that this is Quoth's handler.",
                )
            elif "Ellison" not in reply["answer"]:
                problem = f"Asked who designed a lighthouse, the model quoted {reply['answer']!r}."
                yield Finding(
                    problem, "Try another `template` or model, and measure it with `quoth eval`.", fatal=False
                )


def _post(url: str, key: str | None, body: Any, end: float, say: Callable[[str], None]) -> Any:
    request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    if key:
        request.add_unredirected_header("Authorization", f"Bearer {key}")
    pause = 0.5
    while True:
        try:
            with urllib.request.urlopen(request, timeout=max(90, end - time.monotonic())) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            if error.code not in (429, 502, 503) or time.monotonic() + pause > end:
                hint = " Set HF_TOKEN for an endpoint, or QUOTH_API_KEY for `quoth serve`." if error.code == 401 else ""
                return {"error": f"HTTP {error.code}: {error.read(2000).decode(errors='replace')}{hint}"}
            say(f"The endpoint is starting or busy (HTTP {error.code}). Waiting.")
        except (OSError, ValueError, HTTPException) as error:
            return {"error": f"{url} gave no JSON reply ({error})."}
        time.sleep(pause)
        pause = min(2 * pause, 15)


def smoke_test(
    url: str, key: str | None, seconds: float, say: Callable[[str], None], show: Callable[[str], None]
) -> list[Finding]:
    """Waits out a cold start, for at most `seconds`."""
    end, replies = time.monotonic() + seconds, []
    for body in REQUESTS.values():
        replies.append(_post(url, key, body, end, say))
        if any(finding.fatal for finding in findings_in(replies)):
            break
    show_samples(replies, show)
    return list(findings_in(replies))
