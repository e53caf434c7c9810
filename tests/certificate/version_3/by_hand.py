"""Small certificates of version 3: true ones at the edge of each rule, and false ones just past it.

Most claim only 0 ≤ F* ≤ 1e300, so that nothing but the rule in question can refuse them.
"""

import math
from fractions import Fraction

from tests.certificate.version_3 import formulas
from tests.certificate.version_3.cases import EXAMPLE

TINY = math.ulp(0)


def above(x):
    return math.nextafter(x, math.inf)


def below(x):
    return math.nextafter(x, -math.inf)


def with_nearest_claim(case):
    """With the narrowest true claim that doubles can make."""
    lower, upper = formulas.interval(case)
    return case | {
        "lower": float(lower) if Fraction(float(lower)) <= lower else below(float(lower)),
        "upper": float(upper) if Fraction(float(upper)) >= upper else above(float(upper)),
    }


def without(key):
    return {name: value for name, value in TARGETS.items() if name != key}


def of_width(case, d):
    return case | {"X": [[0.0] * d, [1.0] * d, [3.0] * d], "L": [], "alpha": [], "theta": 0.0}


TARGETS = EXAMPLE | {"lower": 0.0, "upper": 1e300}
# The two columns are equal, so P + θG is singular.
COLLINEAR = TARGETS | {"X": [[0, 0], [1, 1], [3, 3]], "L": [[0.5, 0]], "alpha": [[0, 2, 0.0625]]}
PAIRS = TARGETS | {
    "X": [[0.0, 0.0], [2.0, 0.0], [0.0, 1.0]],
    "targets": None,
    "margin": None,
    "pull": 0.0,
    "margins": [0.5, 2.0],
    "weights": [1.0, 1.0],
    "penalty": "squared",
    "lam": 1.0,
    "source": [[1.0, 0.0], [0.0, 1.0]],
    "L": [[1.0, 0.0], [0.0, 1.0]],
    "alpha": [[0, 1, 0.25], [0, 2, 0.5]],
}
LISTED = PAIRS | {"pairs": [[0, 1, 1], [0, 2, -1]], "y": None, "alpha": [[0, 0.25], [1, 0.5]]}
COMPARISONS = LISTED | {
    "pairs": None,
    "comparisons": [[0, 1, 0, 2], [1, 2, 0, 1]],
    "margins": None,
    "margin": 1.0,
}
DIAGONAL = PAIRS | {"diagonal": True}
TRACE_OF_2 = [[[1.0, 0.0], [0.0, 1.0]], 2.0]
CONSTRAINED = PAIRS | {"constraints": [TRACE_OF_2], "nu": [0.125]}
TRACE = PAIRS | {"penalty": "trace", "source": None}
LOGDET = PAIRS | {"penalty": "logdet"}
CONTRASTIVE = LISTED | {"loss": "contrastive"}
ITML = LISTED | {"loss": "itml"}

NEAREST = {
    "logdet": with_nearest_claim(LOGDET | {"source": [[1.5, 0.25], [0.25, 1.0]], "alpha": [[0, 2, 0.5]]}),
    "itml": with_nearest_claim(ITML | {"alpha": [[0, 0.25], [1, 0.125]]}),
    "contrastive": with_nearest_claim(CONTRASTIVE | {"alpha": [[0, 0.125], [1, 0.5]]}),
    "trace": with_nearest_claim(TRACE | {"alpha": [[0, 1, 0.125], [0, 2, 0.75]]}),
}

# The first pair's slope is e^-26. It is all of G, which is far above λ, and the second pair is all of c.
FAINT_SLOPE = LISTED | {
    "loss": "logistic",
    "pairs": [[0, 1, 1], [0, 0, -1]],
    "margins": [30.0, 2.0],
    "alpha": [],
    "penalty": "trace",
    "source": None,
    "lam": 1e-13,
}

