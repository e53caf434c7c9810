"""A mistake in a stage can widen the interval or raise an error. It cannot make a bound false."""

from dataclasses import replace

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx.problem.penalties import NoPenalty, Norm, Squared
from mhtl_cvx.solver import Ball, best_effort, plan, solve_until_inside, systems
from mhtl_cvx.solver.choices import Choices
from mhtl_cvx.solver.driver import Driver
from mhtl_cvx.solver.log import Log
from mhtl_cvx.solver.screening.relaxation import Whole
from mhtl_cvx.solver.stage import Needs
from mhtl_cvx.solver.stages import dual, guess, interior, source
from mhtl_cvx.solver.task import Note, Reached, Request

MISTAKES = {
    "swapped margins": lambda problem: problem.with_changes(margins=problem.margins[::-1]),
    "other weights": lambda problem: problem.with_changes(weights=20 / problem.n**2),
    "other rows": lambda problem: problem.with_changes(X=problem.X ** [1, 2, 1, 0.5]),
    "more rows": lambda problem: problem.with_changes(
        X=np.vstack([problem.X, problem.X + 0.25]), y=np.tile(problem.y, 2)
    ),
}

PENALTIES = {Squared: "squared", Norm: "norm", NoPenalty: "none"}

STEPS = {
    f"{step.stage.method.__module__.split('.')[-1]}.{step.stage.method.__name__}": step for step in plan.PLAN
}


@pytest.fixture(scope="module")
def optima(iris30):
    X, y = iris30
    problem = mc.Problem(X[::2], y[::2], lam=0.05, source=np.diag([1.0, 0.5, 2.0, 1.5]))
    return {penalty: mc.solve(problem.with_changes(penalty=penalty)) for penalty in PENALTIES.values()}


def misled(step, wrong, offered):
    """The step's stage, at work on the wrong problem from near its optimum. Its points go into `offered`."""
    start = mc.solve(wrong.with_changes(penalty="squared", lam=wrong.lam or 0.05), tol=1e-12)

    def method(task):
        choices = Choices(wrong)
        task = replace(task, problem=wrong, choices=choices)
        rough = Whole.of(choices).at(start.L)
        near = dual._run if wrong.penalty_function.has_lam else interior.run
        *_, point = near(replace(task, budget=16, reached=((Reached.GUESS, rough),)))
        for event in step.stage.method(replace(task, reached=((Reached.ITERATE, point),))):
            if not isinstance(event, Note):
                offered.append(event)
            yield event

    return step._replace(stage=replace(step.stage, method=method), budget=min(step.budget, 24))


def alone_on(problem, step):
    """A plan that has only this step for the problem. The solves inside a stage keep every step."""

    def only_inside(usual):
        return usual._replace(when=lambda task: task.problem is not problem and usual.when(task))

    return [step._replace(when=lambda task: task.problem is problem), *map(only_inside, plan.PLAN)]


@pytest.mark.parametrize("mistake", MISTAKES)
@pytest.mark.parametrize("name", STEPS)
def test_a_stage_that_works_on_a_wrong_problem_proves_nothing_false(
    name, mistake, optima, monkeypatch, checked
):
    step = STEPS[name]
    optimum = optima[PENALTIES.get(step.stage.needs.penalty, "squared")]
    problem = optimum.problem
    offered = []
    monkeypatch.setattr(plan, "PLAN", alone_on(problem, misled(step, MISTAKES[mistake](problem), offered)))
    if step.stage.needs.system is systems.Iterative:
        monkeypatch.setattr(systems, "FACTORED_COLUMNS", 3)
    try:
        solution = best_effort(mc.solve, problem).solution
    except ValueError as error:
        assert mistake == "more rows" and "a witness lists" in str(error)
        return
    assert offered and solution.problem is problem
    assert solution.exact_lower <= optimum.exact_upper and optimum.exact_lower <= solution.exact_upper
    checked(solution)


def test_the_mistakes_change_the_optimum(optima):
    """So bounds that were carried over from the wrong problem would fail the test above."""
    for optimum in optima.values():
        for mistake in MISTAKES.values():
            wrong = mc.solve(mistake(optimum.problem))
            assert wrong.exact_upper < optimum.exact_lower or optimum.exact_upper < wrong.exact_lower


def test_a_stage_cannot_hand_in_a_solution(optima, monkeypatch):
    forged = replace(source.run, method=lambda task: iter([optima["norm"]]))
    monkeypatch.setattr(plan, "PLAN", [plan.Step("forger", forged, lambda _: True)])
    with pytest.raises(TypeError, match="not a Solution"):
        mc.solve(optima["squared"].problem)


def test_the_plan_does_not_depend_on_the_names_of_its_steps(optima, monkeypatch):
    monkeypatch.setattr(plan, "PLAN", [step._replace(name="a step") for step in plan.PLAN])
    for optimum in optima.values():
        solution = mc.solve(optimum.problem)
        assert solution.bounds == optimum.bounds
        assert len(solution.info["trace"]) == len(optimum.info["trace"])


def test_a_stage_refuses_by_name_what_it_does_not_take(optima):
    choices = Choices(optima["norm"].problem)
    assert guess.run.needs.unmet(choices) == "the penalty 'norm'"
    assert Needs(most_columns=3).unmet(choices) == "4 columns"
    with pytest.raises(TypeError, match="run does not take the penalty 'norm'"):
        guess.run(Driver(Request(choices.problem, 1e-6), Log()).task(budget=1))


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "logistic"])
def test_a_run_stops_at_its_target_and_only_there(loss, wine_standardised):
    X, y = wine_standardised
    base = mc.solve(mc.Problem(X[::4], y[::4], lam=0.01, margins=(5, 30), loss=loss))
    problem = base.problem.replace(3, X[101], y[101])
    optimum = mc.solve(problem)
    change = np.linalg.norm(optimum.M - base.M)

    stopped = solve_until_inside(problem, Ball(base.M, 3 * change), start=base)
    assert np.linalg.norm(stopped.M - base.M) + stopped.radius <= 3 * change
    assert np.linalg.norm(stopped.M - optimum.M) <= stopped.radius + optimum.radius
    assert not stopped.meets(1e-9)
    assert solve_until_inside(problem, Ball(base.M, change / 2), start=base).meets(1e-9)
