"""Each error that is planted in `checker.py`, one at a time, changes its verdict on some certificate."""

import functools
import inspect
import itertools
import random

import pytest

from mhtl_cvx.certificate import checker
from tests.certificate.version_3 import by_hand, formulas
from tests.certificate.version_3.cases import CHECKER_ROOM, KINDS, claiming, document, telling_case

IN_A_RULE = {
    "parse": [
        ("len(listed) <= 1", "len(listed) <= 2"),
        ('not listed or "alike" not in witness', "True"),
        ('listed in ([], ["targets"])', "not listed"),
    ],
    "section": [("version == 1 or", "version != 2 or")],
    "index_rows": [("0 <= i < n", "-n <= i < n"), ('"comparisons": (4, 4,', '"comparisons": (4, 3,')],
    "parse_weights": [("min(weights) >= 0 < max(weights)", "0 < max(weights)")],
    "parse_constraints": [('symmetric(A, f"the A of constraints[{k}]", d)', 'matrix(A, "A", d, d)')],
    "check_terms": [
        ("cert.pull >= 0", "True"),
        ("cert.targets or cert.pull == 0", "True"),
        (">= 2", ">= 1"),
        (" and cert.margin >= 0", ""),
        ("cert.loss not in PAIR_LOSSES", "True"),
        ("near > 0 or", "near >= 0 or"),
    ],
    "check_penalty": [
        ("0 <= cert.theta <= 1", "0 <= cert.theta"),
        ("0 <= cert.theta <= 1", "cert.theta <= 1"),
        ("cert.theta == 1", "True"),
        ("cert.lam == 0", "True"),
        ("cert.lam > 0", "cert.lam >= 0"),
        ('not in ("logdet", "none")', '!= "none"'),
    ],
    "check_feasible_set": [
        ("is_diagonal(cert.source or [])", "True"),
        ("min(cert.nu, default=0) >= 0", "True"),
        ("len(cert.nu) == len", "len(cert.nu) >= len"),
    ],
    "parse_alpha": [
        ("y[key[1]] != y[anchor]", "True"),
        ("0 <= key[1] < n and", "key[1] < n and"),
        ("0 <= key[0] < len(cert.targets)", "key[0] < len(cert.targets)"),
        ("tuple(key) not in alpha", "True"),
        ("value >= 0 and ", ""),
        ("similar = y[key[0]] == y[key[1]]", "similar = False"),
    ],
    "too_steep": [
        ("a >= 1 if", "a > 1 if"),
        ("else a > 1", "else a >= 1"),
        ("else a > 1", "else False"),
        ("Fraction(near) >= 1", "Fraction(near) > 1"),
        ("similar and Fraction(a)", "Fraction(a)"),
    ],
}

IN_A_CONDITION = {
    "eliminate": [
        ("pivot < 0 or ", ""),
        (" or (pivot == 0 and any(top))", ""),
        ("(pivot == 0 and any(top))", "pivot == 0"),
        ("singular = True", "pass"),
        ("continue", "break"),
        ("pivot * x - top[a] * y", "pivot * x + top[a] * y"),
    ],
    "is_psd": [("is not None", "not in (None, 0)"), ("len(A.rows))", "len(A.rows) - 1)")],
    "positive_determinant": [("if not determinant", "if determinant is None")],
    "pair_loss_of": [("t > 0,", "t >= 0,"), ("s == 1 or ", ""), (" if g > 0 else 0", "")],
    "no_penalty": [("(theta, found.G)", "(1, found.G)"), ("(theta, found.G)", "(0, found.G)")],
    "trace": [("room >= 0 and ", "")],
    "log_below": [("if x == 1", "if False")],
    "check_metric": [
        ("not cert.diagonal and not", "not cert.diagonal or not"),
        ("is_diagonal(M.rows)", "True"),
        ("is_diagonal(M.rows)", "is_diagonal(cert.L)"),
        ("inner(integers(A), M) <=", "inner(integers(A), M) <"),
        ("inner(integers(A), M) <=", "float(inner(integers(A), M)) <="),
        ("enumerate(cert.constraints)", "enumerate(cert.constraints[:1])"),
    ],
    "proves": [("check_metric(cert)", "pass"), ("lower <= 0 or ", "")],
    "check": [("lower_holds and upper_holds", "lower_holds or upper_holds")],
}

