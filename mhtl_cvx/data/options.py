"""The arguments of `load_dataset` as one object, and which of them go together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from mhtl_cvx import limits
from mhtl_cvx.data.limits import SPARE_ROWS
from mhtl_cvx.data.preprocessing import Preprocessing, Solved
from mhtl_cvx.data.reading import Reading
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike

DECIMAL_MARKS = {"point": "point", ".": "point", "dot": "point", "comma": "comma", ",": "comma"}

SPARE_COLUMNS = 2
"""What a rough count of a text may include beyond the features: a label and an index."""


@dataclass(frozen=True, eq=False)
class Options:
    """The fields are the arguments of `load_dataset`. Those that contradict each other are refused."""

    data: PathLike
    label: str | int | None = None
    label_file: PathLike | None = None
    no_label: bool = False
    id_column: str | int | None = None
    pairs: PathLike | None = None
    triplets: PathLike | None = None
    pairs_from: int | None = None
    pairs_columns: str | Sequence[str | int] | None = None
    drop: Sequence[str | int] = ()
    one_hot: Sequence[str | int] = ()
    missing: Sequence[str] | None = None
    drop_missing: bool = False
    subsample: int | None = None
    seed: int = 0
    standardize: bool = False
    pca: int | None = None
    features: str | None = None
    sheet: str | int | None = None
    header: bool | None = None
    comments: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    transpose: bool = False
    solvable: bool = False
    for_targets: bool = False
    prepared_as: Preprocessing | Solved | None = None
    features_only: bool = False

    def __post_init__(self) -> None:
        if self.pairs is not None and self.triplets is not None:
            raise InputError("--pairs and --triplets exclude each other. Give one of them.")
        if self.decimal is not None and self.decimal not in DECIMAL_MARKS:
            raise InputError(f"--decimal must be point or comma, not {self.decimal!r}.")
        self._check_list_options()
        if self.features_only and (self.prepared_as is None or self.subsample is not None):
            raise InputError(
                "features_only needs prepared_as to name the features, and does not go with subsample."
            )

    def _check_list_options(self) -> None:
        valued = {
            "--label": self.label,
            "--label-file": self.label_file,
            "--subsample": self.subsample,
            "--pairs-from": self.pairs_from,
            "--pairs-columns": self.pairs_columns,
        }
        flags = {"--no-label": self.no_label and not self.features_only, "--drop-missing": self.drop_missing}
        given = [option for option, value in flags.items() if value]
        given += [option for option, value in valued.items() if value is not None]
        for option in given:
            if self.list_option is None and option in ("--no-label", "--pairs-from", "--pairs-columns"):
                raise InputError(
                    f"{option} is for a list of pairs or triplets. Give --pairs FILE or --triplets FILE too, "
                    "or leave it out."
                )
            if self.list_option is not None and option in ("--drop-missing", "--subsample"):
                raise InputError(
                    f"{self.list_option} names the rows of DATA, and {option} drops some. Leave {option} out."
                )
            if "--no-label" in given and option in ("--label", "--label-file"):
                raise InputError(f"--no-label and {option} contradict each other. Give one of them.")
        if self.id_column is not None and self.pairs_from is not None:
            raise InputError("with --id, rows are named and not counted. Leave --pairs-from out.")

    @property
    def list_option(self) -> str | None:
        """The option whose file names rows of the data, if there is one."""
        if self.pairs is not None:
            return "--pairs"
        return None if self.triplets is None else "--triplets"

    @property
    def list_columns(self) -> tuple[str, ...]:
        """The columns of `--pairs-columns`."""
        given = self.pairs_columns
        if given is None:
            return ()
        return tuple(name.strip() for name in (given.split(",") if isinstance(given, str) else _texts(given)))

    @property
    def dropped(self) -> tuple[str, ...]:
        return _texts(self.drop)

    @property
    def encoded(self) -> tuple[str, ...]:
        return _texts(self.one_hot)

    @property
    def names_label(self) -> bool:
        """Whether the user says where the labels are."""
        return self.label is not None or self.label_file is not None

    @property
    def labels_in_data(self) -> bool:
        """Whether DATA itself may hold the labels."""
        return self.label_file is None and not self.no_label

    @cached_property
    def earlier(self) -> Preprocessing | None:
        """The preparation to follow, if there is one and the other options agree with it."""
        given = self.prepared_as
        if given is None:
            return None
        steps = given if isinstance(given, Preprocessing) else Preprocessing.of(given)
        if self.standardize and steps.mean is None and steps.recorded:
            raise InputError(
                "the source's data were not standardised, so its metric is in their own units. Leave "
                "--standardize out, or solve the source again with it."
            )
        if self.pca is not None and (steps.components is None or self.pca != steps.d):
            has = "records no PCA" if steps.components is None else f"has {steps.d} PCA axes"
            raise InputError(
                f"the source {has}, and its metric means nothing on other axes. Leave --pca {self.pca} out, "
                "or solve the source again with it."
            )
        return steps

    @cached_property
    def reading(self) -> Reading:
        """How to read DATA."""
        return Reading(
            label=_text(self.label) if self.label_file is None else None,
            identifier=_text(self.id_column),
            features=self.features,
            sheet=_text(self.sheet),
            header=self.header,
            comments=self.comments,
            delimiter=self.delimiter,
            decimal=DECIMAL_MARKS.get(self.decimal or ""),
            encoding=self.encoding,
            missing=None if self.missing is None else _texts(self.missing),
            transpose=self.transpose,
            labelled=self.labels_in_data and not (self.features_only and self.label is None),
            width=len(self.earlier.positions) if self.earlier else None,
            check_size=self._check_rough_size if self.solvable and not self.transpose else None,
        )

    @property
    def label_reading(self) -> Reading:
        """How to read the file of labels."""
        return Reading(
            content="labels",
            label=_text(self.label),
            decimal=self.reading.decimal,
            encoding=self.encoding,
            missing=self.reading.missing,
        )

    def _check_rough_size(self, rows: int, columns: int) -> None:
        """Refuse, from a rough count, data that are too large to solve with all their pairs."""
        if self.drop_missing or self.subsample is not None or self.list_option or self.for_targets:
            return
        if rows > limits.MAX_ROWS + SPARE_ROWS:
            raise InputError(
                f"there are about {rows:,} rows, and the limit is {limits.MAX_ROWS:,}. "
                "Solve on a random sample of the rows, for example with --subsample 2000."
            )
        # Fewer rows are read and counted, since the advice to keep n − 1 components needs their number.
        n = rows - SPARE_ROWS
        d = columns - len(self.dropped) - (self.id_column is not None) - SPARE_COLUMNS
        all_columns = self.pca is None and not self.earlier
        if all_columns and n > limits.MAX_COLUMNS and n * d > limits.MAX_ENTRIES:
            raise InputError(
                f"there are about {rows:,} rows of {columns:,} columns, and the limits are "
                f"{limits.MAX_COLUMNS:,} columns and {limits.MAX_ENTRIES:,} values. Reduce the columns, for "
                f"example with --pca {limits.MAX_ENTRIES // (rows + 1)}, or the rows with --subsample."
            )


def _text(given: str | int | None) -> str | None:
    return None if given is None else str(given)


def _texts(given: Sequence[str | int] | str | float) -> tuple[str, ...]:
    return (str(given),) if isinstance(given, str | int | float) else tuple(map(str, given))
