"""One loaded model, and the jobs that it can do. Every way in builds a request with `parser`, and calls this."""

import logging
import os
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from .calibration import ModelIdentity, choose_calibrator
from .engine import jobs
from .engine.core import Engine
from .engine.jobs import Deadline, Job, T
from .engine.loading import load_engine
from .errors import InputError, SettingsError
from .generation.chat import ALPACA_STOP_STRINGS, ChatFormat
from .generation.decoding import TextGenerator
from .generation.prompts import Prompts
from .model.embedding import Embedder
from .model.fingerprint import fingerprint
from .model.int8 import weight_bytes
from .model.source import resolve
from .qa.bm25 import rank
from .qa.meaning import MeaningRanker
from .qa.pipeline import Outcome, Pipeline
from .qa.readers.causal import CausalReader
from .qa.readers.encoder import EncoderReader
from .qa.readers.prompting import choose_template
from .qa.readers.protocol import Reader
from .qa.readers.templates import named_template
from .qa.windows import Windowing
from .requests import NO_GENERATION, AnswerRequest, ChatRequest, GenerateRequest, RequestParser
from .results import Generation, Piece
from .settings import Settings

log = logging.getLogger("quoth")
_SERVING_SECONDS = 60
_NO_DEADLINE = Deadline(None)


class _Causal:
    """The parts that only a causal model has."""

    def __init__(self, engine: Engine, settings: Settings) -> None:
        tokenizer, listed = engine.tokenizer, engine.configured_end_ids
        self.chat = chat = ChatFormat(tokenizer, settings.chat_template)
        self.template = template = choose_template(settings.template, tokenizer, chat, engine.max_tokens)
        unlisted = [] if chat.closer_id is None or chat.closer_id in listed else [chat.closer_id]
        self.generator = TextGenerator(engine, [*listed, *unlisted])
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
    def __init__(self, path: str | os.PathLike[str] | None, arguments: Mapping[str, Any]) -> None:
        self.settings = settings = resolve(path, arguments)
        if settings.parameters.conflict:
            log.warning("%s", settings.parameters.conflict)
        self.engine = engine = load_engine(settings)
        self.parser = RequestParser(settings.parameters, generates=not engine.is_encoder)
        self._causal = causal = None if engine.is_encoder else _Causal(engine, settings)
        self.quirks = causal.quirks if causal else {}  # faults in the model's files that Quoth works around
        template = causal.template.signature if causal else "none"
        weights = fingerprint(engine.checkpoint)
        self.identity = ModelIdentity(str(settings.model), weights, template, engine.precision.name)
        self._calibrator, calibration = choose_calibrator(settings.calibration, self.identity)
        self._reader: Reader = causal.reader if causal else EncoderReader(engine)
        self._by_meaning = settings.embedding_model and MeaningRanker(Embedder(settings.embedding_model), rank)
        self.info = self._describe() | {"calibration": calibration}
        shown = ("model", "device", "precision", "kernel", "weight_bytes", "template", "end_ids")
        log.info("Quoth loaded %s", " ".join(f"{name}={self.info[name]}" for name in shown))

    def _describe(self) -> dict[str, Any]:
        settings, engine, causal = self.settings, self.engine, self._causal
        options = settings.parameters.for_answering({})
        try:
            windowing = Windowing(engine.tokenizer, self._reader.sizes(options), options)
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
            "kind": "causal" if causal else "encoder",
            "device": ", ".join(sorted({str(weight.device) for weight in engine.runner.model.parameters()})),
            "precision": engine.precision.name,
            "kernel": engine.precision.kernel,
            "weight_bytes": weight_bytes(engine.runner.model),
            "threads": torch.get_num_threads(),
            "template": causal.template.name if causal else None,
            "chat_template": causal.chat.name if causal else None,
            "end_ids": list(causal.generator.end_ids) if causal else [],
            "max_tokens": engine.max_tokens,
            **{name: getattr(windowing, name) for name in sizes},
            "align_to_words": options.align_to_words,
        }

    def _require_causal(self) -> _Causal:
        if self._causal is None:
            raise InputError(NO_GENERATION)
        return self._causal

    @property
    def thinks(self) -> bool:
        return self._require_causal().chat.thinks

    def deadline(self, *, served: bool) -> Deadline:
        """Others may be waiting behind a served request, so it has a limit unless the owner lifts it."""
        seconds = self.settings.max_seconds
        return Deadline(_SERVING_SECONDS if served and seconds is None else seconds)

    def answer(self, request: AnswerRequest, deadline: Deadline = _NO_DEADLINE) -> Job[list[Outcome]]:
        return Pipeline(request, deadline, self._by_meaning or rank, self._reader, self._calibrator).run()

    def generate(self, request: GenerateRequest | ChatRequest, deadline: Deadline = _NO_DEADLINE) -> Job[Generation]:
        """Tokenizes the prompt and checks that it fits at once. The job does the rest."""
        causal = self._require_causal()
        return causal.generator.generate(causal.prompts.tokenize(request, deadline), deadline)

    def run(self, job: Job[T]) -> T:
        return jobs.finish(job, self.engine.forward)

    def stream(self, job: Job[Any]) -> Iterator[Piece]:
        return jobs.stream(job, self.engine.forward)
