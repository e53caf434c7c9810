"""Lemma 1: the loss is k-Lipschitz.

Claim: |l(M, z, z′) − l(M′, z, z′)| ≤ k‖M − M′‖, with k = max ‖x − x′‖².

Hypotheses: none on M and M′.

Evidence: the supremum over all pairs of each pool, for the matrices of the random draws and for arbitrary
ones, neither symmetric nor PSD. These are values at given matrices, with no solver's error in them.

Tightness: attained when M − M′ = (x − x′)(x − x′)ᵀ for the farthest pair.

Verdict: every check holds.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

import mhtl_cvx as mc
from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.stability import Check
from mhtl_cvx.stability.bounds.checks import judge
from mhtl_cvx.stability.measuring.domain import Domain
from proofs_check.common.evidence import Evidence
from proofs_check.common.findings import Finding, tightest

CLAIM = "lemma1"
NAME = "sup |Δl| ≤ k‖M − M′‖"


def _check(name: str, domain: Domain, M: Floats, other: Floats, **details: Any) -> Check:
    bound = Interval.distance(M, other) * domain.k
    return judge(CLAIM, name, domain.largest_change(M, other), bound, **details)


def _draws(evidence: Evidence) -> Iterator[tuple[str, Check]]:
    rng = np.random.default_rng(0)
    for draw in evidence.draws:
        M = draw.before.M
        for other in (draw.after.M, M + rng.normal(size=M.shape) * 10 ** rng.uniform(-3, 1)):
            if not np.array_equal(M, other):
                yield draw.pool, _check(NAME, draw.domain, M, other, **draw.where)


def run(evidence: Evidence) -> Iterator[Finding]:
    domain = Domain(mc.Problem([[0, 0], [3, 4]], [0, 0]))
    yield Finding(_check(f"farthest pair: {NAME}", domain, np.eye(2), np.eye(2) + np.outer([3, 4], [3, 4])))
    yield from tightest(_draws(evidence), "pairs of matrices")
