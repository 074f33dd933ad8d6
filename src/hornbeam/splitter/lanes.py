"""Gives each column to a splitter, and prepares its cells for it.

Columns are put in the order of their *lanes*:

1. a bin for each value, scanned in vectors; the fewest values first, since four neighbours are
   scanned to the height of the tallest
2. a bin for each value, scanned as groups
3. buckets, which give way to ranks in a small node, and to a sort where they do not pay
4. sorted, likewise until a node is small
5. sorted throughout
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hornbeam._numba import expects_to_interpret, kernel
from hornbeam.arrays import Cells, Flags, Ints, Longs, Records
from hornbeam.splitter import binning
from hornbeam.splitter.entries import accumulate
from hornbeam.splitter.layout import (
    BLOCK,
    BY_SUBSET,
    BY_THRESHOLD,
    HALF,
    MOST_BINS,
    Bytes,
    Lanes,
    Table,
)
from hornbeam.splitter.presort import sort_columns
from hornbeam.splitter.quantiles import NO_BUCKETS, Buckets, find_buckets
from hornbeam.threads import map_on_threads
from hornbeam.tree.strides import FlatCells, flat_cells

SMALL_ROWS = 192
# A shorter table gains nothing from bins.
LEAST_ROWS_FOR_BINS = 400
# Below this, sorting a whole column is quicker than searching its buckets at every node. More
# than a few classes raise it in proportion.
LEAST_ROWS_FOR_BUCKETS, _FEW_CLASSES = 100_000, 4
# A bin has a field for each class, while a sorted column costs the same for any number.
_MOST_CLASSES, _MOST_CLASSES_IN_RANKS = 256, 12
_ROWS_TO_OVERLAP = 10_000
_IN_VECTORS, _IN_GROUPS, _IN_BUCKETS, _RANKED, _SORTED, _EXCLUDED = range(6)
_N_KEYS = _EXCLUDED + 1 << 8  # A column's key is its way, and in the last byte its height.
_NO_WORDS = binning.new_words(0, 0)
_LANE_BITS = (1 << np.arange(HALF, dtype=np.uint8))[:, None]


class Rules(NamedTuple):
    """What a fit's criterion and settings allow."""

    n_sums: int
    is_additive: bool
    allows_vectors: bool
    allows_buckets: bool


