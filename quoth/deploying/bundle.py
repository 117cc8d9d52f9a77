"""A self-contained repository that Inference Endpoints can serve."""

import contextlib
import shutil
import tempfile
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCard

from ..errors import InputError
from ..model.checkpoint import Checkpoint
from ..model.loading import NOT_FOUND_REMEDY, explained
from ..model.source import resolve_alone, settings_file
from ..settings import FILE_NAME, Settings, check_values, read_file, write_file
from .card import card_for, read_card
from .weights import place_model

# Lists the bundle's files. Nothing else in the folder is ever replaced, or uploaded.
MANIFEST = "MANIFEST.txt"
_PACKAGE = Path(__file__).parents[1]
_WHERE = ("model", "revision", "tokenizer", "tokenizer_revision", "gguf_file")
_SHAPE_RESULTS = ("template", "quantization", "kernel", "parameters", "calibration", "tokenizer")


def top_level(name: str) -> Path:
    """A wheel has these files inside the package, and a checkout beside it."""
    packed = _PACKAGE / "deploying/top_level" / name
    return packed if packed.exists() else _PACKAGE.parent / name


def bundle_files(folder: Path) -> list[str]:
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a bundle: it has no {MANIFEST}. Use a new or an empty folder, with --model.")
    names = (folder / MANIFEST).read_text("utf-8").splitlines()
    if outside := [name for name in names if Path(name).is_absolute() or ".." in Path(name).parts]:
        raise InputError(f"{folder / MANIFEST} names {outside[0]}, which is outside the bundle. Remove that line.")
    return [name for name in names if name]


def _license(source: Checkpoint) -> str | None:
    with contextlib.suppress(Exception):  # a card that cannot be read names no licence
        readme = source.file("README.md")
        stated = readme and ModelCard(readme.read_text("utf-8"), ignore_metadata_errors=True).data.get("license")
        return stated if isinstance(stated, str) else None
    return None


def _card(checkpoint: Checkpoint, values: dict[str, Any]) -> str:
    template, source = top_level("model_card.md"), checkpoint.adapter or checkpoint
    measured = checkpoint == Checkpoint(read_card(template).data.base_model) and not any(
        map(values.get, _SHAPE_RESULTS)
    )
    name = Path(source.name).name if Path(source.name).is_dir() else source.name
    hub_id = None if Path(checkpoint.name).is_dir() else checkpoint.name
    fingerprint = None
    if "revision" not in values:  # a reference has its name, and need not be downloaded
        checkpoint.fetch_weights()
        fingerprint = checkpoint.fingerprint()
    return card_for(template, name, hub_id, fingerprint, _license(source), keep=measured)


def _fill(folder: Path, settings: Settings, values: dict[str, Any], *, weights: bool) -> None:
    with explained(str(settings.model), NOT_FOUND_REMEDY):
        where, checkpoint = place_model(settings, folder, copy=weights)
    values = {name: value for name, value in {**values, **where}.items() if value is not None}
    write_file(folder / FILE_NAME, values)
    (folder / "README.md").write_text(_card(checkpoint, values), "utf-8")
    extras = ["peft>=0.15.1\n"] * bool(checkpoint.adapter) + ["gguf>=0.10\n"] * bool(checkpoint.gguf_file)
    (folder / "requirements.txt").write_text(top_level("requirements.txt").read_text() + "".join(extras))
    shutil.copyfile(top_level("handler.py"), folder / "handler.py")
    for file in (*_PACKAGE.rglob("*.py"), _PACKAGE / "qa/fits.json", _PACKAGE / "server/playground.html"):
        if "top_level" not in file.relative_to(_PACKAGE).parts:
            target = folder / "quoth" / file.relative_to(_PACKAGE)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
    shutil.copyfile(top_level("LICENSE"), folder / "quoth/LICENSE")
    names = sorted([MANIFEST, *(file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())])
    (folder / MANIFEST).write_text("\n".join(names) + "\n", "utf-8")


def write_bundle(folder: Path, model: str | None, settings_path: Path | None = None, *, weights: bool = False) -> None:
    """Settings come from `settings_path`, else from beside the model, else from the bundle that is being replaced.

    `QUOTH_*` variables stay out: they describe this machine.
    """
    earlier = bundle_files(folder) if folder.exists() and any(folder.iterdir()) else []
    source = model or (settings_path and str(settings_path)) or (str(folder) if earlier else None)
    file = settings_path or settings_file(source) or settings_file(folder)
    values = read_file(file) if file else {}
    others = {name: value for name, value in values.items() if name not in _WHERE}
    # A settings file that names no model may still name its tokenizer.
    own = values if settings_path and "model" not in values else others
    settings = resolve_alone(source, check_values(own, str(file)))
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.resolve().parent, prefix=".quoth-") as staging:
        _fill(Path(staging), settings, others, weights=weights)
        names = bundle_files(Path(staging))
        for name in set(earlier) - set(names):
            (folder / name).unlink(missing_ok=True)
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            Path(staging, name).replace(folder / name)
