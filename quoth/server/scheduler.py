"""Runs many jobs on one model, a pass at a time, in one thread.

transformers' own continuous batching owns the cache and the sampling loop, so it could run neither
the span search nor the stopping rules. This is the small part that is left: whose pass is next.
"""

import itertools
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from ..engine.core import Engine
from ..engine.jobs import Deadline, Reply, advance, size_of
from ..engine.sequences import ForwardRequest
from ..results import Piece
from ..wire.calls import Call


@dataclass(frozen=True)
class Ended:
    result: Any = None
    error: BaseException | None = None


@dataclass(eq=False)
class Ticket:
    call: Call
    deadline: Deadline
    send: Callable[[Piece | Ended], None]  # called in the scheduler's thread
    cancelled: bool = False
    is_parked: bool = False  # it waits for a file, and meanwhile holds no place
    requests: list[ForwardRequest] = field(default_factory=list)  # the pass that it is waiting for
    queued_at: float = field(default_factory=time.monotonic)  # the wait for a place is not the request's own time


class Scheduler:
    def __init__(self, engine: Engine, max_active: int, on_pass: Callable[[list[ForwardRequest]], None]) -> None:
        self._engine, self._max_active, self._on_pass = engine, max_active, on_pass
        self._waiting: list[Ticket] = []
        self.active: list[Ticket] = []
        self._changed = threading.Condition()
        self._stopping = False

    def submit(self, ticket: Ticket) -> None:
        with self._changed:
            self._waiting.append(ticket)
            self._changed.notify()

    def cancel(self, ticket: Ticket) -> None:
        with self._changed:
            ticket.cancelled = True
            self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()

    def run(self) -> None:
        """Decoding steps and other work take turns, so neither holds the other up for more than a pass."""
        while self._admit():
            self._decode()
            self._serve_others()
        for ticket in self._waiting:
            ticket.call.job.close()  # which ends the parsing of its file

    def _ready(self) -> list[Ticket]:
        return [ticket for ticket in self._waiting if ticket.cancelled or not ticket.is_parked]

    def _park(self, ticket: Ticket, awaited: Future[Any]) -> None:
        def wake(_: Future[Any]) -> None:
            with self._changed:
                ticket.is_parked, ticket.queued_at = False, time.monotonic()
                self._changed.notify()

        self.active.remove(ticket)
        ticket.requests, ticket.is_parked = [], True
        self.submit(ticket)
        awaited.add_done_callback(wake)

    def _admit(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._ready() or self.active or self._stopping)
            for ticket in self._ready():
                # Questions have places of their own, so that long generations cannot take them all.
                rivals = sum(other.call.asks == ticket.call.asks for other in self.active)
                if ticket.cancelled or rivals < self._max_active:
                    self._waiting.remove(ticket)
                    self.active.append(ticket)
                    ticket.deadline.extend(time.monotonic() - ticket.queued_at)
            return not self._stopping

    def _live(self, *, decoding: bool) -> list[Ticket]:
        for ticket in [ticket for ticket in self.active if ticket.cancelled]:
            ticket.call.job.close()
            self._end(ticket, Ended())
        return [ticket for ticket in self.active if decoding == any(each.is_decode for each in ticket.requests)]

    def _decode(self) -> None:
        tickets = self._live(decoding=True)
        for group in [tickets] if tickets and self._engine.can_batch else [[ticket] for ticket in tickets]:
            self._forward(group)

    def _serve_others(self) -> None:
        """The next in turn. An encoder's pass takes in those after it too, while their windows fit."""
        group: list[Ticket] = []
        room = self._engine.shared_tokens
        for ticket in self._live(decoding=False):
            if not ticket.requests:
                self._resume(ticket, None)
            if group and size_of(ticket.requests) > room:
                break
            if ticket in self.active:
                self.active.remove(ticket)
                self.active.append(ticket)
            group += [ticket] if ticket.requests else []
            room -= size_of(ticket.requests)
            if room <= 0 or not group:
                break
        if group:
            self._forward(group)

    def _forward(self, tickets: list[Ticket]) -> None:
        requests = [request for ticket in tickets for request in ticket.requests]
        lengths = [request.sequence.trunk for request in requests]
        try:
            logits = iter(self._engine.forward(requests))
            replies: list[Reply] = [[*itertools.islice(logits, len(ticket.requests))] for ticket in tickets]
            self._on_pass(requests)
        except Exception as error:
            replies = [error] if len(tickets) == 1 else []
        if not replies:
            # Whose fault it was shows when each tries alone.
            for request, length in zip(requests, lengths, strict=True):
                request.sequence.rewind(length)
            for ticket in tickets:
                self._forward([ticket])
        for ticket, reply in zip(tickets, replies, strict=False):
            self._resume(ticket, reply)

    def _resume(self, ticket: Ticket, reply: Reply) -> None:
        try:
            step = advance(ticket.call.job, reply)
            while isinstance(step, Piece):
                if ticket.call.events is not None:
                    ticket.send(step)
                step = advance(ticket.call.job, None)
            if isinstance(step, Future):
                self._park(ticket, step)
                return
            ticket.requests = step or []
            if step is None:
                # Work on text drops the GIL often and takes it straight back, which can starve the event loop.
                time.sleep(1e-4)
        except StopIteration as stop:
            self._end(ticket, Ended(stop.value))
        except Exception as error:
            self._end(ticket, Ended(error=error))

    def _end(self, ticket: Ticket, ending: Ended) -> None:
        self.active.remove(ticket)
        ticket.requests = []
        ticket.send(ending)
