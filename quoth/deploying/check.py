"""Finding on this machine what would go wrong on the platform."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import smoke
from .findings import Finding
from .hardware import Hardware
from .requirements import check_requirements

# Beyond what the smoke requests take: the cache of read texts, and the working memory of a long one.
_CPU_HEADROOM, _GPU_HEADROOM, _GPU_FACTOR = 0.8, 2.0, 1.1


def _run_probe(folder: Path) -> dict[str, Any]:
    """The platform has none of this machine's QUOTH_* variables, and another working directory."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("QUOTH_")}
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.json")
        command = [sys.executable, "-B", "-P", str(Path(__file__).with_name("probe.py")), str(folder), str(report)]
        requests = json.dumps(list(smoke.REQUESTS.values()))
        done = subprocess.run(command, input=requests, cwd=scratch, env=environment, capture_output=True, text=True)
        if report.exists():
            return dict(json.loads(report.read_text()))
    cause = "it was killed, most likely for lack of memory" if done.returncode == -9 else done.stderr[-500:]
    return {"failure": f"The process ended with status {done.returncode}: {cause}"}


def _quirks(quirks: dict[str, Any]) -> Iterator[Finding]:
    if closer := quirks.get("unlisted_turn_end"):
        yield Finding(
            f"The model's end ids miss {closer}, its chat template's end of turn. Quoth stops there all the same, "
            "but anything else that loads this model would write on.",
            f"Add the id of {closer} to `eos_token_id` in generation_config.json.",
            fatal=False,
        )
    if quirks.get("doubled_bos"):
        yield Finding(
            "The template writes a BOS, and the tokenizer adds one: a doubled BOS. Quoth keeps one, but a "
            "fine-tune that was trained on two may answer worse.",
            "Take the BOS out of the template, or tokenize its output with add_special_tokens=False when you train.",
            fatal=False,
        )


def _memory(report: dict[str, Any], hardware: Hardware) -> Iterator[Finding]:
    weights = report["info"]["weight_bytes"] / 1e9
    if hardware.accelerator == "gpu":
        needed = weights * _GPU_FACTOR + _GPU_HEADROOM
    else:
        needed = max(weights, report["peak_bytes"] / 1e9) + _CPU_HEADROOM
    if hardware.gigabytes is None:
        problem = f"The model needs about {needed:.1f} GB, and the memory of {hardware} is not known."
        yield Finding(problem, "Give `memory_gb` in the endpoint's settings.", fatal=False)
    elif needed > hardware.gigabytes:
        problem = f"The model needs about {needed:.1f} GB of memory, and {hardware} has {hardware.gigabytes:g} GB."
        yield Finding(problem, "Choose a larger `instance_size` in the endpoint's settings, or a smaller model.")


def check_folder(folder: Path, hardware: Hardware, *, own_image: bool = False) -> tuple[list[Finding], dict[str, Any]]:
    """The findings, and the handler's `info` if it loaded."""
    folder = folder.resolve()
    if missing := [name for name in ("handler.py", "requirements.txt") if not (folder / name).is_file()]:
        return [Finding(f"{folder} has no {missing[0]}.", "Make the folder with `quoth bundle`.")], {}
    report = _run_probe(folder)
    info = report.get("info", {})
    needed = [*["peft"] * bool(info.get("base_model")), *["gguf"] * bool(info.get("gguf_file"))]
    needed += ["bitsandbytes"] * (hardware.accelerator == "gpu")
    requirements = (folder / "requirements.txt").read_text("utf-8-sig", errors="replace")
    findings = [] if own_image else list(check_requirements(requirements, needed))
    if "failure" in report:
        return [
            *findings,
            Finding(f"The handler does not start. {report['failure']}", "Follow that message, and check again."),
        ], {}
    if not report["own_package"]:
        findings.append(Finding(f"{folder} has no `quoth` package of its own.", "Run `quoth bundle` again."))
    for source in filter(None, (info["model"], info["base_model"], info["tokenizer"], info.get("embedding_model"))):
        if Path(source).is_absolute() and not Path(source).resolve().is_relative_to(folder):
            problem = f"It loads {source}, which is outside the folder, and will not be on the endpoint."
            findings.append(
                Finding(problem, "Run `quoth bundle`, which copies a local model, its base and its tokenizer.")
            )
    return [*findings, *_quirks(report["quirks"]), *_memory(report, hardware), *smoke.judge(report["replies"])], info
