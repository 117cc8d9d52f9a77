"""One loaded model, and the jobs that it can do. `Quoth`, the handler and the server all drive this."""

import hashlib
import logging
import os
from collections.abc import Mapping
from typing import Any

from torch import Tensor

from .engine.core import CausalModel
from .engine.jobs import Deadline, Job, finish
from .engine.sequences import ForwardRequest
from .errors import InputError, SettingsError
from .generation.chat import ChatFormat, parse_messages
from .generation.chat_templates import ALPACA_STOP_STRINGS
from .generation.decoding import TextGenerator
from .generation.ends import configured_end_ids, find_end_ids
from .generation.prompts import Prompts
from .generation.reply import TokenizedRequest
from .model.cpu import bound_kernel_caches, keep_freed_memory, return_freed_memory, set_threads
from .model.fingerprint import fingerprint
from .model.pretrained import Pretrained, load
from .model.source import resolve
from .options import AnswerOptions
from .qa.calibration import ModelIdentity, choose_calibrator
from .qa.pipeline import Outcome, Pipeline
from .qa.readers.causal import CausalReader
from .qa.readers.encoder import NO_GENERATION, EncoderReader
from .qa.readers.prompting import choose_template
from .qa.readers.templates import named_template
from .qa.windows import parse_documents
from .results import Generation
from .settings import Settings

log = logging.getLogger("quoth")
_SERVING_SECONDS = 60


class Causal:
    """The parts that only a causal model has."""

    def __init__(self, loaded: Pretrained, settings: Settings) -> None:
        self.chat = ChatFormat(loaded.tokenizer, settings.chat_template)
        self.template = choose_template(settings.template, loaded.tokenizer, self.chat, loaded.max_tokens)
        closer, tokenizer = self.chat.closer_id, loaded.tokenizer
        bos = tokenizer.pretrained.bos_token or "\0"
        self.quirks = {
            "unlisted_turn_end": None
            if closer in {None, *configured_end_ids(loaded)}
            else tokenizer.name_of(closer or 0),
            "doubled_bos": tokenizer.adds_bos
            and any(text.startswith(bos) for text in (self.chat.sample, self.template.source)),
        }
        self.model = CausalModel(loaded, settings.cache_mb * 2**20)
        self.generator = TextGenerator(self.model, find_end_ids(loaded, self.chat))
        self.reader = CausalReader(self.model, self.generator, self.template)
        known = [named_template("instruction").stop_strings, ALPACA_STOP_STRINGS]
        known += [self.template.stop_strings] if self.template.name == "custom" else []
        self.prompts = Prompts(loaded.tokenizer, self.chat, settings.system, known, loaded.max_tokens)