IN_A_FORMULA = {
    "unlisted_is_zero": [('("logdet", "none")', '("none",)'), ('("logdet", "none")', '("logdet",)')],
    "term_count": [("n - class_size", "class_size")],
    "combination": [("math.lcm(*(", "max(1, *(")],
    "eliminate": [(" // previous", "")],
    "positive_determinant": [("A.unit**d", "A.unit")],
    "inverse": [("-A.unit *", "A.unit *"), ("abs(a - b)", "0")],
    "rounded_down": [("math.floor", "math.ceil"), ("4 * digits", "2 * digits")],
    "root_below": [("unit**2)), unit", "unit**2)) + 2**8 * x.denominator, unit")],
    "log_below": [
        ("nearly - (1", "nearly + (1"),
        ("* 100 /", "* 0 /"),
        ("context.ln(context.divide(x.numerator, x.denominator))", "math.log(x)"),
    ],
    "pair_loss_of": [
        ("g + s * r", "g + r"),
        ("-rounded_down(-(r**2)", "rounded_down((r**2)"),
        ("2 * root_below", "root_below"),
        ("(1 - s * a), digits", "(1 + a), digits"),
        ("t / g - 1 -", "t / g -"),
        ("- log_below(t / g, digits)", "+ log_below(g / t, digits)"),
        ("- log_below(1 - s * a * g, digits)", "+ log_below(1 / (1 - s * a * g), digits)"),
    ],
    "each_term": [
        ("(-1, k, m)", "(-1, i, m)"),
        ("(-1, i, other)", "(-1, j, other)"),
        ("y[other] != y[i]", "y[other] != y[j]"),
        ("get((p, other))", "get((i, other))"),
    ],
    "constants": [("{1: margin}", "{1: -margin}")],
    "weights_of": [("term_count(cert)", "len(rows)")],
    "loss_sums": [
        ("Fraction(0) if unlisted_is_zero(cert) else None", "None"),
        (" and listed is None", ""),
        ("step * s, i, j", "step * sign, i, j"),
        ("- conjugates)", "+ conjugates)"),
        ("w * loss + error", "w * loss"),
        ("c - error", "c"),
        ("G_error = error if", "G_error = 0 if"),
    ],
    "sums": [
        ("(cert.pull,", "(1,"),
        ("loss += inner", "loss += 0 * inner"),
        ("(nu, integers(A))", "(-nu, integers(A))"),
        ("c -= Fraction(nu)", "c += Fraction(nu)"),
        ("visible(cert, G)", "G"),
        ("visible(cert, P)", "P"),
    ],
    "H_of": [("(-1, Z)", "(1, Z)"), ("(1, found.P), ", ""), ("Z = visible(cert, ", "Z = (")],
    "trace": [
        ("(lam, identity", "(-lam, identity"),
        ("found.c - lower", "found.c"),
        ("lam * inner(L, L)", "inner(L, L)"),
        ("found.error", "0"),
    ],
    "logdet": [
        ("(1 / lam, found.G)", "(1, found.G)"),
        ("(1 / lam, found.P)", "(0, found.P)"),
        ("inverse(S)", "S"),
        ("det_SKS / det_S", "det_SKS"),
        ("det_M / det_S", "det_M"),
        ("- log_below(det_M / det_S, digits)", "+ log_below(det_S / det_M, digits)"),
        ("lam * log_below(det_SKS / det_S, digits)", "-lam * log_below(det_S / det_SKS, digits)"),
    ],
    "no_penalty": [("theta * found.c", "found.c")],
}

SOME_KINDS = random.Random(0).sample(KINDS, 80)
"""In this order each part comes early, so a planted error is soon found."""

FEW_DIGITS = 8
"""With so few, an enclosure that errs on the wrong side proves a false claim."""


def refusal(case):
    try:
        checker.check(checker.parse(document(case)))
    except checker.Refused as reason:
        return str(reason)
    except (ArithmeticError, ValueError):  # What a missing guard lets through.
        return "a crash"
    return ""


def keeps_the_rules():
    return all(reason in refusal(case) for case, reason in by_hand.PARSER) and accepts_what_is_true()


def keeps_the_conditions():
    return accepts_what_is_true() and all(reason in refusal(case) for case, reason in by_hand.ARITHMETIC)


def accepts_what_is_true():
    return not any(map(refusal, by_hand.TRUE.values()))


@functools.cache
def just_true_and_just_false():
    """Two claims on each case, one either side of the formulas' interval."""
    cases = [by_hand.FAINT_SLOPE | {"interval": formulas.interval(by_hand.FAINT_SLOPE)}]
    cases += map(telling_case, dict.fromkeys([*SOME_KINDS, *KINDS[::3]]))
    rooms = CHECKER_ROOM, -CHECKER_ROOM
    return [[checker.parse(document(claiming(case, room))) for room in rooms] for case in cases]


def gives_the_formulas():
    try:
        return all(itertools.starmap(tells_apart, just_true_and_just_false()))
    except checker.Refused:
        return False


def tells_apart(true, false):
    digits = checker.DIGITS[0]
    proves_false = any(checker.proves(false, FEW_DIGITS)) or any(checker.proves(false, digits))
    return all(checker.proves(true, digits)) and not proves_false


JUDGES = [
    (keeps_the_rules, IN_A_RULE),
    (keeps_the_conditions, IN_A_CONDITION),
    (gives_the_formulas, IN_A_FORMULA),
]
PLANTED = [
    pytest.param(judge, name, right, wrong, id=f"{name}: {right} -> {wrong}")
    for judge, errors in JUDGES
    for name, changes in errors.items()
    for right, wrong in changes
]


@pytest.fixture(autouse=True)
def fewest_digits(monkeypatch):
    """A false claim would be tried with every number of digits, which is slow."""
    monkeypatch.setattr(checker, "DIGITS", checker.DIGITS[:1])


@pytest.mark.parametrize("judge", [judge for judge, _ in JUDGES])
def test_the_checker_as_it_is_passes(judge):
    assert judge()


@pytest.mark.parametrize(("judge", "name", "right", "wrong"), PLANTED)
def test_a_planted_error_is_caught(judge, name, right, wrong, monkeypatch):
    function = getattr(checker, name)
    source = inspect.getsource(function)
    assert source.count(right) == 1
    changed = {}
    exec(source.replace(right, wrong), vars(checker), changed)
    monkeypatch.setattr(function, "__code__", changed[name].__code__)
    assert not judge()
