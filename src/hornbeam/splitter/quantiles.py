"""Cuts columns of many values into buckets of about equal rows, judging by a sample.

A cell's bucket is looked up by its *tick* on an even scale, so no cell is searched for or sorted.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._numba import inlined, unsigned
from hornbeam.arrays import Cells, Flags, Floats, Ints, Longs
from hornbeam.splitter.layout import MOST_BINS, Bytes
from hornbeam.threads import map_on_threads

_N_TICKS = _SAMPLE = 4096
_COLUMNS_AT_ONCE = 12
_SPREAD = np.sort(np.arange(_SAMPLE) * (math.sqrt(5) - 1) / 2 % 1)
# Outliers would stretch the scale.
_TRIMMED = 1 / 1000
# A column that crowds more of its values into one tick is quicker to sort.
_MOST_IN_A_TICK = 0.02


class Buckets(NamedTuple):
    """A row for each column."""

    start: Floats
    ticks_per_unit: Floats
    bin_of: Bytes  # by tick
    is_wide: Flags  # by bin: whether it can hold several values, if there are no fractions
    has_fractions: Flags  # as far as is known: `write_bins` looks at every cell

    def of(self, columns: Flags) -> "Buckets":
        return Buckets._make(array[columns] for array in self)


NO_BUCKETS = Buckets(
    np.empty(0), np.empty(0), np.empty((0, 0), np.uint8), np.empty((0, 0), bool), np.empty(0, bool)
)


@inlined
def tick_of(cell: float, start: float, ticks_per_unit: float) -> int:
    """It never falls as the cell rises. A missing cell's is 0."""
    tick = (cell - start) * ticks_per_unit + 1.0
    tick = tick if tick > 0 else 0.0
    return unsigned(np.int32(tick if tick < _N_TICKS - 1 else _N_TICKS - 1))


@inlined
def look_up_buckets(cells: Floats, buckets: Buckets, index: int, bins: Ints) -> None:
    """For some cells of the column in a row of `buckets`."""
    start, per_unit, n_fractions = buckets.start[index], buckets.ticks_per_unit[index], 0
    for i in range(len(bins)):
        bins[i] = tick_of(cells[i], start, per_unit)
        n_fractions += cells[i] > np.floor(cells[i])
    bin_of = buckets.bin_of[index]
    for i in range(len(bins)):
        bins[i] = bin_of[unsigned(bins[i])]
    for i in range(len(bins)):
        bins[i] = bins[i] if cells[i] == cells[i] else 0
    if n_fractions and not buckets.has_fractions[index]:
        buckets.has_fractions[index] = True


def find_buckets(cells: Cells, columns: Longs, n_threads: int) -> tuple[Buckets, Flags]:
    """Also says which of the columns the buckets suit."""
    sample = cells[(_SPREAD * len(cells)).astype(np.intp)].T
    shares = np.array_split(columns, -(-len(columns) // _COLUMNS_AT_ONCE))
    parts = map_on_threads(lambda own, _: _buckets_of(sample[own]), shares, n_threads)
    *arrays, is_suited = map(np.concatenate, zip(*parts, strict=True))
    return Buckets(*arrays), is_suited


def _buckets_of(sample: Cells) -> tuple[NDArray[Any], ...]:
    sample = sample.astype(np.float64, order="C")
    sample.sort()
    is_present, each = ~np.isnan(sample), np.arange(len(sample))
    n_present = np.maximum(np.count_nonzero(is_present, axis=1), 1)
    trimmed = (n_present * _TRIMMED).astype(np.intp)
    with np.errstate(all="ignore"):
        start, end = sample[each, trimmed], sample[each, n_present - 1 - trimmed]
        is_whole = ~(sample > np.floor(sample)).any(axis=1)
        has_tick_per_value = is_whole & (end - start < _N_TICKS - 2) & (abs(start) < 2**52)
        per_unit = np.where(has_tick_per_value, 1.0, (_N_TICKS - 3) / (end - start))
        ticks = np.fmin(np.fmax((sample - start[:, None]) * per_unit[:, None] + 1, 0), _N_TICKS - 1)
    places = (ticks.astype(np.intp) + each[:, None] * _N_TICKS)[is_present]
    shares = np.bincount(places, None, sample.size).reshape(-1, _N_TICKS) / n_present[:, None]
    is_suited = has_tick_per_value | (shares.max(axis=1) <= _MOST_IN_A_TICK)
    n_used = min(int(ticks.max()) + 2, _N_TICKS)  # Few, if each value has a tick.
    bin_of = np.pad(_bins_of_ticks(shares[:, :n_used]), ((0, 0), (0, _N_TICKS - n_used)), "edge")
    n_ticks = np.bincount((bin_of + each[:, None] * 256).ravel(), None, 256 * len(sample))
    is_wide = n_ticks.reshape(-1, 256) > 1
    is_wide[each, bin_of[:, 0]] = is_wide[each, bin_of[:, -1]] = True
    return start, per_unit, bin_of, is_wide, ~has_tick_per_value, is_suited & (per_unit > 0)


def _bins_of_ticks(shares: Floats) -> Bytes:
    below = (shares.cumsum(axis=1) - shares / 2).astype(np.float32).clip(0, 1)
    # Buckets narrow towards the ends, where a few rows can gain most.
    gaps = np.diff(0.6 * below + 0.8 / math.pi * np.arcsin(np.sqrt(below))).clip(0)
    # A common value needs only one bin, which leaves more for the others.
    room, scale = MOST_BINS - 1, np.full(len(shares), MOST_BINS - 1, np.float32)
    for _ in range(4):
        is_short = gaps * scale[:, None] < 1
        free = room - np.count_nonzero(~is_short, axis=1)
        np.maximum(scale, free / (np.einsum("ij,ij->i", gaps, is_short) + 1e-6), out=scale)
    passed = np.minimum(gaps * scale[:, None], 1).cumsum(axis=1, dtype=float)
    bin_of = np.ones(shares.shape, np.uint8)
    bin_of[:, 1:] += np.minimum(passed, room).astype(np.uint8)
    return bin_of
