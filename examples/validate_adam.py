"""Validate minibatch Adam in float32, on sampled pairs with the logistic loss, up to a figure and a table.

python examples/validate_adam.py [FOLDER for adam.pdf, adam.png, adam.tex and adam.csv]
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.special import expit

import mhtl_cvx as mc
from mhtl_cvx import validation
from mhtl_cvx.data import load_dataset
from mhtl_cvx.files import write_atomically
from mhtl_cvx.report.convergence import convergence_table, plot_convergence
from mhtl_cvx.report.symbols import spell_out_symbols
from mhtl_cvx.report.validation import describe_assessment

TOL = 1e-2


def adam(
    problem: mc.Problem, *, batch: int, steps: int, seed: int, callback: Callable[[np.ndarray], None]
) -> np.ndarray:
    """The solver under test. It moves a factor L, so that M = LᵀL stays PSD, and knows only float32."""
    X, source = problem.X.astype(np.float32), problem.source.astype(np.float32)
    D = X[problem.pairs[:, 0]] - X[problem.pairs[:, 1]]
    s = np.where(problem.similar, 1, -1).astype(np.float32)
    gamma = np.where(problem.similar, *problem.margins).astype(np.float32)
    random = np.random.default_rng(seed)
    L = np.eye(problem.d, dtype=np.float32)
    mean, square = np.zeros_like(L), np.zeros_like(L)
    callback(L.T @ L)
    for t in range(1, steps + 1):
        p = random.integers(len(D), size=batch)
        r = s[p] * (np.sum((D[p] @ L.T) ** 2, axis=1) - gamma[p])
        slope = s[p] * expit(r / problem.smoothing)
        gradient = 2 * L @ ((D[p].T * slope) @ D[p] / batch + 2 * problem.lam * (L.T @ L - source))
        mean += 0.1 * (gradient - mean)
        square += 0.001 * (gradient**2 - square)
        L -= 2 / (t + 50) * mean / (1 - 0.9**t) / (np.sqrt(square / (1 - 0.999**t)) + 1e-8)
        callback(L.T @ L)
    return L.T @ L


def main(folder: Path, *, pairs: int = 1_000, steps: int = 3_000, seeds: int = 5) -> list[validation.Trace]:
    # 1. Pose the problem that the solver really solves, and prove its optimum.
    wine = load_dataset("wine", standardize=True)
    sampled = np.random.default_rng(0).integers(len(wine.X), size=(pairs, 2))
    problem = mc.from_rules(wine.X, wine.y, pairs=sampled, loss="logistic")
    solution = mc.solve(problem)

    # 2. Measure the iterates. Traces with one name are seeds of one method.
    traces = []
    for batch in (16, 256):
        for seed in range(seeds):
            recorder = validation.Recorder()
            M = adam(problem, batch=batch, steps=steps, seed=seed, callback=recorder)
            traces.append(validation.trace(solution, recorder, name=f"Adam, batch {batch}"))

    # 3. Judge the last answer. Its float32 entries get the allowance for single precision.
    print(describe_assessment(validation.assess(solution, M, tol=TOL)), end="\n\n")

    # 4. The table and the figure.
    tolerances = (TOL, TOL / 10)
    print(convergence_table(traces, tolerances=tolerances))
    folder.mkdir(parents=True, exist_ok=True)
    for name, form in {"adam.tex": "latex", "adam.csv": "csv"}.items():
        write_atomically(folder / name, convergence_table(traces, tolerances=tolerances, format=form) + "\n")
    for name in ("adam.pdf", "adam.png"):
        plot_convergence(traces, folder / name)
    return traces


if __name__ == "__main__":
    spell_out_symbols()
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
