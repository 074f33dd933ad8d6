"""Encodes tables from Python for a schema that is already known."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from hornbeam.arrays import Cells
from hornbeam.data.column_encoder import ColumnEncoder
from hornbeam.data.conventions import Conventions
from hornbeam.data.origin import Origin
from hornbeam.data.series import array_has_zone, read_series
from hornbeam.data.tables import FLOATS, Table, as_cells, is_labelled_row, is_one_row, open_table
from hornbeam.data.words import tidy
from hornbeam.data.zones import has_zone
from hornbeam.errors import InputError
from hornbeam.tree.schema import Schema


class CellEncoder:
    """Encodes new tables for one schema, and keeps its lookups from one call to the next.

    With `needed`, other columns must be there but are not read, and their cells mean nothing.
    """

    def __init__(
        self,
        schema: Schema,
        needed: Sequence[int] | None = None,
        conventions: Conventions | None = None,
    ) -> None:
        self._schema, origin = schema, Origin(conventions or Conventions())
        self._tidies_names = bool(origin.conventions.columns)
        self._names = [column.name for column in schema.columns]
        self._empty = [at for at, column in enumerate(schema.columns) if column.is_empty]
        self._encoders = {
            at: ColumnEncoder(schema.columns[at], origin)
            for at in (range(len(self._names)) if needed is None else needed)
            if not schema.columns[at].is_empty
        }
        self._takes_numbers = all(encoder.takes_numbers for encoder in self._encoders.values())

    def encode(self, X: Any) -> Cells:
        if type(X) is np.ndarray:
            fits = X.ndim == 2 and X.shape[1] == len(self._names) and X.dtype in FLOATS
            if fits and self._takes_numbers and X.flags.aligned:
                return X
        elif type(X) is dict or (type(X) is list and len(X) == 1 and type(X[0]) is dict):
            cells = self._encode_row(X if type(X) is dict else X[0])
            if cells is not None:
                return cells
        elif self._schema.named and is_labelled_row(X):
            X = [X]
        return self._encode_table(open_table(X))

    @cached_property
    def _name_set(self) -> frozenset[str]:
        return frozenset(self._names)

    @cached_property
    def _steps(self) -> list[tuple[int, str, ColumnEncoder, bool]]:
        return [(at, self._names[at], own, own.takes_numbers) for at, own in self._encoders.items()]

    def _encode_row(self, row: Mapping[Any, Any]) -> Cells | None:
        """A short cut for one sound row. Anything else goes the long way, which words errors."""
        if not row.keys() >= self._name_set or not (self._encoders or is_one_row(row)):
            return None
        cells = [0.0] * len(self._names)
        for index in self._empty:
            cells[index] = math.nan
        try:
            for index, name, encoder, takes_numbers in self._steps:
                cell = row[name]
                if type(cell) is float and takes_numbers:
                    cells[index] = cell
                    continue
                if type(cell) is not str and hasattr(cell, "__len__"):
                    return None
                if encoder.column.zoned is not None:
                    encoder.check_zone(has_zone(cell))
                cells[index] = encoder.convert(cell)
        except (ValueError, TypeError):
            return None
        return np.array([cells], np.float64)

    def _encode_table(self, table: Table) -> Cells:
        if table.n_rows == table.n_columns == 0:
            return np.empty((0, len(self._names)))
        positions = self.positions(table)
        if self._takes_numbers and positions == range(table.n_columns):
            numbers = as_cells(table.numbers())
            if numbers is not None:
                return numbers
        cells = np.zeros((table.n_rows, len(self._names)), order="F")
        cells[:, self._empty] = np.nan
        for index, encoder in self._encoders.items():
            native = table.column(positions[index])
            series = read_series(native, f"Column {self._names[index]!r}")
            cells[:, index] = encoder.encode(series)
            if encoder.column.zoned is not None and not np.isnan(cells[:, index]).all():
                encoder.check_zone(array_has_zone(native, series))
        return cells

    def positions(self, table: Table) -> Sequence[int]:
        """Where each column of the schema is: by name, unless either side has no names."""
        names, wanted = table.names, self._names
        if names is not None and self._tidies_names:
            names = list(map(tidy, names))
        if table.numbered and self._schema.named and all(map(str.isdigit, wanted)):
            names = [str(index) for index in range(table.n_columns)]
        if names is not None and not self._schema.named and not self._name_set <= set(names):
            wanted = [str(index) for index in range(len(wanted))]
            names = names if set(wanted) <= set(names) else None
        if names is None or names == wanted:
            if table.n_columns != len(wanted):
                raise InputError(
                    f"X has {table.n_columns} features, but Hornbeam is expecting "
                    f"{len(wanted)} features as input: the columns that it was fitted on."
                )
            return range(table.n_columns)
        position = {name: index for index, name in enumerate(names)}
        absent = [name for name in wanted if name not in position]
        if absent:
            more = f" and {len(absent) - 10} more" if len(absent) > 10 else ""
            raise InputError(
                f"The table lacks the column{'s' * (len(absent) > 1)} "
                f"{', '.join(map(repr, absent[:10]))}{more}, which the model was fitted on."
            )
        check_distinct(list(filter(set(wanted).__contains__, names)))
        return [position[name] for name in wanted]


def check_distinct(names: list[str]) -> None:
    if len(set(names)) < len(names):
        name, count = Counter(names).most_common(1)[0]
        raise InputError(f"The table has {count} columns named {name!r}.")