TRUE = {
    "the example": EXAMPLE,
    "equal columns": COLLINEAR,
    "a constant column": EXAMPLE | {"X": [[7, 0], [7, 1], [7, 3]], "L": [[0, 0.5]]},
    "theta of 0": TARGETS | {"alpha": [[0, 2, 1.0]], "theta": 0.0},
    "theta as p/q": EXAMPLE | {"alpha": [[0, 2, 1.0]], "theta": "1/8"},
    "no margin and no pull": TARGETS | {"margin": 0.0, "pull": 0.0, "alpha": []},
    "comparisons": COMPARISONS,
    "diagonal": DIAGONAL,
    "diagonal, though L is not": DIAGONAL | {"L": [[1.0, 1.0], [1.0, -1.0]]},
    "a tight constraint": CONSTRAINED,
    "nu as p/q": CONSTRAINED | {"nu": ["1/8"]},
    "a source that is barely definite": LOGDET | {"source": [[1.0, 1.0], [1.0, above(1)]]},
    "a condition that barely holds": LOGDET | {"alpha": [[0, 1, 0], [0, 2, below(1)]]},
    "logdet at its source": LOGDET | {"margins": [9.0, 0.5], "alpha": [], "upper": 0.0},
    "contrastive at its steepest": CONTRASTIVE | {"alpha": [[0, below(1)], [1, 1e100]]},
    "contrastive with near of 0": CONTRASTIVE | {"margins": [0.0, 2.0], "alpha": [[0, 1.0]]},
    # F* is the pair's loss, 2, and the bound is 2α/(1 + α).
    "contrastive on equal points": CONTRASTIVE
    | {
        "pairs": [[0, 0, -1]],
        "weights": None,
        "alpha": [[0, 2.0**200]],
        "lower": below(2),
        "upper": above(2),
    },
    "itml at its steepest": ITML | {"alpha": [[0, below(2)], [1, 1e100]]},
    "itml with a similar distance of 0": ITML | {"L": [[0.0, 1.0]]},
    "itml on kinds of rows": PAIRS
    | {"loss": "itml", "X": [[0, 0], [0, 0], [0, 1]], "alpha": [[0, 2, 0.25]], "alike": True, "lower": 0.24},
    "100 constraints": CONSTRAINED | {"constraints": [TRACE_OF_2] * 100, "nu": [0.0] * 100},
    **{f"the nearest claim with {name}": case for name, case in NEAREST.items()},
}

