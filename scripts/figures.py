"""Writes the figures of the README, the manual and the model card from docs/results: python scripts/figures.py"""

import json
import statistics
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from benchmarking import summary
from benchmarking.summary import ratio
from learning import load_results as load_training
from matplotlib.figure import Figure
from quality import ROOT, load_results

from quoth.deploying.card import replace_section, write_results
from quoth.evaluation.plot import draw

BIG, SMALL = "HuggingFaceTB/SmolLM2-1.7B-Instruct", "HuggingFaceTB/SmolLM2-360M-Instruct"
ROBERTA, DISTILBERT = "deepset/roberta-base-squad2", "distilbert/distilbert-base-cased-distilled-squad"
NAMES = {BIG: "SmolLM2-1.7B", ROBERTA: "roberta-base-squad2", SMALL: "SmolLM2-360M", DISTILBERT: "distilbert-squad"}
SETS = {
    "short": "Invoices, tables and notes",
    "clauses": "CUAD clauses, as `passage`",
    "more clauses": "CUAD clauses, a larger sample",
    "dates": "CUAD agreement dates, as `date`",
    "help": "Help pages, as `passage`",
    "reddit": "Reddit posts",
    "more posts": "Reddit posts, a larger sample",
    "keywords": "Reddit posts, by keywords",
    "searches": "Web searches, left out of the fit",
    "lists": "MultiSpanQA, with `many`",
    "not lists": "XQuAD, English, with `many`",
    "covidqa": "COVID-QA, whole papers",
    "policyqa": "PolicyQA",
    "squad2": "SQuAD 2.0, 3 articles",
    "xquad.en": "XQuAD, English",
    "xquad.de": "XQuAD, German",
    "xquad.es": "XQuAD, Spanish",
    "xquad.zh": "XQuAD, Chinese",
}
VARIANTS = {
    "meaning": " with an `embedding_model`",
    "fp32": " in float32",
    "all": " with every window read",
    "calibrated": " after `quoth calibrate`",
}
MEASURES = {
    "f1": "F1",
    "answerable_exact_match": "Right where there is an answer, %",
    "false_blanks": "False blanks, %",
    "unanswerable_accuracy": "Blank where there is none, %",
    "hit": "Hit, %",
    "right_value": "Right `value`, %",
    "list_f1": "Exact-match F1",
    "one_span": "One span, %",
    "calibration_error": "Calibration error",
}
_BLANKS = ("false_blanks", "unanswerable_accuracy")
_BLUE = "#1f5f8b"
# The measures that are shown for each run, in the manual and in the README.
SHOWN = {
    "short": ("answerable_exact_match", "unanswerable_accuracy", "calibration_error"),
    "clauses": ("hit", "f1", "calibration_error"),
    "more clauses": ("hit", "f1"),
    "dates": ("right_value",),
    "help": ("hit",),
    "help:meaning": ("hit",),
    "reddit": (*_BLANKS, "f1", "calibration_error"),
    "more posts": _BLANKS,
    "keywords": _BLANKS,
    "searches": _BLANKS,
    "lists": ("list_f1",),
    "not lists": ("one_span",),
    "covidqa": ("f1", "calibration_error"),
    "covidqa:all": ("f1",),
    "covidqa:calibrated": ("calibration_error",),
    "policyqa": ("f1", "calibration_error"),
    "policyqa:calibrated": ("calibration_error",),
    "squad2": ("f1", *_BLANKS, "calibration_error"),
    "xquad.en": ("f1", "calibration_error"),
    **dict.fromkeys(("xquad.en:fp32", "xquad.de", "xquad.es", "xquad.zh"), ("f1",)),
}
HEADLINE = {
    "short": ("answerable_exact_match", "unanswerable_accuracy"),
    "clauses": ("hit",),
    "dates": ("right_value",),
    "reddit": _BLANKS,
    "lists": ("list_f1",),
    **dict.fromkeys(("squad2", "xquad.en"), ("f1",)),
}
LEARNT = {
    "hit": ("Clauses as `passage`: hit, %", "{:.1f}"),
    "f1": ("Clauses as `passage`: F1", "{:.1f}"),
    "f1_with_blanks": ('All clause questions, "no answer" allowed: F1', "{:.1f}"),
    "short_f1": ("Name, parties and agreement date: F1", "{:.1f}"),
    "calibration_error": ("Calibration error, all 41 fields", "{:.3f}"),
    "time_share": ("Time for 41 fields, as a share of the untrained reader's", "{:.1%}"),
}
CARD = ("short", "reddit", "covidqa", "policyqa", "squad2", "xquad.en", "xquad.de", "xquad.es", "xquad.zh")
WORK = {work: summary.WORK[work][0] for work in ("question", "read", "decode")}
PEERS = ("plain handler", "fp32 transformers", "CTranslate2", "llama.cpp", "the limit")
Report = dict[str, Any]  # of scripts/quality.py
Run = dict[str, Any]  # of scripts/benchmark
Results = dict[tuple[str, str], Report]


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in (header, ["---"] * len(header), *rows))


