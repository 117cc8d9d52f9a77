"""Drawing calibration, and accuracy against coverage."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

_Z = 1.96


def _wilson(share: np.ndarray, count: np.ndarray) -> np.ndarray:
    """How far the 95% interval of a share reaches below it and above it."""
    middle = (share + _Z**2 / (2 * count)) / (1 + _Z**2 / count)
    half = _Z * np.sqrt(share * (1 - share) / count + _Z**2 / (4 * count**2)) / (1 + _Z**2 / count)
    return np.maximum(0, np.array([share - (middle - half), middle + half - share]))


def draw(reports: dict[str, dict[str, Any]], file: Path) -> None:
    figure = Figure(figsize=(9, 4.4), layout="constrained")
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
    figure.savefig(file, dpi=110)
