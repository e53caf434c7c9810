"""The design "random": draw T, two places and two replacements, and solve on T, Tⁱ and Tⁱʲ."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.solver import threads
from mhtl_cvx.stability.designs.experiment import Context, Experiment
from mhtl_cvx.stability.measuring.identity import Pilot, risk_draw
from mhtl_cvx.stability.plan import Chunk, Setting

MOST_PILOTS = 8
"""The mean of p optima adds about 1/p to the variance of the estimate of ε."""

DRAWS_A_PILOT = 8
"""With few draws there are fewer pilots, so that they take a small part of the time."""


def draw_samples(experiment: Experiment, chunk: Chunk, pilot: Pilot) -> None:
    """Make the draws of `chunk`. Each gives a trial with one example replaced, one with two, and T's risks.

    A chunk of the kind "risks" gives only the last, for a saved batch that lacks them.
    """
    n = experiment.setting.n
    pool_size = experiment.domain.pool.n
    for draw in range(chunk.start, chunk.stop):
        rng = experiment.generator(draw)
        sample = tuple(rng.integers(pool_size, size=n).tolist())
        places = tuple(rng.choice(n, size=2, replace=False).tolist())
        rows = tuple(rng.integers(pool_size, size=2).tolist())
        before = experiment.solve(sample, None)
        experiment.risks.append(risk_draw(experiment.domain, sample, before, pilot))
        if chunk.kind == "draws":
            experiment.try_replacing(before, places[:1], rows[:1], drawn=sample)
            experiment.try_replacing(before, places, rows, drawn=sample)


def find_pilot(context: Context, setting: Setting) -> Pilot:
    """The mean optimum of a few samples that are independent of every draw."""
    experiment = Experiment(context, setting)
    optima = []
    with threads.alone():
        for number in range(min(setting.draws // DRAWS_A_PILOT + 1, MOST_PILOTS)):
            rng = np.random.default_rng([context.seed, setting.n, 0, number + 1])
            sample = tuple(rng.integers(context.domain.pool.n, size=setting.n).tolist())
            optima.append(experiment.solve(sample, None).M)
    return Pilot(np.mean(optima, axis=0))
