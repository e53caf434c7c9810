"""A certificate as the source, `transform`, `score` and `--lam cv`, against the same steps in Python."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat, savemat
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

import mhtl_cvx as mc
from mhtl_cvx.data import load_dataset, read_matrix
from mhtl_cvx.estimator.scoring import score

RELEASED = Path(__file__).parents[1] / "release" / "samples" / "d2db936"
PREPARED = "--standardize", "--pca", 3
WINE = load_wine(as_frame=True).frame
TARGET = WINE[1::2].assign(proline=WINE.proline / 2, alcohol=WINE.alcohol + 1)


@pytest.fixture
def ok(cli):
    def run(*arguments):
        result = cli(*arguments)
        assert result.status == 0, result.err
        return result

    return run


@pytest.fixture
def source(ok):
    """source.json from half of wine, and the other half, measured differently, in train.csv and test.csv."""
    WINE[::2].to_csv("source.csv", index=False)
    TARGET[::4].to_csv("train.csv", index=False)
    TARGET.drop(TARGET.index[::4]).to_csv("test.csv", index=False)
    ok("solve", "source.csv", *PREPARED, "--out", "source.json")
    return "--source", "source.json"


def nearest(train, y, test, y_test, k=1):
    return KNeighborsClassifier(k).fit(train, y).score(test, y_test)


def in_python(source, train, test, *, axes, own_scales):
    """The three accuracies, from three pairs (X, y), with no help from `mhtl_cvx.data`."""
    scaler = StandardScaler().fit(source[0])
    pca = PCA(axes, svd_solver="full").fit(scaler.transform(source[0]))
    first = mc.MHTL(source="identity", beta=1).fit(pca.transform(scaler.transform(source[0])), source[1])
    if own_scales:
        scaler.fit(train[0])
    X, X_test = (pca.transform(scaler.transform(part[0])) for part in (train, test))
    second = mc.MHTL(source=first, beta=1).fit(X, train[1])
    maps = {"accuracy": second.transform, "source_accuracy": first.transform, "euclidean_accuracy": np.array}
    return {key: nearest(f(X), train[1], f(X_test), test[1]) for key, f in maps.items()}


def transformed(ok, certificate, data, *options):
    ok("transform", certificate, data, "--out", "rows.npy", *options)
    return np.load("rows.npy")


def check_transfer(ok, files, parts, *, axes, own_scales):
    ok("solve", files[1], "--source", "source.json", *["--standardize"] * own_scales, "--out", "target.json")
    scores = ok("score", "target.json", files[2], "--json").json
    expected = in_python(*parts, axes=axes, own_scales=own_scales)
    assert {key: scores[key] for key in expected} == expected
    train, test = (transformed(ok, "target.json", file) for file in files[1:])
    assert nearest(train, parts[1][1], test, parts[2][1]) == scores["accuracy"]
    return scores


@pytest.mark.parametrize("own_scales", [False, True])
def test_a_transfer_is_the_same_as_in_python(own_scales, source, ok):
    files = "source.csv", "train.csv", "test.csv"
    tables = (np.loadtxt(file, delimiter=",", skiprows=1) for file in files)
    parts = [(table[:, :-1], table[:, -1]) for table in tables]
    assert 0.5 < check_transfer(ok, files, parts, axes=3, own_scales=own_scales)["accuracy"] < 1


@pytest.mark.parametrize("own_scales", [False, True])
def test_webcam_to_dslr(own_scales, data_folder, ok):
    webcam, dslr = (data_folder / "office-caltech" / f"{name}_SURF_L10.mat" for name in ("webcam", "dslr"))
    first, (X, y) = ((m["fts"].astype(float), m["labels"].ravel()) for m in map(loadmat, (webcam, dslr)))
    chosen = np.isin(np.arange(len(y)), [np.flatnonzero(y == label)[:3] for label in np.unique(y)])
    files, parts = (
        (webcam, "train.mat", "test.mat"),
        (first, (X[chosen], y[chosen]), (X[~chosen], y[~chosen])),
    )
    for file, (rows, labels) in zip(files[1:], parts[1:], strict=True):
        savemat(file, {"fts": rows, "labels": labels})
    ok("solve", webcam, "--standardize", "--pca", 20, "--out", "source.json")
    assert check_transfer(ok, files, parts, axes=20, own_scales=own_scales)["accuracy"] > 0.4


def test_a_chain_works_from_raw_files(source, ok):
    TARGET[::4].iloc[:, ::-1].to_csv("reversed.csv", index=False)
    ok("solve", "reversed.csv", *source, *PREPARED, "--out", "second.json")
    ok("solve", "train.csv", "--source", "second.json", "--out", "third.json")
    first, second, third = (mc.load(f"{name}.json") for name in ("source", "second", "third"))
    assert np.array_equal(second.problem.source, first.M) and np.array_equal(third.problem.source, second.M)
    assert np.array_equal(third.problem.X, second.problem.X)
    assert third.notes["preprocessing"]["pca"] == first.notes["preprocessing"]["pca"]
    assert transformed(ok, "third.json", "reversed.csv") == pytest.approx(third.problem.X @ third.L.T)


def test_stability_takes_a_certificate(source, ok):
    options = "train.csv", *source, "--json"
    swept = ok("stability", *options, "--n", 4, "--draws", 1, "--no-scan").json
    assert (swept["pool"]["d"], swept["lam"]) == (3, ok("solve", *options).json["lam"])


def test_contradictions_and_a_bare_matrix(source, cli, ok):
    ok("solve", "train.csv", "--out", "plain.json")
    for options, message in [
        ((*source, "--pca", 4), "has 3 PCA axes"),
        ((*source, "--drop", "ash"), "cannot be dropped"),
        ((*source, "--label", "ash"), "cannot be the label"),
        ((*source, "--one-hot", "ash"), "as numbers"),
        ((*source, "--out", "source.json"), "would overwrite an input"),
        (("--source", "plain.json", "--standardize"), "were not standardised"),
        (("--source", "plain.json", "--pca", 13), "records no PCA"),
    ]:
        run = cli("solve", "train.csv", *options)
        assert run.status == 2 and message in run.err
    np.savetxt("M.txt", np.eye(3))
    assert "give the certificate as --source" in ok("solve", "train.csv", *PREPARED, "--source", "M.txt").err


def test_a_certificate_is_verified_and_its_notes_are_doubted(source, cli):
    text = Path("source.json").read_text()
    for change, status, message in [
        (lambda c: c["claim"].update(lower=1e6, upper=1e7), 1, "is refused"),
        (lambda c: c["preprocessing"]["pca"]["components"].pop(), 2, "gives 2 columns"),
        (lambda c: c["preprocessing"]["columns"][0].update(position=2), 2, "cannot be used"),
        (lambda c: c["preprocessing"].update(layout=[]), 2, "cannot be used"),
        (lambda c: c.update(preprocessing=None), 2, "cannot be used"),
    ]:
        change(content := json.loads(text))
        Path("source.json").write_text(json.dumps(content))
        for run in (
            cli("solve", "train.csv", *source),
            cli("score", "source.json", "test.csv"),
            cli("transform", "source.json", "test.csv", "--out", "rows.csv"),
        ):
            assert run.status == status and message in run.err
    assert not Path("rows.csv").exists()


def test_transform_writes_each_format_and_never_an_input(source, cli, ok):
    rows = transformed(ok, "source.json", "test.csv")
    for name in ("rows.csv", "rows.mat"):
        assert ok("transform", "source.json", "test.csv", "--out", name, "--json").json["n"] == len(rows)
        assert np.array_equal(read_matrix(name, square=False), rows)
    for name in ("test.csv", "source.json"):
        assert "would overwrite an input" in cli("transform", "source.json", "test.csv", "--out", name).err


def test_certificates_from_python(iris30, cli, ok):
    X, y = iris30
    mc.solve(mc.from_rules(X, y)).save("bare.json")
    run = ok("score", "bare.json", "iris")
    assert "records no preparation" in run.err and "holds 30 rows" in run.out
    assert "records no PCA" in cli("solve", "iris", "--source", "bare.json", "--pca", 4).err
    assert "has 4 features, and there are 13" in cli("score", "bare.json", "wine").err

    solution = mc.solve(mc.from_rules(X, pairs=[[0, 1], [0, 29], [3, 15]], similar=[1, -1, -1], lam=1))
    solution.save("pairs.json")
    np.save("X.npy", X)
    assert transformed(ok, "pairs.json", "X.npy") == pytest.approx(X @ solution.L.T)
    assert "no labels" in cli("score", "pairs.json", "iris").err


def test_a_certificate_of_the_release(ok):
    certificate, data = RELEASED / "prepared.cert.json", RELEASED / "flowers.csv"
    solution = mc.load(certificate)
    assert transformed(ok, certificate, data) == pytest.approx(solution.problem.X @ solution.L.T)
    assert np.array_equal(load_dataset(data, prepared_as=solution).X, solution.problem.X)


@pytest.mark.parametrize("k", [1, 2, 4])
def test_ties_fall_as_in_scikit_learn(k, ok):
    """On a grid of nine points with random labels, both the distances and the votes tie."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers(3, size=(80, 2)), columns=["a", "b"])
    table["class"] = random.choice(["z", "m", "a"], 80)
    train, test = table[:20], table[20:]
    train.to_csv("train.csv", index=False)
    test.to_csv("test.csv", index=False)
    ok("solve", "train.csv", "--standardize", "--lam", 1, "--out", "c.json")
    rows = [transformed(ok, "c.json", name) for name in ("train.csv", "test.csv")]
    expected = nearest(rows[0], train["class"], rows[1], test["class"], k)
    assert ok("score", "c.json", "test.csv", "--k", k, "--json").json["accuracy"] == expected