def cell(report: Report | None, key: str) -> str:
    if report is None:
        return ""
    (low, high), digits = report["intervals"][key], 2 if key == "calibration_error" else 1
    return f"{report[key]:.{digits}f} ± {(high - low) / 2:.{digits if digits > 1 else 0}f}"


def counted(report: Report, key: str) -> int:
    every, without = int(report["questions"]), int(report["unanswerable"])
    if key in ("answerable_exact_match", "false_blanks"):
        return every - without
    return without if key == "unanswerable_accuracy" else every


def measures(shown: Mapping[str, tuple[str, ...]]) -> Iterator[tuple[str, str, list[str]]]:
    """For each row of a table: its run, its key in a report, and its first two cells."""
    for run, keys in shown.items():
        name, _, variant = run.partition(":")
        for key in keys:
            yield run, key, [SETS[name] * (key == keys[0] and not variant), MEASURES[key] + VARIANTS.get(variant, "")]


def measured(results: Results) -> dict[str, str]:
    return {model: name for model, name in NAMES.items() if (model, "reddit") in results}


def quality_table(results: Results) -> str:
    rows, models = [], measured(results)
    for run, key, titles in measures({run: keys for run, keys in SHOWN.items() if (ROBERTA, run) in results}):
        reports = [results.get((model, run)) for model in models]
        (count,) = {counted(report, key) for report in reports if report}  # every model gets the same questions
        rows.append([*titles, str(count), *(cell(report, key) for report in reports)])
    return table(["Data", "Measure", "Questions", *models.values()], rows)


def exact_quotes(results: Results) -> str:
    least = min(report["exact_quotes"] for report in results.values())
    return "Every answer was an exact quote." if least == 100 else f"At least {least:.1f}% were exact quotes."


def load_run(name: str) -> Run:
    return dict(json.loads((ROOT / "docs/results" / f"{name}.json").read_text()))


def label(run: Run) -> str:
    return f"{NAMES[run['model']]}, {'VNNI' if 'avx512_vnni' in run['instruction_sets'] else 'AVX2'}"


def times(run: Run, work: str, name: str, base: str = "Quoth") -> str:
    median = ratio(run["seconds"][work], name, base)[0]
    return f"{median:.1f}" if median >= 1 else f"{median:.2f}"


def milliseconds(run: Run, work: str) -> str:
    return f"{1000 * statistics.median(run['seconds'][work]['Quoth']):,.0f} ms"


def speed_table(causal: list[Run], encoders: list[Run]) -> str:
    rows = []
    for run in causal:
        for work, title in WORK.items():
            ratios = (f"{times(run, work, name)}x" if name in run["seconds"][work] else "" for name in PEERS)
            rows.append([label(run) * (work == "question"), title, milliseconds(run, work), *ratios])
        for key, title, form in (("peak_gigabytes", "Peak memory", "{:.2f} GB"), ("load_seconds", "Start", "{:.1f} s")):
            rows.append(["", title, *(form.format(run[key][name]) for name in ("Quoth", *PEERS[:-1])), ""])
    for run in encoders:
        float32 = f"{times(run, 'encoder', 'fp32')}x"
        rows.append([label(run), WORK["question"], milliseconds(run, "encoder"), "", float32, "", "", ""])
    return table(
        ["Model, CPU", "Work", "Quoth", *(name.replace("plain", "Plain") for name in PEERS[:-1]), "Limit"], rows
    )


