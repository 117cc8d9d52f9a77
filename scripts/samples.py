"""Sends sample requests to the handler, shows the replies, and fails if a quote is not exact."""

import json
import sys
import time
from typing import Any

from handler import EndpointHandler

PASSAGE = (
    "The Eiffel Tower was built for the 1889 World's Fair in Paris. Two engineers, Maurice Koechlin and Emile "
    "Nouguier, drew the first design. It stayed the tallest structure in the world until the Chrysler Building "
    "opened in New York in 1930."
)


def show(handler: EndpointHandler, title: str, request: dict[str, Any]) -> Any:
    began = time.perf_counter()
    reply = handler(request)
    print(f"{title}\n  {json.dumps(reply, ensure_ascii=False)}  ({time.perf_counter() - began:.1f} s)")
    return reply


def main() -> None:
    handler = EndpointHandler(*sys.argv[1:2])
    print(f"\n{PASSAGE}\n")
    for question, may_be_absent in (
        ("Who drew the first design?", False),
        ("Which building overtook the tower?", False),
        ("How much does a ticket cost?", True),
    ):
        inputs = {"question": question, "context": PASSAGE}
        reply = show(handler, question, {"inputs": inputs, "parameters": {"handle_impossible_answer": may_be_absent}})
        if (
            isinstance(reply, dict)
            and reply["start"] >= 0
            and PASSAGE[reply["start"] : reply["end"]] != reply["answer"]
        ):
            sys.exit("That answer is not an exact quote.")
    if handler.info["chat_template"]:
        message = "Name three colours, in one sentence."
        show(handler, message, {"inputs": [{"role": "user", "content": message}], "parameters": {"max_new_tokens": 40}})


if __name__ == "__main__":
    main()
