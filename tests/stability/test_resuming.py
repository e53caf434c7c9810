"""The sweep's folder, processes and Dask: none of them may change a result."""

import itertools
import json
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import mhtl_cvx as mc
from mhtl_cvx import stability
from mhtl_cvx.stability import sweeping
from mhtl_cvx.stability.designs import worst
from mhtl_cvx.stability.plan import Setting
from mhtl_cvx.stability.running import workers
from mhtl_cvx.stability.running.folder import Folder, describe

SAMPLES = Path(__file__).parent / "format-1"
OPTIONS = {"n": 6, "draws": 12, "seed": 3}

KILLED_WHILE_WRITING = """
import os, pickle, signal, sys
import mhtl_cvx as mc

def fsync(descriptor, calls=[]):
    calls.append(descriptor)
    if len(calls) == 3:  # The manifest, one batch, and now the second batch.
        os.ftruncate(descriptor, 100)
        os.kill(os.getpid(), signal.SIGKILL)

os.fsync = fsync
pool, options = pickle.load(sys.stdin.buffer)
mc.stability.sweep(pool, folder=sys.argv[1], **options)
"""


def text(sweep):
    return json.dumps(sweep.to_dict())


def contents(folder):
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()
    }


@pytest.fixture
def ran(monkeypatch):
    """The names of the tasks that were computed."""
    names, run_chunk = [], sweeping.run_chunk
    monkeypatch.setattr(sweeping, "run_chunk", lambda *call: names.append(call[1].name) or run_chunk(*call))
    return names


@pytest.fixture
def saved(tmp_path):
    """Its batches lack the risks."""
    return Path(shutil.copytree(SAMPLES / "random", tmp_path / "sweep"))


def drawn(names):
    return [name for name in names if "risks" not in name]


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_sweep_killed_in_a_write_resumes_to_the_same_results(pool, swept, tmp_path, ran):
    import pickle

    command = [sys.executable, "-c", KILLED_WHILE_WRITING, str(tmp_path)]
    assert subprocess.run(command, input=pickle.dumps((pool, OPTIONS))).returncode == -signal.SIGKILL
    assert [path.stat().st_size for path in tmp_path.rglob("*.partial")] == [100]

    counts = []
    resumed = stability.sweep(pool, folder=tmp_path, progress=lambda *count: counts.append(count), **OPTIONS)
    assert text(resumed) == text(swept) and len(ran) == 2
    assert counts == [(15, 36), (30, 36), (36, 36)]
    assert not list(tmp_path.rglob("*.partial"))
    assert mc.load(tmp_path / "worst" / "shift_two-after.cert.json").meets(1e-9)


def test_a_sweep_killed_while_writing_its_manifest_starts_again(pool, tmp_path):
    (tmp_path / ".abc.partial").write_text('{"form')
    assert stability.sweep(pool, n=3, draws=1, folder=tmp_path).solves == 3


@pytest.mark.parametrize("design", ["random", "every", "exact"])
def test_folders_of_format_1_keep_opening(design, pool, witness_pool, tmp_path, ran):
    """They were written by the calls below. Only proven intervals are compared: solvers' last bits change."""
    data, options = {
        "random": (pool, OPTIONS),
        "every": (pool, {"sample": [0, 1, 2], "replacements": [5, 6], "draws": 1}),
        "exact": (witness_pool, {"n": 2}),
    }[design]
    folder = shutil.copytree(SAMPLES / design, tmp_path / design)
    old = stability.sweep(data, folder=folder, **options)
    assert drawn(ran) == [] and old.results[0].setting.design == design
    for stored, fresh in zip(old.checks, stability.sweep(data, **options).checks, strict=True):
        assert stored.observed[0] <= fresh.observed[1] and fresh.observed[0] <= stored.observed[1]


def test_what_an_old_batch_lacks_is_computed_once_and_saved_beside_it(pool, swept, saved, ran):
    before = contents(saved / "batches")
    for _ in range(2):
        resumed = stability.sweep(pool, folder=saved, **OPTIONS)
        assert resumed.results[0].epsilon_estimate == swept.results[0].epsilon_estimate
    assert ran == ["000-risks-0000000", "000-risks-0000005", "000-risks-0000010"] and resumed.solves == 36
    assert before.items() <= contents(saved / "batches").items()


def test_a_second_run_in_one_folder_is_refused(pool, tmp_path):
    """It has opened the folder while that was still empty, as when two runs are started together."""
    settings = (Setting(6, pool.lam, "random", 12),)
    late = Folder(tmp_path, describe(pool, settings, 4, {}))

    def meanwhile(done, total):
        if done:
            with late, pytest.raises(mc.InputError, match="another run is using"):
                late.begin()

    stability.sweep(pool, folder=tmp_path, progress=meanwhile, **OPTIONS)
    with late, pytest.raises(mc.InputError, match=r"other settings \(seed\)"):
        late.begin()
    assert json.loads((tmp_path / "sweep.json").read_text())["seed"] == 3


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes()[:50]),
        lambda path: path.write_text(path.read_text().replace('"shift":[0.', '"shift":[1.', 1)),
        lambda path: shutil.copy(path.with_name("000-draws-0000000.json"), path),
        lambda path: path.write_text("[]"),
    ],
)
def test_a_damaged_batch_is_computed_again(pool, saved, ran, damage):
    damage(saved / "batches" / "000-draws-0000010.json")
    with pytest.warns(mc.MhtlWarning, match="computed again"):
        assert stability.sweep(pool, folder=saved, **OPTIONS).solves == 36
    assert drawn(ran) == ["000-draws-0000010"]


