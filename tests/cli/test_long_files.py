"""A file that comes in pieces gives what it gives when it is read at once. The limits are lowered here."""

import gzip
import os
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mhtl_cvx as mc
from mhtl_cvx import InputError, MhtlWarning
from mhtl_cvx.data import Preprocessing, limits, load_dataset
from mhtl_cvx.data.formats import pieces
from mhtl_cvx.data.reading import Reading
from mhtl_cvx.estimator import scoring
from tests.data import samples

N = 60
Y = np.repeat([0, 1, 2], N // 3)  # In order, so that the first piece has one class.
X = (np.random.default_rng(0).normal(size=(N, 3)) + Y[:, None]).round(4)
IDS = [f"{k:03}" for k in range(N)]
TABLE = pd.DataFrame(X, columns=samples.NAMES).assign(label=Y)
CSV = TABLE.to_csv(index=False)

FILES = {
    "npy": lambda: samples.npy(np.c_[X, Y]),
    "npy by column": lambda: samples.npy(np.asfortranarray(np.c_[X, Y].astype(">f8"))),
    "npy of records": lambda: samples.npy(TABLE.to_records(index=False)),
    "parquet": lambda: TABLE.to_parquet(row_group_size=25),
    "csv": lambda: CSV,
    "csv of Excel": lambda: TABLE.to_csv(sep=";", decimal=",", lineterminator="\r\n").encode("utf-16"),
    "csv with a title, comments and a footnote": lambda: f"Plants\n{CSV}# checked\n\nSource: our lab\n",
}


@pytest.fixture
def lower_limits(monkeypatch):
    """Call it, and a file of N rows is long, with pieces of 14 rows."""

    def lower():
        monkeypatch.setattr(limits, "MAX_FILE_ROWS", N - 1)
        monkeypatch.setattr(limits, "PIECE_ROWS", 14)
        monkeypatch.setattr(pieces.parquet, "SMALL_ROW_GROUP", 0)
        monkeypatch.setattr(pieces.parquet, "OPEN_COLUMNS", 3)

    return lower


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("long")
    (folder / "data.csv").write_text(CSV)
    data = load_dataset(folder / "data.csv", subsample=9, standardize=True)
    mc.solve(mc.from_rules(data.X, data.y)).save(folder / "cert.json", notes=data.notes())
    return folder / "cert.json"


@pytest.fixture(scope="module")
def mapped(certificate):
    solution = mc.load(certificate)
    return scoring.transform(solution, Preprocessing.of(solution).apply(X))


def save(content, name="data"):
    Path(name).write_bytes(samples.as_bytes(content))
    return name


@pytest.mark.filterwarnings("ignore:.*footnote")
@pytest.mark.parametrize("kind", FILES)
def test_pieces_give_what_the_whole_gives(kind, cli, certificate, mapped, lower_limits):
    save(FILES[kind]())
    scores = cli("score", certificate, "data", "--json").json
    sample = load_dataset("data", subsample=12, seed=3)
    lower_limits()
    assert pieces.in_pieces("data", Reading()) is not None
    assert cli("transform", certificate, "data", "--out", "rows.npy", "--json").json["n"] == N
    assert np.load("rows.npy").tolist() == mapped.tolist()
    assert cli("score", certificate, "data", "--json").json == scores
    drawn = load_dataset("data", subsample=12, seed=3)
    assert (drawn.X.tolist(), drawn.y.tolist()) == (sample.X.tolist(), sample.y.tolist())
    assert drawn.notes() == sample.notes()


def test_a_compressed_file_is_read_at_once(cli, lower_limits):
    lower_limits()
    assert len(load_dataset(save(gzip.compress(CSV.encode(), 0)), subsample=9).X) == 9


def test_lists_categories_gaps_and_labels_by_identifier(cli, lower_limits):
    lists = [*X.tolist()[:42], *[None] * 14, *X.tolist()[56:]]  # One whole piece has none.
    save(samples.parquet(key=IDS, vector=lists, site=["north"] * (N - 1) + ["south"]))
    save(pd.DataFrame({"key": IDS, "label": Y})[::-1].to_csv(index=False), "labels")
    options = {"id_column": "key", "label_file": "labels", "one_hot": ["site"], "drop_missing": True}
    with pytest.warns(MhtlWarning, match="14 of 60 rows"):
        whole = load_dataset("data", subsample=9, **options)
    lower_limits()
    with pytest.warns(MhtlWarning, match="14 of 60 rows"):
        drawn = load_dataset("data", subsample=9, **options)
    rows = [int(name) for name in drawn.ids]
    assert (drawn.X[:, :3].tolist(), drawn.y.tolist()) == (X[rows].tolist(), Y[rows].tolist())
    assert drawn.X.tolist() == whole.X.tolist() and drawn.notes() == whole.notes()


def test_an_unknown_label_counts_as_wrong_in_any_piece(cli, certificate, lower_limits):
    labels = np.where(np.arange(N) < 15, 7, Y)
    save(TABLE.assign(label=labels).to_csv(index=False))
    solution = mc.load(certificate)
    with pytest.warns(MhtlWarning, match="15 of 60 rows count as wrong"):
        expected = scoring.score(solution, Preprocessing.of(solution).apply(X), labels)
    lower_limits()
    run = cli("score", certificate, "data", "--json")
    assert (run.json["accuracy"], run.json["seen"]) == (expected.accuracy, expected.seen)
    assert "15 of 60 rows count as wrong" in run.err


def with_line(number, line, content=CSV):
    lines = content.splitlines()
    lines[number - 1] = line
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (with_line(15, "x,y,z,0"), "line 15, .*'x' is not a number"),  # The first of its piece.
        (with_line(15, "1.5,0"), "line 15 has 2 values"),
        (with_line(50, "1,,2,0"), "line 50, .*missing.*--drop-missing"),
        (with_line(50, "1,2,3,"), "line 50, .*missing.*--drop-missing"),
        (with_line(50, "1,2,3,é").encode("cp1252"), "not valid utf-8.*--encoding"),
        (CSV + ",".join([*map(str, X.sum(axis=0)), "Total"]), "sums up the rows above"),
        (with_line(50, "1,5;2;0", "a;b;label\n" + "1.200;2;0\n" * N), "decimal comma occurs after line"),
        (FILES["npy"]()[:-8], "cut short"),
        (samples.parquet(vector=[[1, 2]] * 28 + [[1]] * 32, label=Y), "row 29, .*1 numbers"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < N else "",
)
@pytest.mark.filterwarnings("ignore::mhtl_cvx.MhtlWarning")
def test_a_fault_in_a_later_piece_is_named(content, message, cli, lower_limits):
    lower_limits()
    with pytest.raises(InputError, match=message):
        load_dataset(save(content), subsample=9)


@pytest.mark.parametrize("out", ["rows.csv", "rows.txt", "rows.parquet", "rows.mat"])
def test_transform_keeps_the_identifiers(out, cli, certificate, mapped, lower_limits):
    save(TABLE.assign(key=IDS).to_csv(index=False))
    lower_limits()
    assert cli("transform", certificate, "data", "--id", "key", "--out", out).status == 0
    save("\n".join(f"{name},{label}" for name, label in zip(IDS, Y, strict=True)), "labels")
    written = load_dataset(out, id_column="id" if out == "rows.mat" else "key", label_file="labels")
    assert (written.ids.tolist(), written.X.tolist()) == (IDS, mapped.tolist())


def test_identifiers_that_a_format_cannot_hold_get_a_warning(cli, certificate):
    save(TABLE[:3].assign(key=["=1+1", "a\x1b[2J", "plain"]).to_csv(index=False))
    command = ["transform", certificate, "data", "--id", "key", "--out"]
    assert "NPY holds only the numbers" in cli(*command, "rows.npy").err
    assert "2 identifier(s) could act as a formula" in cli(*command, "rows.csv").err
    assert pd.read_csv("rows.csv").key.tolist() == ["'=1+1", "a\\x1b[2J", "plain"]


@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_transform_leaves_the_old_file(number, cli, certificate, lower_limits, monkeypatch):
    save(CSV)
    save("old", "rows.parquet")
    lower_limits()
    blocks = []

    def interrupted(solution, block):
        blocks.append(block)
        if len(blocks) == 3:
            signal.raise_signal(number)
        return block

    monkeypatch.setattr(scoring, "transform", interrupted)
    assert cli("transform", certificate, "data", "--out", "rows.parquet").status == 130
    assert sorted(os.listdir()) == ["data", "rows.parquet"] and Path("rows.parquet").read_text() == "old"
