"""What OCR found in a picture, as plain data."""

import json
from dataclasses import astuple, dataclass
from typing import NamedTuple, Self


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


@dataclass(frozen=True)
class Scan:
    lines: list[list[ScannedWord]]  # from the top
    angle: int = 0  # how far the text is turned, clockwise: 0, 90, 180 or 270 degrees
    script: str | None = None  # of the lines that were left out, since the engine cannot read it
    has_struck: bool = False  # such words were left out too

    def to_json(self) -> str:
        return json.dumps(astuple(self))

    @classmethod
    def from_json(cls, saved: str) -> Self:
        lines, *rest = json.loads(saved)
        return cls([[ScannedWord(*word) for word in line] for line in lines], *rest)