def default_model_facts(run: Run, papers: Run) -> str:
    perplexity = run["perplexity"]
    peak = max(*papers["peak_gigabytes"].values(), run["peak_gigabytes"]["Quoth, after long texts"])
    facts = [
        f"Perplexity is {perplexity['Quoth']:.2f} in 8-bit, and {perplexity['fp32 transformers']:.2f} in float32.",
        f"A second question on 500 tokens is {times(run, 'again', 'first', 'second')} times as fast as the first.",
        f"20 questions on 1,000 tokens take {times(run, 'twenty', 'twenty', 'one')} times as long as one.",
        f"Speculation makes a reply that repeats a passage {times(run, 'drafting', 'off', 'on')} times as fast.",
        f"On a paper, reading the ranked windows is {times(papers, 'paper', 'all', 'ranked')} times as fast as all.",
        f"A question on 1 MB takes {times(papers, 'size', '1 MB', '100 KB')} times as long as one on 100 KB.",
        f"After long texts, peak memory is {peak:.1f} GB.",
    ]
    return "\n".join(f"- {fact}" for fact in facts)


def steps_table(run: Run) -> str:
    rows = [
        [summary.WORK[work][0], milliseconds(run, work), f"{times(run, work, other)}x for {other}"]
        for work, (_, other) in run["seconds"].items()
    ]
    return table(["Step", "Quoth", "Beside it"], rows)


def headline(results: Results, run: Run) -> str:
    rows = [
        [*titles, *(f"{results[model, name][key]:.0f}" for model in (BIG, ROBERTA))]
        for name, key, titles in measures(HEADLINE)
    ]
    plain, fastest = (times(run, "question", name) for name in ("plain handler", "CTranslate2"))
    return (
        table(["Data", "Measure", f"{NAMES[BIG]}, the default", NAMES[ROBERTA]], rows)
        + f"\n\nBoth got the same questions, in 8-bit. {exact_quotes(results)}\n\n"
        "On 2 cores of a recent CPU, the default model answers about a new paragraph in a median of "
        f"{milliseconds(run, 'question')}, and needs {run['peak_gigabytes']['Quoth']:.1f} GB.\nOn the median question "
        f"it is {plain} times as fast as a hand-written bitsandbytes handler, and {fastest} times as fast as "
        "CTranslate2."
    )


def draw_speed(runs: list[Run], file: Path) -> None:
    picture = Figure(figsize=(10, 2.3 * len(runs)), layout="constrained")
    for row, run in zip(picture.subplots(len(runs), len(WORK), squeeze=False), runs, strict=True):
        for axes, (work, title) in zip(row, WORK.items(), strict=True):
            names = [name for name in run["seconds"][work] if name != "the limit"]
            median, least, most = zip(*(ratio(run["seconds"][work], name, "Quoth") for name in names), strict=True)
            spread = [[abs(a - b) for a, b in zip(median, bound, strict=True)] for bound in (least, most)]
            axes.barh(names, median, xerr=spread, color=[_BLUE if "Quoth" in name else "#b9b4a7" for name in names])
            axes.invert_yaxis()
            axes.set_title(f"{title}\n{label(run)}", fontsize="medium")
    picture.supxlabel("Median time, as a multiple of Quoth's. Lines span the rounds.", fontsize="medium")
    picture.savefig(file, dpi=100)


def by_contracts(training: Mapping[str, Report]) -> dict[int, Report]:
    counts = sorted(int(run.removeprefix("cuad:")) for run in training if run.startswith("cuad:"))
    return {count: training[f"cuad:{count}"] for count in counts}


