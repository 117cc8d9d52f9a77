"""What is asked of each file, and what comes back. Both can be sent to another process."""

import dataclasses
import functools
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..contexts import check_askable
from ..errors import InputError, QuothError
from ..parsers.reading import File, read_for_command
from ..requests import Question, RequestParser
from ..results import Answer
from ..sheet.origins import file_digest

if TYPE_CHECKING:
    from ..runtime import Runtime

Questions = Mapping[str, Question | InputError]


@dataclass(frozen=True)
class Batch:
    load: Callable[[], "Runtime"]
    questions: Callable[[RequestParser], Questions]  # by their names
    parameters: dict[str, Any]
    at_once: int  # questions in one request


class Task(NamedTuple):
    file: Path
    names: Sequence[str]


class Source(NamedTuple):
    path: Path
    digest: str = ""  # from just before it was read
    warning: str | None = None


class Reply(NamedTuple):
    answers: Sequence[Answer]
    is_unlikely: bool  # it is a span, and yet the text probably has no answer


class Result(NamedTuple):
    """Of one request."""

    source: Source
    names: Sequence[str]
    replies: Mapping[str, Reply | Exception] | Exception


# A task's number and its results, as each is done. Those of one task come together.
Done = Generator[tuple[int, Iterable[Result]], None, None]


class Asker:
    """The model loads when a file has been read, if not before. If `quiet`, OCR shows no progress."""

    def __init__(self, batch: Batch, *, quiet: bool = False) -> None:
        self._batch, self._is_quiet = batch, quiet

    @functools.cached_property
    def loaded(self) -> tuple["Runtime", Questions]:
        runtime = self._batch.load()
        runtime.parser.defaults.for_answering(self._batch.parameters)  # a bad flag is the command's fault, not a row's
        return runtime, self._batch.questions(runtime.parser)

    def ask(self, task: Task) -> Iterator[Result]:
        """One bad file does not stop the others."""
        (file, names), batch = task, self._batch
        source = Source(file, file_digest(file))
        try:
            check_askable(document := read_for_command(File.of(file, str(file)), quiet=self._is_quiet), str(file))
        except InputError as error:
            yield Result(source, names, error)
            return
        # The row has the file's warning once, and it makes no cell doubtful.
        source, document = source._replace(warning=document.warning), dataclasses.replace(document, warning=None)
        runtime, questions = self.loaded
        for group in (names[at : at + batch.at_once] for at in range(0, len(names), batch.at_once)):
            try:
                request = runtime.parser.answer([questions[name] for name in group], document, None, batch.parameters)
                outcomes = runtime.outcomes(request)
            except QuothError as error:
                yield Result(source, group, error)
            else:
                replies = (e if isinstance(e, Exception) else Reply(e.answers, e.is_unlikely) for e in outcomes)
                yield Result(source, group, dict(zip(group, replies, strict=True)))

    def ask_all(self, tasks: Sequence[Task]) -> Done:
        yield from enumerate(map(self.ask, tasks))
