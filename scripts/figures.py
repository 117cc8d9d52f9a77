"""Writes the docs' tables and plots, and the model card's results, from docs/results: python scripts/figures.py"""

import json
import re
from pathlib import Path
from typing import Any

from benchmarking.summary import ratio, ratio_text
from matplotlib.figure import Figure
from quality import ROOT, SETS, load_results

from quoth.deploying.card import replace_section, write_results
from quoth.evaluation.plot import draw

BIG, SMALL = "HuggingFaceTB/SmolLM2-1.7B-Instruct", "HuggingFaceTB/SmolLM2-360M-Instruct"
ROBERTA, DISTILBERT = "deepset/roberta-base-squad2", "distilbert/distilbert-base-cased-distilled-squad"
NAMES = {BIG: "SmolLM2-1.7B", SMALL: "SmolLM2-360M", ROBERTA: "roberta-base-squad2", DISTILBERT: "distilbert-squad"}
WORK = {"question": "A question on a new paragraph", "read": "Reading 256 tokens", "decode": "Decoding one token"}
Results = dict[tuple[str, str], dict[str, Any]]


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in (header, ["---"] * len(header), *rows))


def fill(page: str, **sections: str) -> None:
    text = (ROOT / page).read_text()
    for name, content in sections.items():
        text = replace_section(text, name, content)
    (ROOT / page).write_text(text)


def figure(report: dict[str, Any], name: str, digits: int = 1) -> str:
    return "{0:.{3}f} ({1:.{3}f} to {2:.{3}f})".format(report[name], *report["intervals"][name], digits)


def quality_tables(results: Results) -> dict[str, str]:
    main = [
        [
            short,
            name,
            str(report["questions"]),
            figure(report, "f1"),
            *(f"{report[key]:.1f}" for key in ("exact_match", "exact_quotes")),
            f"{report['calibration_error']:.2f}",
        ]
        for model, short in NAMES.items()
        for name in SETS
        if (report := results.get((model, name)))
    ]
    halves = ("answerable_f1", "unanswerable_accuracy")
    none = [
        [
            short,
            f"{100 * report['unanswerable'] / report['questions']:.1f}",
            *(figure(report, key) for key in halves),
            figure(report, "calibration_error", 3),
        ]
        for model, short in NAMES.items()
        if (report := results.get((model, "squad2")))
    ]
    meaning = {"fp32": "float32 in place of 8-bit", "all": "reading every window"}
    others = [
        [
            NAMES[model],
            report["dataset"],
            meaning[variant],
            f"{report['f1']:.1f}",
            f"{results[model, report['dataset']]['f1'] - report['f1']:+.1f}",
        ]
        for (model, run), report in results.items()
        if (variant := run.partition(":")[2]) in meaning
    ]
    refits = [
        [
            NAMES[model],
            report["dataset"],
            f"{report['fitted_on']}, {report['questions']}",
            *(figure(report, key, 2) for key in ("shipped_error", "calibration_error")),
        ]
        for (model, run), report in results.items()
        if run.endswith(":calibrated")
    ]
    return {
        "quality": table(
            ["Model", "Data", "Questions", "F1", "Exact match", "Exact quotes, %", "Calibration error"], main
        ),
        "none": table(
            ["Model", "F1 of always abstaining", "Answerable: F1", "Unanswerable: abstained, %", "Calibration error"],
            none,
        ),
        "variants": table(["Model", "Data", "Variant", "Its F1", "The default's F1 differs by"], others),
        "refits": table(["Model", "Data", "Questions fitted, scored", "Error as shipped", "After the fit"], refits),
    }


def load_runs(pattern: str) -> dict[str, dict[str, Any]]:
    """Which kernel is not the default depends on the model. One name lets those runs share a row."""
    texts = (file.read_text() for file in sorted((ROOT / "docs/results").glob(pattern)))
    runs = (json.loads(re.sub("Quoth, (fbgemm|onednn)", "Quoth, other kernel", text)) for text in texts)
    return {NAMES[run["model"]]: run for run in runs}


