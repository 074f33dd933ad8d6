"""Chooses the threshold to store between two neighbouring values."""

import numpy as np

from hornbeam.kernels.compiling import Floats, Ints
from hornbeam.kernels.finishing import shorten_thresholds, shortest_threshold
from hornbeam.tree.schema import Kind, Schema

# From a microsecond to a day.
_ROUND_TIMES = (1.0, 1e3, 1e6, 6e7, 3.6e9, 8.64e10)


def thresholds_between(
    schema: Schema, columns: Ints, low: Floats, high: Floats, midpoints: bool = False
) -> Floats:
    """NaN where `low` is NaN, and infinite where only `high` is: present against missing."""
    thresholds = np.empty(len(low))
    if shorten_thresholds(low, high, thresholds):
        exactly = shortest_threshold.py_func  # type: ignore[attr-defined]
        for i in np.flatnonzero(thresholds == -np.inf):
            thresholds[i] = exactly(float(low[i]), float(high[i]))
    if midpoints:
        middle = low / 2 + high / 2
        np.copyto(thresholds, np.where(middle < high, middle, low), where=np.isfinite(thresholds))
    for index, column in enumerate(schema.columns):
        if column.kind is not Kind.NUMBER and column.kind is not Kind.CATEGORY:
            own = np.flatnonzero((columns == index) & np.isfinite(thresholds))
            middle, gap = (low[own] + high[own]) / 2, high[own] - low[own]
            thresholds[own] = np.where(middle < high[own], np.floor(middle), low[own])
            for unit in _ROUND_TIMES if column.kind is Kind.DATETIME else ():
                rounded = np.round(middle / unit) * unit
                is_near = (abs(rounded - middle) <= gap / 100) & (rounded < high[own])
                thresholds[own[is_near]] = rounded[is_near]
    return thresholds
