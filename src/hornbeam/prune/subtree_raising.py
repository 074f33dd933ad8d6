"""The kernels of C4.5's pessimistic pruning, with subtree raising.

The tree is edited in place. Each node names the *test* that it applies: the split, with its
children, of some node of the grown tree. Raising a branch hands its test to the node above. Only
the rows of the other branches are sent down to judge that, and no row is in a smaller branch more
than log2(rows) times on its way to a leaf.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from hornbeam._numba import inlined, kernel, step, unsigned
from hornbeam.arrays import Floats, Ints, Longs, Records

CONFIDENCE = 0.25
_Z = NormalDist().inv_cdf(1 - CONFIDENCE)
# The simpler tree is taken unless it is worse by more than this many errors.
_MARGIN = 0.1 + 1e-6

KEEP, CUT, RAISE = range(3)
NONE = -1

NODE = np.dtype(
    [
        ("n_rows", "i8"),
        ("weight", "f8"),
        ("errors", "f8"),  # the estimate for the subtree
        ("test", "i4"),  # NONE at a leaf
        ("parent_test", "i4"),
        ("next_sibling", "i4"),
        ("first_row", "i4"),  # of a leaf's rows
        ("first_moved", "i4"),  # of the rows that a leaf would gain, were a branch raised
        ("is_changed", "?"),
        # These two concern the node's test in the grown tree, whichever node now applies it.
        ("saw_missing", "?"),
        ("first_child", "i4"),
    ],
    align=True,
)
# An entry of a hash table. The key is test << 32 | category, or NONE if the entry is free.
ROUTE = np.dtype([("key", "i8"), ("child", "i4"), ("is_taken", "?")], align=True)
# One verdict, with the weight of the commonest class and the errors expected of each choice.
VERDICT = np.dtype(
    [(name, "i4") for name in ("node", "test", "largest", "verdict")]
    + [(name, "f8") for name in ("weight", "majority", "as_leaf", "as_split", "as_raised")],
    align=True,
)


class Training(NamedTuple):
    """The grown tree's splits, and its rows."""

    column: Ints
    threshold: Floats
    first_child: Ints
    missing_branch: Ints
    unseen_branch: Ints
    cells: Floats
    target: Ints
    weight: Floats
    costs: Floats  # empty if all mistakes cost the same
    branch_per_category: bool


class EditedTree(NamedTuple):
    nodes: Records  # the grown tree's, then new leaves for categories that a raised test meets
    class_weights: Floats  # nodes x classes
    routes: Records
    n_used: Longs  # of the nodes and of the routes
    next_row: Ints  # in the same leaf
    # Scratch space.
    moved: Ints
    next_moved: Ints
    trial_weights: Floats
    stack: Ints
    listed: Ints


@step
def _leaf_errors(class_weights: Floats, costs: Floats) -> float:
    """A leaf's cost on its rows, plus the errors that the upper confidence limit adds."""
    total, right, least = 0.0, 0.0, math.inf
    for weight in class_weights:
        total += weight
        right = max(right, weight)
    if total == 0:
        return 0.0
    for predicted in range(len(costs)):
        if class_weights[predicted] > 0:
            cost = 0.0
            for actual in range(len(costs)):
                cost += class_weights[actual] * costs[actual, predicted]
            if cost < least:
                least, right = cost, class_weights[predicted]
    wrong = max(0.0, total - right)
    whole = max(wrong, 1.0)
    if whole + 0.5 >= total:
        added = max(total - whole, 0.0)
    else:
        rate, spread = (whole + 0.5) / total, _Z * _Z / total
        root = math.sqrt(rate * (1 - rate) / total + spread / (4 * total))
        added = total * (rate + spread / 2 + _Z * root) / (1 + spread) - whole
    if wrong < 1:  # The normal approximation fails here, but the limit for no error is exact.
        for_none = total * (1 - CONFIDENCE ** (1 / total))
        added = for_none + wrong * (added - for_none)
    return (least if len(costs) else wrong) + added


@inlined
def _find_route(routes: Records, key: int) -> int:
    """The number of routes is a power of two."""
    entry = unsigned((key >> 32) * 40_503 + (key & 0xFFFFFFFF) * 2_654_435_761 & len(routes) - 1)
    while routes[entry].key != key and routes[entry].key != NONE:
        entry = unsigned(entry + 1 & len(routes) - 1)
    return int(entry)


@step
def _add_routes(routes: Records, known_routes: Longs) -> None:
    for index in range(len(known_routes)):
        route = routes[_find_route(routes, known_routes[index, 0])]
        route.key, route.child = known_routes[index, 0], known_routes[index, 1]


@step
def _send(training: Training, tree: EditedTree, at: int, row: int, for_good: bool) -> int:
    """Returns the leaf that a row reaches from a node, or NONE when out of room."""
    nodes, routes, n_used = tree.nodes, tree.routes, tree.n_used
    while True:
        node = nodes[at]
        if for_good:
            tree.class_weights[at, training.target[row]] += training.weight[row]
            node.weight += training.weight[row]
            node.n_rows += 1
            node.is_changed = True
        test = node.test
        if test == NONE:
            if for_good:
                tree.next_row[row], node.first_row = node.first_row, row
            return at
        cell = training.cells[row, training.column[test]]
        at = training.first_child[test]
        if math.isnan(cell):
            at += training.missing_branch[test]
            nodes[test].saw_missing |= for_good
        elif not math.isnan(training.threshold[test]):
            at += cell > training.threshold[test]
        else:
            key = int(test) << 32 | int(cell)
            route = routes[_find_route(routes, key)]
            if route.key == NONE:  # No row of this category came here while growing.
                if n_used[0] == len(nodes) or 2 * n_used[1] >= len(routes):
                    return NONE
                n_used[1] += 1
                at += training.unseen_branch[test]
                if training.branch_per_category:
                    at = n_used[0]
                    n_used[0] += 1
                    nodes[at].parent_test, nodes[at].next_sibling = test, nodes[test].first_child
                    nodes[test].first_child = at
                route.key, route.child = key, at
            route.is_taken |= for_good
            at = route.child


