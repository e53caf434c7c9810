import json
import re

import numpy as np
import pytest
from scipy.io import savemat
from sklearn.datasets import load_wine
from sklearn.neighbors import KNeighborsClassifier

import mhtl_cvx as mc
from examples import office_caltech
from examples.paper import command, datasets, lmnn_choice, table1, table2
from examples.paper.datasets import Rows
from examples.paper.experiment import Fit, Proof, Run, accuracy
from examples.paper.summary import Results, paired_p, read_printed

WINE = ["--only", "Wine", "--runs", "2", "--jobs", "1"]


@pytest.fixture
def folder(tmp_path):
    """A data folder with scikit-learn's copy of wine, and made-up printed figures."""
    X, y = load_wine(return_X_y=True)
    (tmp_path / "uci").mkdir()
    np.savetxt(tmp_path / "uci" / "wine.data", np.column_stack([y + 1, X]), fmt="%g", delimiter=",")
    (tmp_path / "table1.csv").write_text("dataset,method,mean,std\nWine,1-NN,12.34,5.67\n")
    return tmp_path


def test_a_uci_split(folder):
    rows = datasets.read_uci(folder, "Wine")
    assert rows.X.min(axis=0) == pytest.approx(-1)
    assert rows.X.max(axis=0) == pytest.approx(1)
    split = datasets.uci_split(rows, 0)
    assert np.bincount(split.train.y).tolist() == [12, 14, 10]  # 20% of 59, 71 and 48.
    assert len(np.unique(np.vstack([split.train.X, split.test.X]), axis=0)) == 36 + len(split.test.y) == 178
    assert np.array_equal(split.train.X, datasets.uci_split(rows, 0).train.X)
    assert not np.array_equal(split.train.X, datasets.uci_split(rows, 1).train.X)


def test_an_office_split_counts_rows_from_one(tmp_path):
    office, generator = tmp_path / "office-caltech", np.random.default_rng(0)
    (office / "splits").mkdir(parents=True)
    for _, name, count in (datasets.DOMAINS["D"], datasets.DOMAINS["W"]):
        bins = generator.integers(0, 200, (count, 800), dtype=np.uint8)
        savemat(office / name, {"fts": bins, "labels": np.arange(1, count + 1)})

    def write(first):
        def cells(*numbers):
            return np.array([np.array([9, 9], np.uint8), np.array(numbers, np.uint8)], dtype=object)

        content = {"train": {"source": cells(first, 2, 157), "target": cells(3, 4, 255)}}
        content["test"] = {"target": cells(5, 6, 7)}
        savemat(office / "splits" / "SameCategory_dslr-webcam_20RandomTrials_10Categories.mat", content)

    write(1)
    split = datasets.office_split(tmp_path, "D->W", 1)
    assert [part.y.tolist() for part in vars(split).values()] == [[1, 2, 157], [3, 4, 255], [5, 6, 7]]
    assert split.test.X.shape == (3, 20)
    write(0)
    with pytest.raises(mc.InputError, match="start at 1"):
        datasets.office_split(tmp_path, "D->W", 1)


def test_accuracy_is_that_of_scikit_learn(folder):
    split, L = table1.read_split(folder, "Wine", 0), np.random.default_rng(0).normal(size=(2, 13))
    reference = KNeighborsClassifier(1).fit(split.train.X @ L.T, split.train.y)
    expected = 100 * reference.score(split.test.X @ L.T, split.test.y)
    assert accuracy(split.train, split.test, L=L) == expected < accuracy(split.train, split.test)


def test_a_tie_goes_to_the_first_row_under_any_metric():
    train, test = (
        Rows(np.array([[1.0, 3], [3, 5]]), np.array([0, 1])),
        Rows(np.array([[2.0, 4]]), np.array([0])),
    )
    assert all(accuracy(train, test, L=L) == 100 for L in np.random.default_rng(0).normal(size=(50, 2, 2)))


def test_the_paired_test():
    # Differences 1 and 3 give t = 2 on one degree of freedom, where t is Cauchy.
    assert paired_p(np.array([11.0, 53]), np.array([10.0, 50])) == pytest.approx(1 - 2 * np.arctan(2) / np.pi)
    assert paired_p(np.array([1.0, 2]), np.array([1.0, 2])) == 1
    assert np.isnan(paired_p(np.ones(1), np.zeros(1)))


def test_the_summary():
    def runs(*scores):
        return [
            Run({"base": 50}, {"LMNN": Proof(0.5, False)}, {"rule": {"ours": Fit(s, 0, 0, True)}})
            for s in scores
        ]

    printed = {("up", "ours"): (64, 1), ("down", "ours"): (37, 1), ("up", "quoted"): (90, 1)}
    results = Results({"up": runs(59, 60, 61), "level": runs(44, 51, 58), "down": runs(39, 40, 41)}, printed)

    def last_line(text):
        return [cell.strip() for cell in text.splitlines()[-1].strip("|").split("|")]

    assert last_line(results.accuracies("", ["ours"], "rule", mean=True)) == ["Mean", "here", "50.33 ± 3.00"]
    assert last_line(results.test_tallies("", [("ours", "base")], "rule"))[1:] == ["+0.33", "1", "1", "1"]
    assert last_line(results.agreement(["ours"], "rule")) == ["ours", "-0.50", "3.54", "-4.00"]
    gain, p = results.difference("up", "ours", "quoted", "rule")
    assert gain == -30
    assert p < 0.001
    assert len(results.failures()) == 9
    assert "the baseline LMNN is not certified" in results.failures()[0]


