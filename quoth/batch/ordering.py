"""Results in the order of their tasks, whichever is done first."""

import heapq
from collections.abc import Callable, Iterable

from .asking import Done, Result

_MOST_HELD = 200  # a kill loses those that wait, so one slow file may not hold back more


def take_in_order(done: Done, take: Callable[[Iterable[Result]], None]) -> None:
    """If the run is stopped, those that were waiting for their turn are taken too."""
    held, turn = list[tuple[int, Iterable[Result]]](), 0
    try:
        for each in done:
            heapq.heappush(held, each)
            while held and (held[0][0] <= turn or len(held) > _MOST_HELD):
                number, results = heapq.heappop(held)
                turn = max(turn, number + 1)
                take(results)
    finally:
        while held:
            take(heapq.heappop(held)[1])
