"""How far the work on a file has come. The child process sends it to its parent."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

_FEW_PICTURES = 10


class Progress(NamedTuple):
    done: int  # pages or pictures
    total: int | None


Listener = Callable[[Progress], None]
listeners: list[Listener] = []


def report(done: int, total: int | None) -> None:
    for listener in listeners:
        listener(Progress(done, total))


@contextlib.contextmanager
def progress_bar() -> Iterator[Listener]:
    """It shows on standard error from a file's second page on."""
    with contextlib.ExitStack() as stack:

        @functools.cache
        def bar(total: int | None) -> Any:
            from tqdm import tqdm

            return stack.enter_context(tqdm(desc="OCR", total=total, unit="page" if total else "picture", leave=False))

        def show(progress: Progress) -> None:
            if progress.done >= (1 if progress.total else _FEW_PICTURES):
                bar(progress.total).update(progress.done - bar(progress.total).n)

        yield show
