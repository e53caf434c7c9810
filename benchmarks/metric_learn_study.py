"""How near metric-learn's LMNN and ITML come to the proven optimum. It prints the tables of the docs' page.

pip install '.[paper]'
python -m benchmarks.metric_learn_study --data FOLDER
"""

from __future__ import annotations

import argparse
import importlib.util
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Memory
from sklearn import datasets as bundled
from sklearn.decomposition import PCA
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import mhtl_cvx as mc
from examples.paper import datasets
from examples.paper.datasets import Rows
from examples.paper.experiment import accuracy
from examples.paper.summary import markdown
from mhtl_cvx.report.symbols import spell_out_symbols
from mhtl_cvx.validation import assess

BUNDLED = {
    "iris": bundled.load_iris,
    "wine": bundled.load_wine,
    "wdbc": bundled.load_breast_cancer,
    "digits": bundled.load_digits,
}

FROM_THE_PAPER = ("Breast", "Pima", "Scale", "Amazon")
"""The paper's Wine is the bundled one. Amazon stands for the four domains of Office-Caltech."""

REDUCED = ("digits", "Amazon")
"""PCA takes these to 20 columns, as in the paper's Table 2."""

SCALINGS = ("raw", "standardised")

SEED = 0
"""Of the split, and of ITML's pairs."""

SETTINGS: dict[str, dict[str, dict[str, Any]]] = {
    "LMNN": {"default": {}, "long": {"max_iter": 10_000, "convergence_tol": 0.0}},
    "ITML": {"default": {}, "long": {"max_iter": 5_000, "tol": 1e-9}},
}
"""Both stop after 1,000 steps by default. With ten classes, these long runs already take minutes each."""

HARMLESS_WARNINGS = "'force_all_finite' was renamed|Only generated|divide by zero"
"""metric-learn passes an old argument, draws fewer pairs than asked, or pairs two equal rows."""


@dataclass(frozen=True)
class Fit:
    """What metric-learn returned, and the problem that it worked on."""

    problem: mc.Problem
    L: np.ndarray
    steps: int
    seconds: float


def fit_lmnn(X: np.ndarray, y: np.ndarray, **settings: Any) -> Fit:
    """The problem has metric-learn's own targets, since it breaks ties among neighbours in its own way."""
    from metric_learn import LMNN

    model = LMNN(random_state=SEED, **settings)
    seconds = _seconds_to_fit(model, X, y)
    nearest = model._select_targets(X, np.unique(y, return_inverse=True)[1])
    targets = np.column_stack([np.repeat(np.arange(len(X)), model.n_neighbors), nearest.ravel()])
    problem = mc.lmnn_problem(X, y, model.n_neighbors, model.regularization).with_changes(targets=targets)
    return Fit(problem, model.components_, model.n_iter_ + 1, seconds)


def fit_itml(X: np.ndarray, y: np.ndarray, **settings: Any) -> Fit:
    """The problem has the pairs that metric-learn draws from the same seed, and the bounds that it found."""
    from metric_learn import Constraints, ITML_Supervised

    count = 20 * len(np.unique(y)) ** 2  # Its default, given so that both draws are surely of one size.
    model = ITML_Supervised(n_constraints=count, random_state=SEED, **settings)
    seconds = _seconds_to_fit(model, X, y)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", HARMLESS_WARNINGS)
        a, b, c, d = Constraints(y).positive_negative_pairs(count, random_state=SEED)
    pairs = np.column_stack([np.r_[a, c], np.r_[b, d]])
    problem = mc.itml_problem(X, pairs, None, model.prior, model.gamma, model.bounds_, y=y)
    return Fit(problem, model.components_, model.n_iter_ + 1, seconds)


FITTERS = {"LMNN": fit_lmnn, "ITML": fit_itml}


def _seconds_to_fit(model: Any, X: np.ndarray, y: np.ndarray) -> float:
    began = time.process_time()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", HARMLESS_WARNINGS)
        model.fit(X, y)
    return time.process_time() - began


def read(name: str, folder: Path) -> Rows:
    if name in BUNDLED:
        return Rows(*BUNDLED[name](return_X_y=True))
    return datasets.read_domain(folder, "A") if name == "Amazon" else datasets.read_raw_uci(folder, name)


