"""The tables and sentences about speed, from the runs in docs/results."""

import json
import statistics
from pathlib import Path
from typing import Any

from . import starts, summary
from .summary import ratio

BIG, SMALL = "HuggingFaceTB/SmolLM2-1.7B-Instruct", "HuggingFaceTB/SmolLM2-360M-Instruct"
ROBERTA, DISTILBERT = "deepset/roberta-base-squad2", "distilbert/distilbert-base-cased-distilled-squad"
NAMES = {BIG: "SmolLM2-1.7B", ROBERTA: "roberta-base-squad2", SMALL: "SmolLM2-360M", DISTILBERT: "distilbert-squad"}
BLUE = "#1f5f8b"
_CORE_HOUR = 0.05  # dollars: an assumption, which the manual states
_RESULTS = Path(__file__).parents[2] / "docs/results"
_CAUSAL_PEERS = ("plain handler", "fp32 transformers", "CTranslate2", "llama.cpp", "OpenVINO")
_FIGURES = {
    "f1": ("F1", "{:.1f}"),
    "perplexity": ("Perplexity", "{:.2f}"),
    "peak_gigabytes": ("Peak memory", "{:.2f} GB"),
    "load_seconds": ("Loading", "{:.1f} s"),
}
Run = dict[str, Any]  # of scripts/benchmark


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in (header, ["---"] * len(header), *rows))


def load_run(name: str) -> Run:
    return dict(json.loads((_RESULTS / f"{name}.json").read_text()))


def label(run: Run) -> str:
    return NAMES[run["model"]]


def times(run: Run, work: str, name: str, base: str = "Quoth") -> str:
    median = ratio(run["seconds"][work], name, base)[0]
    return f"{median:.1f}" if median >= 1 else f"{median:.2f}"


def _seconds(run: Run, work: str, name: str = "Quoth") -> float:
    return float(statistics.median(run["seconds"][work][name]))


def milliseconds(run: Run, work: str) -> str:
    return f"{1000 * _seconds(run, work):,.0f} ms"


def _best_ratio(runs: list[Run], work: str, peer: str) -> str:
    """A peer that ran in two ways gets the better one."""
    ratios = [times(run, work, name) for run in runs for name in run["seconds"][work] if name.split(",")[0] == peer]
    return min(ratios, key=float, default="")


def _rows(runs: list[Run], works: tuple[str, ...], peers: tuple[str, ...]) -> list[list[str]]:
    """The runs are of one model. Quoth's own figures are the first's."""
    rows = []
    for work in works:
        ratios = (_best_ratio(runs, work, peer) for peer in peers)
        rows.append([summary.WORK[work][0], milliseconds(runs[0], work), *(each and f"{each}x" for each in ratios)])
    for key, (title, form) in _FIGURES.items():
        if known := {name: value for run in reversed(runs) for name, value in run.get(key, {}).items()}:
            rows.append([title, *(form.format(known[name]) if name in known else "" for name in ("Quoth", *peers))])
    return rows


def _peers_table(runs: list[Run], works: tuple[str, ...], peers: tuple[str, ...]) -> str:
    titles = (name.replace("plain", "Plain") for name in peers)
    return table([label(runs[0]), "Quoth", *titles], _rows(runs, works, peers))


def default_model_facts(runs: list[Run], papers: Run) -> str:
    run, peaks = runs[0], (each["peak_gigabytes"]["Quoth, after long texts"] for each in runs)
    peak = max(*papers["peak_gigabytes"].values(), *peaks)
    facts = [
        f"A second question on 500 tokens is {times(run, 'again', 'first', 'second')} times as fast as the first.",
        f"20 questions on 1,000 tokens take {times(run, 'twenty', 'twenty', 'one')} times as long as one.",
        f"Speculation makes a reply that repeats a passage {times(run, 'drafting', 'off', 'on')} times as fast.",
        f"On a paper, reading the ranked windows is {times(papers, 'paper', 'all', 'ranked')} times as fast as all.",
        f"A question on 1 MB takes {times(papers, 'size', '1 MB', '100 KB')} times as long as one on 100 KB.",
        f"After long texts, peak memory is {peak:.2f} GB.",
    ]
    return "\n".join(f"- {fact}" for fact in facts)