@pytest.mark.parametrize(
    ("changes", "options", "named"),
    [
        ({}, {"seed": 4}, "seed"),
        ({}, {"n": 7}, r"\(n\)"),
        ({}, {"draws": 13}, "draws"),
        ({}, {"tol": 1e-10}, "tol"),
        ({"lam": 0.2500001}, {}, "lams"),
        ({"margins": (0.25, 2)}, {}, "margins"),
        ({"source": [[1, 0], [0, 2]]}, {}, "source"),
        ({"y": [0, 1] * 6}, {}, "data"),
        ({"X": [[i, 0] for i in range(12)]}, {}, "data"),
    ],
)
def test_other_settings_are_refused_and_the_folder_untouched(pool, saved, changes, options, named):
    (saved / "batches" / ".left.partial").write_text("x")
    before = contents(saved)
    with pytest.raises(mc.InputError, match=named):
        stability.sweep(pool.with_changes(**changes), folder=saved, **{**OPTIONS, **options})
    assert contents(saved) == before


def test_a_folder_is_for_one_loss(pool, tmp_path):
    def open_for(name, **loss):
        Folder(tmp_path / name, describe(pool.with_changes(**loss), (), 0, {})).begin()

    losses = {"hinge": {}, "logistic": {"loss": "logistic"}, "wider": {"loss": "logistic", "smoothing": 2}}
    for name, loss in losses.items():
        open_for(name, **loss)
        open_for(name, **loss)
    open_for("hinge", smoothing=2)  # The hinge has no use for it.
    for name, other in itertools.permutations(losses, 2):
        with pytest.raises(mc.InputError, match=r"other settings \((loss, )?smoothing\)"):
            open_for(name, **losses[other])


def test_a_rule_that_rounds_differently_still_resumes(pool, saved, ran):
    sweep = stability.sweep(pool.with_changes(lam=0.25 * (1 + 1e-15)), folder=saved, **OPTIONS)
    assert drawn(ran) == [] and sweep.checks[0].lam == 0.25


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("notes.txt", "mine", "other files"),
        ("sweep.json", "{", "damaged"),
        ("sweep.json", '{"format": "mhtl-stability-sweep", "version": 3}', "version 3"),
    ],
)
def test_foreign_folders_are_refused(pool, tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    before = contents(tmp_path)
    with pytest.raises(mc.InputError, match=message):
        stability.sweep(pool, folder=tmp_path, **OPTIONS)
    assert contents(tmp_path) == before
    with pytest.raises(mc.InputError, match="cannot use the folder"):
        stability.sweep(pool, folder=tmp_path / name, **OPTIONS)


def test_two_processes_give_the_same_results(pool, swept):
    assert text(stability.sweep(pool, jobs=2, **OPTIONS)) == text(swept)
    every = {"n": 4, "replacements": [0, 1], "draws": 1}
    assert text(stability.sweep(pool, jobs=2, **every)) == text(stability.sweep(pool, **every))


def test_dask_gives_the_same_results_and_resumes(pool, swept, tmp_path):
    distributed = pytest.importorskip("distributed")

    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **loopback) as cluster:
        options = {"scheduler": cluster.scheduler_address, "folder": tmp_path, **OPTIONS}
        with pytest.raises(KeyboardInterrupt):
            stability.sweep(pool, progress=interrupt, **options)
        assert len(list((tmp_path / "batches").iterdir())) == 1
        assert text(stability.sweep(pool, **options)) == text(swept)
        assert any("run_chunk" in name for name in cluster.scheduler.task_prefixes)


def test_a_scheduler_that_does_not_answer_is_bad_input(pool, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(mc.InputError, match="cannot use the Dask scheduler"):
            stability.sweep(pool, scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}", **OPTIONS)


def test_a_small_entry_of_a_badly_scaled_source_counts_as_a_setting(tmp_path):
    def run(entry):
        pool = mc.Problem([[0, 0], [1e-7, 1], [0, 2]], [0, 0, 1], source=[[1e13, 0], [0, entry]])
        return stability.sweep(pool, n=2, folder=tmp_path)

    run(1.0)
    assert run(1 + 1e-15).pool.source[1, 1] == 1
    with pytest.raises(mc.InputError, match="source"):
        run(9.0)


def test_a_stored_folder_of_version_2_settles_the_distance_and_no_more(tmp_path, monkeypatch):
    """The logistic loss and the design worst, whose batches have solved and tightened replacements."""
    folder = shutil.copytree(SAMPLES.with_name("format-2"), tmp_path / "sweep")
    pool = mc.Problem([[0], [1], [1.5], [3], [4]], [0, 0, 1, 1, 0], lam=0.25, loss="logistic", smoothing=0.5)
    ran, settle = [], worst.settle
    monkeypatch.setattr(worst, "settle", lambda *call: ran.append(call[-1].name) or settle(*call))
    found = stability.sweep(pool, sample=[0, 1, 2, 3], design="worst", folder=folder).replacement
    (every,) = stability.sweep(pool, sample=[0, 1, 2, 3], draws=0).results
    assert json.loads((folder / "sweep.json").read_text())["version"] == 2
    assert all("loss" in name for name in ran) and found.tightened > 0
    assert found.distance == pytest.approx(every.check("shift_one").observed, rel=1e-4)
    assert found.loss_change == pytest.approx(every.check("loss_change").observed, rel=1e-3)
