"""Restates some rows of a table as the loss and the splits that a search ranges over."""

from dataclasses import dataclass, replace

import numpy as np

from hornbeam.data.dataset import Dataset
from hornbeam.grow.search.columns import make_columns
from hornbeam.grow.settings import Settings
from hornbeam.grow.workspace import Workspace
from hornbeam.kernels.compiling import Floats, Longs
from hornbeam.kernels.layout import TIE, Entries
from hornbeam.kernels.search import layout
from hornbeam.kernels.search.layout import Task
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
    origin, rules = space.rows.origin, space.rules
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
        has_size_limits=rules.min_split_rows > 2 or rules.min_leaf_weight > 0,
        min_leaf_rows=rules.min_leaf_rows,
        min_split_rows=rules.min_split_rows,
        # Sums taken in another order must not fall short of a limit that they meet exactly.
        min_leaf_weight=rules.min_leaf_weight * (1 - 1e-12),
        values=columns.values,
        by_subset=columns.by_subset,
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
    described = (
        table.schema.columns[source] if by_subset else _NUMBER
        for source, by_subset in zip(columns.source, columns.by_subset, strict=True)
    )
    schema = replace(table.schema, columns=tuple(described))
    for_rollouts = Settings(
        criterion=settings.criterion,
        min_samples_split=rules.min_split_rows,
        min_samples_leaf=rules.min_leaf_rows,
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
