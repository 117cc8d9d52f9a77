"""Quoth beside the plain model: logits, greedy text and the span search, before and past each threshold."""

import inspect
import itertools
import math
import random
import statistics
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoModelForQuestionAnswering, BitsAndBytesConfig

from quoth.engine.agreement import distance, is_float32, jitter, tolerance
from quoth.engine.jobs import Deadline
from quoth.engine.pairs import pair_request
from quoth.engine.sequences import ForwardRequest
from quoth.extraction.decision import unwrap
from quoth.generation.reply import TokenizedRequest
from quoth.model.adapters import apply_adapter
from quoth.model.compat import dtype_argument, rope_switch
from quoth.model.pretrained import load_config
from quoth.options import GenerateOptions
from quoth.qa.readers.templates import PLAIN
from quoth.requests import parse_questions
from quoth.runtime import Runtime

from .shapes import PARAGRAPH

_WORDS, _QUESTIONS = ["slate", "coast", "valley", "floor"], ["What was carried?", "What was too soft?"]
_STEPS, _LONGEST = 8, 10_000
# Before a threshold, so near that a reply or a span crosses it, and past it.
_OFFSETS = (-24, -2, 24)
# The tolerance is for a mean over many logits, and a single one strays further.
_SINGLE = 4


def load_plain(runtime: Runtime, *, quantized: bool = False) -> Any:
    """The same checkpoint through transformers alone, in the same dtype and, if `quantized`, with bitsandbytes."""
    info, checkpoint = runtime.info, runtime.engine.checkpoint
    kind = AutoModelForQuestionAnswering if runtime.engine.is_encoder else AutoModelForCausalLM
    config = load_config(runtime.settings, checkpoint)
    arguments = dtype_argument(getattr(torch, info["dtype"])) | {"config": config, "device_map": "auto"}
    arguments["trust_remote_code"] = runtime.settings.trust_remote_code
    if getattr(config, "attn_logit_softcapping", None):
        arguments["attn_implementation"] = "eager"  # the fused kernels would drop the softcap
    if quantized:
        arguments["quantization_config"] = BitsAndBytesConfig(
            load_in_8bit=True,
            llm_int8_threshold=runtime.settings.outlier_threshold,
            llm_int8_skip_modules=["qa_outputs", "classifier"] if runtime.engine.is_encoder else None,
        )
    model = kind.from_pretrained(checkpoint.name, **checkpoint.arguments, **arguments)
    return apply_adapter(model, checkpoint.adapter)[0] if checkpoint.adapter else model


