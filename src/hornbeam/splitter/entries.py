"""Small loops over arrays and entries that many kernels need."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._numba import inlined, unsigned, viewing
from hornbeam._vectors import part
from hornbeam.arrays import Record
from hornbeam.splitter.layout import EXHAUSTED, MISSING, NEW, Entries, Table


@inlined
def copy(source: NDArray[Any], target: NDArray[Any]) -> None:
    """Assigning to a slice takes seconds to compile."""
    for i in range(len(source)):
        target[i] = source[i]


@inlined
def clear(values: NDArray[Any]) -> None:
    for i in range(len(values)):
        values[i] = 0


@inlined
def accumulate(values: NDArray[Any]) -> None:
    total = 0
    for i in range(len(values)):
        total += values[i]
        values[i] = total


@inlined
def bits_of(number: float) -> int:
    return int(np.float64(number).view(np.int64))


@viewing
def entries_of(lane: int, table: Table, node: Record) -> Entries:
    if lane < table.lanes.binned:
        return part(table.late_entries[unsigned(lane - table.lanes.exact)], node.start, node.end)
    return part(table.entries[unsigned(lane - table.lanes.binned)], node.start, node.end)


@inlined
def varies(entries: Entries) -> bool:
    """Whether a column has two values in a node."""
    if entries[0] == EXHAUSTED:
        return False
    if len(entries) > 1 and entries[1] & NEW:
        return True
    for start in range(1, len(entries), 512):
        flags = 0
        chunk = entries[start : start + 512]
        for i in range(len(chunk)):
            flags |= chunk[i]
        if flags & NEW:
            return True
    return False


@inlined
def count_present(entries: Entries) -> int:
    n_present = len(entries)
    while n_present and entries[n_present - 1] & MISSING:
        n_present -= 1
    return n_present


@inlined
def gray_step(subset: int, count: int) -> tuple[int, int, int]:
    """The next subset in Gray-code order, the group that moved, and 1 if it joined, else -1."""
    group = 0
    while not count >> group & 1:
        group += 1
    subset ^= 1 << group
    return subset, group, 2 * (subset >> group & 1) - 1
