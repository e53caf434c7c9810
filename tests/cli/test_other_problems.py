"""Other losses, pairs and weights on the command line."""

from pathlib import Path

import pytest

import mhtl_cvx as mc

X, y = [[0.0, 1.0], [1.0, 3.0], [4.0, 0.5], [2.0, 2.5]], list("aabb")
PAIRS = [[0, 1], [3, 2], [1, 2]]
FILES = {
    "data.csv": "u,v,label\n0,1,a\n1,3,a\n4,0.5,b\n2,2.5,b\n",
    "bare.csv": "u,v\n0,1\n1,3\n4,0.5\n2,2.5\n",
    "gap.csv": "u,v\n0,1\n1,\n4,0.5\n2,2.5\n",
    "plain.csv": "i,j\n1,2\n4,3\n2,3\n",
    "signed.csv": "i,j,similar,weight\n0,1,-1,2\n3,2,1,0.5\n1,2,1,1\n",
    "middle.csv": "i,j\n2,3\n",
}
SIGNED = {"pairs": PAIRS, "similar": [-1, 1, 1], "weights": [2, 0.5, 1]}


@pytest.fixture(autouse=True)
def files(cli):
    for name, text in FILES.items():
        Path(name).write_text(text)


@pytest.mark.parametrize(
    ("options", "keywords", "shown"),
    [
        ("data.csv", {}, ["loss      hinge\n", "all 6", "2/4^2 each"]),
        (
            "data.csv --loss logistic --smoothing 0.5 --weights 1 3",
            {"loss": "logistic", "smoothing": 0.5, "weights": [1, 3]},
            ["logistic, smoothing 0.5", "1 within a class, 3 between"],
        ),
        ("data.csv --pairs plain.csv", {"pairs": PAIRS}, ["3 listed, 2 of them similar", "1/3 each"]),
        ("data.csv --pairs middle.csv --pairs-from 1 --lam 1", {"pairs": [[1, 2]], "lam": 1}, ["1 listed"]),
        ("data.csv --pairs signed.csv --label label", SIGNED, ["2 classes"]),
        ("bare.csv --pairs signed.csv --no-label", SIGNED, ["no labels", "from 0.5 to 2, 3.5 in all"]),
    ],
)
def test_solve_and_verify_state_the_problem(options, keywords, shown, cli):
    expected = mc.solve(mc.from_rules(X, y, **keywords))
    facts = {"loss": "hinge", "smoothing": 1, "weights": None, **keywords}
    facts["pairs"] = len(keywords["pairs"]) if "pairs" in keywords else None
    for command in (["solve", *options.split(), "--out", "c.json"], ["verify", "c.json"]):
        run, printed = cli(*command), cli(*command, "--json").json
        assert run.status == 0 and [text for text in shown if text not in run.out] == []
        assert printed["upper"] == pytest.approx(expected.upper, rel=1e-8)
        assert all(printed[key] == facts[key] for key in ("loss", "smoothing", "pairs", "weights"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("solve data.csv --loss huber", "loss must be one of"),
        ("solve data.csv --smoothing 0.5", "no effect on the loss hinge"),
        ("solve data.csv --loss logistic --smoothing 0", "above 0"),
        ("solve data.csv --weights 1 -1", "0 or more"),
        ("solve data.csv --pairs plain.csv --weights 1 1", "does not go with --pairs"),
        ("solve data.csv --pairs plain.csv --subsample 4", "--subsample drops"),
        ("solve data.csv --pairs plain.csv --drop-missing", "--drop-missing drops"),
        ("solve data.csv --pairs middle.csv", "--pairs-from 0 or"),
        ("solve data.csv --pairs-from 0", "Give --pairs FILE"),
        ("solve bare.csv --no-label", "Give --pairs FILE"),
        ("solve bare.csv --no-label --pairs plain.csv", "nothing says which pairs are similar"),
        ("solve data.csv --pairs signed.csv", "Give --no-label"),
        ("solve data.csv --pairs signed.csv --no-label --label 3", "contradict"),
        ("solve gap.csv --pairs signed.csv --no-label", "fill the value in"),
        ("solve data.csv --pairs plain.csv --out plain.csv", "would overwrite an input"),
        ("solve data.csv --pairs absent.csv", "absent.csv: cannot open"),
        ("stability data.csv --weights 1 2", "has its own weights"),
        ("stability bare.csv --no-label --pairs signed.csv --replacements bare.csv", "has a list of pairs"),
    ],
)
def test_a_conflict_is_an_error(arguments, message, cli):
    run = cli(*arguments.split())
    assert (run.status, run.out) == (2, "") and message in run.err
