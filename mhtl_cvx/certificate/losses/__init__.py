"""The exact twin of each loss: in rationals where it is rational, and otherwise enclosed by Arb."""

from __future__ import annotations

from mhtl_cvx.certificate.losses.base import ONE, ExactLoss
from mhtl_cvx.certificate.losses.distance import ExactContrastive, ExactItml
from mhtl_cvx.certificate.losses.residual import (
    ExactHinge,
    ExactLogistic,
    ExactSmoothHinge,
    ExactSquaredHinge,
)
from mhtl_cvx.certificate.twins import twin_of
from mhtl_cvx.problem.losses import Contrastive, Hinge, Itml, Logistic, Loss, SmoothHinge, SquaredHinge

__all__ = ["ONE", "ExactLoss", "exact_twin_of_loss"]

TWINS: dict[type, type[ExactLoss]] = {
    Hinge: ExactHinge,
    SquaredHinge: ExactSquaredHinge,
    SmoothHinge: ExactSmoothHinge,
    Logistic: ExactLogistic,
    Contrastive: ExactContrastive,
    Itml: ExactItml,
}


def exact_twin_of_loss(loss: Loss) -> ExactLoss:
    return twin_of(loss, TWINS)(loss)
