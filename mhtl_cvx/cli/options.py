"""The options that commands share. Those that pose a problem are in `problem_options.py`.

Annotate a parameter with a group, and it arrives filled in:

    def command(data: DataOptions, problem: ProblemOptions, as_json: JsonFlag = False) -> None:
        dataset = problem.load(data)
        posed = problem.build(dataset)

A command's own parameters must not reuse the name of a field of its groups.
"""

from __future__ import annotations

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from mhtl_cvx.data import Dataset
    from mhtl_cvx.data.loading import Pieces

CertificateArgument = Annotated[str, Argument(metavar="CERTIFICATE", help="A file from `solve --out`.")]
JsonFlag = Annotated[bool, Option("--json", help="Print one JSON object instead of the summary.")]


def panel_option(panel: str, metavar: str | None, text: str, *names: str) -> Any:
    """An option that `--help` lists in the box titled `panel`."""
    return Option(*names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


def existing_file(name: str | None) -> list[Path]:
    """The file of "FILE" or "FILE:PART", if there is one."""
    from mhtl_cvx.data.reading import split_part

    file, _ = split_part(name or "")
    return [Path(file)] if os.path.isfile(file) else []


DATA = "Data"
FILE = "When the file is ambiguous"
SOLVER = "Solver"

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
            help="A file (delimited text, xlsx, Parquet, Feather, NPY, NPZ, MAT, safetensors, ARFF, LIBSVM), "
            "or iris, wine, digits or wdbc.",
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
    id_column: Annotated[
        str | None,
        panel_option(
            DATA,
            "COLUMN",
            "The column that identifies the rows. It is no feature; labels, pairs and triplets in other "
            "files name rows by it.",
            "--id",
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
        panel_option(
            FILE, "VARIABLE", "The variable of an NPZ, MAT or safetensors file that holds the features."
        ),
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
    transpose: Annotated[
        bool, panel_option(FILE, None, "Each column of DATA is an example.", "--transpose")
    ] = False

    def load(self, **changes: Any) -> Dataset:
        """Read and prepare the data."""
        from mhtl_cvx.data import load_dataset

        return load_dataset(**{**self._given(), **changes})

    def load_pieces(self, **changes: Any) -> Pieces:
        """Check data of any length, whose prepared rows then come in blocks."""
        from mhtl_cvx.data.loading import load_pieces
        from mhtl_cvx.data.options import Options

        return load_pieces(Options(**{**self._given(), **changes}))

    def _given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value not in (None, [])}

    @property
    def files(self) -> list[Path]:
        """The files that `load` reads, for `output.check_outputs`."""
        return existing_file(self.data)


@dataclass(frozen=True)
class DataOptions(FileOptions):
    """Also where the labels and any pairs or triplets are, and what to do to the data before a solve."""

    label_file: LabelFileOption = None
    no_label: Annotated[
        bool,
        panel_option(DATA, None, "DATA has no label column: the pairs or triplets say it all.", "--no-label"),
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
    triplets: Annotated[
        str | None,
        panel_option(
            DATA,
            "FILE",
            "Learn from comparisons: a table of rows of DATA, with the columns anchor, positive and "
            "negative, or i, j, k and l for quadruplets, and perhaps weight.",
        ),
    ] = None
    pairs_from: Annotated[
        int | None,
        panel_option(DATA, "0|1", "The number of DATA's first row, if the pairs or triplets do not show it."),
    ] = None
    pairs_columns: Annotated[
        str | None,
        panel_option(
            DATA,
            "I,J[,SIMILAR[,WEIGHT]]",
            "Which columns of the file of pairs are which, by name or position. For triplets: "
            "I,J,K[,L[,WEIGHT]]. Leave a place empty to skip it.",
        ),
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
        beside = (self.label_file, self.pairs, self.triplets)
        return super().files + [path for name in beside for path in existing_file(name)]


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
        float | None,
        panel_option(
            SOLVER,
            "SECONDS",
            "Stop after this long, with the bounds proven so far. In solve it is for the whole command.",
        ),
    ] = None

    def keywords(self) -> dict[str, Any]:
        """The keyword arguments of `solve`."""
        return asdict(self)
