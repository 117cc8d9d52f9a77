"""What a deploy would upload, told without the network."""

from collections.abc import Iterator
from pathlib import Path

from ..model.checkpoint import Checkpoint, find_checkpoint
from ..model.source import resolve_alone
from ..settings import LEARNT_FOLDER, LEARNT_INDEX, LEARNT_WEIGHTS, Settings
from .bundle import QUANTIZED, gather_settings, package_files
from .manifest import CHECKSUMS, MANIFEST, bundle_files, written_earlier
from .weights import parts_of

_OWN = ("handler.py", "quoth.json", "requirements.txt", "README.md", MANIFEST, CHECKSUMS)


def _sized(name: str, file: Path) -> str:
    size = file.stat().st_size if file.is_file() else 0
    return f"{name} ({size / 1e6:,.0f} MB)" if size >= 1e6 else name


def _model_files(settings: Settings, *, copy: bool) -> Iterator[str]:
    model = str(settings.model)
    checkpoint = find_checkpoint(settings) if Path(model).exists() else Checkpoint(model)
    for part in parts_of(settings, checkpoint):
        if Path(part.source.name).is_dir():
            yield from (_sized(f"{part.name}/{name}", Path(part.source.name, name)) for name in part.files())
        elif copy:
            yield f"{part.name}/: the files of {part.source.name}, copied from the Hub"
        else:
            yield f"no files of {part.source.name}: the endpoint downloads it from the Hub"
    yield from (f"{LEARNT_FOLDER}/{name}" for name in (LEARNT_INDEX, LEARNT_WEIGHTS) if settings.learnt)


def of_a_new_bundle(
    folder: Path | None, model: str | None, settings_path: Path | None, *, weights: bool, quantized: bool
) -> tuple[str, list[str]]:
    """The model, and a line for each file."""
    earlier = folder if folder and written_earlier(folder) else None
    settings, *_ = gather_settings(earlier, model, settings_path)
    package = f"quoth/: the package, {len(package_files()) + 1} files"
    carried = [f"{QUANTIZED}: the weights in 8-bit"] if quantized or settings.quantized_weights else []
    return str(settings.model), [*_OWN, package, *_model_files(settings, copy=weights), *carried]


def of_a_bundle(folder: Path) -> tuple[str, list[str]]:
    names = bundle_files(folder)
    others = [_sized(name, folder / name) for name in names if not name.startswith("quoth/")]
    return str(resolve_alone(folder).model), [*others, f"quoth/: the package, {len(names) - len(others)} files"]
