"""Flash attention in float32, straight from a 16-bit cache.

Each lane of a vector is one query. So nothing is summed across lanes, and a query's result is the same to the bit
whichever others are beside it.
"""

import functools
import math
from collections.abc import Callable

import torch
from torch import Tensor

from .language import F16, F32, I32, Bytes, Code, Floats, Int, Pointer, Value, Variable
from .layout import MOST_LANES, Target
from .maths import exp, inverse
from .program import Program

_KEYS = 32  # at a time, so that they, their values and their scores stay in the first-level cache
_ELEMENTS = {torch.float16: F16, torch.float32: F32}


class _Tile:
    """A vector of queries, and the running softmax and sums of the keys that they have seen so far."""

    def __init__(self, code: Code, size: int, lanes: int, registers: int) -> None:
        self._code, self._size, self._lanes, self._registers = code, size, lanes, registers
        self._queries, self._sums, self._scores = (code.floats(count * lanes) for count in (size, size, _KEYS))
        self.keys, self.values = code.floats(_KEYS * size), code.floats(_KEYS * size)
        self._zero = code.constant(F32, 0).spread(lanes)
        self._best, self._total = code.variable(self._zero), code.variable(self._zero)

    def start(self, used: Value, query_of: Callable[[Value], Pointer]) -> None:
        code, size, lanes = self._code, self._size, self._lanes
        self._best.set(self._zero - 1e30)
        self._total.set(self._zero)
        for at in code.range(0, size * lanes, lanes):
            (self._queries + at).store(self._zero)
            (self._sums + at).store(self._zero)
        for lane in code.range(0, used):
            query = query_of(lane)
            for at in code.range(0, size):
                (self._queries + at * lanes + lane).store((query + at).load() * size**-0.5)

    def _products(
        self, sums: list[Value], steps: Value | int, vectors: Pointer, numbers: Pointer, pitches: tuple[int, int]
    ) -> list[Variable]:
        """To sum i, adds vectors[step] * numbers[step, i] for every step."""
        totals = [*map(self._code.variable, sums)]
        for step in self._code.range(0, steps):
            vector = (vectors + step * self._lanes).load(self._lanes)
            for index, total in enumerate(totals):
                total.set(vector.apply("fma", (numbers + step * pitches[0] + index * pitches[1]).load(), total))
        return totals

    def see(self, count: Value, masked: Callable[[Value, Value], Value]) -> None:
        """Takes in the first `count` of its keys and values. `masked` is given each one's number and scores."""
        code, size, lanes, scores = self._code, self._size, self._lanes, self._scores
        for key in code.range(0, count, self._registers):
            zeros = [self._zero] * self._registers
            for index, total in enumerate(
                self._products(zeros, size, self._queries, self.keys + key * size, (1, size))
            ):
                (scores + (key + index) * lanes).store(total)
        earlier = self._best + 0
        for key in code.range(0, count):
            score = masked(key, (scores + key * lanes).load(lanes))
            self._best.set(self._best.max(score))
            (scores + key * lanes).store(score)
        fading = exp(earlier - self._best)
        self._total.set(self._total * fading)
        for key in code.range(0, count):
            weight = exp((scores + key * lanes).load(lanes) - self._best)
            self._total.set(self._total + weight)
            (scores + key * lanes).store(weight)
        some = math.gcd(size, self._registers)
        for channel in code.range(0, size, some):
            places = [self._sums + (channel + index) * lanes for index in range(some)]
            faded = [place.load(lanes) * fading for place in places]
            totals = self._products(faded, count, scores, self.values + channel, (size, 1))
            for place, total in zip(places, totals, strict=True):
                place.store(total)

    def finish(self, used: Value, result_of: Callable[[Value], Pointer]) -> None:
        self._scores.store(inverse(self._total))
        for lane in self._code.range(0, used):
            result, factor = result_of(lane), (self._scores + lane).load()
            for at in self._code.range(0, self._size):
                (result + at).store((self._sums + at * self._lanes + lane).load() * factor)


