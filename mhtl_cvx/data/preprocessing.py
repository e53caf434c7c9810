"""What was done to the data between the file and the problem."""


class Preprocessing:
    """The columns, standardisation and PCA that turn a row of the file into a row of X."""
