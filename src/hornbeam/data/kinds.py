"""Tells what kind of column a training column is."""

from collections.abc import Iterable, Sequence
from numbers import Complex, Integral, Real
from typing import Any

import numpy as np

from hornbeam.data.limits import MAX_CATEGORIES, check_limit
from hornbeam.data.series import Coded, Objects, Series, as_coded
from hornbeam.data.values import (
    BOOLEANS,
    MOMENTS,
    NUMBERS,
    as_category,
    in_order,
    is_missing,
)
from hornbeam.errors import InputError
from hornbeam.tree.schema import Column, Kind


def describe_column(name: str, series: Series, as_categories: bool) -> Column:
    """All of a column's entry in the schema but `has_missing`."""
    if isinstance(series, Coded) or as_categories:
        return _describe_coded(name, as_coded(series), as_categories)
    if series.dtype.kind == "b":
        return Column(name, Kind.BOOLEAN, (False, True))
    if series.dtype.kind == "M":
        midnights = (series.astype("M8[D]") == series) | np.isnat(series)
        return Column(name, Kind.DATE if midnights.all() else Kind.DATETIME)
    return Column(name)


def _describe_coded(name: str, coded: Coded, as_categories: bool) -> Column:
    ordered = coded.ordered and not as_categories
    values = list(coded.categories) if ordered else coded.present()
    check_limit(len(values), MAX_CATEGORIES, f"Column {name!r}", "distinct values")
    if set(map(type, values)) != {str}:
        values = [value for value in values if not is_missing(value)]
        types = set(map(type, values))
        if any(issubclass(kind, Complex) and not issubclass(kind, Real) for kind in types):
            raise InputError(f"Column {name!r} holds complex numbers. Complex data not supported.")
        if types and not ordered and all(issubclass(kind, BOOLEANS) for kind in types):
            return Column(name, Kind.BOOLEAN, (False, True))
        if isinstance(coded, Objects) and not as_categories:
            if not any(isinstance(value, str) and value.strip() for value in values):
                types.discard(str)  # Spreadsheets leave blank text in empty cells.
            if all(issubclass(kind, NUMBERS) for kind in types):
                return Column(name)
            if all(issubclass(kind, MOMENTS) for kind in types):
                return Column(name, Kind.DATETIME)  # Until its cells prove to be midnights.
        values = [as_category(value) for value in values]
    if ordered:
        return Column(name, Kind.ORDERED, tuple(dict.fromkeys(values)))
    return Column(name, Kind.CATEGORY, in_order(dict.fromkeys(values)))


def declared_categories(declared: Any, names: Sequence[str]) -> set[int]:
    """The positions of the columns that `categorical_features` picks out."""
    if declared is None or (isinstance(declared, str) and declared == "from_dtype"):
        return set()
    if isinstance(declared, str) and declared == "all":
        return set(range(len(names)))
    if isinstance(declared, str) or not isinstance(declared, Iterable):
        raise InputError(
            'categorical_features must be "all", or a list of column names, of positions or of '
            f"one boolean per column, not {declared!r}."
        )
    entries = list(declared)
    if entries and all(isinstance(entry, BOOLEANS) for entry in entries):
        if len(entries) != len(names):
            raise InputError(
                f"categorical_features has {len(entries)} booleans for {len(names)} columns."
            )
        return {index for index, chosen in enumerate(entries) if chosen}
    return set(find_columns(entries, names, "categorical_features"))


def find_columns(wanted: Iterable[Any], names: Sequence[str], parameter: str) -> list[int]:
    """The positions of columns that a parameter gives by name or by position."""
    position = {name: index for index, name in enumerate(names)}
    found = []
    for entry in wanted:
        if isinstance(entry, str) and entry in position:
            found.append(position[entry])
        elif isinstance(entry, Integral) and position.get(str(entry), entry) != entry:
            raise InputError(
                f"{parameter} lists {entry}, which may be a position or the column of that name. "
                f"Give names as text, such as '{entry}'."
            )
        elif isinstance(entry, Integral) and 0 <= int(entry) < len(names):
            found.append(int(entry))
        else:
            raise InputError(f"{parameter} lists {entry!r}, which is not a column of the table.")
    return found
