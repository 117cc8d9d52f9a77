"""Measures a model on labelled questions: python scripts/quality.py DATA MODEL [RUN...]

DATA is a folder of the public sets, in SQuAD's format. The runs are listed in question_sets.py, and their results go
to docs/results/quality.jsonl. RUN:fp32 is for the unquantized model, RUN:meaning adds an embedding model, RUN:all
reads every window, RUN:calibrated first fits on other articles of that set, and RUN:N only prints the result on N
questions.
"""

import functools
import json
import sys
from pathlib import Path
from typing import Any

from filelock import FileLock
from question_sets import RUNS, contexts, first

from quoth.evaluation.fitting import calibrate
from quoth.evaluation.report import evaluate
from quoth.runtime import Runtime

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "docs/results/quality.jsonl"
VARIANTS = {"fp32": {"quantization": "none"}, "meaning": {"embedding_model": "sentence-transformers/all-MiniLM-L6-v2"}}


def load_results() -> dict[tuple[str, str], dict[str, Any]]:
    lines = RESULTS.read_text().splitlines() if RESULTS.exists() else []
    return {(report["model"], report["run"]): report for report in map(json.loads, lines)}


def load(data: Path, model: str, name: str, variant: str) -> Runtime:
    if variant != "calibrated":
        return _runtime(model, variant if variant in VARIANTS else "")
    examples = first([group[:20] for group in contexts(data, name, tuning=True)], 300)
    return Runtime(model, {"calibration": calibrate(_runtime(model, ""), examples).to_dict()})


@functools.lru_cache(1)
def _runtime(model: str, variant: str) -> Runtime:
    return Runtime(model, VARIANTS.get(variant, {}))


def measure(data: Path, model: str, runs: list[str]) -> None:
    for run in runs:
        name, _, variant = run.partition(":")
        questions, count, parameters = RUNS[name]
        examples = questions(data, int(variant) if variant.isdigit() else count)
        reading = {"max_windows": "all"} if variant == "all" else {}
        report = evaluate(load(data, model, name, variant), name, examples, parameters | reading)
        # Time belongs to scripts/benchmark, which has the machine to itself.
        del report["seconds_per_question"], report["intervals"]["seconds_per_question"]
        print(model, run, {key: value for key, value in report.items() if isinstance(value, int | float)}, flush=True)
        if not variant.isdigit():
            with FileLock(ROOT / ".results.lock"):
                results = load_results() | {(model, run): {"run": run, **report}}
                RESULTS.write_text("".join(json.dumps(results[key]) + "\n" for key in sorted(results)))


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    measure(Path(sys.argv[1]), sys.argv[2], sys.argv[3:] or list(RUNS))
