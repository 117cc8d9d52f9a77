"""One running review: its labels, its folder, its model, and what each does when another changes."""

import contextlib
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..annotations.labels import Annotation
from ..annotations.store import ConflictError, Store, Stored, StoreError, checked_in
from ..engine.jobs import Deadline
from ..errors import InputError
from ..fields import Field
from ..parsers.sandbox import end_children
from ..server.replies import Refusal
from . import views
from .catalog import CHECKED, STARTED, STATES, UNCHECKED, Catalog, Entry
from .defining import check_names, fields_version
from .edits import annotations_of
from .exporting import Download, export
from .opening import Opened, Opener
from .ordering import CANDIDATES, is_turn_of_random
from .reading_ahead import Reader
from .retraining import Plan, Retrainer
from .views import View

_RESCAN_SECONDS, _ANSWER_SECONDS = 60, 1
_OFFER_SECONDS, _ENTRY_SECONDS = 0.5, 10  # that each waits for the first listing
_CACHE, _MODEL = "cache.sqlite", "model"


def _state(cells: Mapping[str, Annotation], fields: Mapping[str, Field]) -> str | None:
    checked = checked_in(cells, fields)
    return None if not checked else CHECKED if len(checked) == len(fields) else STARTED


class Review:
    """The model and the cache are kept beside the store."""

    def __init__(self, folder: Path, store: Store, plan: Plan) -> None:
        self._store, self.catalog = store, Catalog(folder, store.file.with_name(_CACHE), plan.basis)
        self._opener = Opener(self.catalog, plan.locale)
        self._retrainer = Retrainer(store, self.catalog, store.file.with_name(_MODEL), plan)
        self._reader = Reader(self.catalog, self._opener, self._retrainer.model, plan.locale)
        self._lock, self._scanning = threading.Lock(), threading.Lock()
        self._listed, self._stopped = threading.Event(), threading.Event()
        self.catalog.forget_after(self._retrainer.model.generation)
        self._follow_fields()
        self._offers = self.catalog.labelled()

    def start(self) -> None:
        threading.Thread(target=self._watch_folder, name="listing", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self._retrainer.stop()
        self._reader.stop()
        end_children()

    def _scan(self) -> None:
        with self._scanning:
            self.catalog.scan()
        self._listed.set()
        self._reader.wake()

    def _watch_folder(self) -> None:
        """The model loads after the first listing, which its imports would hold up."""
        with contextlib.suppress(StoreError):
            self._scan()
        self._reader.start()
        self._retrainer.start(self._reader.use)
        while not self._stopped.wait(_RESCAN_SECONDS):
            with contextlib.suppress(StoreError):  # the page says so at the next save
                self._scan()

    def _follow_fields(self) -> None:
        self._fields, stored = self._store.fields(), {each.digest: each for each in self._store.documents()}
        self.catalog.mark({stored[digest]: _state(cells, self._fields) for digest, cells in self._store.all_cells()})
        self._reader.ask(self._fields)

    def _check_fields(self, version: Any) -> None:
        if version != fields_version(self._fields):
            raise ConflictError("The fields were changed in another tab.")

    def status(self) -> View:
        return {
            "counts": self.catalog.counts(),
            "listing": not self._listed.is_set(),
            "fields": fields_version(self._fields),
            "loading": self._reader.is_loading,
            "failure": self._reader.failure,
            "training": self._retrainer.status(),
            "model": views.path_view(self._retrainer.folder),
        }

    def fields(self) -> View:
        fields = self._fields
        return {"version": fields_version(fields), "fields": [[name, each.to_json()] for name, each in fields.items()]}

    def set_fields(self, version: Any, fields: Mapping[str, Field], renamed: Mapping[tuple[str, ...], str]) -> None:
        check_names(fields)
        with self._lock:
            self._check_fields(version)
            self._store.set_fields(fields, renamed)
            self._follow_fields()
        self._retrainer.notice_change()

    def _choose(self) -> Entry | None:
        first = self.catalog.first()
        if first is None or first.state != UNCHECKED:
            return first
        self._offers += 1
        if not is_turn_of_random(self._offers - 1, accepts=self._reader.accepts):
            return self.catalog.most_doubtful(CANDIDATES)
        if self._listed.is_set():  # a draw from a part of the folder would not be random
            with contextlib.suppress(InputError):
                self.catalog.content(first)
            self._store.draw(self.catalog.digests_up_to(first))
        return first

    def offer(self, besides: str) -> Entry | None:
        """The next to check, which no other tab has been given. Those that were skipped come again at the end."""
        self._listed.wait(_OFFER_SECONDS)
        with self._lock:
            if self.catalog.first() is None:
                self.catalog.offer_again(besides)
            if (entry := self._choose()) and entry.id == besides:  # it was opened from the list
                self.catalog.offer(entry)
                entry = self._choose()
            if entry:
                self.catalog.offer(entry)
        self._reader.wake()
        return entry

    def _entry(self, id_: str) -> Entry:
        if entry := self.catalog.entry(id_) or (self._listed.wait(_ENTRY_SECONDS) and self.catalog.entry(id_)):
            return entry
        raise Refusal(404, "That file is no longer in the folder.")

    def document(self, id_: str, deadline: Deadline) -> View:
        try:
            opened = self._opener.open(self._entry(id_), deadline)
        except InputError:
            return views.entry_view(self._entry(id_))
        entry, fields, cells = self._entry(id_), self._fields, self._store.cells(opened.digest)
        before, checked = self.catalog.earlier(entry), checked_in(cells, fields)
        unfit = {name: each for name, each in cells.items() if name not in checked}
        return {
            **views.entry_view(entry),
            **views.document_view(opened),
            "fields": fields_version(fields),
            "random": self._store.is_drawn(opened.digest),
            "cells": views.cell_views(cells, fields, opened),
            "earlier": views.earlier_views((self._store.cells(before) if before else {}) | unfit, fields, opened),
        }

    def opened(self, id_: str, version: str) -> Opened:
        """As the page has it."""
        opened = self._opener.kept(id_) or self._opener.open(self._entry(id_), Deadline(None))
        if opened.version != version:
            raise ConflictError(f"{opened.name} has changed since it was opened.")
        return opened

    def suggestions(self, id_: str, version: str, *, wait: bool) -> View:
        """What has been read so far, if only by an earlier model. The latest one is given a moment."""
        entry, opened, fields = self._entry(id_), self.opened(id_, version), self._fields
        if fields and not self._reader.failure:
            self._reader.wait_for(entry, _ANSWER_SECONDS if wait else 0)
        if (entry := self._entry(id_)).digest != opened.digest:
            raise ConflictError(f"{opened.name} has changed since it was opened.")
        reading = self.catalog.reading(entry)
        found = views.suggestion_views(reading, fields, opened) if reading else {}
        failure = entry.error or self._reader.failure
        return {name: {"error": failure, "confidence": 0} for name in fields if failure} | found

    def save(self, id_: str, version: str, body: Mapping[str, Any]) -> View:
        """The labels are of the bytes that the person saw. The reply says if the file is another by now."""
        opened = self.opened(id_, version)
        with self._lock:
            self._check_fields(body.get("fields"))
            fields = self._fields
            self._store.save(opened.name, opened.content, annotations_of(body.get("cells"), fields, opened))
            cells, has_changed = self._store.cells(opened.digest), False
            with contextlib.suppress(StoreError, InputError, Refusal):  # it is saved, whatever has become of the file
                self.catalog.mark({Stored(opened.digest, opened.name, len(opened.content)): _state(cells, fields)})
                has_changed = self.catalog.has_changed(self._entry(id_), opened.digest)
        self._retrainer.notice_change()
        saved = {name: fields[name] for name in body["cells"]}
        return {"cells": views.cell_views(cells, saved, opened), "changed": has_changed}

    def read_all(self) -> int:
        """How many files an export of all must still wait for."""
        if self._reader.failure:
            raise InputError(f"The unchecked files cannot be read without a model. {self._reader.failure}")
        return self._reader.read_all()

    def stop_reading_all(self) -> None:
        self._reader.stop_reading_all()

    def export(self, suffix: str, *, only_checked: bool) -> Download | int:
        """Or how many files are still to be read for it."""
        if not self._fields:
            raise InputError("There is nothing to export yet. Add a field.")
        if only_checked or not self.read_all():
            self._scan()
        if not only_checked and (left := self.read_all()):
            return left
        self.stop_reading_all()
        return export(self._store, self.catalog, [CHECKED] if only_checked else STATES, suffix)
