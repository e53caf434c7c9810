"""`mhtl-cvx transform`."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Annotated

from typer import Option

from mhtl_cvx.cli import output
from mhtl_cvx.cli.options import DATA, CertificateArgument, FileOptions, JsonFlag, panel_option
from mhtl_cvx.cli.running import termination_as_interrupt
from mhtl_cvx.errors import MhtlWarning

if TYPE_CHECKING:
    from mhtl_cvx.data.writing import Rows


def command(
    certificate: CertificateArgument,
    data: FileOptions,
    out: Annotated[
        str, Option(metavar="FILE", help="Write the rows as .csv, .tsv, .txt, .npy, .parquet or .mat.")
    ],
    no_label: Annotated[bool, panel_option(DATA, None, "DATA has no label column.", "--no-label")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Map new rows so that their Euclidean distances are the learned ones.

    DATA is prepared as the certificate's data were, and may have a label column or not. FILE gets the
    features and any --id, in the order of DATA's rows.

    Example: `mhtl-cvx transform wine.cert.json wine --out rows.csv`
    """
    from mhtl_cvx.certificate.solution import load
    from mhtl_cvx.data.writing import Rows, check_matrix_path, write_rows
    from mhtl_cvx.estimator.scoring import transform
    from mhtl_cvx.report.summary import describe_transform

    output.check_outputs({"--out": out}, inputs=[certificate, *data.files])
    suffix = check_matrix_path(out)
    with termination_as_interrupt(), output.progress("transforming"):
        solution = load(certificate)
        pieces = data.load_pieces(prepared_as=solution, features_only=True, no_label=no_label)
        dataset = pieces.dataset
        n = pieces.n
        d = len(solution.L)
        rows = Rows((transform(solution, X) for X in pieces.blocks()), (n, d), dataset.ids, dataset.id_name)
        write_rows(out, _fit_identifiers(rows, suffix), variable="X")
    if as_json:
        output.print_json({"n": n, "d": d, "out": out, **dataset.notes()})
    else:
        output.show(describe_transform(dataset, n, out))


def _fit_identifiers(rows: Rows, suffix: str) -> Rows:
    """`rows` with identifiers that the format can hold, and a warning if they are not DATA's."""
    import numpy as np

    from mhtl_cvx.data.writing import TEXT_DELIMITERS
    from mhtl_cvx.report.tables import no_formula

    def harmless(text: str) -> str:
        return no_formula(output.printable(text))

    if rows.ids is None:
        return rows
    if suffix == ".npy":
        _warn("NPY holds only the numbers, in the order of DATA's rows")
    if suffix not in TEXT_DELIMITERS:
        return rows
    ids = rows.ids
    if ids.dtype == object:
        ids = np.array([harmless(name) for name in ids], dtype=object)
    if (changed := ids != rows.ids).any():
        _warn(
            f"{changed.sum():,} identifier(s) could act as a formula or steer a terminal, and are written "
            f"like {ids[changed][0]}"
        )
    return rows._replace(ids=ids, id_name=harmless(rows.id_name))


def _warn(loss: str) -> None:
    warnings.warn(f"{loss}. To keep the identifiers as they are, write .parquet.", MhtlWarning, stacklevel=2)
