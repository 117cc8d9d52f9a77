"""One loaded model, and the jobs that it can do. Every way in builds a request with `parser`, and calls this."""

import copy
import dataclasses
import logging
import math
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch

from .calibration import ModelIdentity, choose_calibrator
from .engine import jobs
from .engine.core import Engine
from .engine.jobs import Deadline, Job, T
from .engine.loading import hollow_engine, load_engine
from .errors import InputError, SettingsError
from .extraction.decision import Outcome, unwrap
from .extraction.languages import Languages
from .extraction.learnt import store
from .extraction.learnt.model import Learnt
from .extraction.routing import Answered, Router
from .generation.chat import ALPACA_STOP_STRINGS, ChatFormat
from .generation.decoding import TextGenerator
from .generation.prompts import Prompts
from .model.embedding import Embedder
from .model.linear import weight_bytes
from .model.source import resolve
from .options import AnswerOptions
from .qa.bm25 import rank
from .qa.meaning import MeaningRanker
from .qa.readers.causal import CausalReader
from .qa.readers.encoder import EncoderReader
from .qa.readers.prompting import choose_template
from .qa.readers.protocol import Reader, windowing_for
from .qa.readers.recorder import PromptRecorder
from .qa.readers.templates import named_template
from .requests import NO_GENERATION, AnswerRequest, ChatRequest, GenerateRequest, RequestParser
from .results import Generation, Piece
from .settings import Settings

log = logging.getLogger("quoth")
_SERVING_SECONDS = 60
_NO_DEADLINE = Deadline(None)


class _Causal:
    """The parts that only a causal model has."""

    def __init__(self, engine: Engine, settings: Settings) -> None:
        tokenizer, listed = engine.tokenizer, engine.facts.end_ids
        self.chat = chat = ChatFormat(tokenizer, settings.chat_template, settings.chat_template_kwargs)
        self.template = template = choose_template(settings.template, tokenizer, chat, engine.max_tokens)
        unlisted = [] if chat.closer_id is None or chat.closer_id in listed else [chat.closer_id]
        self.generator = TextGenerator(engine, [*listed, *unlisted])
        usual = chat.closer_id if template.name == "chat" else tokenizer.pretrained.eos_token_id
        self.end_id = next(iter(self.generator.end_ids), None) if usual is None else usual  # what tuning teaches
        self.reader = CausalReader(engine, self.generator, template)
        known = [named_template("instruction").stop_strings, ALPACA_STOP_STRINGS]
        known += [template.stop_strings] if template.name == "custom" else []
        self.prompts = Prompts(engine, chat, settings.system, known)
        bos = tokenizer.pretrained.bos_token or "\0"
        self.quirks = {
            "unlisted_turn_end": next(map(tokenizer.name_of, unlisted), None),
            "doubled_bos": tokenizer.adds_bos and (chat.sample.startswith(bos) or template.source.startswith(bos)),
        }


