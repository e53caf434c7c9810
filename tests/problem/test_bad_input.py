"""Each mistake in posing a neighbour of Problem (1) is named, with a remedy."""

import numpy as np
import pytest

import mhtl_cvx as mc
from tests.known_optima import TRIPLETS, X, y

FIRST_ROW_TWICE = np.vstack([X[:-1], X[0]])


@pytest.mark.parametrize("pose", [mc.Problem, mc.from_rules])
@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"triplets": [[0, 1, 30]]}, r"triplets\[0, 2\] is 30.*0 to 29\. Give one of those"),
        ({"quadruplets": [[0, 1, -1, 2]]}, r"quadruplets\[0, 2\] is -1.*Give one of those"),
        ({"targets": [[0, 1], [30, 2]]}, r"targets\[1, 0\] is 30.*Give one of those"),
        ({"targets": 10}, "class 0 has 10 row.*Ask for targets=9"),
        ({"targets": 2, "y": ["a"] * 30}, "Every row has the label 'a'.*two classes"),
        ({"penalty": "logdet", "source": np.ones((4, 4))}, "source is not positive definite.*Add a small"),
        ({"diagonal": True, "source": np.eye(4) + 0.5}, r"source\[0, 1\] is 0.5.*Give its diagonal"),
        (
            {"constraints": [(np.eye(4), 1), (np.tri(4), 1)]},
            r"constraints\[1\]'s A is not symmetric.*Give \(A \+ A.T\) / 2",
        ),
        ({"loss": "itml", "X": FIRST_ROW_TWICE}, "Rows 0 and 29 .* equal but dissimilar.*Leave out"),
        ({"triplets": TRIPLETS, "targets": 2}, "triplets and targets exclude each other. Give one"),
        ({"triplets": TRIPLETS, "pairs": [[0, 1]]}, "pairs and triplets exclude each other. Give one"),
        ({"triplets": TRIPLETS, "loss": "contrastive"}, "'contrastive' is for pairs.*Choose"),
        ({"triplets": TRIPLETS, "margins": (1, 3)}, "for pairs. With triplets, give one margin"),
        ({"triplets": TRIPLETS, "pull": 1}, "pull .* Give targets"),
    ],
)
def test_the_error_names_the_place_and_a_remedy(pose, keywords, message):
    with pytest.raises(mc.InputError, match=message):
        pose(**{"X": X, "y": y, "lam": 1} | keywords)


def test_nearly_collinear_columns_without_a_penalty():
    collinear = np.column_stack([X, X[:, :2] @ [0.3, 0.7]])
    with pytest.warns(mc.MhtlWarning, match=r"column [014] of X .* collinear.*add a small λ"):
        mc.solve(mc.lmnn_problem(collinear, y))
