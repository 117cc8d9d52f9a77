"""Best-first search for the most probable spans.

A span's probability is that of its tokens, times that of stopping after them. It only falls as the
span grows, so the search is exact when it ends: nothing left open can beat the spans that it has.
"""

import bisect
import heapq
import itertools
import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...calibration import State
from ...engine.core import Engine
from ...engine.jobs import Deadline, Job
from ...engine.sequences import ForwardRequest, TokenSequence
from ...text.cutting import Span
from ..targets import Targets, overlaps
from .trie import Node, SpanTrie

# Guesses that only decide what is fed early, never the result: the chance that a span goes on
# with a given token, how far below the likeliest open node a pass still reaches, and how far
# below the bound a guess is still cheaper than another pass.
_GOES_ON = math.log(0.7)
_REACH = math.log(0.01)
_PAST_THE_BOUND = math.log(0.3)
_LEAST_TOKENS, _MOST_TOKENS = 3, 256  # each has a row of logits
_SPAN_WORK = 20


class SpanSearch:
    """Settles the likeliest span, then the likeliest that overlaps none before it, and so on."""

    def __init__(
        self, trie: SpanTrie, targets: Targets, stop_ids: NDArray[np.int64], wanted: tuple[int, float], floor: float
    ) -> None:
        self._trie, self._targets, self._stop_ids, (self._count, self._share) = trie, targets, stop_ids, wanted
        self._floor = math.log(floor) if floor > 0 else -math.inf
        self._open = {trie.root: 0.0}  # log probabilities of nodes whose next token is not scored yet
        self._scored: list[tuple[float, Node]] = []  # spans that are not settled, the likeliest last
        self._taken: set[Span] = set()
        self.best: list[tuple[float, list[Span]]] = []  # each with all the places where its words stand

    @property
    def _bound(self) -> float:
        return max(self._floor, self._scored[-1][0]) if self._scored else self._floor

    def _free(self, node: Node) -> list[Span]:
        return [
            span
            for span in node.spans
            if (meant := self._targets.meant(*span)) and not any(overlaps(each, self._taken) for each in meant)
        ]

    def _is_alive(self, node: Node) -> bool:
        return not self._taken or not all(overlaps(span, self._taken) for span in node.shortest.items())

    def record(self, node: Node, next_token: NDArray[np.float32]) -> Job[None]:
        """Takes the log probabilities of what follows `node`. Parents come before their children."""
        reached = self._open.pop(node, None)
        if reached is None:
            return
        if reached >= self._bound or len(self.best) + 1 < self._count:
            for child in (yield from self._trie.children(node)):
                if self._is_alive(child):
                    self._open[child] = reached + float(next_token[child.token])
        yield from self._trie.pace.spend(_SPAN_WORK * len(node.spans))
        if self._free(node):
            stops = np.logaddexp.reduce(next_token[self._stop_ids], initial=-np.inf) if len(self._stop_ids) else 0
            bisect.insort_left(self._scored, (reached + min(float(stops), 0.0), node), key=lambda found: found[0])

    def _contenders(self) -> Job[dict[Node, float]]:
        """The open nodes that could still beat the leading span. With none, it is settled, and the next one leads."""
        while len(self.best) < self._count:
            bound = self._bound
            above = {node: reached for node, reached in self._open.items() if reached > bound or bound == -math.inf}
            if above or not self._scored:
                return above
            log_probability, node = self._scored.pop()
            if self.best and log_probability < self._floor:
                break
            if self._share:
                self._floor = max(self._floor, log_probability + math.log(self._share))
            self.best.append((log_probability, self._free(node)))
            if len(self.best) < self._count:
                self._taken.update(each for span in self.best[-1][1] for each in (span, *self._targets.meant(*span)))
                yield from self._trie.pace.spend((len(self._open) + len(self._scored)) * len(self._taken) // 4)
                self._open = {node: reached for node, reached in self._open.items() if self._is_alive(node)}
                self._scored = [found for found in self._scored if self._free(found[1])]
        return {}

    def propose(self, budget: int) -> Job[list[Node]]:
        """The nodes to feed next, parents first: the likeliest open ones, and guesses at what follows them."""
        contenders = yield from self._contenders()
        bound = self._bound
        order = itertools.count()
        queue = [(-reached, next(order), node) for node, reached in contenders.items()]
        heapq.heapify(queue)
        if not queue:
            return []
        # Once there is a bound, every open node above it must be fed sooner or later.
        least = bound + _PAST_THE_BOUND if self._scored else max(bound + _PAST_THE_BOUND, _REACH - queue[0][0])
        chosen: list[Node] = []
        while queue and len(chosen) < budget and -queue[0][0] >= least:
            cost, _, node = heapq.heappop(queue)
            chosen.append(node)
            children = yield from self._trie.children(node)
            for child in filter(self._is_alive, children):
                heapq.heappush(queue, (cost - _GOES_ON + math.log(len(children)), next(order), child))
        return chosen


def _record(fed: list[tuple[SpanSearch, Node]], logits: Tensor) -> Job[None]:
    """In place, since a wide pass has many rows of a large vocabulary."""
    for (search, node), row in zip(fed, torch.log_softmax(logits, -1, out=logits).cpu().numpy(), strict=True):
        yield from search.record(node, row)


def search_together(
    engine: Engine,
    sequence: TokenSequence,
    root: Node,
    tails: list[list[int]],
    searches: list[SpanSearch],
    deadline: Deadline,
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
    request = ForwardRequest(sequence, tokens, last, parents if len(tails) > 1 else None, states=states)
    first_rows = (yield from engine.logits_of(request, deadline)).log_softmax(-1).cpu().numpy()
    for search, row in zip(searches, first_rows, strict=True):
        yield from search.record(root, row)

    passes = 0
    while searches:
        # A search that drags on has many unlikely spans to rule out, and does that best in wide passes.
        budget = max(_LEAST_TOKENS, engine.budget.free_tokens // len(searches)) << min(passes // 2, 8)
        budget = min(budget, max(1, _MOST_TOKENS // len(searches)))
        fed: list[tuple[SpanSearch, Node]] = []
        for search in searches:
            proposed = yield from search.propose(budget)
            fed += ((search, node) for node in proposed)
        if not fed:
            break
        slots |= {key: slot for slot, key in enumerate(fed, start=len(sequence.tokens))}
        parents = [slots[search, node.parent or root] for search, node in fed]
        request = ForwardRequest(sequence, [node.token for _, node in fed], list(range(len(fed))), parents)
        yield from _record(fed, (yield from engine.logits_of(request, deadline)))
        searches = list(dict.fromkeys(search for search, _ in fed))
        passes += 1
    return list(itertools.zip_longest(first_rows, (state.numpy() for state in states)))
