"""Sorts each column once, into the entries that `hornbeam.kernels.layout` describes."""

import numpy as np

from hornbeam.data.dataset import Cells
from hornbeam.data.strides import flat_block
from hornbeam.kernels.layout import MISSING, NEW, SHIFT, Entries
from hornbeam.kernels.sorting import pack_keys, unpack_keys
from hornbeam.threads import map_on_threads

_CELLS_IN_CACHE = 1 << 16


def sort_columns(cells: Cells, n_threads: int) -> Entries:
    n_rows, n_columns = cells.shape
    entries = np.empty((n_columns, n_rows), np.uint32)
    mask = (1 << (n_rows.bit_length() + SHIFT)) - 1
    # Neighbouring columns of a row-major table share cache lines, so they are read together.
    widest = min(8, n_columns // (2 * n_threads)) if cells.flags.c_contiguous else 1
    widest = max(1, widest, _CELLS_IN_CACHE // n_rows)
    n_blocks = min(n_columns, n_threads * -(-n_columns // (widest * n_threads)))
    width = -(-n_columns // n_blocks)
    scratch = [np.empty((width, n_rows), np.int64) for _ in range(n_threads)]

    def sort_block(first: int, lane: int) -> None:
        block = entries[first : first + width]
        keys = scratch[lane][: len(block)]
        flat, *steps = flat_block(cells, slice(0, n_rows), slice(first, first + width))
        pack_keys(flat.view(np.int64), steps[0], steps[1], mask, keys, block)
        keys.sort()
        for column in range(unpack_keys(keys, mask, block), len(block)):
            block[column] = _sort_close_values(cells[:, first + column])

    map_on_threads(sort_block, range(0, n_columns, width), n_threads)
    return entries


def _sort_close_values(column: Cells) -> Entries:
    """For values that differ only in the last bits, which a packed key has no room for."""
    order = np.argsort(column, kind="stable")
    values = column[order]
    is_missing = np.isnan(values)
    is_new = np.append(True, (values[1:] != values[:-1]) & ~is_missing[:-1])
    return np.asarray(order << SHIFT | is_missing * MISSING | is_new * NEW, np.uint32)
