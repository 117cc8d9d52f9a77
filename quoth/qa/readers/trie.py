"""All spans of a text as a tree of tokens, built only as far as a search goes."""

import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ...engine.jobs import Job, Pace
from ...text.edges import Edges

# Within a run of text without spaces, more text can change the tokens before it. A token counts as
# settled once the next characters leave it unchanged, and several tokens stand after it.
_LOOK_AHEAD, _UNSETTLED = 32, 4


@dataclass(eq=False)
class Node:
    token: int
    parent: "Node | None"
    depth: int
    spans: list[tuple[int, int]] = field(default_factory=list)  # those whose tokens end here
    children: dict[int, "Node"] = field(default_factory=dict)
    shortest: dict[int, int] = field(default_factory=dict)  # for each start, the first end that passes through here
    # Starts whose longer spans all pass through here, each with the index of its next end.
    waiting: list[tuple[int, int]] = field(default_factory=list)


class SpanTrie:
    """A span is spelt as the model would write it: after `lead`, on one line, with single spaces.

    The context's own tokens would not do, since they differ at the start of a line or after a bracket.
    """

    def __init__(
        self, text: str, edges: Edges, encode: Callable[[str], Sequence[int]], lead: str, longest: int, pace: Pace
    ) -> None:
        self._text, self._ends, self._encode, self._lead, self._longest = text, edges.ends, encode, lead, longest
        self.pace, self._work = pace, 0
        self._words: dict[str, Sequence[int]] = {}
        self.root = Node(-1, None, 0, waiting=[(at, bisect.bisect_right(edges.ends, at)) for at in edges.starts])

    def children(self, node: Node) -> Job[list[Node]]:
        """A job, because a long row of signs has an edge at each of them, and takes many passes' time to spell."""
        while node.waiting:
            self._grow(node.depth, *node.waiting.pop())
            work, self._work = self._work, 0
            yield from self.pace.spend(work)
        return list(node.children.values())

    def _spell(self, start: int, end: int) -> list[int]:
        tokens: list[int] = []
        self._work += 2 + (end - start) // 64
        for index, word in enumerate(self._text[start:end].split()):
            written = (" " if index else self._lead) + word
            if written not in self._words:
                self._words[written] = self._encode(written)
                self._work += len(written)
            tokens += self._words[written]
        return tokens

    def _node_at(self, tokens: list[int], start: int, end: int) -> Node:
        node = self.root
        for token in tokens:
            if token not in node.children:
                node.children[token] = Node(token, node, node.depth + 1)
            node = node.children[token]
            node.shortest.setdefault(start, end)
        return node

    def _settled(self, tokens: list[int], start: int, end: int, depth: int) -> int:
        """How many of a span's tokens also begin every longer span from the same start."""
        ahead = self._text[end : end + _LOOK_AHEAD]
        if ahead[:1].isspace():
            return len(tokens)
        if len(tokens) - _UNSETTLED <= depth or ahead.split() != [ahead]:
            return 0  # too early to tell, or the run ends so soon that there is no need to guess
        longer = self._spell(start, end + len(ahead))
        same = next((i for i, pair in enumerate(zip(tokens, longer, strict=False)) if pair[0] != pair[1]), len(longer))
        return min(same, len(tokens) - _UNSETTLED)

    def _grow(self, depth: int, start: int, next_end: int) -> None:
        """Adds spans from `start` until all the longer ones are known to pass through one node below `depth`."""
        for index in range(next_end, len(self._ends)):
            end = self._ends[index]
            tokens = self._spell(start, end)
            if 0 < len(tokens) <= self._longest:
                self._node_at(tokens, start, end).spans.append((start, end))
            settled = self._settled(tokens, start, end, depth)
            if settled >= self._longest:
                return
            if settled > depth:
                self._node_at(tokens[:settled], start, end).waiting.append((start, index + 1))
                return
