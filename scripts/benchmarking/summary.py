"""From raw times to ratios with their spread."""

import statistics
from typing import Any

# For each kind of work: its title, and the engine or case that the others are divided by.
WORK = {
    "question": ("A question on a new paragraph", "Quoth"),
    "read": ("Prefill of 256 tokens", "Quoth"),
    "decode": ("Decoding one token", "Quoth"),
    "again": ("Two questions on 500 tokens", "second"),
    "twenty": ("Questions on 1,000 tokens", "one"),
    "drafting": ("Repeating a passage, with speculation", "on"),
    "fields": ("20 fields of a contract", "Quoth"),
    "start": ("From a new process to its first answer", "Quoth"),
    "first start": ("The same before its weights are kept", "Quoth"),
    "folder": ("`extract` on a folder", "all cores"),
    "paper": ("A question on a paper", "all"),
    "size": ("A question on a large text", "100 KB"),
    "top_p": ("Sampling with top_p from 152,000 tokens", "Quoth"),
    "flat top_p": ("The same, when most of them are in the nucleus", "Quoth"),
    "mask": ("The mask of a GPU's chunk, after 32,000 tokens", "Quoth"),
}


def ratio(times: dict[str, list[float]], name: str, base: str) -> tuple[float, float, float]:
    """The median, the least and the greatest of the rounds' ratios."""
    rounds = [other / own for other, own in zip(times[name], times[base], strict=True)]
    return statistics.median(rounds), min(rounds), max(rounds)


def ratio_text(times: dict[str, list[float]], name: str, base: str) -> str:
    if name == base:
        return f"{1000 * statistics.median(times[name]):,.0f} ms"
    return "{:.2f} ({:.2f} to {:.2f})".format(*ratio(times, name, base))


def as_text(result: dict[str, Any]) -> str:
    lines = [
        f"{result['model']} on {result['cpu']}, {result['threads']} threads: {' '.join(result['instruction_sets'])}"
    ]
    for work, times in result["seconds"].items():
        title, base = WORK[work]
        lines.append(f"{title}: median time, as a multiple of {base!r}")
        lines += (f"  {name:<26}{ratio_text(times, name, base)}" for name in times)
    for key in ("peak_gigabytes", "imports_torch", "load_seconds", "f1", "perplexity", "limits"):
        if key in result:
            lines.append(key.replace("_", " ").capitalize())
            lines += (f"  {name:<26}{value:.2f}" for name, value in result[key].items())
    return "\n".join(lines)
