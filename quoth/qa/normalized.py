"""A document as Quoth reads it, before any model's tokenizer has seen it."""

import functools
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..document import Document
from ..engine.jobs import Job, Pace
from ..options import AnswerOptions, Habits
from ..text.language import language_of
from ..text.model_text import ModelText
from ..text.normalizing import build_model_text

if TYPE_CHECKING:
    from ..values.mentions import Mentions


@dataclass(frozen=True, eq=False)
class NormalizedDocument:
    given: Document
    model_text: ModelText
    _mentions: "dict[tuple[str, str | None, Habits, tuple[str, ...]], Mentions]" = field(
        default_factory=dict, kw_only=True
    )

    @functools.cached_property
    def language(self) -> str | None:
        return language_of(self.model_text.text)

    def mentions(self, options: AnswerOptions) -> "Mentions":
        """Its values of the type that is asked for. Questions share what was learnt of its conventions."""
        from ..values.mentions import Mentions  # its libraries take a while to load

        if (key := (options.type, options.locale, options.habits, options.choices)) not in self._mentions:
            self._mentions[key] = Mentions(self.model_text, *key)
        return self._mentions[key]


def normalize(document: Document, pace: Pace) -> Job[NormalizedDocument]:
    return NormalizedDocument(document, (yield from pace.run(build_model_text(document))))
