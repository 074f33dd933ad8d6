"""Builds a Tree from the records that the kernels noted."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.dataset import Dataset
from hornbeam.grow.recipe import altered_priors
from hornbeam.grow.thresholds import thresholds_between
from hornbeam.grow.workspace import Workspace
from hornbeam.kernels import layout
from hornbeam.kernels.compiling import Floats, Ints
from hornbeam.kernels.finishing import find_heaviest_branches, total_classes
from hornbeam.kernels.layout import Records
from hornbeam.tree.nodes import LEAF, Rivals, Tree
from hornbeam.tree.shares import entropy, gini, predicted_labels


def assemble(
    space: Workspace,
    data: Dataset,
    weight_unit: float,
    cost_matrix: Floats | None,
    midpoints: bool,
    refused: list[int],
) -> Tree:
    """`refused` holds the keys of nodes that are leaves although a split was noted for them."""
    nodes, routes, rivals = (
        _in_order(notes, dtype)
        for notes, dtype in zip(space.notes, (layout.NODE, layout.ROUTE, layout.RIVAL), strict=True)
    )
    keys = nodes["key"].copy()
    if refused:
        leaves = keys.searchsorted(refused)
        nodes["n_children"][leaves] = 0
        for field in ("column", "low_row", "missing_branch"):
            nodes[field][leaves] = LEAF
        routes, rivals = (noted[~np.isin(noted["key"], refused)] for noted in (routes, rivals))
    column, n_children = nodes["column"].copy(), nodes["n_children"].copy()
    totals = None
    if not data.schema.is_regression:
        totals = np.zeros((len(nodes), space.n_sums))
        total_classes(
            nodes, space.rows.origin, space.rows.table_label, space.rows.table_weight, totals
        )
    weight, impurity, value, label = node_figures(
        nodes, totals, weight_unit, cost_matrix,
        space.rules.criterion, space.rules.is_weighted, space.has_directions,
    )  # fmt: skip
    heaviest = heaviest_branches(n_children, weight)
    learnt = nodes["missing_branch"]
    route_start = np.zeros(len(nodes) + 1, np.int64)
    route_code = np.empty(0, np.int32)
    if len(routes):
        owner = keys.searchsorted(routes["key"])
        np.bincount(owner, minlength=len(nodes)).cumsum(out=route_start[1:])
        route_code = data.cells[routes["row"], column[owner]].astype(np.int32)
    rival_row = np.full(len(nodes), -1, np.int32)
    rival_keys = rivals["key"][:: layout.N_RIVALS]
    rival_row[keys.searchsorted(rival_keys)] = np.arange(len(rival_keys))
    rival_fields: tuple[Any, ...] = (
        rivals["column"],
        thresholds_of(rivals, data, midpoints),
        rivals["gain"],
    )
    return Tree(
        column=column,
        threshold=thresholds_of(nodes, data, midpoints),
        n_children=n_children,
        missing_branch=np.where(learnt < 0, heaviest, learnt),
        unseen_branch=heaviest,
        route_start=route_start,
        route_code=route_code,
        route_branch=routes["branch"].copy(),
        n_rows=nodes["n_rows"].astype(np.int64),
        weight=weight,
        impurity=impurity,
        value=value,
        label=label,
        rival_row=rival_row,
        rivals=Rivals(*(field.reshape(-1, layout.N_RIVALS).copy() for field in rival_fields)),
    )


def node_figures(
    nodes: Records,
    totals: Floats | None,
    weight_unit: float,
    cost_matrix: Floats | None,
    criterion: int,
    is_weighted: bool,
    has_directions: bool,
) -> tuple[Floats, Floats, Floats, Ints]:
    """A tree's weight, impurity, value and label, from those by which it was split.

    `totals` holds each class's weight, and is used up. It is None in regression.
    """
    weight, impurity = nodes["weight"] * weight_unit, nodes["impurity"].copy()
    if totals is None:
        return weight, impurity, nodes["value"].copy()[:, None], np.zeros(len(nodes), np.int32)
    value = np.divide(totals, nodes["weight"][:, None], out=totals)
    if cost_matrix is not None:
        weight *= _undo_priors(value, cost_matrix)
        impurity = gini(value) if criterion == layout.GINI else entropy(value)
    if has_directions:
        value = np.column_stack((1 - nodes["value"], nodes["value"]))[:, -totals.shape[1] :]
        if cost_matrix is not None:
            _undo_priors(value, cost_matrix)
    if is_weighted:  # Else rounding would choose among classes of equal weight.
        top = value.max(axis=1, keepdims=True)
        np.copyto(value, top, where=value >= top - 1e-12)
    return weight, impurity, value, predicted_labels(value, cost_matrix)


def thresholds_of(splits: Records, data: Dataset, midpoints: bool = False) -> Floats:
    """The threshold of each noted split, or NaN where it has none."""
    cuts = np.flatnonzero(splits["low_row"] >= 0)
    columns = splits["column"][cuts]
    low, high = (
        data.cells[splits[row][cuts], columns].astype(np.float64, copy=False)
        for row in ("low_row", "high_row")
    )
    thresholds = np.full(len(splits), np.nan)
    thresholds[cuts] = thresholds_between(data.schema, columns, low, high, midpoints)
    return thresholds


def heaviest_branches(n_children: Ints, weight: Floats) -> Ints:
    heaviest = np.empty(len(weight), np.int32)
    find_heaviest_branches(n_children, weight, heaviest)
    return heaviest


def _undo_priors(shares: Floats, cost_matrix: Floats) -> Floats:
    """Turns altered shares into true ones, in place. Returns true weight over altered weight."""
    shares /= altered_priors(cost_matrix)
    ratio = shares.sum(axis=1)
    shares /= ratio[:, None]
    return np.asarray(ratio)


def _in_order(notes: list[NDArray[np.uint8]], dtype: np.dtype[Any]) -> Records:
    records = (notes[0] if len(notes) == 1 else np.concatenate(notes)).view(dtype)
    notes.clear()
    # A node notes its routes and rivals in order, and node keys are unique.
    return records.take(records["key"].argsort(kind=None if dtype is layout.NODE else "stable"))
