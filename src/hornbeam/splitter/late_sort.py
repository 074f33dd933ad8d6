"""Sorts the columns in buckets after all, in a subtree where the buckets do not pay.

They do not where the gains are no more than noise, or where the rows have come to crowd into a few.
A node inherits the *debt* of its ancestors: how much longer a row has taken than it would have in
sorted columns. Once that nears the price of a sort, the node pays it.
"""

import math

from hornbeam._numba import inlined, step, unsigned
from hornbeam._vectors import part
from hornbeam.arrays import Record
from hornbeam.splitter.entries import entries_of
from hornbeam.splitter.layout import MISSING, NEW, SHIFT, Parameters, Rows, Scratch, State, Table
from hornbeam.splitter.sorting import sort_by_distribution
from hornbeam.tree.strides import cell_at

# In about nanoseconds: for a row of an open bucket, for finding those among a node's rows, and what
# a cell costs more in a sorted column.
_TO_OPEN, _TO_FIND, _TO_KEEP_SORTED = 18.0, 0.7, 2.0
MOST_DEBT_PER_COLUMN = 10.0
_LEAST_LEVELS_LEFT = 4


@inlined
def has_buckets(table: Table, node: Record) -> bool:
    return bool(not node.is_small and table.lanes.exact < node.n_binned)


@inlined
def add_debt(table: Table, state: State) -> None:
    node, n = state.summary[0], state.summary[0].end - state.summary[0].start
    for lane in range(table.lanes.exact, table.lanes.binned):
        n_opened = state.splits[table.column_of[lane]].n_opened
        node.debt += _TO_OPEN * n_opened / n + _TO_FIND * (n_opened > 0) - _TO_KEEP_SORTED
    node.debt = max(node.debt, 0.0)


@inlined
def is_worth_sorting(table: Table, params: Parameters, node: Record) -> bool:
    has_room = params.max_depth - node.depth >= _LEAST_LEVELS_LEFT
    most = MOST_DEBT_PER_COLUMN * (table.lanes.binned - table.lanes.exact)
    return bool(node.debt > most and has_room and node.end - node.start > 2 * table.small_rows)


@step
def sort_lane(lane: int, table: Table, rows: Rows, node: Record, scratch: Scratch) -> None:
    entries, cells, listed = entries_of(lane, table, node), scratch.values[0], scratch.listed
    column, start, n_present, end = table.column_of[lane], node.start, 0, len(entries)
    for i in range(len(entries)):
        cells[i] = cell_at(table.cells, rows.origin[unsigned(start + i)], column)
    for i in range(len(entries)):
        if math.isnan(cells[i]):
            end -= 1
            entries[end] = (start + i) << SHIFT | MISSING
        else:
            cells[unsigned(n_present)], listed[unsigned(n_present)] = cells[i], start + i
            n_present += 1
    if n_present < len(entries):
        entries[n_present] |= NEW
    if n_present:
        sort_by_distribution(part(cells, 0, n_present), scratch.order)
    before = math.nan
    for i in range(n_present):
        index = unsigned(scratch.order[0, i])
        entries[i], before = listed[index] << SHIFT | (cells[index] != before) * NEW, cells[index]