def test_labels_are_matched_by_name(iris30):
    X, y = iris30
    solution = mc.solve(mc.from_rules(X, np.array(["10", "9", "2.5"])[y]))
    numbers = np.array([10, 9, 2.5])[y]
    assert score(solution, X, numbers).accuracy == score(solution, X[20:], numbers[20:]).accuracy == 1
    with pytest.warns(mc.MhtlWarning, match="no class '7.0', so 1 of 30 rows count as wrong"):
        assert score(solution, X, [7.0, *numbers[1:]]).accuracy == 29 / 30
    with pytest.raises(mc.InputError, match=r"no class '11\.0', '3\.5'"):
        score(solution, X, numbers + 1)
    with pytest.raises(mc.InputError, match="from 1 to the certificate's 30 rows"):
        score(solution, X, numbers, k=31)


def test_the_source_is_scored_before_beta_weighs_it(iris30):
    X, y = iris30

    def alone(source):
        problem = mc.from_rules(X[::2], y[::2], source=source, beta=0, lam=1, margins=(1, 2))
        return score(mc.solve(problem), X[1::2], y[1::2]).source_accuracy

    root = np.array([[1, 1e-3, 0, 0], [0, np.pi, 0, 0]])
    assert alone(root.T @ root) == nearest(X[::2] @ root.T, y[::2], X[1::2] @ root.T, y[1::2]) < 1
    assert alone(np.diag([-1, 0, 1, 0])) == nearest(X[::2, 2:3], y[::2], X[1::2, 2:3], y[1::2])
    assert alone("zero") == pytest.approx(1 / 3)  # One neighbour wins every tie.


def test_lam_by_cross_validation(cli, ok):
    options = "iris", "--subsample", 9, "--seed", 1, "--lam"
    result = ok("solve", *options, "cv", "--json").json
    data = load_dataset("iris", subsample=9, seed=1)
    model = mc.MHTLCV(source="identity", beta=1, random_state=1).fit(data.X, data.y)
    assert result["certified"] and result["lam"] == result["cv"]["lam"] == model.solution_.problem.lam
    assert "chosen" in ok("solve", *options, "cv").out
    assert "two labels a class" in cli("solve", "iris", "--subsample", 3, "--lam", "cv").err
    assert "a number or cv" in cli("solve", *options, "best").err
    assert "solve --lam cv" in cli("stability", *options, "cv").err
