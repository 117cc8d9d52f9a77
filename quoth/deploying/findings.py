"""What a check reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    problem: str
    remedy: str
    fatal: bool = True

    def __str__(self) -> str:
        return f"{'Error' if self.fatal else 'Warning'}: {self.problem}\n  Remedy: {self.remedy}"
