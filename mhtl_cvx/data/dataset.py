"""Labelled data once they are read, and the record of how."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from mhtl_cvx.data.pairs import PairList
from mhtl_cvx.data.preprocessing import NOTES_KEY, FileLayout, Preprocessing
from mhtl_cvx.data.reading import base_name
from mhtl_cvx.data.triplets import TripletList


@dataclass(frozen=True, eq=False)
class Dataset:
    """`X` (n × d floats) and `y` (n labels), ready for `from_rules`, and how they came from the file."""

    name: str
    X: np.ndarray
    y: np.ndarray
    """It is None with `no_label`."""
    preprocessing: Preprocessing
    format: str
    label: str
    """Where the labels are, and why they were taken from there."""
    dropped_columns: tuple[str, ...] = ()
    dropped_rows: tuple[int, ...] = ()
    """The lines of the file, from 1, that lacked a value."""
    remarks: tuple[str, ...] = ()
    subsample: dict[str, Any] | None = None
    """The `seed`, how many rows it was drawn `from`, and the lines of the file that are its `rows`."""
    pairs: PairList | None = None
    triplets: TripletList | None = None
    ids: np.ndarray | None = None
    """With `id_column`, the identifier of each row: integers if all are written as such, or else text."""
    id_name: str = "id"

    @property
    def feature_names(self) -> tuple[str, ...]:
        """A name for each column of `X`."""
        steps = self.preprocessing
        if steps.components is not None:
            return tuple(f"PC{k + 1}" for k in range(len(steps.components)))
        return steps.encoded_names

    def notes(self) -> dict[str, Any]:
        """What was done to the data, for `Solution.save(path, notes=)`."""
        record: dict[str, Any] = {
            "data": base_name(self.name),
            "format": self.format,
            "label": self.label,
            "dropped_columns": list(self.dropped_columns),
            "dropped_rows": list(self.dropped_rows),
            "remarks": list(self.remarks),
            "subsample": self.subsample,
            "layout": {key: getattr(self.preprocessing.layout, key) for key in FileLayout._fields[:3]},
        }
        for key, listed in (("pairs", self.pairs), ("triplets", self.triplets)):
            if listed is not None:
                record[key] = {"file": base_name(listed.name), "counted_from": listed.counted_from}
        return {NOTES_KEY: {**record, **self.preprocessing.to_json()}}
