"""What `quoth extract` needs of a table to fill it."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from ..errors import InputError
from ..files.output import Output
from ..requests import Question, RequestParser

if TYPE_CHECKING:
    from ..extraction.decision import Outcome


class Source(NamedTuple):
    path: Path
    digest: str = ""  # from just before it was read
    warning: str | None = None


class Table(Protocol):
    """Its questions, or its fields, are known by their names."""

    output: Output
    names: Sequence[str]
    parameters: dict[str, Any]
    at_once: int  # questions in one request, after which they are saved

    def source(self, file: Path) -> Source:
        """Called before the file is read."""

    def left(self, files: Sequence[Path]) -> Iterator[tuple[Path, list[str]]]:
        """What is still to be asked of each file."""

    def questions(self, parser: RequestParser) -> Mapping[str, Question | InputError]:
        """Called once the model has loaded."""

    def add(self, source: Source, outcomes: "Mapping[str, Outcome]") -> list[str]:
        """Returns the errors that it recorded."""

    def add_failure(self, source: Source, names: Sequence[str], error: Exception) -> list[str]: ...

    def summary(self, files: int, tried: Mapping[Path, set[str]], errors: int) -> str: ...
