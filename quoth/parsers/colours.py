"""Whether text shows on what is behind it. Where a file leaves either colour in doubt, it is taken to show."""

import re

Colour = tuple[int, ...]  # red, green and blue
WHITE, BLACK = (255, 255, 255), (0, 0, 0)
LEAST_CONTRAST = 18  # of 255, in any of the three
SMALLEST_POINTS = 1.6


def from_hex(text: str | None) -> Colour | None:
    """Sheets put an alpha first, which they ignore."""
    return tuple(bytes.fromhex(text[-6:])) if text and re.fullmatch(r"(?:[\da-fA-F]{2}){3,4}", text) else None


def blends_in(colour: Colour | None, behind: Colour | None) -> bool:
    if colour is None or behind is None:
        return False
    return max(abs(a - b) for a, b in zip(colour, behind, strict=True)) <= LEAST_CONTRAST