def training_time(run: Report) -> str:
    return f"{run['minutes']:.1f} minutes on {run['threads']} core{'s' * (run['threads'] > 1)}"


def fields_table(runs: Mapping[int, Report]) -> str:
    rows = [
        [title, *(form.format(run[key]) if key in run else "" for run in runs.values())]
        for key, (title, form) in LEARNT.items()
    ]
    return table(["Labelled contracts", *map(str, runs)], [*rows, ["Training", *map(training_time, runs.values())]])


def tuning_facts(policies: Report, instruction: Report) -> str:
    template, untuned = max(instruction["before"].items(), key=lambda each: each[1])
    policy, xquad = (f"{policies[f'{n}_before']:.1f} to {policies[f'{n}_after']:.1f}" for n in ("policyqa", "xquad"))
    return (
        f"- roberta, on 1,000 labels of PolicyQA, for {training_time(policies)}: F1 on other sites' policies goes from "
        f"{policy}, and on XQuAD from {xquad}.\n"
        f"- SmolLM2-135M with `--template instruction`, on SQuAD 1.1, for {training_time(instruction)}: F1 on XQuAD is "
        f"{instruction['after']:.1f}, against {untuned:.1f} with `{template}`, its best template before. With "
        f"`mode: generate`, {instruction['ended']:.1f}% of its replies end by the end id."
    )


def draw_learning(reports: Mapping[int, Report], file: Path) -> None:
    picture = Figure(figsize=(7, 3.4), layout="constrained")
    axes, hits = picture.subplots(), [report["hit"] for report in reports.values()]
    axes.plot(list(reports), hits, marker="o", color=_BLUE)
    low, high = zip(*(report["intervals"]["hit"] for report in reports.values()), strict=True)
    axes.fill_between(list(reports), low, high, color=_BLUE, alpha=0.15, linewidth=0, label="95% interval")
    for count, hit in zip(reports, hits, strict=True):
        axes.annotate(f"{hit:.0f}%", (count, hit), (0, 10), textcoords="offset points", ha="center")
    axes.set(xlabel="Labelled contracts", ylabel="Clauses found, %", xticks=list(reports), ylim=(0, 100))
    axes.set_title(f"{NAMES[ROBERTA]} on other contracts of CUAD", fontsize="medium")
    axes.legend(loc="lower right", frameon=False)
    picture.savefig(file, dpi=100)


def write_text(root: Path) -> None:
    results, causal = load_results(), [load_run(name) for name in ("peers-1", "peers-2", "avx2-peers")]
    speed = speed_table(causal, [load_run("documents-1"), load_run("avx2-documents")])
    training = load_training()
    for page, name, content in (
        ("README.md", "figures", headline(results, causal[0])),
        ("docs/models.md", "quality", f"{quality_table(results)}\n\n{exact_quotes(results)}"),
        ("docs/speed.md", "speed", speed),
        ("docs/speed.md", "default", default_model_facts(causal[0], load_run("documents-2"))),
        ("docs/speed.md", "steps", steps_table(load_run("steps"))),
        ("docs/training.md", "fields", fields_table(by_contracts(training))),
        ("docs/training.md", "tuning", tuning_facts(training["policyqa"], training["instruction"])),
    ):
        (root / page).write_text(replace_section((root / page).read_text("utf-8"), name, content), "utf-8")
    for name in (name for name in CARD if (BIG, name) in results):
        write_results(root / "model_card.md", results[BIG, name] | {"dataset": SETS[name]})


if __name__ == "__main__":
    write_text(ROOT)
    stored = load_results()
    draw({short: stored[model, "reddit"] for model, short in measured(stored).items()}, ROOT / "docs/calibration.png")
    draw_speed([load_run("peers-1"), load_run("peers-2")], ROOT / "docs/speed.png")
    trained = {count: run["plotted"] for count, run in by_contracts(load_training()).items()}
    draw_learning({0: stored[ROBERTA, "more clauses"]} | trained, ROOT / "docs/training.png")
