"""Going through a file that is too long to hold: once to check it, and again for its rows."""

from __future__ import annotations

import array
import contextlib
from collections.abc import Generator, Iterator
from dataclasses import dataclass

import numpy as np

from mhtl_cvx.data.formats.pieces import Tables
from mhtl_cvx.data.inference import identifiers
from mhtl_cvx.data.inference.column import Column
from mhtl_cvx.data.inference.features import check_numbers, refuse_totals
from mhtl_cvx.data.inference.frame import Frame
from mhtl_cvx.data.inference.missing import lacking_rows
from mhtl_cvx.data.inference.pieces import counterparts, interpret_pieces, joined
from mhtl_cvx.data.inference.selection import Selection
from mhtl_cvx.data.reading import Reading
from mhtl_cvx.errors import InputError


@dataclass(frozen=True)
class LongFile:
    tables: Tables
    reading: Reading

    def first_piece(self) -> Frame:
        with contextlib.closing(self._pieces()) as pieces:
            first = next(pieces, None)
        if first is None:
            raise InputError("the file is empty.")
        return first

    def scan(self, frame: Frame, chosen: Selection, *, drop_missing: bool) -> tuple[Selection, np.ndarray]:
        """Check every row, and give `frame`, the first piece, the lines of them all.

        Its label, its identifier and the columns to encode get all their rows too. The measured columns,
        which are the bulk, do not. Returns `chosen` with the longer columns, and which rows lack a number.
        """
        measured = chosen.measured
        held = [c for c in frame.columns if c.encoded or c is chosen.label or c is frame.identifier]
        parts = []
        lacking = []
        lines = array.array("q")
        total = np.zeros(len(measured))
        count = 0
        for piece in self._pieces():
            columns = counterparts(piece, measured)
            check_numbers(piece, columns, droppable=False)
            gaps = lacking_rows(piece, columns, drop_missing=drop_missing)
            if columns and not gaps.all():
                X = np.column_stack([column.values for column in columns])[~gaps]
                with np.errstate(all="ignore"):
                    total += X.sum(axis=0)
                count += len(X)
                refuse_totals(piece, int(np.flatnonzero(~gaps)[-1]), X[-1], total, count)
            lacking.append(gaps)
            parts.append(counterparts(piece, held))
            lines.extend(piece.lines)
            frame.doubts += piece.doubts
            frame.remarks += [remark for remark in piece.remarks if remark not in frame.remarks]
        longer = {column: joined(column, [part[k] for part in parts]) for k, column in enumerate(held)}
        frame.lines = lines
        frame.columns = [longer.get(column, column) for column in frame.columns]
        if frame.identifier is not None:
            frame.identifier = longer[frame.identifier]
            frame.rows_by_id = identifiers.index_rows(frame, frame.identifier)
        features = [longer.get(column, column) for column in chosen.features]
        label = None if chosen.label is None else longer[chosen.label]
        return chosen._replace(features=features, label=label), np.concatenate(lacking)

    def measurements(self, measured: list[Column], n: int) -> Iterator[tuple[range, list[Column]]]:
        """The rows of each piece, among all `n`, and its part of the `measured` columns."""
        start = 0
        for piece in self._pieces():
            rows = range(start, start + len(piece.lines))
            start = rows.stop
            if start > n:
                break
            columns = counterparts(piece, measured)
            check_numbers(piece, columns, droppable=False)
            yield rows, columns
        if start != n:
            raise InputError("the file changed while it was read. Try again once it is complete.")

    def _pieces(self) -> Generator[Frame, None, None]:
        yield from interpret_pieces(self.tables(), self.reading)
