"""The same workers as actors of Ray Data, which hands out the files and asks again for those of a lost node."""

import contextlib
import importlib.util
import logging
import os
import pickle
import socket
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

from ..errors import InputError, LoadError, QuothError
from ..model.checkpoint import checkpoint_of
from ..parsers.ocr.cache import SIZE_VARIABLE
from ..settings import Settings, setting_variables
from ..sheet.origins import model_digest
from ..version import __version__
from .asking import Batch, Done, Task
from .local import WORKING_BYTES
from .worker import Worker

_MOST_BLOCKS = 10_000  # each costs the driver a little, and a block's rows come back together
_CONNECT_SECONDS = 10
_SAME_EVERYWHERE = "Every node needs this version of Quoth, and the model and the files under the same paths."


class _Actor:
    """Its worker is a process of its own, since Ray would try for ever a file that kills an actor."""

    def __init__(self, pickled: bytes, version: str, folder: str, variables: dict[str, str], model: str) -> None:
        for name in setting_variables():
            del os.environ[name]
        os.environ.update(variables)
        with contextlib.suppress(OSError):  # absolute paths do without it
            os.chdir(folder)
        self._fault: QuothError | None = None
        try:
            if version != __version__:
                raise LoadError(f"It has Quoth {__version__}, and the command has {version}.")
            self._worker = Worker(pickle.loads(pickled), threads=1)
            self._worker.load()
            if self._worker.model_digest() != model:
                raise LoadError("It finds another model, or other settings, than the command does.")
        except QuothError as error:
            self._fault = error

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        try:
            found: object = self._fault or self._worker.ask(pickle.loads(row["task"]))
        except QuothError as error:
            found = error
        if isinstance(found, LoadError):
            found = LoadError(f"On the node {socket.gethostname()}: {found} {_SAME_EVERYWHERE}")
        return {"number": row["number"], "found": pickle.dumps(found)}


def check_address(address: str) -> None:
    """Ray would try a wrong one for minutes."""
    if not all(map(importlib.util.find_spec, ("ray", "pyarrow", "pandas"))):
        raise InputError("`--ray` needs Ray Data. Run `pip install '.[ray]'` in Quoth's folder.")
    if address == "auto":
        return
    try:
        if "://" in address or not (where := urlsplit(f"//{address}")).port:
            raise ValueError
        socket.create_connection((where.hostname, where.port), _CONNECT_SECONDS).close()
    except ValueError:
        raise InputError(
            f"`--ray` must be `auto` or the head's HOST:PORT, but it is {address!r}. Run the command on a node of the "
            "cluster: Ray Data does not work through `ray://`."
        ) from None
    except OSError as error:
        raise InputError(f"`--ray`: nothing answers at {address} ({error}). Check it with `ray status`.") from None


@contextlib.contextmanager
def _connected(address: str) -> Iterator[Any]:
    import ray.data

    # Ray's core logs an error about how Ray Data starts every actor. Real failures come back as exceptions.
    os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, RuntimeError) as error:
        raise InputError(f"`--ray`: {' '.join(str(error).split())[:300]}") from None
    try:
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        ray.data.DataContext.get_current().enable_progress_bars = False
        yield ray
    except ray.exceptions.RayError as error:
        cause = " ".join(str(error).split())[-300:]
        raise QuothError(f"The cluster failed ({cause}). {_SAME_EVERYWHERE} What was read is kept.") from None
    finally:
        ray.shutdown()


def ask_on_cluster(batch: Batch, tasks: Sequence[Task], address: str, asked: int | None, settings: Settings) -> Done:
    """`asked` is the most workers that it may have."""
    with contextlib.suppress(LoadError):  # fields that need no reader go on without it
        checkpoint_of(settings)  # a model of the Hub is known by its commit, so this machine must learn that too
    variables = setting_variables() | {SIZE_VARIABLE: os.environ.get(SIZE_VARIABLE, "")}
    setup = pickle.dumps(batch), __version__, os.getcwd(), variables, model_digest(settings, commits=False)
    rows = [{"number": number, "task": pickle.dumps(task)} for number, task in enumerate(tasks)]
    with _connected(address) as ray:
        blocks, cores = min(len(rows), _MOST_BLOCKS), settings.threads or 1
        most = min(blocks, asked or blocks)
        first = max(1, min(most, int(ray.cluster_resources().get("CPU", 1)) // cores))
        found = ray.data.from_items(rows, override_num_blocks=blocks).map(
            _Actor,
            fn_constructor_args=setup,
            compute=ray.data.ActorPoolStrategy(min_size=1, initial_size=first, max_size=most),
            num_cpus=cores,
            memory=WORKING_BYTES,
        )
        for block in found.iter_batches(batch_size=None, batch_format="pyarrow"):
            for row in block.to_pylist():
                if isinstance(results := pickle.loads(row["found"]), QuothError):
                    raise results
                yield row["number"], results