def _attend(
    code: Code,
    queries: Floats,
    query_pitch: Int,
    count: Int,
    held: Bytes,
    to_values: Int,
    head_pitch: Int,
    slot_pitch: Int,
    start: Int,
    first: Int,
    end: Int,
    window: Int,
    mask: Floats,
    mask_pitch: Int,
    masked_from: Int,
    key_heads: Int,
    groups: Int,
    results: Floats,
    *,
    size: int,
    dtype: torch.dtype,
    vectors: int,
    target: Target,
) -> None:
    lanes = target.lanes * vectors
    tile = _Tile(code, size, lanes, target.lanes // vectors)

    def fetch(head: Value, block: Value, last: Value) -> None:
        for key in code.range(0, _KEYS):
            source = held.of(_ELEMENTS[dtype]) + head * head_pitch + (block + key).min(last - 1) * slot_pitch
            for widened, stored in ((tile.keys, source), (tile.values, source + to_values)):
                (widened + key * size).store(stored.load(size).to(F32))
                for line in range(0, size, 64 // dtype.itemsize):
                    (stored + slot_pitch * _KEYS + line).prefetch()

    def work(head: Value, top: Value) -> None:
        used, own_slots = (count * groups - top).min(lanes), code.constant(I32, [*range(lanes)])
        own_slots = (own_slots + top.to(I32)) // groups.to(I32) + first.to(I32)

        def place(lane: Value, pitch: Value) -> Value:
            return (top + lane) // groups * pitch + (head * groups + (top + lane) % groups) * size

        def masked(block: Value, key: Value, unmasked: Value) -> Value:
            slot, scores = block + key, code.variable(unmasked)
            with code.when(masked_from <= slot):
                scores.set(scores + (mask + (slot - masked_from) * mask_pitch + top).load(lanes))
            seen = (start <= slot) & (slot.to(I32) <= own_slots) & (own_slots - slot.to(I32) < window.to(I32))
            return seen.choose(scores, -math.inf)

        tile.start(used, lambda lane: queries + place(lane, query_pitch))
        last = end.min(first + (top + used - 1) // groups + 1)
        for block in code.range(start - start % _KEYS, last, _KEYS):
            fetch(head, block, last)
            tile.see((last - block).min(_KEYS), functools.partial(masked, block))
        tile.finish(used, lambda lane: results + place(lane, key_heads * groups * size))

    # Heads that share keys count as more queries, so that the keys are read once for all of them.
    tiles = (count * groups + lanes - 1) // lanes
    for task in code.share(key_heads * tiles):
        work(task // tiles, task % tiles * lanes)


@functools.cache
def _program(target: Target, size: int, dtype: torch.dtype, vectors: int) -> Program:
    return Program(_attend, target, size=size, dtype=dtype, vectors=vectors)


def attend(
    target: Target,
    queries: Tensor,
    held: Tensor,
    first: int,
    start: int = 0,
    window: int | None = None,
    mask: Tensor | None = None,
) -> Tensor:
    """Takes (heads, rows, size) and (2, key heads, slots, size). Returns (rows, heads, size).

    Row i stands in slot `first + i`. It sees the slots from `start` up to its own, and at most `window` of them.
    `mask` is added to the scores of the last slots, and has a column for each row and each head that shares keys.
    """
    (heads, count, size), (_, key_heads, end, key_size) = queries.shape, held.shape
    groups, (head_pitch, query_pitch, step), (*pitches, key_step) = heads // key_heads, queries.stride(), held.stride()
    assert (head_pitch == size or heads == 1) and step == key_step == 1 and key_size == size and start >= 0
    assert queries.dtype is torch.float32 and (mask is None or mask.is_contiguous())
    assert mask is None or (mask.shape[1] >= count * groups and mask.shape[1] % MOST_LANES == 0)
    masking = (0, 0, end) if mask is None else (mask, mask.shape[1], end - len(mask))
    seen, results = (start, first, end, window or 2**30, *masking), queries.new_empty(count, heads, size)
    run = _program(target, size, held.dtype, 2 if count * groups > target.lanes else 1)
    run(queries, query_pitch, count, held, *pitches, *seen, key_heads, groups, results)
    return results
