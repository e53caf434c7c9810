"""Files that each release wrote open whole, and what comes out of them works."""

import hashlib
import json
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat, savemat

import mhtl_cvx as mc
from mhtl_cvx.certificate import checker
from mhtl_cvx.data import Preprocessing, load_dataset, read_matrix
from mhtl_cvx.sdpa import write_sdpa
from tests.release.cases import ROUNDING, bounds, each, each_release, overlap
from tests.release.describe import contents, keys, plain, run
from tests.release.releases import BORROWED, D2DB936, F008ACD

pytestmark = pytest.mark.usefixtures("samples")

FINISHED_SEARCH = 1e-3
"""The relative width of the largest change after a search. The radii of solves to 1e-9 leave far less."""


def read(path):
    return json.loads(Path(path).read_text())


def variables(path):
    """The arrays of a MAT or NPZ file."""
    found = loadmat(path) if path.endswith(".mat") else dict(np.load(path))
    return {key: value for key, value in found.items() if not key.startswith("__")}


def assert_same_variables(old_path, new_path, tolerance):
    today = variables(new_path)
    for key, old in variables(old_path).items():
        new = today[key]
        assert (new.shape, new.dtype) == (old.shape, old.dtype), key
        same = old if old.dtype != float else pytest.approx(old, rel=0, abs=tolerance)
        assert np.all(new == same), key


def stamps(paths):
    """These change when a file is written again, even with the same bytes."""
    return [(path.stat().st_ino, path.stat().st_mtime_ns) for path in paths]


@each("name", lambda release: [*release.solves, *release.borrowed])
def test_a_certificate_proves_what_it_did_and_is_saved_as_it_was(release, name):
    """The contents hold both bounds as exact fractions."""
    path = BORROWED / name if name in release.borrowed else name
    checker.check(checker.parse(checker.read(path)))
    solution = mc.load(path)
    assert contents(solution, release) == release.contents[name]
    solution.save("again.json")
    assert contents(mc.load("again.json"), release) == release.contents[name]
    again = read("again.json")
    assert all(again[key] == value for key, value in read(path).items() if key != "written_by")


@pytest.mark.parametrize("release", [F008ACD], ids=str)
def test_the_samples_cover_the_rarer_parts_of_version_2(release):
    """The release chose each file's form, so the commands alone do not show that these are covered."""
    assert read("alike.cert.json")["witness"]["alike"] is True
    assert mc.load("wide.cert.json").problem.d > 100
    assert "/" in json.dumps(read("refined.cert.json")["witness"])
    assert read("prepared.cert.json")["preprocessing"]["version"] == 2
    assert read("sweep/sweep.json")["version"] == read("suite/index.json")["version"] == 2
    assert read("sweep-worst/report.json")["replacement"]["tightened"] > 0


@each("name", lambda release: release.solves)
def test_the_same_command_poses_the_same_problem(release, name):
    assert run(f"{release.solves[name]} --out new.json")[0] == 0
    old = mc.load(name)
    new = mc.load("new.json")
    for key in ("rules", "penalty", "loss_name", "smoothing", "pairs", "similar", "weights"):
        assert plain(getattr(new.problem, key)) == plain(getattr(old.problem, key)), key
    for key in ("X", "source", "lam", "margins"):
        np.testing.assert_allclose(getattr(new.problem, key), getattr(old.problem, key), 1e-9, ROUNDING)
    assert keys(old.notes) <= keys(new.notes)
    assert overlap(bounds(mc.solve(old.problem)), bounds(old))


@pytest.mark.parametrize("release", [D2DB936], ids=str)
def test_the_notes_prepare_new_rows(release):
    solution = mc.load("prepared.cert.json")
    steps = Preprocessing.from_notes(solution.notes)
    assert list(steps.names) == ["length", "petal_length", "petal_width"]
    rows = load_dataset("flowers.csv", drop=["width"]).X
    np.testing.assert_allclose(steps.apply(rows), solution.problem.X, atol=ROUNDING)


@each("name", lambda release: release.transforms)
def test_a_certificate_maps_rows_as_it_did(release, name):
    assert run(f"{release.transforms[name]} --out new.csv")[0] == 0
    old = read_matrix(name, square=False)
    np.testing.assert_allclose(read_matrix("new.csv", square=False), old, atol=ROUNDING)