def lay_out(cells: Cells, columns: Records, rules: Rules, n_threads: int) -> Table:
    """Fills in each column's `lane`."""
    flat = flat_cells(cells)
    has_bins = rules.is_additive and rules.n_sums <= _MOST_CLASSES
    # Uncompiled, vectors are slow, and a sorted column needs the fewest.
    if not has_bins or len(cells) < LEAST_ROWS_FOR_BINS or expects_to_interpret(cells.size):
        return _all_sorted(cells, flat, columns, n_threads)
    most = binning.most_values(len(cells), rules.n_sums)
    values = binning.find_values(flat, cells.shape, most, n_threads)
    ways, buckets = np.empty(len(columns), np.int64), NO_BUCKETS
    many = _RANKED if rules.n_sums <= _MOST_CLASSES_IN_RANKS else _SORTED
    _choose_ways(columns, values.n_bins, values.has_missing, rules.allows_vectors, many, ways)
    is_long = len(cells) >= LEAST_ROWS_FOR_BUCKETS * max(1, rules.n_sums / _FEW_CLASSES)
    if rules.allows_buckets and is_long and _RANKED in ways:
        tried = np.flatnonzero(ways == _RANKED)
        buckets, is_suited = find_buckets(cells, tried, n_threads)
        ways[tried[is_suited]], buckets = _IN_BUCKETS, buckets.of(is_suited)
    order, ends = np.empty(len(columns), np.int32), np.zeros(_N_KEYS + 1, np.int32)
    *counts, n_used = _order_lanes(ways, values.n_bins, ends, order, columns)
    lanes, column_of = Lanes(*counts), order[:n_used]
    n_blocks = -(-lanes.binned // BLOCK)
    tallest, first_bin = np.empty(2 * n_blocks, np.int32), np.empty(n_blocks + 1, np.int64)
    _measure_blocks(order[: lanes.binned], values.n_bins, tallest, first_bin)
    to_sort = column_of[lanes.binned :].astype(np.int64)
    # A column is sorted by one thread, so the others can write the bins meanwhile.
    n_sorting = len(to_sort) if len(to_sort) < n_threads and len(cells) > _ROWS_TO_OVERLAP else 0
    jobs: tuple[Callable[[], Any], ...] = (
        partial(sort_columns, cells, n_sorting or n_threads, to_sort),
        partial(
            binning.write_bins,
            flat, values, buckets, order[: lanes.binned], lanes.ranked, n_threads - n_sorting,
        ),
    )  # fmt: skip
    entries, words = map_on_threads(lambda job, _: job(), jobs, 2 if n_sorting else 1)
    return Table(
        columns, column_of, lanes, entries, entries[:0], words, words.view(np.uint8),
        tallest, first_bin, _wide_bins(buckets, lanes), SMALL_ROWS, flat,
    )  # fmt: skip


def _all_sorted(cells: Cells, flat: FlatCells, columns: Records, n_threads: int) -> Table:
    used = np.flatnonzero(~columns["is_excluded"])
    columns["lane"][used] = np.arange(len(used))
    return Table(
        columns, used.astype(np.int32), Lanes(0, 0, 0, 0), sort_columns(cells, n_threads, used),
        np.empty((0, 0), np.uint32), _NO_WORDS, NO_BUCKETS.bin_of,
        np.empty(0, np.int32), np.zeros(1, np.int64), NO_BUCKETS.bin_of, 0, flat,
    )  # fmt: skip


@kernel
def _choose_ways(
    columns: Records, n_bins: Ints, has_missing: Flags, allows_vectors: bool, many: int, ways: Longs
) -> None:
    for index in range(len(columns)):
        column = columns[index]
        is_plain = allows_vectors and column.method == BY_THRESHOLD and not column.direction
        # Two categories can only be parted as a cut would part them.
        is_pair = column.method == BY_SUBSET and n_bins[index] <= 2 and not has_missing[index]
        if column.is_excluded:
            ways[index] = _EXCLUDED
        elif n_bins[index] < 0:
            ways[index] = many if is_plain else _SORTED
        elif is_plain or (allows_vectors and is_pair and not column.chance):
            ways[index] = _IN_VECTORS
        else:
            ways[index] = _IN_GROUPS


@kernel
def _order_lanes(
    ways: Longs, n_bins: Ints, ends: Ints, order: Ints, columns: Records
) -> tuple[int, int, int, int, int]:
    """Counts the columns out by way and then by height. Returns where each way's lanes end."""
    for index in range(len(ways)):
        ends[(ways[index] << 8 | n_bins[index] & MOST_BINS) + 1] += 1
    accumulate(ends)
    found = ends[1 << 8], ends[2 << 8], ends[3 << 8], ends[4 << 8], ends[5 << 8]
    for index in range(len(ways)):
        key = ways[index] << 8 | n_bins[index] & MOST_BINS
        order[ends[key]], columns[index].lane = index, ends[key]
        ends[key] += 1
    return found


@kernel
def _measure_blocks(column_of: Ints, n_bins: Ints, tallest: Ints, first_bin: Longs) -> None:
    first_bin[0] = 0
    for half in range(len(tallest)):
        tallest[half] = 1
        for lane in range(half * HALF, min(half * HALF + HALF, len(column_of))):
            tallest[half] = max(tallest[half], n_bins[column_of[lane]] & MOST_BINS)
    for block in range(len(first_bin) - 1):
        height = max(tallest[2 * block], tallest[2 * block + 1])
        first_bin[block + 1] = first_bin[block] + height + 1


def _wide_bins(buckets: Buckets, lanes: Lanes) -> Bytes:
    if lanes.exact == lanes.binned:
        return NO_BUCKETS.bin_of
    is_wide = np.zeros((-(-lanes.binned // HALF) * HALF, MOST_BINS + 1), np.uint8)
    is_wide[lanes.exact : lanes.binned] = buckets.is_wide | buckets.has_fractions[:, None]
    return np.asarray((is_wide.reshape(-1, HALF, MOST_BINS + 1) * _LANE_BITS).sum(1, np.uint8))
