"""Traces, their table and their plot."""

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx import validation
from mhtl_cvx.report.convergence import convergence_table, plot_convergence

TWO_POINTS = mc.Problem([[0], [2]], [0, 0])
"""M* = 1/4 and F* = 9/16. Above M*, at distance e, F exceeds F* by e/2 + e²."""

ERRORS = 2.0 ** -np.arange(1, 30, 4)


@pytest.fixture(scope="module")
def run():
    return validation.trace(TWO_POINTS, 0.25 + ERRORS, name="_a $\\bad$", seconds=np.arange(8) / 10)


def test_a_trace_encloses_the_closed_form(run):
    for intervals, true in [(run.distance, ERRORS), (run.suboptimality, ERRORS / 2 + ERRORS**2)]:
        assert np.all((intervals[:, 0] <= true) & (true <= intervals[:, 1]))
        assert intervals[:, 1] == pytest.approx(true, rel=1e-6)
    assert run.first_within(1e-3) == 3 and run.first_within(1e-12) is None


def test_the_table_compares_solvers(run):
    outside = validation.trace(TWO_POINTS, [[[1.0]], [[-1.0]]], name="outside", iterations=[0, 1500])
    _, first, second = convergence_table([run, outside], tolerances=[1e-3, 100]).splitlines()
    assert "3 (0.3 s)" in first
    assert "1,500" in second and "(infeasible)" in second and "never" in second


@pytest.mark.parametrize("against", ["iteration", "time"])
def test_the_plot_draws_the_upper_bounds(run, against, tmp_path):
    figure = plot_convergence(run, tmp_path / "plot.png", against=against)
    x, y = figure.axes[1].lines[0].get_data()
    assert np.array_equal(x, run.iterations if against == "iteration" else run.seconds)
    assert np.array_equal(y, run.distance[:, 1])
    assert [text.get_text() for text in figure.legends[0].get_texts()] == [run.name]
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_a_recorder_copies_thins_and_keeps_the_last():
    thinned, full = validation.Recorder(), validation.Recorder(keep_all=True)
    M = np.zeros((1, 1))
    for _ in range(5000):
        thinned(M)
        full(M)
        M += 1
    assert full.iterations == list(range(5000))
    assert thinned.iterations[:50] == list(range(50)) and thinned.iterations[-1] == 4999
    assert len(thinned.iterates) < 300 and [M.item() for M in thinned.iterates] == thinned.iterations
    assert thinned.seconds == sorted(thinned.seconds)


def test_bad_input_is_refused(run, tmp_path):
    untimed = validation.trace(TWO_POINTS, [1.0])
    for attempt, message in [
        (lambda: validation.trace(TWO_POINTS, validation.Recorder()), "no iterates"),
        (lambda: validation.trace(TWO_POINTS, [1.0, np.nan]), "iterate 1: M holds NaN"),
        (lambda: validation.trace(TWO_POINTS, [1.0, 0.5], seconds=[1]), "seconds must hold 2"),
        (lambda: validation.trace(TWO_POINTS, [1.0, 0.5], seconds=[2, 1]), "running totals"),
        (lambda: plot_convergence(untimed, against="time"), "no times"),
        (lambda: plot_convergence(run, against="epoch"), "against"),
        (lambda: plot_convergence(run, tmp_path / "plot.doc"), ".png"),
        (lambda: convergence_table([]), "one or more"),
    ]:
        with pytest.raises(mc.InputError, match=message):
            attempt()
