"""Restates some rows of a table as the loss and the splits that a search ranges over."""

from dataclasses import dataclass, replace

import numpy as np

from hornbeam.data.dataset import Dataset
from hornbeam.data.sorting import sort_columns
from hornbeam.grow.settings import Settings
from hornbeam.grow.workspace import Workspace
from hornbeam.kernels.compiling import Floats
from hornbeam.kernels.groups import MAX_EXHAUSTIVE
from hornbeam.kernels.layout import BY_SUBSET, TIE, Entries
from hornbeam.kernels.search import layout
from hornbeam.kernels.search.layout import MAX_CATEGORIES, Task
from hornbeam.tree.schema import Column

# Where many categories could win by chance, those with fewer rows than either are pooled.
_RARE_ROWS, _RARE_SHARE = 20, 0.005
_NO_PAYOFF = np.empty((0, 0))


@dataclass(frozen=True)
class Problem:
    task: Task
    root: Entries
    # The same rows for the greedy engine, in which a column of many categories is a number.
    data: Dataset
    settings: Settings


def make_problem(table: Dataset, settings: Settings, space: Workspace) -> Problem:
    """Takes over the entries of a fresh workspace."""
    origin, rules = space.rows.origin, space.rules
    values = np.array(table.cells.T, np.float64, order="C").take(origin, axis=1)
    target = table.target[origin]
    weight = np.ones(len(origin)) if table.weight is None else table.weight[origin]
    weight = weight / weight.max()
    classes = table.schema.target.classes
    if classes is None:
        target = _standardise(target, weight)
    by_subset, columns = space.columns["method"] == BY_SUBSET, list(table.schema.columns)
    for index in np.flatnonzero(by_subset):
        if len(columns[index].categories) > MAX_CATEGORIES:
            is_many = len(columns[index].categories) > MAX_EXHAUSTIVE
            is_guarded = is_many and bool(space.columns["chance"][index])
            _order_categories(values[index], target, weight, len(classes or ()), is_guarded)
            space.entries[index] = sort_columns(values[index, :, None], 1)[0]
            by_subset[index], columns[index] = False, Column(columns[index].name)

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
        leaf_price=leaf_price(base),
        has_size_limits=rules.min_split_rows > 2 or rules.min_leaf_weight > 0,
        min_leaf_rows=rules.min_leaf_rows,
        min_split_rows=rules.min_split_rows,
        # Sums taken in another order must not fall short of a limit that they meet exactly.
        min_leaf_weight=rules.min_leaf_weight * (1 - 1e-12),
        values=values,
        by_subset=by_subset,
        payoff=payoff,
        label=label,
        amount=amount,
        base=base,
        stake=stake,
        weight=weight,
    )
    if rules.is_weighted and classes is not None:
        task = task._replace(weight=space.rows.table_weight[origin])  # Only limits need these.
    elif rules.is_weighted:
        unit = space.rows.table_weight[origin].max()
        task = task._replace(min_leaf_weight=float(task.min_leaf_weight / unit))
    schema = replace(table.schema, columns=tuple(columns))
    greedy = Settings(
        criterion=settings.criterion,
        min_samples_split=rules.min_split_rows,
        min_samples_leaf=rules.min_leaf_rows,
        cost_matrix=settings.cost_matrix,
        n_jobs=1,
    )
    data = Dataset(schema, values.T, target, None if table.weight is None else weight)
    return Problem(task, space.entries, data, greedy)


def leaf_price(base: Floats) -> float:
    """Above the rounding errors of any sum over these rows, and no more than counts as a tie."""
    return float(base.sum() or 1.0) * min(max(1e-12, 1e-15 * len(base)), TIE)


def _standardise(target: Floats, weight: Floats) -> Floats:
    """Centred and scaled, so that sums of squares neither cancel nor overflow."""
    target = target - target[0]
    target /= abs(target).max() or 1.0
    return np.asarray(target - (weight * target).sum() / weight.sum())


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
