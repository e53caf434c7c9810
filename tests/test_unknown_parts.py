"""Code that is written for certain penalties, losses or terms never takes a new one for one of those."""

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx import rules, sources, validation
from mhtl_cvx.estimator.tuning import choose_lam
from mhtl_cvx.problem import losses, penalties
from mhtl_cvx.problem.terms import Terms
from mhtl_cvx.report.summary import describe_verified
from mhtl_cvx.sdpa import write_sdpa
from mhtl_cvx.validation.diagnosis import diagnose, on_factor, unconstrained
from mhtl_cvx.validation.exchange import problem_fields
from mhtl_cvx.validation.feasibility import check_feasibility

X = np.random.default_rng(0).normal(size=(8, 2))
Y = [0, 1] * 4

SINGULAR_AND_WRONG = np.array([[9.0, 6.0], [6.0, 4.0]])


class MadeUpPenalty(penalties.Penalty):
    """λ tr M."""

    name = "made_up"
    default_tolerance = 1e-6

    def value(self, M):
        return self.lam * np.trace(M)

    def subgradient(self, M):
        return self.lam * np.eye(len(M))

    in_cvxpy = in_coordinates = best_cone_multiplier = None


class MadeUpLoss(losses.SmoothHinge):
    """It has every property of a known loss, so that only its class tells it apart."""

    name = "made_up"


class MadeUpTerms(Terms):
    """Five terms that are not pairs, and whose loss is 0."""

    description = "made-up terms"
    total_weight = margin_unit = 1.0

    def __len__(self):
        return 5

    def loss_gradient(self, loss, M):
        return np.zeros_like(M)

    def loss_and_gradient(self, loss, M):
        return 0.0, np.zeros_like(M)

    check_size = key_form = exist = indices = draw = serials = factors = take = total_loss = None
    batches = is_constant = ends = None


PARTS = {
    "the penalty 'made_up'": {"penalty": "made_up", "penalty_function": MadeUpPenalty(1.0, np.eye(2))},
    "the loss 'made_up'": {"loss_name": "made_up", "loss_function": MadeUpLoss(1.0)},
    "made-up terms": {"terms": MadeUpTerms(X, 1)},
}
PENALTY, LOSS, TERMS = PARTS


def solution_with(part):
    """No solver knows the part, so it is put into a problem that is already solved."""
    solution = mc.solve(mc.Problem(X, Y))
    vars(solution.problem).update(PARTS[part])
    return solution


@pytest.mark.parametrize("part", PARTS)
def test_the_sdpa_export_refuses_it(part, tmp_path):
    with pytest.raises(mc.InputError, match=f"cannot write {part}"):
        write_sdpa(solution_with(part), tmp_path / "p.dat-s")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("part", PARTS)
def test_no_problem_file_states_it(part, tmp_path):
    solution = solution_with(part)
    own = {"tier": "own", "extra": {"mine": solution}}
    with pytest.raises(mc.InputError, match=f"cannot state {part}"):
        problem_fields(solution.problem)
    with pytest.raises(mc.InputError, match=f"cannot state {part}"):
        validation.conform(validation.Command("true"), **own)
    with pytest.raises(mc.InputError, match=f"cannot state {part}"):
        validation.export(tmp_path / "suite", **own)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("part", PARTS)
def test_theorem_5_refuses_it(part):
    with pytest.raises(mc.InputError, match=r"Theorem 5 .*made.up"):
        sources.theorem5(solution_with(part))


@pytest.mark.parametrize("left_open", [{}, {"lam": 1.0, "beta": "auto"}])
def test_the_paper_has_no_rule_for_the_penalty(left_open, monkeypatch):
    monkeypatch.setitem(penalties.BY_NAME, "made_up", MadeUpPenalty)
    monkeypatch.setattr(rules, "PENALTIES", tuple(penalties.BY_NAME))
    with pytest.raises(mc.InputError, match=f"no rule for lam or beta with {PENALTY}"):
        mc.from_rules(X, Y, penalty="made_up", **left_open)


@pytest.mark.parametrize(
    ("part", "untried"),
    [(PENALTY, {"lam-factor", "unsquared", "no-psd"}), (TERMS, {"margins-swapped"})],
)
def test_a_diagnosis_does_not_try_what_is_written_for_other_parts(part, untried, monkeypatch):
    monkeypatch.setattr(on_factor, "MOST_UNSQUARED_TERMS", 0)
    monkeypatch.setattr(unconstrained, "MAX_ENTRIES", 0)
    found = diagnose(solution_with(part), SINGULAR_AND_WRONG, check_feasibility(SINGULAR_AND_WRONG), 600)
    assert found.tried and not found.causes and not untried & set(found.tried)


def test_cross_validation_refuses_the_terms(monkeypatch):
    monkeypatch.setattr(MadeUpTerms, "check_size", lambda *_: None)
    with pytest.raises(mc.InputError, match=f"cannot take {TERMS}"):
        choose_lam(solution_with(TERMS).problem)


def test_a_summary_does_not_call_the_terms_pairs():
    text = describe_verified("c.json", solution_with(TERMS))
    assert f"5 ({TERMS})" in text and "pairs" not in text
