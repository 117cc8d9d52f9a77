"""`quoth train`."""

import argparse
import math
import time
from pathlib import Path

from ..errors import InputError
from ..options import AnswerOptions
from ..writing import alone, scratch_folder
from . import common
from .terminal import note, printable

_MINUTES, _MINUTES_TO_TUNE = 8, 20


def _number(value: str) -> float:
    try:
        return float(value)
    except ValueError:
        return math.nan


def _minutes(value: str) -> float:
    if not 0 < (minutes := _number(value)) < math.inf:
        raise argparse.ArgumentTypeError(f"must be a number above 0, but it is {value!r}")
    return minutes


def _precision(value: str) -> float:
    if not 0.5 <= (share := _number(value)) < 1:
        raise argparse.ArgumentTypeError(f"must be a share from 0.5 to under 1, such as 0.95, but it is {value!r}")
    return share


def add_precision_flag(parser: argparse.ArgumentParser) -> None:
    about = "how often accepted cells must be right (default: 0.95)"
    parser.add_argument("--precision", type=_precision, default=0.95, metavar="X", help=about)


def register(commands: common.Commands) -> None:
    parser = common.add_command(
        commands, "train", run, "learn your fields from labelled documents", default="roberta-base-squad2"
    )
    parser.add_argument(
        "labels",
        nargs="+",
        type=Path,
        metavar="LABELS",
        help="a review's labels.sqlite, checked sheets, JSON Lines or SQuAD JSON",
    )
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="new, empty, or from an earlier run")
    common.add_fields_flag(parser)
    common.add_flags(parser, AnswerOptions, "locale")
    parser.add_argument(
        "--tune", action="store_true", help="also train the reader itself; a rerun goes on after a kill"
    )
    add_precision_flag(parser)
    parser.add_argument("--template", metavar="NAME", help="a causal model's prompt, such as instruction")
    parser.add_argument(
        "--minutes",
        type=_minutes,
        metavar="N",
        help=f"the time to take (default: {_MINUTES}, or {_MINUTES_TO_TUNE} to tune)",
    )


def run(arguments: argparse.Namespace) -> None:
    arguments.default_model = None if arguments.template else common.FIELDS_MODEL  # a template is a causal model's
    began, folder, path = time.monotonic(), arguments.out.resolve(), common.model_path(arguments)
    from ..model.source import resolve

    settings, fields = resolve(path, {"template": arguments.template}), common.given_fields(arguments, arguments.labels)
    from ..training import output

    output.check_folder(folder, settings)
    values = output.inherited(path, settings, folder, arguments.locale)
    examples = common.read_labels(arguments.labels, fields, output.locale_in(values), to_learn=True)
    from ..training.trainer import Trainer

    folder.parent.mkdir(parents=True, exist_ok=True)
    with alone(folder, "quoth train"), scratch_folder(folder.parent) as staged:
        runtime = common.load_runtime(arguments)
        if arguments.template and not runtime.causal:
            raise InputError(f"`--template` is for a causal model, and {settings.model} is an encoder. Leave it out.")
        if arguments.template and not arguments.tune:
            runtime = runtime.with_settings(template=arguments.template)
        seconds = 60 * (arguments.minutes or (_MINUTES_TO_TUNE if arguments.tune else _MINUTES))
        trainer: Trainer
        if arguments.tune:
            from ..tuning.trainer import TuningTrainer

            trainer = TuningTrainer(runtime, examples, values, began, seconds, arguments.precision)
            summary, checkpoint = trainer.tune(staged, folder, arguments.template)
        else:
            trainer = Trainer(runtime, examples, values, began, seconds, arguments.precision)
            summary, checkpoint = trainer.fit(), None
        trainer.write(staged, fields, summary)
        for renamed in output.move_in(staged, folder):
            note(renamed)
        if checkpoint:
            checkpoint.unlink(missing_ok=True)
    plot = f"\n{arguments.out / output.PLOT} plots precision against the share accepted." if summary.acceptance else ""
    print(printable(f"{summary}\n\nWrote {arguments.out}. Use it with `--model {arguments.out}`.{plot}"))
