"""A worker for each core of this machine, as far as its memory goes."""

import contextlib
import queue
import threading
from collections.abc import Sequence

from ..machine import all_cores, free_memory
from .asking import Batch, Done, Result, Task
from .worker import Footprint, Worker

# What a worker may take beyond its loaded model: OCR of a large page, and the model's passes and caches.
WORKING_BYTES = 1200 * 10**6


def workers_that_fit(wanted: int, first: Footprint, free_bytes: int) -> int:
    """`free_bytes` is what is left beside the `first`, and counts its mapped weights as free. A GPU holds one model."""
    spare = free_bytes - first.shared_bytes - WORKING_BYTES
    return 1 if first.is_on_gpu else max(1, min(wanted, 1 + spare // (first.own_bytes + WORKING_BYTES)))


def ask_on_every_core(batch: Batch, tasks: Sequence[Task], asked: int | None, threads: int | None) -> Done:
    """`asked` is a number of workers, and `threads` the setting."""
    cores, waiting = all_cores(), queue.SimpleQueue[tuple[int, Task] | None]()
    done = queue.SimpleQueue[tuple[int, list[Result]] | BaseException]()
    count = min(len(tasks), asked or max(1, cores // (threads or 1)))

    def serve(worker: Worker) -> None:
        """In a thread, so that no worker waits while the table is saved."""
        try:
            for number, task in iter(waiting.get, None):
                done.put((number, worker.ask(task)))
        except BaseException as error:
            done.put(error)

    with contextlib.ExitStack() as stack:

        def new_worker() -> Worker:
            return stack.enter_context(contextlib.closing(Worker(batch, max(1, cores // count))))

        # The first loads alone: it may have to fetch and quantize the model, which the others then map.
        footprint = (first := new_worker()).load()
        count = count if asked else workers_that_fit(count, footprint, free_memory())
        first.use_threads(max(1, cores // count))
        for each in (*enumerate(tasks), *[None] * count):
            waiting.put(each)
        for worker in (first, *(new_worker() for _ in range(count - 1))):
            threading.Thread(target=serve, args=(worker,), daemon=True).start()
        for _ in tasks:
            if isinstance(found := done.get(), BaseException):
                raise found
            yield found
