"""The small data sets that come with scikit-learn."""

BUNDLED = {"iris": "load_iris", "wine": "load_wine", "digits": "load_digits", "wdbc": "load_breast_cancer"}
