"""Turns the tables that users have in Python into a `Dataset`.

A table is a NumPy array, a pandas, Polars or Arrow frame, a list of rows (sequences or dicts), a
dict of columns (arrays, lists or `Coded`), or one row as a dict.
"""

import math
import operator
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.arrays import Cells
from hornbeam.data.column_encoder import ColumnEncoder
from hornbeam.data.conventions import Conventions
from hornbeam.data.dataset import Dataset
from hornbeam.data.encoder import CellEncoder, check_distinct
from hornbeam.data.identifiers import flag_identifiers, sample_values
from hornbeam.data.kinds import (
    RawColumn,
    declared_categories,
    describe_column,
    infer_columns,
)
from hornbeam.data.limits import (
    ENCODED_CELL_BYTES,
    SORTED_CELL_BYTES,
    check_memory,
    check_table_size,
)
from hornbeam.data.origin import Origin
from hornbeam.data.series import (
    Coded,
    Series,
    array_has_zone,
    as_coded,
    may_be_rounded,
    read_series,
)
from hornbeam.data.survey import integers_as_cells, survey
from hornbeam.data.tables import Table, open_table
from hornbeam.data.targets import (
    encode_groups,
    encode_target,
    encode_time,
    encode_weights,
    learn_target,
)
from hornbeam.data.values import MICROSECONDS_PER_DAY, in_row, is_missing
from hornbeam.errors import InputError
from hornbeam.tree.schema import Column, Kind, Schema, Target

__all__ = ["CellEncoder", "Coded", "encode_labelled", "encode_training"]


def encode_training(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    categorical_features: Any = None,
    target_name: str | None = None,
    *,
    regression: bool,
    groups: Any = None,
    time: Any = None,
    n_jobs: int | None = 1,
) -> Dataset:
    """Learns the schema from a table and encodes it. A table of floats is not copied."""
    table = open_table(X)
    n_rows, names = table.n_rows, column_names(table)
    check_memory(n_rows, len(names), SORTED_CELL_BYTES)
    declared = declared_categories(categorical_features, names)
    numbers, conventions = None if declared else table.numbers(), None
    described = None if numbers is None else _describe_numbers(numbers, names, n_jobs)
    if described:
        columns, cells, extremes = described
    else:
        origin = Origin(
            Conventions(header=table.names is not None, notations=dict(table.notations))
        )
        columns, cells = _encode_columns(table, names, declared, origin)
        conventions = origin.conventions if origin.conventions.notations else None
        extremes = partial(_extremes, cells)
    target, encoded = learn_target(y, n_rows, target_name, regression=regression)
    columns = flag_identifiers(
        columns,
        n_rows,
        extremes,
        lambda some: [sample_values(cells, encoded, at, n_rows) for at in some],
    )
    target = target if target_name else named_apart(target, names)
    return Dataset(
        Schema(columns, target, named=table.names is not None),
        cells,
        encoded,
        encode_weights(sample_weight, n_rows),
        encode_groups(groups, n_rows),
        encode_time(time, n_rows),
        conventions,
    )


def encode_labelled(
    schema: Schema,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    conventions: Conventions | None = None,
) -> Dataset:
    """Encodes new rows with their target. A label that training never saw is -1."""
    cells = CellEncoder(schema, conventions=conventions).encode(X)
    if not len(cells):
        raise InputError("The table has no rows.")
    target = encode_target(schema.target, y, len(cells), conventions)
    return Dataset(schema, cells, target, encode_weights(sample_weight, len(cells)))


def column_names(table: Table) -> Sequence[str]:
    """Of a table that can be learnt from. Any other is refused."""
    if not table.n_rows:
        raise InputError("The table has no rows.")
    if not table.n_columns:
        raise InputError(
            f"The table has no columns to learn from: 0 feature(s) (shape=({table.n_rows}, 0)) "
            "while a minimum of 1 is required."
        )
    check_table_size(table.n_rows, table.n_columns)
    check_distinct(table.names or [])
    return table.names or _made_up_names(table.n_columns)


def named_apart(target: Target, names: Sequence[str]) -> Target:
    """A file could not hold both the target and a column of its name."""
    while target.name in names:
        target = replace(target, name=f"{target.name}_target")
    return target


def read_raw(table: Table, index: int, name: str, as_categories: bool) -> RawColumn:
    native = table.column(index)
    series = read_series(native, f"Column {name!r}")
    zoned = array_has_zone(native, series)
    return RawColumn(name, as_coded(series) if as_categories else series, in_row, zoned)


