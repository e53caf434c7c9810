"""Where the calls of a sweep run, and that no process outlives it."""

import os
import subprocess
import sys
import threading

import psutil
import pytest

import mhtl_cvx as mc
from mhtl_cvx.stability.running import workers as module
from mhtl_cvx.stability.running.workers import workers

PATIENCE = 60
"""Seconds. Only a failing test waits so long."""

ONE_BUSY_ONE_IDLE = """
import time
from mhtl_cvx.stability.running.workers import workers

with workers(2, None) as run:
    for _ in run(time.sleep, [(0,), (600,)]):
        print("started", flush=True)
"""


@pytest.fixture
def cluster():
    """One worker with one thread, in this process, reached over loopback."""
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **loopback) as started:
        yield started


def test_a_cluster_of_one_thread_gets_every_call_of_every_run(cluster):
    with workers(1, cluster.scheduler_address) as run:
        for power in (2, 3):
            assert sorted(run(pow, [(i, power) for i in range(9)])) == [i**power for i in range(9)]
        assert list(run(pow, [])) == []
        assert threading.get_ident() not in run(threading.get_ident, [()])
        assert cluster.scheduler.task_prefixes["pow"].state_counts["memory"] == 18


def test_a_worker_that_joins_later_gets_calls(cluster):
    from distributed import get_worker

    with workers(1, cluster.scheduler_address) as run:
        names = run(lambda: get_worker().name, [()] * 40)
        first = next(names)
        cluster.scale(2)
        cluster.wait_for_workers(2, timeout=PATIENCE)
        assert len({first, *names}) == 2


def test_a_cluster_that_stops_is_an_error(cluster, monkeypatch):
    monkeypatch.setattr(module, "CONNECT_SECONDS", 1)
    with pytest.raises(mc.MhtlError, match="stopped working"), workers(1, cluster.scheduler_address) as run:
        for _ in run(pow, [(2, 2)] * 40):
            cluster.close()


def test_a_worker_of_another_release_refuses_a_call():
    with pytest.raises(mc.InputError, match=r"Install mhtl-cvx 0\.0 on it"):
        module._call("0.0", pow, (2, 2))


@pytest.mark.skipif(os.name != "posix", reason="elsewhere a process cannot tell that it is an orphan")
def test_processes_end_when_their_parent_is_killed():
    with subprocess.Popen([sys.executable, "-c", ONE_BUSY_ONE_IDLE], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"started\n"
        children = psutil.Process(parent.pid).children()
        assert sum("LokyProcess" in " ".join(child.cmdline()) for child in children) == 2
        parent.kill()
        try:
            # They all hold the parent's standard output, which closes when the last has ended.
            assert parent.communicate(timeout=PATIENCE)[0] == b""
        except subprocess.TimeoutExpired:
            for child in filter(psutil.Process.is_running, children):
                child.kill()
            raise
