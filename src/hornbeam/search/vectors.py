"""Vectors of 32 floats, so that one pass over a column serves 32 sets of rows.

Sets are named by the bits of a 32-bit word, one to a lane. A table is a C-ordered float64 array of
N_LANES columns, and each of its rows is a vector.
"""

from hornbeam import _vectors
from hornbeam._numba import inlined
from hornbeam.arrays import Floats

N_LANES = 32
Lanes = _vectors.Vector
_load, _store = _vectors.load, _vectors.store


@inlined
def load(table: Floats, row: int) -> Lanes:
    return _load(table, row * N_LANES, N_LANES)


@inlined
def store(table: Floats, row: int, value: Lanes) -> None:
    _store(table, row * N_LANES, value)
