"""Attention for a pass that packs several sequences, each with its own cache and its own branches."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention

from ..compiled.layout import MOST_LANES
from .kvcache import KVCache
from .sequences import ForwardRequest

_MOST_SCORES = 2**25


class Scoring(NamedTuple):
    """How a layer scores a key for a query."""

    scale: float | None = None
    window: int | None = None
    softcap: float | None = None
    slopes: Tensor | None = None  # ALiBi's, one for each head
    compiled: Callable[..., Tensor] | None = None  # the kernel's own attention, which knows of the window alone


def _mix(
    queries: Tensor, keys: Tensor, values: Tensor, scoring: Scoring, mask: Tensor | None, distances: Tensor | None
) -> Tensor:
    """The fused kernels have no softcap or ALiBi. Those scores are made here, a few heads at a time."""
    if scoring.softcap is None and scoring.slopes is None:
        return scaled_dot_product_attention(queries, keys, values, mask, scale=scoring.scale)
    _, heads, rows, size = queries.shape
    step, mixed = max(1, _MOST_SCORES // (rows * keys.shape[2])), []
    for some in (slice(at, at + step) for at in range(0, heads, step)):
        scores = torch.bmm(queries[0, some] * (scoring.scale or size**-0.5), keys[0, some].mT).float()
        if scoring.softcap is not None:
            scores.div_(scoring.softcap).tanh_().mul_(scoring.softcap)
        if scoring.slopes is not None and distances is not None:
            scores.addcmul_(scoring.slopes[some, None, None], distances, value=-1)
        if mask is not None:
            scores += mask
        mixed.append(torch.bmm(scores.softmax(-1).to(values.dtype), values[0, some]))
    return torch.cat(mixed)


class _Segment:
    """One request's rows of a pass."""

    def __init__(self, request: ForwardRequest, row: int) -> None:
        self.request, self.row, self.count = request, row, len(request.tokens)
        self.first = len(request.sequence.tokens)
        self.positions = request.sequence.extend(request.tokens, request.parents)
        self._lowest = min(self.positions)
        if request.sequence.kv_cache is None:
            request.sequence.kv_cache = KVCache()
        self._masks: dict[tuple[int | None, int, torch.device], tuple[Tensor | None, Tensor | None]] = {}
        self._branch_mask: Tensor | None = None

    def _hidden(self, start: int, rows: Tensor, keys: Tensor, window: int | None) -> Tensor:
        """For each row, the slots from `start` on that it may not see."""
        sequence, hidden = self.request.sequence, keys > rows
        if self.request.parents is not None:
            hidden[:, sequence.trunk - start :] = True
            paths = enumerate(sequence.lineage[self.first + row] for row in range(self.count))
            cells = [row * len(keys) + slot - start for row, path in paths for slot in path]
            hidden.view(-1).index_fill_(0, torch.tensor(cells, device=keys.device), False)
        return hidden if window is None else hidden.logical_or_(keys <= rows - window)

    def _mask(self, start: int, scoring: Scoring, groups: int, like: Tensor) -> tuple[Tensor | None, Tensor | None]:
        """The mask, and ALiBi's distances. Both are made where `like` is, once for all the layers that share them."""
        if self.count == 1 and self.request.parents is None and scoring.slopes is None:
            return None, None
        sequence, device = self.request.sequence, like.device
        if (scoring.window, groups, device) not in self._masks:
            branches = torch.tensor([*map(sequence.position, sequence.lineage)], dtype=torch.long, device=device)
            keys = torch.cat([torch.arange(start, sequence.trunk, device=device), branches])
            rows = torch.tensor(self.positions, device=device)[:, None]
            mask = like.new_zeros(groups, self.count, len(keys))
            mask.masked_fill_(self._hidden(start, rows, keys, scoring.window), -torch.inf)
            distances = None if scoring.slopes is None else rows.float() - keys
            self._masks[scoring.window, groups, device] = mask.flatten(0, 1), distances
        return self._masks[scoring.window, groups, device]

    def _by_slot(self, start: int, scoring: Scoring, groups: int) -> Tensor:
        """The mask as compiled attention takes it: a row for each slot that some query may not see."""
        if self._branch_mask is None:
            start = start if scoring.window else self.request.sequence.trunk
            mask, _ = self._mask(start, scoring, 1, torch.empty(0))
            assert mask is not None
            self._branch_mask = pad(mask.T.repeat_interleave(groups, 1), (0, -self.count * groups % MOST_LANES))
        return self._branch_mask

    def attend(self, layer: int, queries: Tensor, new: Tensor, scoring: Scoring) -> Tensor:
        sequence, window = self.request.sequence, scoring.window
        held = sequence.kv_cache.write(layer, self.first, new)
        (heads, count, size), key_heads = queries.shape, new.shape[1]
        start = max(0, min(self._lowest - window + 1, sequence.trunk)) if window else 0
        if scoring.compiled and self.request.parents is None:
            return scoring.compiled(queries, held, self.first, start, window)
        if scoring.compiled:
            return scoring.compiled(
                queries, held, self.first, start, None, self._by_slot(start, scoring, heads // key_heads)
            )
        if start:  # what came before has slid out of every row's window
            held = held[:, :, start:]
        if self.request.is_decode and held.is_cpu:
            return self._row_by_row(queries, held.to(queries.dtype), scoring)
        # Heads that share keys become extra rows, so that the keys are read once and never copied.
        by_hand = new.is_cpu and new.dtype == torch.bfloat16 and scoring.softcap is None and scoring.slopes is None
        grouped = queries.to(new.dtype if by_hand else queries.dtype).reshape(1, key_heads, -1, size)
        # bmm would copy slots that have gaps between them, and more slowly.
        keys, values = (held.to(grouped.dtype).contiguous() if by_hand else held.to(grouped.dtype)).split(1)
        mask, distances = self._mask(start, scoring, heads // key_heads, keys)
        if by_hand:  # twice as fast as torch's fused CPU attention, which does not use the bfloat16 instructions
            scores = torch.bmm(grouped[0] * (scoring.scale or size**-0.5), keys[0].mT)
            if mask is not None:
                open_to_all = 0 if window else min(self.first, sequence.trunk)
                scores[:, :, open_to_all:] += mask[:, open_to_all:]
            mixed = torch.bmm(torch.softmax(scores, -1, out=scores), values[0])
        else:
            mixed = _mix(grouped, keys, values, scoring, mask, distances)
        mixed = mixed.reshape(heads, count, size).transpose(0, 1)
        return mixed.to(queries.dtype, memory_format=torch.contiguous_format)

    def _row_by_row(self, queries: Tensor, held: Tensor, scoring: Scoring) -> Tensor:
        """Drafted tokens get the very sums that they would get one step at a time."""
        heads, count, size = queries.shape
        rows = []
        for end, row in enumerate(queries.unbind(1), start=held.shape[2] - count + 1):
            keys, values = (held if count == 1 else held[:, :, max(0, end - (scoring.window or end)) : end]).chunk(2)
            distances = None if scoring.slopes is None else torch.arange(keys.shape[2] - 1.0, -1, -1)
            mixed = _mix(row.reshape(1, held.shape[1], -1, size), keys, values, scoring, None, distances)
            rows.append(mixed.reshape(1, heads, size))
        return rows[0] if count == 1 else torch.cat(rows)


class Batch:
    """The rows of several requests, one after another."""

    def __init__(self, requests: list[ForwardRequest]) -> None:
        self._segments: list[_Segment] = []
        self.tokens: list[int] = []
        self.positions: list[int] = []
        self.wanted: list[int] = []
        for request in requests:
            segment = _Segment(request, len(self.tokens))
            self._segments.append(segment)
            self.wanted += (segment.row + index for index in request.wanted)
            self.tokens += request.tokens
            self.positions += segment.positions

    def attend(self, layer: int, queries: Tensor, new: Tensor, scoring: Scoring) -> Tensor:
        """Takes (heads, rows, size) and (2, key heads, rows, size). Returns (rows, heads, size)."""
        if len(self._segments) == 1:
            return self._segments[0].attend(layer, queries, new, scoring)
        counts = [segment.count for segment in self._segments]
        parts = zip(self._segments, queries.split(counts, 1), new.split(counts, 2), strict=True)
        return torch.cat([segment.attend(layer, rows, stored, scoring) for segment, rows, stored in parts])

    def report_states(self, states: Tensor | None) -> None:
        for part in self._segments:
            if part.request.states is not None and states is not None:
                part.request.states.extend(states[[part.row + index for index in part.request.wanted]].float().cpu())

    def split(self, logits: Tensor) -> list[Tensor]:
        return list(logits.float().split([len(segment.request.wanted) for segment in self._segments]))
