"""Reading with a causal model: it scores spans of the window as the answers that it might write."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from ...engine.core import Engine
from ...engine.jobs import Deadline, Job, Pace
from ...errors import InputError
from ...generation.decoding import TextGenerator
from ...generation.reply import TokenizedRequest
from ...options import DEFAULT_NEW_TOKENS, AnswerOptions
from ...requests import Question
from ...results import Answer, Generation
from ...text.model_text import ModelText
from ...text.terms import coverage
from ..targets import Targets
from ..windows import Sizes, Window
from .prompting import Parts, encode_prompt
from .protocol import Pooling, ReadJob, WindowResult, spans_wanted
from .search import SpanSearch, search_together
from .templates import Template
from .trie import SpanTrie

_WINDOW, _OVERLAP, _QUESTION, _WINDOWS_READ = 512, 64, 256, 3
# A window is tokenized again inside its prompt, where its edges can take a few more tokens.
_SLACK = 8
_SEARCH_ROOM = 48  # tokens that a question and its search usually take

Prompts = dict[Question, Parts]
Tails = dict[Question, list[int]]


class CausalReader:
    pooling: Pooling = "max"
    shared_tokens = 1  # what one window finds saves work in the next

    def __init__(self, engine: Engine, generator: TextGenerator, template: Template) -> None:
        self._engine, self.tokenizer, self._generator, self.template = engine, engine.tokenizer, generator, template
        self._fixed_tokens = encode_prompt(template, self.tokenizer, "", "").size
        self.head = encode_prompt(template, self.tokenizer, "a", "a").head  # the template's, with no user's text
        self._copies = max(template.source.count("{context}"), template.source.count("{question}"))
        stop_ids = {*generator.end_ids, *engine.tokenizer.line_break_ids(), *self._header_ids()}
        self._stop_ids = np.array(sorted(stop_ids), np.int64)
        self._refusals = self._encode(template.lead + template.unknown)[:1] if template.unknown else self._stop_ids

    def _encode(self, text: str) -> list[int]:
        return self.tokenizer.encode_plain(text, continues=True).ids

    def _header_ids(self) -> Iterator[int]:
        for header in self.template.stop_strings:
            for first in (self._encode(lead + header)[0] for lead in ("", " ") if header.startswith("#")):
                if "#" in self.tokenizer.decode([first]):
                    yield first

    def cached_tokens(self, options: AnswerOptions) -> int:
        """What the prefix cache must hold for a second question to read nothing again: the head and a window."""
        return self._fixed_tokens + (options.max_seq_len or _WINDOW) * self._copies + _SLACK

    def sizes(self, options: AnswerOptions) -> Sizes:
        free = self._engine.max_tokens - self._fixed_tokens - _SLACK
        if options.mode == "span":
            limit = (free - min(options.max_answer_len, free // 4)) // self._copies
            window = min(limit, _WINDOW)
            question = min(_QUESTION, window // 2)
        else:
            # A fine-tune was trained on whole contexts, so it gets windows only when it must.
            asked = options.generation.max_new_tokens
            window = limit = (free - (asked or min(DEFAULT_NEW_TOKENS, free // 4))) // self._copies
            question = window // 2
            if asked and limit < _SLACK:
                raise InputError(
                    f"`max_new_tokens` is {asked:,}, which leaves no room for a context in the "
                    f"{self._engine.max_tokens:,} tokens that the model reads. Lower it."
                )
        if limit < _SLACK:
            raise InputError(
                f"The `template` takes {self._fixed_tokens:,} of the {self._engine.max_tokens:,} tokens that the "
                'model reads, which leaves no room for a context. Set a shorter one, such as "plain".'
            )
        return Sizes(window, _OVERLAP, question, _WINDOWS_READ, limit)

    def _parts(self, window: Window, question: Question) -> Parts:
        return encode_prompt(self.template, self.tokenizer, window.text, question.text)

    def prompt(self, window: Window, question: Question) -> list[int]:
        return [id_ for part in self._parts(window, question) for id_ in part]

    def read(self, window: Window, floors: Mapping[Question, float], options: AnswerOptions, pace: Pace) -> ReadJob:
        prompts, most = {}, self._engine.max_tokens
        for question in floors:
            yield from pace.spend(window.end - window.start + len(self.template.source) + len(question.text))
            prompt = self._parts(window, question)
            if prompt.size < most:
                prompts[question] = prompt
            else:
                message = f"The prompt has {prompt.size:,} tokens, and the model reads {most:,}. Lower `max_seq_len`."
                yield question, InputError(message)
        if options.mode == "span":
            yield from self._find_spans(window, prompts, floors, options, pace)
            return
        for question, prompt in prompts.items():
            yield question, (yield from self._write(window, prompt, options, pace.deadline))

    def _write(self, window: Window, prompt: Parts, options: AnswerOptions, deadline: Deadline) -> Job[WindowResult]:
        deadline.check()
        stop_strings = (*self.template.stop_strings, *(["\n"] if self.template.one_line else []))
        request = TokenizedRequest(prompt, options.generation, stop_strings, trim=True)
        written = yield from self._generator.generate(request, deadline)
        if not written.tokens:
            deadline.check()
        text = written.text.rstrip()
        probability = _probability_of(text, written)
        if options.may_abstain and text.rstrip(".") in ("", self.template.unknown):
            return WindowResult(window, [], probability)
        answer = Answer(text, probability, -1, -1, window.document.given.id, finish_reason=written.finish_reason)
        return WindowResult(window, [answer], 0.0)

    def _find_spans(
        self, window: Window, prompts: Prompts, floors: Mapping[Question, float], options: AnswerOptions, pace: Pace
    ) -> ReadJob:
        engine, model_text, targets = self._engine, window.document.model_text, Targets(window, options)
        room = engine.max_tokens - max((prompt.size for prompt in prompts.values()), default=0)
        longest = min(options.max_answer_len, room)
        trie = SpanTrie(model_text.text, targets.edges, self._encode, self.template.lead, longest, pace)
        for parts, tails in _by_shared_parts(prompts, engine.budget.chunk).items():
            room, rest = _SEARCH_ROOM * min(len(tails), 12), min(map(len, tails.values()))
            sequence = yield from engine.prefill(parts, room, pace.deadline, rest=rest, defers=True)
            shared = sequence.trunk
            for batch in self._batches(tails):
                sequence.rewind(shared)
                searches = [
                    SpanSearch(trie, targets, self._stop_ids, spans_wanted(options), floors[question])
                    for question in batch
                ]
                firsts = yield from search_together(
                    engine, sequence, trie.root, [*batch.values()], searches, pace.deadline
                )
                for question, search, (first, state) in zip(batch, searches, firsts, strict=True):
                    spans = yield from _spans(question.text, model_text, targets, search, pace)
                    none = min(1.0, float(np.exp(first[self._refusals]).sum()))
                    yield question, WindowResult(window, spans, none, state=state, mass=1 - none)
            sequence.kv_cache = sequence.twin = None  # whoever ran its last pass holds on to it until the next

    def _batches(self, tails: Tails) -> list[Tails]:
        """The questions that share passes."""
        batches: list[Tails] = []
        chunk = self._engine.budget.chunk
        for question, tail in tails.items():
            if not (batches and self._engine.can_batch) or sum(map(len, batches[-1].values())) + len(tail) > chunk:
                batches.append({})
            batches[-1][question] = tail
        return batches


def _by_shared_parts(prompts: Prompts, chunk: int) -> dict[Parts, Tails]:
    """What to prefill, and what each prompt has left. Of a long tail, as with the question first, that is a chunk."""
    groups: dict[Parts, Tails] = {}
    for question, prompt in prompts.items():
        groups.setdefault(prompt._replace(tail=prompt.tail[:-chunk]), {})[question] = list(prompt.tail[-chunk:])
    return groups


def _spans(question: str, model_text: ModelText, targets: Targets, search: SpanSearch, pace: Pace) -> Job[list[Answer]]:
    """Of several places with the same words, each takes the first whose sentence fits the question best."""
    spans: list[Answer] = []
    for log_probability, places in search.best:
        fits = {}
        for start, end in sorted(places):
            sentence = model_text.around(start, end)
            yield from pace.spend(50 + len(sentence))
            fits[start, end] = coverage(question, sentence)
        meant = targets.meant(*max(fits, key=fits.__getitem__))
        spans += (Answer(model_text.text[a:b], math.exp(log_probability) / len(meant), a, b) for a, b in meant)
    return spans


def _probability_of(text: str, written: Generation) -> float:
    """The probability of the tokens that wrote `text`, without those that ended it."""
    total, seen = 0.0, ""
    for token in written.tokens:
        total += token.logprob
        seen += "" if token.special else token.text
        if len(seen.lstrip()) >= len(text):
            break
    return math.exp(total)
