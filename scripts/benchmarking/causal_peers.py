"""Other ways to run a causal model."""

import atexit
import json
import math
import re
import socket
import statistics
import subprocess
import time
import urllib.request
from typing import Any

from quoth.qa.readers.templates import named_template

from .engines import Engine, Setup, perplexity_of
from .workers import peak_gigabytes

ANSWER_TOKENS = 64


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
        return perplexity_of([self.model(self.tensor([ids])).logits[0, :-1] for ids in texts], texts)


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

    def perplexity(self, texts: list[list[int]]) -> float:
        scored = (self.generator.score_batch([[*map(self.tokenizer.id_to_token, ids)]])[0] for ids in texts)
        return math.exp(-statistics.mean(score for text in scored for score in text.log_probs))


class OpenVino(Engine):
    """OpenVINO GenAI with int8 weights, on the same terms. `caches` turns its prefix cache on."""

    def __init__(self, setup: Setup, *, caches: bool) -> None:
        import openvino
        import openvino_genai

        self.openvino, self.setup = openvino, setup
        scheduler = openvino_genai.SchedulerConfig()
        scheduler.enable_prefix_caching = True
        options = {"INFERENCE_NUM_THREADS": setup.threads} | ({"scheduler_config": scheduler} if caches else {})
        self.pipeline = openvino_genai.LLMPipeline(setup.openvino, "CPU", **options)

    def answer(self, question: str, context: str) -> str:
        prompt = named_template("examples").render(context, question).text
        options = {"max_new_tokens": ANSWER_TOKENS, "stop_strings": {"\n"}, "apply_chat_template": False}
        return str(self.pipeline.generate(prompt, do_sample=False, **options)).strip()

    def write(self, ids: list[int], count: int) -> None:
        import numpy as np

        prompt = self.openvino.Tensor(np.array([ids]))
        self.pipeline.generate(prompt, max_new_tokens=count, ignore_eos=True, do_sample=False)

    def perplexity(self, texts: list[list[int]]) -> float:
        """From the same file on the same runtime, without the pipeline."""
        import numpy as np
        import torch

        model = self.openvino.compile_model(f"{self.setup.openvino}/openvino_model.xml", "CPU")
        logits = []
        for ids in map(np.array, ([text] for text in texts)):
            places = {"position_ids": np.arange(ids.size)[None], "beam_idx": np.zeros(1, np.int32)}
            outputs = model.create_infer_request().infer({"input_ids": ids, "attention_mask": ids * 0 + 1, **places})
            logits.append(torch.tensor(outputs["logits"][0, :-1]))
        return perplexity_of(logits, texts)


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
