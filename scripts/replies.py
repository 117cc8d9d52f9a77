"""Prints what tiny random models reply to thousands of good and bad requests: python scripts/replies.py FOLDER

Compare two revisions' output to show that a change moves no reply and no message. Only public names are used, so
PYTHONPATH can point at any revision. The models are made in FOLDER once. Scores differ between CPUs.
"""

import contextlib
import json
import os
import random
import re
import shlex
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import requests

import quoth

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.command import quoth as command
from support.samples import HI, LIGHT, WHO, filler
from support.servers import server_process
from support.tiny import save_model, write_settings

# For each architecture: the other arguments of `save_model`, and the settings.
ENDPOINTS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "llama": ({}, {}),
    "qwen2": ({"length": 2048}, {"template": "chat", "kernel": "portable"}),
    "mistral": ({"kind": "spm", "chat": "mistral", "length": 2600}, {"quantization": "none", "system": "Be brief."}),
    "gpt2": ({}, {"template": "instruction", "parameters": {"mode": "generate", "max_new_tokens": 5, "seed": 1}}),
    "mpt": ({"chat": None}, {"parameters": {"top_k": 2, "min_score": 0.001, "generation": {"details": True}}}),
    "bert": ({}, {}),
    "roberta": ({}, {"quantization": "none"}),
}
LONG = f"{filler(40)} {LIGHT} {filler(25)}"
QUESTIONS = [WHO, "How tall is the light?", "Was the  barn misty?", "Who " + "really " * 30 + "built it?"]
# For each key of a request: good values, and bad ones.
Choices = dict[str, tuple[list[Any], list[Any]]]
BAD = [" ", 5, ["a"], {}, "a\ud83d"]
INPUTS: Choices = {
    "question": (QUESTIONS, [*BAD, None, "why " * 400]),
    "questions": ([QUESTIONS, [WHO, " ", 5, "why " * 400, WHO], [WHO]], [[], WHO, [WHO] * 513]),
    "context": ([LIGHT, LONG, "Oslo", "\ufeff🦊 東京\r\n<|im_end|> [SEP] Zyxwv"], [*BAD, None]),
    "documents": (
        [[LIGHT, "It is in Oslo.", LIGHT], [{"id": "a", "text": LONG}, {"text": "Cats."}]],
        [[], LIGHT, [5], [" "], ["a", {"id": 0, "text": "b"}], [{"id": 1.5}], [{"txt": "a"}]],
    ),
    "prompt": (["Hi", LIGHT + " The Harbour Light", "### Question: Where? ### Answer:"], [*BAD, None, "#" * 3000]),
    "messages": (
        [HI, [{"role": "system", "content": "Be kind."}, *HI]],
        [[], "Hi", [{"role": "robot"}], [{"role": "user", "content": " "}], [{"role": "user", "content": "#" * 3000}]],
    ),
}
DECODING: Choices = {
    "temp": ([0, 0.7, None], [-1]),
    "top_p": ([0.5], [2]),
    "repetition_penalty": ([1.3], [0]),
    "stop": (["a", ["e", ""]], [[1], "a" * 1001]),
}
ANSWERING: Choices = {
    "top_k": ([1, 3, 20], [0, "2"]),
    "handle_impossible_answer": ([True, False], [1]),
    "min_score": ([0, 1e-9, 0.002, 0.5], [2]),
    "max_answer_len": ([1, 4], [0]),
    "align_to_words": ([False], ["no"]),
    "max_seq_len": ([48, 96, 96, 160], [7, 9000]),
    "doc_stride": ([0, 20, 60], [-1, 400]),
    "max_question_len": ([6, 300], [0]),
    "max_windows": ([1, 2, "all"], [0, "some"]),
    "reply": (["object", "text"], ["json"]),
    "temperature": ([None, 1], ["hot"]),
}
GENERATING: Choices = {
    **DECODING,
    "top_k": ([-1, 5], [-2]),
    "truncate": ([3, 900], [0]),
    "details": ([True], ["yes"]),
    "return_full_text": ([True, False], [0]),
    "system": (["Be terse."], [5]),
    "best_of": ([1], [2]),
    "max_tokens": ([None], [0, 9000]),
}
COMMANDS = """
ask 'Who designed it?' light.txt
ask 'Who designed it?' long.txt --json --top-k 3 --max-windows all
ask 'Who designed it?' long.txt --min-score 0.9 --max-windows 1 --max-answer-len 3
ask 'Who designed it?' light.txt --min-score 0.9 --no-handle-impossible-answer
ask ' ' light.txt
ask Who light.txt --top-k 0
ask Who light.txt --top-k 101
ask Who light.txt --max-windows some
ask Who light.txt --min-score high
extract light.txt long.txt --questions questions.txt --out out.csv --handle-impossible-answer
generate Hi --max-new-tokens 9 --temperature 1 --seed 1 --stop a --stop e --top-p 0.9
generate Hi --max-new-tokens 9000
generate Hi --max-new-tokens 0
generate Hi --seed one
chat Hi --max-new-tokens 9 --system Briefly --repetition-penalty 1.2
serve --max-queue 0
eval set.json --json
calibrate set.json
eval set.json --json --min-score 0.01
ask 'Who designed it?' long.txt --json --top-k 3 --handle-impossible-answer
"""
UNSTABLE = re.compile(
    r'cmpl-\w+|"created": \d+|"seconds_per_question": (\[.*?\]|[\d.]+)|(?s:\r.*\r)(.*(file/s|s/file)\])?'
)


