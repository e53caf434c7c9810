"""From a path to bytes, out of an archive if need be, and from bytes to text."""

from __future__ import annotations

import codecs
import contextlib
import io
import os
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any, BinaryIO

from xopen import xopen

from mhtl_cvx.data.limits import MAX_VARIABLES, MIB, check_bytes, check_count
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike

# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}

WINDOWS_1252 = {byte: bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(0x80, 0xA0)}
"""Where it differs from Latin-1. Its five undefined bytes are kept, so that no two labels merge."""

SNIFFED_BYTES = 4096
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
MOST_CONTROL_SHARE = 0.05
"""A tenth of random bytes are control characters. Text has a stray one at most."""


@contextlib.contextmanager
def decoding(kind: str) -> Iterator[None]:
    """Report whatever another library raises on a damaged file as an `InputError`."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except InputError:
        raise
    except Exception as error:
        reason = str(error)[:200] or type(error).__name__
        raise InputError(f"this {kind} is damaged or cut short ({reason}). Save it again.") from error


@contextlib.contextmanager
def opened(path: PathLike) -> Iterator[BinaryIO]:
    """A file or a pipe. A failure to open it or to read from it is an `InputError`."""
    if os.path.isdir(path):
        raise InputError("this is a folder. Give the name of a file.")
    try:
        with open(path, "rb") as stream:
            yield stream
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot open the file: {getattr(error, 'strerror', error)}.") from error


def _unpacking(stream: io.BytesIO) -> Any:
    """xopen tells the compression by the content, and gives back a stream that has none."""
    return xopen(stream, "rb", threads=0)  # With threads it would start other programs.


def is_compressed(head: bytes) -> bool:
    """Whether the file that begins with `head` is."""
    stream = io.BytesIO(head)
    with decoding("archive"), _unpacking(stream) as unpacked:
        return unpacked is not stream


def read_bytes(path: PathLike) -> bytes:
    """The content of a file or a pipe, unpacked if it is compressed with gzip, bzip2 or xz."""
    with opened(path) as stream:
        check_bytes(os.fstat(stream.fileno()).st_size)
        content = b"".join(_chunks(stream, unpacked=False))
    with decoding("archive"):
        with _unpacking(io.BytesIO(content)) as stream:
            for _ in _chunks(stream, unpacked=True):
                pass  # Measure first, keeping nothing.
        with _unpacking(io.BytesIO(content)) as stream:
            return stream.read()


def _chunks(stream: Any, *, unpacked: bool) -> Iterator[bytes]:
    size = 0
    while chunk := stream.read(MIB):
        size += len(chunk)
        check_bytes(size, unpacked=unpacked)
        yield chunk


def open_zip(content: bytes) -> zipfile.ZipFile:
    """A zip archive within the limits. `zipfile` never returns more bytes than a member declares."""
    with decoding("zip archive"):
        archive = zipfile.ZipFile(io.BytesIO(content))
    members = archive.infolist()
    check_count(len(members), MAX_VARIABLES, "parts")
    check_bytes(sum(member.file_size for member in members), unpacked=True)
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        # For the other methods `zipfile` unpacks without a bound before it cuts to the declared size.
        raise InputError("this zip archive uses an unusual compression method. Unpack it first.")
    return archive


def decode(content: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, with "\\n" ending its lines, and the name of its encoding."""
    name = encoding or marked_encoding(content)
    try:
        text = content.decode(name or "utf-8")
    except LookupError:
        raise unknown_encoding(name) from None
    except UnicodeError as error:
        if name:
            raise InputError(f"the file is not valid {name} ({error}). Give --encoding.") from None
        text = content.removeprefix(codecs.BOM_UTF8).decode("latin-1").translate(WINDOWS_1252)
        name = "cp1252"
    text = text.lstrip("\ufeff").rstrip("\0\x1a")
    head = text[:SNIFFED_BYTES]
    if len(CONTROL_CHARACTERS.findall(head)) > max(1, MOST_CONTROL_SHARE * len(head)):
        raise InputError(
            "this is not text, xlsx, NPY, NPZ, MAT, Parquet, Feather or safetensors. Save it as one of those."
        )
    return text.replace("\r\n", "\n").replace("\r", "\n"), name or "utf-8"


def unknown_encoding(name: str | None) -> InputError:
    return InputError(f"--encoding {name} is not a text encoding. Try utf-8 or cp1252.")


def marked_encoding(content: bytes) -> str | None:
    """UTF-16 or UTF-32, if the first bytes show one of them."""
    for mark, name in BYTE_ORDER_MARKS.items():
        if content.startswith(mark):
            return name
    # Digits and separators in UTF-16 have a zero in every other byte.
    even, odd = content[:SNIFFED_BYTES:2], content[1:SNIFFED_BYTES:2]
    for name, high, low in (("utf-16-le", odd, even), ("utf-16-be", even, odd)):
        if 2 * high.count(0) > len(high) > 20 * low.count(0):
            return name
    return None
