"""Chooses the threshold to store between two neighbouring values."""

import math

import numpy as np

from hornbeam._numba import inlined, kernel
from hornbeam.arrays import Floats, Ints, Records
from hornbeam.data.dataset import Dataset
from hornbeam.splitter.entries import bits_of
from hornbeam.tree.schema import Kind, Schema
from hornbeam.tree.strides import FlatCells, cell_at, prefetch_cell

_DIGITS_PER_BIT, _AHEAD = math.log10(2), 16
_POWERS_OF_TEN = np.array([float(10**digits) for digits in range(23)])
_PLAIN = frozenset((Kind.NUMBER, Kind.CATEGORY))


@inlined
def _rounded(number: float, digits: int) -> float:
    """As `round`, while the power of ten and the digits fit a float."""
    power = _POWERS_OF_TEN[abs(digits)]
    return float(
        np.rint(number * power) / power if digits >= 0 else np.rint(number / power) * power
    )


@inlined
def shortest_threshold(low: float, high: float, is_moderate: bool) -> float:
    """The shortest decimal that is off the midpoint by at most 1% of the gap."""
    middle, half_gap = low / 2 + high / 2, high / 2 - low / 2
    found = middle if low <= middle < high else low
    if half_gap > 0:
        exponent = (bits_of(half_gap) >> 52) - 1023 if is_moderate else math.frexp(half_gap)[1] - 1
        coarsest = -math.floor(exponent * _DIGITS_PER_BIT)
        for finer in range(2, -1, -1):  # All are tried, as no branch could foresee which will do.
            digits = coarsest + finer
            rounded = _rounded(middle, digits) if is_moderate else round(middle, digits)
            is_near = (abs(rounded - middle) <= half_gap / 50) & (low <= rounded) & (rounded < high)
            found = rounded + 0.0 if is_near else found
    return found


@inlined
def _quick_threshold(low: float, high: float) -> float:
    """NaN for `high` stands for missing cells, and for `low` stands for no threshold at all.

    Thresholds that `_rounded` cannot serve are left as -inf.
    """
    if math.isnan(high - low):
        return math.nan if math.isnan(low) else math.inf
    is_moderate = max(1e-18, 1e-12 * abs(low)) < high - low < 1e18
    return shortest_threshold(low, high, True) if is_moderate else -math.inf


@kernel
def _shorten_thresholds(low: Floats, high: Floats, thresholds: Floats) -> None:
    for i in range(len(low)):
        thresholds[i] = _quick_threshold(low[i], high[i])


@kernel
def _shorten_recorded(cells: FlatCells, splits: Records) -> bool:
    """Returns whether it has left any."""
    has_left = False
    for i in range(len(splits)):
        split, later = splits[i], splits[min(i + _AHEAD, len(splits) - 1)]
        prefetch_cell(cells, later.low_row, later.column)
        prefetch_cell(cells, later.high_row, later.column)
        split.threshold = math.nan
        if split.low_row >= 0:
            low = cell_at(cells, split.low_row, split.column)
            split.threshold = _quick_threshold(low, cell_at(cells, split.high_row, split.column))
            has_left |= split.threshold == -math.inf
    return has_left


def fill_thresholds(data: Dataset, cells: FlatCells, midpoints: bool, splits: Records) -> None:
    """Of recorded nodes or competitors; NaN where they have none."""
    has_left = _shorten_recorded(cells, splits)
    if has_left or midpoints or not _PLAIN.issuperset([c.kind for c in data.schema.columns]):
        cuts = np.flatnonzero(splits["low_row"] >= 0)
        columns = splits["column"][cuts]
        low, high = (
            data.cells[splits[row][cuts], columns].astype(np.float64, copy=False)
            for row in ("low_row", "high_row")
        )
        splits["threshold"][cuts] = thresholds_between(data.schema, columns, low, high, midpoints)


# In microseconds, from one to a day.
_ROUND_MOMENTS = (1.0, 1e3, 1e6, 6e7, 3.6e9, 8.64e10)
_ROUND_SECONDS = (1, 5, 15, 30, 60, 300, 900, 1800, 3600, 86400)


def thresholds_between(
    schema: Schema, columns: Ints, low: Floats, high: Floats, midpoints: bool = False
) -> Floats:
    """NaN where `low` is NaN, and infinite where only `high` is: present against missing."""
    thresholds = np.empty(len(low))
    _shorten_thresholds(low, high, thresholds)
    for i in np.flatnonzero(thresholds == -np.inf):
        thresholds[i] = shortest_threshold(float(low[i]), float(high[i]), False)
    if midpoints:
        middle = low / 2 + high / 2
        np.copyto(thresholds, np.where(middle < high, middle, low), where=np.isfinite(thresholds))
    for index, column in enumerate(schema.columns):
        if column.kind in _PLAIN:
            continue
        own = np.flatnonzero((columns == index) & np.isfinite(thresholds))
        middle, gap = (low[own] + high[own]) / 2, high[own] - low[own]
        if column.is_numeric:
            # Clock times are few and far apart, so any round one in the gap will do.
            for seconds in _ROUND_SECONDS:
                rounded = np.ceil(middle / seconds - 0.5) * seconds + 0.0
                is_inside = (low[own] <= rounded) & (rounded < high[own])
                thresholds[own[is_inside]] = rounded[is_inside]
            continue
        thresholds[own] = np.where(middle < high[own], np.floor(middle), low[own])
        for unit in _ROUND_MOMENTS if column.kind is Kind.DATETIME else ():
            rounded = np.round(middle / unit) * unit
            is_near = (abs(rounded - middle) <= gap / 100) & (rounded < high[own])
            thresholds[own[is_near]] = rounded[is_near]
    return thresholds
