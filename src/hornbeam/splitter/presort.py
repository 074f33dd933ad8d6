"""The two passes around NumPy's sort that turn columns into entries.

A key holds the leading bits of a cell above its entry, so that one sort of plain integers orders a
column. The cell's remaining bits are kept aside, and settle the few neighbours that they leave in
doubt. The order is therefore exact.
"""

import numpy as np

from hornbeam._numba import kernel, step, unsigned
from hornbeam.arrays import Cells, Longs
from hornbeam.splitter.layout import MISSING, NEW, SHIFT, Entries
from hornbeam.splitter.radix import sort_rows
from hornbeam.threads import map_on_threads
from hornbeam.tree.strides import flattened

_MAGNITUDE = 0x7FFFFFFFFFFFFFFF
_INFINITY = 0x7FF0000000000000


@kernel
def pack_keys(
    bits: Longs, row_step: int, starts: Longs, mask: int, keys: Longs, remainders: Entries
) -> None:
    """`bits` holds the float64 cells as integers, and `starts` each column's place in it."""
    n_columns, n_rows = keys.shape
    # Tiles keep both the cells and the keys in cache, whichever way the table is laid out.
    for first in range(0, n_rows, 512):
        for column in range(n_columns):
            tile, rest = keys[column, first : first + 512], remainders[column, first : first + 512]
            offset = first * row_step + starts[column]
            for i in range(len(tile)):
                cell = bits[np.uint64(offset + i * row_step)]
                magnitude = cell & _MAGNITUDE
                is_missing = magnitude > _INFINITY
                ordered = _MAGNITUDE if is_missing else (-magnitude if cell < 0 else magnitude)
                tile[i] = (ordered & ~mask) | (first + i) << SHIFT | is_missing * MISSING
                rest[i] = 0 if is_missing else ordered & mask


@step
def _settle_neighbours(keys: Longs, mask: int, rest: Entries) -> bool:
    """Orders keys that share their leading bits, and marks those that differ in the rest."""
    allowed_moves = 4 * len(keys)
    for i in range(1, len(keys)):
        key, before, place = keys[i], keys[i - 1], i
        # Others look at row 0, which spares a branch that ties would make unpredictable.
        kept = mask * ((key ^ before) & ~mask == 0)
        own = rest[unsigned((key & kept) >> SHIFT)]
        if own == rest[unsigned((before & kept) >> SHIFT)]:
            continue
        while place and not (key ^ keys[place - 1]) & ~mask:
            other = rest[unsigned((keys[place - 1] & mask) >> SHIFT)]
            if other <= own:
                key |= (other < own) * NEW
                break
            keys[place] = keys[place - 1]
            place -= 1
        keys[place] = key
        if place < i:
            keys[place + 1] |= NEW
            allowed_moves -= i - place
            if allowed_moves < 0:
                return False
    return True


@kernel
def unpack_keys(keys: Longs, mask: int, entries: Entries) -> int:
    """Turns sorted keys into entries, which hold the remainders on the way in.

    Gives up on a column whose remainders leave it far from sorted. Returns how many it finished.
    """
    for column in range(len(keys)):
        listed, rest = keys[column], entries[column]
        remainders = 0
        for i in range(len(rest)):
            remainders |= rest[i]
        if remainders and not _settle_neighbours(listed, mask, rest):
            return column
        rest[0] = listed[0] & mask | NEW
        for i in range(1, len(listed)):
            rest[i] = listed[i] & mask | ((listed[i] ^ listed[i - 1]) & ~mask != 0) * NEW
    return len(keys)


_CELLS_IN_CACHE, _CELLS_TO_SHARE = 1 << 16, 20_000


def sort_columns(cells: Cells, n_threads: int, columns: Longs | None = None) -> Entries:
    """A row of entries for each of some columns, or of all."""
    columns = np.arange(cells.shape[1]) if columns is None else columns
    n_rows, n_columns = len(cells), len(columns)
    entries = np.empty((n_columns, n_rows), np.uint32)
    if not n_columns:
        return entries
    n_threads = min(n_threads, 1 + entries.size // _CELLS_TO_SHARE)
    mask = (1 << (n_rows.bit_length() + SHIFT)) - 1
    # Neighbouring columns of a row-major table share cache lines, so they are read together.
    widest = min(8, n_columns // (2 * n_threads)) if cells.flags.c_contiguous else 1
    widest = max(1, widest, _CELLS_IN_CACHE // n_rows)
    n_blocks = min(n_columns, n_threads * -(-n_columns // (widest * n_threads)))
    width = -(-n_columns // n_blocks)
    scratch = [np.empty((width, n_rows), np.int64) for _ in range(n_threads)]

    def sort_block(first: int, thread: int) -> None:
        block, own = entries[first : first + width], columns[first : first + width]
        keys = scratch[thread][: len(block)]
        low, high = own.min(), own.max()
        flat, row_step, column_step = flattened(np.asarray(cells[:, low : high + 1], np.float64))
        pack_keys(flat.view(np.int64), row_step, (own - low) * column_step, mask, keys, block)
        sort_rows(keys)
        for index in range(unpack_keys(keys, mask, block), len(block)):
            block[index] = _sort_close_values(cells[:, own[index]])

    map_on_threads(sort_block, range(0, n_columns, width), n_threads)
    return entries


def _sort_close_values(column: Cells) -> Entries:
    """For values that differ only in the last bits, which a packed key has no room for."""
    order = np.argsort(column, kind="stable")
    values = column[order]
    is_missing = np.isnan(values)
    is_new = np.append(True, (values[1:] != values[:-1]) & ~is_missing[:-1])
    return np.asarray(order << SHIFT | is_missing * MISSING | is_new * NEW, np.uint32)
