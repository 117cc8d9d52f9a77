"""What a loaded handler must do on any device."""

import tempfile
from pathlib import Path
from typing import Any

import torch

from quoth import Document, EndpointHandler, InputError
from quoth.evaluation.data import Example
from quoth.qa.readers.templates import EXAMPLES
from quoth.settings import write_file
from quoth.tuning.lora import Tuner
from quoth.tuning.samples import SampleBuilder

from .shapes import PARAGRAPH

QUESTIONS = [question for question, _ in EXAMPLES[0][1]]
_CHOOSING: dict[str, Any] = {"choices": ["slate", "slate and coal"], "handle_impossible_answer": False}
_STEPS = 12
_LEARNT = 0.1  # at this loss, each label is likelier than all other answers together


def require(holds: object, fault: str) -> None:
    if not holds:
        raise AssertionError(fault)


def load_handler(model: str, **settings: Any) -> EndpointHandler:
    with tempfile.TemporaryDirectory() as folder:
        write_file(
            Path(folder, "quoth.json"), {"model": model, "max_seconds": 0, "chat_template": "chatml", **settings}
        )
        return EndpointHandler(folder)


def check_replies(handler: EndpointHandler) -> None:
    for context in (PARAGRAPH, "\n\n".join([PARAGRAPH] * 12)):
        request = {"inputs": {"questions": QUESTIONS[:3], "context": context}, "parameters": {"top_k": 2}}
        cold = handler(request)
        quotes = [answer for answers in cold for answer in answers]
        require(all(a["answer"] == context[a["start"] : a["end"]] != "" for a in quotes), f"inexact quotes: {quotes}")
        require(handler(request) == cold, "a warm cache changed an answer")
    try:
        handler({"inputs": {"question": "", "context": PARAGRAPH}})
        require(False, "a blank question was answered")
    except InputError:
        pass
    if handler.info["kind"] == "causal":
        chosen = handler({"inputs": {"question": QUESTIONS[1], "context": PARAGRAPH}, "parameters": _CHOOSING})
        require(chosen["value"] in _CHOOSING["choices"] and chosen["answer"] in PARAGRAPH, f"no choice: {chosen}")
        sampled = {"temperature": 0.8, "top_p": 0.9, "repetition_penalty": 1.1, "seed": 1, "max_new_tokens": 8}
        for inputs in (PARAGRAPH, [{"role": "user", "content": QUESTIONS[0]}]):
            request = {"inputs": inputs, "parameters": sampled | {"details": True}}
            require(handler(request) == handler(request), "one seed gave two replies")


@torch.enable_grad()
def check_tuning(model: str, **settings: Any) -> dict[str, Any]:
    """A few steps on one batch must lower its loss, and what they save must answer."""
    runtime = load_handler(model, **settings)._runtime
    labelled = [(question, answer, PARAGRAPH.find(answer)) for question, answer in EXAMPLES[0][1][:2]]
    samples = SampleBuilder(runtime)
    batch = samples.of([Example("", Document(PARAGRAPH), q, (a,), ((at, at + len(a)),)) for q, a, at in labelled])
    tuner, rehearsals = Tuner(runtime.settings), samples.rehearsals(1)
    losses = [round(tuner.step(batch + rehearsals, step / _STEPS), 3) for step in range(_STEPS)]
    require(losses[-1] < losses[0], f"the loss did not fall: {losses}")
    with tempfile.TemporaryDirectory() as tuned:
        tuner.save(Path(tuned))
        handler = load_handler(tuned)
        check_replies(handler)
        answers = [handler({"inputs": {"question": q, "context": PARAGRAPH}})["answer"] for q, _, _ in labelled]
        kept = answers == [answer for _, answer, _ in labelled]
        require(kept or losses[-1] > _LEARNT, f"the saved model lost what it had learnt: {answers}")
    return {"first_loss": losses[0], "last_loss": losses[-1]}
