"""A model that is loaded, set up to read and to generate as its settings say."""

import logging
import math
from typing import Any

import torch

from .calibration import ModelIdentity, choose_calibrator
from .engine.core import Engine
from .errors import InputError, SettingsError
from .extraction.choices.judging import Judge
from .extraction.languages import Languages
from .extraction.untrained import ReaderExtractor
from .generation.chat import ALPACA_STOP_STRINGS, ChatFormat
from .generation.decoding import TextGenerator
from .generation.prompts import Prompts
from .model.embedding import Embedder
from .model.linear import weight_bytes
from .options import AnswerOptions
from .qa.bm25 import rank
from .qa.meaning import MeaningRanker
from .qa.readers.causal import CausalReader
from .qa.readers.early_exit import EarlyExit
from .qa.readers.encoder import EncoderReader
from .qa.readers.prompting import choose_template
from .qa.readers.protocol import Reader, Shortcut, windowing_for
from .qa.readers.templates import named_template
from .settings import Settings

log = logging.getLogger("quoth")


class Causal:
    """The parts that only a causal model has."""

    def __init__(self, engine: Engine, settings: Settings) -> None:
        tokenizer, listed = engine.tokenizer, engine.facts.end_ids
        self.chat = chat = ChatFormat(tokenizer, settings.chat_template, settings.chat_template_kwargs, engine.kept)
        self.template = template = choose_template(settings.template, tokenizer, chat, engine.max_tokens)
        unlisted = [] if chat.closer_id is None or chat.closer_id in listed else [chat.closer_id]
        self.generator = TextGenerator(engine, [*listed, *unlisted])
        usual = chat.closer_id if template.name == "chat" else tokenizer.traits.eos_id
        self.end_id = next(iter(self.generator.end_ids), None) if usual is None else usual  # what tuning teaches
        self.reader = CausalReader(engine, self.generator, template)
        self.judge = Judge(engine, chat, self.reader, self.end_id if chat.closer_id is None else chat.closer_id)
        known = [named_template("instruction").stop_strings, ALPACA_STOP_STRINGS]
        known += [template.stop_strings] if template.name == "custom" else []
        self.prompts = Prompts(engine, chat, settings.system, known)
        bos = tokenizer.traits.special_tokens.get("bos_token") or "\0"
        self.quirks = {
            "unlisted_turn_end": next(map(tokenizer.name_of, unlisted), None),
            "doubled_bos": tokenizer.adds_bos and (chat.sample.startswith(bos) or template.source.startswith(bos)),
        }


def _early_exit(engine: Engine) -> Shortcut:
    return lambda windows: EarlyExit(EncoderReader(engine), windows).read


class LoadedModel:
    def __init__(self, engine: Engine, settings: Settings, learnt: list[str]) -> None:
        """`learnt` names the fields that were."""
        self.engine, self._settings = engine, settings
        self.causal = causal = None if engine.is_encoder else Causal(engine, settings)
        template = causal.template.signature if causal else "none"
        self.identity = ModelIdentity(str(settings.model), engine.facts.fingerprint, template, engine.precision.name)
        calibrator, calibration = choose_calibrator(settings.calibration, self.identity)
        self.reader: Reader = causal.reader if causal else EncoderReader(engine)
        ranker = MeaningRanker(Embedder(settings.embedding_model), rank) if settings.embedding_model else rank
        languages = Languages(
            engine.tokenizer, is_causal=bool(causal), fitted=calibrator.languages if calibrator else ()
        )
        judge, shortcut = causal.judge if causal else None, _early_exit(engine) if engine.has_exits else None
        self.extractor = ReaderExtractor(ranker, self.reader, calibrator, languages, judge, shortcut)
        options = settings.parameters.for_answering({})
        needed = engine.budget.cache_bytes(causal.reader.cached_tokens(options) if causal else 0)
        engine.prefixes.limit = needed if settings.cache_mb is None else settings.cache_mb * 2**20
        if causal:
            engine.keep_prefix(causal.reader.head)
        self.info = self._describe(options, learnt) | {"calibration": calibration}
        # What `quoth check` tells the owner about.
        self.quirks = (causal.quirks if causal else {}) | {
            "uncalibrated": calibrator is None and (options.mode, options.reply) != ("generate", "text"),
            "fallback": engine.facts.fallback is not None,
        }

    def _describe(self, options: AnswerOptions, learnt: list[str]) -> dict[str, Any]:
        settings, engine, causal = self._settings, self.engine, self.causal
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
            **({"learnt": learnt} if learnt else {}),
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

    def announce(self) -> None:
        shown = ("model", "device", "precision", "kernel", "weight_bytes", "template", "end_ids")
        raw = ". Its scores are not calibrated: run `quoth calibrate`." if self.quirks["uncalibrated"] else ""
        log.info("Quoth loaded %s%s", " ".join(f"{name}={self.info[name]}" for name in shown), raw)
        if self.engine.facts.fallback:
            log.warning("%s", self.info["parity"])