def starts_table() -> str:
    runs = {NAMES[ROBERTA]: "starts-encoder", NAMES[BIG]: "starts", "Learnt fields with no reader": "starts-learnt"}
    rows = [
        [
            title,
            *(f"{_seconds(run, work):.1f} s" for work in ("start", "first start")),
            f"{times(run, 'start', starts.OTHER)}x",
            "Yes" if run["imports_torch"]["Quoth"] else "No",
        ]
        for title, run in zip(runs, map(load_run, runs.values()), strict=True)
    ]
    return table(
        [
            "From a new process to an answer",
            "Weights kept",
            "The first time",
            "Version 0.2.0, weights kept",
            "Imports torch",
        ],
        rows,
    )


def folder_facts() -> str:
    run, peaks = load_run("folder"), load_run("folder-memory")["peak_gigabytes"]
    one, both = (_seconds(run, "folder", name) for name in ("one core", "all cores"))
    memory = (f"{peaks[f'{count}, in all']:.2f} GB for {count}" for count in ("1,000", "10,000"))
    return (
        f"`extract` reads {run['documents']} files in {one:.0f} seconds on one core, and in {both:.0f} on two: "
        f"{times(run, 'folder', 'one core', 'all cores')} times the rate. With all its workers, its memory peaks at "
        f"{' and '.join(memory)} files."
    )


def cost_table(pdf_seconds: float) -> str:
    """`pdf_seconds` is the CPU time of one."""
    run = load_run("folder")
    mixed = run["threads"] * _seconds(run, "folder", "all cores") / run["documents"]
    rows = []
    for name, seconds in (("PDFs", pdf_seconds), ("Half PDFs, half photos", mixed)):
        hours = seconds * 10**6 / 3600
        rows.append([name, f"{seconds:.2f}", f"{hours:.0f}", f"{hours / 64:.1f}", f"${hours * _CORE_HOUR:.0f}"])
    header = ["A million", "Seconds of a core for each", "Core-hours", "Hours on 64 cores"]
    return table([*header, f"At ${_CORE_HOUR} a core-hour"], rows)


def sections() -> dict[str, str]:
    big = [load_run("peers-1"), load_run("transformers-1")]
    read, decode = (
        100 * min(ratio(run["seconds"][work], "the limit", "Quoth")[0] for run in big) for work in ("read", "decode")
    )
    return {
        "causal": _peers_table(big, ("question", "read", "decode"), _CAUSAL_PEERS)
        + f"\n\nPrefill runs at {read:.0f}% of what the CPU allows, and decoding at {decode:.0f}%.",
        "encoder": _peers_table([load_run("encoder")], ("question", "fields"), ("fp32 transformers", "ONNX Runtime")),
        "default": default_model_facts(big, load_run("documents")),
        "starts": starts_table(),
        "folder": folder_facts(),
    }


def headline() -> str:
    runs, encoder = [load_run("peers-1"), load_run("transformers-1")], load_run("encoder")
    plain, openvino = (_best_ratio(runs, "question", peer) for peer in ("plain handler", "OpenVINO"))
    return (
        "On 2 cores of a recent CPU, the default model answers about a new paragraph in a median of "
        f"{milliseconds(runs[0], 'question')}, and needs {runs[0]['peak_gigabytes']['Quoth']:.1f} GB.\n"
        f"That is {plain} times as fast as a hand-written bitsandbytes handler, and {openvino} times as fast as "
        f"OpenVINO.\nroberta takes {milliseconds(encoder, 'question')}, and fills 20 fields of a contract "
        f"{times(encoder, 'fields', 'ONNX Runtime')} times as fast as ONNX Runtime reads the same windows."
    )
