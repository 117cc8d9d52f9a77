"""One model, and the jobs that it can do. Every way in builds a request with `parser`, and calls this."""

from __future__ import annotations

import copy
import dataclasses
import logging
import os
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .calibration import ModelIdentity
from .engine import jobs
from .engine.jobs import Deadline, Job, T
from .errors import InputError
from .extraction.decision import Outcome, unwrap
from .extraction.learnt import store
from .extraction.routing import Answered, Router
from .machine import without_collecting
from .model.forking import fork_safe_lock
from .model.source import resolve
from .options import Habits
from .qa.readers.protocol import Reader
from .qa.readers.recorder import PromptRecorder
from .requests import NO_GENERATION, AnswerRequest, ChatRequest, GenerateRequest, Question, RequestParser
from .results import Generation, Piece

if TYPE_CHECKING:  # these import torch, which fields that need no reader never wait for
    from .engine.core import Engine
    from .generation.chat import ChatFormat
    from .loaded import Causal, LoadedModel

log = logging.getLogger("quoth")
_SERVING_SECONDS = 60
_NO_DEADLINE = Deadline(None)


class Runtime:
    def __init__(
        self,
        path: str | os.PathLike[str] | None,
        arguments: Mapping[str, Any],
        *,
        weights: bool = True,
        quiet: bool = False,
    ) -> None:
        """If its fields need no reader, that loads later.

        Without `weights` it can show prompts, and nothing more. If `quiet`, only a download has a progress bar.
        """
        self.settings = settings = resolve(path, arguments)
        if settings.parameters.conflict:
            log.warning("%s", settings.parameters.conflict)
        self.learnt = store.load(Path(settings.learnt)) if settings.learnt else None
        self._habits = self.learnt.habits if self.learnt else Habits()
        self._has_weights, self._is_quiet, self._lock = weights, quiet, fork_safe_lock()
        self._model: LoadedModel | None = None
        self.parser = RequestParser(settings.parameters, True, settings.fields)
        if not self._can_wait():
            self.load()

    def _can_wait(self) -> bool:
        if self.learnt is None or not self.settings.fields:
            return False
        questions = self.parser.named_questions(None, {}).values()
        return all(isinstance(each, Question) and self.learnt.answers_alone(each) for each in questions)

    def _load_engine(self) -> Engine:
        from .model.checkpoint import checkpoint_of

        with ThreadPoolExecutor(1) as thread:  # the Hub is asked while torch is imported
            found = thread.submit(checkpoint_of, self.settings)
            from .engine.loading import hollow_engine, load_engine

        if not self._has_weights:
            return hollow_engine(self.settings, found.result())
        return load_engine(self.settings, found.result(), quiet=self._is_quiet)

    def _set_up(self, engine: Engine) -> LoadedModel:
        from .loaded import LoadedModel

        names = self.learnt.names if self.learnt else []
        self.parser = RequestParser(self.settings.parameters, not engine.is_encoder, self.settings.fields)
        return LoadedModel(engine, self.settings, names)

    def load(self) -> LoadedModel:
        """Only the first call has work to do."""
        with self._lock:
            if self._model is None:
                with without_collecting():
                    self._model = self._set_up(self._load_engine())
                self._model.announce()
            return self._model

    @property
    def is_loaded(self) -> bool:
        return self._model is not None

    @property
    def engine(self) -> Engine:
        return self.load().engine

    @property
    def reader(self) -> Reader:
        return self.load().reader

    @property
    def causal(self) -> Causal | None:
        return self.load().causal

    @property
    def identity(self) -> ModelIdentity:
        return self.load().identity

    @property
    def info(self) -> dict[str, Any]:
        return self.load().info

    def untrained(self, habits: Habits | None = None) -> Runtime:
        """The same loaded model, without the fields that it has learnt."""
        self.load()
        other = copy.copy(self)
        other.learnt, other._habits = None, habits or self._habits
        return other

    def with_settings(self, **changes: Any) -> Runtime:
        """The same loaded model, with another prompt or other defaults."""
        other = copy.copy(self)
        other.settings = dataclasses.replace(self.settings, **changes)
        other._model = other._set_up(self.engine)
        return other

    def _require_causal(self) -> Causal:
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
        return Router(lambda: self.load().extractor, self.learnt, self._habits).answer(request, deadline)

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
        extractor = dataclasses.replace(self.load().extractor, reader=recorder, shortcut=None)
        router = Router(lambda: extractor, self.learnt, self._habits)
        (outcome,), _ = self.run(router.answer(request, _NO_DEADLINE))
        if not recorder.prompts:
            unwrap(outcome)
            raise InputError(
                "The model would get no prompt: `quoth train` learnt to answer this question without it, "
                "or the text has no value of that `type`. Try another question."
            )
        return recorder.prompts

    def run(self, job: Job[T]) -> T:
        return jobs.finish(job, lambda requests: self.engine.forward(requests))

    def stream(self, job: Job[Any]) -> Iterator[Piece]:
        return jobs.stream(job, lambda requests: self.engine.forward(requests))
