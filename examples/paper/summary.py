"""The runs of a table as Markdown: means and deviations beside the paper's, t-tests, β* and the proofs."""

from __future__ import annotations

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import stats

from examples.paper.experiment import TOLERANCE, Fit, Proof, Run
from mhtl_cvx import InputError

SIGNIFICANCE = 0.05
"""The paper's level, two-sided."""

QUOTED_RUNS = 20
"""Behind each figure of MMDT and GFK."""

MEAN = "Mean"

Printed = Mapping[tuple[str, str], tuple[float, float]]
"""The paper's mean and deviation, by row and column."""


def read_printed(path: Path) -> Printed:
    """A file with a header, then lines of row, column, mean, deviation. Empty if there is no file."""
    if not path.exists():
        return {}
    try:
        _, *lines = filter(None, csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))
        return {(row.strip(), column.strip()): (float(mean), float(sd)) for row, column, mean, sd in lines}
    except (OSError, ValueError, csv.Error) as error:
        raise InputError(
            f"cannot read {path}: {error}. After a header, each line is like 'Wine,1-NN,93.40,2.70'."
        ) from error


def markdown(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A titled table whose columns line up on a terminal too."""
    widths = [max(3, *map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    padded = ("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)
    return "\n".join([f"{title}\n", *padded])


def paired_p(first: np.ndarray, second: np.ndarray) -> float:
    """The two-sided p of a paired t-test; NaN for one run. Differences that never vary need no test."""
    differences = first - second
    if len(differences) < 2:
        return np.nan
    if np.allclose(differences, differences[0]):
        return float(np.isclose(differences[0], 0))
    return float(stats.ttest_rel(first, second).pvalue)


@dataclass(frozen=True)
class Results:
    """The runs of each row of a table, and what the paper prints for it."""

    runs: Mapping[str, Sequence[Run]]
    printed: Printed

    def scores(self, row: str, column: str, rule: str) -> np.ndarray:
        return np.array([run.accuracy(column, rule) for run in self.runs[row]])

    def measured(self, row: str, column: str, rule: str) -> tuple[float, float]:
        """Mean and deviation (with n − 1). The row "Mean" averages both over the rows, as the paper does."""
        if row == MEAN:
            mean, deviation = np.mean([self.measured(name, column, rule) for name in self.runs], axis=0)
            return mean, deviation
        scores = self.scores(row, column, rule)
        return scores.mean(), scores.std(ddof=1) if len(scores) > 1 else np.nan

    def accuracies(
        self, title: str, columns: Sequence[str], rule: str, *, quoted: Sequence[str] = (), mean: bool = False
    ) -> str:
        lines = []
        for row in [*self.runs, MEAN] if mean else self.runs:
            here = [_cell(self.measured(row, column, rule)) for column in columns]
            lines.append([row, "here", *here, *[""] * len(quoted)])
            paper = [_cell(self.printed.get((row, column))) for column in (*columns, *quoted)]
            if any(paper):
                lines.append(["", "paper", *paper])
        return markdown(title, ["", "", *columns, *(f"{name} (quoted)" for name in quoted)], lines)

    def difference(self, row: str, first: str, second: str, rule: str) -> tuple[float, float]:
        """The mean of `first` minus that of `second`, and its p.

        A quoted column has no runs to pair with, so it gets Welch's test from its printed figures.
        """
        scores = self.scores(row, first, rule)
        run = self.runs[row][0]
        if second in run.baselines or second in run.fits[rule]:
            others = self.scores(row, second, rule)
            return scores.mean() - others.mean(), paired_p(scores, others)
        quoted = self.printed.get((row, second), (np.nan, np.nan))
        if len(scores) < 2:
            return scores.mean() - quoted[0], np.nan
        test = stats.ttest_ind_from_stats(
            *self.measured(row, first, rule), len(scores), *quoted, QUOTED_RUNS, equal_var=False
        )
        return scores.mean() - quoted[0], float(test.pvalue)

    def tests_by_row(self, title: str, comparisons: Sequence[tuple[str, str]], rule: str) -> str:
        lines = []
        for first, second in comparisons:
            tests = [self.difference(row, first, second, rule) for row in self.runs]
            lines.append([f"{first} − {second}", *(_test_cell(*test) for test in tests)])
        return markdown(f"{title} (* marks p < {SIGNIFICANCE})", ["", *self.runs], lines)

    def test_tallies(self, title: str, comparisons: Sequence[tuple[str, str]], rule: str) -> str:
        lines = []
        for first, second in comparisons:
            tests = np.array([self.difference(row, first, second, rule) for row in self.runs])
            gains, significant = tests[:, 0], tests[:, 1] < SIGNIFICANCE
            counts = [significant & (gains > 0), tests[:, 1] >= SIGNIFICANCE, significant & (gains < 0)]
            lines.append([f"{first} − {second}", f"{gains.mean():+.2f}", *(str(c.sum()) for c in counts)])
        return markdown(
            f"{title} (rows, at p < {SIGNIFICANCE})", ["", "mean", "better", "draw", "worse"], lines
        )

    def betas(self, columns: Sequence[str], rules: Sequence[str]) -> str:
        lines = []
        for rule in rules:
            cells = []
            for column in columns:
                betas = np.array([run.fits[rule][column].beta for run in self._all_runs()])
                cells.append(f"{np.median(betas):.2f} ({np.sum(betas == 0)} of {len(betas)})")
            lines.append([rule, *cells])
        return markdown("Median β* (and the runs in which β* = 0)", ["rule", *columns], lines)

    def agreement(self, columns: Sequence[str], rule: str) -> str:
        lines = []
        for column in columns:
            rows = [row for row in self.runs if (row, column) in self.printed]
            errors = np.array(
                [self.measured(row, column, rule)[0] - self.printed[row, column][0] for row in rows]
            )
            if rows:
                rms, largest = np.sqrt(np.mean(errors**2)), max(errors, key=abs)
                lines.append([column, f"{errors.mean():+.2f}", f"{rms:.2f}", f"{largest:+.2f}"])
        header = ["", "mean", "root mean square", "largest"]
        return markdown(f'Here minus paper, over the rows, margin rule "{rule}"', header, lines)

    def proofs(self) -> str:
        """How many solves are certified: the method's, and then each learned baseline's."""
        runs = self._all_runs()
        solves: dict[str, Sequence[Fit | Proof]] = {
            "The method": [fit for run in runs for columns in run.fits.values() for fit in columns.values()]
        }
        solves |= {name: [run.baseline_proofs[name] for run in runs] for name in runs[0].baseline_proofs}
        return "\n".join(
            f"{name}: {sum(proof.certified for proof in proofs):,} of {len(proofs):,} solves are certified "
            f"to {TOLERANCE:g}. The widest relative gap is {max(proof.gap for proof in proofs):.1e}."
            for name, proofs in solves.items()
        )

    def failures(self) -> list[str]:
        """A line for each solve that is not certified."""
        lines = []
        for row, runs in self.runs.items():
            for number, run in enumerate(runs, 1):
                solves: dict[str, Fit | Proof] = {
                    f"{column} ({rule})": fit
                    for rule, columns in run.fits.items()
                    for column, fit in columns.items()
                }
                solves |= {f"the baseline {name}": proof for name, proof in run.baseline_proofs.items()}
                lines += [
                    f"{row}, run {number}: {name} is not certified (gap {proof.gap:.1e})."
                    for name, proof in solves.items()
                    if not proof.certified
                ]
        return lines

    def _all_runs(self) -> list[Run]:
        return [run for runs in self.runs.values() for run in runs]


def _cell(figures: tuple[float, float] | None) -> str:
    if figures is None:
        return ""
    mean, deviation = figures
    return f"{mean:.2f}" if np.isnan(deviation) else f"{mean:.2f} ± {deviation:.2f}"


def _test_cell(difference: float, p: float) -> str:
    if np.isnan(p):
        return f"{difference:+.2f}"
    size = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
    return f"{difference:+.2f}, {size}{'*' * (p < SIGNIFICANCE)}"
