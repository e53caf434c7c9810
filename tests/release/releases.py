"""The releases that are pinned, and what each was asked to write. `record.py` says how to add one."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

import mhtl_cvx as mc
from mhtl_cvx.data import load_dataset
from mhtl_cvx.sources import compare_sources

HERE = Path(__file__).resolve().parent
BORROWED = HERE.parent / "certificate" / "samples"


@dataclass(frozen=True, kw_only=True)
class Release:
    """Commands run in the release's folder of samples, and name their files relative to it."""

    commit: str
    packages: tuple[str, ...]
    """Those whose whole `__all__` is public."""
    unnamed_classes: tuple[str, ...]
    """Results whose attributes the docs use without naming the class."""
    internal: tuple[str, ...]
    """Members that are not promised."""
    problem_fields: str
    inputs: Callable[[], None] = lambda: None
    """Writes the files that the commands read, other than `flowers.csv` and `identity.txt`."""
    solves: dict[str, str]
    """Each certificate, with the command that writes it when given `--out`."""
    borrowed: tuple[str, ...] = ()
    """Certificates in `BORROWED`. Only what the release reads from them is recorded."""
    transforms: dict[str, str] = field(default_factory=dict)
    """Each file of mapped rows, with its command."""
    sweeps: dict[str, str]
    """Each sweep's folder, with its command."""
    export: str
    """The command that writes the suite when given `--export`."""
    handed: tuple[str, ...] = ()
    """The certificates whose problems are kept in `protocol/`, as the file protocol hands them over."""
    pickles: Callable[[], dict[str, object]]
    """The objects to pickle. A name begins with its kind: problem, solution, model, result or found."""
    commands: tuple[str, ...]
    """Those whose exit status and JSON keys are pinned."""

    def __str__(self):
        return self.commit

    @property
    def folder(self):
        return HERE / "samples" / self.commit

    @cached_property
    def interface(self):
        """The names, signatures, flags and keys that the release had."""
        return json.loads((self.folder / "interface.json").read_text())

    @cached_property
    def contents(self):
        """What the release itself read from each sample."""
        return json.loads((self.folder / "contents.json").read_text())


def flowers():
    """X (15, 4) and the names of the species."""
    dataset = load_dataset("flowers.csv")
    return dataset.X, dataset.y


def _pickles_of_d2db936():
    X, y = flowers()
    codes = np.unique(y, return_inverse=True)[1]
    ruled = mc.from_rules(X, y, source="mahalanobis", beta="auto", lam=0.01)
    return {
        "problem": mc.Problem(X, codes, lam=0.25, margins=(0.5, 9.0), penalty="norm"),
        "problem-from-rules": ruled,
        "solution": mc.solve(ruled),
        "solution-refined": mc.solve(ruled, tol=1e-40),
        "model": mc.MHTL(lam=0.1).fit(X, y),
        "found": mc.stability.search("theorem3", n=4, restarts=1, steps=1),
    }


D2DB936 = Release(
    commit="d2db936",
    packages=("mhtl_cvx", "mhtl_cvx.data", "mhtl_cvx.stability", "mhtl_cvx.validation"),
    unnamed_classes=(
        "mhtl_cvx.sources.SourceComparison",
        "mhtl_cvx.sources.SourceReview",
        "mhtl_cvx.sources.Theorem5",
    ),
    internal=("prove", "terms", "witness"),
    problem_fields="X y codes classes source lam margins penalty n d beta base_source rules",
    solves={
        "prepared.cert.json": "solve flowers.csv --drop width --standardize --pca 2 --beta auto",
        "mahalanobis.cert.json": "solve flowers.csv --source mahalanobis --beta 0.5 --margin-rule squared",
        "norm.cert.json": "solve flowers.csv --penalty norm --lam 0.05",
    },
    borrowed=("v1-iris.json", "v1-minimal.json", "v1-refined.json"),
    sweeps={"sweep": "stability flowers.csv --n 6 --draws 12 --seed 3 --no-scan"},
    export="conform --case six-points --case psd-binding",
    pickles=_pickles_of_d2db936,
    commands=(
        "solve flowers.csv --drop width --standardize --pca 2 --beta auto",
        "solve absent.csv",
        "verify prepared.cert.json",
        "verify flowers.csv",
        "assess suite/six-points.cert.json identity.txt",
        "conform --list",
        "conform --case two-points --export exported",
        "conform --case two-points --command PROGRAM",
        "stability flowers.csv --n 4 --draws 3 --no-scan",
    ),
)

LISTED = [(i, (4 * i + 1) % 15) for i in range(15)] + [(0, 1), (3, 3)]
"""Pairs of flowers. One is repeated, and one has i = j."""


