"""The options that commands share.

Annotate a parameter with a group, and it arrives filled in:

    def command(data: DataOptions, problem: ProblemOptions, as_json: JsonFlag = False) -> None:
        dataset = problem.load(data)
        posed = problem.build(dataset)

A command's own parameters must not reuse the name of a field of its groups.
"""

from __future__ import annotations

import os
import re
import warnings
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from mhtl_cvx.errors import InputError, MhtlWarning

if TYPE_CHECKING:
    from mhtl_cvx.certificate.solution import Solution
    from mhtl_cvx.data import Dataset
    from mhtl_cvx.problem import Problem

CertificateArgument = Annotated[str, Argument(metavar="CERTIFICATE", help="A file from `solve --out`.")]
JsonFlag = Annotated[bool, Option("--json", help="Print one JSON object instead of the summary.")]


def panel_option(panel: str, metavar: str | None, text: str, *names: str) -> Any:
    """An option that `--help` lists in the box titled `panel`."""
    return Option(*names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


def _existing(name: str | None) -> list[Path]:
    """The file of "FILE" or "FILE:PART", if there is one."""
    from mhtl_cvx.data.reading import split_part

    file, _ = split_part(name or "")
    return [Path(file)] if os.path.isfile(file) else []


DATA, FILE, PROBLEM, SOLVER = "Data", "When the file is ambiguous", "Problem", "Solver"

LabelFileOption = Annotated[
    str | None, panel_option(DATA, "FILE", "Take the labels from this file, one for each row of DATA.")
]


@dataclass(frozen=True)
class FileOptions:
    """Where the data are, and how to read them. The fields are those of `load_dataset`."""

    data: Annotated[
        str,
        Argument(
            metavar="DATA",
            help="A file (delimited text, xlsx, NPY, NPZ, MAT, ARFF, LIBSVM), or iris, wine, digits or wdbc.",
        ),
    ]
    label: Annotated[
        str | None,
        panel_option(
            DATA,
            "COLUMN",
            "The class column: a name, first, last, or a position from 1. In NPZ and MAT files, also a "
            "variable. Default: one named like label or class, else the only text column, else the last.",
        ),
    ] = None
    drop: Annotated[
        list[str] | None, panel_option(DATA, "COLUMN", "Leave out a column. May be repeated.")
    ] = None
    missing: Annotated[
        list[str] | None,
        panel_option(
            DATA, "TEXT", "A mark for a missing value, in place of ?, NA and the rest. May be repeated."
        ),
    ] = None
    drop_missing: Annotated[
        bool, panel_option(DATA, None, "Leave out the rows that have a missing value.", "--drop-missing")
    ] = False
    features: Annotated[
        str | None,
        panel_option(FILE, "VARIABLE", "The variable of an NPZ or MAT file that holds the features."),
    ] = None
    sheet: Annotated[
        str | None, panel_option(FILE, "SHEET", "The sheet of a workbook, by name or position.")
    ] = None
    header: Annotated[
        bool | None,
        panel_option(FILE, None, "Whether the first row names the columns.", "--header/--no-header"),
    ] = None
    comments: Annotated[
        bool | None,
        panel_option(
            FILE, None, "Whether a row that begins with #, % or // is a comment.", "--comments/--no-comments"
        ),
    ] = None
    delimiter: Annotated[
        str | None, panel_option(FILE, "MARK", "comma, semicolon, tab, space, or one character.")
    ] = None
    decimal: Annotated[str | None, panel_option(FILE, "MARK", "The decimal mark: point or comma.")] = None
    encoding: Annotated[str | None, panel_option(FILE, "NAME", "The text encoding, such as cp1251.")] = None

    def load(self, **changes: Any) -> Dataset:
        """Read and prepare the data."""
        from mhtl_cvx.data import load_dataset

        given = {name: value for name, value in asdict(self).items() if value not in (None, [])}
        return load_dataset(**{**given, **changes})

    @property
    def files(self) -> list[Path]:
        """The files that `load` reads, for `output.check_outputs`."""
        return _existing(self.data)


@dataclass(frozen=True)
class DataOptions(FileOptions):
    """Also where the labels and the pairs are, and what to do to the data before a solve."""

    label_file: LabelFileOption = None
    no_label: Annotated[
        bool,
        panel_option(DATA, None, "DATA has no label column: the pairs say which are similar.", "--no-label"),
    ] = False
    pairs: Annotated[
        str | None,
        panel_option(
            DATA,
            "FILE",
            "Use only these pairs: a table with the columns i and j, which are rows of DATA, and perhaps "
            "similar and weight.",
        ),
    ] = None
    pairs_from: Annotated[
        int | None, panel_option(DATA, "0|1", "The number of DATA's first row, if the pairs do not show it.")
    ] = None
    one_hot: Annotated[
        list[str] | None,
        panel_option(
            DATA,
            "COLUMN|all",
            "Make a 0/1 column of each category; all is every text column. May be repeated.",
        ),
    ] = None
    subsample: Annotated[
        int | None, panel_option(DATA, "N", "Keep N random rows, with each class in its share.")
    ] = None
    seed: Annotated[int, panel_option(DATA, "S", "The seed of every random choice. Default: 0.")] = 0
    standardize: Annotated[
        bool, panel_option(DATA, None, "Give each column mean 0 and standard deviation 1.", "--standardize")
    ] = False
    pca: Annotated[
        int | None, panel_option(DATA, "D", "Keep the first D principal components (after --standardize).")
    ] = None

    @property
    def files(self) -> list[Path]:
        return super().files + _existing(self.label_file) + _existing(self.pairs)


@dataclass(frozen=True)
class ProblemOptions:
    """The parameters of Problem (1), or the rules that choose them."""

    source: Annotated[
        str,
        panel_option(
            PROBLEM,
            "NAME|FILE",
            "The source metric: identity (default), zero, mahalanobis, a certificate, whose preparation is "
            "then applied to DATA, or a file with a d × d matrix (FILE:NAME picks a variable or sheet).",
        ),
    ] = "identity"
    beta: Annotated[
        str, panel_option(PROBLEM, "B|auto", "The weight of the source; auto finds the best one. Default: 1.")
    ] = "1"
    lam: Annotated[
        str | None,
        panel_option(
            PROBLEM,
            "L|cv",
            "The weight of the penalty; in solve, cv cross-validates it. Default: by the paper's rule.",
        ),
    ] = None
    margins: Annotated[
        tuple[float, float] | None,
        panel_option(
            PROBLEM,
            "NEAR FAR",
            "The squared distance wanted within a class (at most) and between classes (at least). "
            "Default: by the margin rule.",
        ),
    ] = None
    margin_rule: Annotated[
        str,
        panel_option(
            PROBLEM,
            "R",
            "The margins are the 5th and 95th percentiles of the source's: distance (default) or squared.",
        ),
    ] = "distance"
    penalty: Annotated[
        str,
        panel_option(PROBLEM, "P", "squared (default), as in the paper's proofs, or norm, as it is printed."),
    ] = "squared"
    loss: Annotated[
        str, panel_option(PROBLEM, "NAME", "hinge (default), squared_hinge, smooth_hinge or logistic.")
    ] = "hinge"
    smoothing: Annotated[
        float, panel_option(PROBLEM, "H", "The width of smooth_hinge and logistic. Default: 1.")
    ] = 1.0
    weights: Annotated[
        tuple[float, float] | None,
        panel_option(
            PROBLEM,
            "WITHIN BETWEEN",
            "The weight of each pair within a class, and between two. Default: 2/n².",
        ),
    ] = None

    def load(self, data: DataOptions) -> Dataset:
        """The data, in the source's coordinates if that is a certificate, unless too large to solve."""
        return data.load(solvable=True, prepared_as=self._certificate)

    def build(self, dataset: Dataset, **changes: Any) -> Problem:
        """The problem on `dataset`. With `--lam cv`, λ is still the rule's."""
        from mhtl_cvx.arguments import doubt_classes
        from mhtl_cvx.rules import from_rules

        if dataset.y is not None:
            doubt_classes(dataset.y)
        return from_rules(dataset.X, dataset.y, **self.keywords(dataset) | changes)

    def keywords(self, dataset: Dataset) -> dict[str, Any]:
        """The keyword arguments of `from_rules`, with a source file read."""
        given = asdict(self)
        if listed := dataset.pairs:
            given |= {"pairs": listed.pairs, "similar": listed.similar, "weights": listed.weights}
        beta = "auto" if self.beta == "auto" else _number("--beta", self.beta, "auto")
        lam = None if self.lam is None or self.lam == "cv" else _number("--lam", self.lam, "cv")
        return {**given, "source": self._source(dataset), "beta": beta, "lam": lam}

    def check(self, data: DataOptions) -> None:
        """Refuse, before any file is read, options that do not go together."""
        if self.smoothing != 1:
            from mhtl_cvx.problem.losses import SMOOTHED  # Only here, since it brings in SciPy.

            if self.loss not in SMOOTHED:
                raise InputError(
                    f"--smoothing has no effect on the loss {self.loss}. "
                    f"Give --loss {' or '.join(SMOOTHED)}, or leave it out."
                )
        if self.weights is not None and data.pairs is not None:
            raise InputError(
                "--weights is for all pairs, so it does not go with --pairs. Give the file a column weight."
            )

    @property
    def files(self) -> list[Path]:
        """The files that `build` reads, for `output.check_outputs`."""
        return _existing(self.source)

    @cached_property
    def _certificate(self) -> Solution | None:
        """The source, verified, if it is a certificate. No matrix file begins as a JSON object does."""
        if not os.path.isfile(self.source):
            return None
        from mhtl_cvx.certificate.solution import load
        from mhtl_cvx.rules import SOURCES

        if self.source in SOURCES:
            return None
        with open(self.source, "rb") as stream:
            is_json = re.match(rb'(\xef\xbb\xbf)?\s*\{\s*"', stream.read(4096))
        return load(self.source) if is_json else None

    def _source(self, dataset: Dataset) -> Any:
        from mhtl_cvx.data import read_matrix
        from mhtl_cvx.rules import SOURCES

        if self.source in SOURCES:
            return self.source
        if self._certificate is not None:
            return self._certificate.M
        if not self.files and not os.path.exists(self.source):
            raise InputError(f"--source {self.source} is neither a file nor one of {', '.join(SOURCES)}.")
        if dataset.preprocessing.components is not None:
            warnings.warn(
                f"--pca finds new axes for DATA, and {self.source} does not say which axes it is on. If it "
                "was learned on other data, save that solve with --out and give the certificate as --source.",
                MhtlWarning,
                stacklevel=2,
            )
        return read_matrix(self.source, size=dataset.X.shape[1], names=dataset.feature_names)


def _number(option: str, given: str, word: str) -> float:
    try:
        return float(given)
    except ValueError:
        raise InputError(f"{option} must be a number or {word}, not {given!r}.") from None


@dataclass(frozen=True)
class SolverOptions:
    """How to solve. The fields are those of `solve`."""

    solver: Annotated[
        str,
        panel_option(SOLVER, "S", "The first SDP solver to try: SCS (default), Clarabel, or any in CVXPY."),
    ] = "SCS"
    method: Annotated[
        str, panel_option(SOLVER, "M", "auto (default), or full: one slack for every pair, which is slow.")
    ] = "auto"
    tol: Annotated[
        float | None,
        panel_option(SOLVER, "T", "The relative gap to prove. Default: 1e-9, or 1e-6 with --penalty norm."),
    ] = None
    time_limit: Annotated[
        float | None, panel_option(SOLVER, "SECONDS", "Stop after this long, with the bounds proven so far.")
    ] = None

    def keywords(self) -> dict[str, Any]:
        """The keyword arguments of `solve`."""
        return asdict(self)
