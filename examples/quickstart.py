"""Solve a problem, refine it to 40 digits, follow a path of λ, and check the certificate."""

import tempfile
from pathlib import Path

from sklearn.datasets import load_iris

import mhtl_cvx as mc
from mhtl_cvx.report.symbols import spell_out_symbols


def main() -> None:
    X, y = load_iris(return_X_y=True)
    problem = mc.from_rules(X, y, source="mahalanobis", beta="auto")
    solution = mc.solve(problem)
    print(f"λ = {problem.lam:.4g}, β = {problem.beta:.4g}")
    print(f"{solution.lower!r} ≤ F* ≤ {solution.upper!r}, and ‖M − M*‖ ≤ {solution.radius:.1e}")

    refined = mc.solve(problem, tol=1e-40, start=solution)
    print(" ≤ F* ≤\n".join(refined.decimal_bounds()))

    for step in mc.solve_path(problem, [10, 1, 0.1, 0.01]):
        print(f"λ = {step.problem.lam:<5g} F* ≤ {step.upper:.9f}  rank {step.rank}")

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "iris.cert.json"
        refined.save(path)
        print(f"checked again from {path.stat().st_size:,} bytes: gap ≤ {mc.load(path).gap:.1e}")


if __name__ == "__main__":
    spell_out_symbols()
    main()