def encode_raw(raw: RawColumn, column: Column, origin: Origin, out: NDArray[np.float64]) -> None:
    """Encodes a column for training, which asks more of it than scoring does."""
    # Among the times of training, those with no zone are taken as they are.
    encoder = ColumnEncoder(column if column.zoned is None else replace(column, zoned=None), origin)
    if isinstance(raw.series, Coded) and column.kind in (Kind.CATEGORY, Kind.ORDERED):
        encoder.codes(raw.series).take(raw.series.codes, out=out, mode="wrap")
        return
    out[:] = encoder.encode(raw.series, raw.place)
    if not column.is_coded:
        _check_finite(out, raw)
        if not origin.is_file:
            _check_values_stay_apart(raw.series, out, raw.name)


@lru_cache(maxsize=4)
def _made_up_names(n_columns: int) -> tuple[str, ...]:
    return tuple(f"x{index}" for index in range(n_columns))


@lru_cache(maxsize=4096)
def _number_column(name: str, has_missing: bool, is_whole: bool, is_empty: bool) -> Column:
    return Column(
        name, has_missing=has_missing, is_whole=is_whole and not is_empty, is_empty=is_empty
    )


@lru_cache(maxsize=4)
def _whole_columns(names: tuple[str, ...]) -> tuple[Column, ...]:
    return tuple(Column(name, is_whole=True) for name in names)


def _describe_numbers(
    numbers: NDArray[Any], names: Sequence[str], n_jobs: int | None
) -> tuple[tuple[Column, ...], Cells, Callable[[int], tuple[float, float]]] | None:
    """What `describe_column` says of each, found for the whole array at once; the cells; and the
    extremes of a whole column. None for integers so large that each column must be checked."""
    if numbers.dtype.kind != "f":
        copy = integers_as_cells(numbers, n_jobs)
        if copy is None:
            return None
        return _whole_columns(tuple(names)), copy, partial(_extremes, copy)
    cells, (low, high, fraction, missing) = numbers, survey(numbers, n_jobs)
    for index, name in enumerate(names if max(-min(low), max(high)) == math.inf else ()):
        _check_finite(cells[:, index], RawColumn(name, cells[:, index]))
    is_whole, is_empty = map(operator.not_, fraction), map(operator.gt, low, high)
    columns = tuple(map(_number_column, names, map(bool, missing), is_whole, is_empty))
    return columns, cells, lambda index: (low[index], high[index])


def _extremes(cells: Cells, index: int) -> tuple[float, float]:
    return np.fmin.reduce(cells[:, index]), np.fmax.reduce(cells[:, index])


def _encode_columns(
    table: Table, names: Sequence[str], declared: set[int], origin: Origin
) -> tuple[tuple[Column, ...], Cells]:
    check_memory(table.n_rows, table.n_columns, ENCODED_CELL_BYTES)
    raws = deque(read_raw(table, at, name, at in declared) for at, name in enumerate(names))
    inferred = infer_columns(raws, origin, {names[at]: "categories" for at in declared})
    cells, columns = np.empty((table.n_rows, table.n_columns), order="F"), []
    for name, encoded in zip(names, cells.T, strict=True):
        encode_raw(raws.popleft(), inferred[name], origin, encoded)
        columns.append(describe_column(inferred[name], encoded, origin))
        if columns[-1].kind is Kind.DATE:
            encoded /= MICROSECONDS_PER_DAY
    return tuple(columns), cells


def _check_finite(encoded: NDArray[Any], raw: RawColumn) -> None:
    infinite = np.isinf(encoded)
    if infinite.any():
        raise InputError(
            f"Column {raw.name!r} is infinite {raw.place(int(infinite.argmax()))}. Make the cell "
            "a finite number or missing."
        )


def _check_values_stay_apart(series: Series, encoded: NDArray[Any], name: str) -> None:
    """Rounding keeps the order, so it changes the tree only if it makes two values one."""
    if isinstance(series, Coded):
        fine = any(isinstance(v, Decimal) or getattr(v, "nanosecond", 0) for v in series.categories)
        if not (fine or may_be_rounded(encoded)):
            return
        n_values = sum(not is_missing(value) for value in series.present())
    else:
        kind, size = series.dtype.kind, series.dtype.itemsize
        if kind in "mM" and np.datetime_data(series.dtype)[0] == "ns":
            exact = not (series[~np.isnat(series)].view(np.int64) % 1000).any()
        else:
            exact = size <= 8
        if exact and (kind == "f" or not may_be_rounded(encoded)):
            return
        n_values = len(np.unique(series[~np.isnan(encoded)]))
    if len(np.unique(encoded[~np.isnan(encoded)])) < n_values:
        raise InputError(
            f"Column {name!r} has values too close together to be told apart in 64-bit floats "
            "(or, for times, in microseconds). Round it, subtract an offset, treat it as "
            "categories, or leave it out if it is an identifier."
        )
