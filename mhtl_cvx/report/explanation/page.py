"""An explanation as one HTML page."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from mhtl_cvx._version import __version__
from mhtl_cvx.explanation import Explanation
from mhtl_cvx.report.explanation import plots, text
from mhtl_cvx.report.pages import document, image, table, tag
from mhtl_cvx.report.summary import describe_verified
from mhtl_cvx.report.tables import Rows

AS_TEXT = {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none"}
"""A $ in a name stays a $, and the browser draws the letters, so that any script shows."""


def page(explanation: Explanation, *, title: str) -> str:
    """The whole report. `title` names the certificate, and is shown as text."""
    solution = explanation.solution
    terms, *others = (
        [tag("h2", heading), *(tag("p", part) if isinstance(part, str) else _table(part) for part in parts)]
        for heading, parts in text.sections(explanation, plots.NAMED_FEATURES)
    )
    body = [
        tag("h1", f"The learned metric, explained: {title}"),
        tag("pre", describe_verified(title, solution), "table"),
        tag("h2", "Points"),
        *_picture(plots.points, explanation),
        *terms[:2],
        *_picture(plots.distances, explanation),
        *terms[2:],
        *(part for section in others for part in section),
        *_picture(plots.change, explanation),
        tag(
            "p",
            f"Names come from the certificate, and are not proven. Made by mhtl-cvx {__version__}.",
            "note",
        ),
    ]
    return document(f"Explanation: {title}", body)


def _table(rows: Rows) -> str:
    numeric = [bool(re.fullmatch(r"[≤≥ ]*[-+.e0-9]+", cell)) for cell in rows[1]]
    return table(rows, lambda column, _: "number" * numeric[column])


def _picture(draw: Callable[[Explanation], tuple[Figure, str]], explanation: Explanation) -> list[str]:
    solution = explanation.solution
    problem = solution.problem
    sample = explanation.sample
    drawn = (
        problem.X,
        problem.penalty_function.source,
        solution.M,
        sample.margin,
        sample.distance,
        sample.residual,
    )
    if not all(np.all(np.abs(values) < plots.LARGEST) for values in drawn):
        return [tag("p", "The numbers are too large for a picture.", "note")]
    with matplotlib.rc_context(AS_TEXT), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, caption = draw(explanation)
        return [image(figure, caption), tag("p", caption, "note")]
