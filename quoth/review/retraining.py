"""When to train again. Training is a process of its own, so it neither slows the page nor leaves memory behind."""

import contextlib
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..annotations.store import Store, StoreError
from ..model.source import is_trained, settings_file
from ..server.replies import log
from ..sheet.digests import digest
from .catalog import CHECKED, Catalog
from .reading_ahead import Model

FEWEST_DOCUMENTS = 3
_GROWTH, _QUIET_SECONDS = 1.1, 15  # it trains once a tenth more is checked, or once the person pauses
_SETTING = "training"


@dataclass(frozen=True)
class Plan:
    model: str | None  # to begin with
    locale: str | None
    precision: float
    basis: str  # it names Quoth's version, that model and the locale


class Retrainer:
    def __init__(self, store: Store, catalog: Catalog, folder: Path, plan: Plan) -> None:
        self._store, self._catalog, self.folder, self._plan = store, catalog, folder, plan
        self._last: dict[str, Any] = store.setting(_SETTING) or {"generation": 0}
        if self._last.get("basis") != plan.basis or not (is_trained(folder) and settings_file(folder)):
            self._last = {"generation": self._last["generation"]}
        self._tried, self._checked, self._result = self._last.get("on"), 0, dict[str, Any]()
        self._touched, self._woken, self._stopped = 0.0, threading.Event(), False
        self._child: subprocess.Popen[bytes] | None = None

    @property
    def model(self) -> Model:
        has_own = "figures" in self._last
        return Model(str(self.folder), self._last["generation"]) if has_own else Model(self._plan.model, 0)

    def status(self) -> dict[str, Any]:
        return self._result | {
            "figures": self._last.get("figures"),
            "precision": self._plan.precision,
            "running": self._child is not None,
            "behind": self._is_behind(),
            "needs": max(0, FEWEST_DOCUMENTS - self._catalog.labelled()),
        }

    def start(self, use: Callable[[Model], None]) -> None:
        threading.Thread(target=self._work, args=(use,), name="training", daemon=True).start()
        self._woken.set()

    def stop(self) -> None:
        self._stopped = True
        if child := self._child:
            child.kill()

    def notice_change(self) -> None:
        self._touched = time.monotonic()
        self._woken.set()

    def _labels(self) -> str:
        """A digest of all that training depends on."""
        return digest(repr((self._store.revision(), self._store.setting("fields"), self._plan.precision)))

    def _is_behind(self) -> bool:
        return self._catalog.labelled() >= FEWEST_DOCUMENTS and self._tried != self._labels()

    def _is_due(self) -> bool:
        if not self._is_behind():
            return False
        checked = self._catalog.counts()[CHECKED]
        has_grown = checked >= max(FEWEST_DOCUMENTS, _GROWTH * self._checked)
        return has_grown or time.monotonic() - self._touched > _QUIET_SECONDS

    def _run(self) -> dict[str, Any]:
        plan = self._plan
        job = {"labels": str(self._store.file), "out": str(self.folder), "model": plan.model, "locale": plan.locale}
        job_text = json.dumps(job | {"precision": plan.precision, "has_own": "figures" in self._last})
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.fitting", str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)), "TQDM_DISABLE": "1"},
            start_new_session=True,
        )
        printed, complaints = self._child.communicate(job_text.encode())
        if self._child.returncode == 0:
            return dict(json.loads(printed.splitlines()[-1]))
        if not self._stopped:
            log.error("Training ended with status %d.\n%s", self._child.returncode, complaints.decode(errors="replace"))
        return {"error": "Training failed, and the terminal has the cause. Your labels are safe."}

    def _train(self, use: Callable[[Model], None]) -> None:
        labels, self._checked = self._labels(), self._catalog.counts()[CHECKED]
        try:
            result = self._run()
            self._result, self._tried = result, labels
            if "figures" in result:
                self._last = result | {
                    "generation": self._last["generation"] + 1,
                    "on": labels,
                    "basis": self._plan.basis,
                }
                use(self.model)
                self._store.set(_SETTING, self._last)
        finally:
            self._child = None

    def _work(self, use: Callable[[Model], None]) -> None:
        while not self._stopped:
            self._woken.wait(_QUIET_SECONDS / 3)
            self._woken.clear()
            with contextlib.suppress(StoreError, OSError):  # it is tried again
                if not self._stopped and self._is_due():
                    self._train(use)
