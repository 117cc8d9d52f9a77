"""The folder that `quoth train` writes. Of an earlier one, it replaces only what it wrote."""

import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..deploying.bundle import license_of, top_level
from ..deploying.card import card_for, with_training
from ..deploying.manifest import MANIFEST, digest_of
from ..deploying.swapping import changing
from ..errors import InputError
from ..extraction.learnt import store
from ..extraction.learnt.model import Learnt
from ..model.checkpoint import Checkpoint
from ..model.source import is_trained, settings_file
from ..options import Defaults
from ..settings import FILE_NAME, LEARNT_FOLDER, LEARNT_INDEX, MODEL_SOURCE, Settings, read_file, write_file

PLOT = "precision.png"
_REPLACED = (*MODEL_SOURCE, "calibration", "fields", "template")


def check_folder(folder: Path, settings: Settings) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"`--out` must be a folder, but {folder} is a file.")
    has_files = any(path != folder / LEARNT_FOLDER for path in folder.rglob("*"))  # a kill may leave that, empty
    if has_files and (not is_trained(folder) or (folder / MANIFEST).exists()):
        raise InputError(f"{folder} holds files that `quoth train` did not write. Choose a new or an empty `--out`.")
    for source in filter(None, (settings.model, settings.tokenizer, settings.embedding_model)):
        if Path(source).is_absolute() and Path(source).resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{folder} holds the model to train. Choose another `--out`, or give the first `--model`.")


def inherited(path: str | None, settings: Settings, folder: Path, locale: str | None) -> dict[str, Any]:
    """The settings of the model that is trained, and those that the owner has added to the folder."""
    values: dict[str, Any] = {}
    for file in (settings.learnt and settings_file(Path(settings.learnt).parent), settings_file(path)):
        values |= read_file(file) if file else {}
    if earlier := settings_file(folder):
        values |= {name: value for name, value in read_file(earlier).items() if name not in _REPLACED}
    values |= {name: getattr(settings, name) for name in (*MODEL_SOURCE, "embedding_model")}
    values |= {"learnt": None, "quantized_weights": None}
    values |= {"template": None if settings.template == "auto" else settings.template}
    if locale:  # the folder keeps it, so that it reads new documents as it read these
        values["parameters"] = values.get("parameters", {}) | {"locale": locale}
    return {name: value for name, value in values.items() if value is not None}


def locale_in(values: Mapping[str, Any]) -> str | None:
    locale: str | None = Defaults.parse("parameters", values.get("parameters", {})).answering.get("locale")
    return locale


def write_folder(
    staged: Path, values: Mapping[str, Any], learnt: Learnt | None, base: Checkpoint, fingerprint: str, summary: str
) -> None:
    """Beside the tuned weights, if there are any."""
    write_file(staged / FILE_NAME, {**values, "learnt": f"./{LEARNT_FOLDER}"})
    hub_id = None if Path(base.name).is_dir() else base.name
    name = f"{hub_id or Path(base.name).name}, trained on its owner's labels"
    card = card_for(top_level("model_card.md"), name, hub_id, fingerprint, license_of(base), keep=False)
    (staged / "README.md").write_text(with_training(card, summary), "utf-8")
    files = {file.name: digest_of(file) for file in staged.iterdir() if file.is_file()}
    store.save(staged / LEARNT_FOLDER, learnt, summary=summary, files=files)


def _free_name(file: Path) -> str:
    names = (f"{file.name}.{number}.old" for number in itertools.count(1))
    return next(name for name in names if not file.with_name(name).exists())


def move_in(staged: Path, folder: Path) -> list[str]:
    """Returns a note for each file of the owner's that was in the way, and now has another name."""
    written = store.read_index(folder / LEARNT_FOLDER).get("files", {}) if is_trained(folder) else {}
    ours = sorted((file.name for file in staged.iterdir() if file.is_file()), key=lambda name: name == FILE_NAME)
    learnt = sorted((staged / LEARNT_FOLDER).iterdir(), key=lambda file: file.name != LEARNT_INDEX)
    notes = []
    with changing(folder) as target:
        for file in sorted(file for file in target.iterdir() if file.name in {*ours, *written}):
            if file.is_file() and written.get(file.name) == digest_of(file):
                file.unlink()
            else:
                kept = file.rename(file.with_name(_free_name(file)))
                notes.append(f"{folder / file.name} had been edited, and is now {kept.name}.")
        (target / LEARNT_FOLDER).mkdir(exist_ok=True)
        # The index first, which marks the folder as ours, and the settings last, without which it does not load.
        for file in (*learnt, *(staged / name for name in ours)):
            file.replace(target / file.relative_to(staged))
    return notes
