"""Opens a table of any kind: its size, its column names, and its columns on request."""

import sys
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.arrays import Cells
from hornbeam.data.limits import MAX_SPARSE_CELLS, check_limit, check_table_size
from hornbeam.data.notation import Notation
from hornbeam.data.series import exact_numbers, is_from, may_be_rounded, types_of
from hornbeam.errors import InputError

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_PLAIN_NUMBERS = frozenset(map(np.dtype, "bhilqBHILQfd"))

_OBJECT = np.dtype(object)

_ONE_DIMENSION = (
    "The table must have rows and columns, but has one dimension. Reshape your data: pass [row] "
    "for a single row, or array.reshape(-1, 1) for a single column."
)


class Table(NamedTuple):
    n_rows: int
    n_columns: int
    names: list[str] | None
    # A column by its position, in a form that `read_series` takes.
    column: Callable[[int], Any]
    # The whole table as it stands, if it holds only plain numbers. Copies only where it must.
    # Integers may stay integers, of any size: see `as_cells`.
    numbers: Callable[[], NDArray[Any] | None] = lambda: None
    # Whether the columns have pandas' default labels 0, 1, ..., which count as no names.
    numbered: bool = False
    # How its file wrote numbers and dates, if `read_table` read it.
    notations: Mapping[str, Notation] = MappingProxyType({})


def open_table(X: Any) -> Table:
    if isinstance(X, np.ndarray):
        return _open_array(X)
    if isinstance(X, list | tuple):
        return _open_rows(X)
    if is_from("pandas", "DataFrame", X):
        return _open_pandas(X)
    if is_from("polars", "DataFrame", X):
        return _open_polars(X)
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X):
        n_cells = X.shape[0] * X.shape[-1]
        advice = "Select fewer columns, or pass categories as text rather than one-hot encoded."
        check_limit(n_cells, MAX_SPARSE_CELLS, "The sparse matrix", "cells", advice)
        return _open_array(X.toarray(order="F"))
    if isinstance(X, Mapping):  # After sparse matrices, since one format of them is a dict.
        return _open_rows([X]) if is_one_row(X) else _open_columns(X)
    return _open_other(X)


def is_one_row(X: Mapping[Any, Any]) -> bool:
    """Whether a dict holds cells rather than columns."""
    return all(isinstance(cell, str | bytes) or not hasattr(cell, "__len__") for cell in X.values())


def is_labelled_row(row: Any) -> bool:
    """Whether it is a pandas row that has kept the names of its columns."""
    return is_from("pandas", "Series", row) and row.index.inferred_type == "string"


def _open_array(array: NDArray[Any]) -> Table:
    if array.dtype.names:
        return _open_columns({name: array[name] for name in array.dtype.names})
    if array.ndim == 1:
        raise InputError(_ONE_DIMENSION)
    if array.ndim != 2:
        raise InputError(f"The table must have two dimensions, but has shape {array.shape}.")
    check_table_size(*array.shape)
    if is_from("numpy.ma", "MaskedArray", array):
        return Table(len(array), array.shape[1], None, lambda index: array[:, index])
    array = np.asarray(array)
    return Table(len(array), array.shape[1], None, lambda at: array[:, at], lambda: _plain(array))


def _plain(array: NDArray[Any]) -> NDArray[Any] | None:
    if array.dtype == np.uint64:
        return _unless_rounded(array.astype(np.float64))
    is_plain = array.dtype.kind in "iu" or (array.dtype in FLOATS and array.flags.aligned)
    return array if is_plain else None


def as_cells(numbers: NDArray[Any] | None) -> Cells | None:
    if numbers is None or numbers.dtype.kind == "f":
        return numbers
    return None if may_be_rounded(numbers) else numbers.astype(np.float64)


def _unless_rounded(cells: Cells) -> Cells | None:
    """Cells made from integers, unless some are so large that each column must be checked."""
    return None if may_be_rounded(cells) else cells


