"""Finds in one pass what the schema needs to know of each column of an array of numbers."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._numba import inlined, kernel
from hornbeam._vectors import filled, first_of, larger, load, part, smaller, turned
from hornbeam.arrays import Cells, Floats
from hornbeam.threads import map_on_threads, thread_count
from hornbeam.tree.strides import flattened

_LANES, _TILE, _CELLS_PER_THREAD = 4, 128, 200_000
_LOW, _HIGH, _HAS_FRACTION, _HAS_MISSING = range(4)


class Survey(NamedTuple):
    """By column. The extremes are those of all its cells only if it has no fraction or they are
    infinite. Those of a column with no value are the wrong way round."""

    low: list[float]
    high: list[float]
    has_fraction: list[float]
    has_missing: list[float]


def survey(numbers: NDArray[Any], n_jobs: int | None) -> tuple[Cells, Survey]:
    """Also returns the numbers as cells, for which integers are copied."""
    (n_rows, n_columns), is_float = numbers.shape, numbers.dtype.kind == "f"
    flat = flattened(numbers if is_float else numbers.astype(np.int64, copy=False))
    copy = np.empty((n_columns, 0 if is_float else n_rows))
    n_threads = min(thread_count(n_jobs), 1 + numbers.size // (2 * _CELLS_PER_THREAD), n_rows)
    found = np.zeros((n_threads, 4, n_columns))
    found[:, _LOW], found[:, _HIGH] = math.inf, -math.inf

    def survey_share(share: int, _thread: int) -> None:
        start, end = n_rows * share // n_threads, n_rows * (share + 1) // n_threads
        (_survey_floats if is_float else _survey_integers)(*flat, start, end, found[share], copy)

    map_on_threads(survey_share, range(n_threads), n_threads)
    for other in found[1:]:
        np.minimum(found[0, _LOW], other[_LOW], out=found[0, _LOW])
        np.maximum(found[0, _HIGH:], other[_HIGH:], out=found[0, _HIGH:])
    return numbers if is_float else copy.T, Survey(*found[0].tolist())


@kernel
def _survey_integers(
    numbers: NDArray[np.int64], row_step: int, column_step: int, start: int, end: int,
    found: Floats, copy: Floats,
) -> None:  # fmt: skip
    for first in range(start, end, _TILE):
        for column in range(len(copy)):
            tile = part(copy[column], first, min(first + _TILE, end))
            offset = first * row_step + column * column_step
            for i in range(len(tile)):
                tile[i] = numbers[np.uint64(offset + i * row_step)]
            low = high = filled(tile[0], _LANES)
            for i in range(0, len(tile) - _LANES + 1, _LANES):
                low, high = smaller(low, load(tile, i, _LANES)), larger(high, load(tile, i, _LANES))
            for cell in part(tile, len(tile) - len(tile) % _LANES, len(tile)):
                low, high = smaller(low, cell), larger(high, cell)
            low, high = smaller(low, turned(low, 2)), larger(high, turned(high, 2))
            low, high = smaller(low, turned(low, 1)), larger(high, turned(high, 1))
            found[_LOW, column] = min(found[_LOW, column], first_of(low))
            found[_HIGH, column] = max(found[_HIGH, column], first_of(high))


@kernel
def _survey_floats(
    numbers: Cells, row_step: int, column_step: int, start: int, end: int,
    found: Floats, _copy: Floats,
) -> None:  # fmt: skip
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
