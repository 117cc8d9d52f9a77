"""Drawing calibration, and precision against the share of replies that is kept."""

import io
import struct
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

from ..writing import replace_file
from .acceptance import Figures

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


def _precision(axes: Axes, figures: Figures) -> None:
    cells, right = (np.array([100 * point[key] for point in figures["curve"]]) for key in ("cells", "right"))
    axes.plot(cells, right)
    if precision := figures["precision"]:
        axes.axhline(100 * precision, color="0.7", linestyle="--")
    if figures["right"] is not None:
        point = 100 * figures["cells"], 100 * figures["right"]
        words = f"No check for {figures['cells']:.0%} of cells and {figures['documents']:.0%} of documents"
        axes.plot(*point, "o", color="black", label=words)
        axes.legend(loc="lower left", frameon=False)
    axes.set(title="Precision against the share accepted", xlabel="Cells accepted, surest first, %", xlim=(0, 100))
    axes.set(ylabel="Right, %", ylim=(min(75, right.min() - 5), 101))


def _save(figure: Figure, file: Path) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format=file.suffix[1:].lower(), dpi=_DPI)
    replace_file(file, picture.getvalue())


def draw_precision(figures: Figures, file: Path) -> None:
    figure = Figure(figsize=(6, 4), layout="constrained")
    _precision(figure.subplots(), figures)
    _save(figure, file)


def draw(reports: dict[str, dict[str, Any]], file: Path) -> None:
    figure = Figure(figsize=_INCHES, layout="constrained")
    honesty, selection = figure.subplots(1, 2)
    selection.set(title="Accuracy against coverage", xlabel="Share of replies kept, surest first", ylim=(0, 1.02))
    honesty.plot([0, 1], [0, 1], color="0.7", linestyle="--")
    for name, report in reports.items():
        score, share, count = (
            np.array([row[key] for row in report["reliability"]]) for key in ("score", "accuracy", "count")
        )
        error = f" (error {report['calibration_error']:.3f})" if "calibration_error" in report else ""
        label = name.replace("$", r"\$") + error
        honesty.errorbar(score, share, _wilson(share, count), marker="o", elinewidth=0.6, label=label)
        if len(reports) == 1 and "acceptance" in report:
            _precision(selection, report["acceptance"])
            continue
        coverage, accuracy, interval = (
            np.array([row[key] for row in report["coverage"]]) for key in ("coverage", "accuracy", "interval")
        )
        selection.plot(coverage, accuracy, marker="o")
        selection.fill_between(coverage, *interval.T, alpha=0.15)
    honesty.set(title="Calibration", xlabel="Score", ylabel="Share right", xlim=(0, 1), ylim=(0, 1.02))
    figure.legend(fontsize="small", loc="outside lower center", ncols=2)
    _save(figure, file)
