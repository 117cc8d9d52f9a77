"""What long texts cost."""

import functools
from collections import defaultdict
from typing import Any

from quoth.evaluation.data import Example

from .engines import Ours, Seconds, Setup
from .workers import Worker


def compare(model: str, threads: int, examples: list[Example], papers: list[Example]) -> dict[str, Any]:
    setup = Setup(model, threads)
    seconds: Seconds = defaultdict(lambda: defaultdict(list))
    ours = Worker(functools.partial(Ours, setup))
    ours.time("answer", papers[0].question, papers[0].context[:5000])  # warms it up
    for example in papers:
        for name, windows in (("ranked", None), ("all", "all")):
            seconds["paper"][name].append(
                ours.time("answer_each", [example.question], example.context, max_windows=windows)
            )
    peaks = {"before": ours.get("peak")}
    for name, size in (("100 KB", 10**5), ("1 MB", 10**6)):
        for example in examples[:3]:
            text = "".join(paper.context for paper in papers)
            text = example.context + (text * (size // len(text) + 1))[:size]
            seconds["size"][name].append(ours.time("answer", example.question, text))
        peaks[name] = ours.get("peak")
    ours.close()
    return {"seconds": seconds, "peak_gigabytes": peaks}
