"""Renumbers the bins of a small node, so that its histograms are no longer than its rows are many.

A cell's new bin is its rank among the node's cells. Comparing every pair of rows in vectors finds
that sooner than a sort would. Columns in buckets and most sorted ones get ranks too, so that below
a small node every bin holds one value, and no entries need to be kept in order.
"""

import numpy as np

from hornbeam._numba import inlined, step, unsigned
from hornbeam._vectors import above, filled, larger, load, smaller, store, tiled, where
from hornbeam.arrays import Record
from hornbeam.splitter.entries import entries_of
from hornbeam.splitter.histogram import block_bins
from hornbeam.splitter.layout import (
    BLOCK,
    EXHAUSTED,
    MISSING,
    NEW,
    SHIFT,
    Bytes,
    Rows,
    Scratch,
    Table,
)
from hornbeam.tree.strides import cell_at, prefetch_cell

_VALUES_AT_ONCE, _ROWS_AT_ONCE = 16, 4
_BINS_AT_ONCE = _ROWS_AT_ONCE * BLOCK


@step
def rank_values(table: Table, rows: Rows, node: Record, scratch: Scratch) -> None:
    n, values, ranks = node.end - node.start, scratch.values[0], scratch.ranks
    for lane in range(table.lanes.exact, table.lanes.binned):
        column = table.column_of[unsigned(lane)]
        later = table.column_of[unsigned(min(lane + 2, table.lanes.binned - 1))]
        for i in range(n):
            row = rows.origin[unsigned(node.start + i)]
            values[i] = cell_at(table.cells, row, column)
            prefetch_cell(table.cells, row, later)
        for first in range(0, n, _VALUES_AT_ONCE):
            own, n_below = load(values, first, _VALUES_AT_ONCE), filled(1, _VALUES_AT_ONCE)
            for i in range(n):
                n_below = where(above(own, values[i]), n_below + 1, n_below)
            store(ranks, first, n_below)
        bins = block_bins(lane // BLOCK, node.start, node.end, table)
        for i in range(n):
            bins[unsigned(i * BLOCK + lane % BLOCK)] = ranks[i] * (values[i] == values[i])


@step
def rank_entries(first_lane: int, table: Table, node: Record) -> None:
    for lane in range(first_lane, table.lanes.ranked):
        entries = entries_of(lane, table, node)
        bins, rank = table.bins[unsigned(lane // BLOCK)], 0
        if entries[0] == EXHAUSTED:
            for position in range(node.start, node.end):
                bins[unsigned(position) * BLOCK + lane % BLOCK] = 1
            continue
        for entry in entries:
            rank += entry & NEW
            bins[np.uint64((entry >> SHIFT) * BLOCK + lane % BLOCK)] = (
                0 if entry & MISSING else rank
            )


@inlined
def shorten_bins(block: int, table: Table, node: Record, scratch: Scratch) -> tuple[int, int]:
    """Renumbers a block's bins if that pays. Returns the highest in each of its halves."""
    bins, n = block_bins(block, node.start, node.end, table), node.end - node.start
    highest, tops = load(bins, 0, BLOCK), scratch.bins
    for i in range(1, n):
        highest = larger(highest, load(bins, i * BLOCK, BLOCK))
    store(tops, 0, highest)
    first = max(max(tops[0], tops[1]), max(tops[2], tops[3]))
    second = max(max(tops[4], tops[5]), max(tops[6], tops[7]))
    if max(first, second) <= n + (n * n >> 7):
        return int(first), int(second)
    _rank_bins(block_bins(block, node.start, node.end + _ROWS_AT_ONCE - 1, table), n, scratch.bins)
    return int(min(first, n)), int(min(second, n))


@inlined
def _rank_bins(bins: Bytes, n: int, ranked: Bytes) -> None:
    for first in range(0, n * BLOCK, _BINS_AT_ONCE):
        own = load(bins, first, _BINS_AT_ONCE)
        ranks = own - own + 1
        for i in range(n):
            other = tiled(load(bins, i * BLOCK, BLOCK), _ROWS_AT_ONCE)
            ranks = where(above(own, other), ranks + 1, ranks)
        # Both rise with the value, so the lesser does too. It keeps few values in few bins.
        store(ranked, first, smaller(own, ranks))
    for i in range(n):
        store(bins, i * BLOCK, load(ranked, i * BLOCK, BLOCK))
