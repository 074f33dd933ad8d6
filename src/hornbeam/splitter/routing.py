"""Finds the branch of each row, and the rows beside a cut, for a split of a column with bins."""

from hornbeam._numba import inlined, unsigned
from hornbeam._vectors import part
from hornbeam.arrays import Ints, Longs, Record
from hornbeam.splitter.layout import BLOCK, MOST_BINS, Groups, Rows, Table
from hornbeam.tree.strides import cell_at

_TILE = 64


@inlined
def _words_of(lane: int, table: Table, node: Record) -> tuple[Longs, int]:
    """And how far to shift them for this lane's bins: Numba's processors are little-endian."""
    return part(table.words[unsigned(lane // BLOCK)], node.start, node.end), 8 * (lane % BLOCK)


@inlined
def name_rows(lane: int, split: Record, table: Table, rows: Rows, node: Record) -> None:
    """Fills in those of the rows beside the cut that the scan has not named."""
    (words, shift), cut = _words_of(lane, table, node), split.bin
    # Each is the least of how far a bin lies from the cut, with the row's place in the low bits.
    low = high = 1 << 40
    for first in range(0, len(words) if min(split.low_row, split.high_row) < 0 else 0, _TILE):
        for i in range(first, min(first + _TILE, len(words))):
            own = words[unsigned(i)] >> shift
            low = min(low, (cut - own & MOST_BINS) << 32 | i)
            high = min(high, (own - cut - 1 & MOST_BINS) << 32 | i)
        if max(low, high) >> 32 == 0:
            break
    if split.low_row < 0:
        split.low_row = rows.origin[unsigned(node.start + (low & 0xFFFFFFFF))]
    if split.high_row < 0:
        split.high_row = rows.origin[unsigned(node.start + (high & 0xFFFFFFFF))]


@inlined
def send_bins(lane: int, split: Record, table: Table, rows: Rows, node: Record) -> int:
    """Gives each of the node's rows its branch, and counts those that go right."""
    (words, shift), branches = _words_of(lane, table, node), part(rows.branch, node.start, node.end)
    cut, n_right = split.bin, 0
    turn = 0 if split.missing_left else 1  # Less one, the missing cells' bin is the highest.
    for i in range(len(words)):
        branches[i] = (words[i] >> shift) - turn & MOST_BINS > cut - turn
        n_right += branches[i]
    if split.is_inside:
        column = table.column_of[lane]
        low = cell_at(table.cells, split.low_row, column)
        for i in range(len(words)):
            if words[i] >> shift & MOST_BINS == cut:
                branches[i] = cell_at(table.cells, rows.origin[node.start + i], column) > low
                n_right += branches[i]
    return n_right


@inlined
def send_groups(
    lane: int, branch_of_group: Ints, table: Table, rows: Rows, node: Record,
    by_bin: Ints, groups: Groups,
) -> None:  # fmt: skip
    """Gives each of the node's rows its group's branch, and each group a row as its example."""
    (words, shift), branches = _words_of(lane, table, node), part(rows.branch, node.start, node.end)
    branch_of, row_of, origin = by_bin[0], by_bin[1], part(rows.origin, node.start, node.end)
    for group in range(len(branch_of_group)):
        branch_of[unsigned(groups.example[group])] = branch_of_group[group]
    for i in range(len(words)):
        own = unsigned(words[i] >> shift & MOST_BINS)
        branches[i], row_of[own] = branch_of[own], origin[i]
    row_of[0] = -1
    for group in range(len(branch_of_group)):
        groups.example[group] = row_of[unsigned(groups.example[group])]
