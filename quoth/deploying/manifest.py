"""What a bundle holds, and which of its files are still as `quoth bundle` wrote them."""

import hashlib
import json
import re
from collections.abc import Collection, Iterable
from importlib import resources
from pathlib import Path

from ..calibration import same_weights
from ..errors import InputError
from ..model.checkpoint import Checkpoint
from ..model.fingerprint import fingerprint
from ..model.source import SNAPSHOT
from ..writing import replace_file
from .weights import is_model_file

MANIFEST = "MANIFEST.txt"  # the only files that are ever uploaded, one a line; the owner may add to it
CHECKSUMS = "CHECKSUMS.json"
_VERSION_KEY, _VERSION = "quoth_bundle_checksums", 1
_IN_EVERY_BUNDLE = {MANIFEST, "handler.py", "quoth.json", "quoth/__init__.py", "quoth/endpoint.py", "quoth/LICENSE"}

# For each file that was written, what it may hold: one digest, or two while it is being replaced.
Checksums = dict[str, list[str]]


def digest_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def is_bundle(names: Collection[str]) -> bool:
    """Other projects have a MANIFEST.txt too."""
    return _IN_EVERY_BUNDLE.issubset(names)


def _not_a_bundle(folder: Path, why: str) -> InputError:
    return InputError(
        f"{folder} is not a bundle, and was left as it is: {why}. Use a new or an empty folder, with --model."
    )


def _inside(names: Iterable[str], file: Path) -> list[str]:
    paths = [Path(name) for name in names if name.strip()]
    if outside := [path for path in paths if path.is_absolute() or ".." in path.parts]:
        raise InputError(f"{file} names {outside[0]}, which is outside the bundle. Remove that line.")
    return list(dict.fromkeys(path.as_posix() for path in paths))


def listed_files(folder: Path) -> list[str]:
    file = folder / MANIFEST
    if not file.is_file():
        raise _not_a_bundle(folder, f"it has no {MANIFEST}")
    names = file.read_text("utf-8-sig", errors="replace").splitlines()
    if not is_bundle(names):
        raise _not_a_bundle(folder, f"`quoth bundle` did not write its {MANIFEST}")
    return _inside(names, file)


def bundle_files(folder: Path) -> list[str]:
    """The files to upload."""
    if (folder / SNAPSHOT).exists() or ((folder / CHECKSUMS).exists() and not _read_checksums(folder)[1]):
        raise InputError(f"`quoth bundle` was stopped while it wrote {folder}. Run it again.")
    return listed_files(folder)


def _read_checksums(folder: Path) -> tuple[Checksums, bool]:
    file = folder / CHECKSUMS
    try:
        stored = json.loads(file.read_bytes())
        if stored[_VERSION_KEY] > _VERSION:
            raise InputError(f"A newer Quoth wrote {file}. Upgrade Quoth.")
        return {name: list(stored["sha256"][name]) for name in _inside(stored["sha256"], file)}, stored["finished"]
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError):
        raise _not_a_bundle(folder, f"`quoth bundle` did not write its {CHECKSUMS}") from None


def written_earlier(folder: Path) -> Checksums:
    """What `quoth bundle` has written in the folder. Raises if the folder is neither a bundle nor empty."""
    if (folder / CHECKSUMS).exists():
        return _read_checksums(folder)[0]
    if not folder.exists() or all(file.match(".quoth-*.part") for file in folder.iterdir()):
        return {}
    return _written_by_first_release(folder)


def _written_by_first_release(folder: Path) -> Checksums:
    """0.1.0 kept no checksums. Its code is known, and its card has a fingerprint of the weights that it copied."""
    names = listed_files(folder)
    code = json.loads(resources.files(__package__).joinpath("checksums-0.1.0.json").read_bytes())
    written = {name: [code[name]] for name in names if name in code}
    model, card = folder / "model", folder / "README.md"
    stated = card.is_file() and re.search(rb"(?m)^quoth_weights: '?(\w+)", card.read_bytes())
    whole = (model / "config.json").is_file() and not [*model.glob("adapter_*"), *model.glob("*.gguf")]
    if stated and whole and not same_weights(stated[1].decode(), fingerprint(Checkpoint(str(model)))):
        return written | {name: [] for name in names if is_model_file(name)}
    return written | {
        name: [digest_of(folder / name)] for name in filter(is_model_file, names) if (folder / name).is_file()
    }


def write_checksums(folder: Path, checksums: Checksums, *, finished: bool) -> None:
    stored = {_VERSION_KEY: _VERSION, "finished": finished, "sha256": dict(sorted(checksums.items()))}
    replace_file(folder / CHECKSUMS, json.dumps(stored, indent=1).encode() + b"\n")


def write_manifest(folder: Path, names: Iterable[str]) -> None:
    replace_file(folder / MANIFEST, "".join(f"{name}\n" for name in sorted({MANIFEST, CHECKSUMS, *names})).encode())
