"""Reading with a causal model: it scores spans of the window as the answers that it might write."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from ...engine.core import CHUNK, CausalModel, logits_of
from ...engine.jobs import Deadline, Job, Pace, until
from ...engine.sequences import ForwardRequest, TokenSequence
from ...errors import InputError
from ...generation.decoding import DEFAULT_NEW_TOKENS, TextGenerator
from ...generation.reply import TokenizedRequest
from ...options import AnswerOptions
from ...results import Generation
from ...text.sentences import sentence_fit
from ..calibration import State
from ..windows import Window
from .prompting import PromptTokens, encode_prompt
from .protocol import Candidate, Question, Sizes, WindowResult
from .search import SpanSearch
from .templates import Template
from .trie import Node, SpanTrie

_WINDOW, _OVERLAP, _QUESTION, _WINDOWS_READ = 512, 64, 256, 3
# A window is tokenized again inside its prompt, where its edges can take a few more tokens.
_SLACK = 8
# Up to about this many tokens, a pass takes as long as it takes to fetch the weights.
_FREE_TOKENS = 16
_LEAST_TOKENS = 3
_SENTENCE_WORK = 400
_SEARCH_ROOM = 48  # tokens that a question and its search usually take


class CausalReader:
    def __init__(self, model: CausalModel, generator: TextGenerator, template: Template) -> None:
        self.tokenizer = model.tokenizer
        self.weight_bytes = model.weight_bytes
        self.template = template
        self._model, self._generator = model, generator
        self._fixed_tokens = len(encode_prompt(template, self.tokenizer, "", ""))
        self._copies = max(template.source.count("{context}"), template.source.count("{question}"))
        self.stop_ids = np.array(
            sorted({*generator.end_ids, *self.tokenizer.line_break_ids(), *self._header_ids()}), np.int64
        )
        self._unknown_id = self._encode(template.lead + template.unknown)[0] if template.unknown else None

    def _encode(self, text: str) -> list[int]:
        return self.tokenizer.encode_plain(text, continues=True).ids

    def _header_ids(self) -> Iterator[int]:
        for header in self.template.stop_strings:
            for first in (self._encode(lead + header)[0] for lead in ("", " ") if header.startswith("#")):
                if "#" in self.tokenizer.decode([first]):
                    yield first

    def sizes(self, options: AnswerOptions) -> Sizes:
        free = self._model.max_tokens - self._fixed_tokens - _SLACK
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
                    f"{self._model.max_tokens:,} tokens that the model reads. Lower it."
                )
        if limit < _SLACK:
            raise InputError(
                f"The `template` takes {self._fixed_tokens:,} of the {self._model.max_tokens:,} tokens that the "
                'model reads, which leaves no room for a context. Set a shorter one, such as "plain".'
            )
        return Sizes(window, _OVERLAP, question, _WINDOWS_READ, limit)

    def read(self, window: Window, questions: list[Question], options: AnswerOptions, deadline: Deadline) -> Job[None]:
        fitting, prompts, pace = [], [], Pace(deadline)
        for question in questions:
            yield from pace.spend(window.end - window.start + len(self.template.source) + len(question.text))
            prompt = encode_prompt(self.template, self.tokenizer, window.text, question.text)
            if len(prompt) < self._model.max_tokens:
                fitting.append(question)
                prompts.append(prompt)
            else:
                question.error = InputError(
                    f"The prompt has {len(prompt):,} tokens, and the model reads {self._model.max_tokens:,}. "
                    "Lower `max_seq_len`."
                )
        room = self._model.max_tokens - max(map(len, prompts), default=0)
        if options.mode == "span":
            yield from until(deadline, self._find_spans(window, fitting, prompts, options, room, pace))
            return
        for question, prompt in zip(fitting, prompts, strict=True):
            deadline.check()
            question.add((yield from self._write_answer(window, prompt, options, deadline)))

    def _write_answer(
        self, window: Window, prompt: PromptTokens, options: AnswerOptions, deadline: Deadline
    ) -> Job[WindowResult]:
        stop_strings = (*self.template.stop_strings, *(["\n"] if self.template.one_line else []))
        request = TokenizedRequest(
            (prompt.head, prompt.context, prompt.tail), options.generation, stop_strings, trim=True
        )
        written = yield from self._generator.generate(request, deadline)
        if not written.tokens:
            deadline.check()
        text = written.text.rstrip()
        probability = _probability_of(text, written)
        if options.may_abstain and text.rstrip(".") in ("", self.template.unknown):
            return WindowResult(window, [], probability)
        return WindowResult(window, [Candidate(text, -1, -1, probability, written.finish_reason)], 0.0)

    def _find_spans(
        self,
        window: Window,
        questions: list[Question],
        prompts: list[PromptTokens],
        options: AnswerOptions,
        room: int,
        pace: Pace,
    ) -> Job[None]:
        text = window.document.text
        edges = window.document.edges(window.start, window.end, words=options.align_to_words)
        trie = SpanTrie(text, edges, self._encode, self.template.lead, min(options.max_answer_len, room), pace)
        for parts, indices in _by_shared_parts(prompts).items():
            sequence = yield from self._model.prefill(parts, _SEARCH_ROOM * len(indices[:12]))
            shared = sequence.trunk
            tails = {index: list(prompts[index].tail[len(parts[-1]) :]) for index in indices}
            for group in self._groups(tails):
                sequence.rewind(shared)
                searches = [
                    SpanSearch(trie, self.stop_ids, options.top_k, questions[index].floor(window, options.top_k))
                    for index in group
                ]
                firsts = yield from _search_together(sequence, trie.root, [tails[index] for index in group], searches)
                for index, search, first in zip(group, searches, firsts, strict=True):
                    question = questions[index]
                    question.add((yield from self._result(window, question.text, search, *first, pace)))

    def _groups(self, tails: dict[int, list[int]]) -> list[list[int]]:
        """The questions that share passes."""
        groups: list[list[int]] = []
        for index, tail in tails.items():
            if groups and self._model.can_batch and sum(len(tails[i]) for i in groups[-1]) + len(tail) <= CHUNK:
                groups[-1].append(index)
            else:
                groups.append([index])
        return groups

    def _result(
        self,
        window: Window,
        question: str,
        search: SpanSearch,
        first_row: NDArray[np.float32],
        state: State | None,
        pace: Pace,
    ) -> Job[WindowResult]:
        text, candidates = window.document.text, []
        for log_probability, node in search.best:
            start, end = yield from _best_occurrence(question, text, node.spans, pace)
            candidates.append(Candidate(text[start:end], start, end, math.exp(log_probability)))
        refusals = self.stop_ids if self._unknown_id is None else [self._unknown_id]
        return WindowResult(window, candidates, min(1.0, float(np.exp(first_row[refusals]).sum())), state=state)


def _by_shared_parts(prompts: list[PromptTokens]) -> dict[tuple[tuple[int, ...], ...], list[int]]:
    """A tail that is too long for one pass, as when the question comes first, is read in advance too."""
    groups: dict[tuple[tuple[int, ...], ...], list[int]] = {}
    for index, prompt in enumerate(prompts):
        groups.setdefault((prompt.head, prompt.context, prompt.tail[:-CHUNK]), []).append(index)
    return groups


def _best_occurrence(question: str, text: str, spans: list[tuple[int, int]], pace: Pace) -> Job[tuple[int, int]]:
    """Of several spans with the same words, the first whose sentence fits the question best."""
    fits = {}
    for start, end in sorted(spans):
        yield from pace.spend(_SENTENCE_WORK + end - start)
        fits[start, end] = sentence_fit(question, text, start, end)
    return max(fits, key=fits.__getitem__)


def _probability_of(text: str, written: Generation) -> float:
    """The probability of the tokens that wrote `text`, without those that ended it."""
    total, seen = 0.0, ""
    for token in written.tokens:
        total += token.logprob
        seen += "" if token.special else token.text
        if len(seen.lstrip()) >= len(text):
            break
    return math.exp(total)


def _log_probabilities(request: ForwardRequest) -> Job[NDArray[np.float32]]:
    logits = yield from logits_of(request)
    return logits.log_softmax(-1).numpy()


def _search_together(
    sequence: TokenSequence, root: Node, tails: list[list[int]], searches: list[SpanSearch]
) -> Job[list[tuple[NDArray[np.float32], State | None]]]:
    """Runs each question as a branch of one sequence. Returns what each would write first, and its state then."""
    tokens: list[int] = []
    parents, last = [], []
    for tail in tails:
        first = sequence.trunk + len(tokens)
        tokens += tail
        parents += [sequence.trunk - 1, *range(first, first + len(tail) - 1)]
        last.append(len(tokens) - 1)
    slots = {(search, root): sequence.trunk + index for search, index in zip(searches, last, strict=True)}
    states: list[Tensor] = []
    first_rows = yield from _log_probabilities(
        ForwardRequest(sequence, tokens, last, parents if len(tails) > 1 else None, states=states)
    )
    for search, row in zip(searches, first_rows, strict=True):
        yield from search.record(root, row)

    passes = 0
    while searches:
        # A search that drags on has many unlikely spans to rule out, and does that best in wide passes.
        budget = max(_LEAST_TOKENS, _FREE_TOKENS // len(searches)) << min(passes // 2, 8)
        budget = min(budget, max(1, CHUNK // len(searches)))
        fed: list[tuple[SpanSearch, Node]] = []
        for search in searches:
            proposed = yield from search.propose(budget)
            fed += ((search, node) for node in proposed)
        if not fed:
            break
        slots |= {key: slot for slot, key in enumerate(fed, start=len(sequence.tokens))}
        parents = [slots[search, node.parent or root] for search, node in fed]
        rows = yield from _log_probabilities(
            ForwardRequest(sequence, [node.token for _, node in fed], list(range(len(fed))), parents)
        )
        for (search, node), row in zip(fed, rows, strict=True):
            yield from search.record(node, row)
        searches = list(dict.fromkeys(search for search, _ in fed))
        passes += 1
    return list(itertools.zip_longest(first_rows, (state.numpy() for state in states)))
