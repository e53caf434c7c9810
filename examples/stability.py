"""How far does the metric learned on iris move when one example is replaced?

python examples/stability.py [PLOT.png]
"""

from __future__ import annotations

import sys

import mhtl_cvx as mc
from mhtl_cvx.data import load_dataset
from mhtl_cvx.report.stability import plots, text
from mhtl_cvx.report.symbols import spell_out_symbols


def main(plot: str | None = None) -> None:
    iris = load_dataset("iris")

    sample = mc.from_rules(iris.X[::5], iris.y[::5])
    worst = mc.stability.worst_replacement(mc.solve(sample), iris.X, iris.y)
    print(f"One example in 30 moves the metric by {text.interval(worst.distance)} at worst.")
    print(f"Proving that for all {worst.replacements:,} replacements took {worst.solves} solves.\n")

    pool = mc.from_rules(iris.X, iris.y)
    sweep = mc.stability.sweep(pool, n=40, draws=25, scan=True)
    print(text.summary(sweep, title="iris"))
    if plot:
        plots.trend_figure(sweep, quantities=["shift_one"]).savefig(plot, dpi=130)

    found = mc.stability.search("theorem3", n=10, restarts=2, steps=0)
    print(f"\nA search over all data reaches {found.ratio:.1%} of the sharper bound of Theorem 3.")


if __name__ == "__main__":
    spell_out_symbols()
    main(*sys.argv[1:2])