def listed_flowers():
    """The points of the listed pairs, (17, 2, 4), and 1 or −1 for whether each pair is of one species."""
    X, y = flowers()
    first, second = np.transpose(LISTED)
    return X[np.array(LISTED)], np.where(y[first] == y[second], 1, -1)


def _write_table(name, header, rows):
    lines = [header, *(",".join(map(str, row)) for row in rows)]
    Path(name).write_text("\n".join(lines) + "\n")


def _inputs_of_f008acd():
    X, y = flowers()
    signs = listed_flowers()[1]
    soils = ["sand", "clay", "peat"] * 5
    _write_table("plants.csv", "length,soil,petal,species", zip(X[:, 0], soils, X[:, 2], y, strict=True))
    _write_table("points.csv", "length,width,petal_length,petal_width", X)
    _write_table("pairs.csv", "i,j", LISTED)
    judged = [(*pair, signs[place], (1 + place % 3) / 32) for place, pair in enumerate(LISTED)]
    _write_table("judged.csv", "i,j,similar,weight", judged)
    # At the optimum M = 1/4, every pair of a 0 and a 2 is on its margin. Version 2 lists them as alike.
    _write_table("repeated.csv", "x,class", [(0, "a"), (2, "a")] * 6 + [(9, "b")])
    wide = [[*((row + 1) * (column + 2) % 7 for column in range(101)), "ab"[row % 2]] for row in range(4)]
    _write_table("wide.csv", ",".join([*(f"x{column}" for column in range(101)), "class"]), wide)


def _source_as_answer(problem):
    return problem.source


def _pickles_of_f008acd():
    from mhtl_cvx.estimator.scoring import score  # The earlier release does not have it.

    X, y = flowers()
    points, signs = listed_flowers()
    hinge = mc.from_rules(X, y, beta="auto", lam=0.1)
    weighted = mc.from_rules(X, y, loss="smooth_hinge", smoothing=0.5, weights=(0.02, 0.005))
    labelled = mc.from_rules(X, y, loss="squared_hinge", pairs=LISTED)
    unlabelled = mc.Problem(X, pairs=LISTED, similar=signs, weights=np.arange(1, 18) / 64, loss="logistic")
    solution = mc.solve(hinge)
    model = mc.MHTL(lam=0.1, loss="logistic", smoothing=0.5).fit(X, y)
    small = mc.from_rules(X[::3], y[::3], lam=0.1)
    small_solution = mc.solve(small)
    return {
        "problem-hinge": hinge,
        "problem-weighted": weighted,
        "problem-list": labelled,
        "problem-list-unlabelled": unlabelled,
        "solution-hinge": solution,
        "solution-weighted": mc.solve(weighted),
        "solution-list": mc.solve(labelled),
        "solution-list-unlabelled": mc.solve(unlabelled),
        "solution-norm": mc.solve(weighted.with_changes(penalty="norm", lam=0.05)),
        "solution-refined": mc.solve(labelled, tol=1e-40),
        "model": model,
        "model-transferred": mc.MHTL(source=model, beta=1, n_components=2).fit(X[::2], y[::2]),
        "model-cv": mc.MHTLCV(lams=[0.1, 1.0], cv=2, beta=1).fit(X, y),
        "model-pairs": mc.MHTLPairs(loss="smooth_hinge", beta=1).fit(points, signs),
        "found": mc.stability.search("theorem3", n=4, restarts=1, steps=1),
        "result-found": mc.stability.search("theorem1", n=4, restarts=1, steps=0),
        "result-sweep": mc.stability.sweep(hinge.with_changes(loss="logistic"), n=4, draws=3),
        "result-sweep-worst": mc.stability.sweep(hinge, n=5, design="worst"),
        "result-worst-replacement": mc.stability.worst_replacement(small_solution, X[1::3], y[1::3]),
        "result-influence": mc.stability.influence(solution),
        "result-comparison": mc.stability.compare(small, small.replace(0, X[1], y[-1])),
        "result-assessment": mc.validation.assess(small_solution, -np.eye(4)),
        "result-conformance": mc.validation.conform(_source_as_answer, names=["six-points"], isolate=False),
        "result-trace": mc.validation.trace(small_solution, [np.eye(4), small_solution.M], name="two steps"),
        "result-explanation": mc.explain(small_solution),
        "result-explained-pairs": mc.explain(small_solution).pairs(),
        "result-scores": score(solution, X, y),
        "result-sources": compare_sources(X[::3], y[::3], {"identity": "identity"}),
        "result-dataset": load_dataset("plants.csv", one_hot=["soil"], standardize=True, pairs="pairs.csv"),
    }


