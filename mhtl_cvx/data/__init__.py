"""Reading labelled data and matrices as people keep them, and preparing them for a solve."""

from mhtl_cvx.data.constraints import read_constraints
from mhtl_cvx.data.dataset import Dataset
from mhtl_cvx.data.formats.bundled import BUNDLED
from mhtl_cvx.data.loading import load_dataset
from mhtl_cvx.data.matrix import read_matrix
from mhtl_cvx.data.pairs import PairList
from mhtl_cvx.data.preprocessing import Preprocessing
from mhtl_cvx.data.triplets import TripletList
from mhtl_cvx.data.writing import write_matrix

__all__ = [
    "BUNDLED",
    "Dataset",
    "PairList",
    "Preprocessing",
    "TripletList",
    "load_dataset",
    "read_constraints",
    "read_matrix",
    "write_matrix",
]
