"""Finds the numbers or dates in a column of text, as `pandas.read_csv` leaves many."""

import re
from typing import Any

import numpy as np

from hornbeam.data.series import Coded, Series
from hornbeam.data.values import MOMENTS, NUMBERS, as_microseconds, as_number, in_row, is_missing
from hornbeam.errors import InputError
from hornbeam.tree.schema import Kind

# So few values do well as categories, whatever they spell.
_FEW = 10
_MOST_STRAYS = 3
# Digits with a leading zero, or too many for a float, are a code.
_NUMBER = re.compile(r"[-+]?((0|[1-9][0-9]{0,14})(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


def spelt_kind(name: str, native: Any, series: Series) -> Kind | None:
    """NUMBER or DATETIME if a column of text spells such values, and nobody chose text for it."""
    if not isinstance(series, Coded) or len(series.categories) <= _FEW or _is_declared(native):
        return None
    values = series.present()
    if any(isinstance(value, str) for value in values):
        for kind in Kind.NUMBER, Kind.DATETIME:
            if _spells(name, series, values, kind):
                return kind
    return None


def _is_declared(native: Any) -> bool:
    held = str(getattr(native, "dtype", getattr(native, "type", ""))).lower()
    return isinstance(native, Coded) or held.startswith(("categor", "enum", "dictionary"))


def _spells(name: str, series: Coded, values: list[Any], kind: Kind) -> bool:
    fitting: list[Any] = []
    strays: list[Any] = []
    for value in values:
        if is_missing(value) or (isinstance(value, str) and value.strip() in ("", "nan")):
            continue
        if _fits(value, kind):
            fitting.append(value)
        elif len(strays) == _MOST_STRAYS or str(value).strip().isdigit():
            return False
        else:
            strays.append(value)
    if len(fitting) <= _FEW:
        return False
    if strays:
        row = np.argmax(series.codes == list(series.categories).index(strays[0]))
        raise InputError(
            f"Column {name!r} holds {'numbers' if kind is Kind.NUMBER else 'dates'}, but "
            f"{strays[0]!r} {in_row(row)}. Make such cells missing, as pandas.read_csv does with "
            f"na_values={strays!r}, or list the column in categorical_features."
        )
    if kind is not Kind.NUMBER:
        return "nan" not in values
    # Whole numbers with no blank among them were made text on purpose, as postcodes are.
    has_blank = any(isinstance(value, str) and not value.strip() for value in values)
    return has_blank or any(as_number(value) % 1 for value in fitting)


def _fits(value: Any, kind: Kind) -> bool:
    if not isinstance(value, str):
        return issubclass(type(value), NUMBERS if kind is Kind.NUMBER else MOMENTS)
    if kind is Kind.NUMBER:
        return bool(_NUMBER.fullmatch(value.strip()))
    try:
        return bool(_DATE.match(value.strip())) and not is_missing(as_microseconds(value))
    except ValueError:
        return False
