"""Validate a linear layer trained on triplets by minibatch Adam, with weight decay and in float32.

python examples/validate_adam.py [FOLDER for adam.pdf, adam.png, adam.tex and adam.csv]
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

import mhtl_cvx as mc
from mhtl_cvx import validation
from mhtl_cvx.data import load_dataset
from mhtl_cvx.files import write_atomically
from mhtl_cvx.report.convergence import convergence_table, plot_convergence
from mhtl_cvx.report.symbols import spell_out_symbols
from mhtl_cvx.report.validation import describe_assessment

MARGIN = 1.0
WEIGHT_DECAY = 0.2
TOL = 1e-2


def sample_triplets(y: np.ndarray, count: int) -> np.ndarray:
    random = np.random.default_rng(0)
    anchors = random.integers(len(y), size=count)
    positives = [random.choice(np.flatnonzero(y == y[anchor])) for anchor in anchors]
    negatives = [random.choice(np.flatnonzero(y != y[anchor])) for anchor in anchors]
    return np.column_stack([anchors, positives, negatives])


def train(
    X: np.ndarray,
    triplets: np.ndarray,
    *,
    batch: int,
    steps: int,
    seed: int,
    callback: Callable[[np.ndarray], None],
) -> np.ndarray:
    """The solver under test: a square layer W without a bias. It gives M = WᵀW, and knows only float32."""
    X = X.astype(np.float32)
    d = X.shape[1]
    random = np.random.default_rng(seed)
    W = random.uniform(-(d**-0.5), d**-0.5, size=(d, d)).astype(np.float32)
    mean = np.zeros_like(W)
    square = np.zeros_like(W)
    callback(W.T @ W)
    for t in range(1, steps + 1):
        anchor, positive, negative = X[triplets[random.integers(len(triplets), size=batch)].T]
        near = anchor - positive
        far = anchor - negative
        active = MARGIN + np.sum((near @ W.T) ** 2 - (far @ W.T) ** 2, axis=1) > 0
        gradient = 2 * W @ (near[active].T @ near[active] - far[active].T @ far[active]) / batch
        gradient += WEIGHT_DECAY * W

        mean += 0.1 * (gradient - mean)
        square += 0.001 * (gradient**2 - square)
        rate = 1 / (t + 50)
        W -= rate * mean / (1 - 0.9**t) / (np.sqrt(square / (1 - 0.999**t)) + 1e-8)
        callback(W.T @ W)
    return W.T @ W


def main(folder: Path, *, count: int = 1_000, steps: int = 5_000, seeds: int = 5) -> list[validation.Trace]:
    # 1. Pose the problem that the training really solves, and prove its optimum.
    #    A weight decay of w adds w·W to the gradient. That is the penalty (w/2)‖W‖² = (w/2) tr M.
    wine = load_dataset("wine", standardize=True)
    triplets = sample_triplets(wine.y, count)
    problem = mc.Problem(wine.X, triplets=triplets, margin=MARGIN, penalty="trace", lam=WEIGHT_DECAY / 2)
    solution = mc.solve(problem)

    # 2. Measure the iterates, from the first. Traces with one name are seeds of one method.
    traces = []
    for batch in (16, 256):
        for seed in range(seeds):
            recorder = validation.Recorder()
            M = train(wine.X, triplets, batch=batch, steps=steps, seed=seed, callback=recorder)
            traces.append(validation.trace(solution, recorder, name=f"Adam, batch {batch}"))

    # 3. Judge the last answer. Its float32 entries get the allowance for single precision.
    print(describe_assessment(validation.assess(solution, M, tol=TOL)), end="\n\n")

    # 4. The table and the figure.
    tolerances = (10 * TOL, TOL)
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
