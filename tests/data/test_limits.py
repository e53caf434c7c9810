"""Past a limit, a file is refused before the memory is spent."""

import gzip
import io
import struct
import sys
import tracemalloc
import zipfile
import zlib

import h5py
import numpy as np
import pytest
from scipy.spatial.distance import pdist

from mhtl_cvx import InputError
from mhtl_cvx.data import limits, load_dataset
from mhtl_cvx.data.formats import matlab
from tests.data import samples

LITTLE_MEMORY = 40 * limits.MIB
ZEROS = bytes(limits.MIB)
OVER = limits.MAX_FILE_BYTES // limits.MIB + 1


def gzip_bomb():
    return gzip.compress(ZEROS) * OVER


def zip_bomb():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("X.npy", b"")
        archive.getinfo("X.npy").file_size = OVER * limits.MIB
    return stream.getvalue()


def mat_bomb():
    packer = zlib.compressobj()
    first, again = (packer.compress(ZEROS) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    packed = first + again * OVER
    return samples.mat(X=np.eye(2))[:128] + struct.pack("<II", 15, len(packed)) + packed


def mat_with_huge_shape():
    content = samples.mat(compressed=False, X=np.array([[np.ones(1)] * 3] * 2 + [[None] * 3], object)[:2])
    return content.replace(struct.pack("<ii", 2, 3), struct.pack("<ii", 2**20, 2**20), 1)


def npy_with_huge_shape():
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    return samples.saved(np.lib.format.write_array_header_1_0, header)


def hdf5(**options):
    stream = io.BytesIO()
    with h5py.File(stream, "w") as file:
        file.create_dataset("X", dtype="f8", **options)
    return stream.getvalue()


def workbook_with_a_far_row():
    with zipfile.ZipFile(io.BytesIO(samples.xlsx([[1, 2]]))) as book:
        parts = {
            name: book.read(name).replace(b'<row r="1"', b'<row r="9999999999"') for name in book.namelist()
        }
    return samples.zipped(**parts)


BOMBS = {
    "gzip": gzip_bomb,
    "zip": zip_bomb,
    "mat compressed": mat_bomb,
    "mat shape": mat_with_huge_shape,
    "npy shape": npy_with_huge_shape,
    "mat 7.3 shape": lambda: hdf5(shape=(10**6, 10**6), chunks=True),
    "libsvm index": lambda: "1 1:1\n2 99999999999:1\n",
    "arff sparse": lambda: "@relation r\n" + "@attribute a real\n" * 4000 + "@data\n" + "{}\n" * 4000,
    "many lines": lambda: "1,2\n" * 10**6,
    "long line": lambda: "1," * 10**6 + "1",
}


@pytest.mark.parametrize("kind", BOMBS)
def test_a_bomb_is_refused_in_little_memory(kind, file):
    path = file(BOMBS[kind]())
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="limit of"):
            load_dataset(path)
        assert tracemalloc.get_traced_memory()[1] < LITTLE_MEMORY
    finally:
        tracemalloc.stop()


def test_a_huge_file_is_refused_unread(tmp_path):
    with open(tmp_path / "huge", "wb") as stream:
        stream.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="limit of 256 MiB"):
        load_dataset(tmp_path / "huge")


def test_a_workbook_cannot_skip_to_an_impossible_row(file):
    with pytest.raises(InputError, match=r"limit of .* rows"):
        load_dataset(file(workbook_with_a_far_row()))


@pytest.mark.parametrize("ending", ["os._exit(3)", "os.kill(os.getpid(), 9)"])
def test_a_crash_of_hdf5_is_named_whatever_its_status(file, tmp_path, monkeypatch, ending):
    (tmp_path / "h5py.py").write_text(f"import os; os.write(2, b'a warning'); {ending}")  # For the child.
    monkeypatch.setattr(sys, "path", [tmp_path, str(tmp_path), *sys.path])
    with pytest.raises(InputError, match="HDF5 crashed"):
        load_dataset(file(hdf5(shape=(2, 2))))


def test_hdf5_is_stopped_at_its_time_limit(file, tmp_path, monkeypatch):
    (tmp_path / "h5py.py").write_text("import time; time.sleep(60)")  # For the child.
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(matlab, "HDF5_SECONDS", 0.2)
    with pytest.raises(InputError, match=r"not read in 0\.2 s"):
        load_dataset(file(hdf5(shape=(2, 2))))


def test_hdf5_cannot_read_another_file(file):
    other = file(np.ones(4).tobytes(), "other.bin")
    with pytest.raises(InputError, match="refers to other files"):
        load_dataset(file(hdf5(shape=(2, 2), external=[(str(other), 0, 32)])))


@pytest.mark.parametrize(("rows", "columns", "kept"), [(4, 1100, 3), (150, 1025, 149), (4000, 300, 249)])
def test_wide_data_are_solvable_after_the_pca_that_is_advised(rows, columns, kept, file):
    X, y = np.random.default_rng(0).integers(0, 9, (rows, columns)), np.arange(rows) % 2
    for content in (samples.mat(fts=X, labels=y), samples.saved(np.savetxt, np.c_[X, y], fmt="%d")):
        path = file(content)
        with pytest.raises(InputError, match=rf"{columns:,} columns, and the limit.*--pca {kept}\b"):
            load_dataset(path, solvable=True)
    assert load_dataset(path).X.shape == (rows, columns)
    reduced = load_dataset(path, solvable=True, pca=kept).X
    assert reduced.shape == (rows, kept)
    assert np.allclose(pdist(reduced[:50]), pdist(X[:50])) == (kept == rows - 1)


def test_the_largest_solvable_table_passes_the_rough_check(file):
    table = np.c_[
        np.arange(10_000), np.random.default_rng(0).integers(0, 9, (10_000, 100)), np.arange(10_000) % 2
    ]
    header = ",".join(["", *(f"f{k}" for k in range(100)), "label"])
    path = file(samples.saved(np.savetxt, table, fmt="%d", delimiter=",", header=header, comments=""))
    assert load_dataset(path, solvable=True).X.shape == (10_000, 100)
