"""Hands cells to kernels as flat arrays, so that each kernel is compiled once."""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from hornbeam._numba import inlined, viewing
from hornbeam._vectors import part, prefetch
from hornbeam.arrays import Cells, Floats

_NO_DOUBLES, _NO_SINGLES = np.frombuffer(b"", np.float64), np.frombuffer(b"", np.float32)


class FlatCells(NamedTuple):
    """A table's cells in whichever of the arrays has their type. The others are empty."""

    doubles: Floats
    singles: NDArray[np.float32]
    row_step: int
    column_step: int


def flattened(table: NDArray[Any]) -> tuple[NDArray[Any], int, int]:
    """Its memory, read-only, and the steps between rows and columns. Only a reversed or unaligned
    table is copied."""
    flags = table.flags
    if not flags.aligned or min(table.strides) < 0:
        return flattened(table.copy())
    row_step, column_step = table.strides[0] // table.itemsize, table.strides[1] // table.itemsize
    if flags.forc:
        flat = table.ravel("K")
    else:
        length = (len(table) - 1) * row_step + (table.shape[1] - 1) * column_step + 1
        flat = as_strided(table, (length,), (table.itemsize,))
    flat.setflags(write=False)
    return flat, row_step, column_step


def flat_cells(cells: Cells) -> FlatCells:
    flat, row_step, column_step = flattened(cells)
    if flat.itemsize == 8:
        return FlatCells(flat, _NO_SINGLES, row_step, column_step)
    return FlatCells(_NO_DOUBLES, flat, row_step, column_step)


@inlined
def prefetch_cell(cells: FlatCells, row: int, column: int) -> None:
    index = row * cells.row_step + column * cells.column_step
    if len(cells.doubles):
        prefetch(cells.doubles, index)
    else:
        prefetch(cells.singles, index)


@inlined
def cell_at(cells: FlatCells, row: int, column: int) -> float:
    index = np.uint64(row * cells.row_step + column * cells.column_step)
    return np.float64(cells.doubles[index] if len(cells.doubles) else cells.singles[index])


@viewing
def tile_of(cells: FlatCells, first_row: int, n_rows: int, column: int, spare: Floats) -> Floats:
    """Some cells of a column as neighbours, which vectors can work on."""
    start = first_row + column * cells.column_step
    if cells.row_step == 1 and len(cells.doubles):
        return part(cells.doubles, start, start + n_rows)
    for i in range(n_rows):
        spare[i] = cell_at(cells, first_row + i, column)
    return part(spare, 0, n_rows)
