"""The endpoint's own settings: its hardware and its scaling."""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path

from .. import checks
from ..checks import option
from ..errors import InputError, SettingsError

# Gigabytes for size x1, from the platform's price list. A size of xN has N times as much.
_MEMORY = {"intel-spr": 2, "intel-icl": 2, "nvidia-t4": 14, "nvidia-l4": 24, "nvidia-a10g": 24, "nvidia-l40s": 48}


@dataclass(frozen=True)
class Hardware:
    accelerator: str = option("cpu", checks.choice("cpu", "gpu"))
    instance_type: str = option("intel-spr", checks.text)
    instance_size: str = option("x4", checks.text)
    region: str = option("us", checks.choice("us", "eu"))
    min_replica: int = option(0, checks.integer(0))
    max_replica: int = option(1, checks.integer(1))
    scale_to_zero_timeout: int = option(15, checks.integer(1))  # minutes
    memory_gb: float | None = option(None, checks.number(0, 1e5, above=True))  # for a type that Quoth does not know

    def __str__(self) -> str:
        return f"{self.instance_type} {self.instance_size}"

    @property
    def gigabytes(self) -> float | None:
        count = self.instance_size.removeprefix("x")
        known = (
            _MEMORY[self.instance_type] * int(count) if self.instance_type in _MEMORY and count.isdecimal() else None
        )
        return self.memory_gb or known

    @property
    def has_bfloat16(self) -> bool:
        return self.instance_type != "nvidia-t4"

    @property
    def arguments(self) -> dict[str, object]:
        return {name: value for name, value in dataclasses.asdict(self).items() if name != "memory_gb"}


def load_hardware(file: Path | None) -> Hardware:
    rules = checks.rules_of(Hardware)
    try:
        values = checks.mapping("the file", json.loads(file.read_bytes())) if file else {}
        checks.refuse_unknown(values, rules, "endpoint setting")
        hardware = Hardware(**{name: rules[name](name, value) for name, value in values.items()})
        if hardware.min_replica > hardware.max_replica:
            raise InputError("`min_replica` is above `max_replica`. Lower it.")
        if hardware.instance_type in _MEMORY and hardware.instance_type.startswith("nvidia") != (
            hardware.accelerator == "gpu"
        ):
            raise InputError(
                f"`accelerator` is {hardware.accelerator}, which {hardware.instance_type} is not. Change one."
            )
    except ValueError as error:
        raise SettingsError(f"{file}: {error}") from None
    return hardware