PARSER = [
    # The keys, and which terms there are.
    *[(without(key), f"lacks the key '{key}'") for key in ("comparisons", "pull", "diagonal", "nu", "theta")],
    (TARGETS | {"spread": 1.0}, "a key that is unknown"),
    (TARGETS | {"comparisons": [[0, 1, 0, 2]]}, "more than one of"),
    (COMPARISONS | {"pairs": LISTED["pairs"]}, "more than one of"),
    (TARGETS | {"alike": True}, "alike is not for"),
    (COMPARISONS | {"alike": False}, "alike is not for"),
    (TARGETS | {"y": None}, "y is not 3 integers"),
    (TARGETS | {"y": [0, 0, 0], "alpha": []}, "two classes"),
    *[(TARGETS | {"targets": [row]}, "targets[0] is not") for row in ([0, 3], [-1, 1], [0, 1, 1], [0, 1.0])],
    *[
        (COMPARISONS | {"comparisons": [[0, 1, 0, 2], row]}, "comparisons[1] is not")
        for row in ([0, 1, 0, 3], [0, 1, 0, -1], [0, 1, 2])
    ],
    (TARGETS | {"targets": []}, "targets has not 1 to"),
    # The numbers of the terms.
    (TARGETS | {"pull": -TINY}, "pull is negative"),
    (COMPARISONS | {"pull": 1.0}, "no targets"),
    (TARGETS | {"margin": -TINY}, "margin is not a number of at least 0"),
    (TARGETS | {"margin": None}, "margin is not a number of at least 0"),
    (TARGETS | {"margins": [1.0, 2.0]}, "margins is not null"),
    (PAIRS | {"margin": 1.0}, "margin is not null"),
    (PAIRS | {"margins": None}, "the margins do not have"),
    (TARGETS | {"weights": [-1.0]}, "a weight is negative"),
    (TARGETS | {"weights": [1.0, 1.0]}, "weights is not of length 1"),
    (COMPARISONS | {"weights": [1.0, -TINY]}, "a weight is negative"),
    (COMPARISONS | {"weights": [1.0]}, "weights is not of length 2"),
    (COMPARISONS | {"loss": "contrastive"}, "only for pairs"),
    (TARGETS | {"loss": "itml"}, "only for pairs"),
    (ITML | {"margins": [0.0, 2.0]}, "needs near > 0"),
    # The penalty.
    (PAIRS | {"penalty": "l1"}, "the penalty is unknown"),
    (TRACE | {"source": PAIRS["source"]}, "source is not null"),
    (TARGETS | {"source": [[1.0]]}, "source is not null"),
    (LOGDET | {"source": None}, "source is null"),
    (TARGETS | {"lam": 1.0}, "lam is not 0"),
    (TRACE | {"lam": 0.0}, "lam is not above 0"),
    (TARGETS | {"theta": above(1), "alpha": []}, "theta is outside"),
    (TARGETS | {"theta": f"{2**200 + 1}/{2**200}", "alpha": []}, "theta is outside"),
    (TARGETS | {"theta": -TINY}, "theta is outside"),
    (TRACE | {"theta": 0.5}, "theta is not 1"),
    (TARGETS | {"R": [[0.0]]}, "R is not empty"),
    (LOGDET | {"R": [[0.0, 0.0]]}, "R is not empty"),
    # The feasible set.
    (PAIRS | {"diagonal": 1}, "diagonal is neither"),
    (DIAGONAL | {"source": [[1.0, TINY], [TINY, 1.0]]}, "source is not diagonal"),
    (CONSTRAINED | {"nu": [-TINY]}, "a nu is negative"),
    (CONSTRAINED | {"nu": []}, "one number for each constraint"),
    (PAIRS | {"nu": [0.0]}, "one number for each constraint"),
    (CONSTRAINED | {"nu": 0.5}, "nu is not a list"),
    (CONSTRAINED | {"constraints": [[[[1.0, TINY], [0.0, 1.0]], 2.0]]}, "constraints[0] is not symmetric"),
    (CONSTRAINED | {"constraints": [[[[1.0, 0.0]], 2.0]]}, "does not have 2 rows"),
    (CONSTRAINED | {"constraints": [TRACE_OF_2[:1]]}, "is not [A, b]"),
    # α names a term that exists, once, and is in its range.
    *[(TARGETS | {"alpha": [[p, 2, 0.125]]}, "no place in targets") for p in (1, -1)],
    *[(TARGETS | {"alpha": [[0, k, 0.125]]}, "no row of another class") for k in (0, 1, 3, -1)],
    *[(COMPARISONS | {"alpha": [[p, 0.5]]}, "no place in comparisons") for p in (2, -1)],
    (TARGETS | {"alpha": [[0, 0.125]]}, "is not [p, l, value]"),
    (TARGETS | {"alpha": [[0, 2, 0.0625]] * 2}, "repeats a term"),
    (COMPARISONS | {"alpha": [[1, 0.5]] * 2}, "repeats a term"),
    *[
        (case | {"alpha": [row]}, "outside its range")
        for case, row in [
            (TARGETS, [0, 2, -TINY]),
            (TARGETS | {"theta": 0.0}, [0, 2, above(1)]),
            (COMPARISONS | {"loss": "logistic"}, [0, above(1)]),
            (CONTRASTIVE, [0, 1.0]),
            (CONTRASTIVE, [1, -TINY]),
            (CONTRASTIVE | {"margins": [0.0, 2.0]}, [0, above(1)]),
            (PAIRS | {"loss": "contrastive"}, [0, 1, 1.0]),
            (ITML, [0, 2.0]),
            (ITML, [1, -TINY]),
        ]
    ],
    # The limits.
    (CONSTRAINED | {"constraints": [TRACE_OF_2] * 101, "nu": [0.0] * 101}, "at most 100 rows"),
    (of_width(TARGETS, 101), "more than 100 columns"),
    (
        TARGETS | {"X": [[0.0]] * 10_001, "y": [0, 0] + [1] * 9999, "targets": [[0, 1]] * 5001},
        "more than 50000000 terms",
    ),
    (
        PAIRS | {"X": [[0.0, 0.0]] * 1001, "y": [0] * 1001, "loss": "contrastive"},
        "more than 500000 terms",
    ),
]
"""With the reason that both readers give, since they share the parser."""

