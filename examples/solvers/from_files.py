"""A program for version 3 of the file protocol: the plain CVXPY model, with nothing from this package.

mhtl-cvx conform --tier triplets --command "python examples/solvers/from_files.py"
"""

import sys
from collections.abc import Mapping
from pathlib import Path

import cvxpy as cp
import numpy as np


def solve(file: Mapping[str, np.ndarray]) -> np.ndarray:
    if file["version"] != 3:
        raise SystemExit(f"This program is for version 3, and the problem has version {file['version']}.")
    # In M = N / units, every column has the same spread, which a conic solver needs.
    spread = np.where(file["X"].std(axis=0) > 0, file["X"].std(axis=0), 1)
    units = np.outer(spread, spread)
    X = file["X"] / spread
    N = cp.Variable(units.shape, PSD=True)
    M = N / units

    def distances(i: np.ndarray, j: np.ndarray) -> cp.Expression:
        D = X[i] - X[j]
        return (D[:, :, None] * D[:, None, :]).reshape(len(D), -1) @ cp.vec(N, order="C")

    if len(file["pairs"]):
        i, j, sign = file["pairs"].T
        margin = np.where(sign > 0, *file["margins"])
        r = cp.multiply(sign, distances(i, j) - margin)
    else:
        rows = file["comparisons"].T
        r = file["margin"] + distances(*rows[:2]) - distances(*rows[2:])

    slack = cp.Variable(r.shape, nonneg=True)
    if file["loss"] == "hinge":
        losses = slack
    elif file["loss"] == "itml":
        share = 1 + cp.multiply(sign / margin, slack)
        losses = share - 1 - cp.log(share)
    else:
        raise SystemExit(f"This program does not have the loss {file['loss']}.")

    objective = file["weights"] @ losses + file["lam"] * penalty(file, N, units)
    if len(file["targets"]):
        objective += file["pull"] * cp.sum(distances(*file["targets"].T))
    constraints = [slack >= r]
    constraints += [cp.trace(A @ M) <= b for A, b in zip(file["A"], file["b"], strict=True)]
    if file["diagonal"]:
        constraints.append(cp.upper_tri(N) == 0)
    cp.Problem(cp.Minimize(objective), constraints).solve("CLARABEL", tol_feas=1e-10, tol_gap_rel=1e-10)
    return M.value


def penalty(file: Mapping[str, np.ndarray], N: cp.Variable, units: np.ndarray) -> cp.Expression:
    """Ω(M), but for a constant."""
    name = str(file["penalty"])
    if name == "logdet":
        return cp.trace(np.linalg.inv(file["source"] * units) @ N) - cp.log_det(N)
    if name == "none":
        return cp.Constant(0)
    shift = N / units - file["source"]
    return {"squared": cp.sum_squares(shift), "norm": cp.norm(shift, "fro"), "trace": cp.trace(shift)}[name]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    np.save(folder / "M.npy", solve(np.load(folder / "problem.npz")))
