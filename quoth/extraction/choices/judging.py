"""A causal model's opinion of each choice, on one passage at a time."""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...engine.core import Engine
from ...engine.jobs import Job, Pace
from ...engine.sequences import ForwardRequest
from ...errors import InputError
from ...generation.chat import ChatFormat
from ...options import AnswerOptions
from ...qa.readers.prompting import Parts, encode_prompt
from ...qa.readers.protocol import Pooling, Reader, ReadJob, WindowResult
from ...qa.readers.templates import Template
from ...qa.windows import Sizes, Window
from ...requests import Question
from ...results import Answer
from .prompting import MOST_EXAMPLES, template_for, word_for_none, worded

Path = tuple[int, ...]
_LONGEST_PASSAGE = 256  # tokens


def _distinguishing(paths: Iterable[Path]) -> dict[Path, Path]:
    """Each as far as it takes to tell it from the others, so that a long choice is no less likely than a short one."""
    counts = Counter(path[:end] for path in set(paths) for end in range(1, len(path) + 1))
    whole = (path for path in counts if counts[path] == 1)
    return {path: next(path[:end] for end in range(1, len(path) + 1) if counts[path[:end]] == 1) for path in whole}


class Judge:
    """A reader whose spans are the choices."""

    pooling: Pooling = "max"
    shared_tokens = 1

    def __init__(self, engine: Engine, chat: ChatFormat, reader: Reader, end_id: int | None) -> None:
        self._engine, self._chat, self._reader, self._end_id = engine, chat, reader, end_id
        self.tokenizer = engine.tokenizer

    @functools.cached_property
    def _template(self) -> Template:
        """With as many examples as leave half of what the model reads."""
        templates = (template_for(self._chat, count) for count in range(MOST_EXAMPLES, 0, -1))
        fitting = (e for e in templates if 2 * encode_prompt(e, self.tokenizer, "", "").size <= self._engine.max_tokens)
        return next(fitting, None) or template_for(self._chat, 0)

    def sizes(self, options: AnswerOptions) -> Sizes:
        sizes = self._reader.sizes(options)
        return replace(sizes, max_seq_len=min(sizes.max_seq_len, _LONGEST_PASSAGE + 48, self._engine.max_tokens // 3))

    def _parts(self, window: Window, question: Question, choices: Sequence[str]) -> Parts:
        return encode_prompt(self._template, self.tokenizer, window.text, worded(question.text, choices))

    def prompt(self, window: Window, question: Question) -> list[int]:
        raise InputError("Quoth shows the prompt of a quote, and not that of `choices`. Leave them out.")

    def _paths(self, choices: Sequence[str]) -> list[set[Path]]:
        """For each, its tokens as it is spelt, and with a capital."""
        lead, encode = self._template.lead, functools.partial(self.tokenizer.encode_plain, continues=True)
        ending = (self._end_id,) if self._end_id is not None and self._chat.sample else (*encode("\n").ids,)
        spelt = [{each, each[0].upper() + each[1:]} - (set(choices) - {each}) for each in choices]
        paths = [{(*encode(lead + each).ids, *ending) for each in same} for same in spelt]
        short = _distinguishing(itertools.chain(*paths))
        return [{short[each] for each in same} for same in paths]

    def _log_odds(self, prompt: Parts, paths: Sequence[set[Path]], pace: Pace) -> Job[list[float]]:
        """The paths share one pass, as branches after the prompt."""
        parts, last = prompt._replace(tail=prompt.tail[:-1]), prompt.tail[-1]
        nodes = sorted({path[:end] for same in paths for path in same for end in range(len(path))}, key=len)
        sequence = yield from self._engine.prefill(
            parts, len(nodes), pace.deadline, rest=len(nodes[-1]) + 1, defers=True
        )
        slots = {node: at for at, node in enumerate(nodes)}
        parents = [sequence.trunk + (slots[node[:-1]] if node else -1) for node in nodes]
        request = ForwardRequest(
            sequence, [node[-1] if node else last for node in nodes], [*range(len(nodes))], parents
        )
        rows = (yield from self._engine.logits_of(request, pace.deadline)).float().log_softmax(-1).cpu()
        sequence.kv_cache = sequence.twin = None

        def of_path(path: Path) -> float:
            return sum(float(rows[slots[path[:at]], token]) for at, token in enumerate(path))

        return [float(np.logaddexp.reduce([*map(of_path, same)])) for same in paths]

    def read(self, window: Window, floors: Mapping[Question, float], options: AnswerOptions, pace: Pace) -> ReadJob:
        yield from pace.spend(2 * sum(map(len, options.choices)))
        paths, most = self._paths((*options.choices, word_for_none(options.choices))), self._engine.max_tokens
        for question in floors:
            yield from pace.spend(len(self._template.source) + window.end - window.start)
            prompt = self._parts(window, question, options.choices)
            if (size := prompt.size + max(len(path) for same in paths for path in same)) > most:
                message = (
                    f"With its `choices`, the prompt has {size:,} tokens, and the model reads {most:,}. Give fewer."
                )
                yield question, InputError(message)
                continue
            odds = yield from self._log_odds(prompt, paths, pace)
            total = np.logaddexp.reduce(odds)
            *shares, none = (math.exp(each - total) for each in odds)
            pairs = zip(options.choices, shares, strict=True)
            spans = [Answer(choice, share, window.start, window.end, value=choice) for choice, share in pairs]
            yield question, WindowResult(window, spans, none, mass=1 - none)
