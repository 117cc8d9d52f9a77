"""No native code comes from the Hub unasked. Each case has a process of its own, since an import is what fetches it."""

import os
import subprocess
import sys

import pytest
from support.marks import needs_cpu_bitsandbytes
from support.samples import ROOT

pytest.importorskip("kernels")

# bitsandbytes is told that the CPU has AVX512-BF16, and `kernels` notes what it is asked for.
WATCHED = """
import importlib.machinery, sys
import kernels

def get_kernel(name, *_, **__):
    print("fetches", name)
    raise FileNotFoundError(name)

kernels.get_kernel = get_kernel
execute = importlib.machinery.SourceFileLoader.exec_module

def exec_module(loader, module):
    execute(loader, module)
    if module.__name__ == "bitsandbytes.functional":
        module.has_avx512bf16 = lambda: True

importlib.machinery.SourceFileLoader.exec_module = exec_module
"""
TUNE = """
from quoth.model.source import resolve
from quoth.tuning.lora import Tuner
Tuner(resolve(sys.argv[1], {})).save(sys.argv[2])
"""
LOAD = "from quoth import Quoth; Quoth(sys.argv[1], quantization=sys.argv[2], weights_cache=False)"


def output_of(code, *arguments):
    variables = {name: value for name, value in os.environ.items() if name != "USE_HUB_KERNELS"}
    command = [sys.executable, "-c", f"{WATCHED}{code}\nassert sys.modules['kernels'] is kernels", *arguments]
    done = subprocess.run(command, env=variables | {"HF_HUB_OFFLINE": "1"}, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_tuning_and_its_adapter_fetch_nothing(tiny, tmp_path):
    said = output_of(TUNE, tiny(), tmp_path) + output_of(LOAD, tmp_path, "auto")
    assert "fetches" not in said and "kernels" not in said


@needs_cpu_bitsandbytes
def test_nor_does_bitsandbytes_when_it_is_asked_for(tiny):
    assert "fetches" not in output_of(LOAD, tiny(), "bitsandbytes")
