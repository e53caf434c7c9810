"""Random terms that stand for all."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.solver.choices import Choices
from mhtl_cvx.solver.screening.relaxation import Relaxation


class Sample(Relaxation):
    """Its objective is an estimate of F, with no tangents."""

    @staticmethod
    def draw(choices: Choices, size: int, rng: np.random.Generator) -> Sample:
        terms = choices.problem.terms.distinct
        return Sample.of_keys(choices, terms.draw(size, rng), len(terms) / size)
