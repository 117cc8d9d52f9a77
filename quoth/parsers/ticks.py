"""Whether a box that is drawn on a page has a tick in it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_CONTRAST = 40  # of 255


def is_ticked(grey: NDArray[Any], left: int, top: int, right: int, bottom: int) -> bool | None:
    """None if it is no tick box: a solid square, or one that does not stand free."""
    side = bottom - top
    margin, inset = max(2, side // 6), max(2, round(side / 4))
    if min(left, top) < margin or right + margin > grey.shape[1] or bottom + margin > grey.shape[0]:
        return None
    whole = grey[top - margin : bottom + margin, left - margin : right + margin].astype(int)
    edges = whole[0], whole[-1], whole[:, 0], whole[:, -1]
    ink = abs(whole - np.median(np.concatenate(edges))) > _CONTRAST
    edges = ink[0], ink[-1], ink[:, 0], ink[:, -1]
    band, middle = margin + inset, len(ink) // 2
    sides = ink[:band, middle], ink[-band:, middle], ink[middle, :band], ink[middle, -band:]
    inside = ink[band:-band, band:-band]
    if not inside.size or not all(map(np.any, sides)) or sum(edge.mean() > 0.1 for edge in edges) > 2:
        return None
    if inside.all():  # a radio button's dot has a ring of paper around it
        return None if ink[middle, margin + 1 : -margin - 1].all() else True
    return bool(inside.mean() > 0.06)