def halves(name: str, rows: Rows, scaling: str) -> tuple[Rows, Rows]:
    """Half of each class to learn from, and half to test on. PCA and scaling see only the first."""
    X, X_test, y, y_test = train_test_split(rows.X, rows.y, test_size=0.5, stratify=rows.y, random_state=SEED)
    steps = [PCA(datasets.DIMENSIONS, svd_solver="full")] if name in REDUCED else []
    steps += [StandardScaler()] if scaling == "standardised" else []
    for step in steps:
        X = step.fit_transform(X)
        X_test = step.transform(X_test)
    return Rows(X, y), Rows(X_test, y_test)


def measure(fits: dict[str, Fit], train: Rows, test: Rows) -> dict[str, dict[str, str]]:
    """For each of a method's three tables, the cells of one row by column."""
    problem = fits["default"].problem
    began = time.process_time()
    solution = mc.solve(problem)
    seconds = time.process_time() - began

    excess = {"F*": f"{solution.upper:.7g}"}
    for setting, fit in fits.items():
        excess[setting] = _shown(assess(solution, fit.L.T @ fit.L, diagnose=False).error)
    excess |= {f"steps, {setting}": f"{fit.steps:,}" for setting, fit in fits.items()}

    times = {setting: f"{fit.seconds:.2f}" for setting, fit in fits.items()}
    times["optimum"] = f"{seconds:.2f}"

    factors = {"Euclidean": None, **{setting: fit.L for setting, fit in fits.items()}, "optimum": solution.L}
    accuracies = {"test rows": str(len(test.y))}
    accuracies |= {column: f"{accuracy(train, test, L=L):.1f}" for column, L in factors.items()}
    return {"(F − F*)/F*": excess, "CPU seconds": times, "1-NN accuracy in per cent": accuracies}


def _shown(interval: tuple[float, float]) -> str:
    """Two digits if both ends of the proven interval have them, and otherwise a power of ten above it."""
    low, high = (f"{end:.2g}" for end in interval)
    return low if low == high else f"< {10 ** np.ceil(np.log10(interval[1])):.0e}"


def tables(method: str, data: dict[str, Rows], fitter: Callable[..., Fit]) -> Iterator[str]:
    measured = {}
    for name, rows in data.items():
        for scaling in SCALINGS:
            print(f"{method}: {name}, {scaling}", file=sys.stderr, flush=True)
            train, test = halves(name, rows, scaling)
            fits = {setting: fitter(train.X, train.y, **given) for setting, given in SETTINGS[method].items()}
            measured[f"{name}, {scaling}"] = measure(fits, train, test)
    for title, columns in next(iter(measured.values())).items():
        lines = [[case, *cells[title].values()] for case, cells in measured.items()]
        yield markdown(f"{method}: {title}", ["Data", *columns], lines)


def main(argv: Sequence[str] | None = None) -> int:
    spell_out_symbols()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("--data", type=Path, metavar="FOLDER", help="the paper's data; without it, only the bundled sets")
    add("--only", action="append", choices=[*BUNDLED, *FROM_THE_PAPER], help="one set; may be repeated")
    add("--cache", type=Path, metavar="FOLDER", help="keep metric-learn's fits there, to resume a run")
    options = parser.parse_args(argv)
    if not importlib.util.find_spec("metric_learn"):
        parser.error("metric-learn is not installed. In an environment of its own: pip install '.[paper]'")
    names = options.only or [*BUNDLED, *(FROM_THE_PAPER if options.data else ())]
    if not options.data and not BUNDLED.keys() >= set(names):
        parser.error("only iris, wine, wdbc and digits are bundled. For the others, give --data FOLDER.")
    try:
        data = {name: read(name, options.data) for name in names}
    except mc.InputError as error:
        parser.error(str(error))

    memory = Memory(options.cache, verbose=0)
    with threadpool_limits(1):
        mc.solve(mc.Problem([[0], [2]], [0, 0]))  # Imports are not timed.
        for method, fitter in FITTERS.items():
            print(*tables(method, data, memory.cache(fitter)), sep="\n\n", end="\n\n", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