def test_the_script_prints_and_saves_its_runs(folder, capsys):
    assert command.main(table1.TABLE, [str(folder), *WINE, "--out", str(folder / "runs.json")]) == 0
    output, runs = capsys.readouterr(), json.loads((folder / "runs.json").read_text())["Wine"]
    for solves in "The method: 20 of 20", "ITML: 2 of 2", "LMNN: 2 of 2":
        assert f"{solves} solves are certified" in output.out
    assert "12.34 ± 5.67" in output.out
    assert "[2/2]" in output.err
    fits = [run["fits"]["distance"] for run in runs]
    assert f"{np.mean([fit['IDENTITY']['accuracy'] for fit in fits]):.2f} ±" in output.out
    assert fits[0]["IDENTITY-B1"]["beta"] == 1 != fits[0]["IDENTITY"]["beta"]


def test_an_uncertified_solve_fails_the_script(folder, capsys, monkeypatch):
    def give_up(problem, **options):
        raise mc.NotCertifiedError("planted", mc.certify(problem, np.eye(problem.d)))

    monkeypatch.setattr("mhtl_cvx.estimator.base.solve", give_up)
    assert command.main(table1.TABLE, [str(folder), *WINE]) == 1
    errors = capsys.readouterr().err
    for name in "ZERO (squared)", "the baseline ITML", "the baseline LMNN":
        assert f"Wine, run 2: {name} is not certified" in errors


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("uci/wine.data", lambda text: text[:500], "wine.data"),
        ("uci/wine.data", lambda text: text + text, "(356, 14)"),
        ("uci/wine.data", lambda text: text.replace("14.23", "nan"), "NaN"),
        ("uci/wine.data", lambda text: text.replace("14.23", "?"), "wine.data"),
        ("table1.csv", lambda text: text.replace(",", ";"), "table1.csv"),
    ],
)
def test_a_damaged_file_is_named(folder, capsys, name, damage, message):
    (folder / name).write_text(damage((folder / name).read_text()))
    assert command.main(table1.TABLE, [str(folder), *WINE]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(("script", "origin"), [(table1, "UCI"), (table2, "Jiaolong/DA-SVMs")])
def test_missing_data_says_where_it_comes_from(script, origin, tmp_path, capsys):
    assert command.main(script.TABLE, [str(tmp_path)]) == 2
    assert origin in capsys.readouterr().err


def test_a_run_of_table_2_learns_its_baselines_on_the_source(monkeypatch):
    X, y = load_wine(return_X_y=True)
    source, train, test = (
        Rows(X[start::step, :3], y[start::step]) for start, step in ((0, 5), (1, 15), (2, 5))
    )
    sources = {}
    monkeypatch.setattr(table2, "fit_method", lambda _, given: sources.update(given))
    run = table2.run(datasets.Split(source, train, test), 7)
    for name, model in {"LMNN": mc.LMNN(), "ITML": mc.ITML(random_state=7)}.items():
        model.fit(source.X, source.y)
        assert np.array_equal(sources[name].M, model.get_mahalanobis_matrix())
        assert run.baselines[f"{name}_T"] == accuracy(train, test, L=model.components_)
        assert run.baseline_proofs[name].certified


def test_the_least_norm_finds_another_optimum_where_there_is_one():
    # With a column given twice, only the sum s of M's entries counts. The least norm has s/4 in each.
    X = np.repeat([[0.0], [1], [3], [4], [6]], 2, axis=1)
    used = mc.LMNN(1).fit(X, [0, 0, 1, 1, 1]).solution_
    other = lmnn_choice.least_norm(used)
    assert pytest.approx(np.full((2, 2), used.M.sum() / 4), rel=1e-3) == other.M
    assert pytest.approx(used.M, rel=0.1) != other.M


@pytest.mark.parametrize("name", datasets.UCI)
def test_plain_1nn_is_within_two_points_of_the_paper(data_folder, name):
    splits = [table1.read_split(data_folder, name, run) for run in range(table1.TABLE.runs)]
    printed, _ = read_printed(data_folder / "table1.csv")[name, "1-NN"]
    assert np.mean([accuracy(split.train, split.test) for split in splits]) == pytest.approx(printed, abs=2)


def test_learning_on_all_800_columns_beats_the_euclidean_distance(data_folder, capsys):
    office_caltech.main(data_folder, ["W->D"], 1)
    wide, reduced = (
        [*map(float, re.findall(r"\d+\.\d", line))] for line in capsys.readouterr().out.splitlines()
    )
    assert wide[-1] > wide[0] + 20 and reduced[-1] > reduced[0]
