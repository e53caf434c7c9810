"""Labelled data, from a file or a bundled name: read, sampled and prepared."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mhtl_cvx import limits
from mhtl_cvx.data.cells import listed
from mhtl_cvx.data.dataset import Dataset
from mhtl_cvx.data.limits import MAX_VALUES, piece_rows
from mhtl_cvx.data.options import Options
from mhtl_cvx.data.preprocessing import Preprocessing, Solved, fit_pca, fit_standardization
from mhtl_cvx.data.reading import naming
from mhtl_cvx.data.sampling import stratified_rows
from mhtl_cvx.data.survey import Survey, survey
from mhtl_cvx.errors import InputError, MhtlWarning
from mhtl_cvx.files import PathLike


def load_dataset(
    data: PathLike,
    *,
    label: str | int | None = None,
    label_file: PathLike | None = None,
    no_label: bool = False,
    id_column: str | int | None = None,
    pairs: PathLike | None = None,
    triplets: PathLike | None = None,
    pairs_from: int | None = None,
    pairs_columns: str | Sequence[str | int] | None = None,
    drop: Sequence[str | int] = (),
    one_hot: Sequence[str | int] = (),
    missing: Sequence[str] | None = None,
    drop_missing: bool = False,
    subsample: int | None = None,
    seed: int = 0,
    standardize: bool = False,
    pca: int | None = None,
    features: str | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
    comments: bool | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    transpose: bool = False,
    solvable: bool = False,
    for_targets: bool = False,
    prepared_as: Preprocessing | Solved | None = None,
    features_only: bool = False,
) -> Dataset:
    """Read a file, or one of the `BUNDLED` names. The options are those of the command line.

    `id_column` is `--id`. `prepared_as` is a loaded certificate, or the `preprocessing` of other data. Its
    feature columns are taken, by name where both have names, with its categories, scales and PCA axes;
    `standardize` then gives these rows their own means and scales. With it, `features_only` passes over any
    label column. With `solvable`, data too large for a `Problem` are refused as early as possible. Add
    `for_targets` if it is to have target pairs, which allow more rows than all pairs do.
    Raises `InputError` rather than guess; a likely guess gives an `MhtlWarning`.
    """
    options = Options(**locals())  # Nothing but the arguments is local yet.
    found = survey(options, any_length=subsample is not None)
    with naming(data):
        dataset = _all_rows(found) if subsample is None else _sample(found, subsample, seed)
        if options.earlier:
            dataset = _inherit(dataset, options.earlier, standardize=standardize)
            pca = None
        if solvable:
            _check_solvable(dataset, pca, for_targets=for_targets)
        steps = _fit(dataset, standardize=standardize, pca=pca)
        return replace(dataset, X=_apply(steps, dataset.X), preprocessing=steps)


class Pieces(NamedTuple):
    """Prepared rows, which may be too many to hold."""

    dataset: Dataset
    """All but `X`, which has no rows. `y` and `ids` have all `n`."""
    n: int
    blocks: Callable[[], Iterator[np.ndarray]]
    """Gives the rows of X in order, a block at a time."""


def load_pieces(options: Options) -> Pieces:
    """The rows of a file of any length, prepared as `options.prepared_as` says. All are checked first."""
    assert options.earlier is not None
    found = survey(options, any_length=True)
    dataset = _inherit(found.dataset, options.earlier, standardize=False)
    steps = dataset.preprocessing
    size = piece_rows(len(steps.encoded_names))

    def blocks() -> Iterator[np.ndarray]:
        with naming(options.data):
            for block in found.blocks():
                for start in range(0, len(block), size):
                    yield _apply(steps, block[start : start + size])

    return Pieces(replace(dataset, X=np.empty((0, steps.d))), len(found.lines), blocks)


def _all_rows(found: Survey) -> Dataset:
    return replace(found.dataset, X=np.concatenate(list(found.blocks())))


def _sample(found: Survey, size: int, seed: int) -> Dataset:
    dataset = found.dataset
    rows = stratified_rows(dataset.y, size, seed)
    if len(rows) * dataset.X.shape[1] > MAX_VALUES:
        raise InputError(
            f"{len(rows):,} rows of {dataset.X.shape[1]:,} columns are more than the limit of {MAX_VALUES:,} "
            f"values. Give at most --subsample {MAX_VALUES // dataset.X.shape[1]}."
        )
    drawn = []
    start = 0
    for block in found.blocks():
        first, last = np.searchsorted(rows, [start, start + len(block)])
        drawn.append(block[rows[first:last] - start])
        start += len(block)
    return replace(
        dataset,
        X=np.concatenate(drawn),
        y=dataset.y[rows],
        ids=None if dataset.ids is None else dataset.ids[rows],
        subsample={"seed": int(seed), "from": len(found.lines), "rows": found.lines[rows].tolist()},
    )


def _inherit(dataset: Dataset, earlier: Preprocessing, *, standardize: bool) -> Dataset:
    """`dataset` with the `earlier` preparation, as it applies to the columns of its own file."""
    own = dataset.preprocessing
    remarks = dataset.remarks
    names = tuple(new or old for new, old in zip(own.names, earlier.names, strict=True))
    steps = replace(earlier, positions=own.positions, names=names, layout=own.layout, recorded=True)
    if standardize:
        remarks += ("the means and scales are these rows' own",)
    elif steps.mean is not None:
        remarks += ("the means and scales are the certificate's",)
    if steps.components is not None:
        remarks += ("the PCA axes are the certificate's",)
    return replace(dataset, preprocessing=steps, remarks=remarks)


def _check_solvable(dataset: Dataset, pca: int | None, *, for_targets: bool) -> None:
    n = len(dataset.X)
    d = len(dataset.feature_names) if pca is None else pca
    if dataset.pairs:
        limits.check_list_size(n, d, len(dataset.pairs.pairs))
    elif dataset.triplets:
        limits.check_list_size(n, d, len(dataset.triplets.rows), dataset.triplets.keyword)
    elif for_targets:
        limits.check_list_size(n, d, n, "target pairs")
    else:
        limits.check_size(n, d)


def _fit(dataset: Dataset, *, standardize: bool, pca: int | None) -> Preprocessing:
    """The preparation of `dataset`, with the means, scales and axes that its own rows give."""
    steps = dataset.preprocessing
    with np.errstate(over="ignore", invalid="ignore"):
        if standardize:
            rows = replace(steps, mean=None, components=None).apply(dataset.X)
            mean, scale = fit_standardization(rows)
            if steps.scale is not None:
                _doubt_constants(dataset, (rows == mean).all(axis=0) & (steps.scale != 1))
            steps = replace(steps, mean=mean, scale=scale)
        if pca is not None:
            centre, components = fit_pca(steps.apply(dataset.X), pca)
            steps = replace(steps, centre=centre, components=components)
    return steps


def _doubt_constants(dataset: Dataset, constant: np.ndarray) -> None:
    """Warn about the columns that varied in the source, and are `constant` in a small target."""
    if names := [dataset.preprocessing.encoded_names[k] for k in np.flatnonzero(constant)]:
        warnings.warn(
            f"{dataset.name}: {len(names):,} column(s) do not vary in these rows, so they are not scaled: "
            f"{listed(names)}. If new rows vary in them, leave --standardize out.",
            MhtlWarning,
            stacklevel=4,
        )


def _apply(steps: Preprocessing, rows: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore", invalid="ignore"):
        X = steps.apply(rows)
    if not np.isfinite(X).all():
        raise InputError("the values are so large that their differences overflow. Rescale them.")
    return X
