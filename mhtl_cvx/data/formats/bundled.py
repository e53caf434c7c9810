"""The small data sets that come with scikit-learn."""

from __future__ import annotations

from mhtl_cvx.data.table import Field, Fields, Table

BUNDLED = {"iris": "load_iris", "wine": "load_wine", "digits": "load_digits", "wdbc": "load_breast_cancer"}
"""Each name, with its loader in `sklearn.datasets`."""


def bundled_table(name: str) -> Table:
    """The features, then scikit-learn's class codes in a column named "target"."""
    from sklearn import datasets

    bunch = getattr(datasets, BUNDLED[name])()
    columns = [Field(str(title), bunch.data[:, k]) for k, title in enumerate(bunch.feature_names)]
    columns.append(Field("target", bunch.target, role="label"))
    return Table("bundled", Fields(columns, range(1, len(bunch.data) + 1)), "row")
