"""`scripts/gpu-check`, as it runs without a GPU."""

import json
import os
import subprocess
import sys

from support.samples import ROOT


def test_it_takes_its_steps_on_the_cpu_and_says_so(tiny, tmp_path):
    models = ["mpt", tiny("bert"), "./gone"]
    command = [sys.executable, ROOT / "scripts/gpu-check", *models, "--out", tmp_path / "out.json"]
    variables = os.environ | {"CUDA_VISIBLE_DEVICES": "", "HF_HUB_OFFLINE": "1"}
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    result = json.loads((tmp_path / "out.json").read_text())
    assert "no GPU" in result["device"] and "10 checks passed, 1 failed" in done.stdout, done.stderr
    assert done.returncode == 1 and "does not exist" in result["rows"][-1]["fault"]
    assert {"on two GPUs", "tuned in float16"} < {row.get("weights") for row in result["rows"]}
    first = result["rows"][0]
    assert first["precision"] == "int8" and min(*first["question_ms"], *first["token_ms"]) > 0


def test_it_takes_only_the_steps_that_are_named(tmp_path):
    only = ["--only", "tuned in float16", "--only", "unquantized", "--no-timing"]
    command = [sys.executable, ROOT / "scripts/gpu-check", "roberta", *only, "--out", tmp_path / "out.json"]
    subprocess.run(command, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}, check=True)
    rows = json.loads((tmp_path / "out.json").read_text())["rows"]
    assert [row["weights"] for row in rows] == ["unquantized", "tuned in float16"]
