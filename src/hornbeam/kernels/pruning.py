"""Passes over a tree's nodes, from the leaves up, for cost-complexity and reduced-error pruning."""

import math

from hornbeam.kernels.compiling import Flags, Floats, Ints, kernel

# Risks that differ by less than this share of their size are equal.
TOLERANCE = 1e-9

# How a row's loss is measured.
COST, SQUARED, ABSOLUTE, DEVIANCE = range(4)


@kernel
def find_collapse_levels(
    parent: Ints, risk: Floats, level: Floats, gain: Floats, size: Floats, links: Ints
) -> None:
    """Fills `level` with the lowest alpha at which each node is no longer split.

    A split and those below it that fall with it form a block, whose level is the risk that it
    saves (`gain`) per leaf that it adds (`size`). A node's block takes in the strongest blocks
    below it for as long as they would outlast it. Those wait in a skew heap, so the whole pass
    is n log n. `level`, `gain` and `size` start at 0, and `links` (nodes x 3) at -1.
    """
    heap, left, right = links[:, 0], links[:, 1], links[:, 2]
    for node in range(len(parent) - 1, -1, -1):
        is_split = size[node] > 0
        if is_split:  # So far the children have added up their risks and counted themselves.
            gain[node] = risk[node] - gain[node]
            if gain[node] <= TOLERANCE * risk[node]:
                gain[node] = 0.0
            size[node] -= 1
            level[node] = gain[node] / size[node] if size[node] > 0 else 0.0
        done = False
        while not done:
            top = heap[node]
            done = top < 0 or level[top] < level[node]
            if not done:
                gain[node] += gain[top]
                size[node] += size[top]
                level[node] = gain[node] / size[node]
                owner, first, second = node, left[top], right[top]
            elif node > 0:
                owner = parent[node]
                gain[owner] += risk[node]
                size[owner] += 1
                left[node] = top
                first, second = heap[owner], node if is_split else -1
            else:
                break
            # Merges two heaps into the owner's.
            tail = -1
            while True:
                if first < 0 or (second >= 0 and level[second] > level[first]):
                    first, second = second, first
                if tail < 0:
                    heap[owner] = first
                else:
                    left[tail] = first
                if second < 0:
                    break
                tail, first = first, right[first]
                right[tail] = left[tail]
    for node in range(1, len(parent)):
        if level[node] > level[parent[node]]:
            level[node] = level[parent[node]]


@kernel
def add_losses(
    parent: Ints,
    value: Floats,
    label: Ints,
    balance: Floats,
    norms: Floats,
    costs: Floats,
    measure: int,
    nodes: Ints,
    target: Floats,
    weight: Floats,
    score_weight: Floats,
    sums: Floats,
) -> None:
    """Adds each row's loss to its node and to every node above, as if that one were its leaf.

    The columns of `sums` take the loss and its square, by `weight`; the error that scores are
    made of (a wrong label, or the squared error) and its square, by `score_weight`; and, if there
    is a `balance` for each class, the Brier score, plain and with classes weighted by that. For
    those, `norms` holds each node's sum of squared shares, the same of its balanced shares, and
    what scales these to add up to 1. Class -1 is one that the tree never saw.
    """
    for row in range(len(nodes)):
        node, actual = nodes[row], target[row]
        while node >= 0:
            if measure == COST:
                index = int(actual)
                error = 0.0 if index == label[node] else 1.0
                loss = costs[index, label[node]] if len(costs) and index >= 0 else error
                if len(balance) and index >= 0:
                    share = value[node, index]
                    sums[node, 4] += weight[row] * (1 + norms[0, node] - 2 * share)
                    share *= balance[index] * norms[2, node]
                    sums[node, 5] += weight[row] * balance[index] * (1 + norms[1, node] - 2 * share)
            else:
                predicted = value[node, 0]
                loss = error = (actual - predicted) * (actual - predicted)
                if measure == ABSOLUTE:
                    loss = abs(actual - predicted)
                elif measure == DEVIANCE:
                    loss = predicted - actual
                    if actual > 0:
                        loss += actual * math.log(actual / predicted)
            sums[node, 0] += weight[row] * loss
            sums[node, 1] += weight[row] * loss * loss
            sums[node, 2] += score_weight[row] * error
            sums[node, 3] += score_weight[row] * error * error
            node = parent[node]


@kernel
def mark_reduced_error(
    parent: Ints,
    as_leaf: Floats,
    as_split: Floats,
    best_first: bool,
    prune_ties: bool,
    best_below: Floats,
    cut: Flags,
) -> None:
    """Marks the nodes to cut. `as_split` starts as the loss of the rows that stop at each node.

    Best-first needs no queue. Cutting the node that gains most leaves every node above it with
    a loss, so a node is cut just if it gains, and no node below it gains more.
    """
    for node in range(len(parent) - 1, -1, -1):
        gain = as_split[node] - as_leaf[node]
        slack = TOLERANCE * as_leaf[node]
        cut[node] = gain >= -slack if prune_ties else gain > slack
        if best_first:
            cut[node] = cut[node] and gain >= best_below[node] - slack
        elif cut[node]:
            as_split[node] = as_leaf[node]
        if node > 0:
            above = parent[node]
            as_split[above] += as_split[node]
            best_below[above] = max(best_below[above], best_below[node], gain)
