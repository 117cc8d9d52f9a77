"""A self-contained repository that Inference Endpoints can serve."""

import contextlib
import shutil
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from huggingface_hub import ModelCard

from ..engine.loading import write_quantized
from ..extraction.learnt.store import read_index
from ..model.adapters import has_answer_head
from ..model.checkpoint import NOT_FOUND_REMEDY, Checkpoint, explained
from ..model.fingerprint import fingerprint
from ..model.pretrained import is_encoder
from ..model.source import resolve_alone, settings_file
from ..settings import FILE_NAME, MODEL_SOURCE, Settings, check_values, load_settings, read_file, write_file
from ..writing import alone, scratch_folder
from .card import SHAPE_RESULTS, card_for, read_card, with_training
from .manifest import written_earlier
from .rebundling import move_in
from .requirements import without_ocr
from .weights import place_model
from .wording import for_settings

QUANTIZED = "quantized.safetensors"
_PACKAGE = Path(__file__).parents[1]
_PACKAGE_SUFFIXES = (".py", ".json", ".html", ".css", ".js")


def top_level(name: str) -> Path:
    """A wheel has these files inside the package, and a checkout beside it."""
    packed = _PACKAGE / "deploying/top_level" / name
    return packed if packed.exists() else _PACKAGE.parent / name


def package_files() -> list[Path]:
    files = (file.relative_to(_PACKAGE) for file in _PACKAGE.rglob("*") if file.suffix in _PACKAGE_SUFFIXES)
    return [file for file in files if "top_level" not in file.parts]


def license_of(source: Checkpoint) -> str | None:
    with contextlib.suppress(Exception):  # a card that cannot be read names no licence
        readme = source.file("README.md")
        stated = readme and ModelCard(readme.read_text("utf-8"), ignore_metadata_errors=True).data.get("license")
        return stated if isinstance(stated, str) else None
    return None


def _card(checkpoint: Checkpoint, values: dict[str, Any]) -> str:
    template, source = top_level("model_card.md"), checkpoint.adapter or checkpoint
    measured = checkpoint == Checkpoint(read_card(template).data.base_model) and not any(map(values.get, SHAPE_RESULTS))
    name = Path(source.name).name if Path(source.name).is_dir() else source.name
    hub_id = None if Path(checkpoint.name).is_dir() else checkpoint.name
    weights = None
    if "revision" not in values:  # a reference has its name, and need not be downloaded
        checkpoint.fetch_weights()
        weights = fingerprint(checkpoint)
    return card_for(template, name, hub_id, weights, license_of(source), keep=measured)


def _is_reader(checkpoint: Checkpoint) -> bool:
    config = SimpleNamespace(architectures=checkpoint.read_json("config.json").get("architectures"))
    return is_encoder(config) or bool(checkpoint.adapter and has_answer_head(checkpoint.adapter))


def _fill(
    folder: Path, settings: Settings, values: dict[str, Any], *, weights: bool, quantized: bool, ocr: bool
) -> None:
    with explained(str(settings.model), NOT_FOUND_REMEDY):
        where, checkpoint = place_model(settings, folder, copy=weights)
    values = {name: value for name, value in {**values, **where}.items() if value is not None}
    quantized = quantized or bool(settings.quantized_weights)
    write_file(folder / FILE_NAME, values | ({"quantized_weights": f"./{QUANTIZED}"} if quantized else {}))
    if quantized:
        write_quantized(resolve_alone(folder), folder / QUANTIZED)
    summary = read_index(Path(settings.learnt)).get("summary", "") if settings.learnt else ""
    card = for_settings(_card(checkpoint, values), load_settings(folder / FILE_NAME), encoder=_is_reader(checkpoint))
    (folder / "README.md").write_text(with_training(card, summary), "utf-8")
    extras = ["peft>=0.15.1\n"] * bool(checkpoint.adapter) + ["gguf>=0.10\n"] * bool(checkpoint.gguf_file)
    needed = top_level("requirements.txt").read_text()
    (folder / "requirements.txt").write_text((needed if ocr else without_ocr(needed)) + "".join(extras))
    shutil.copyfile(top_level("handler.py"), folder / "handler.py")
    for file in package_files():
        (folder / "quoth" / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(_PACKAGE / file, folder / "quoth" / file)
    shutil.copyfile(top_level("LICENSE"), folder / "quoth/LICENSE")


def gather_settings(
    earlier: Path | None, model: str | None, settings_path: Path | None
) -> tuple[Settings, dict[str, Any], Path | None]:
    """They come from `settings_path`, else from beside the model, else from the `earlier` bundle.

    Also returns the values to ship, and their file. `QUOTH_*` variables stay out: they describe this machine.
    """
    source = model or (settings_path and str(settings_path)) or (earlier and str(earlier)) or None
    file = settings_path or settings_file(source) or settings_file(earlier)
    values = read_file(file) if file else {}
    others = {name: value for name, value in values.items() if name not in MODEL_SOURCE}
    # A settings file that names no model may still name its tokenizer.
    own = values if settings_path and "model" not in values else others
    settings = resolve_alone(source, check_values(own, str(file)))
    if trained := settings.learnt and settings_file(Path(settings.learnt).parent):  # its fields, template and fit
        others = {name: value for name, value in read_file(trained).items() if name not in MODEL_SOURCE} | others
    return settings, others, file


def write_bundle(
    folder: Path,
    model: str | None,
    settings_path: Path | None = None,
    *,
    weights: bool = False,
    quantized: bool = False,
    ocr: bool = True,
) -> None:
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with alone(folder, "quoth bundle"):
        earlier = written_earlier(folder)
        settings, others, file = gather_settings(folder if earlier else None, model, settings_path)
        paths = (file, settings.model, settings.tokenizer, settings.embedding_model, settings.learnt)
        sources = [Path(path) for path in paths if path]
        from_itself = any(path.exists() and path.resolve().is_relative_to(folder) for path in sources)
        with scratch_folder(folder.parent) as staged:
            _fill(staged, settings, others, weights=weights, quantized=quantized, ocr=ocr)
            move_in(staged, folder, earlier, from_itself=from_itself)
