"""Restates some rows of a table as the loss and the splits that a search ranges over.

A column of many categories has too many subsets to try. It is replaced by a number that puts them
in one order, and the subsets that the greedy tree chose join the table as columns of 0 and 1.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hornbeam.arrays import Flags, Floats, Longs
from hornbeam.data.dataset import Dataset
from hornbeam.grow.workspace import Workspace
from hornbeam.search import layout
from hornbeam.search.layout import MAX_CATEGORIES, Task
from hornbeam.settings import Settings
from hornbeam.splitter.layout import BY_SUBSET, TIE, Entries
from hornbeam.splitter.presort import sort_columns
from hornbeam.splitter.subsets import MAX_EXHAUSTIVE
from hornbeam.tree.nodes import Tree
from hornbeam.tree.schema import Column

_NUMBER = Column("")
_NO_PAYOFF = np.empty((0, 0))


@dataclass(frozen=True)
class Problem:
    task: Task
    root: Entries
    source: Longs  # for each column, the table's
    # The same rows for the greedy engine, with the search's columns.
    data: Dataset
    settings: Settings


def make_problem(table: Dataset, settings: Settings, space: Workspace, greedy: Tree) -> Problem:
    """`space` is a fresh workspace for the rows, and `greedy` their greedy tree."""
    origin, params = space.rows.origin, space.params
    target = table.target[origin]
    weight = np.ones(len(origin)) if table.weight is None else table.weight[origin]
    weight = weight / weight.max()
    classes = table.schema.target.classes
    if classes is None:
        target = _standardise(target, weight)
    columns = make_columns(table, space, greedy, target, weight)

    loss, n_amounts, payoff = layout.SQUARES, 1, _NO_PAYOFF
    label = np.zeros(len(origin), np.uint16)
    if classes is None:
        amount, base = weight * target, weight * target**2
        stake = weight * np.maximum(target - target.min(), target.max() - target) ** 2
    else:
        costs = settings.cost_matrix
        if costs is not None:
            costs = costs / (costs.max() or 1.0)
        stake = weight if costs is None else weight * costs.max(axis=1)[target]
        if len(classes) == 2:
            loss, amount, base = layout.TWO_CLASSES, stake * (target - 0.5), stake / 2
        else:
            loss, n_amounts, label = layout.CLASSES, len(classes), target.astype(np.uint16)
            amount = base = stake
            if costs is not None:
                loss, amount = layout.COSTS, weight
                payoff = costs.max(axis=1, keepdims=True) - costs
    task = Task(
        loss=loss,
        n_amounts=n_amounts,
        leaf_price=_leaf_price(base),
        has_size_limits=params.min_split_rows > 2 or params.min_leaf_weight > 0,
        min_leaf_rows=params.min_leaf_rows,
        min_split_rows=params.min_split_rows,
        # Sums taken in another order must not fall short of a limit that they meet exactly.
        min_leaf_weight=params.min_leaf_weight * (1 - 1e-12),
        values=columns.values,
        by_subset=columns.by_subset,
        payoff=payoff,
        label=label,
        amount=amount,
        base=base,
        stake=stake,
        weight=weight,
    )
    if params.is_weighted and classes is not None:
        task = task._replace(weight=space.rows.weight.copy())  # Only limits need these.
    elif params.is_weighted:
        unit = space.rows.weight.max()
        task = task._replace(min_leaf_weight=float(task.min_leaf_weight / unit))
    described = (
        table.schema.columns[source] if by_subset else _NUMBER
        for source, by_subset in zip(columns.source, columns.by_subset, strict=True)
    )
    schema = replace(table.schema, columns=tuple(described))
    for_rollouts = Settings(
        criterion=settings.criterion,
        min_samples_split=params.min_split_rows,
        min_samples_leaf=params.min_leaf_rows,
        cost_matrix=settings.cost_matrix,
        n_jobs=1,
    )
    data = Dataset(schema, columns.values.T, target, None if table.weight is None else weight)
    return Problem(task, columns.entries, columns.source, data, for_rollouts)


def _leaf_price(base: Floats) -> float:
    """Above the rounding errors of any sum over these rows, and no more than counts as a tie."""
    return float(base.sum() or 1.0) * min(max(1e-12, 1e-15 * len(base)), TIE)


def _standardise(target: Floats, weight: Floats) -> Floats:
    """Centred and scaled, so that sums of squares neither cancel nor overflow."""
    target = target - target[0]
    target /= abs(target).max() or 1.0
    return np.asarray(target - (weight * target).sum() / weight.sum())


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
    is_category = space.table.columns["method"] == BY_SUBSET
    n_categories = is_category * [len(column.categories) for column in table.schema.columns]
    is_excluded = space.table.columns["is_excluded"]
    is_many = (n_categories > MAX_CATEGORIES) & ~is_excluded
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
        is_guarded = (
            n_categories[index] > MAX_EXHAUSTIVE and space.table.columns["chance"][index] > 0
        )
        _order_categories(values[index], target, weight, n_classes, is_guarded)
    values[is_excluded[source]] = 0.0
    by_subset = is_category & ~is_many & ~is_excluded
    return Columns(values, sort_columns(values.T, 1), by_subset[source], source)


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