class Parity:
    def __init__(self, runtime: Runtime, plain: Any, allowed: float | None = None) -> None:
        """Errors are shares of the logits' spread. By default, what rounding does to the plain model is allowed."""
        self._runtime, self._engine, self._plain = runtime, runtime.engine, plain
        self._tokenizer, self._switch = runtime.engine.tokenizer, rope_switch(plain.config) or 0
        words = [word for word in PARAGRAPH.split() if len(self._encode(" " + word)) == 1]
        self._words = random.Random(0).choices(words, k=_LONGEST)
        sample = self._encode(" ".join(self._words[:48]))
        exact = self._forward(sample, len(sample))
        with jitter(plain):
            noise = 0 if is_float32(plain) else distance(self._forward(sample, len(sample)), exact)
        self.allowed, self._spread = allowed or tolerance(noise), float(exact.std(-1).mean())

    def _encode(self, text: str) -> list[int]:
        return self._tokenizer.encode_plain(text, continues=True).ids

    @torch.no_grad()
    def _forward(self, ids: list[int], last: int, types: list[int] | None = None) -> Tensor:
        inputs: dict[str, Any] = {"input_ids": torch.tensor([ids], device=self._plain.device)}
        if self._engine.is_encoder:
            if types and getattr(self._plain.config, "type_vocab_size", 0) > 1:
                inputs["token_type_ids"] = torch.tensor([types], device=self._plain.device)
            output = self._plain(**inputs)
            return torch.cat([output.start_logits, output.end_logits]).float().cpu()
        if "logits_to_keep" in inspect.signature(self._plain.forward).parameters:
            inputs["logits_to_keep"] = last
        logits: Tensor = self._plain(**inputs, use_cache=False).logits[0, -last:]
        return logits.float().cpu()

    def _stepwise(self, ids: list[int], last: int) -> Tensor:
        """Each of the last rows as the plain model gives it when the text ends there. LongRoPE can tell."""
        far = len(ids) - self._switch
        if not 0 < far < last:
            return self._forward(ids, last)
        return torch.cat([self._forward(ids[:-far], last - far), self._forward(ids, far)])

    @property
    def thresholds(self) -> list[int]:
        config = self._plain.config.get_text_config()
        found = {self._engine.budget.chunk, self._switch, getattr(config, "sliding_window", None) or 0}
        longest = min(self._engine.max_tokens, _LONGEST) - 128
        return sorted(each for each in found if 0 < each < longest) or [longest]  # on a GPU, GPT-2 fits in one chunk

    def _logits(self, length: int) -> float:
        ids = self._encode(" " + " ".join(self._words[:length]))
        sequence = self._runtime.run(self._engine.prefill([ids[:-_STEPS]], _STEPS, Deadline(None), rest=_STEPS))
        (found,) = self._engine.forward([ForwardRequest(sequence, ids[-_STEPS:], list(range(_STEPS)))])
        return distance(found.cpu(), self._forward(ids, _STEPS))

    def _greedy(self, length: int) -> float:
        """Each token must be the plain model's choice, and as likely to it."""
        assert self._runtime.causal
        ids = self._encode(" " + " ".join(self._words[:length]))
        request = TokenizedRequest([ids], GenerateOptions(max_new_tokens=_STEPS, stop_on_loop=False))
        tokens = self._runtime.run(self._runtime.causal.generator.generate(request, Deadline(None))).tokens
        rows = self._stepwise(ids + [token.id for token in tokens[:-1]], len(tokens)).log_softmax(-1)
        pairs = zip(tokens, rows, strict=True)
        nats = max(max(row.max() - row[token.id], abs(row[token.id] - token.logprob)) for token, row in pairs)
        return float(nats) / self._spread / _SINGLE

    def _brute_force(self, prompt: list[int], stops: list[int]) -> Iterator[tuple[str, float]]:
        for first in range(len(_WORDS)):
            texts = list(itertools.accumulate(_WORDS[first:], lambda text, word: f"{text} {word}"))
            ids = self._encode(" " + texts[-1])
            rows = self._stepwise(prompt + ids, len(ids) + 1).log_softmax(-1)
            for text in texts:
                count = len(self._encode(" " + text))
                yield text, float(rows[range(count), ids[:count]].sum() + rows[count, stops].logsumexp(0))

    def _spans(self, length: int) -> float:
        """Each span must be as likely to the plain model, and the first must be its best."""
        context, parser = " ".join(_WORDS), self._runtime.parser
        rest = len(self._encode(PLAIN.format(context=context, question=_QUESTIONS[0])))
        runtime = self._runtime.with_settings(
            template=" " + " ".join(self._words[: max(1, length - rest - 1)]) + "\n" + PLAIN
        )
        assert runtime.causal
        stops = sorted({*runtime.causal.generator.end_ids, *self._tokenizer.line_break_ids()})
        questions, nats = parse_questions(_QUESTIONS), []
        outcomes = runtime.outcomes(parser.answer(questions, context, None, {"top_k": 3}))
        for question, outcome in zip(questions, outcomes, strict=True):
            (prompt,), answers = runtime.prompts(parser.answer([question], context, None, {})), unwrap(outcome).answers
            expected = dict(self._brute_force(prompt, stops))
            nats += [abs(math.log(answer.score) - expected[answer.answer]) for answer in answers]
            nats.append(max(expected.values()) - expected[answers[0].answer])
        return max(nats) / self._spread / _SINGLE

    def errors(self) -> dict[str, float]:
        if self._engine.is_encoder:
            ids = self._encode(" ".join(self._words[: min(300, self._engine.max_tokens - 32)]))
            request = pair_request(self._tokenizer, ids[:10], ids)
            wanted = self._forward(request.tokens, 0, request.token_types)[:, request.wanted]
            return {"logits": distance(self._engine.forward([request])[0], wanted)}
        errors = {}
        for threshold, offset in itertools.product(self.thresholds, _OFFSETS):
            for name, measure in {"logits": self._logits, "greedy text": self._greedy, "spans": self._spans}.items():
                self._engine.prefixes.clear()
                for cache in ("cold", "warm")[: 1 + self._engine.runner.packs]:
                    errors[f"{name} at {threshold + offset} tokens, {cache}"] = measure(threshold + offset)
        return errors

    def check(self) -> float:
        """Returns the largest error."""
        errors, config = self.errors(), self._plain.config.get_text_config()
        if getattr(config, "num_experts_per_tok", 0) and self._runtime.info["precision"] != "float32":
            errors = {"the median": statistics.median(errors.values())}  # rounding sends a few tokens to other experts
        if faults := {name: round(error, 5) for name, error in errors.items() if not error <= self.allowed}:
            raise AssertionError(f"Quoth differs from the plain model by more than {self.allowed:.5f}: {faults}")
        return max(errors.values())
