"""`mhtl-cvx score`."""

from __future__ import annotations

from dataclasses import asdict
from typing import Annotated

from typer import Option

from mhtl_cvx.cli import output
from mhtl_cvx.cli.options import CertificateArgument, FileOptions, JsonFlag, LabelFileOption


def command(
    certificate: CertificateArgument,
    data: FileOptions,
    label_file: LabelFileOption = None,
    k: Annotated[int, Option("--k", metavar="K", help="How many neighbours vote.")] = 1,
    classifier: Annotated[
        str,
        Option(
            "--classifier",
            metavar="knn|centroid",
            help="Let the nearest rows vote, or take the class whose mean is nearest.",
        ),
    ] = "knn",
    as_json: JsonFlag = False,
) -> None:
    """Give the accuracy on test data: of the learned metric, its source, and the Euclidean distance.

    The classifier learns from the certificate's rows, and DATA is prepared as they were.

    Example: `mhtl-cvx score wine.cert.json test.csv --k 3`
    """
    from mhtl_cvx.certificate.solution import load
    from mhtl_cvx.cli.scoring import score_pieces
    from mhtl_cvx.report.summary import describe_score

    with output.progress("scoring"):
        solution = load(certificate)
        pieces = data.load_pieces(prepared_as=solution, label_file=label_file)
        dataset = pieces.dataset
        scores = score_pieces(solution, pieces, k, classifier)
    if as_json:
        output.print_json({**asdict(scores), **dataset.notes()})
    else:
        output.show(describe_score(dataset, scores))
