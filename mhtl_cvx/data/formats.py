"""Recognising a file by its content, and handing it to its reader."""

from __future__ import annotations

import contextlib
import re
import warnings
from collections.abc import Iterator

from mhtl_cvx.data import arff, libsvm, matlab, numpy_files
from mhtl_cvx.data.cells import PADDING
from mhtl_cvx.data.delimited import numbered_lines, read_delimited
from mhtl_cvx.data.opening import SNIFFED_BYTES, decode, decoding, open_zip, read_bytes
from mhtl_cvx.data.table import Reading, Table
from mhtl_cvx.data.variables import from_variables
from mhtl_cvx.data.workbook import read_workbook
from mhtl_cvx.errors import InputError, MhtlWarning
from mhtl_cvx.files import PathLike

HDF5_MARK = b"\x89HDF\r\n\x1a\n"
MAT_73_HEADER = 512
MAT_5_ENDINGS = (b"\0\1IM", b"\1\0MI")
MAT_4_START = re.compile(rb"[\0-\x34]\0\0\0.{8}[\0\1]\0\0\0[\1-\x40]\0\0\0[A-Za-z]", re.DOTALL)

OTHER_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook. Save it as xlsx or CSV",
    rb"\x80[\x02-\x05]": "a pickle, which is not read because it can run code. Save it as CSV or NPZ",
    rb"PAR1\x15|ARROW1\0": "a Parquet or Arrow file. Save it as CSV",
    rb"%PDF-": "a PDF file. Save the table as CSV",
    rb"(?s).{257}ustar": "a tar archive. Unpack it first",
    rb"%%MatrixMarket": "a Matrix Market file. Save it as CSV, NPY or MAT",
    rb"version https://git-lfs": "a Git LFS pointer, not the data. Run git lfs pull",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|\?xml|table)": "a web page or XML, not a table. Save it as CSV",
    rb'(\xef\xbb\xbf)?\s*(\{\s*"|\[\s*[\[{])': "JSON, or an array in brackets. Save it as CSV or NPY",
}
"""Files that must not be taken for text, with what to do."""

OPTION_FORMATS = {"features": ("NPZ", "MAT"), "sheet": ("xlsx",)}


@contextlib.contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Put the file's name in front of the errors about it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error.__cause__


def warn_about(path: PathLike, table: Table) -> None:
    """Issue the warnings that `table` has gathered."""
    while table.doubts:
        warnings.warn(f"{path}: {table.doubts.pop(0)}", MhtlWarning, stacklevel=3)


def read_table(path: PathLike, reading: Reading) -> Table:
    """The table in the file at `path`, whatever its format."""
    table = _from_bytes(read_bytes(path), reading)
    for option, formats in OPTION_FORMATS.items():
        if getattr(reading, option) is not None and not table.format.startswith(formats):
            raise InputError(f"--{option} is for {' and '.join(formats)} files, and this is {table.format}.")
    return table


def _from_bytes(content: bytes, reading: Reading, *, unzipped: bool = False) -> Table:
    if content.startswith(b"\x93NUMPY"):
        return from_variables(numpy_files.read_npy(content), reading, "NPY")
    if content.startswith((b"PK\3\4", b"PK\5\6")):
        return _from_zip(content, reading, unzipped=unzipped)
    if content.startswith(HDF5_MARK) or content.startswith(HDF5_MARK, MAT_73_HEADER):
        return from_variables(matlab.read_hdf5(content), reading, "MAT 7.3")
    if content[124:128] in MAT_5_ENDINGS or MAT_4_START.match(content):
        return from_variables(matlab.read_mat(content, reading), reading, "MAT")
    for pattern, advice in OTHER_FORMATS.items():
        if re.match(pattern, content[:SNIFFED_BYTES]):
            raise InputError(f"this is {advice}.")
    text, encoding = decode(content, reading.encoding)
    table = _from_text(text, reading)
    table.format += f", {encoding}" if encoding != "utf-8" else ""
    return table


def _from_zip(content: bytes, reading: Reading, *, unzipped: bool) -> Table:
    archive = open_zip(content)
    members = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
    if "[Content_Types].xml" in members:
        return read_workbook(content, reading)
    if any(name.endswith(".npy") for name in members):
        return from_variables(numpy_files.read_npz(archive, content), reading, "NPZ")
    if "content.xml" in members:
        raise InputError("this is an OpenDocument file. Save it as xlsx or CSV.")
    if len(members) != 1 or unzipped:
        raise InputError(f"this zip archive holds {len(members)} files. Unpack it, and give the one to read.")
    with decoding("zip archive"), archive.open(members[0]) as member:
        content = member.read(archive.getinfo(members[0]).file_size + 1)
    return _from_bytes(content, reading, unzipped=True)


def _from_text(text: str, reading: Reading) -> Table:
    if not text.strip(PADDING + ",;"):
        raise InputError("the file is empty.")
    if "\n# type: " in text and re.findall(r"^# type: (.*)", text, re.MULTILINE) not in (
        ["matrix"],
        ["scalar"],
    ):
        raise InputError("this is Octave's own text format, and not one plain matrix. Save it with save -v7.")
    lines = numbered_lines(text)
    if arff.is_arff(lines):
        return arff.read_arff(lines)
    if reading.delimiter is None and libsvm.is_libsvm(lines):
        return libsvm.read_libsvm(lines)
    return read_delimited(lines, reading)
