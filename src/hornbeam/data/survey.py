"""Finds in one pass what the schema needs to know of each column of an array of numbers."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._numba import inlined, kernel
from hornbeam._vectors import part, prefetch
from hornbeam.arrays import Cells, Floats
from hornbeam.data.values import EXACT_INTEGERS
from hornbeam.threads import map_on_threads, thread_count
from hornbeam.tree.strides import flattened

_TILE, _CACHE_LINE, _CELLS_TO_SHARE = 128, 8, 250_000
_LOW, _HIGH, _HAS_FRACTION, _HAS_MISSING = range(4)


class Survey(NamedTuple):
    """By column. The extremes are those of all its cells only if it has no fraction or they are
    infinite. Those of a column with no value are the wrong way round."""

    low: list[float]
    high: list[float]
    has_fraction: list[float]
    has_missing: list[float]


def survey(cells: Cells, n_jobs: int | None) -> Survey:
    flat, n_threads = flattened(cells), _threads_for(cells, n_jobs)
    found = np.zeros((n_threads, 4, cells.shape[1]))
    found[:, _LOW], found[:, _HIGH] = math.inf, -math.inf

    def survey_share(share: int, _thread: int) -> None:
        _survey_floats(*flat, *_share_of(len(cells), share, n_threads), found[share])

    map_on_threads(survey_share, range(n_threads), n_threads)
    for other in range(1, n_threads):
        np.minimum(found[0, _LOW], found[other, _LOW], out=found[0, _LOW])
        np.maximum(found[0, _HIGH:], found[other, _HIGH:], out=found[0, _HIGH:])
    return Survey(*found[0].tolist())


def integers_as_cells(integers: NDArray[Any], n_jobs: int | None) -> Cells | None:
    """A copy in order of column, or None if some are so large that floats might round them."""
    flat = flattened(integers.astype(np.int64, copy=False))
    copy, n_threads = np.empty(integers.shape[::-1]), _threads_for(integers, n_jobs)

    def copy_share(share: int, _thread: int) -> bool:
        return _copy_integers(*flat, *_share_of(len(integers), share, n_threads), copy)

    return copy.T if all(map_on_threads(copy_share, range(n_threads), n_threads)) else None


def _threads_for(numbers: NDArray[Any], n_jobs: int | None) -> int:
    return min(thread_count(n_jobs), 1 + numbers.size // _CELLS_TO_SHARE, len(numbers))


def _share_of(n_rows: int, share: int, n_shares: int) -> tuple[int, int]:
    return n_rows * share // n_shares, n_rows * (share + 1) // n_shares


@kernel
def _copy_integers(
    numbers: NDArray[np.int64], row_step: int, column_step: int, start: int, end: int, copy: Floats
) -> bool:
    n_large = 0
    for first in range(start, end, _TILE):
        for column in range(len(copy)):
            tile = part(copy[column], first, min(first + _TILE, end))
            offset = first * row_step + column * column_step
            # Each column fetches its share of the next tile.
            for i in range(0, _TILE if column_step == 1 else 0, _CACHE_LINE):
                prefetch(numbers, (first + _TILE) * row_step + column * _TILE + i)
            for i in range(len(tile)):
                tile[i] = numbers[np.uint64(offset + i * row_step)]
            for i in range(len(tile)):
                n_large += abs(tile[i]) >= EXACT_INTEGERS
    return n_large == 0


@kernel
def _survey_floats(
    numbers: Cells, row_step: int, column_step: int, start: int, end: int, found: Floats
) -> None:
    n_columns = found.shape[1]
    for first in range(start, end, _TILE):
        n = min(_TILE, end - first)
        is_finite = False
        if column_step == 1 and row_step == n_columns:
            is_finite = _is_finite(part(numbers, first * row_step, (first + n) * row_step))
        for column in range(n_columns):
            offset = first * row_step + column * column_step
            if found[_HAS_FRACTION, column] and (
                is_finite or (row_step == 1 and _is_finite(part(numbers, offset, offset + n)))
            ):
                continue
            low, high, fraction, n_missing = found[_LOW, column], found[_HIGH, column], 0.0, 0
            for i in range(n):
                cell = np.float64(numbers[np.uint64(offset + i * row_step)])
                low, high = cell if cell < low else low, cell if cell > high else high
                rest = cell - np.floor(cell)
                fraction = rest if rest > fraction else fraction
                n_missing += cell != cell
            found[_LOW, column], found[_HIGH, column] = low, high
            found[_HAS_FRACTION, column] += fraction
            found[_HAS_MISSING, column] += n_missing


@inlined
def _is_finite(numbers: Cells) -> bool:
    n_finite = 0
    for i in range(len(numbers)):
        n_finite += abs(numbers[i]) < math.inf
    return n_finite == len(numbers)