class Draw:
    def __init__(self) -> None:
        self.random = random.Random(0)

    def value(self, choices: Choices, name: str) -> Any:
        return self.random.choice(choices[name][self.random.random() < 0.08])

    def some(self, choices: Choices) -> dict[str, Any]:
        names = self.random.sample(list(choices), self.random.randint(0, 3))
        unknown = {"topk": 1} if self.random.random() < 0.02 else {}
        return {name: self.value(choices, name) for name in names} | unknown

    def inputs(self, *alternatives: tuple[str, ...]) -> dict[str, Any]:
        return {name: self.value(INPUTS, name) for name in map(self.random.choice, alternatives)}

    def answering(self) -> dict[str, Any]:
        writes = {"mode": "generate", "max_new_tokens": 4, "seed": 1, **self.some(DECODING)}
        return self.some(ANSWERING) | (writes if self.random.random() < 0.15 else {})

    def generating(self) -> dict[str, Any]:
        return {"max_new_tokens": 8, "seed": 1, **self.some(GENERATING)}

    def bodies(self) -> Iterator[dict[str, Any]]:
        first, second, third = (self.inputs(("question", "questions"), ("context", "documents")) for _ in range(3))
        prompt, messages = self.value(INPUTS, "prompt"), self.value(INPUTS, "messages")
        yield {"inputs": first, "parameters": self.answering()}
        yield {**second, "parameters": self.answering()}
        yield {"inputs": [third, first | second, 7], "parameters": self.answering()}
        for inputs in (prompt, messages, [prompt, messages]):
            yield {"inputs": inputs, "parameters": self.generating()}
        yield {"messages": messages, "reasoning_effort": self.random.choice([None, "none"]), **self.generating()}


def show(case: str, call: Callable[..., Any], *arguments: Any, **keywords: Any) -> None:
    try:
        reply = call(*arguments, **keywords)
        reply = list(reply) if isinstance(reply, Iterator) else reply
    except (quoth.QuothError, SystemExit) as error:
        reply = f"{type(error).__name__}: {error}"
    line = json.dumps([case, reply, repr((arguments, keywords)).replace(LONG, "...")[:500]], default=repr)
    print(UNSTABLE.sub("", line))


def through_python(name: str, draw: Draw) -> None:
    handler, model = quoth.EndpointHandler(name), quoth.Quoth(name)
    show(f"{name} info", lambda: handler.info)
    for _ in range(50):
        for body in draw.bodies():
            show(f"{name} handler", handler, body)
        for method, key in (("answer", "question"), ("answers", "question"), ("answer_each", "questions")):
            inputs = draw.inputs((key,), ("context", "documents"))
            show(f"{name} {method}", getattr(model, method), **inputs, **draw.answering())
        for method, key in (("generate", "prompt"), ("chat", "messages"), ("stream", "messages"), ("stream", "prompt")):
            show(f"{name} {method}", getattr(model, method), draw.value(INPUTS, key), **draw.generating())


def through_the_server(name: str, draw: Draw) -> None:
    def send(route: str, **options: Any) -> tuple[int, str]:
        reply = requests.request("POST" if "json" in options else "GET", url + route, **options)
        return reply.status_code, UNSTABLE.sub("", reply.text)

    with server_process([sys.executable, "-m", "quoth", "serve", "--model", name], Path("log")) as (url, _):
        show(f"{name} server", send, "/info")
        for stream in [False, True] * 5:
            for body in draw.bodies():
                for route in ("/", "/generate", "/generate_stream", "/v1/chat/completions"):
                    show(f"{name} server", send, route, json=body | {"stream": stream})
            prompt = draw.value(INPUTS, "prompt")
            for given in (prompt, ["Hi", prompt]):
                show(
                    f"{name} server",
                    send,
                    "/v1/completions",
                    json={"prompt": given, "stream": stream, **draw.generating()},
                )
            show(f"{name} server", send, "/generate", params={"user_input": ascii(prompt)[1:-1], **draw.generating()})


def run_command(line: str) -> tuple[int, str, str]:
    done = command(*shlex.split(line))
    return done.code, UNSTABLE.sub("", done.out), UNSTABLE.sub("", done.err)


def through_the_commands(name: str) -> None:
    Path("out.csv").unlink(missing_ok=True)
    for line in COMMANDS.strip().splitlines():
        show(f"{name} command", run_command, f"{line} --model {name}")
    for file in filter(Path.exists, (Path("out.csv"), Path(name, "quoth.json"))):
        show(f"{name} file", file.read_text)


def write_files() -> None:
    Path("light.txt").write_text(LIGHT)
    Path("long.txt").write_text(LONG)
    Path("questions.txt").write_text("\n".join([*QUESTIONS, "why " * 400]))
    qas = [{"question": WHO, "answers": [{"text": "Mara Ellison"}]}, {"question": "Who owns it?", "answers": []}]
    paragraphs = [{"context": f"{LIGHT} It has {number} steps.", "qas": qas} for number in range(21)]
    Path("set.json").write_text(json.dumps({"data": [{"paragraphs": paragraphs}]}))


def main() -> None:
    warnings.simplefilter("ignore")
    write_files()
    for name, (arguments, settings) in ENDPOINTS.items():
        if not Path(name).exists():
            save_model(Path(name), name, **arguments)
        write_settings(Path(name), **settings)
        through_python(name, Draw())
        through_the_commands(name)  # calibrates, so the server's scores are fitted ones
        through_the_server(name, Draw())
    for setting in ("template", "chat_template", "threads", "kernel", "parameters", "calibration", "modle"):
        for value in ("{context}", 0, {"top_k": 2, "reply": "text"}, {"max_seq_len": 9000}, {"generation": {"a": 1}}):
            show("settings", quoth.Quoth, "llama", **{setting: value})


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    os.makedirs(sys.argv[1], exist_ok=True)
    with contextlib.chdir(sys.argv[1]):
        main()
