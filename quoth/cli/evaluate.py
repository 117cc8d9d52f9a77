"""`quoth eval` and `quoth calibrate`."""

import argparse
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..options import AnswerOptions
from . import common
from .terminal import note

if TYPE_CHECKING:
    from ..evaluation.data import Example
    from ..runtime import Runtime

_PICTURES = (".png", ".svg", ".pdf")
_MODES = ("span", "generate")
_SHAPE_A_FIT = ("model", "revision", "gguf_file", "template", "chat_template", "quantization", "dtype")


def register(commands: common.Commands) -> None:
    evaluate = common.add_command(commands, "eval", run_eval, "score a model on labelled questions")
    calibrate = common.add_command(commands, "calibrate", run_calibrate, "fit the score and the no-answer threshold")
    for parser in (evaluate, calibrate):
        parser.add_argument("file", type=Path, help="labels: a review's, a checked sheet, JSON Lines or SQuAD JSON")
        common.add_fields_flag(parser)
        parser.add_argument("--limit", type=common.positive, metavar="N", help="use a random sample of this size")
        parser.add_argument("--seed", type=int, default=0, help="for the sample (default: 0)")
    evaluate.add_argument("--json", action="store_true", help="print the figures as JSON")
    evaluate.add_argument(
        "--plot", type=Path, metavar="FILE", help="draw calibration and precision (.png, .svg or .pdf)"
    )
    evaluate.add_argument("--card", type=Path, metavar="FILE", help="write the results into this model card")
    evaluate.add_argument(
        "--mode", choices=[*_MODES, "both"], help="score spans, generated answers, or both side by side"
    )
    common.add_flags(evaluate, AnswerOptions, "type", "many", "locale")
    common.add_answer_flags(evaluate)
    calibrate.add_argument(
        "--out", type=Path, metavar="FILE", help="the settings file to write (default: the one in use, or ./quoth.json)"
    )


def _examples(arguments: argparse.Namespace) -> "list[Example]":
    from ..evaluation.data import sample
    from ..model.source import resolve

    defaults = resolve(common.model_path(arguments), {}).parameters
    locale = defaults.for_answering({"locale": getattr(arguments, "locale", None)}).locale
    examples = common.read_labels([arguments.file], common.given_fields(arguments, [arguments.file]), locale)
    return sample(examples, arguments.limit, arguments.seed)


def _check_plot(file: Path) -> None:
    from ..evaluation.plot import was_drawn_here

    if file.suffix.lower() not in _PICTURES or not file.parent.is_dir():
        raise InputError(f"`--plot` must be a {', '.join(_PICTURES)} file in a folder that exists.")
    if file.exists() and file.stat().st_size and not was_drawn_here(file):
        raise InputError(f"`quoth eval` did not draw {file}, so it was left as it is. Choose another `--plot`.")


def run_eval(arguments: argparse.Namespace) -> None:
    if arguments.plot:
        _check_plot(arguments.plot)
    both, parameters = arguments.mode == "both", common.answer_parameters(arguments)
    if both and arguments.card:
        raise InputError("A card holds the results of one `--mode`. Choose span or generate, or leave `--card` out.")
    examples = _examples(arguments)
    from ..deploying.card import check_identity, read_card, write_results
    from ..evaluation.report import as_text, evaluate, side_by_side

    card, runtime = arguments.card and read_card(arguments.card), common.load_runtime(arguments)
    if card:
        check_identity(card, runtime.identity.fingerprint, runtime.identity.model)
    name = arguments.file.stem
    if both:
        # Generating goes first, since it is the one that a model or a flag can rule out.
        written = evaluate(runtime, name, examples, parameters | {"mode": "generate"})
        runtime.engine.prefixes.clear()  # or spans would seem faster than they are
        reports = {"span": evaluate(runtime, name, examples, parameters | {"mode": "span"}), "generate": written}
        print(json.dumps(reports) if arguments.json else side_by_side(reports))
    else:
        reports = {name: evaluate(runtime, name, examples, parameters)}
        print(json.dumps(reports[name]) if arguments.json else as_text(reports[name]))
    if card:
        write_results(arguments.card, reports[name])
    if arguments.plot:
        from ..evaluation.plot import draw

        draw(reports, arguments.plot)


def _check_replaceable(file: Path, runtime: "Runtime") -> None:
    """A calibration gives way to a new one of the same model, or of what the file itself has since become."""
    from ..calibration import same_weights
    from ..model.source import resolve_alone
    from ..settings import load_settings

    calibrator, loaded = load_settings(file).calibration, runtime.identity
    if calibrator is None:
        return
    stored, difference = calibrator.identity, calibrator.identity.difference(loaded)
    named_alike = os.path.realpath(stored.model) == os.path.realpath(loaded.model)
    if difference is None and (named_alike or stored.fingerprint == loaded.fingerprint):
        return
    own = resolve_alone(file)
    overridden = any(getattr(own, name) != getattr(runtime.settings, name) for name in _SHAPE_A_FIT)
    if overridden or not (named_alike or same_weights(stored.fingerprint, loaded.fingerprint)):
        raise InputError(
            f"{file} has a calibration, and was left as it is: {difference or f'it was fitted for {stored.model}'}. "
            "Choose another `--out`, or remove its `calibration`."
        )


def run_calibrate(arguments: argparse.Namespace) -> None:
    examples = _examples(arguments)
    from ..evaluation.fitting import calibrate, check_enough
    from ..model.source import resolve, settings_file
    from ..settings import FILE_NAME, read_file, write_file

    if passages := {each.name for each in examples if each.field and each.field.type == "passage"}:
        note(f"Left out {len(passages)} fields that are passages: this fit is for spans. `quoth train` fits those.")
        examples = [example for example in examples if example.name not in passages]
    if others := {each.name for each in examples if each.field and not each.field.is_quote}:
        note(f"Left out {len(others)} fields that are choices or tables. `quoth train` fits those.")
        examples = [example for example in examples if example.name not in others]
    check_enough(sum(bool(example.answers) for example in examples))
    path = common.model_path(arguments)
    in_use = settings_file(path)
    file = arguments.out or in_use or Path(path if path and Path(path).is_dir() else ".", FILE_NAME)
    if not file.parent.is_dir():
        raise InputError(f"`--out` must be in a folder that exists, but it is {file}.")
    if file.exists() and not (in_use and file.samefile(in_use)):
        if resolve(file, {}).model != resolve(path, {}).model:
            raise InputError(f"{file} is for another model, and was left as it is. Choose another `--out`.")
        arguments.model = str(file)
    runtime = common.load_runtime(arguments)
    model = str(runtime.settings.model)

    def other_settings() -> dict[str, Any]:
        if file.exists():
            _check_replaceable(file, runtime)
            return read_file(file)
        beside_it = os.path.realpath(model) == os.path.realpath(file.parent)
        return (read_file(in_use) if in_use else {}) | ({} if beside_it else {"model": model})

    other_settings()  # refuses before the long part, in which the file may still change
    calibrator = calibrate(runtime, examples)
    write_file(file, other_settings() | {"calibration": calibrator.to_dict()})
    questions, threshold = calibrator.questions, calibrator.threshold
    print(f"Fitted {model} on {questions} questions, with a threshold of {threshold}. Wrote {file}.")
    if all(example.answers for example in examples):
        note('Every question had an answer, so this fit never says "no answer". Add some that have none.')
    if runtime.learnt:
        note("The fields that were learnt keep their own scores. To refit those, run `quoth train` again.")
    note("To check the fit, run `quoth eval` on questions from other documents.")
