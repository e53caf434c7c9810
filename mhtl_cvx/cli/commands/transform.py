"""`mhtl-cvx transform`."""

from __future__ import annotations

from typing import Annotated

from typer import Option

from mhtl_cvx.cli import output
from mhtl_cvx.cli.options import DATA, CertificateArgument, FileOptions, JsonFlag, panel_option


def command(
    certificate: CertificateArgument,
    data: FileOptions,
    out: Annotated[str, Option(metavar="FILE", help="Write the rows as .csv, .tsv, .txt, .npy or .mat.")],
    no_label: Annotated[bool, panel_option(DATA, None, "DATA has no label column.", "--no-label")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Map new rows so that their Euclidean distances are the learned ones.

    DATA is prepared as the certificate's data were, and may have a label column or not. FILE gets the
    features only, in the order of DATA's rows.

    Example: `mhtl-cvx transform wine.cert.json wine --out rows.csv`
    """
    from mhtl_cvx.certificate.solution import load
    from mhtl_cvx.data.matrix import check_matrix_path, write_matrix
    from mhtl_cvx.estimator.scoring import transform
    from mhtl_cvx.report.summary import describe_transform

    output.check_outputs({"--out": out}, inputs=[certificate, *data.files])
    check_matrix_path(out)
    with output.progress("transforming"):
        solution = load(certificate)
        dataset = data.load(prepared_as=solution, features_only=True, no_label=no_label)
        rows = transform(solution, dataset.X)
        write_matrix(out, rows, variable="X")
    if as_json:
        output.print_json({"n": len(rows), "d": rows.shape[1], "out": out, **dataset.notes()})
    else:
        output.show(describe_transform(dataset, out))