@each("folder", lambda release: release.sweeps)
def test_a_sweep_resumes_without_repeating_its_finished_batches(release, folder):
    old = read(f"{folder}/report.json")
    *finished, lost = sorted(Path(folder, "batches").iterdir())
    lost.unlink()
    before = stamps(finished)
    assert all(mc.load(path).meets(1e-9) for path in Path(folder, "worst").iterdir())

    status, new = run(f"{release.sweeps[folder]} --out {folder}")
    assert status == 0
    assert finished and stamps(finished) == before
    assert keys(old) <= keys(read(f"{folder}/report.json"))
    for was, now in zip(old["checks"], new["checks"], strict=True):
        assert (now["name"], now["verdict"]) == (was["name"], was["verdict"])
        assert now["bound"] == pytest.approx(was["bound"], rel=ROUNDING)
        assert overlap(now["observed"], was["observed"])

    if old.get("replacement") is None:
        assert lost.exists() and new["solves"] == old["solves"]
    else:
        # A later search may settle a replacement by other means, so its counts and new batches may differ.
        found = new["replacement"]
        assert found["stopped"] is None
        assert overlap(found["loss_change"], old["replacement"]["loss_change"])
        assert overlap(found["distance"], old["replacement"]["distance"])
        assert found["distance"][0] == pytest.approx(found["distance"][1], rel=FINISHED_SEARCH)


@each_release
def test_the_suite_is_exported_as_it_was(release):
    assert run(f"{release.export} --export new")[0] == 0
    index = read("suite/index.json")
    new_index = read("new/index.json")
    assert (new_index["format"], new_index["version"]) == (index["format"], index["version"])
    for case, new_case in zip(index["cases"], new_index["cases"], strict=True):
        name = case["name"]
        assert case.keys() <= new_case.keys() and new_case["name"] == name
        old = mc.load(f"suite/{name}.cert.json")
        new = mc.load(f"new/{name}.cert.json")
        assert (old.lower, old.upper) == (case["lower"], case["upper"])
        assert overlap(bounds(old), bounds(new)) and new.meets(1e-40)
        for suffix in (".mat", ".npz"):
            assert_same_variables(f"suite/{name}{suffix}", f"new/{name}{suffix}", ROUNDING)


@each("path", lambda release: release.contents.get("bounds", ()))
def test_a_certificate_in_a_folder_proves_what_it_did(release, path):
    """Those of the sweeps and of the exported suite."""
    assert plain(bounds(mc.load(path))) == release.contents["bounds"][path]


@each("name", lambda release: release.handed)
def test_a_program_is_handed_the_same_files(release, name):
    run(f"conform --tier own --add {name} --command COPIER")
    old = Path("protocol", name.removesuffix(".cert.json"))
    assert Path("handed/problem.txt").read_text() == (old / "problem.txt").read_text()
    assert read("handed/problem.json") == read(old / "problem.json")
    for file in ("problem.mat", "problem.npz"):
        assert_same_variables(f"{old}/{file}", f"handed/{file}", 0)


@pytest.mark.parametrize("release", [F008ACD], ids=str)
@pytest.mark.parametrize("file", ["M.txt", "M.csv", "M.npy", "M.mat"])
def test_a_program_may_answer_in_each_format(release, file):
    M = mc.load("weights.cert.json").M
    writers = {
        "M.txt": lambda path: np.savetxt(path, M, fmt="%.17g"),
        "M.csv": lambda path: np.savetxt(path, M, fmt="%.17g", delimiter=","),
        "M.npy": lambda path: np.save(path, M),
        "M.mat": lambda path: savemat(path, {"M": M}),
    }
    Path("answer").mkdir()
    writers[file](f"answer/{file}")
    Path("answer/seconds.txt").write_text("0.125\n")
    script = "import shutil, sys; shutil.copytree('answer', sys.argv[1], dirs_exist_ok=True)"
    program = shlex.join([sys.executable, "-S", "-c", script])
    status, printed = run(f"conform --tier own --add weights.cert.json --command {shlex.quote(program)}")
    assert status == 0 and printed["cases"][0]["seconds"] == 0.125


RELEASED_EXPORTS = {
    "alike": "5eb7b56137316c4f",
    "list": "b5edb10818ea00e8",
    "norm": "635be83f83b2966f",
    "prepared": "20ffe096dc4ff2d9",
    "smooth-hinge": "0219e501b7aa7ae6",
    "squared-hinge": "d95789f24e0ed612",
    "weights": "6dd065e0b6c67e03",
}
"""How the SHA-256 begins of the file that the release f008acd exports from each of these certificates."""


@pytest.mark.parametrize("release", [F008ACD], ids=str)
def test_an_sdp_is_exported_byte_for_byte_as_it_was(release):
    for name, digest in RELEASED_EXPORTS.items():
        write_sdpa(mc.load(f"{name}.cert.json"), "p.dat-s")
        assert hashlib.sha256(Path("p.dat-s").read_bytes()).hexdigest().startswith(digest), name