def speed_tables(peers: dict[str, dict[str, Any]], texts: dict[str, dict[str, Any]]) -> dict[str, str]:
    runs = list(peers.values())
    times = [
        [title if name == "Quoth" else "", name, *(ratio_text(run["seconds"][work], name, "Quoth") for run in runs)]
        for work, title in WORK.items()
        for name in runs[0]["seconds"][work]
    ]
    gains = {
        "The first question on 500 tokens, over the second": ("again", "first", "second"),
        "20 questions on 1,000 tokens, over one": ("twenty", "twenty", "one"),
        "Repeating a passage without drafting, over with it": ("drafting", "off", "on"),
    }
    reuse = [
        [title, *(ratio_text(run["seconds"][work], *pair) for run in runs)] for title, (work, *pair) in gains.items()
    ]
    units = {
        "peak_gigabytes": "Peak memory, GB",
        "load_seconds": "Start, seconds",
        "perplexity": "Perplexity",
        "limits": "The machine",
    }
    costs = [
        [title if index == 0 else "", name, *(f"{run[key][name]:.2f}" for run in runs)]
        for key, title in units.items()
        for index, name in enumerate(runs[0][key])
    ]
    long = {
        "A question in float32, over 8-bit": ("encoder", "fp32", "Quoth"),
        "A question on a paper: ranked windows, over all": ("paper", "ranked", "all"),
        "A question on 1 MB, over 100 KB": ("size", "1 MB", "100 KB"),
    }
    documents = [
        [title, *(ratio_text(run["seconds"][work], *pair) if work in run["seconds"] else "" for run in texts.values())]
        for title, (work, *pair) in long.items()
    ]
    documents.append(
        [
            "Peak GB after 100 KB, and after 1 MB",
            *("{100 KB:.2f}, {1 MB:.2f}".format_map(run["peak_gigabytes"]) for run in texts.values()),
        ]
    )
    return {
        "peers": table(["Work", "Engine", *peers], times),
        "reuse": table(["Ratio of times", *peers], reuse),
        "costs": table(["", "", *peers], costs),
        "documents": table(["", *texts], documents),
    }


def draw_speed(peers: dict[str, dict[str, Any]], file: Path) -> None:
    picture = Figure(figsize=(10, 2.3 * len(peers)), layout="constrained")
    for row, (model, run) in zip(picture.subplots(len(peers), len(WORK), squeeze=False), peers.items(), strict=True):
        for axes, (work, title) in zip(row, WORK.items(), strict=True):
            names = [name for name in run["seconds"][work] if name != "the limit"]
            mean, least, most = zip(*(ratio(run["seconds"][work], name, "Quoth") for name in names), strict=True)
            spread = [[abs(a - b) for a, b in zip(mean, bound, strict=True)] for bound in (least, most)]
            axes.barh(names, mean, xerr=spread, color=["#1f5f8b" if name == "Quoth" else "#b9b4a7" for name in names])
            axes.invert_yaxis()
            axes.set_title(f"{title}\n{model}", fontsize="medium")
    picture.supxlabel("Time, as a multiple of Quoth's. Shorter is faster; lines span the rounds.", fontsize="medium")
    picture.savefig(file, dpi=100)


def main() -> None:
    results = load_results()
    fill("docs/models.md", **quality_tables(results))
    draw({short: results[model, "squad2"] for model, short in NAMES.items()}, ROOT / "docs/calibration.png")
    for name in SETS:
        write_results(ROOT / "model_card.md", results[BIG, name])
    peers = load_runs("peers-*.json")
    older = speed_tables(load_runs("avx2-peers.json"), load_runs("avx2-documents.json"))
    tables = speed_tables(peers, load_runs("documents-*.json"))
    fill("docs/speed.md", **tables, avx2_peers=older["peers"], avx2_documents=older["documents"])
    draw_speed(peers, ROOT / "docs/speed.png")


if __name__ == "__main__":
    main()
