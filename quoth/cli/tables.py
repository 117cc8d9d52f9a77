"""What `quoth extract` needs of a table to fill it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from ..batch.asking import Questions, Reply, Source
from ..files.output import Output
from ..requests import RequestParser


class Table(Protocol):
    """Its questions, or its fields, are known by their names."""

    output: Output
    names: Sequence[str]
    questions: Callable[[RequestParser], Questions]  # it goes to the workers, so it holds nothing of the table
    parameters: dict[str, Any]
    at_once: int  # questions in one request

    def left(self, files: Sequence[Path]) -> Iterator[tuple[Path, list[str]]]:
        """What is still to be asked of each file."""

    def add(self, source: Source, replies: Mapping[str, Reply | Exception]) -> list[str]:
        """Returns the errors that it recorded."""

    def add_failure(self, source: Source, names: Sequence[str], error: Exception) -> list[str]: ...

    def summary(self, files: int, tried: Mapping[Path, frozenset[str]], errors: int) -> str: ...
