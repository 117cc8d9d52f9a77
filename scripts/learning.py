"""Measures `quoth train`: python scripts/learning.py DATA FOLDER RUN...

DATA is a folder of the public sets. RUN is cuad:N (contracts), policyqa or instruction. Each trains with the command
into FOLDER, unless that is done, and is scored on other documents. The results go to docs/results/training.json.
"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from question_sets import AGREEMENT_DATE, EFFECTIVE_DATE, RUNS, SHORT_FIELDS, contexts

from quoth.evaluation.data import Example, load_examples, sample
from quoth.evaluation.report import evaluate, summarize
from quoth.evaluation.trials import run_trials
from quoth.options import AnswerOptions
from quoth.runtime import Runtime

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "docs/results/training.json"
ROBERTA, CAUSAL = "deepset/roberta-base-squad2", "HuggingFaceTB/SmolLM2-135M-Instruct"
_SHORT = (*SHORT_FIELDS, AGREEMENT_DATE, EFFECTIVE_DATE)
_READ_CONTRACTS, _TIMED_CONTRACTS, _POLICY_QUESTIONS = 60, 3, 500
Figures = dict[str, Any]


def train(folder: Path, labels: list[Example] | Path, model: str, *flags: str) -> Figures:
    record = folder.with_name(f"{folder.name}.json")
    if not record.exists():
        file = labels if isinstance(labels, Path) else folder.with_name(f"{folder.name}.jsonl")
        if not isinstance(labels, Path):
            file.write_text("".join(json.dumps(_as_line(example)) + "\n" for example in labels))
        began = time.monotonic()
        command = [sys.executable, "-m", "quoth", "train", str(file), "--model", model, "--out", str(folder), *flags]
        subprocess.run(command, check=True)
        record.write_text(json.dumps({"minutes": (time.monotonic() - began) / 60, "threads": torch.get_num_threads()}))
    return dict(json.loads(record.read_text()))


def _as_line(example: Example) -> Figures:
    answers = {"text": example.answers, "answer_start": [start for start, _ in example.places]}
    return {"title": example.article, "context": example.context, "question": example.question, "answers": answers}


def _seconds(runtime: Runtime, contract: list[Example]) -> float:
    fields = {
        e.question: {"question": e.question, "type": "text" if e.question in _SHORT else "passage"} for e in contract
    }
    began, questions = time.perf_counter(), runtime.parser.named_questions(fields, {}).values()
    runtime.outcomes(runtime.parser.answer(questions, contract[0].context, None, {}))
    return time.perf_counter() - began


def _reported(data: Path, run: str) -> list[Example]:
    """The questions on which scripts/quality.py measures untrained models."""
    questions, count, _ = RUNS[run]
    return questions(data, count)


def cuad(data: Path, folder: Path, count: str) -> Figures:
    labels = [example for group in contexts(data, "cuad", tuning=True)[: int(count)] for example in group]
    figures, runtime = train(folder, labels, ROBERTA), Runtime(folder, {})
    held_out, blanks = contexts(data, "cuad", tuning=False), {"handle_impossible_answer": True}
    clauses = [example for group in held_out for example in group if example.question not in _SHORT]
    found = evaluate(runtime, "", [example for example in clauses if example.answers], {"type": "passage"})
    trials = run_trials(runtime, clauses, {"type": "passage"} | blanks)
    figures |= {"contracts": len(held_out), "questions": found["questions"], "hit": found["hit"], "f1": found["f1"]}
    figures["f1_with_blanks"] = summarize(trials, AnswerOptions())["f1"]
    drawn = evaluate(runtime, "", _reported(data, "more clauses"), {"type": "passage"})
    figures["plotted"] = {"hit": drawn["hit"], "intervals": {"hit": drawn["intervals"]["hit"]}}
    if int(count) in (10, 50):
        short = [example for group in held_out[:_READ_CONTRACTS] for example in group if example.question in _SHORT]
        read = run_trials(runtime, short, blanks)
        named = [trial for trial in read if trial.example.question != EFFECTIVE_DATE]
        same = {trial.example.context for trial in read}
        every = [*read, *(trial for trial in trials if trial.example.context in same)]
        figures["short_f1"] = summarize(named, AnswerOptions())["f1"]
        figures["calibration_error"] = summarize(every, AnswerOptions())["calibration_error"]
    if int(count) == 50:
        ratios = [_seconds(runtime, each) / _seconds(runtime.untrained(), each) for each in held_out[:_TIMED_CONTRACTS]]
        figures["time_share"] = statistics.median(ratios)
    return figures


def policyqa(data: Path, folder: Path) -> Figures:
    figures = train(folder, sample(load_examples(data / "policyqa.train.json"), 1000, 0), ROBERTA, "--tune")
    policies = sample(load_examples(data / "policyqa.json"), _POLICY_QUESTIONS, 0)
    sets = {"policyqa": policies, "xquad": _reported(data, "xquad.en")}
    for when, runtime in (("after", Runtime(folder, {})), ("before", Runtime(ROBERTA, {}))):
        figures |= {f"{name}_{when}": evaluate(runtime, "", examples, {})["f1"] for name, examples in sets.items()}
    return figures


def instruction(data: Path, folder: Path) -> Figures:
    flags = ("--tune", "--template", "instruction", "--minutes", "45")
    figures, examples = train(folder, data / "squad1.train.json", CAUSAL, *flags), _reported(data, "xquad.en")
    tuned, untuned = Runtime(folder, {}), Runtime(CAUSAL, {})
    figures["after"] = evaluate(tuned, "", examples, {})["f1"]
    written = (trial.answers[0] for trial in run_trials(tuned, examples, {"mode": "generate"}))
    figures["ended"] = 100 * statistics.fmean(answer.finish_reason == "eos_token" for answer in written)
    templates = ("examples", "chat", "plain", "instruction")
    return figures | {
        "before": {t: evaluate(untuned.with_settings(template=t), "", examples, {})["f1"] for t in templates}
    }


def load_results() -> dict[str, Figures]:
    return dict(json.loads(RESULTS.read_text())) if RESULTS.exists() else {}


def measure(data: Path, folder: Path, run: str) -> None:
    name, *arguments = run.split(":")
    runs: dict[str, Any] = {"cuad": cuad, "policyqa": policyqa, "instruction": instruction}
    folder.mkdir(exist_ok=True)
    figures = runs[name](data, folder / run.replace(":", "-"), *arguments)
    print(run, figures, flush=True)
    with FileLock(ROOT / ".results.lock"):
        RESULTS.write_text(json.dumps(load_results() | {run: figures}, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    for each in sys.argv[3:]:
        measure(Path(sys.argv[1]), Path(sys.argv[2]), each)
