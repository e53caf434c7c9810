"""What a stability run held fixed, and where each parameter came from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from mhtl_cvx.problem import Problem
from mhtl_cvx.report.stability.parts import Section, Table
from mhtl_cvx.report.summary import counted


def section(pool: Problem, origins: Mapping[str, str], lams: Iterable[float], work: str) -> Section:
    """`work` is a sentence on what was done."""
    words = (
        f"{work} The pool has {pool.n:,} examples, d = {pool.d} and {counted(len(pool.classes), 'class')}. "
        "Fixed once, for every sample alike:"
    )
    assert pool.margins is not None
    near, far = pool.margins
    rows = [
        ["Parameter", "Value", "From"],
        ["source", "", origins["source"]],
        [
            "β",
            f"{pool.beta:.6g}",
            "default" if origins["beta"] == "given" and pool.beta == 1 else origins["beta"],
        ],
        *(["λ", f"{lam:.6g}", origins["lam"]] for lam in lams),
        ["near margin", f"{near:.6g}", origins["margins"]],
        ["far margin", f"{far:.6g}", origins["margins"]],
        ["loss", "", pool.loss_name],
    ]
    if pool.loss_function.takes_smoothing:
        rows.append(["smoothing", f"{pool.smoothing:.6g}", ""])
    return Section("The setting", [words, Table("parameters", rows, has_users_text=True)])
