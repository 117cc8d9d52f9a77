"""The engines under comparison. Each answers a question, and writes a given number of tokens."""

import atexit
import json
import math
import re
import socket
import subprocess
import time
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from quoth.qa.readers.templates import named_template

from .workers import peak_gigabytes

ANSWER_TOKENS = 64


@dataclass(frozen=True)
class Setup:
    model: str
    threads: int
    converted: Path  # the CTranslate2 model
    gguf: Path | None


class Engine:
    def answer(self, question: str, context: str) -> str:
        raise NotImplementedError

    def write(self, ids: list[int], count: int) -> None:
        """Reads a prompt that it has not seen, and writes exactly `count` tokens, greedily."""
        raise NotImplementedError

    def peak(self) -> float:
        return peak_gigabytes()


class Ours(Engine):
    def __init__(self, setup: Setup, **settings: Any) -> None:
        from quoth import Quoth

        self.model = Quoth(setup.model, threads=setup.threads, **settings)
        self.runtime = self.model._runtime

    def answer(self, question: str, context: str) -> str:
        return self.model.answer(question, context).answer

    def answer_each(self, questions: list[str], context: str, **parameters: Any) -> None:
        self.model.answer_each(questions, context, **parameters)

    def write(self, ids: list[int], count: int, speculates: bool = False) -> None:
        """Without speculation unless asked, so that the rate does not depend on what the text happens to repeat."""
        from quoth.engine.jobs import Deadline
        from quoth.generation.decoding import TextGenerator
        from quoth.generation.reply import TokenizedRequest
        from quoth.options import GenerateOptions

        generator = TextGenerator(self.runtime.engine, end_ids=())
        generator.speculates = speculates
        request = TokenizedRequest([ids], GenerateOptions(max_new_tokens=count, stop_on_loop=False))
        self.runtime.run(generator.generate(request, Deadline(None)))

    def perplexity(self, texts: list[list[int]]) -> float:
        from quoth.engine.sequences import ForwardRequest, TokenSequence

        batch = [ForwardRequest(TokenSequence(), ids, list(range(len(ids) - 1))) for ids in texts]
        return _perplexity([self.runtime.engine.forward([batch.pop(0)])[0] for _ in texts], texts)


def _perplexity(logits: list[Any], texts: list[list[int]]) -> float:
    import torch

    targets = torch.tensor([id_ for ids in texts for id_ in ids[1:]])
    losses = [
        torch.nn.functional.cross_entropy(*pair) for pair in zip(logits, targets.view(len(texts), -1), strict=True)
    ]
    return math.exp(float(torch.stack(losses).mean()))


class Float32(Engine):
    """`generate` on the bare context and question, for 6 tokens."""

    def __init__(self, setup: Setup) -> None:
        import torch
        from transformers import AutoModelForCausalLM, AutoTokenizer

        torch.set_num_threads(setup.threads)
        self.tokenizer = AutoTokenizer.from_pretrained(setup.model)
        self.model = AutoModelForCausalLM.from_pretrained(setup.model, **self.loading()).requires_grad_(False)
        self.tensor = torch.tensor

    def loading(self) -> dict[str, Any]:
        return {"dtype": "float32"}

    def answer(self, question: str, context: str) -> str:
        self.write(self.tokenizer(f"{context}\n{question}").input_ids, 6)
        return ""

    def write(self, ids: list[int], count: int) -> None:
        mask = self.tensor([[1] * len(ids)])
        self.model.generate(self.tensor([ids]), attention_mask=mask, min_new_tokens=count, max_new_tokens=count)

    def perplexity(self, texts: list[list[int]]) -> float:
        return _perplexity([self.model(self.tensor([ids])).logits[0, :-1] for ids in texts], texts)


class PlainHandler(Float32):
    """What people write by hand: a pipeline, bitsandbytes, the instruction template and a regex."""

    def __init__(self, setup: Setup) -> None:
        import logging

        from transformers import pipeline

        logging.getLogger("bitsandbytes").setLevel(logging.ERROR)
        super().__init__(setup)
        self.pipeline = pipeline("text-generation", model=self.model, tokenizer=self.tokenizer)

    def loading(self) -> dict[str, Any]:
        from transformers import BitsAndBytesConfig

        return {"quantization_config": BitsAndBytesConfig(load_in_8bit=True), "device_map": "auto"}

    def answer(self, question: str, context: str) -> str:
        prompt = named_template("instruction").render(context, question).text
        text = self.pipeline(prompt, max_new_tokens=100, do_sample=False)[0]["generated_text"]
        return re.findall(r"### Answer:(.*?)(?:###|$)", text, re.DOTALL)[0].strip()


class CTranslate2(Engine):
    """int8, with Quoth's prompt, its fixed head cached, stopping at the end of the line."""

    def __init__(self, setup: Setup) -> None:
        import ctranslate2
        from tokenizers import Tokenizer

        self.tokenizer = Tokenizer.from_file(str(setup.converted / "tokenizer.json"))
        self.generator = ctranslate2.Generator(str(setup.converted), compute_type="int8", intra_threads=setup.threads)
        self.template = named_template("examples")
        self.head = self.tokenizer.encode(self.template.source.split(" {context}")[0]).tokens
        self.line_ends = [token for token in self.tokenizer.get_vocab() if token.startswith("\u010a")]

    def answer(self, question: str, context: str) -> str:
        tokens = self.tokenizer.encode(self.template.render(context, question).text).tokens[len(self.head) :]
        options = {"max_length": ANSWER_TOKENS, "end_token": self.line_ends, "include_prompt_in_result": False}
        result = self.generator.generate_batch([tokens], static_prompt=self.head, **options)
        return str(self.tokenizer.decode(result[0].sequences_ids[0])).strip()

    def write(self, ids: list[int], count: int) -> None:
        tokens = [self.tokenizer.id_to_token(id_) for id_ in ids]
        self.generator.generate_batch([tokens], min_length=count, max_length=count, include_prompt_in_result=False)


class LlamaCpp(Engine):
    """llama-server with Q8_0 weights and its prompt cache, on the same terms."""

    def __init__(self, setup: Setup) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        flags = f"--host 127.0.0.1 --port {port} --threads {setup.threads} --ctx-size 2048 --parallel 1 --cache-ram 0"
        self.server = subprocess.Popen(
            ["llama-server", "--model", str(setup.gguf), *flags.split()],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        atexit.register(self.server.terminate)
        self.url = f"http://127.0.0.1:{port}"
        while self.server.poll() is None:
            try:
                urllib.request.urlopen(f"{self.url}/health").close()
                return
            except OSError:
                time.sleep(0.1)
        raise RuntimeError("llama-server did not start. Run it by hand on that file to see why.")

    def _complete(self, **body: Any) -> str:
        data, headers = json.dumps({"temperature": 0, **body}).encode(), {"Content-Type": "application/json"}
        with urllib.request.urlopen(urllib.request.Request(f"{self.url}/completion", data, headers)) as reply:
            return str(json.load(reply)["content"])

    def answer(self, question: str, context: str) -> str:
        prompt = named_template("examples").render(context, question).text
        return self._complete(prompt=prompt, n_predict=ANSWER_TOKENS, stop=["\n"], cache_prompt=True).strip()

    def write(self, ids: list[int], count: int) -> None:
        self._complete(prompt=ids, n_predict=count, ignore_eos=True, cache_prompt=False)

    def peak(self) -> float:
        return peak_gigabytes(self.server.pid)
