"""Parquet and Feather files, through pyarrow. Each column has the type that the file declares."""

from __future__ import annotations

import importlib.util
import math
from collections.abc import Collection
from typing import Any

import numpy as np

from mhtl_cvx.data.cells import PADDING, Missing, Stored
from mhtl_cvx.data.formats.opening import decoding
from mhtl_cvx.data.limits import MAX_VALUES, check_bytes, check_count, check_shape
from mhtl_cvx.data.table import Field, Fields, Table
from mhtl_cvx.errors import InputError

BATCH_ROWS = 1024
"""A file is unpacked this many rows at a time, so that one which is too large is noticed early."""

NULL = Missing("null")


def require_pyarrow() -> None:
    if importlib.util.find_spec("pyarrow") is None:
        raise InputError("Parquet and Feather files need pyarrow: pip install pyarrow. Or use CSV or NPY.")


def read_parquet(content: bytes, most_rows: int) -> Table:
    require_pyarrow()
    import pyarrow as pa
    import pyarrow.parquet as pq

    with decoding("Parquet file"):
        file = pq.ParquetFile(pa.BufferReader(content))
        check_bytes(sum(row_group_bytes(file)), unpacked=True)
        check_shape(file.metadata.num_rows, parquet_width(file), most_rows)
        return _whole(
            "Parquet", file.iter_batches(BATCH_ROWS, use_threads=False), file.schema_arrow, most_rows
        )


def read_feather(content: bytes, most_rows: int) -> Table:
    require_pyarrow()
    import pyarrow as pa

    with decoding("Feather file"):
        file = pa.ipc.open_file(pa.BufferReader(content), options=pa.ipc.IpcReadOptions(use_threads=False))
        return _whole("Feather", map(file.get_batch, range(file.num_record_batches)), file.schema, most_rows)


def row_group_bytes(file: Any) -> list[int]:
    """How many bytes each row group of a Parquet file says that it unpacks to."""
    return [file.metadata.row_group(k).total_byte_size for k in range(file.num_row_groups)]


def parquet_width(file: Any) -> int:
    """How many values a row of a Parquet file has, by the longest lists among its first rows.

    The file counts them too, but pyarrow aborts the process if it is asked for a count that is damaged.
    """
    import pyarrow.compute as pc

    nested = [field.name for field in file.schema_arrow if _holds_lists(field.type)]
    width = len(file.schema_arrow)
    first = next(file.iter_batches(BATCH_ROWS, columns=nested, use_threads=False), None) if nested else None
    for column in () if first is None else first.columns:
        width += (pc.max(pc.list_value_length(_plain(column))).as_py() or 1) - 1
    return width


def _whole(kind: str, batches: Any, schema: Any, most_rows: int) -> Table:
    import pyarrow as pa

    held = []
    rows = 0
    size = 0
    for batch in batches:
        batch.validate(full=True)  # Arrow trusts the offsets in a Feather file, and can crash on bad ones.
        rows += batch.num_rows
        size += batch.nbytes
        check_shape(rows, batch.num_columns, most_rows)
        check_bytes(size, unpacked=True)
        held.append(batch)
    return to_table(kind, pa.Table.from_batches(held, schema))


def to_table(kind: str, table: Any) -> Table:
    """The columns of one of pyarrow's tables or batches."""
    import pyarrow as pa

    table = pa.table(table)
    if not table.num_rows or not table.num_columns:
        raise InputError("the table is empty.")
    index = _pandas_index(table.schema)
    fields = [
        _field(name, column.combine_chunks())._replace(role="index" if name in index else "")
        for name, column in zip(table.column_names, table.columns, strict=True)
    ]
    return Table(kind, Fields(fields, range(1, table.num_rows + 1)), "row")


def _pandas_index(schema: Any) -> Collection[str]:
    """The columns in which pandas kept its index. One that only counts the rows is not stored."""
    listed = (schema.pandas_metadata or {}).get("index_columns", [])
    return [name for name in listed if isinstance(name, str)]


def _field(name: str, array: Any) -> Field:
    import pyarrow as pa
    from pyarrow import types

    if getattr(array.type, "extension_name", "") == "arrow.uuid":
        return Field(name, _cells(array.to_pylist()), "text", verbatim=True)
    if _holds_lists(array.type):
        return _lists(name, _plain(array))
    kind = array.type
    if types.is_dictionary(kind):  # A categorical column, even if its categories are numbers.
        names = _cells(array.dictionary.to_pylist())
        cells = [NULL if place is None else names[place] for place in array.indices.to_pylist()]
        return Field(name, cells, "text", verbatim=_is_text(kind.value_type))
    if _is_text(kind):
        return Field(name, _cells(array.to_pylist()), "text", verbatim=True)
    if types.is_boolean(kind):
        return Field(name, _cells(array.to_pylist()), "number")
    if types.is_decimal(kind) or (types.is_integer(kind) and array.null_count):
        # As text they keep every digit, which labels and identifiers need.
        return Field(name, [NULL if x is None else Stored(x) for x in array.to_pylist()], "number")
    if _is_number(kind):
        return Field(name, array.to_numpy(zero_copy_only=False), "number")
    if types.is_null(kind):
        return Field(name, np.full(len(array), math.nan), "number")
    if types.is_temporal(kind) and not types.is_interval(kind):
        if types.is_timestamp(kind):  # Without its zone, which would need a database of zones.
            array = array.cast(pa.timestamp(kind.unit))
        return Field(name, _cells(array.cast(pa.string()).to_pylist()), "date")
    return Field(name, [str(kind)] * len(array), "other")


def _holds_lists(kind: Any) -> bool:
    """Whether the type is a list or a tensor of numbers."""
    from pyarrow import types

    if getattr(kind, "extension_name", "") == "arrow.fixed_shape_tensor":
        kind = kind.storage_type
    is_list = types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)
    return is_list and (_is_number(kind.value_type) or types.is_boolean(kind.value_type))


def _plain(lists: Any) -> Any:
    """A column of tensors as one of lists."""
    return getattr(lists, "storage", lists)


def _is_number(kind: Any) -> bool:
    from pyarrow import types

    return types.is_integer(kind) or types.is_floating(kind)


def _is_text(kind: Any) -> bool:
    from pyarrow import types

    return types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind)


def _cells(values: list[Any]) -> list[str]:
    return [NULL if value is None else str(value).strip(PADDING) for value in values]


def _lists(name: str, array: Any) -> Field:
    import pyarrow.compute as pc

    lengths = pc.list_value_length(array).to_pylist()
    check_count(sum(filter(None, lengths)), MAX_VALUES, "values")
    items = array.flatten().to_numpy(zero_copy_only=False).astype(float)  # Without the lists that are null.
    ends = np.cumsum([length or 0 for length in lengths])
    cells = [NULL if length is None else "[…]" for length in lengths]
    return Field(name, cells, "list", lists=np.split(items, ends[:-1]))
