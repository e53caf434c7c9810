"""From bytes to cells: recognising a file by its content, and handing it to its reader."""

from __future__ import annotations

import re

from mhtl_cvx.data.cells import PADDING
from mhtl_cvx.data.formats import arff, arrow, libsvm, matlab, numpy_files, tensors
from mhtl_cvx.data.formats.delimited import numbered_lines, read_delimited
from mhtl_cvx.data.formats.opening import decode, decoding, open_zip, read_bytes
from mhtl_cvx.data.formats.signatures import format_of
from mhtl_cvx.data.formats.word_vectors import refuse_word_vectors
from mhtl_cvx.data.formats.workbook import read_workbook
from mhtl_cvx.data.reading import Reading
from mhtl_cvx.data.table import Table
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike

OCTAVE_VARIABLE = re.compile(
    r"^# name: \S+\n# type: ([\w ]*(?:matrix|scalar|string|cell|struct|range|bool|handle))$", re.MULTILINE
)

OPTION_FORMATS = {"features": ("NPZ", "MAT", "safetensors"), "sheet": ("xlsx",)}


def read_table(path: PathLike, reading: Reading) -> Table:
    """The table in the file at `path`, whatever its format."""
    table = _from_bytes(read_bytes(path), path, reading)
    for option, formats in OPTION_FORMATS.items():
        if getattr(reading, option) is not None and not table.format.startswith(formats):
            *others, last = formats
            kinds = f"{', '.join(others)} and {last}" if others else last
            raise InputError(f"--{option} is for {kinds} files, and this is {table.format}.")
    return table


def _from_bytes(content: bytes, path: PathLike, reading: Reading, *, unzipped: bool = False) -> Table:
    match format_of(content):
        case "NPY":
            return Table("NPY", numpy_files.read_npy(content), "row")
        case "zip":
            return _from_zip(content, path, reading, unzipped=unzipped)
        case "Parquet":
            return arrow.read_parquet(content, reading.most_rows)
        case "Feather":
            return arrow.read_feather(content, reading.most_rows)
        case "safetensors":
            return Table("safetensors", tensors.read_safetensors(content), "row")
        case "MAT 7.3":
            return Table("MAT 7.3", matlab.read_hdf5(content), "row")
        case "MAT":
            return Table("MAT", matlab.read_mat(content, reading), "row")
    text, encoding = decode(content, reading.encoding)
    return _from_text(text, path, reading, f", {encoding}" if encoding != "utf-8" else "")


def _from_zip(content: bytes, path: PathLike, reading: Reading, *, unzipped: bool) -> Table:
    archive = open_zip(content)
    members = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
    if "[Content_Types].xml" in members:
        return read_workbook(archive, content, reading)
    if any(name.endswith(".npy") for name in members):
        return Table("NPZ", numpy_files.read_npz(archive, content), "row")
    if "content.xml" in members:
        raise InputError("this is an OpenDocument file. Save it as xlsx or CSV.")
    if len(members) != 1 or unzipped:
        raise InputError(f"this zip archive holds {len(members)} files. Unpack it, and give the one to read.")
    with decoding("zip archive"), archive.open(members[0]) as member:
        content = member.read(archive.getinfo(members[0]).file_size + 1)
    return _from_bytes(content, path, reading, unzipped=True)


def _from_text(text: str, path: PathLike, reading: Reading, suffix: str) -> Table:
    if not text.strip(PADDING + ",;"):
        raise InputError("the file is empty.")
    if "\n# type: " in text and OCTAVE_VARIABLE.findall(text) not in ([], ["matrix"], ["scalar"]):
        raise InputError("this is Octave's own text format, and not one plain matrix. Save it with save -v7.")
    lines = numbered_lines(text, reading.most_rows)
    if arff.is_arff(lines):
        table = arff.read_arff(lines, reading.most_rows)
    elif reading.delimiter is None and libsvm.is_libsvm(lines):
        table = libsvm.read_libsvm(lines)
    else:
        refuse_word_vectors(lines, path)
        return read_delimited(lines, reading, suffix)
    return table._replace(format=table.format + suffix)
