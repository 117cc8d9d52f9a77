"""The files in a folder that may be a user's documents."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

REVIEW_LABELS = "labels.sqlite"  # it marks a review's own folder, whose model has a card and a plot
_HIDDEN = (".", "~$")  # the second is Office's lock


def files_in(folder: Path, on_error: Callable[[OSError], None] | None = None) -> Iterator[Path]:
    """One at a time, in no order. Links to folders are not followed."""
    for top, folders, names in os.walk(folder, onerror=on_error):
        folders[:] = (e for e in folders if not (e.startswith(_HIDDEN) or os.path.isfile(Path(top, e, REVIEW_LABELS))))
        yield from (Path(top, name) for name in names if not name.startswith(_HIDDEN))
