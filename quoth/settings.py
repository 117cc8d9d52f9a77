"""Settings: `quoth.json`, overridden by `QUOTH_*` variables, overridden by arguments."""

import difflib
import json
import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import checks
from .calibration import Calibrator
from .checks import Rule, boolean, choice, integer, number, option, string, text
from .errors import InputError, SettingsError
from .fields import Field, parse_fields
from .options import Defaults, Variables, template_variables
from .writing import replace_file

FILE_NAME = "quoth.json"
LEARNT_FOLDER, LEARNT_INDEX, LEARNT_WEIGHTS = "learnt", "learnt.json", "weights.safetensors"
FORMAT_VERSION = 1
_TEMPLATES = ("auto", "examples", "chat", "plain", "instruction")
_CHAT_TEMPLATES = ("auto", "chatml", "alpaca")
# The settings that say where the model's files are.
MODEL_SOURCE = ("model", "revision", "tokenizer", "tokenizer_revision", "gguf_file", "learnt", "quantized_weights")


@checks.rule(type="string")
def _template(name: str, value: Any) -> str:
    if text(name, value) not in _TEMPLATES and not ("{context}" in value and "{question}" in value):
        wanted = f"one of {', '.join(_TEMPLATES)}, or a text with both {{context}} and {{question}}"
        raise checks.must_be(name, wanted, value)
    return str(value)


@checks.rule(type="string")
def _chat_template(name: str, value: Any) -> str:
    if text(name, value) not in _CHAT_TEMPLATES and not ("{%" in value and "messages" in value):
        raise checks.must_be(name, f"{', '.join(_CHAT_TEMPLATES)}, or a Jinja template over `messages`", value)
    return str(value)


@dataclass(frozen=True)
class Settings:
    model: str | None = option(None, text)
    revision: str | None = option(None, text)
    tokenizer: str | None = option(None, text)
    tokenizer_revision: str | None = option(None, text)
    gguf_file: str | None = option(None, text)
    learnt: str | None = option(None, text)
    embedding_model: str | None = option(None, text)
    trust_remote_code: bool = option(False, boolean)
    quantization: str = option("auto", choice("auto", "bitsandbytes", "none"))
    dtype: str = option("auto", choice("auto", "float16", "bfloat16", "float32"))
    kernel: str = option("auto", choice("auto", "vnni", "avx512", "avx2", "onednn", "fbgemm", "int8pack", "portable"))
    early_exit: bool = option(True, boolean)
    weights_cache: bool = option(True, boolean)
    quantized_weights: str | None = option(None, text)
    outlier_threshold: float = option(6.0, number(0, 1000))
    threads: int | None = option(None, integer(1, 4096))
    cache_mb: int | None = option(None, integer(0))
    template: str = option("auto", _template)
    chat_template: str = option("auto", _chat_template)
    chat_template_kwargs: Variables = option((), template_variables)
    system: str | None = option(None, string)
    max_seconds: float | None = option(None, number(0, 1e9))  # 0 is no limit; None leaves it to the way in
    parameters: Defaults = option(Defaults(), Rule(Defaults.parse, {"type": "object"}))
    fields: Mapping[str, Field] | None = option(None, parse_fields)
    calibration: Calibrator | None = option(None, Rule(Calibrator.parse, {"type": "object"}))


_CHECKS = checks.rules_of(Settings)
_VARIABLES = {f"QUOTH_{name.upper()}": name for name in _CHECKS}
# Read by the server, by `quoth deploy` and by scripts/, not by the model.
_OTHER_VARIABLES = {"QUOTH_API_KEY", "QUOTH_BEHIND_PROXY", "QUOTH_PAGE_CACHE_MB", "QUOTH_READ_TOKEN", "QUOTH_VENV"}
_SWITCHES = {"1": True, "true": True, "yes": True, "on": True, "0": False, "false": False, "no": False, "off": False}


def read_file(file: Path) -> dict[str, Any]:
    """The values in a settings file, not yet checked, without `version`."""
    try:
        values = json.loads(file.read_bytes())
    except (OSError, ValueError) as error:
        raise SettingsError(f"{file} cannot be read as JSON ({error}). Fix the file.") from None
    if not isinstance(values, dict):
        raise SettingsError(f'{file} must hold a JSON object, such as {{"version": {FORMAT_VERSION}}}.')
    version = values.pop("version", None)
    if type(version) is not int or version != FORMAT_VERSION:
        newer = type(version) is int and version > FORMAT_VERSION
        fix = "Upgrade Quoth" if newer else f'Set "version": {FORMAT_VERSION}'
        raise SettingsError(
            f"{file}: `version` is {checks.describe(version)}, and this Quoth reads {FORMAT_VERSION}. {fix}."
        )
    return values


def write_file(file: Path, values: Mapping[str, Any]) -> None:
    content = json.dumps({"version": FORMAT_VERSION, **values}, indent=2, ensure_ascii=False)
    replace_file(file, content.encode() + b"\n")


def check_values(values: Mapping[str, Any], origin: str) -> dict[str, Any]:
    try:
        checks.refuse_unknown(values, _CHECKS, "setting")
        return {name: _CHECKS[name](name, value) for name, value in values.items() if value is not None}
    except InputError as error:
        raise SettingsError(f"{origin}: {error}") from None


def _from_variable(name: str, raw: str) -> Any:
    kind = _CHECKS[name].schema.get("type", "string")
    if kind == "string":
        return raw
    if kind == "boolean":
        return _SWITCHES.get(raw.strip().lower(), raw)
    try:
        return json.loads(raw)
    except ValueError:
        return raw


def switch_from_environment(variable: str) -> bool:
    """Off unless it is set."""
    raw = os.environ.get(variable, "").strip() or "0"
    if raw.lower() not in _SWITCHES:
        raise SettingsError(f"{variable} is {raw!r}. Set it to 1 or 0.")
    return _SWITCHES[raw.lower()]


def setting_variables() -> dict[str, str]:
    return {variable: raw for variable, raw in os.environ.items() if variable in _VARIABLES}


def from_environment() -> dict[str, Any]:
    values: dict[str, Any] = {}
    for variable, raw in os.environ.items():
        if variable in _VARIABLES and raw:
            name = _VARIABLES[variable]
            values |= check_values({name: _from_variable(name, raw)}, variable)
        elif variable.startswith("QUOTH_") and variable not in {*_VARIABLES, *_OTHER_VARIABLES}:
            _refuse_misspelt(variable)
    return values


def _refuse_misspelt(variable: str) -> None:
    """Others may use the prefix too: Kubernetes sets QUOTH_PORT and more for a service named quoth."""
    known = [name.removeprefix("QUOTH_") for name in (*_VARIABLES, *_OTHER_VARIABLES)]
    if close := difflib.get_close_matches(variable.removeprefix("QUOTH_"), known, n=1, cutoff=0.75):
        raise SettingsError(f"{variable} is not a known variable. Did you mean QUOTH_{close[0]}?")
    logging.getLogger("quoth").warning("%s is not a setting of Quoth, and has no effect on it.", variable)


def load_values(file: Path | None, *overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The file's values, under layers of values that are already checked."""
    values = check_values(read_file(file), str(file)) if file else {}
    for layer in overrides:
        if layer.get("model", values.get("model")) != values.get("model"):
            # These pin the files of the model that is being replaced.
            for name in MODEL_SOURCE:
                values.pop(name, None)
        values |= layer
    return values


def load_settings(file: Path | None, *overrides: Mapping[str, Any]) -> Settings:
    return Settings(**load_values(file, *overrides))
