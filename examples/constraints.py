"""Add a trace bound, a diagonal and a fairness constraint to Problem (1), and have a proof of each.

A linear constraint is a pair (A, b), for ⟨A, M⟩ = trace(A M) ≤ b. To try one of your own, write it in that
form and add a step to `main`.
"""

import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

import mhtl_cvx as mc
from mhtl_cvx.report.symbols import spell_out_symbols


def solved(title: str, problem: mc.Problem) -> mc.Solution:
    """Solve, and print what the saved certificate proves when it is checked again."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "certificate.json"
        mc.solve(problem).save(path)
        solution = mc.load(path)
    lower, upper = solution.decimal_bounds()
    print(f"{title}\n  {lower} ≤ F* ≤ {upper}")
    return solution


def main() -> None:
    X, y = load_wine(return_X_y=True)
    X, y = scale(X[::3]), y[::3]
    problem = mc.from_rules(X, y)
    free = solved("No constraint", problem)

    # tr M = ⟨I, M⟩.
    budget = np.trace(free.M) / 2
    trace_bound = (np.eye(problem.d), budget)
    bounded = solved("Half the trace", problem.with_changes(constraints=[trace_bound]))
    print(f"  the trace falls from {np.trace(free.M):.4f} to {np.trace(bounded.M):.4f}")

    # A diagonal M only weighs the features.
    diagonal = solved("A diagonal metric", problem.with_changes(diagonal=True))
    print(f"  the weights are {np.diag(diagonal.M).round(2).tolist()}")

    # Suppose that the metric should hardly tell two groups apart: here, strong wines and the others. If their
    # means differ by v, the squared distance between the means is vᵀ M v = ⟨v vᵀ, M⟩.
    strong = X[:, 0] > 0
    v = X[strong].mean(axis=0) - X[~strong].mean(axis=0)
    fairness = (np.outer(v, v), 0.1)
    fair = solved("Two groups kept close", problem.with_changes(constraints=[fairness]))
    print(f"  their squared distance falls from {v @ free.M @ v:.4f} to {v @ fair.M @ v:.4f}")

    together = solved("All three", problem.with_changes(diagonal=True, constraints=[trace_bound, fairness]))
    print(f"  they raise the optimum by {together.lower - free.upper:.4f}")


if __name__ == "__main__":
    spell_out_symbols()
    main()
