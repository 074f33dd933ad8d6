"""Finds the leaf that each row of encoded cells reaches."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from hornbeam._numba import inlined, kernel, unsigned
from hornbeam.arrays import Cells, Floats, Ints, Longs
from hornbeam.threads import map_on_threads, thread_count
from hornbeam.tree.nodes import Tree
from hornbeam.tree.schema import Schema
from hornbeam.tree.strides import flattened

# All that a split on a number needs, in 16 bytes. A leaf is its own child, and no cell exceeds its
# threshold. A split on codes has NaN, so that one test finds it or a missing cell.
_NODE = np.dtype([("threshold", "f8"), ("child", "u4"), ("column", "u4")], align=True)
_BATCH, _ROWS_PER_CALL = 128, 1 << 14
# The levels that a batch descends before the rows that have arrived are dropped from it.
_LEVELS_AT_ONCE = 5
# In cells.
_NARROW, _CACHE_LINE = 48, 8
# Branches tie when their weights differ by no more than this share of their node's.
_TIE = 1e-9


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


@inlined
def _branch_without_number(node: int, cell: float, splits: tuple[Any, ...]) -> int:
    _, threshold, missing_branch, unseen_branch, starts, codes, branches = splits
    if cell != cell:
        return int(missing_branch[node])
    if cell >= 0 and threshold[node] == threshold[node]:  # A known value of an ordered column.
        return int(cell > threshold[node])
    return routed_branch(node, cell, starts, codes, branches, unseen_branch)


@kernel
def _walk(
    splits: tuple[Any, ...],
    cells: Cells,
    row_step: int,
    column_step: int,
    batch: NDArray[np.uint32],
    leaves: Ints,
) -> float:
    """A batch of rows descends a level at a time, so that their waits for memory overlap.

    Narrow rows are first read in order, which brings them into cache faster than the walk's
    scattered reads would. The result means nothing, but keeps those reads from being dropped.
    """
    nodes, rows, reached, read_ahead = splits[0], batch[0], batch[1], 0.0
    for first in range(0, len(leaves), _BATCH):
        n_moving = min(_BATCH, len(leaves) - first)
        for i in range(n_moving):
            rows[i], reached[i] = first + i, 0
        if column_step == 1 and row_step <= _NARROW:
            for i in range(0, (n_moving - 1) * row_step, _CACHE_LINE):
                read_ahead += cells[np.uint64(first * row_step + i)]
        while n_moving:
            for _ in range(_LEVELS_AT_ONCE):
                for i in range(n_moving):
                    split = nodes[reached[i]]
                    cell = cells[np.uint64(rows[i] * row_step + split.column * column_step)]
                    branch = int(cell > split.threshold)
                    if (cell != cell) | (split.threshold != split.threshold):
                        branch = _branch_without_number(reached[i], cell, splits)
                    reached[i] = split.child + branch
            n_kept = 0
            for i in range(n_moving):
                row, node = rows[i], reached[i]
                leaves[row] = node
                rows[unsigned(n_kept)], reached[unsigned(n_kept)] = row, node
                n_kept += nodes[node].child != node
            n_moving = n_kept
    return read_ahead


_splits: WeakKeyDictionary[Tree, tuple[Any, ...]] = WeakKeyDictionary()


def find_leaves(
    schema: Schema, tree: Tree, cells: Cells, n_jobs: int | None = None
) -> NDArray[np.int32]:
    return look_up(schema, tree, cells, None, n_jobs)


def look_up(
    schema: Schema, tree: Tree, cells: Cells, by_node: NDArray[Any] | None, n_jobs: int | None
) -> NDArray[Any]:
    """For each row, its leaf's entry in `by_node`, or without that the leaf itself."""
    n_rows, n_columns = cells.shape
    if n_columns != len(schema.columns):  # The kernel checks no bounds.
        raise ValueError(f"{n_columns} columns of cells for a schema of {len(schema.columns)}")
    splits = _splits.get(tree) or _splits.setdefault(tree, _splits_of(schema, tree))
    dtype = np.float32 if cells.dtype == np.float32 else np.float64

    def leaves_from(first: int) -> Ints:
        leaves = np.empty(min(_ROWS_PER_CALL, n_rows - first), np.int32)
        block = flattened(np.asarray(cells[first : first + _ROWS_PER_CALL], dtype))
        _walk(splits, *block, np.empty((2, _BATCH), np.uint32), leaves)
        return leaves

    if n_rows <= _ROWS_PER_CALL:
        return leaves_from(0) if by_node is None else by_node.take(leaves_from(0), axis=0)
    like = np.empty(0, np.int32) if by_node is None else by_node
    answers = np.empty((n_rows, *like.shape[1:]), like.dtype)

    def fill(first: int, _thread: int) -> None:
        some = answers[first : first + _ROWS_PER_CALL]
        if by_node is None:
            some[:] = leaves_from(first)
        else:  # The default mode would write to a buffer first.
            by_node.take(leaves_from(first), axis=0, out=some, mode="clip")

    map_on_threads(fill, range(0, n_rows, _ROWS_PER_CALL), thread_count(n_jobs))
    return answers


def _splits_of(schema: Schema, tree: Tree) -> tuple[Any, ...]:
    """A plain tuple, whose type Numba reads much faster than a named one's."""
    is_coded = np.array([column.is_coded for column in schema.columns])[tree.column]
    nodes = np.empty(tree.n_nodes, _NODE)
    nodes["threshold"] = np.where(tree.is_leaf, np.inf, np.where(is_coded, np.nan, tree.threshold))
    nodes["child"] = np.where(tree.is_leaf, np.arange(tree.n_nodes), tree.first_child)
    nodes["column"] = np.maximum(tree.column, 0)
    arrays = (
        tree.threshold,
        tree.missing_branch * ~tree.is_leaf,
        tree.unseen_branch,
        tree.route_start,
        tree.route_code,
        tree.route_branch,
    )
    # Arrays mapped from a file are read-only, for which the kernel would be compiled again.
    return (nodes, *(array if array.flags.carray else array.copy() for array in arrays))


@kernel
def _find_heaviest_branches(n_children: Ints, weight: Floats, heaviest: Ints) -> None:
    first, last = 1, len(weight) - 1
    for node in range(len(n_children)):
        # Leaves and pairs, which alternate unpredictably, take the same path.
        left, right = unsigned(min(first, last)), unsigned(min(first + 1, last))
        best = int((n_children[node] > 1) & (weight[right] >= weight[left] - _TIE * weight[node]))
        for branch in range(2, n_children[node]):
            if weight[first + branch] >= weight[first + best] - _TIE * weight[node]:
                best = branch
        heaviest[node] = best
        first += n_children[node]


def heaviest_branches(n_children: Ints, weight: Floats) -> Ints:
    heaviest = np.empty(len(weight), np.int32)
    _find_heaviest_branches(n_children, weight, heaviest)
    return heaviest
