"""The file that a long run adds its work to, while a person may have it open and save it."""

import contextlib
import json
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

from ..errors import InputError
from ..parsers.kinds import OFFICE_MAGIC
from ..writing import alone, replace_file
from .swapping import Busy, SharedFile

Work = dict[str, Any]  # as JSON holds it
Left = TypeVar("Left")
_VERSION = 1  # of the work that is kept for the next run
_SETTLE_SECONDS = 3.0  # a file that looks cut short counts as being saved until it has been still for so long
_PATIENCE_SECONDS, _POLL_SECONDS = 20.0, 0.05
_WORK_PER_SAVE = 20  # in time, so that saving stays a small share of a run, however large the file grows


class WorkLog:
    """A run's work, packed. All of it is kept, since someone may save an older copy of the file."""

    def __init__(self, work: Iterable[Work] = ()) -> None:
        self._packed = list[bytes]()
        self.extend(work)

    def __len__(self) -> int:
        return len(self._packed)

    def extend(self, work: Iterable[Work]) -> None:
        self._packed += (zlib.compress(json.dumps(each).encode(), 1) for each in work)

    def since(self, count: int = 0) -> list[Work]:
        return [json.loads(zlib.decompress(each)) for each in self._packed[count:]]


class Contents(Protocol):
    def count_rows(self, data: bytes) -> int:
        """Raises `InputError` if the data cannot be read."""

    def merged(self, data: bytes, work: Sequence[Work]) -> bytes:
        """With the work that it lacks."""


class Output:
    """Each save starts from what the file holds then. Work that cannot be saved is kept beside it for the next run."""

    def __init__(self, file: Path, contents: Contents, tell: Callable[[str], None]) -> None:
        self.file, self._contents, self._tell = file, contents, tell
        self.work = WorkLog()
        self._planned, self._edited = b"", False  # what `read` gave, and whether someone has saved since
        self._known, self._saved, self._kept = b"", 0, 0  # what the file last held, and how much of the work is safe
        self._their_rows = 0  # in the last content that came from elsewhere
        self._next_save, self._missed_at = 0.0, float("inf")  # the second is when the file was found to be gone
        self._copied = b""
        self.companions: list[Output] = []  # they are opened with it, and saved after it
        self._left_empty = False  # as JSON Lines are before their first row

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        with alone(self.file, "quoth extract"), contextlib.ExitStack() as others:
            for companion in self.companions:
                others.enter_context(companion.opened())
            self._shared = SharedFile(self.file, self._tell)
            self._unsaved = self._shared.path.with_name(f".{self._shared.path.name}.unsaved")
            self.work = WorkLog(self._kept_work())
            self._kept = len(self.work)
            try:
                yield
            except BaseException:
                if len(self.work) > max(self._saved, self._kept):
                    self._try_to_save()
                raise
            finally:
                self._shared.clear_up()

    def _kept_work(self) -> Iterator[Work]:
        for line in self._unsaved.read_bytes().splitlines() if self._unsaved.exists() else ():
            try:
                kept = json.loads(line)
            except ValueError:  # cut off by a kill, and so read again
                continue
            if kept["version"] != _VERSION:
                raise InputError(f"A newer Quoth left work in {self._unsaved}. Upgrade Quoth, or delete that file.")
            yield kept["work"]

    def _keep(self) -> None:
        if work := self.work.since(max(self._saved, self._kept)):
            with self._unsaved.open("a") as stream:
                stream.writelines("\n" + json.dumps({"version": _VERSION, "work": each}) for each in work)
            self._kept = len(self.work)

    def keep_copy(self, data: bytes, why: str) -> None:
        if data != self._copied:
            replace_file(copy := self._shared.spare_name(), data)
            self._tell(f"{self.file} {why}. It is kept as it was in {copy}.")
            self._copied = data

    def _is_fresh(self) -> bool:
        """Whether it was written or removed a moment ago."""
        try:
            self._missed_at, age = float("inf"), time.time() - self._shared.path.stat().st_mtime
        except FileNotFoundError:
            self._missed_at = min(self._missed_at, time.monotonic())
            age = time.monotonic() - self._missed_at
        return abs(age) < _SETTLE_SECONDS

    def _current(self, *, patient: bool) -> bytes | None:
        """What the file holds. If `patient`, a save that seems to be under way raises `Busy`."""
        data = self._shared.read()
        if data == self._known != b"" or (data is None and not (self._known or self._planned)):
            return data
        as_left = data == b"" and self._left_empty
        under_way = (self._is_fresh() and not as_left) or (not data and self._shared.has_writer())
        if patient and under_way and not (data and self._looks_whole(data)):
            raise Busy(f"{self.file} is being saved by another program. Let that finish.")
        return data

    def _looks_whole(self, data: bytes) -> bool:
        ended = data.rstrip(b"\0").endswith(b"\n") or data.startswith(OFFICE_MAGIC)
        try:
            return ended and not self._shared.has_writer() and self._contents.count_rows(data) >= self._their_rows
        except InputError:
            return False

    def _waiting(self, step: Callable[[bool], bytes]) -> bytes:
        began = time.monotonic()
        while (waited := time.monotonic() - began) < _PATIENCE_SECONDS:
            with contextlib.suppress(Busy):
                return step(waited < _PATIENCE_SECONDS / 2)
            time.sleep(_POLL_SECONDS)
        return step(False)

    def read(self) -> bytes:
        """What the file holds once any save is done. One that was emptied during the run holds what it did before."""
        self._planned = self._waiting(lambda patient: self._current(patient=patient) or self._known)
        self._edited = False
        return self._planned

    def _save(self, patient: bool) -> bytes:
        data = self._current(patient=patient)
        if data and data != self._known:
            self._saved, self._their_rows = 0, self._contents.count_rows(data)  # an older copy may lack any work
        self._edited |= (data or b"") not in (self._known, self._planned)
        content = self._contents.merged(data or self._known or self._planned, self.work.since(self._saved))
        if content != data:
            self._shared.replace(data, content)
        self._known, self._saved, self._kept = content, len(self.work), 0
        self._left_empty = not content
        self._unsaved.unlink(missing_ok=True)
        return content

    def _try_to_save(self) -> None:
        began = time.monotonic()
        try:
            self._save(patient=True)
        except InputError:  # `_finish` says why, if it lasts
            self._keep()
        for companion in self.companions:
            companion._try_to_save()
        self._next_save = began + _WORK_PER_SAVE * (time.monotonic() - began)

    def rounds(self, left: Callable[[], Left]) -> Iterator[Left]:
        """Yields what is left to do, and saves it. An older copy that is saved meanwhile may call for another round."""
        self._edited = True
        while self._edited:
            if to_do := left():
                try:
                    self._save(patient=True)  # so that a path which cannot be written fails before the long part
                except Busy as busy:
                    self._tell(f"{busy} Reading goes on meanwhile.")
                yield to_do
            self._finish()
            if not to_do:
                return

    def add(self, work: Iterable[Work]) -> None:
        self.work.extend(work)
        if time.monotonic() >= self._next_save:
            self._try_to_save()

    def _finish(self) -> None:
        def save(patient: bool) -> bytes:
            try:
                return self._save(patient)
            except InputError:
                self._keep()
                raise

        try:
            self._waiting(save)
        except InputError as error:
            raise InputError(f"{error} Then run the same command again: what was read is kept for it.") from None
        for companion in self.companions:
            companion._finish()