ARITHMETIC = [
    # A constraint that is broken in its last bit, and one that only exact arithmetic sees to be broken.
    (CONSTRAINED | {"constraints": [[TRACE_OF_2[0], below(2)]]}, "breaks constraints[0]"),
    (CONSTRAINED | {"L": [[1.0, 0.0], [TINY, 1.0]]}, "breaks constraints[0]"),
    (
        CONSTRAINED | {"constraints": [TRACE_OF_2, [[[0, -1], [-1, 0]], -TINY]], "nu": [0, 0]},
        "breaks constraints[1]",
    ),
    (DIAGONAL | {"L": [[1.0, 0.0], [0.0, 1.0], [TINY, TINY]]}, "L'L is not diagonal"),
    (DIAGONAL | {"L": [[1.0, 0.0], [0.0, 1.0], [TINY, -TINY]]}, "L'L is not diagonal"),
    # P + θG has one tiny negative eigenvalue: at the first pivot, at the last, and behind a pivot of 0.
    (TARGETS | {"alpha": [[0, 2, above(0.125)]]}, "not positive semidefinite"),
    (TARGETS | {"alpha": [[0, 2, 1.0]], "theta": above(0.125)}, "not positive semidefinite"),
    (TARGETS | {"pull": 0.0, "theta": TINY}, "not positive semidefinite"),
    (COLLINEAR | {"X": [[0, 0], [1, 1], [3, above(3)]]}, "not positive semidefinite"),
    (
        COLLINEAR | {"X": [[0, 0], [1, 1], [3, below(3)]], "alpha": [[0, 2, 0.125]]},
        "not positive semidefinite",
    ),
    (
        TARGETS | {"X": [[7, 0], [7, 1], [7, 3]], "L": [[0, 0.5]], "alpha": [[0, 2, above(0.125)]]},
        "not positive semidefinite",
    ),
    *[
        (LOGDET | {"source": source, "alpha": [[0, 1, 0], [0, 2, 0]]}, "the source is not positive definite")
        for source in ([[1, 1], [1, 1]], [[1, 1], [1, below(1)]], [[-1, 0], [0, -1]], [[0, 0], [0, 1]])
    ],
    (LOGDET | {"L": [[1.0, 2.0], [2.0, 4.0]]}, "L'L is not positive definite"),
    (LOGDET | {"L": []}, "L'L is not positive definite"),
    (LOGDET | {"alpha": [[0, 1, 0], [0, 2, 1]]}, "(G + P)/lam is not positive definite"),
    # Both eigenvalues are negative, so the determinant is positive.
    (LOGDET | {"lam": 0.25, "alpha": [[0, 1, 0], [0, 2, 1], [1, 2, 1]]}, "lam is not positive definite"),
    (ITML | {"L": [[1.0, 0.0]]}, "a dissimilar distance is 0"),
    (ITML | {"L": [[1.0, 0.0]], "weights": [1.0, 0.0], "alpha": []}, "a dissimilar distance is 0"),
    (ITML | {"pairs": [[0, 1, 1], [2, 2, -1]]}, "a dissimilar distance is 0"),
    # Claims that are wrong in their last digit.
    *[(case | {"lower": above(case["lower"])}, "lower bound") for case in (EXAMPLE, *NEAREST.values())],
    *[(case | {"upper": below(case["upper"])}, "upper bound") for case in (EXAMPLE, *NEAREST.values())],
    # Here ‖H + λI‖ < λ, so comparing squares alone would prove any claim that is large enough.
    (TRACE | {"alpha": [[0, 1, 0], [0, 2, 0.5]], "R": [[1.0, 0.0]], "lower": 1e9}, "lower bound"),
    (TRUE["contrastive on equal points"] | {"lower": 2.0}, "lower bound"),
]
"""With the checker's reason."""