def _open_rows(rows: Sequence[Any]) -> Table:
    if not rows:
        return Table(0, 0, None, lambda index: [])
    if is_labelled_row(rows[0]):
        rows = [row.to_dict() if is_labelled_row(row) else row for row in rows]
    if isinstance(rows[0], Mapping):
        if not all(isinstance(row, Mapping) for row in rows):
            raise InputError("Some rows of the table are dicts and some are not.")
        keys = list(dict.fromkeys(chain.from_iterable(rows)))
        names = [str(key) for key in keys]
        return Table(len(rows), len(keys), names, lambda at: [row.get(keys[at]) for row in rows])
    width = _common_width(rows)

    def numbers() -> NDArray[Any] | None:
        cells: list[Any] = []
        deque(map(cells.extend, rows), 0)
        if not (types := types_of(cells)) <= {int, float, np.float64, np.float32, np.int64}:
            return None
        flat = exact_numbers(cells, whole=types <= {int, np.int64})
        return None if flat is None else flat.reshape(len(rows), width)

    if not isinstance(rows[0], list | tuple | np.ndarray):
        rows = [list(row) for row in rows]
    names = list(getattr(rows[0], "_fields", ()))  # Named tuples.
    return Table(len(rows), width, names or None, lambda at: [row[at] for row in rows], numbers)


def _common_width(rows: Sequence[Any]) -> int:
    if any(
        issubclass(kind, str | bytes | Mapping) or not hasattr(kind, "__len__")
        for kind in set(map(type, rows))
    ):
        raise InputError(_ONE_DIMENSION)
    width = len(rows[0])
    if len(set(map(len, rows))) > 1:
        odd = next(index for index, row in enumerate(rows) if len(row) != width)
        raise InputError(
            f"The rows differ in length: row 0 has {width} cells and row {odd} has "
            f"{len(rows[odd])}."
        )
    return width


def _open_columns(table: Mapping[Any, Any]) -> Table:
    names, columns = [str(name) for name in table], list(table.values())
    for name, column in zip(names, columns, strict=True):
        if isinstance(column, str | bytes | Mapping) or not hasattr(column, "__len__"):
            raise InputError(f"Column {name!r} must be a list or an array, as the others are.")
        if len(column) != len(columns[0]):
            raise InputError(
                f"The columns differ in length: {names[0]!r} has {len(columns[0])} cells and "
                f"{name!r} has {len(column)}."
            )
    notations = getattr(table, "notations", {})
    return Table(len(columns[0]), len(names), names, columns.__getitem__, notations=notations)


def _open_pandas(frame: Any) -> Table:
    labels = frame.columns.tolist()
    names = None if labels == list(range(len(labels))) else [str(label) for label in labels]
    repeats = not frame.columns.is_unique

    def column(index: int) -> Any:
        return frame.iloc[:, index] if repeats else frame[labels[index]]

    # Hashing pandas' own types is slow, and one of them is enough to rule out plain numbers.
    dtypes = {held if isinstance(held, np.dtype) else _OBJECT for held in frame.dtypes.tolist()}

    def numbers() -> NDArray[Any] | None:
        if dtypes <= set(FLOATS) or (len(dtypes) == 1 and next(iter(dtypes)).kind == "i"):
            return _plain(frame.to_numpy())
        if all(dtype in _PLAIN_NUMBERS for dtype in dtypes):
            return _unless_rounded(frame.to_numpy(np.float64))
        return None

    return Table(len(frame), len(labels), names, column, numbers, names is None)


def _open_polars(frame: Any) -> Table:
    def numbers() -> NDArray[Any] | None:
        dtypes, polars = set(frame.dtypes), sys.modules["polars"]
        if dtypes <= {polars.Float64, polars.Float32}:
            return _plain(frame.to_numpy())
        if dtypes <= {polars.Float64, polars.Int64, polars.Int32}:
            return _unless_rounded(frame.to_numpy().astype(np.float64, copy=False))
        return None

    return Table(frame.height, frame.width, frame.columns, frame.to_series, numbers)


def _open_other(X: Any) -> Table:
    import narwhals as nw

    if is_from("pyarrow", "RecordBatch", X):
        X = sys.modules["pyarrow"].table(X)
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise InputError("The table is a lazy frame: collect it first.")
    if not isinstance(frame, nw.DataFrame):
        if not hasattr(X, "__array__"):
            raise InputError(
                "The table must be a data frame, an array, a list of rows or a dict of columns, "
                f"not {type(X).__name__}."
            )
        return _open_array(np.asarray(X))
    names = frame.columns
    return Table(len(frame), len(names), names, lambda at: frame.get_column(names[at]).to_native())
