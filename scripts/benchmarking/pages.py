"""The tables and sentences about speed, from the runs in docs/results."""

import json
import statistics
from pathlib import Path
from typing import Any

from . import summary
from .summary import ratio

BIG, SMALL = "HuggingFaceTB/SmolLM2-1.7B-Instruct", "HuggingFaceTB/SmolLM2-360M-Instruct"
ROBERTA, DISTILBERT = "deepset/roberta-base-squad2", "distilbert/distilbert-base-cased-distilled-squad"
NAMES = {BIG: "SmolLM2-1.7B", ROBERTA: "roberta-base-squad2", SMALL: "SmolLM2-360M", DISTILBERT: "distilbert-squad"}
BLUE = "#1f5f8b"
_RESULTS = Path(__file__).parents[2] / "docs/results"
_CAUSAL_PEERS = ("plain handler", "fp32 transformers", "CTranslate2", "llama.cpp", "OpenVINO", "the limit")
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


def milliseconds(run: Run, work: str) -> str:
    return f"{1000 * statistics.median(run['seconds'][work]['Quoth']):,.0f} ms"


def _best_ratio(runs: list[Run], work: str, peer: str) -> str:
    """A peer that ran in two ways gets the better one."""
    ratios = [times(run, work, name) for run in runs for name in run["seconds"][work] if name.split(",")[0] == peer]
    return min(ratios, key=float, default="")


def _rows(runs: list[Run], works: tuple[str, ...], peers: tuple[str, ...]) -> list[list[str]]:
    """The runs are of one model. Quoth's own figures are the first's."""
    rows = []
    for work in works:
        ratios = (_best_ratio(runs[:1] if peer == "the limit" else runs, work, peer) for peer in peers)
        rows.append([summary.WORK[work][0], milliseconds(runs[0], work), *(each and f"{each}x" for each in ratios)])
    for key, (title, form) in _FIGURES.items():
        if known := {name: value for run in reversed(runs) for name, value in run.get(key, {}).items()}:
            rows.append([title, *(form.format(known[name]) if name in known else "" for name in ("Quoth", *peers))])
    return rows


def _peers_table(runs: list[Run], works: tuple[str, ...], peers: tuple[str, ...]) -> str:
    titles = (name.replace("plain", "Plain").replace("the limit", "Limit") for name in peers)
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


def other_facts(starts: Run, older: Run) -> str:
    kept, first = (statistics.median(starts["seconds"]["start"][f"{which} start"]) for which in ("second", "first"))
    return (
        f"- From a new process, an answer takes {kept:.1f} s with its weights kept, and {first:.1f} s without.\n\n"
        f"On a Skylake without VNNI, ONNX Runtime takes {times(older, 'fields', 'ONNX Runtime')} times as long as "
        "Quoth for the 20 fields."
    )


def sections() -> dict[str, str]:
    big = [load_run("peers-1"), load_run("transformers-1")]
    facts = default_model_facts(big, load_run("documents")), other_facts(load_run("starts"), load_run("encoder-older"))
    return {
        "causal": _peers_table(big, ("question", "read", "decode"), _CAUSAL_PEERS),
        "encoder": _peers_table([load_run("encoder")], ("question", "fields"), ("fp32 transformers", "ONNX Runtime")),
        "default": "\n".join(facts),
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
