"""The columns that a search ranges over.

A column of many categories has too many subsets to try. It is replaced by a number that puts them
in one order, and the subsets that the greedy tree chose join the table as columns of 0 and 1.
"""

from typing import NamedTuple

import numpy as np

from hornbeam.data.dataset import Dataset
from hornbeam.data.sorting import sort_columns
from hornbeam.grow.workspace import Workspace
from hornbeam.kernels.compiling import Flags, Floats, Longs
from hornbeam.kernels.groups import MAX_EXHAUSTIVE
from hornbeam.kernels.layout import BY_SUBSET, Entries
from hornbeam.kernels.search.layout import MAX_CATEGORIES
from hornbeam.tree.nodes import Tree

# Where many categories could win by chance, those with fewer rows than either are pooled.
_RARE_ROWS, _RARE_SHARE = 20, 0.005
_GREEDY_SUBSETS = 7


class Columns(NamedTuple):
    values: Floats  # [column, position]
    entries: Entries
    by_subset: Flags
    source: Longs  # the column of the table


def make_columns(
    table: Dataset, space: Workspace, greedy: Tree, target: Floats, weight: Floats
) -> Columns:
    """`target` and `weight` are by position."""
    is_category = space.columns["method"] == BY_SUBSET
    n_categories = is_category * [len(column.categories) for column in table.schema.columns]
    is_many = n_categories > MAX_CATEGORIES
    borrowed = np.flatnonzero(is_many[greedy.column] & ~greedy.is_leaf)[:_GREEDY_SUBSETS]
    source: Longs = np.concatenate((np.arange(len(is_many)), greedy.column[borrowed]))
    values = np.ascontiguousarray(table.cells.T[source[:, None], space.rows.origin], np.float64)
    for cells, node in zip(values[len(is_many) :], borrowed, strict=True):
        branch_of = np.full(n_categories[greedy.column[node]], greedy.unseen_branch[node])
        np.put(branch_of, *greedy.routes(node))
        is_present = ~np.isnan(cells)
        cells[is_present] = branch_of[cells[is_present].astype(np.int64)]
    n_classes = len(table.schema.target.classes or ())
    for index in np.flatnonzero(is_many):
        is_guarded = n_categories[index] > MAX_EXHAUSTIVE and space.columns["chance"][index] > 0
        _order_categories(values[index], target, weight, n_classes, is_guarded)
    entries = space.entries
    if is_many.any():
        entries = entries[source]
        entries[is_many[source]] = sort_columns(values[is_many[source]].T, 1)
    return Columns(values, entries, (is_category & ~is_many)[source], source)


def _order_categories(
    cells: Floats, target: Floats, weight: Floats, n_classes: int, is_guarded: bool
) -> None:
    """Replaces each category by its mean target or, with over two classes, by the place of its
    class shares along their first principal component."""
    present = np.flatnonzero(~np.isnan(cells))
    if not len(present):
        return
    codes, target, weight = cells[present].astype(np.int64), target[present], weight[present]
    if is_guarded:
        codes[np.bincount(codes)[codes] < max(_RARE_ROWS, _RARE_SHARE * len(cells))] = -1
    _, group = np.unique(codes, return_inverse=True)
    totals = np.bincount(group, weight)
    if n_classes <= 2:
        key = np.bincount(group, weight * target) / totals
    else:
        pairs = group * n_classes + target.astype(np.int64)
        sums = np.bincount(pairs, weight, len(totals) * n_classes).reshape(-1, n_classes)
        spread = sums / totals[:, None] - sums.sum(axis=0) / totals.sum()
        axis = np.linalg.svd(spread * np.sqrt(totals)[:, None], full_matrices=False)[2][0]
        key = (spread * axis).sum(axis=1)
    cells[present] = key[group]
