"""Compare how two solvers converge:  python examples/validate_convergence.py [FOLDER for the plots]"""

import sys
from pathlib import Path

from solvers import dual, subgradient

from mhtl_cvx import validation
from mhtl_cvx.report.convergence import convergence_table, plot_convergence
from mhtl_cvx.report.symbols import spell_out_symbols


def main(folder: Path) -> None:
    (case,) = validation.cases(names="iris")
    solution = case.solution
    traces = []
    for name, solve in {"accelerated dual": dual.solve, "projected subgradient": subgradient.solve}.items():
        recorder = validation.Recorder()
        solve(case.problem, callback=recorder)
        traces.append(validation.trace(solution, recorder, name=name))
    print(convergence_table(traces))
    plot_convergence(traces, folder / "convergence.png")
    plot_convergence(traces, folder / "convergence-time.png", against="time")


if __name__ == "__main__":
    spell_out_symbols()
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
