"""The design "exact": solve on every T. The summary then takes exact expectations."""

from __future__ import annotations

import itertools

from mhtl_cvx.stability.designs.experiment import Experiment
from mhtl_cvx.stability.measuring.enumeration import multisets
from mhtl_cvx.stability.measuring.records import Optimum
from mhtl_cvx.stability.plan import Chunk


def solve_samples(experiment: Experiment, chunk: Chunk) -> None:
    """Solve the samples of `chunk`, each from the optimum of the one before it, and keep the optima."""
    samples = multisets(experiment.domain, experiment.setting.n)
    solution = None
    for sample in itertools.islice(samples, chunk.start, chunk.stop):
        solution = experiment.solve(sample, solution)
        entries = tuple(map(tuple, solution.M.tolist()))
        experiment.optima.append(Optimum(sample, entries, solution.radius))
