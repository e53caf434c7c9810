"""Traces, their table and their plot."""

import csv
import io
from dataclasses import replace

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


@pytest.fixture(scope="module")
def seeds():
    """Three runs of one method, recorded at different iterations, with these distances from M*."""
    runs = [([0, 2, 8], [1, 0.5, 2**-20]), ([0, 4], [2, 0.25]), ([0, 2, 6], [4, 1, 2**-30])]
    return [
        validation.trace(TWO_POINTS, 0.25 + np.array(distances), name="m", iterations=at, seconds=at)
        for at, distances in runs
    ]


def test_seeds_are_drawn_as_a_median_and_a_band(seeds, run):
    figure = plot_convergence([seeds[0], run, *seeds[1:]])
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["m", run.name]
    x, y = figure.axes[1].lines[0].get_data()
    assert list(x) == [0, 2, 4, 6, 8] and y == pytest.approx([2, 1, 0.5, 0.25, 2**-20])
    (band,) = figure.axes[1].collections
    corners = band.get_paths()[0].vertices
    assert sorted({y for x, y in corners if x == 4}) == pytest.approx([0.25, 1])


def test_seeds_are_one_row_of_medians(seeds):
    _, row = convergence_table(seeds, tolerances=[1e-3, 1e-8, 1e-12], format="markdown").splitlines()[1:]
    assert row == "| m | 3 | 6 | 6 | 8.5e-7 | 9.6e-7 | 8 (8 s) in 2 of 3 | only in 1 of 3 | never |"
    (row,) = csv.DictReader(io.StringIO(convergence_table(seeds[::2], tolerances=[1e-3, 1e-8], format="csv")))
    assert float(row["last_distance"]) == pytest.approx((2**-20 + 2**-30) / 2)
    assert [row[key] for key in ("iterations_to_0.001", "iterations_to_1e-08", "seeds_to_1e-08")] == [
        "7",
        "",
        "1",
    ]


@pytest.mark.parametrize(
    ("form", "name", "written"),
    [
        ("text", "a\nb\x1b", "a b "),
        ("csv", 'a, "b"', '"a, ""b""",'),
        ("csv", "=1+1", "'=1+1,"),
        (
            "latex",
            "[1] 5% a_b & λ\\x~",
            r"{[}1{]} 5\% a\_b \& $\lambda$\textbackslash{}x\textasciitilde{} & ",
        ),
        ("latex", "ΔM β₁ Ω² 中", r"$\Delta$M $\beta$$_1$ $\Omega$$^2$ $<$U+4E2D$>$ & "),
        ("markdown", "a|b\n<i>*", r"| a\|b \<i\>\* | "),
    ],
)
def test_a_name_is_escaped(run, form, name, written):
    assert f"\n{written}" in convergence_table(replace(run, name=name), format=form)


def test_a_recorder_refuses_a_tensor_with_gradients_as_assess_does():
    class Tensor:
        def __array__(self, *_, **__):
            raise RuntimeError("Use tensor.detach().numpy() instead.")

    with pytest.raises(mc.InputError, match=r"it is a Tensor.*detach"):
        validation.Recorder()(Tensor())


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
        (lambda: convergence_table(run, format="html"), "'latex'"),
        (lambda: convergence_table([]), "one or more"),
    ]:
        with pytest.raises(mc.InputError, match=message):
            attempt()
