"""Sends rows down a tree."""

import numpy as np

from hornbeam.kernels.compiling import Floats, Ints, Longs, inlined, kernel, unsigned
from hornbeam.kernels.layout import Records

# All that a split on a number needs, in 16 bytes. `child` is 0 at a leaf.
STEP = np.dtype([("threshold", "f8"), ("child", "u4"), ("column", "u4")], align=True)
# Flags in the low bits of a step's column.
MISSING_RIGHT, IS_CODED, FLAG_BITS = 1, 2, 2
BATCH = 128
# In cells.
_NARROW, _CACHE_LINE = 48, 8


@inlined
def routed_branch(
    node: int, code: float, starts: Longs, codes: Ints, branches: Ints, unseen_branch: Ints
) -> int:
    """Looks a category up among a node's routes."""
    low, length = starts[node], starts[node + 1] - starts[node]
    while length > 1:
        half = length >> 1
        low += half * (codes[low + half] <= code)
        length -= half
    return int(branches[low] if length > 0 and codes[low] == code else unseen_branch[node])


@kernel
def walk(
    steps: Records,
    missing_branch: Ints,
    unseen_branch: Ints,
    route_start: Longs,
    route_code: Ints,
    route_branch: Ints,
    cells: Floats,
    row_step: int,
    column_step: int,
    moving: Ints,
    leaves: Ints,
) -> float:
    """A batch of rows takes one step each in turn, so that their waits for memory overlap.

    Narrow rows are first read in order, which brings them into cache faster than the walk's
    scattered reads would. The result means nothing, but keeps those reads from being dropped.
    """
    read_ahead = 0.0
    for first in range(0, len(leaves), BATCH):
        reached = leaves[first : first + BATCH]
        for i in range(len(reached)):
            reached[i], moving[i] = 0, i
        if column_step == 1 and row_step <= _NARROW:
            for i in range(0, len(reached) * row_step, _CACHE_LINE):
                read_ahead += cells[np.uint64(first * row_step + i)]
        n_moving = len(reached) if steps[0].child else 0
        while n_moving:
            n_kept = 0
            for i in range(n_moving):
                row = unsigned(moving[i])
                node = unsigned(reached[row])
                split = steps[node]
                offset = (first + row) * row_step + (split.column >> FLAG_BITS) * column_step
                cell = cells[np.uint64(offset)]
                branch = (cell > split.threshold) | ((cell != cell) & split.column & MISSING_RIGHT)
                if split.column & IS_CODED:
                    if cell != cell:
                        branch = missing_branch[node]
                    elif cell < 0 or split.threshold != split.threshold:
                        branch = routed_branch(
                            node, cell, route_start, route_code, route_branch, unseen_branch
                        )
                child = unsigned(split.child + branch)
                reached[row] = child
                moving[unsigned(n_kept)] = row
                n_kept += steps[child].child != 0
            n_moving = n_kept
    return read_ahead
