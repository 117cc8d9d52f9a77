"""`extract` with real worker processes, and on a real Ray cluster of two nodes."""

import contextlib
import functools
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.command import quoth
from support.samples import LIGHT, ROOT, WHO
from support.servers import free_port, wait_for
from support.sheets import rows_of, write_fields

from quoth import machine
from quoth.batch import ordering
from quoth.batch.local import WORKING_BYTES, workers_that_fit
from quoth.batch.worker import Footprint

GB, FILES = 10**9, 12
# A reader that stops at a file with a line of its own, for as long as that line's file is there.
HOOK = """
import os, pathlib, time
from quoth.runtime import Runtime

def outcomes(self, request, plain=Runtime.outcomes):
    if len(lines := request.documents[0].text.splitlines()) > 1 and (gate := pathlib.Path(lines[1])).exists():
        with gate.open("a") as stream:
            stream.write(f"{os.getpid()}\\n")
        while gate.exists():
            time.sleep(0.05)
    return plain(self, request)

Runtime.outcomes = outcomes
"""


@pytest.fixture
def job(tiny, tmp_path):
    """The command's arguments but for `--out`. One file is damaged, and one waits at the gate."""
    Path("docs").mkdir()
    for number in range(FILES):
        Path(f"docs/{number:02}.txt").write_text(f"{number}. {LIGHT}" + f"\n{tmp_path / 'gate'}" * (number == 5))
    Path("docs/03.pdf").write_bytes(b"%PDF-1.4 cut off")
    write_fields(**{WHO: "text", "When?": "date"})
    return ["extract", "docs", "--fields", "f.json", "--model", str(tiny("roberta"))]


@pytest.fixture
def gated(tmp_path):
    """The environment of processes whose workers stop at the gate."""
    Path("hook").mkdir()
    Path("hook/gated.py").write_text(HOOK)
    Path("hook/sitecustomize.py").write_text("import sys\nif '--multiprocessing-fork' in sys.orig_argv: import gated")
    Path("gate").touch()
    return os.environ | {"PYTHONPATH": f"{tmp_path / 'hook'}{os.pathsep}{ROOT}"}


@contextlib.contextmanager
def running(arguments, environment):
    command = [sys.executable, "-m", "quoth", *arguments]
    heed = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background job ignores it
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        try:
            yield process
        finally:
            process.kill()


def at_the_gate(count=1):
    wait_for(lambda: len(Path("gate").read_text().splitlines()) >= count, 300)
    return psutil.Process(int(Path("gate").read_text().split()[count - 1]))


def is_gone(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_worker_that_dies_costs_one_file_and_a_rerun_gives_the_rows_of_one_process(job, gated):
    with running([*job, "--out", "s.csv", "--workers", "2"], gated) as process:
        at_the_gate().kill()
        said = process.communicate(timeout=300)[1]
    assert process.returncode == 1 and "05.txt was not read: its worker died" in said and "13/13" in said
    assert [row["file"] for row in rows_of("s.csv") if not row[f"{WHO}_score"]] == ["docs/03.pdf", "docs/05.txt"]
    assert "2 of them read now, 1 errors" in quoth(*job, "--out", "s.csv").err
    assert quoth(*job, "--out", "alone.csv").code == 1
    assert Path("s.csv").read_bytes() == Path("alone.csv").read_bytes()


def test_ctrl_c_keeps_what_was_read_and_leaves_no_process(job, gated):
    Path("q.txt").write_text(WHO)
    job = [*job[:2], "--questions", "q.txt", *job[4:]]
    with running([*job, "--out", "r.jsonl", "--workers", "1"], gated) as process:
        at_the_gate()
        wait_for(lambda: Path("r.jsonl").exists() and Path("r.jsonl").read_text(), 60)
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=300)[1] and process.returncode == 130
    wait_for(lambda: all(map(is_gone, family)), 60)
    assert 1 <= len(rows_of("r.jsonl")) <= 6
    quoth(*job, "--out", "r.jsonl")
    quoth(*job, "--out", "alone.jsonl")
    assert sorted(map(str, rows_of("r.jsonl"))) == sorted(map(str, rows_of("alone.jsonl")))


def test_many_files_go_to_workers_unasked_and_a_broken_model_fails_the_command(job, monkeypatch):
    monkeypatch.setattr("quoth.cli.extract._FEW_FILES", 3)
    monkeypatch.setattr("quoth.batch.asking.Asker.ask", lambda *_: pytest.fail("It was read in this process."))
    Path("empty").mkdir()
    Path("empty/config.json").write_text("{}")
    done = quoth(*job[:-1], "empty", "--out", "s.csv")
    assert done.code == 1 and "has no weights" in done.err and not rows_of("s.csv")