class Runtime:
    def __init__(
        self, path: str | os.PathLike[str] | None, arguments: Mapping[str, Any], *, weights: bool = True
    ) -> None:
        """Without `weights` it can show prompts, and nothing more."""
        settings = resolve(path, arguments)
        if settings.parameters.conflict:
            log.warning("%s", settings.parameters.conflict)
        learnt = store.load(Path(settings.learnt)) if settings.learnt else None
        self.engine = load_engine(settings) if weights else hollow_engine(settings)
        self._set_up(settings, learnt)
        shown = ("model", "device", "precision", "kernel", "weight_bytes", "template", "end_ids")
        raw = ". Its scores are not calibrated: run `quoth calibrate`." if self.quirks["uncalibrated"] else ""
        log.info("Quoth loaded %s%s", " ".join(f"{name}={self.info[name]}" for name in shown), raw)
        if self.engine.facts.fallback:
            log.warning("%s", self.info["parity"])

    def _set_up(self, settings: Settings, learnt: Learnt | None) -> None:
        self.settings, engine = settings, self.engine
        self.parser = RequestParser(settings.parameters, not engine.is_encoder, settings.fields)
        self.causal = causal = None if engine.is_encoder else _Causal(engine, settings)
        template = causal.template.signature if causal else "none"
        self.identity = ModelIdentity(str(settings.model), engine.facts.fingerprint, template, engine.precision.name)
        calibrator, calibration = choose_calibrator(settings.calibration, self.identity)
        self.reader: Reader = causal.reader if causal else EncoderReader(engine)
        ranker = MeaningRanker(Embedder(settings.embedding_model), rank) if settings.embedding_model else rank
        languages = Languages(
            engine.tokenizer, is_causal=bool(causal), fitted=calibrator.languages if calibrator else ()
        )
        self.router = Router(ranker, self.reader, calibrator, learnt, languages)
        options = settings.parameters.for_answering({})
        needed = engine.budget.cache_bytes(causal.reader.cached_tokens(options) if causal else 0)
        engine.prefixes.limit = needed if settings.cache_mb is None else settings.cache_mb * 2**20
        self.info = self._describe(options) | {"calibration": calibration}
        # What `quoth check` tells the owner about.
        self.quirks = (causal.quirks if causal else {}) | {
            "uncalibrated": calibrator is None and (options.mode, options.reply) != ("generate", "text"),
            "fallback": engine.facts.fallback is not None,
        }

    def _describe(self, options: AnswerOptions) -> dict[str, Any]:
        settings, engine, causal, learnt = self.settings, self.engine, self.causal, self.router.learnt
        try:
            windowing = windowing_for(self.reader, options)
        except InputError as error:
            raise SettingsError(f"The settings do not suit {settings.model}: {error}") from None
        sizes = ("max_seq_len", "doc_stride", "max_question_len", "max_windows")
        return {
            "model": settings.model,
            "revision": settings.revision,
            "tokenizer": settings.tokenizer,
            "gguf_file": engine.checkpoint.gguf_file,
            "base_model": engine.checkpoint.name if engine.checkpoint.adapter else None,
            **({"embedding_model": settings.embedding_model} if settings.embedding_model else {}),
            **({"fields": list(settings.fields)} if settings.fields else {}),
            **({"learnt": [each.name or each.question for each in learnt.fields]} if learnt else {}),
            "kind": "causal" if causal else "encoder",
            "device": ", ".join(sorted({str(weight.device) for weight in engine.runner.model.parameters()})),
            "precision": engine.precision.label,
            "kernel": engine.precision.kernel,
            "dtype": engine.precision.dtype,
            "runner": engine.runner.name,
            "parity": engine.facts.parity,
            "cache_mb": math.ceil(engine.prefixes.limit / 2**20),
            "weight_bytes": weight_bytes(engine.runner.model),
            "threads": torch.get_num_threads(),
            "template": causal.template.name if causal else None,
            "chat_template": causal.chat.name if causal else None,
            "end_ids": list(causal.generator.end_ids) if causal else [],
            "max_tokens": engine.max_tokens,
            **{name: getattr(windowing, name) for name in sizes},
            "align_to_words": options.align_to_words,
        }

    def untrained(self) -> "Runtime":
        """The same loaded model, without the fields that it has learnt."""
        other = copy.copy(self)
        other.router = dataclasses.replace(self.router, learnt=None)
        return other

    def with_settings(self, **changes: Any) -> "Runtime":
        """The same loaded model, with another prompt or other defaults."""
        other = copy.copy(self)
        other._set_up(dataclasses.replace(self.settings, **changes), self.router.learnt)
        return other

    def _require_causal(self) -> _Causal:
        if self.causal is None:
            raise InputError(NO_GENERATION)
        return self.causal

    @property
    def chat(self) -> ChatFormat:
        return self._require_causal().chat

    def deadline(self, *, served: bool) -> Deadline:
        """Others may be waiting behind a served request, so it has a limit unless the owner lifts it."""
        seconds = self.settings.max_seconds
        return Deadline(_SERVING_SECONDS if served and seconds is None else seconds)

    def answer(self, request: AnswerRequest, deadline: Deadline = _NO_DEADLINE) -> Job[Answered]:
        return self.router.answer(request, deadline)

    def outcomes(self, request: AnswerRequest, deadline: Deadline = _NO_DEADLINE) -> list[Outcome]:
        """Answers it now."""
        return self.run(self.answer(request, deadline)).outcomes

    def generate(self, request: GenerateRequest | ChatRequest, deadline: Deadline = _NO_DEADLINE) -> Job[Generation]:
        """Tokenizes the prompt and checks that it fits at once. The job does the rest."""
        causal = self._require_causal()
        return causal.generator.generate(causal.prompts.tokenize(request, deadline), deadline)

    def prompts(self, request: AnswerRequest | ChatRequest) -> list[list[int]]:
        """The tokens that the model would read: a chat's, or those of each window for a question, likeliest first."""
        if isinstance(request, ChatRequest):
            return [[*self._require_causal().prompts.tokenize(request, _NO_DEADLINE).parts[0]]]
        recorder = PromptRecorder(self.reader)
        (outcome,), _ = self.run(dataclasses.replace(self.router, reader=recorder).answer(request, _NO_DEADLINE))
        if not recorder.prompts:
            unwrap(outcome)
            raise InputError(
                "The model would get no prompt: `quoth train` learnt to answer this question without it, "
                "or the text has no value of that `type`. Try another question."
            )
        return recorder.prompts

    def run(self, job: Job[T]) -> T:
        return jobs.finish(job, self.engine.forward)

    def stream(self, job: Job[Any]) -> Iterator[Piece]:
        return jobs.stream(job, self.engine.forward)
