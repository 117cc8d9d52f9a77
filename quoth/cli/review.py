"""`quoth review`."""

import argparse
import os
import threading
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..files.walking import REVIEW_LABELS
from ..options import AnswerOptions
from ..version import __version__
from ..writing import alone, cannot_write
from . import common
from .serve import add_address_flags
from .terminal import note
from .train import add_precision_flag

if TYPE_CHECKING:
    from ..annotations.store import Store
    from ..review.retraining import Plan

_OWN_FOLDER, _SHUTDOWN_SECONDS = "quoth-review", 3


def register(commands: common.Commands) -> None:
    summary = "check and correct a folder's documents in the browser, while the model learns"
    parser = common.add_command(commands, "review", run, summary, default="roberta-base-squad2")
    parser.add_argument("folder", type=Path, help="the documents")
    common.add_fields_flag(parser)
    parser.add_argument("--labels", type=Path, metavar="FILE", help="bring in a sheet's checked rows")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help=f"for the labels and the model (default: FOLDER/{_OWN_FOLDER})"
    )
    common.add_flags(parser, AnswerOptions, "locale")
    add_precision_flag(parser)
    add_address_flags(parser)
    parser.add_argument("--no-browser", action="store_true", help="only print the page's address")


def _make_own_folder(folder: Path, out: Path) -> None:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name the one that holds the documents.")
    if out.is_dir() and not (out / REVIEW_LABELS).exists() and any(not e.name.startswith(".") for e in out.iterdir()):
        raise InputError(f"{out} holds files that `quoth review` did not write. Choose a new or an empty `--out`.")
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{cannot_write(out, error)} Or choose another `--out`.") from None


def _plan(arguments: argparse.Namespace, out: Path) -> "Plan":
    from ..model.source import resolve
    from ..review.retraining import Plan
    from ..sheet.origins import model_digest

    path = common.model_path(arguments)
    settings = resolve(path, {})
    if settings.learnt and Path(settings.learnt).resolve().is_relative_to(out.resolve()):  # this review's own model
        settings = resolve(path := settings.model, {})
    locale = settings.parameters.for_answering({"locale": arguments.locale}).locale
    is_local = settings.learnt or Path(settings.model or "").exists()  # the Hub's may not have been fetched yet
    model = model_digest(settings) if is_local else settings.model
    return Plan(path, locale, arguments.precision, f"{__version__} {model} {locale}")


def _bring_in(file: Path, store: "Store", folder: Path, locale: str | None) -> None:
    from ..review.importing import import_labels

    imported = import_labels(file, store, folder.resolve(), locale)
    for problem in imported.problems:
        note(problem)
    kept = f" {imported.kept:,} more were checked here already, and stay as they are." if imported.kept else ""
    note(f"{file}: brought in {imported.cells:,} cells.{kept}")


def run(arguments: argparse.Namespace) -> None:
    from ..annotations.store import Store
    from ..review.defining import follow_flag
    from ..review.routes import create_app
    from ..review.session import Review
    from ..server.access import Access
    from ..server.connections import create_server
    from ..server.listening import listen, run_until_stopped, url_of
    from ..settings import FILE_NAME

    access = Access.from_environment(arguments.host, behind_proxy=arguments.behind_proxy)
    arguments.default_model = common.FIELDS_MODEL
    if not (arguments.model or Path(FILE_NAME).is_file()):  # the variable must not override what is trained here
        arguments.model = os.environ.get("QUOTH_MODEL")
    out = Path(arguments.out or arguments.folder / _OWN_FOLDER)
    fields, plan, labels = common.given_fields(arguments), _plan(arguments, out), out / REVIEW_LABELS
    _make_own_folder(arguments.folder, out)
    with alone(labels, "quoth review"), listen(access.host, arguments.port) as listener:
        store = Store(labels, create=True)
        if fields and (arguments.fields or not store.fields()):
            follow_flag(store, fields)
        if arguments.labels:
            _bring_in(arguments.labels, store, arguments.folder, plan.locale)
        review, url = Review(arguments.folder, store, plan), url_of(access.host, listener)
        review.start()
        note(f"Reviewing {arguments.folder} at {url}. Each change is saved to {labels}. Ctrl-C ends it.")
        if not arguments.no_browser:
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        try:
            run_until_stopped(create_server(create_app(review, access), _SHUTDOWN_SECONDS), listener)
        finally:
            review.stop()
