"""Writes the figures of the README, the manual and the model card from docs/results: python scripts/figures.py"""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarking import pages
from benchmarking.pages import BIG, BLUE, NAMES, ROBERTA, table
from business import load_results as load_business
from learning import load_results as load_training
from matplotlib.figure import Figure
from ocr import RESULTS as OCR_RESULTS
from quality import ROOT, load_results
from review_order import RESULTS as ORDER_RESULTS
from review_order import SCORED_AFTER
from review_speed import RESULTS as SPEED_RESULTS

from quoth.deploying.card import replace_section, write_results
from quoth.evaluation.plot import draw

SETS = {
    "short": "Invented invoices and notes, model-labelled",
    "forms": "Invented forms that lack many fields, model-labelled",
    "clauses": "CUAD clauses, as `passage`",
    "dates": "CUAD agreement dates, as `date`",
    "help": "Invented help pages, model-labelled, as `passage`",
    "reddit": "Reddit posts",
    "searches": "Web searches, left out of the fit",
    "lists": "MultiSpanQA, with `many`",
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
# The measures that are shown for each run, in the manual and in the README.
SHOWN = {
    "short": ("answerable_exact_match", "unanswerable_accuracy", "calibration_error"),
    "forms": ("answerable_exact_match", "unanswerable_accuracy", "calibration_error"),
    "clauses": ("hit", "f1", "calibration_error"),
    "dates": ("right_value",),
    "help": ("hit",),
    "help:meaning": ("hit",),
    "reddit": (*_BLANKS, "f1", "calibration_error"),
    "searches": _BLANKS,
    "lists": ("list_f1",),
    "covidqa": ("f1", "calibration_error"),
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
BUSINESS = {
    "deepform": ("Invoices, as PDFs (DeepForm)", "cells"),
    "sroie": ("Receipts, as photos (SROIE)", "cells"),
    "kleister-nda": ("Agreements, as PDFs (Kleister NDA)", "f1"),
}
BY_FIELD = {"cells": "Cells right, %", "f1": "F1"}
LABELLED = (0, 10, 50)
CARD = ("short", "reddit", "covidqa", "policyqa", "squad2", "xquad.en", "xquad.de", "xquad.es", "xquad.zh")
Report = dict[str, Any]  # of scripts/quality.py
Results = dict[tuple[str, str], Report]


def cell(report: Report | None, key: str) -> str:
    if report is None or key not in report:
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


def _share(run: Report, *keys: str) -> str:
    figure: Any = run
    for key in keys:
        figure = figure[key]
    return "" if figure is None else f"{figure:.0f}"


def _of_supplier(run: Report, kind: str) -> str:
    return f"{run[kind]['cells']:.0f} of {run[kind]['documents']}" if run.get(kind, {}).get("documents") else ""


def business_runs(name: str) -> dict[int, Report]:
    return {count: load_business()[f"{name} {ROBERTA} {count}"] for count in LABELLED}


def business_table() -> str:
    rows = [
        [
            f"{title}, {run['documents']} files" * (not count),
            str(count),
            *(_share(run, key) for key in ("cells", "f1", "whole")),
            *(_of_supplier(run, kind) for kind in ("seen", "unseen")),
            *(_share(run, "accepted", key) for key in ("cells", "right", "documents")),
        ]
        for name, (title, _) in BUSINESS.items()
        for count, run in business_runs(name).items()
    ]
    header = ["Set", "Labelled", "Cells right, %", "F1", "Wholly right, %"]
    header += ["Seen suppliers: cells right, % of files", "Unseen suppliers"]
    return table([*header, "Not doubtful: cells, %", "Right of those, %", "Not doubtful: documents, %"], rows)


def business_time() -> str:
    seconds = business_runs("deepform")[LABELLED[-1]]["seconds"]
    return (
        f"Training on {LABELLED[-1]} invoices takes {seconds['training']:.0f} seconds of CPU. Each later one takes "
        f"{seconds['document']:.1f}, with its share of the start, and with OCR of its logos."
    )


def business_headline() -> str:
    rows = []
    for name, (title, key) in BUSINESS.items():
        runs = business_runs(name)
        share, right = (_share(runs[LABELLED[-1]], "accepted", each) for each in ("cells", "right"))
        accepted = f"{share}% of cells, {right}% of them right" if right else "none"
        rows.append([title, BY_FIELD[key], *(_share(run, key) for run in runs.values()), accepted])
    counts = [f"{count} labelled" if count else "Untrained" for count in LABELLED]
    return table(["Documents", "Measure", *counts, f"Need no check, with {LABELLED[-1]}"], rows)


def rows_and_choices() -> str:
    runs, counts = load_business(), [f"{count} labelled" for count in LABELLED[1:]]
    rows = [runs[f"zugferd {ROBERTA} {count}"] for count in LABELLED[:2]]
    choices = [runs[f"contract-nli {ROBERTA if count else BIG} {count}"] for count in LABELLED]
    of_rows = (f"{each['tables']['lines']['f1']:.0f}" for each in rows)
    return table(
        ["Documents", "Measure", "Untrained", *counts],
        [
            [f"Line items (ZUGFeRD), {rows[0]['documents']} files", "F1 of their cells", *of_rows, ""],
            [
                f"Yes, no or not said (ContractNLI), {choices[0]['documents']} files",
                "Right, %",
                f"{_share(choices[0], 'cells')}, with {NAMES[BIG]}",
                *(_share(each, "cells") for each in choices[1:]),
            ],
        ],
    )


def line_items() -> str:
    run = load_business()["deepform rows"]
    times = [[f"{each['rows']:,}", str(each["pages"]), str(each["seconds"])] for each in run["long"]]
    return (
        f"Untrained, the rows of {run['right']} of {run['documents']} DeepForm invoices add up to the labelled total. "
        f"Of the {run['sure']} with no doubtful amount, {run['sure_right']} do.\n\n"
        + table(["Rows of an invented PDF", "Pages", "Seconds, with reading it"], times)
    )


def review_orders() -> str:
    runs = [(key.split(), run) for key, run in json.loads(ORDER_RESULTS.read_text()).items()]
    names = {"random": "At random", "doubt": "By doubt", "review": "The review's"}
    rows = []
    for name, title in ({name: each for name, (each, _) in BUSINESS.items()} | {"contract-nli": "ContractNLI"}).items():
        for order, words in names.items():
            if own := [run for key, run in runs if key[:2] == [name, order]]:
                means = (f"{fmean(run[key] for run in own):.1f}" for key in ("right", "left", "accepted"))
                rows.append([title * (order == "random"), words, str(len(own) // len(SCORED_AFTER)), *means])
    measured = ["Cells right in other files, %", "In the unchecked of the 60, %", "Accepted in other files, %"]
    return table(["Set", "Order", "Shuffles", *measured], rows)


def review_pace() -> str:
    rows = [
        [
            f"{int(files):,}",
            *(f"{run[key]:g}" for key in ("first", "next", "slow", "longest")),
            f"{run['megabytes']:.0f}",
        ]
        for files, run in json.loads(SPEED_RESULTS.read_text()).items()
    ]
    waits = ["To the next with its answers: median, s", "Waits over 1 s, of 30", "The longest, s"]
    return table(["Files", "From the command to the first page, s", *waits, "Memory at the end, MB"], rows)


def draw_business(file: Path) -> None:
    picture = Figure(figsize=(7, 3.4), layout="constrained")
    axes = picture.subplots()
    for name, (title, key) in BUSINESS.items():
        runs = business_runs(name)
        axes.plot(list(runs), [run[key] for run in runs.values()], marker="o", label=f"{title}: {BY_FIELD[key]}")
    axes.set(xlabel="Labelled documents", xticks=LABELLED, ylim=(50, 100))
    axes.legend(loc="lower right", frameon=False)
    picture.savefig(file, dpi=100)


def ocr_table() -> str:
    names = {"quoth": "Quoth", "rapidocr": "rapidocr's defaults"}
    rows = [
        [names[name], f"{run['f1']:.1f}", f"{run['labels']:.1f}", f"{run['seconds']:.2f}"]
        for name, run in json.loads(OCR_RESULTS.read_text()).items()
    ]
    return table(["Engine", "Word F1", "Labels in the text, %", "Seconds a receipt"], rows)


def headline(results: Results) -> str:
    models = BIG, ROBERTA
    rows = [
        [*titles, f"{counted(results[BIG, name], key)} questions", *(f"{results[m, name][key]:.0f}" for m in models)]
        for name, key, titles in measures(HEADLINE)
    ]
    header = ["Data", "Measure", "On", f"{NAMES[BIG]}, the default", NAMES[ROBERTA]]
    return f"{table(header, rows)}\n\n{pages.headline()}"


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
    axes.plot(list(reports), hits, marker="o", color=BLUE)
    low, high = zip(*(report["intervals"]["hit"] for report in reports.values()), strict=True)
    axes.fill_between(list(reports), low, high, color=BLUE, alpha=0.15, linewidth=0, label="95% interval")
    for count, hit in zip(reports, hits, strict=True):
        axes.annotate(f"{hit:.0f}%", (count, hit), (0, 10), textcoords="offset points", ha="center")
    axes.set(xlabel="Labelled contracts", ylabel="Clauses found, %", xticks=list(reports), ylim=(0, 100))
    axes.set_title(f"{NAMES[ROBERTA]} on other contracts of CUAD", fontsize="medium")
    axes.legend(loc="lower right", frameon=False)
    picture.savefig(file, dpi=100)


def write_text(root: Path) -> None:
    results, training = load_results(), load_training()
    for page, name, content in (
        ("README.md", "figures", headline(results)),
        ("README.md", "business", business_headline()),
        ("docs/figures.md", "business", f"{business_table()}\n\n{business_time()}"),
        ("README.md", "rows", rows_and_choices()),
        ("docs/figures.md", "rows", f"{rows_and_choices()}\n\n{line_items()}"),
        ("docs/figures.md", "order", review_orders()),
        ("docs/figures.md", "pace", review_pace()),
        ("docs/figures.md", "ocr", ocr_table()),
        ("docs/figures.md", "quality", f"{quality_table(results)}\n\n{exact_quotes(results)}"),
        *(("docs/figures.md", name, content) for name, content in pages.sections().items()),
        ("docs/many.md", "cost", pages.cost_table(business_runs("deepform")[LABELLED[-1]]["seconds"]["document"])),
        ("docs/figures.md", "fields", fields_table(by_contracts(training))),
        ("docs/figures.md", "tuning", tuning_facts(training["policyqa"], training["instruction"])),
    ):
        (root / page).write_text(replace_section((root / page).read_text("utf-8"), name, content), "utf-8")
    for name in (name for name in CARD if (BIG, name) in results):
        write_results(root / "model_card.md", results[BIG, name] | {"dataset": SETS[name]})


if __name__ == "__main__":
    write_text(ROOT)
    stored = load_results()
    draw_business(ROOT / "docs/business.png")
    draw({short: stored[model, "reddit"] for model, short in measured(stored).items()}, ROOT / "docs/calibration.png")
    trained = {count: run["plotted"] for count, run in by_contracts(load_training()).items()}
    draw_learning({0: stored[ROBERTA, "more clauses"]} | trained, ROOT / "docs/training.png")
