"""Turns columns into bins of one byte, in order of value. Bin 0 holds the missing cells.

A column of few values gets a bin for each, and they are found by hashing, unless they are whole
numbers that lie close together. A column of many may be cut into *buckets* at the quantiles of a
sample: see `quantiles.py`. Neither is sorted.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._numba import kernel, scratch_space, unsigned
from hornbeam._vectors import part
from hornbeam.arrays import Flags, Floats, Ints, Longs
from hornbeam.splitter.entries import bits_of
from hornbeam.splitter.layout import BLOCK, MOST_BINS, ONE_IN_EACH_LANE, Bytes
from hornbeam.splitter.quantiles import Buckets, look_up_buckets
from hornbeam.splitter.sorting import merge_sort
from hornbeam.threads import map_on_threads
from hornbeam.tree.strides import FlatCells, cell_at, tile_of

# Each bin costs a step for each class, which a sorted column does not.
_MOST_SUMS_IN_A_COLUMN, _ROWS_PER_SUM = 3072, 4
_SLOT_BITS, _TILE, _CELLS_PER_CALL = 11, 256, 1 << 21
# Whole numbers within so short a range each get a bin, though some may not occur.
_FEW = 16
_COLUMNS_PER_CALL, _CELLS_TO_SHARE = 64, 250_000


class Values(NamedTuple):
    """The distinct values of each column, each with a number of one byte."""

    numbers: Bytes  # [column, row]
    bin_of: Bytes  # [column, number]
    n_bins: Ints  # by column, without the missing cells' bin; -1 if there are too many values
    has_missing: Flags
    is_done: Flags
    offset: Ints  # what turns each number into its bin, or -1 if only `bin_of` can


@scratch_space
class _HashTables(NamedTuple):
    """One for each column. Number 0 marks an empty slot, and its value is one that no cell has."""

    slots: Bytes  # numbers
    known: Floats  # values, by number
    order: Ints


def most_values(n_rows: int, n_sums: int) -> int:
    """Up to so many values, counting a column is quicker than sorting it, and takes less memory."""
    return min(MOST_BINS, min(_MOST_SUMS_IN_A_COLUMN, n_rows // _ROWS_PER_SUM) // max(2, n_sums))


def find_values(cells: FlatCells, shape: tuple[int, ...], most: int, n_threads: int) -> Values:
    n_rows, n_columns = shape
    values = Values(
        np.empty((n_columns, n_rows), np.uint8),
        np.empty((n_columns, MOST_BINS + 1), np.uint8),
        np.zeros(n_columns, np.int32),
        np.zeros(n_columns, np.bool_),
        np.zeros(n_columns, np.bool_),
        np.empty(n_columns, np.int32),
    )
    n_threads = min(n_threads, 1 + n_rows * n_columns // _CELLS_TO_SHARE)
    width = min(_COLUMNS_PER_CALL, -(-n_columns // n_threads))

    def number_some(first: int, _thread: int) -> None:
        own = Values._make(array[first : first + width] for array in values)
        ranges = np.empty((width, 2), np.int32)
        if _number_whole_columns(cells, first, most, np.empty(_TILE), ranges, own):
            return
        slots = np.zeros((len(own.n_bins), 1 << _SLOT_BITS), np.uint8)
        tables = _HashTables(slots, np.empty(own.bin_of.shape), np.empty((2, MOST_BINS), np.int32))
        for start in range(0, n_rows, _CELLS_PER_CALL // width):
            end = min(start + _CELLS_PER_CALL // width, n_rows)
            _number_values(cells, first, start, end, most, tables, own)

    map_on_threads(number_some, range(0, n_columns, width), n_threads)
    return values


@kernel
def _number_whole_columns(
    cells: FlatCells, first_column: int, most: int, spare: Floats, ranges: Ints, values: Values
) -> bool:
    """Numbers cells by their last byte, where that tells them apart. Returns whether it did all."""
    n_rows, is_done = values.numbers.shape[1], values.is_done
    for column in range(len(is_done)):
        is_done[column], values.offset[column] = True, -1
        ranges[column, 0], ranges[column, 1] = 1 << 30, -1 << 30
    for first in range(0, n_rows, _TILE):
        for column in range(len(is_done)):
            if not is_done[column]:
                continue
            tile = tile_of(cells, first, min(_TILE, n_rows - first), first_column + column, spare)
            numbers = part(values.numbers[column], first, n_rows)
            low, high, n_whole = ranges[column, 0], ranges[column, 1], 0
            for i in range(len(tile)):
                whole = np.int32(tile[i] if abs(tile[i]) < 1e9 else 0.0)
                numbers[i], low, high = whole & 255, min(low, whole), max(high, whole)
                n_whole += whole == tile[i]
            ranges[column, 0], ranges[column, 1] = low, high
            is_done[column] = n_whole == len(tile) and int(high) - int(low) <= 255
    n_done = 0
    for column in range(len(is_done)):
        if not is_done[column]:
            continue
        bin_of, n_bins, low, high = values.bin_of[column], 0, ranges[column, 0], ranges[column, 1]
        is_short = high - low < min(most, _FEW)
        for number in range(len(bin_of)):
            bin_of[number] = is_short
        for number in part(values.numbers[column], 0, 0 if is_short else n_rows):
            bin_of[number] = 1
        for number in range(low, high + 1):
            n_bins += bin_of[number & 255]
            bin_of[number & 255] = n_bins & 255
        values.n_bins[column], n_done = n_bins if n_bins <= most else -1, n_done + 1
        values.offset[column] = 1 - low & 255 if n_bins == high - low + 1 else -1
    return n_done == len(is_done)


@kernel
def _number_values(
    cells: FlatCells, first_column: int, start: int, end: int, most: int,
    tables: _HashTables, values: Values,
) -> None:  # fmt: skip
    (slots, known, order), (numbers, bin_of, counts, has_missing, is_done, _) = tables, values
    for first in range(start, end, _TILE):
        for column in range(len(counts)):
            table, own, count = slots[column], known[column], counts[column]
            tile, own[0] = part(numbers[column], first, min(first + _TILE, end)), math.inf
            for i in range(len(tile) if count >= 0 and not is_done[column] else 0):
                cell = cell_at(cells, first + i, first_column + column)
                mixed = np.float64(cell).view(np.uint64) * np.uint64(0x2545F4914F6CDD1D)
                slot = unsigned(mixed >> np.uint64(64 - _SLOT_BITS))
                number = table[slot]
                if bits_of(own[number]) != bits_of(cell):
                    while number and bits_of(own[number]) != bits_of(cell):
                        slot = unsigned(slot + 1 & (1 << _SLOT_BITS) - 1)
                        number = table[slot]
                    if math.isnan(cell):
                        has_missing[column] = True
                    elif not number:
                        count = count + 1 if count < most else -1
                        if count < 0:
                            break
                        table[slot], own[count] = count, cell
                        number = table[slot]
                tile[i] = number
            counts[column] = count
    for column in range(len(counts) if end == numbers.shape[1] else 0):
        if is_done[column]:
            continue
        own, n_bins, last = known[column, 1:], 0, math.nan
        bin_of[column, 0] = 0
        merge_sort(own, max(counts[column], 0), 0.0, order)
        for number in part(order[0], 0, max(counts[column], 0)):
            n_bins += own[number] != last  # The two zeros differ in bits, but share a bin.
            bin_of[column, number + 1], last = n_bins, own[number]
        counts[column] = min(counts[column], n_bins)


def write_bins(
    cells: FlatCells, values: Values, buckets: Buckets, columns: Ints, n_lanes: int, n_threads: int
) -> NDArray[np.int64]:
    """The words of these columns. The further lanes hold bin 1.

    Those with too many values take the rows of `buckets` in turn.
    """
    n_rows = values.numbers.shape[1]
    words = new_words(-(-n_lanes // BLOCK), n_rows)
    n_threads = min(n_threads, 1 + n_rows * len(columns) // (2 * _CELLS_TO_SHARE))
    length = min(-(-n_rows // n_threads), _TILE + _CELLS_PER_CALL // max(1, len(columns)))

    def write(start: int, _thread: int) -> None:
        end = min(start + length, n_rows)
        spare, found = np.empty(_TILE), np.empty(_TILE, np.int32)
        _write_bins(cells, start, end, columns, values, buckets, spare, found, words)

    map_on_threads(write, range(0, n_rows, length), n_threads)
    return words


def new_words(n_blocks: int, n_rows: int) -> NDArray[np.int64]:
    """With room for a vector to be read past the last row."""
    return np.empty((n_blocks, n_rows + 3), np.int64)


@kernel
def _write_bins(
    cells: FlatCells, start: int, end: int, columns: Ints, values: Values, buckets: Buckets,
    spare: Floats, found: Ints, words: Longs,
) -> None:  # fmt: skip
    for first in range(start, end, _TILE):
        bins, n_bucketed = part(found, 0, min(_TILE, end - first)), 0
        for block in range(len(words)):
            own = part(words[block], first, first + len(bins))
            for i in range(len(own)):
                own[i] = ONE_IN_EACH_LANE
            for lane in range(block * BLOCK, min(block * BLOCK + BLOCK, len(columns))):
                column, shift = columns[lane], lane % BLOCK * 8
                numbers, offset = part(values.numbers[column], first, end), values.offset[column]
                if values.n_bins[column] < 0:
                    tile = tile_of(cells, first, len(bins), column, spare)
                    look_up_buckets(tile, buckets, n_bucketed, bins)
                    n_bucketed += 1
                elif offset >= 0:
                    for i in range(len(bins)):
                        bins[i] = numbers[i] + offset & 255
                else:
                    bin_of = values.bin_of[column]
                    for i in range(len(bins)):
                        bins[i] = bin_of[numbers[i]]
                for i in range(len(own)):
                    own[i] ^= (bins[i] ^ 1) << shift


@kernel
def select_words(words: Longs, rows: Ints, selected: Longs) -> None:
    for block in range(len(words)):
        for i in range(len(rows)):
            selected[block, i] = words[block, unsigned(rows[i])]
