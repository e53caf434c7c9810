"""Reading labelled data and matrices as people keep them, and preparing them for a solve."""

from mhtl_cvx.data.dataset import Dataset, load_dataset
from mhtl_cvx.data.formats.bundled import BUNDLED
from mhtl_cvx.data.matrix import read_matrix, write_matrix
from mhtl_cvx.data.pairs import PairList
from mhtl_cvx.data.preprocessing import Preprocessing

__all__ = ["BUNDLED", "Dataset", "PairList", "Preprocessing", "load_dataset", "read_matrix", "write_matrix"]
