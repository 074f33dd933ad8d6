"""Builds a Tree from the records that the kernels wrote."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._numba import kernel, unsigned
from hornbeam._vectors import part
from hornbeam.arrays import Flags, Floats, Ints, Longs, Records
from hornbeam.criteria import Criterion
from hornbeam.data.dataset import Dataset
from hornbeam.grow.parameters import altered_priors
from hornbeam.grow.workspace import Batch, Workspace, joined
from hornbeam.metrics.statistics import class_totals
from hornbeam.splitter.entries import accumulate, clear
from hornbeam.splitter.layout import N_COMPETITORS
from hornbeam.threads import map_on_threads
from hornbeam.tree.grafting import ranges
from hornbeam.tree.nodes import LEAF, Competitors, Tree
from hornbeam.tree.shares import (
    MOST_DENSE_CLASSES,
    Matrix,
    as_shares,
    mapped,
    predicted_labels,
    product,
    row_sums,
    with_ties_settled,
)
from hornbeam.tree.statistics import NodeStatistics
from hornbeam.tree.traversal import heaviest_branches

# The fields of some records, each as an array of its own.
Fields = Mapping[str, NDArray[Any]]

_NODES_PER_THREAD = 5_000
_NODE_FIELDS = {
    **dict.fromkeys(("key", "n_rows"), np.int64),
    **dict.fromkeys(("column", "n_children", "missing_branch", "competitor_row"), np.int32),
    **dict.fromkeys(("threshold", "weight", "impurity", "value"), np.float64),
}
_NO_ROUTES = np.empty(0, np.int32)


def assemble(
    space: Workspace,
    data: Dataset,
    weight_unit: float,
    cost_matrix: Floats | None,
    refused: Sequence[int],
    n_threads: int,
) -> Tree:
    """`refused` holds the keys of nodes that are leaves although a split was recorded for them."""
    routes = joined([batch.routes for batch in space.output])
    competitors = joined([batch.competitors for batch in space.output])
    nodes = _nodes_in_order(space.output, len(space.rows.origin), n_threads)
    if refused:
        leaves = nodes["key"].searchsorted(refused)
        nodes["n_children"][leaves], nodes["threshold"][leaves] = 0, np.nan
        for field in ("column", "missing_branch", "competitor_row"):
            nodes[field][leaves] = LEAF
    totals = None if data.schema.is_regression else _class_totals(space, nodes)
    figures = node_figures(
        nodes, totals, weight_unit, cost_matrix,
        space.criterion, space.params.is_weighted, space.has_directions,
    )  # fmt: skip
    heaviest = heaviest_branches(nodes["n_children"], figures["statistics"].weight)
    return Tree(
        column=nodes["column"],
        threshold=nodes["threshold"],
        n_children=nodes["n_children"],
        missing_branch=nodes["missing_branch"],
        unseen_branch=heaviest,
        competitor_row=nodes["competitor_row"],
        competitors=_finish(nodes, heaviest, competitors),
        **_routes(routes, nodes, data),
        **figures,
    )


def _routes(routes: Records, nodes: Fields, data: Dataset) -> dict[str, Any]:
    start = np.zeros(len(nodes["key"]) + 1, np.int64)
    if not len(routes):
        return {"route_start": start, "route_code": _NO_ROUTES, "route_branch": _NO_ROUTES}
    # A node's routes were recorded together and in order, so only the first of each needs sorting.
    keys = routes["key"]
    firsts = np.append(0, np.flatnonzero(keys[1:] != keys[:-1]) + 1)
    order = keys[firsts].argsort()
    owners = nodes["key"].searchsorted(keys[firsts[order]])
    lengths = np.diff(firsts, append=len(keys))[order] * (nodes["n_children"][owners] > 0)
    start[owners + 1] = lengths
    start.cumsum(out=start)
    routes = routes.take(ranges(firsts[order], lengths))
    codes = data.cells[routes["row"], np.repeat(nodes["column"][owners], lengths)]
    return {
        "route_start": start,
        "route_code": codes.astype(np.int32),
        "route_branch": routes["branch"].copy(),
    }


def _nodes_in_order(output: list[Batch], n_rows: int, n_threads: int) -> Fields:
    """Sorts nodes by key, and empties `output` on the way to keep the peak of memory low.

    A `competitor_row` counts the competitors of the batches in turn.
    """
    waiting = {index: (batch.nodes, batch.competitors) for index, batch in enumerate(output)}
    output.clear()
    starts = list(itertools.accumulate((len(nodes) for nodes, _ in waiting.values()), initial=0))
    firsts = list(itertools.accumulate((len(others) for _, others in waiting.values()), initial=0))
    keys, places = (
        np.concatenate([n["key"] for n, _ in waiting.values()]),
        np.empty(starts[-1], np.int32),
    )
    _rank_keys(keys, np.zeros(n_rows + 2, np.int32), np.empty_like(places), places)
    del keys
    fields = {name: np.empty(len(places), dtype) for name, dtype in _NODE_FIELDS.items()}

    def place(index: int, _thread: int) -> None:
        _place_nodes(*waiting.pop(index), firsts[index], places[starts[index] :], *fields.values())

    map_on_threads(place, range(len(waiting)), min(n_threads, len(places) // _NODES_PER_THREAD))
    return fields


@kernel
def _rank_keys(keys: Longs, cursor: Ints, by_start: Ints, places: Ints) -> None:
    """Counts them out by start, and then by depth."""
    top, bottom, last = keys[0] >> 32, 0, 0
    for key in keys:
        cursor[(key & 0xFFFFFFFF) + 1] += 1
        top, bottom, last = min(top, key >> 32), max(bottom, key >> 32), max(last, key & 0xFFFFFFFF)
    accumulate(part(cursor, 0, last + 1))
    for index in range(len(keys)):
        start = keys[index] & 0xFFFFFFFF
        by_start[unsigned(cursor[start])] = index
        cursor[start] += 1
    clear(part(cursor, 0, bottom - top + 2))
    for key in keys:
        cursor[unsigned((key >> 32) - top + 1)] += 1
    accumulate(part(cursor, 0, bottom - top + 1))
    for index in by_start:
        level = unsigned((keys[unsigned(index)] >> 32) - top)
        places[unsigned(index)] = cursor[level]
        cursor[level] += 1


@kernel
def _place_nodes(
    records: Records, competitors: Records, first_competitor: int, places: Ints,
    key: Longs, n_rows: Longs, column: Ints, n_children: Ints, missing_branch: Ints,
    competitor_row: Ints, threshold: Floats, weight: Floats, impurity: Floats, value: Floats,
) -> None:  # fmt: skip
    n_met = 0
    for i in range(len(records)):
        record, at = records[i], unsigned(places[i])
        key[at], n_rows[at], column[at] = record.key, record.n_rows, record.column
        n_children[at], missing_branch[at] = record.n_children, record.missing_branch
        weight[at], impurity[at], value[at] = record.weight, record.impurity, record.value
        threshold[at], competitor_row[at] = record.threshold, -1
        if n_met < len(competitors) and competitors[n_met].key == record.key:
            competitor_row[at] = first_competitor + n_met
            n_met += N_COMPETITORS


def _finish(nodes: Fields, heaviest: Ints, records: Records) -> Competitors:
    """Sends missing cells that training never met, and puts the competitors in order."""
    shape = len(records) // N_COMPETITORS, N_COMPETITORS
    table = Competitors(np.empty(shape, np.int32), np.empty(shape), np.empty(shape))
    count = _finish_nodes(
        nodes["missing_branch"], heaviest, nodes["competitor_row"], records, *table
    )
    return table if count == shape[0] else Competitors._make(field[:count] for field in table)


@kernel
def _finish_nodes(
    missing_branch: Ints, heaviest: Ints, competitor_row: Ints, records: Records,
    column: Ints, threshold: Floats, gain: Floats,
) -> int:  # fmt: skip
    for node in range(len(heaviest)):
        missing_branch[node] = heaviest[node] if missing_branch[node] < 0 else missing_branch[node]
    count = 0
    for node in range(len(heaviest)):
        if competitor_row[node] >= 0:
            for place in range(N_COMPETITORS):
                record = records[competitor_row[node] + place]
                column[count, place], threshold[count, place] = record.column, record.threshold
                gain[count, place] = record.gain
            competitor_row[node], count = count, count + 1
    return count


def _class_totals(space: Workspace, nodes: Fields) -> Matrix:
    rows, n_classes, n_children = space.rows, space.n_sums, nodes["n_children"]
    if n_classes <= MOST_DENSE_CLASSES:
        totals = np.zeros((len(n_children), n_classes))
        total_classes(
            nodes["key"], nodes["n_rows"], n_children, nodes["impurity"] == 0,
            rows.label, rows.weight, totals,
        )  # fmt: skip
        return totals
    leaves = np.flatnonzero(n_children == 0)
    leaves = leaves[np.argsort(nodes["key"][leaves] & 0xFFFFFFFF)]
    parent = np.append(-1, np.repeat(np.arange(len(n_children)), n_children))
    weight = rows.weight if len(rows.weight) else None
    ends = np.repeat(leaves, nodes["n_rows"][leaves])
    return class_totals(parent, n_classes, ends, rows.label.astype(np.int32), weight)


def node_figures(
    nodes: Records | Fields,
    totals: Matrix | None,
    weight_unit: float,
    cost_matrix: Floats | None,
    criterion: Criterion,
    is_weighted: bool,
    has_directions: bool,
) -> dict[str, Any]:
    """A tree's statistics, impurity, prediction and label, from the figures that it was split by.

    `totals` holds each class's weight, and is None in regression. The statistics take the grower's
    weights for true ones, and a node's value and impurity for its mean and variance. Where that is
    not so, the fit counts the rows again.
    """
    n_rows, weight = np.ascontiguousarray(nodes["n_rows"], np.int64), nodes["weight"]
    weight = np.ascontiguousarray(weight if weight_unit == 1 else weight * weight_unit)
    impurity = np.ascontiguousarray(nodes["impurity"])
    if totals is None:
        mean = np.ascontiguousarray(nodes["value"])
        statistics = NodeStatistics(n_rows, weight, weight, (), mean, impurity)
        prediction, label = mean[:, None], np.zeros(len(mean), np.int32)
    else:
        priors = 1.0 if cost_matrix is None else altered_priors(cost_matrix)
        if is_weighted:
            totals = product(totals, np.full(totals.shape[1], weight_unit) / priors)
        prediction = as_shares(totals)
        if cost_matrix is not None:
            weight = row_sums(totals)
            impurity = row_sums(mapped(criterion.class_impurity, prediction))
        if has_directions:
            bounded = np.column_stack((1 - nodes["value"], nodes["value"]))[:, -totals.shape[1] :]
            prediction = bounded if cost_matrix is None else as_shares(bounded / priors)
        if is_weighted:
            prediction = with_ties_settled(prediction)
        statistics = NodeStatistics(n_rows, weight, weight, totals)
        label = predicted_labels(prediction, cost_matrix)
    return {
        "statistics": statistics,
        "impurity": impurity,
        "prediction": prediction,
        "label": label,
    }


@kernel
def total_classes(
    keys: Longs,
    n_rows: Longs,
    n_children: Ints,
    is_pure: Flags,
    labels: NDArray[np.uint16],
    weights: Floats,
    totals: Floats,
) -> None:
    """Adds up each class's weight in each node, from the leaves up."""
    end_child = len(keys)
    for node in range(len(keys) - 1, -1, -1):
        if n_children[node] == 0:
            start = keys[node] & 0xFFFFFFFF
            if is_pure[node] and not len(weights):
                totals[node, labels[start]] = n_rows[node]
                continue
            for row in range(start, start + n_rows[node]):
                totals[node, labels[row]] += weights[row] if len(weights) else 1.0
        for child in range(end_child - n_children[node], end_child):
            for label in range(totals.shape[1]):
                totals[node, label] += totals[child, label]
        end_child -= n_children[node]
