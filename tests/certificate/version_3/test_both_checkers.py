"""`checker.py` and the package give the formulas' bounds on version 3, and refuse the same files."""

import json
import math

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx.certificate import checker
from tests.certificate.version_3 import by_hand, formulas
from tests.certificate.version_3.cases import (
    CHECKER_ROOM,
    KINDS,
    SAMPLES,
    SAVED_ROOM,
    claiming,
    document,
    random_case,
    telling_case,
)


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    path = tmp_path_factory.mktemp("version-3") / "c.json"

    def written(case):
        path.write_text(json.dumps(document(case)))
        return path

    return written


def both_give_the_formulas(case, write):
    for room, verdict in (CHECKER_ROOM, True), (-CHECKER_ROOM, False):
        cert = checker.parse(document(claiming(case, room)))
        assert checker.proves(cert, checker.DIGITS[0]) == (verdict, verdict)
    lower, upper = case["interval"]
    solution = mc.load(write(claiming(case, SAVED_ROOM)))
    own_error = upper / 10**100  # Of the formulas.
    assert -own_error <= lower - solution.exact_lower <= SAVED_ROOM * upper
    assert -own_error <= solution.exact_upper - upper <= SAVED_ROOM * upper


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_every_combination(kind, write):
    both_give_the_formulas(telling_case(kind), write)


def test_poor_witnesses(write):
    rng = np.random.default_rng(0)
    outcomes = set()
    for place in rng.permutation(len(KINDS))[:40]:
        case = random_case(KINDS[place], rng) | {"lower": 0, "upper": 1e300}
        interval = formulas.interval(case)
        outcomes.add(interval and interval[0] > 0)
        if interval is None:
            with pytest.raises(mc.CertificateError):
                mc.load(write(case))
            with pytest.raises(checker.Refused):
                checker.check(checker.parse(document(case)))
        elif interval[1] > 0:
            both_give_the_formulas(case | {"interval": interval}, write)
    assert outcomes == {None, False, True}


@pytest.mark.parametrize("name", by_hand.TRUE)
def test_true_certificates_are_accepted(name, write):
    path = write(by_hand.TRUE[name])
    assert checker.main([str(path)]) == 0
    assert math.isfinite(mc.load(path).upper)


@pytest.mark.parametrize(("case", "reason"), by_hand.PARSER, ids=[reason for _, reason in by_hand.PARSER])
def test_a_broken_rule_is_refused(case, reason, write, capsys):
    path = write(case)
    assert checker.main([str(path)]) == 1
    assert reason in capsys.readouterr().out
    with pytest.raises(mc.CertificateError) as refusal:
        mc.load(path)
    assert reason in str(refusal.value)


@pytest.mark.parametrize(
    ("case", "reason"), by_hand.ARITHMETIC, ids=[reason for _, reason in by_hand.ARITHMETIC]
)
def test_a_false_proof_is_refused(case, reason, write, capsys):
    path = write(case)
    assert checker.main([str(path)]) == 1
    assert reason in capsys.readouterr().out
    with pytest.raises(mc.CertificateError, match="is refused"):
        mc.load(path)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("case", [by_hand.TRACE, by_hand.LOGDET], ids=["trace", "logdet"])
def test_an_earlier_version_cannot_hold_these_problems(case, version):
    with pytest.raises(checker.Refused, match=r"penalty is neither|a key that is unknown"):
        checker.parse(document(case) | {"version": version})


def test_the_minimal_sample_opens(checked):
    solution = checked(mc.load(SAMPLES / "v3-minimal.json"))
    assert solution.exact_lower == solution.exact_upper == 0.25


@pytest.mark.parametrize(
    ("name", "optimum"),
    [
        ("lmnn", 26.53759223),
        ("itml", 7.329119965),
        ("constraints", 0.2866973079),
        ("quadruplets", 0.8842910191),
    ],
)
def test_the_files_that_the_package_wrote_keep_opening(name, optimum):
    path = SAMPLES / f"v3-{name}.json"
    solution = mc.load(path)
    assert solution.meets(1e-9) and solution.upper == pytest.approx(optimum, rel=1e-8)
    assert checker.main([str(path)]) == 0
