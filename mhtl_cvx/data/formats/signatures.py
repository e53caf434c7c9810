"""Telling a format from the first bytes of a file."""

from __future__ import annotations

import re
from typing import Literal

from mhtl_cvx.data.formats.opening import SNIFFED_BYTES
from mhtl_cvx.errors import InputError

Format = Literal["NPY", "zip", "Parquet", "Feather", "safetensors", "MAT 7.3", "MAT", "text"]

SIGNATURES: tuple[tuple[Format, bytes], ...] = (
    ("NPY", rb"\x93NUMPY"),
    ("zip", rb"PK(\x03\x04|\x05\x06)"),
    ("Parquet", rb"PAR1\x15"),
    ("Feather", rb"ARROW1\0"),
    ("safetensors", rb'.{4}\0{4}\{\s*["}]'),  # The length of the header in eight bytes, then its JSON.
    ("MAT 7.3", rb"(.{512})?\x89HDF\r\n\x1a\n"),
    ("MAT", rb".{124}(\0\x01IM|\x01\0MI)"),
    # Version 4 has no mark, but a header of five integers: little-endian, then big-endian.
    ("MAT", rb"[\0-\x34]\0\0\0.{8}[\0\x01]\0\0\0[\x01-\x40]\0\0\0[A-Za-z]"),
    ("MAT", rb"\0\0(\x03[\xe8-\xff]|\x04[\0-\x1c]).{8}\0\0\0[\0\x01]\0\0\0[\x01-\x40][A-Za-z]"),
)

OTHER_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook. Save it as xlsx or CSV",
    rb"\x80[\x02-\x05]": "a pickle, which is not read because it can run code. Save it as CSV or NPZ",
    rb"FEA1\0": "a Feather file of version 1. Save it with version=2, or as Parquet",
    rb"%PDF-": "a PDF file. Save the table as CSV",
    rb"(?s).{257}ustar": "a tar archive. Unpack it first",
    rb"%%MatrixMarket": "a Matrix Market file. Save it as CSV, NPY or MAT",
    rb"version https://git-lfs": "a Git LFS pointer, not the data. Run git lfs pull",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|\?xml|table)": "a web page or XML, not a table. Save it as CSV",
    rb'(\xef\xbb\xbf)?\s*(\{\s*"|\[\s*[\[{])': "JSON, or an array in brackets. Save it as CSV or NPY",
}
"""Files that must not be taken for text, with what to do."""


def format_of(content: bytes) -> Format:
    """The format of the file that begins with `content`. One that is known and not read is refused."""
    head = content[:SNIFFED_BYTES]
    for name, pattern in SIGNATURES:
        if re.match(pattern, head, re.DOTALL):
            return name
    for pattern, advice in OTHER_FORMATS.items():
        if re.match(pattern, head):
            raise InputError(f"this is {advice}.")
    return "text"
