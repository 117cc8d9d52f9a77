"""Attention for a pass that packs several sequences, each with its own cache and its own branches."""

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from .sequences import ForwardRequest

_SPARE_SLOTS = 64


class KVCache:
    """A sequence's cache: for each layer a tensor of (keys and values, heads, slots, head size)."""

    def __init__(self, expected: int = 0, *, wide: bool = False) -> None:
        """A `wide` cache is float32 on a CPU: twice the size, but not converted again at each decoding step."""
        self.layers: dict[int, Tensor] = {}
        self.given_dtype = torch.float32
        self._expected, self._wide = expected, wide

    def write(self, layer: int, first: int, new: Tensor) -> Tensor:
        """Stores `new` from slot `first` on, and returns all slots up to its end."""
        end = first + new.shape[2]
        held = self.layers.get(layer)
        if held is None or held.shape[2] < end:
            slots = (self._expected if end <= self._expected else end + end // 8) + _SPARE_SLOTS
            self.given_dtype, dtype = new.dtype, torch.float32 if new.is_cpu and self._wide else new.dtype
            grown = new.new_empty((2, new.shape[1], slots, new.shape[3]), dtype=dtype)
            if held is not None:
                grown[:, :, :first] = held[:, :, :first]
            held = self.layers[layer] = grown
        held.narrow(2, first, end - first).copy_(new)
        return held.narrow(2, 0, end)


class _Segment:
    """One request's rows of a pass."""

    def __init__(self, request: ForwardRequest, row: int) -> None:
        self.request, self.row, self.count = request, row, len(request.tokens)
        self.first = len(request.sequence.tokens)
        self.positions = request.sequence.extend(request.tokens, request.parents)
        if request.sequence.kv_cache is None:
            request.sequence.kv_cache = KVCache()
        self._masks: dict[tuple[int | None, torch.device], Tensor | None] = {}

    def _visible(self, window: int | None) -> Tensor | None:
        sequence, end = self.request.sequence, self.first + self.count
        slides = window is not None and max(self.positions) >= window
        if self.request.parents is None:
            if self.count == 1 and not slides:
                return None
            visible = torch.ones(self.count, end, dtype=torch.bool).tril_(self.first)
        else:
            visible = torch.zeros(self.count, end, dtype=torch.bool)
            visible[:, : sequence.trunk] = True
            cells = [row * end + slot for row in range(self.count) for slot in sequence.lineage[self.first + row]]
            visible.view(-1)[cells] = True
        if window is not None and slides:
            key_positions = torch.tensor([sequence.position(slot) for slot in range(end)])
            visible &= key_positions > torch.tensor(self.positions)[:, None] - window
        return visible

    def _mask(self, window: int | None, groups: int, like: Tensor) -> Tensor | None:
        if (window, like.device) not in self._masks:
            visible = self._visible(window)
            mask = None if visible is None else torch.where(visible, 0.0, -torch.inf).repeat(groups, 1).to(like)
            self._masks[window, like.device] = mask
        return self._masks[window, like.device]

    def attend(self, layer: int, queries: Tensor, new: Tensor, scale: float | None, window: int | None) -> Tensor:
        held = self.request.sequence.kv_cache.write(layer, self.first, new)
        (heads, count, size), key_heads = queries.shape, new.shape[1]
        if self.request.is_decode and held.is_cpu:
            return self._row_by_row(queries, held.to(queries.dtype), scale, window)
        # Heads that share keys become extra rows, so that the keys are read once and never copied.
        by_hand = new.is_cpu and new.dtype == torch.bfloat16
        grouped = queries.to(new.dtype if by_hand else queries.dtype).reshape(1, key_heads, -1, size)
        # bmm would copy slots that have gaps between them, and more slowly.
        keys, values = (held.to(grouped.dtype).contiguous() if by_hand else held.to(grouped.dtype)).split(1)
        mask = self._mask(window, heads // key_heads, keys)
        if by_hand:  # twice as fast as torch's fused CPU attention, which does not use the bfloat16 instructions
            scores = torch.bmm(grouped[0] * (scale or size**-0.5), keys[0].mT)
            if mask is not None:
                open_to_all = 0 if window else min(self.first, self.request.sequence.trunk)
                scores[:, :, open_to_all:] += mask[:, open_to_all:]
            mixed = torch.bmm(torch.softmax(scores, -1, out=scores), values[0])
        else:
            mixed = scaled_dot_product_attention(grouped, keys, values, mask, scale=scale)
        mixed = mixed.reshape(heads, count, size).transpose(0, 1)
        return mixed.to(queries.dtype, memory_format=torch.contiguous_format)

    def _row_by_row(self, queries: Tensor, held: Tensor, scale: float | None, window: int | None) -> Tensor:
        """Drafted tokens get the very sums that they would get one step at a time."""
        heads, count, size = queries.shape
        rows = []
        for end, row in enumerate(queries.unbind(1), start=self.first + 1):
            seen = held if count == 1 and not window else held[:, :, max(0, end - (window or end)) : end]
            keys, values = seen.chunk(2)
            mixed = scaled_dot_product_attention(row.reshape(1, held.shape[1], -1, size), keys, values, scale=scale)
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

    def attend(self, layer: int, queries: Tensor, new: Tensor, scale: float | None, window: int | None) -> Tensor:
        """Takes (heads, rows, size) and (2, key heads, rows, size). Returns (rows, heads, size)."""
        if len(self._segments) == 1:
            return self._segments[0].attend(layer, queries, new, scale, window)
        counts = [segment.count for segment in self._segments]
        parts = zip(self._segments, queries.split(counts, 1), new.split(counts, 2), strict=True)
        return torch.cat([segment.attend(layer, rows, stored, scale, window) for segment, rows, stored in parts])

    def report_states(self, states: Tensor | None) -> None:
        for part in self._segments:
            if part.request.states is not None and states is not None:
                part.request.states.extend(states[[part.row + index for index in part.request.wanted]].float().cpu())

    def split(self, logits: Tensor) -> list[Tensor]:
        return list(logits.float().cpu().split([len(segment.request.wanted) for segment in self._segments]))
