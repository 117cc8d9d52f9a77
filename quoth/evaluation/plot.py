"""Drawing calibration, and accuracy against coverage."""

import io
import struct
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from ..writing import replace_file

_INCHES, _DPI = (9, 4.4), 110
# How a PNG, an SVG and a PDF state that size. With matplotlib's name, it marks a picture as one of ours.
_SIZES = (b"IHDR" + struct.pack(">II", 990, 484), b'viewBox="0 0 648 316.8"', b"/MediaBox [ 0 0 648 316.8 ]")


def was_drawn_here(file: Path) -> bool:
    content = file.read_bytes()
    return b"Matplotlib" in content and any(size in content for size in _SIZES)


def _wilson(share: np.ndarray, count: np.ndarray) -> np.ndarray:
    """How far the 95% interval of a share reaches below it and above it."""
    tests = (stats.binomtest(round(each * n), n) for each, n in zip(share, count, strict=True))
    low, high = np.array([test.proportion_ci(method="wilson") for test in tests]).T
    return np.maximum(0, np.array([share - low, high - share]))


def draw(reports: dict[str, dict[str, Any]], file: Path) -> None:
    figure = Figure(figsize=_INCHES, layout="constrained")
    honesty, selection = figure.subplots(1, 2)
    honesty.plot([0, 1], [0, 1], color="0.7", linestyle="--")
    for name, report in reports.items():
        score, share, count = (
            np.array([row[key] for row in report["reliability"]]) for key in ("score", "accuracy", "count")
        )
        label = name.replace("$", r"\$") + f" (error {report['calibration_error']:.3f})"
        honesty.errorbar(score, share, _wilson(share, count), marker="o", elinewidth=0.6, label=label)
        coverage, accuracy, interval = (
            np.array([row[key] for row in report["coverage"]]) for key in ("coverage", "accuracy", "interval")
        )
        selection.plot(coverage, accuracy, marker="o")
        selection.fill_between(coverage, *interval.T, alpha=0.15)
    honesty.set(title="Calibration", xlabel="Score", ylabel="Share right", xlim=(0, 1), ylim=(0, 1.02))
    figure.legend(fontsize="small", loc="outside lower center", ncols=2)
    selection.set(title="Accuracy against coverage", xlabel="Share of replies kept, surest first", ylim=(0, 1.02))
    picture = io.BytesIO()
    figure.savefig(picture, format=file.suffix[1:].lower(), dpi=_DPI)
    replace_file(file, picture.getvalue())
