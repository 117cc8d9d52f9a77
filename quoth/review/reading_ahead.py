"""The thread that holds the model. It reads what a person is looking at, then what they may be offered next."""

import contextlib
import gc
import threading
import time
from collections.abc import Mapping
from typing import NamedTuple

from ..errors import InputError, QuothError
from ..fields import Field
from ..machine import return_freed_memory
from ..options import Habits
from ..runtime import Runtime
from ..server.replies import log, log_failure
from ..sheet.digests import digest
from ..sheet.origins import question_digest
from .catalog import Catalog, Entry, Freshness
from .opening import Interrupted, Opener, While
from .ordering import CANDIDATES, doubt_of
from .suggesting import still_true, suggest

_AHEAD_AT_RANDOM = 3  # while no doubts are needed
_WANTED_SECONDS, _RETRY_SECONDS = 3, 2
_LANE = "ahead"  # so that a file which a person opens waits for no other


class Model(NamedTuple):
    path: str | None
    generation: int  # 0 for the one that the review began with


class Reader:
    def __init__(self, catalog: Catalog, opener: Opener, model: Model, locale: str | None) -> None:
        self._catalog, self._opener, self._locale = catalog, opener, locale
        self._model, self._fields, self._asked = model, dict[str, Field](), ""
        self._loaded: tuple[Model, Runtime | None] | None = None
        self._wanted = dict[str, tuple[Entry, float]]()  # each until a time, the latest last
        self._all_from: int | None = None  # the generation with which every file is to be read
        self._changed, self._stopped = threading.Condition(), False
        self._thread = threading.Thread(target=self._work, name="reader", daemon=True)
        self.failure: str | None = None  # why the model did not load
        self.accepts = False  # whether the latest model accepts any cell

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopped = True
        self.wake()
        if self._thread.is_alive():  # it starts only once the folder is listed
            self._thread.join(_RETRY_SECONDS)

    def wake(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def use(self, model: Model) -> None:
        self._model = model
        self.wake()

    def ask(self, fields: Mapping[str, Field]) -> None:
        with self._changed:
            self._fields = dict(fields)
            self._asked = digest(repr(sorted((name, question_digest(each)) for name, each in fields.items())))
            self.wake()

    @property
    def is_loading(self) -> bool:
        return self._loaded is None

    @property
    def _freshness(self) -> Freshness:
        return Freshness(self._model.generation, self._asked)

    def wait_for(self, entry: Entry, seconds: float) -> None:
        """Until the latest model has read it, at most so long. It goes before all else for a while."""
        with self._changed:
            self._wanted[entry.id] = entry, time.monotonic() + seconds + _WANTED_SECONDS
            self.wake()
            self._changed.wait_for(lambda: self._catalog.is_fresh(entry, self._freshness), seconds)

    def read_all(self) -> int:
        """Goes on to every unchecked file, and returns how many are left. Training meanwhile does not undo it."""
        with self._changed:
            self._all_from = self._model.generation if self._all_from is None else self._all_from
            self.wake()
            return self._catalog.count_stale(Freshness(self._all_from, self._asked))

    def stop_reading_all(self) -> None:
        self._all_from = None

    def _most_wanted(self) -> Entry | None:
        with self._changed:
            for id_, (entry, until) in reversed([*self._wanted.items()]):
                if time.monotonic() < until and not self._catalog.is_fresh(entry, self._freshness):
                    return entry
                del self._wanted[id_]
            return None

    def _next(self) -> tuple[Entry, bool] | None:
        """And whether a person may soon see it."""
        ahead = CANDIDATES if self.accepts else _AHEAD_AT_RANDOM
        if entry := self._most_wanted() or self._catalog.stale_ahead(ahead, self._freshness):
            return entry, True
        if self._all_from is not None and (entry := self._catalog.any_stale(Freshness(self._all_from, self._asked))):
            return entry, False
        return None

    def _load(self, model: Model) -> None:
        """The last one is let go first, so that two are never in memory."""
        self._loaded = self._loaded and (self._loaded[0], None)
        gc.collect()
        return_freed_memory()
        try:
            runtime, self.failure = Runtime(model.path, {}, quiet=True), None
        except Exception as error:  # a person can still label without it
            self._loaded, self.failure = (model, None), str(error)
            log.error("The model did not load. %s", error)
        else:
            self._loaded, self.accepts = (model, runtime), bool(runtime.learnt and runtime.learnt.accepts)
            self._opener.habits = runtime.learnt.habits if runtime.learnt else Habits()

    def _read(self, entry: Entry, model: Model, runtime: Runtime, *, keep: bool) -> None:
        with self._changed:
            fields, freshness = self._fields, Freshness(model.generation, self._asked)

        def is_wanted() -> bool:
            return not self._stopped and freshness == self._freshness and (self._most_wanted() or entry).id == entry.id

        opened = self._opener.open(entry, While(is_wanted), lane=_LANE, keep=keep)
        before = self._catalog.reading(entry)
        own = before["fields"] if before and before["generation"] == model.generation else {}
        known = still_true({name: each for name, each in own.items() if "error" not in each}, fields)
        if left := {name: field for name, field in fields.items() if name not in known}:
            known |= suggest(runtime, opened.document, left, self._locale, While(is_wanted))
        name = f"{runtime.settings.model}, training {model.generation}"
        reading = {"generation": model.generation, "model": name, "warning": opened.document.warning, "fields": known}
        doubt = doubt_of(each["confidence"] for each in known.values())
        self._catalog.keep(entry, opened.digest, reading, freshness, doubt)

    def _step(self) -> None:
        if not self._loaded or self._loaded[0] != self._model:
            self._load(self._model)
            return
        model, runtime = self._loaded
        with self._changed:
            if not (runtime and self._fields and (work := self._next())):
                self._changed.wait(_RETRY_SECONDS)
                return
        try:
            with contextlib.suppress(Interrupted, InputError):  # the catalog has the cause
                self._read(work[0], model, runtime, keep=work[1])
        except QuothError:
            raise
        except Exception as error:  # one file must not stop the others
            log_failure(error)
            self._catalog.fail(
                work[0], f"{work[0].name} made Quoth fail with {type(error).__name__}. Its log has more."
            )
        self.wake()

    def _work(self) -> None:
        while not self._stopped:
            try:
                self._step()
            except QuothError:  # the disk is full, and may not stay so
                time.sleep(_RETRY_SECONDS)
