"""Quantized weights are kept between starts, and never used unless they are whole and the model's own."""

import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.torch import load_file
from support.samples import LIGHT, ROOT, SMALL, WHO

from quoth import LoadError, Quoth
from quoth.model import stored
from quoth.model.int8 import ObservedLinear
from quoth.model.kernels import KERNELS, fault_of


@pytest.fixture
def start(cache, monkeypatch):
    """Loads a model. Gives its answers and its info, and whether it had to be quantized."""
    rounded, original = [], ObservedLinear.rounded
    monkeypatch.setattr(ObservedLinear, "rounded", lambda *a, **k: rounded.append(1) or original(*a, **k))

    def load(model, **settings):
        rounded.clear()
        loaded = Quoth(model, **settings)
        return (loaded.answers(WHO, LIGHT, top_k=3), loaded.info), bool(rounded)

    return load


@pytest.fixture
def folder(tiny, tmp_path):
    return Path(shutil.copytree(tiny(), tmp_path / "model"))


def kept(cache):
    return sorted(cache.rglob("*.safetensors"))


@pytest.mark.parametrize("architecture", ["llama", "qwen2", "bert", "roberta", "gpt2", "mpt", "bloom", "gemma2"])
def test_a_second_start_quantizes_nothing_and_changes_nothing(tiny, start, cache, architecture):
    uncached, quantized = start(tiny(architecture), weights_cache=False)
    assert quantized and not cache.exists()
    assert [start(tiny(architecture)) for _ in range(2)] == [(uncached, True), (uncached, False)]
    assert any(tensor.dtype == torch.int8 for tensor in load_file(*kept(cache)).values())


def test_each_kernel_gets_weights_that_it_can_run(folder, start, cache):
    for name in (name for name, kernel in KERNELS.items() if fault_of(kernel) is None):
        assert start(folder, kernel=name)[0] == start(folder, kernel=name, weights_cache=False)[0]
    assert len(kept(cache)) == len({kernel.reduce_range for kernel in KERNELS.values() if fault_of(kernel) is None})


@pytest.mark.parametrize(
    "damage",
    [lambda content: b"", lambda content: content[:-1], lambda content: content[:50], lambda content: b"\xff" * 99],
)
def test_a_damaged_copy_is_rebuilt(folder, start, cache, caplog, damage):
    result, _ = start(folder)
    (file,) = kept(cache)
    damaged = damage(file.read_bytes())
    file.unlink()
    file.write_bytes(damaged)
    assert [start(folder), start(folder)] == [(result, True), (result, False)]
    assert "is damaged" in caplog.text


def test_any_changed_byte_is_noticed(folder, start, cache, tmp_path):
    start(folder)
    content = kept(cache)[0].read_bytes()
    with safe_open(kept(cache)[0], "pt") as file:
        key = file.metadata()["key"]

    @settings(max_examples=150)
    @given(st.integers(0, content.index(b"}}")) | st.integers(content.index(b"}}") + 66, len(content) - 1))
    def flip(at):
        (tmp_path / "copy").unlink(missing_ok=True)
        (tmp_path / "copy").write_bytes(content[:at] + bytes([content[at] ^ 0x81 >> at % 2]) + content[at + 1 :])
        with pytest.raises(stored.Unusable):
            stored.Quantized.read(tmp_path / "copy", [key])

    flip()
    assert stored.Quantized.read(kept(cache)[0], [key]).tensors


def one_weight(folder, _monkeypatch):
    file = folder / "model.safetensors"
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.unlink()
    file.write_bytes(content)


def the_config(folder, _monkeypatch):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"rms_norm_eps": 0.1}))


def the_format(_folder, monkeypatch):
    monkeypatch.setattr(stored, "VERSION", stored.VERSION + 1)


@pytest.mark.parametrize("change", [one_weight, the_config, the_format])
def test_a_stale_copy_is_replaced(folder, start, cache, monkeypatch, change):
    start(folder)
    change(folder, monkeypatch)
    assert start(folder) == start(folder, weights_cache=False)
    assert not start(folder)[1] and len(kept(cache)) == 1


def test_a_model_that_has_broken_is_refused_whatever_was_kept(folder, start):
    start(folder)
    (folder / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(LoadError, match="weight files are whole"):
        start(folder)


def test_a_disk_that_takes_nothing_is_no_error(folder, start, cache, monkeypatch):
    expected, _ = start(folder, weights_cache=False)
    cache.write_text("not a folder")  # permissions would not stop root
    assert start(folder) == (expected, True)
    cache.unlink()

    def fill_up(_weights, file, _key):
        file.write_bytes(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(stored.Quantized, "write", fill_up)
    assert start(folder) == (expected, True) and not kept(cache)


def test_the_weights_of_a_deleted_folder_are_cleared_and_a_running_model_goes_on(tiny, folder, start, cache):
    running = Quoth(folder)
    expected = running.answer(WHO, LIGHT)
    (file,) = kept(cache)
    shutil.rmtree(folder)
    start(tiny("qwen2"))
    assert len(kept(cache)) == 1 and not file.exists()
    assert running.answer(WHO, LIGHT) == expected


def test_two_may_start_at_once_and_a_later_start_imports_no_model_code(cache):
    code = (
        f"import sys; from quoth import Quoth; print(Quoth({SMALL!r}).answer({WHO!r}, {LIGHT!r}));"
        "print(sorted({'transformers.modeling_utils', 'accelerate', 'sympy'} & sys.modules.keys()))"
    )
    both = [subprocess.Popen([sys.executable, "-c", code], cwd=ROOT, stdout=subprocess.PIPE, text=True) for _ in "ab"]
    first, second = (process.communicate()[0].splitlines()[0] for process in both)
    later = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert "Answer(" in first and [second, *later.stdout.splitlines()] == [first, first, "[]"], later.stderr
    assert len(kept(cache)) == 1