F008ACD = Release(
    commit="f008acd",
    packages=(*D2DB936.packages, "mhtl_cvx.estimator.scoring", "mhtl_cvx.sources"),
    unnamed_classes=("mhtl_cvx.explanation.Explanation", "mhtl_cvx.explanation.Pairs"),
    internal=(
        *D2DB936.internal,
        # The rest is `INTERNAL` of the release's docs/reference.py.
        *("with_origin", "is_default", "relative_gap", "pair_set", "all_pairs"),
        *("get_params", "set_params", "fit"),
    ),
    problem_fields=f"{D2DB936.problem_fields} loss_name smoothing pairs similar weights scale",
    inputs=_inputs_of_f008acd,
    solves={
        "squared-hinge.cert.json": "solve flowers.csv --loss squared_hinge",
        "smooth-hinge.cert.json": "solve flowers.csv --loss smooth_hinge --smoothing 0.5 --beta auto",
        "logistic.cert.json": "solve flowers.csv --loss logistic --smoothing 0.25 --lam 0.01",
        "weights.cert.json": "solve flowers.csv --weights 0.02 0.005",
        "list.cert.json": "solve flowers.csv --pairs pairs.csv",
        "list-unlabelled.cert.json": "solve points.csv --no-label --pairs judged.csv --loss logistic",
        "alike.cert.json": "solve repeated.csv --lam 1 --margins 1 2 --weights 0.02 0.01",
        "wide.cert.json": "solve wide.csv --source zero --lam 1 --margins 1 400",
        "norm.cert.json": "solve flowers.csv --penalty norm --lam 0.05 --loss smooth_hinge",
        "refined.cert.json": "solve flowers.csv --pairs pairs.csv --lam 0.01 --tol 1e-40",
        "refined-logistic.cert.json": "solve flowers.csv --pairs pairs.csv --loss logistic --tol 1e-40",
        "prepared.cert.json": "solve plants.csv --one-hot soil --subsample 12 --standardize --pca 3",
        "transferred.cert.json": "solve plants.csv --source prepared.cert.json --loss squared_hinge",
    },
    transforms={
        "mapped-prepared.csv": "transform prepared.cert.json plants.csv",
        "mapped-transferred.csv": "transform transferred.cert.json plants.csv",
        "mapped-unlabelled.csv": "transform list-unlabelled.cert.json points.csv",
    },
    sweeps={
        "sweep": "stability flowers.csv --n 5 --draws 7 --seed 3 --no-scan --loss logistic --smoothing 0.5",
        "sweep-worst": "stability flowers.csv --n 6 --design worst --lam 0.3",
    },
    export="conform --case six-points --case repeated-pairs --loss smooth_hinge --smoothing 0.5",
    handed=("prepared.cert.json", "weights.cert.json", "list-unlabelled.cert.json"),
    pickles=_pickles_of_f008acd,
    commands=(
        "solve plants.csv --one-hot soil --subsample 12 --standardize --pca 3 --beta auto",
        "solve plants.csv --source prepared.cert.json --metric-out M.csv --factor-out L.npy",
        "solve flowers.csv --subsample 9 --lam cv",
        "solve flowers.csv --loss smooth_hinge --smoothing 0.5 --weights 0.02 0.005 --penalty norm",
        "solve flowers.csv --pairs pairs.csv --pairs-from 0 --loss squared_hinge --method full",
        "solve points.csv --no-label --pairs judged.csv --loss logistic",
        "solve absent.csv",
        "verify weights.cert.json",
        "verify list-unlabelled.cert.json",
        "verify flowers.csv",
        "assess suite/six-points.cert.json identity.txt",
        "conform --list --tier pairs",
        "conform --case two-points --loss logistic --export exported",
        "conform --case two-points --loss squared_hinge --command PROGRAM",
        "conform --case two-points --python numpy:shape",
        "stability flowers.csv --n 4 --draws 2 --design random",
        "stability flowers.csv --n 4 --draws 2 --no-scan --loss squared_hinge",
        "stability flowers.csv --subsample 3 --n 2 --design exact --no-scan",
        "stability flowers.csv --sample 1,2,6,11 --replacements 3,7 --design every --draws 2 --no-scan",
        "stability flowers.csv --n 5 --design worst",
        "explain weights.cert.json --pairs-out explained.csv",
        "explain list-unlabelled.cert.json",
        "explain norm.cert.json",
        "export list.cert.json --out list.dat-s",
        "score prepared.cert.json plants.csv --k 3",
        "transform prepared.cert.json plants.csv --out mapped.npy",
        "proofs_check remark --quick",
    ),
)

RELEASES = (D2DB936, F008ACD)
