"""A model that was loaded with several threads answers in a forked child. Each case has a process of its own."""

import os
import subprocess
import sys

import pytest
from support.samples import ROOT

from quoth.model.kernels import KERNELS, fault_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, multiprocessing does not fork")

PRELUDE = """
import multiprocessing, sys, threading
import torch
from quoth import Quoth
from quoth.model import forking

def ask(model, number):
    answer = model.answer("Who designed it?", f"{number} " + "It was designed by Mara Ellison. " * 20)
    return answer.answer, round(answer.score, 3), torch.get_num_threads()

def in_a_child(work):
    receiver, sender = multiprocessing.Pipe(False)
    multiprocessing.get_context("fork").Process(target=lambda: sender.send(work()), daemon=True).start()
    sender.close()
    assert receiver.poll(120), "the child hangs"
    return receiver.recv()
"""


def run(code, *arguments):
    variables = os.environ | {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    command = [sys.executable, "-c", PRELUDE + code, *arguments]
    done = subprocess.run(command, env=variables, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


EACH_KERNEL = """
for folder in sys.argv[1:3]:
    for settings in [{"quantization": "none"}, *({"kernel": name} for name in sys.argv[3:])]:
        model = Quoth(folder, threads=2, **settings)
        ask(model, 0)
        assert in_a_child(lambda: ask(model, 1))[:2] == ask(model, 1)[:2], settings
        assert torch.get_num_threads() == 2
"""


def test_each_kernel_answers_in_the_child_and_then_in_the_parent(tiny):
    run(EACH_KERNEL, tiny(), tiny("roberta"), *(name for name, kernel in KERNELS.items() if not fault_of(kernel)))


OLD_OPENMP = """
forking._pause_openmp = lambda: None
model = Quoth(sys.argv[1], threads=2)
ask(model, 0)
assert in_a_child(lambda: ask(model, 1)) == (*ask(model, 1)[:2], 1)
assert in_a_child(lambda: ask(Quoth(sys.argv[1], threads=2), 1))[2] == 1
"""


def test_where_openmp_cannot_end_its_pool_the_child_has_one_thread(tiny):
    run(OLD_OPENMP, tiny())


DURING_A_PASS = """
import os
model, running, forks = Quoth(sys.argv[1], threads=2), threading.Event(), threading.Event()
runner = model._runtime.engine.runner
run = runner.run
runner.run = lambda requests: (running.set(), forks.wait(), run(requests))[-1]
os.register_at_fork(before=forks.set)
threading.Thread(target=ask, args=(model, 0)).start()
running.wait()
assert in_a_child(lambda: ask(model, 1))[:2] == ask(model, 1)[:2]
"""


def test_a_fork_while_another_thread_is_in_a_pass(tiny):
    run(DURING_A_PASS, tiny())
