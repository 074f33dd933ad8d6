"""The best tree of a small table, by trying every tree."""

import math
from functools import cache
from itertools import combinations

import numpy as np

from hornbeam.tree.schema import Kind


def prediction_losses(data, settings, predicted):
    """What each row loses by its prediction."""
    weight = np.ones(data.n_rows) if data.weight is None else data.weight
    if data.schema.is_regression:
        return weight * (data.target - predicted) ** 2
    if settings.cost_matrix is None:
        return weight * (data.target != predicted)
    return weight * settings.cost_matrix[data.target, predicted]


def left_sides(cells, kind):
    """Every way to send some of a column's cells left."""
    missing = np.isnan(cells)
    values = np.unique(cells[~missing]).tolist()
    if kind is Kind.CATEGORY:
        chosen = [some for n in range(len(values)) for some in combinations(values, n + 1)]
    else:
        chosen = [values[: n + 1] for n in range(len(values))]
    for some in chosen:
        yield np.isin(cells, some)
        if missing.any():
            yield np.isin(cells, some) | missing


def least_loss(data, settings):
    """The least loss under resolved settings, and the fewest leaves that reach it."""
    weight = np.ones(data.n_rows) if data.weight is None else data.weight
    least_weight = settings.min_weight_fraction_leaf * weight.sum()
    classes = range(len(data.schema.target.classes or ()))
    by_class = [prediction_losses(data, settings, label) for label in classes]
    sides = {
        frozenset(np.flatnonzero(left).tolist())
        for index, column in enumerate(data.schema.columns)
        for left in left_sides(data.cells[:, index], column.kind)
    }

    @cache
    def leaf_loss(rows):
        rows = list(rows)
        if by_class:
            return min(losses[rows].sum() for losses in by_class)
        mean = np.average(data.target[rows], weights=weight[rows])
        return prediction_losses(data, settings, mean)[rows].sum()

    @cache
    def may_be_leaf(rows):
        has_rows = len(rows) >= (settings.min_samples_leaf or 1)
        return has_rows and weight[list(rows)].sum() >= least_weight

    @cache
    def losses_by_leaves(rows, depth):
        best = {1: leaf_loss(rows)}
        if depth == 0 or len(rows) < settings.min_samples_split:
            return best
        for left in {rows & side for side in sides}:
            if may_be_leaf(left) and may_be_leaf(rows - left):
                for a, on_left in losses_by_leaves(left, depth - 1).items():
                    for b, on_right in losses_by_leaves(rows - left, depth - 1).items():
                        best[a + b] = min(best.get(a + b, math.inf), on_left + on_right)
        return best

    most = settings.max_leaf_nodes or math.inf
    depth = min(most - 1, math.inf if settings.max_depth is None else settings.max_depth)
    found = losses_by_leaves(frozenset(np.flatnonzero(weight).tolist()), depth)
    least = min(loss for leaves, loss in found.items() if leaves <= most)
    return least, min(leaves for leaves, loss in found.items() if loss <= least + 1e-9)
