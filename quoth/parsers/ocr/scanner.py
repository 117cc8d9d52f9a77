"""OCR for one file, within its limits. The engine loads only for a picture that has not been read before."""

import hashlib
import importlib.util
import math
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...errors import InputError, LoadError, TimeLimitError
from ...machine import usable_cores
from ...version import __version__
from .. import limits, progress
from .cache import PageCache
from .scan import Scan

if TYPE_CHECKING:
    from PIL.Image import Image

_QUICKEST_PAGE = 0.8  # seconds of one core
_HOPE = 0.6  # the pages to come may take only this share of the time that each has taken so far
_LIBRARIES = ("rapidocr", "onnxruntime", "cv2")


@dataclass(frozen=True)
class Allowance:
    seconds: float = math.inf
    cache: PageCache | None = None


def is_installed() -> bool:
    return all(map(importlib.util.find_spec, _LIBRARIES))


class Scanner:
    """`name` is the file's, for messages."""

    def __init__(self, name: str, allowance: Allowance) -> None:
        self._name, self._cache, self._seconds = name, allowance.cache, allowance.seconds
        self._end = time.monotonic() + allowance.seconds
        self._known: dict[str, Scan] = {}  # a logo stands on every page
        self._pages = self._done = self._pictures = 0
        self._times: list[float] = []

    def _check_time(self) -> None:
        each = _HOPE * sum(self._times) / len(self._times) if self._times else _QUICKEST_PAGE / usable_cores()
        if self._pages > self._done and (self._pages - self._done) * each > self._end - time.monotonic():
            raise TimeLimitError(
                f"{self._name} has {self._pages:,} scanned page{'s' * (self._pages > 1)}, and OCR would take more than "
                f"the {self._seconds:.0f} seconds that the request has left. Split it, or raise `max_seconds`."
            )

    def expect(self, pages: int) -> None:
        """Refuses at once what cannot be done."""
        if pages > limits.SCANNED_PAGES:
            raise InputError(
                f"{self._name} has more than the limit of {limits.SCANNED_PAGES:,} scanned pages. Split it."
            )
        if pages and not is_installed():
            raise LoadError(
                f"{self._name} needs OCR, which is not installed. Run `pip install -r requirements.txt`, "
                "or bundle the endpoint without `--no-ocr`."
            )
        self._pages = pages
        self._check_time()

    def _scan(self, picture: "Image", key: str) -> Scan:
        if key not in self._known and self._cache and (saved := self._cache.get(key)):
            self._known[key] = saved
        if key not in self._known:
            import numpy as np

            from .engine import load_engine
            from .page import scan

            load_engine()
            began = time.monotonic()
            self._known[key] = scan(np.asarray(picture))
            self._times.append(time.monotonic() - began)
            if self._cache:
                self._cache.put(key, self._known[key])
        return self._known[key]

    def page(self, picture: "Image") -> Scan:
        """One of those that were expected."""
        progress.report(self._done, self._pages)
        found, self._done = self._scan(picture, _key(picture)), self._done + 1
        self._check_time()
        return found

    def extra(self, picture: "Image") -> Scan | None:
        """A picture among text. None if it must go unread: the answer needs half of the time."""
        key = _key(picture)
        if key not in self._known:
            self._pictures += 1
            if not self.takes_extras:
                return None
            progress.report(self._pictures - 1, None)
        return self._scan(picture, key).without_scrawls()

    @property
    def takes_extras(self) -> bool:
        has_time = self._end - time.monotonic() >= self._seconds / 2
        return has_time and self._pictures <= limits.PICTURES and is_installed()


def _key(picture: "Image") -> str:
    return f"{__version__} {picture.size} {hashlib.sha256(picture.tobytes()).hexdigest()}"