@pytest.mark.parametrize(
    ("free", "on_gpu", "expected"),
    [(100 * GB, False, 8), (100 * GB, True, 1), (0, False, 1), (2 * GB + 3 * WORKING_BYTES + 2 * GB, False, 3)],
)
def test_workers_stay_within_the_memory_and_count_mapped_weights_once(free, on_gpu, expected):
    assert workers_that_fit(8, Footprint(own_bytes=GB, shared_bytes=2 * GB, is_on_gpu=on_gpu), free) == expected


@pytest.mark.parametrize(
    ("folder", "limit", "taken"), [("", "memory.max", "anon"), ("memory", "memory.limit_in_bytes", "total_rss")]
)
def test_a_containers_limit_bounds_the_free_memory(tmp_path, folder, limit, taken):
    (tmp_path / folder).mkdir(exist_ok=True)
    (tmp_path / folder / "memory.stat").write_text(f"file 900\n{taken} 300\n")
    (tmp_path / folder / limit).write_text("1000\n")
    assert machine.free_memory(tmp_path) == 700
    (tmp_path / folder / limit).write_text("max\n")
    assert machine.free_memory(tmp_path) > 10**6


@given(st.permutations(range(12)), st.integers(0, 12), st.integers(1, 12))
def test_results_are_taken_in_order_and_none_is_lost(order, stop, most):
    def done():
        for count, number in enumerate(order[:stop]):
            assert count - len(taken) <= most
            yield number, number
        raise KeyboardInterrupt

    taken = []
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ordering, "_MOST_HELD", most)
        ordering.take_in_order(done(), taken.append)
    assert (taken if most == 12 else sorted(taken)) == sorted(order[:stop])


@pytest.mark.parametrize(
    ("address", "words"), [("ray://127.0.0.1:10001", "HOST:PORT"), ("head", "HOST:PORT"), (None, "nothing answers")]
)
def test_a_wrong_address_is_refused_at_once(job, address, words):
    done = quoth(*job, "--out", "s.csv", "--ray", address or f"127.0.0.1:{free_port()}")
    assert done.code == 1 and words in done.err and not Path("s.csv").exists()


@pytest.fixture
def cluster(gated, monkeypatch):
    """Two nodes with one core each."""
    from ray.cluster_utils import Cluster

    monkeypatch.setenv("PYTHONPATH", gated["PYTHONPATH"])
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps Ray on loopback
    monkeypatch.setenv("RAY_health_check_failure_threshold", "2")  # so that a lost node is soon missed
    monkeypatch.setenv("RAY_health_check_period_ms", "1000")
    node = {"num_cpus": 1, "object_store_memory": 10**8, "node_ip_address": "127.0.0.1", "memory": 4 * GB}
    on_sigterm, made = signal.getsignal(signal.SIGTERM), Cluster(shutdown_at_exit=False)
    try:
        made.add_node(**node, include_dashboard=False)
        made.add_node(**node)
        yield made
    finally:
        made.shutdown()
        signal.signal(signal.SIGTERM, on_sigterm)


def test_a_lost_node_costs_nothing_and_a_file_that_kills_its_worker_costs_itself(job, cluster, tmp_path):
    for name in ("00", "01", "02", "04", *(f"{number:02}" for number in range(6, FILES))):
        Path(f"docs/{name}.txt").write_text(f"{name}. {LIGHT}\n{tmp_path / 'both'}")
    Path("both").touch()
    (second,) = cluster.worker_nodes
    raylet = psutil.Process(second.all_processes["raylet"][0].process.pid)
    with running([*job, "--out", "s.csv", "--ray", cluster.address], os.environ) as process:
        wait_for(lambda: {*Path("both").read_text().split()} & {str(e.pid) for e in raylet.children(recursive=True)})
        doomed = raylet.children(recursive=True)
        cluster.remove_node(second, allow_graceful=False)
        for each in doomed:
            with contextlib.suppress(psutil.NoSuchProcess):
                each.kill()
        Path("gate").write_text("")
        Path("both").unlink()
        at_the_gate().kill()
        said = process.communicate(timeout=300)[1]
    assert process.returncode == 1 and "13 of them read now, 2 errors" in said, said
    assert "05.txt was not read: its worker died" in said and "03.pdf" in said and "core_worker" not in said
    Path("gate").unlink()
    with running([*job, "--out", "s.csv", "--ray", cluster.address], os.environ) as process:
        assert "2 of them read now, 1 errors" in process.communicate(timeout=300)[1]
    quoth(*job, "--out", "alone.csv")
    assert Path("s.csv").read_bytes() == Path("alone.csv").read_bytes()
