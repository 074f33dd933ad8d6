"""Finds in one pass what the schema needs to know of each column of an array of numbers."""

import math
from typing import NamedTuple

import numpy as np

from hornbeam._numba import kernel
from hornbeam.arrays import Cells, Floats
from hornbeam.tree.strides import FlatCells, cell_at, flat_cells

_TILE = 256
_LOW, _HIGH, _HAS_FRACTION, _HAS_MISSING = range(4)


class Survey(NamedTuple):
    """By column. One with no value has its extremes the wrong way round."""

    low: list[float]
    high: list[float]
    has_fraction: list[float]
    has_missing: list[float]


def survey(cells: Cells) -> Survey:
    found = np.zeros((4, cells.shape[1]))
    found[_LOW], found[_HIGH] = math.inf, -math.inf
    _survey(flat_cells(cells), len(cells), found)
    return Survey(*found.tolist())


@kernel
def _survey(cells: FlatCells, n_rows: int, found: Floats) -> None:
    for first in range(0, n_rows, _TILE):
        for column in range(found.shape[1]):
            low, high, fraction, n_missing = found[_LOW, column], found[_HIGH, column], 0.0, 0
            for row in range(first, min(first + _TILE, n_rows)):
                cell = cell_at(cells, row, column)
                low, high = cell if cell < low else low, cell if cell > high else high
                rest = cell - np.floor(cell)
                fraction = rest if rest > fraction else fraction
                n_missing += cell != cell
            found[_LOW, column], found[_HIGH, column] = low, high
            found[_HAS_FRACTION, column] += fraction
            found[_HAS_MISSING, column] += n_missing
