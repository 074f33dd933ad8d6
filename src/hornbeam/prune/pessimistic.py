"""C4.5's pruning, which judges each leaf by an upper confidence limit on its errors."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hornbeam.arrays import Floats, Longs, Records
from hornbeam.criteria import CRITERIA
from hornbeam.data.dataset import Dataset
from hornbeam.data.limits import check_limit
from hornbeam.prune.reduced_error import cut_by_losses
from hornbeam.prune.subtree_raising import (
    NODE,
    NONE,
    ROUTE,
    VERDICT,
    EditedTree,
    Training,
    estimate_errors,
    prune_and_raise,
)
from hornbeam.tree import shares
from hornbeam.tree.grafting import ranges
from hornbeam.tree.nodes import LEAF, Tree
from hornbeam.tree.statistics import NodeStatistics
from hornbeam.tree.traversal import heaviest_branches

# The kernels keep a weight for every node and class. With many classes, this many take 1 GB.
MAX_CLASS_WEIGHTS = 2**27
_EQUAL_COSTS = np.empty((0, 0))
_NO_LOG = np.empty(0, VERDICT)


class PruningOptions(NamedTuple):
    criterion: str
    costs: Floats | None  # see `scaled_costs`
    unit: float  # the weight that counts as one row
    branch_per_category: bool
    may_raise: bool


def prune_pessimistic(
    tree: Tree,
    data: Dataset,
    *,
    criterion: str = "entropy",
    costs: Floats | None = None,
    branch_per_category: bool = True,
    may_raise: bool = True,
    log: Records = _NO_LOG,
) -> Tree:
    """Prunes a tree that was grown on exactly the rows of `data`.

    `log`, of type VERDICT, takes the verdicts in order. They name the nodes that `collapse` leaves.
    """
    if data.weight is not None and not data.weight.all():
        data = data.take(data.weight > 0)
    costs = scaled_costs(costs)
    tree = collapse(tree, costs)
    if tree.n_nodes == 1:
        return tree
    # Confidence comes from numbers of rows. Whole weights are that; others are only relative.
    unit = 1.0 if data.weight is None or are_whole(data.weight) else float(data.weight.mean())
    options = PruningOptions(criterion, costs, unit, branch_per_category, may_raise)
    return prune_rows(data, tree, options, log=log)


def scaled_costs(costs: Floats | None) -> Floats | None:
    """Scaled so that the average mistake counts as one error."""
    if costs is None or len(costs) == 1:
        return None
    return np.ascontiguousarray(costs * ((costs.size - len(costs)) / costs.sum()))


def are_whole(weight: Floats) -> bool:
    return bool((weight == np.rint(weight)).all())


def estimated_errors(class_weights: Floats, costs: Floats | None = None) -> Floats:
    """For each row of nodes x classes, the errors that C4.5 expects of it as a leaf."""
    errors = np.empty(len(class_weights))
    estimate_errors(class_weights, _EQUAL_COSTS if costs is None else costs, errors)
    return errors


def collapse(tree: Tree, costs: Floats | None) -> Tree:
    """Drops the subtrees that do no better than a leaf even on the training rows."""
    if costs is None:
        per_weight = 1 - shares.entries(tree.prediction, tree.label)
    else:
        per_weight = shares.entries(tree.prediction @ costs, tree.label)
    risks = per_weight * (tree.weight / tree.weight[0])
    return tree.pruned(cut_by_losses(tree, risks, risks * tree.is_leaf))


def prune_rows(
    data: Dataset,
    tree: Tree,
    options: PruningOptions,
    is_final: bool = True,
    log: Records = _NO_LOG,
) -> Tree:
    """See `rebuild` for `is_final`."""

    def attempt(training: Training, edited: EditedTree, routes: Longs) -> bool:
        return prune_and_raise(training, edited, routes, options.may_raise, log)

    edited = edit(tree, data, options, attempt)
    if not options.may_raise:
        return tree.pruned(edited.nodes["test"][: tree.n_nodes] == NONE)
    return rebuild(tree, edited, options, is_final)[0]


def edit(
    tree: Tree,
    data: Dataset,
    options: PruningOptions,
    attempt: Callable[[Training, EditedTree, Longs], bool],
) -> EditedTree:
    """Makes an attempt on ever roomier copies of the tree, until one has room enough."""
    columns, column = np.unique(np.maximum(tree.column, 0), return_inverse=True)
    training = Training(
        column.astype(np.int32),
        tree.threshold,
        tree.first_child,
        tree.missing_branch,
        tree.unseen_branch,
        np.ascontiguousarray(data.cells[:, columns], np.float64),
        np.array(data.target, np.int32),
        np.ones(data.n_rows) if data.weight is None else data.weight / options.unit,
        _EQUAL_COSTS if options.costs is None else options.costs,
        options.branch_per_category,
    )
    owner = np.repeat(np.arange(tree.n_nodes), np.diff(tree.route_start))
    keys, children = owner << 32 | tree.route_code, tree.first_child[owner] + tree.route_branch
    routes, room = np.column_stack((keys, children)), 2 * len(keys) + 16
    while not attempt(training, edited := editable(tree, data.n_rows, len(keys), room), routes):
        room *= 4
    return edited


def editable(tree: Tree, n_rows: int, n_routes: int, room: int) -> EditedTree:
    """A copy that holds no rows or routes yet, with room for so many more nodes and routes."""
    n_classes = tree.prediction.shape[1]
    if n_classes > shares.MOST_DENSE_CLASSES:
        check_limit(
            tree.n_nodes,
            MAX_CLASS_WEIGHTS // n_classes,
            f"With {n_classes:,} classes, the tree for pessimistic pruning",
            "nodes",
            "Set max_depth or min_samples_leaf, or prune by cv.",
        )
    nodes, index = np.zeros(tree.n_nodes + room, NODE), np.arange(tree.n_nodes)
    for link in ("test", "parent_test", "next_sibling", "first_row", "first_moved", "first_child"):
        nodes[link] = NONE
    grown = nodes[: tree.n_nodes]
    grown["test"] = np.where(tree.is_leaf, NONE, index)
    grown["first_child"] = np.where(tree.is_leaf, NONE, tree.first_child)
    grown["parent_test"] = tree.parent
    grown["next_sibling"][:-1] = np.where(tree.parent[:-1] == tree.parent[1:], index[1:], NONE)
    routes = np.zeros(2 << (n_routes + room).bit_length(), ROUTE)
    routes["key"] = NONE
    next_row, moved, next_moved = np.empty((3, n_rows), np.int32)
    stack, listed = np.empty((2, len(nodes)), np.int32)
    n_used = np.array([tree.n_nodes, n_routes], np.int64)
    class_weights, trial_weights = np.zeros((len(nodes), n_classes)), np.empty(n_classes)
    return EditedTree(
        nodes,
        class_weights,
        routes,
        n_used,
        next_row,
        moved,
        next_moved,
        trial_weights,
        stack,
        listed,
    )


def _breadth_first(nodes: Records, routes: Records, n_grown: int) -> tuple[Longs, Longs]:
    """The nodes that are left, in the order of a `Tree`, and how many children each has."""
    children = np.flatnonzero(nodes["n_rows"])[1:]
    owner = nodes["parent_test"][children]
    # A test that has gained branches puts them all in order of category again.
    first_code = np.full(len(nodes), 2**32)
    np.minimum.at(first_code, routes["child"], routes["key"] & 0xFFFFFFFF)
    has_gained = np.isin(owner, owner[children >= n_grown])
    children = children[np.lexsort((first_code[children] * has_gained, owner))]
    count = np.bincount(owner, minlength=n_grown + 1)  # The last entry serves the leaves' NONE.
    start = np.cumsum(count) - count
    levels = [np.zeros(1, np.int64)]
    while len(levels[-1]):
        tests = nodes["test"][levels[-1]]
        levels.append(children[ranges(start[tests], count[tests])])
    kept = np.concatenate(levels)
    return kept, count[nodes["test"][kept]]


def rebuild(
    tree: Tree, edited: EditedTree, options: PruningOptions, is_final: bool = True
) -> tuple[Tree, Longs]:
    """The edited tree, and each node's place in it. Until final, default branches stay the same."""
    nodes, routes = edited.nodes, edited.routes[edited.routes["is_taken"]]
    routes = routes[np.argsort(routes["key"])]
    kept, n_children = _breadth_first(nodes, routes, tree.n_nodes)
    test, n_rows = nodes["test"][kept], nodes["n_rows"][kept]
    splits = test != NONE
    class_weights = _rows_of(edited.class_weights, kept) * options.unit
    weight, value = shares.row_sums(class_weights), shares.as_shares(class_weights)
    prediction = shares.with_ties_settled(value)

    first_child = np.cumsum(n_children) - n_children + 1
    parent = np.repeat(np.arange(len(kept)), n_children)
    branch_of = np.zeros(len(nodes), np.int32)
    branch_of[kept[1:]] = np.arange(1, len(kept)) - first_child[parent]
    heaviest = heaviest_branches(n_children.astype(np.int32), weight)
    if not is_final:
        heaviest[splits] = branch_of[(tree.first_child + tree.unseen_branch)[test[splits]]]
    learnt = splits & (nodes["saw_missing"][test] | (not is_final))
    missing_branch = heaviest.copy()
    missing_branch[learnt] = branch_of[(tree.first_child + tree.missing_branch)[test[learnt]]]

    route_count = np.bincount(routes["key"] >> 32, minlength=tree.n_nodes + 1)
    routes = routes[ranges((np.cumsum(route_count) - route_count)[test], route_count[test])]
    has_same_rows = splits & (tree.n_rows[test] == n_rows)
    rebuilt = Tree(
        column=np.where(splits, tree.column[test], np.int32(LEAF)),
        threshold=np.where(splits, tree.threshold[test], np.nan),
        n_children=n_children.astype(np.int32),
        missing_branch=missing_branch,
        unseen_branch=heaviest,
        route_start=np.concatenate(([0], np.cumsum(route_count[test]))),
        route_code=(routes["key"] & 0xFFFFFFFF).astype(np.int32),
        route_branch=branch_of[routes["child"]],
        statistics=NodeStatistics(n_rows, weight, weight, class_weights),
        impurity=shares.row_sums(shares.mapped(CRITERIA[options.criterion].class_impurity, value)),
        prediction=prediction,
        label=shares.predicted_labels(prediction, options.costs),
        competitor_row=np.where(has_same_rows, tree.competitor_row[test], np.int32(-1)),
        competitors=tree.competitors,
    )
    return rebuilt, kept


def _rows_of(class_weights: Floats, nodes: Longs) -> shares.Matrix:
    if class_weights.shape[1] <= shares.MOST_DENSE_CLASSES:
        return class_weights[nodes]
    from scipy import sparse

    return sparse.csr_array(class_weights[: nodes.max() + 1])[nodes]