@step
def _gather_rows(tree: EditedTree, top: int, skipped: int) -> int:
    """Lists in `moved` the rows under `top` but not under `skipped`, and counts them."""
    nodes, pending = tree.nodes, tree.listed
    pending[0], n_pending, n_moved = top, 1, 0
    while n_pending:
        n_pending -= 1
        if pending[n_pending] == skipped:
            continue
        node = nodes[pending[n_pending]]
        if node.test == NONE:
            row = node.first_row
            while row != NONE:
                tree.moved[n_moved] = row
                n_moved += 1
                row = tree.next_row[row]
        else:
            child = nodes[node.test].first_child
            while child != NONE:
                pending[n_pending] = child
                n_pending += 1
                child = nodes[child].next_sibling
    return n_moved


@step
def _errors_if_raised(training: Training, tree: EditedTree, branch: int, n_moved: int) -> float:
    """The estimate for a branch that also takes the moved rows, or NaN when out of room."""
    nodes, weights, n_leaves = tree.nodes, tree.trial_weights, 0
    for row in tree.moved[:n_moved]:
        at = _send(training, tree, branch, row, False)
        if at == NONE:
            return math.nan
        if nodes[at].first_moved == NONE:
            tree.listed[n_leaves] = at
            n_leaves += 1
        tree.next_moved[row], nodes[at].first_moved = nodes[at].first_moved, row
    errors = nodes[branch].errors
    for at in tree.listed[:n_leaves]:
        for label in range(len(weights)):
            weights[label] = tree.class_weights[at, label]
        leaf = nodes[at]
        while leaf.first_moved != NONE:
            weights[training.target[leaf.first_moved]] += training.weight[leaf.first_moved]
            leaf.first_moved = tree.next_moved[leaf.first_moved]
        errors += _leaf_errors(weights, training.costs) - leaf.errors
    return float(errors)


@step
def verdict(as_leaf: float, as_split: float, as_raised: float) -> int:
    if as_leaf <= min(as_split, as_raised) + _MARGIN:
        return CUT
    return RAISE if as_raised <= as_split + _MARGIN else KEEP


@kernel
def estimate_errors(class_weights: Floats, costs: Floats, errors: Floats) -> None:
    for node in range(len(errors)):
        errors[node] = _leaf_errors(class_weights[node], costs)


@kernel
def send_rows(
    training: Training, tree: EditedTree, known_routes: Longs, rows: Longs, reached: Longs
) -> bool:
    """Moves each node in `reached` down to its row's leaf. Returns False when out of room."""
    _add_routes(tree.routes, known_routes)
    for index in range(len(rows)):
        reached[index] = _send(training, tree, reached[index], rows[index], True)
        if reached[index] == NONE:
            return False
    return True


@kernel
def prune_and_raise(
    training: Training, tree: EditedTree, known_routes: Longs, may_raise: bool, log: Records
) -> bool:
    """Prunes from the leaves up. Returns False when out of room for nodes or routes.

    `log` takes as many of the verdicts as it has room for.
    """
    nodes, stack = tree.nodes, tree.stack
    _add_routes(tree.routes, known_routes)
    for row in range(len(training.target)):
        if _send(training, tree, 0, row, True) == NONE:
            return False
    stack[0], height, n_logged = 0, 1, 0
    while height:
        at = stack[height - 1]
        node = nodes[at]
        as_split, largest, heaviest = 0.0, NONE, 0.0
        child = NONE if node.test == NONE else nodes[node.test].first_child
        while child != NONE:
            if nodes[child].is_changed:
                stack[height] = child
                height += 1
            if nodes[child].weight >= heaviest - 1e-6:
                largest, heaviest = child, nodes[child].weight
            as_split += nodes[child].errors
            child = nodes[child].next_sibling
        if stack[height - 1] != at:  # Its children come first.
            continue
        as_leaf = _leaf_errors(tree.class_weights[at], training.costs)
        as_raised, n_moved = math.inf, 0
        if node.test == NONE:
            as_split = math.inf
        elif may_raise:
            n_moved = _gather_rows(tree, at, largest)
            as_raised = _errors_if_raised(training, tree, largest, n_moved)
            if math.isnan(as_raised):
                return False
        outcome = verdict(as_leaf, as_split, as_raised)
        if n_logged < len(log):
            entry = log[n_logged]
            entry.node, entry.test, entry.largest, entry.verdict = at, node.test, largest, outcome
            entry.as_leaf, entry.as_split, entry.as_raised = as_leaf, as_split, as_raised
            entry.weight, entry.majority = node.weight, 0.0
            for weight in tree.class_weights[at]:
                entry.majority = max(entry.majority, weight)
            n_logged += 1
        if outcome == RAISE:
            for row in tree.moved[:n_moved]:
                _send(training, tree, largest, row, True)
            node.test = nodes[largest].test
            continue
        if outcome == CUT and node.test != NONE:
            for row in tree.moved[: _gather_rows(tree, at, NONE)]:
                tree.next_row[row], node.first_row = node.first_row, row
            node.test = NONE
        node.errors = as_leaf if outcome == CUT else as_split
        node.is_changed = False
        height -= 1
    return True
