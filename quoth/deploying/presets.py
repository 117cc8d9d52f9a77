"""The settings and hardware files that ship with Quoth, by name."""

from pathlib import Path

from ..errors import InputError

_FOLDER = Path(__file__).parents[1] / "presets"
PRESETS = {
    "settings": {"instruction": "instruction.quoth.json"},
    "endpoint": {"cpu": "endpoint.cpu.json", "gpu": "endpoint.gpu.json"},
}


def file_or_preset(flag: str, given: Path | None) -> Path | None:
    """A file of the user's own comes first."""
    if given is None or given.is_file():
        return given
    if file := PRESETS[flag].get(str(given)):
        return _FOLDER / file
    if given.exists() and not given.is_dir():  # a pipe
        return given
    raise InputError(
        f"`--{flag}` is {str(given)!r}, which is no file. Give one, or a preset: {', '.join(PRESETS[flag])}."
    )
