"""Finds the leaf that each row of encoded cells reaches."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.dataset import Cells
from hornbeam.data.strides import flat_block
from hornbeam.kernels.walking import BATCH, FLAG_BITS, IS_CODED, MISSING_RIGHT, STEP, walk
from hornbeam.threads import map_on_threads, thread_count
from hornbeam.tree.nodes import Tree
from hornbeam.tree.schema import Schema

_ROWS_PER_CALL = 1 << 14
_plans: WeakKeyDictionary[Tree, tuple[Any, ...]] = WeakKeyDictionary()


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
    plan = _plans.get(tree) or _plans.setdefault(tree, _plan(schema, tree))

    def answers_from(first: int) -> NDArray[Any]:
        leaves = np.empty(min(_ROWS_PER_CALL, n_rows - first), np.int32)
        block = flat_block(cells, slice(first, first + _ROWS_PER_CALL), slice(0, n_columns))
        walk(*plan + block + (np.empty(BATCH, np.int32), leaves))
        return leaves if by_node is None else by_node.take(leaves, axis=0)

    if n_rows <= _ROWS_PER_CALL:
        return answers_from(0)
    like = np.empty(0, np.int32) if by_node is None else by_node
    answers = np.empty((n_rows, *like.shape[1:]), like.dtype)

    def fill(first: int, _lane: int) -> None:
        answers[first : first + _ROWS_PER_CALL] = answers_from(first)

    map_on_threads(fill, range(0, n_rows, _ROWS_PER_CALL), thread_count(n_jobs))
    return answers


def _plan(schema: Schema, tree: Tree) -> tuple[Any, ...]:
    codes = [index << FLAG_BITS | c.is_coded * IS_CODED for index, c in enumerate(schema.columns)]
    steps = np.empty(tree.n_nodes, STEP)
    steps["threshold"] = tree.threshold
    steps["child"] = tree.first_child * ~tree.is_leaf
    steps["column"] = np.array(codes)[tree.column] | (tree.missing_branch == 1) * MISSING_RIGHT
    arrays = (
        tree.missing_branch,
        tree.unseen_branch,
        tree.route_start,
        tree.route_code,
        tree.route_branch,
    )
    # Arrays mapped from a file are read-only, for which the kernel would be compiled again.
    return (steps, *(array if array.flags.carray else array.copy() for array in arrays))
