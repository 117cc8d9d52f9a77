"""Finding on this machine what would go wrong on the platform."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from . import sizing, smoke
from .findings import Finding
from .hardware import Hardware
from .requirements import check_requirements


def _run_probe(folder: Path, hardware: Hardware) -> dict[str, Any]:
    """The platform has none of this machine's QUOTH_* variables, and another working directory."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("QUOTH_")}
    environment |= {"CUDA_VISIBLE_DEVICES": ""} if hardware.accelerator == "cpu" else {}
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.json")
        command = [sys.executable, "-B", "-P", str(Path(__file__).with_name("probe.py")), str(folder), str(report)]
        requests = json.dumps(list(smoke.REQUESTS.values()))
        done = subprocess.run(command, input=requests, cwd=scratch, env=environment, capture_output=True, text=True)
        if report.exists():
            return dict(json.loads(report.read_text()))
    cause = "it was killed, most likely for lack of memory" if done.returncode == -9 else done.stderr[-500:]
    return {"failure": f"The process ended with status {done.returncode}: {cause}"}


def _quirks(quirks: dict[str, Any], info: dict[str, Any]) -> Iterator[Finding]:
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
    if quirks.get("fallback"):
        yield Finding(info["parity"], "For speed, use a model of a family that the manual lists.", fatal=False)
    if quirks.get("uncalibrated"):
        template = f" with the {info['template']} template" if info["template"] else ""
        yield Finding(
            f"Scores are not calibrated for this model{template}: a right answer can score near 0, and be taken for "
            f'"no answer". (Calibration: {info["calibration"]}.)',
            "Run `quoth calibrate` on labelled questions, before you rely on `score` or `min_score`.",
            fatal=False,
        )


def check_folder(
    folder: Path, hardware: Hardware, *, own_image: bool = False, show: Callable[[str], None] = print
) -> tuple[list[Finding], dict[str, Any]]:
    """The findings, and the handler's `info` if it loaded."""
    folder = folder.resolve()
    if missing := [name for name in ("handler.py", "requirements.txt") if not (folder / name).is_file()]:
        return [Finding(f"{folder} has no {missing[0]}.", "Make the folder with `quoth bundle`.")], {}
    report = _run_probe(folder, hardware)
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
    findings += _quirks(report["quirks"], info)
    on_gpu = hardware.accelerator == "gpu"
    findings += sizing.on_a_gpu(folder, report, hardware) if on_gpu else sizing.on_a_cpu(report, hardware)
    show("Loaded {model}: {precision} on {device}, {weight_bytes:,} bytes of weights.".format_map(info))
    if "parity" in info and not report["quirks"]["fallback"]:
        show(info["parity"])
    smoke.show_samples(report["replies"], show)
    return [*findings, *smoke.findings_in(report["replies"])], info