class Runtime:
    def __init__(self, path: str | os.PathLike[str] | None, arguments: Mapping[str, Any]) -> None:
        self.settings = settings = resolve(path, arguments)
        if settings.parameters.conflict:
            log.warning("%s", settings.parameters.conflict)
        threads = set_threads(settings.threads)
        bound_kernel_caches()
        keep_freed_memory()
        loaded = load(settings)
        self._causal = None if loaded.is_encoder else Causal(loaded, settings)
        reader = self._causal.reader if self._causal else EncoderReader(loaded)
        template = self._causal.template if self._causal else None
        self.identity = ModelIdentity(
            str(settings.model),
            fingerprint(loaded.checkpoint),
            f"{template.name}:{hashlib.sha256(template.source.encode()).hexdigest()[:8]}" if template else "none",
            loaded.precision.name,
        )
        calibrator, calibration = choose_calibrator(settings.calibration, self.identity)
        self.pipeline = Pipeline(reader, calibrator)
        try:
            windows = self.pipeline.describe(settings.parameters.for_answering({}))
        except InputError as error:
            raise SettingsError(f"The settings do not suit {settings.model}: {error}") from None
        self.info: dict[str, Any] = {
            "model": settings.model,
            "revision": settings.revision,
            "tokenizer": settings.tokenizer,
            "gguf_file": loaded.checkpoint.gguf_file,
            "base_model": loaded.checkpoint.name if loaded.checkpoint.adapter else None,
            "kind": "causal" if self._causal else "encoder",
            "device": ", ".join(sorted({str(weight.device) for weight in loaded.model.parameters()})),
            "precision": loaded.precision.name,
            "kernel": loaded.precision.kernel,
            "weight_bytes": reader.weight_bytes,
            "threads": threads,
            "template": template.name if template else None,
            "chat_template": self._causal.chat.name if self._causal else None,
            "end_ids": list(self._causal.generator.end_ids) if self._causal else [],
            "max_tokens": loaded.max_tokens,
            **windows,
            "align_to_words": settings.parameters.for_answering({}).align_to_words,
            "calibration": calibration,
        }
        return_freed_memory()
        log.info("%s", self.summary)

    @property
    def summary(self) -> str:
        shown = ("model", "device", "precision", "kernel", "weight_bytes", "template", "end_ids")
        return "Quoth loaded " + " ".join(f"{name}={self.info[name]}" for name in shown)

    @property
    def causal(self) -> Causal:
        if self._causal is None:
            raise InputError(NO_GENERATION)
        return self._causal

    @property
    def quirks(self) -> Mapping[str, Any]:
        """Faults in the model's files that Quoth works around, for `quoth check`."""
        return self._causal.quirks if self._causal else {}

    @property
    def can_batch(self) -> bool:
        return self._causal is not None and self._causal.model.can_batch

    def serving_deadline(self) -> Deadline:
        """Others may be waiting behind a served request, so it has a limit unless the owner lifts it."""
        return Deadline(_SERVING_SECONDS if self.settings.max_seconds is None else self.settings.max_seconds)

    def forward(self, requests: list[ForwardRequest]) -> list[Tensor]:
        return self.causal.model.forward(requests)

    def ask(self, questions: dict[str, Any], context: str, options: AnswerOptions) -> list[Outcome]:
        """Answers here and now, with no time limit."""
        job = self.pipeline.answer(questions, parse_documents(context, None), options, Deadline(None))
        return finish(job, self.forward)

    def raw_request(
        self, name: str, prompt: Any, parameters: Mapping[str, Any], deadline: Deadline
    ) -> TokenizedRequest:
        if parameters.get("system") is not None:
            raise InputError(
                "`system` is for chats, and a raw prompt is sent as it is. Send messages, or leave it out."
            )
        return self.causal.prompts.raw(name, prompt, self.settings.parameters.for_generating(parameters), deadline)

    def chat_request(
        self, name: str, messages: Any, parameters: Mapping[str, Any], deadline: Deadline
    ) -> TokenizedRequest:
        parsed = parse_messages(name, messages)
        if parameters.get("system") and parsed[0]["role"] == "system":
            raise InputError(f"`system` is given twice: as a parameter and in `{name}`. Keep one.")
        options = self.settings.parameters.for_generating(parameters)
        if options.return_full_text and parameters.get("return_full_text"):
            raise InputError("`return_full_text` is for raw prompts: a chat returns the reply alone. Leave it out.")
        return self.causal.prompts.chat(name, parsed, options, deadline)

    def reply(
        self, name: str, prompt: Any, parameters: Mapping[str, Any], deadline: Deadline, *, chat: bool
    ) -> Job[Generation]:
        """The job for a raw prompt or for messages, which are checked at once."""
        request = (self.chat_request if chat else self.raw_request)(name, prompt, parameters, deadline)
        return self.write(request, deadline)

    def write(self, request: TokenizedRequest, deadline: Deadline) -> Job[Generation]:
        """Checks at once that the task fits. The job that it returns does the work."""
        self.causal.generator.budget(request)
        return self.causal.generator.generate(request, deadline)
