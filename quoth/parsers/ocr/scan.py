"""What OCR found in a picture, as plain data."""

import json
from dataclasses import astuple, dataclass
from typing import NamedTuple, Self

from ..marks import BLACKED_OUT, tick

_LOGO_LINES, _LOGO_CONFIDENCE, _BOXES = 3, 0.8, (tick(True), tick(False))


class ScannedWord(NamedTuple):
    text: str
    confidence: float
    box: tuple[float, float, float, float]  # left, top, right and bottom, in fractions of the picture as it came
    # These are in pixels of the picture once it is upright and level, from its top left.
    left: float
    right: float
    y: float
    size: float
    opens_cell: bool = False


def _is_clear(line: list[ScannedWord]) -> bool:
    letters = sum(char.isalnum() for word in line for char in word.text)
    return letters > 1 and max(word.confidence for word in line) >= _LOGO_CONFIDENCE


@dataclass(frozen=True)
class Scan:
    lines: list[list[ScannedWord]]  # from the top
    angle: int = 0  # how far the text is turned, clockwise: 0, 90, 180 or 270 degrees
    script: str | None = None  # of the lines that were left out, since the engine cannot read it
    script_lines: int = 0
    has_struck: bool = False  # such words were left out too
    is_illegible: bool = False  # much of it was left out, or is doubtful

    @property
    def has_bars(self) -> bool:
        return any(word.text == BLACKED_OUT for line in self.lines for word in line)

    def without_scrawls(self) -> "Scan":
        """For a picture among text. Logos, signatures and photos give stray letters, and call for no warning."""
        ticks = sum(word.text in _BOXES for line in self.lines for word in line)
        strays = [*_BOXES * (ticks < 2), *[BLACKED_OUT] * (len(self.lines) <= _LOGO_LINES)]
        lines = [[word for word in line if word.text not in strays] for line in self.lines]
        lines = [line for line in lines if _is_clear(line)]
        is_text = self.script_lines > max(_LOGO_LINES - 1, len(lines) / 2)
        return Scan(
            lines,
            self.angle,
            self.script if is_text else None,
            has_struck=self.has_struck and len(lines) >= _LOGO_LINES,
        )

    def to_json(self) -> str:
        return json.dumps(astuple(self))

    @classmethod
    def from_json(cls, saved: str) -> Self:
        lines, *rest = json.loads(saved)
        return cls([[ScannedWord(*word) for word in line] for line in lines], *rest)
