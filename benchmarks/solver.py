"""Speed, memory and robustness of `solve`, proof included. Run it on a quiet machine:

    python -m benchmarks.solver [SECTION ...] [--data FOLDER] [--plot FILE]

Times are compared within one run. The exit status is 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import functools
import statistics
import sys
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path

from scipy.spatial.distance import pdist
from sklearn.datasets import load_wine

import mhtl_cvx as mc
from benchmarks import cliffs, conditioning, losses, neighbours, robustness, sdpa, textbook, wide
from benchmarks.measuring import Row, gaussian_classes, in_fresh_process, peak_gib

SIZES = (100, 300, 1000, 3000, 5000, 10_000)


def timings(work: Callable[[], object], repeats: int) -> list[float]:
    return timeit.repeat(work, "gc.enable()", repeat=repeats, number=1)


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    return statistics.median(timings(work, repeats))


def wine(step: int) -> mc.Problem:
    X, y = load_wine(return_X_y=True)
    return mc.from_rules(((X - X.mean(axis=0)) / X.std(axis=0))[::step], y[::step])


@functools.cache
def baseline(step: int) -> textbook.Run:
    """The quickest textbook run. On the small problem, the best of three searches."""
    optimum = mc.solve(wine(step))
    return min((textbook.fastest(optimum) for _ in range(1 if step == 1 else 3)), key=lambda run: run.seconds)


def speed() -> Iterator[Row]:
    for step, target in ((5, 2), (1, 100)):
        problem = wine(step)
        solve = functools.partial(mc.solve, problem)
        # A shared machine's speed drifts, so the short solves are timed on both sides of the long one.
        before, slow, after = timings(solve, 25), baseline(step), timings(solve, 25)
        seconds = statistics.median(before + after)
        figure = (
            f"{slow.seconds / seconds:.1f} times faster ({seconds:.3f} s; {slow.solver} {slow.seconds:.2f} s)"
        )
        yield (
            f"wine, {problem.n} rows, against the textbook",
            figure,
            f"≥ {target}",
            slow.seconds >= target * seconds,
        )
    ratio = median_seconds(lambda: solve(tol=1e-40), 25) / statistics.median(after)
    yield "wine, tol=1e-40 against the default", f"{ratio:.2f} times the time", "≤ 3", ratio <= 3


def _measure(n: int, d: int) -> tuple[float, float, float]:
    X, y = gaussian_classes(n, d)
    mc.solve(wine(5))  # Imports are not timed.
    seconds = median_seconds(lambda: mc.solve(mc.from_rules(X, y)), 3)
    return seconds, peak_gib(), median_seconds(lambda: pdist(X), 3)


@functools.cache
def measure(n: int, d: int) -> tuple[float, float, float]:
    """In a fresh process: seconds for the rules and the solve, the peak GiB, and seconds for one pdist."""
    return in_fresh_process(_measure, n, d)


def size() -> Iterator[Row]:
    seconds, gib, unit = measure(5000, 20)
    figure = f"{seconds / unit:.0f} times one pdist ({seconds:.1f} s), {gib:.2f} GiB"
    yield "n = 5,000, d = 20", figure, "≤ 40, < 1 GiB", seconds <= 40 * unit and gib < 1
    (seconds, gib, _), unit = measure(10_000, 20), measure(1000, 20)[0]
    figure = f"{seconds / unit:.0f} times the time ({seconds:.1f} s), {gib:.2f} GiB"
    yield "n = 10,000 against 1,000, d = 20", figure, "≤ 100, < 2 GiB", seconds <= 100 * unit and gib < 2
    for n, d in ((200, 60), (100, 100)):
        (seconds, gib, _), unit = measure(n, d), baseline(1).seconds
        figure = f"{seconds / unit:.3f} of the textbook's time on wine ({seconds:.1f} s), {gib:.2f} GiB"
        yield f"n = {n}, d = {d}", figure, "≤ 1, < 2 GiB", seconds <= unit and gib < 2


def plot(path: Path) -> None:
    from matplotlib.figure import Figure

    seconds, gib, unit = zip(*(measure(n, 20) for n in SIZES), strict=True)
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.loglog(SIZES, seconds, "o-", label="rules, solve and proof")
    left.loglog(SIZES, unit, "s--", color="gray", label="one pdist of the same data")
    left.set(xlabel="rows n (d = 20)", ylabel="seconds")
    left.legend()
    right.semilogx(SIZES, gib, "o-")
    right.set(xlabel="rows n (d = 20)", ylabel="peak memory of the process, GiB", ylim=(0, None))
    figure.savefig(path, dpi=110)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)

    def seeds(count: int) -> range:
        return range(options.first_seed, options.first_seed + count)

    sections = {
        "speed": speed,
        "size": size,
        "sdpa": sdpa.rows,
        "generated": lambda: robustness.rows(options.count, options.jobs, plain=not options.no_plain),
        "ordinary": lambda: conditioning.ordinary_rows(options.data),
        "hard": conditioning.hard_rows,
        "cliffs": lambda: cliffs.rows(options.data, options.draws),
        "losses": losses.speed_rows,
        "lists": losses.list_rows,
        "general": lambda: robustness.rows(options.count, options.jobs, general=True),
        "general-ordinary": lambda: conditioning.ordinary_rows(options.data, 100, general=True),
        "surf": lambda: wide.surf_rows(options.data),
        "wide": wide.generated_rows,
        "largest": wide.largest_rows,
        "neighbours": lambda: neighbours.small_rows(seeds(options.count), options.jobs),
        "ordinary-neighbours": lambda: neighbours.ordinary_rows(seeds(100), options.data),
        "tolerances": lambda: neighbours.tolerance_rows(seeds(options.count // 10), options.jobs),
        "lmnn": lambda: neighbours.lmnn_rows(others=not options.no_plain),
        "embeddings": lambda: neighbours.embedding_rows(options.data),
    }
    parser.add_argument("sections", nargs="*", help=f"out of {', '.join(sections)}; by default all")
    parser.add_argument("--no-plain", action="store_true", help="run no other solver for comparison")
    parser.add_argument("--count", type=int, default=1000, help="how many problems to generate")
    parser.add_argument("--draws", type=int, default=cliffs.DRAWS, help="of each kind of cliff")
    parser.add_argument("--first-seed", type=int, default=0, help="of the generated neighbours")
    parser.add_argument("--jobs", type=int, default=2, help="processes for the generated problems")
    parser.add_argument("--data", type=Path, help="the paper's data, and the embeddings")
    parser.add_argument("--plot", type=Path, help="draw time and memory against n")
    options = parser.parse_args()
    if not set(options.sections) <= set(sections):
        parser.error(f"the sections are {', '.join(sections)}")
    missed = False
    for section in options.sections or sections:
        for name, figure, target, met in sections[section]():
            verdict = "" if met is None else f"  [{'met' if met else 'MISSED'}: {target}]"
            print(f"{name + ':':<44} {figure}{verdict}", flush=True)
            missed |= met is not None and not met
    if options.plot:
        plot(options.plot)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
