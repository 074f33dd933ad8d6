"""Applies plans to rows, measures their leaves, and prunes them to a number of leaves."""

import math

from hornbeam.kernels.compiling import Floats, Ints, inlined, kernel, unsigned
from hornbeam.kernels.layout import EXHAUSTED, SHIFT, Entries, Record, Records
from hornbeam.kernels.partitioning import select_rows
from hornbeam.kernels.search.layout import (
    AMOUNTS,
    BASE,
    COSTS,
    COUNT,
    LEAF,
    SQUARES,
    TWO_CLASSES,
    WEIGHT,
    Task,
)


@inlined
def beats(task: Task, cost: float, other: float) -> bool:
    """Whether a cost is lower than another by more than rounding errors."""
    return cost < other - task.leaf_price / 2


@inlined
def goes_left(task: Task, split: Record, position: int) -> bool:
    value = task.values[split.column, position]
    if math.isnan(value):
        return bool(split.missing_left)
    if task.by_subset[split.column]:
        return bool(split.subset >> int(value) & 1)
    return bool(value <= split.at)


@kernel
def select_side(
    task: Task, part: Entries, plan: Records, is_left: bool, destination: Entries, out: Entries
) -> int:
    """Copies one side of the plan's first split to `out`, flattened, and returns its rows."""
    n_rows, split = 0, plan[0]
    for entry in part[0]:
        position = entry >> SHIFT
        is_kept = goes_left(task, split, position) == is_left
        destination[position] = position << SHIFT if is_kept else EXHAUSTED
        n_rows += is_kept
    if n_rows:
        select_rows(part, destination, out[: len(part) * n_rows].reshape((len(part), n_rows)))
    return n_rows


@inlined
def add_row(task: Task, position: int, sums: Floats) -> None:
    sums[WEIGHT] += task.weight[position]
    sums[COUNT] += 1
    sums[BASE] += task.base[position]
    label, amount = task.label[position], task.amount[position]
    if task.loss == COSTS:
        for prediction in range(task.n_amounts):
            sums[AMOUNTS + prediction] += amount * task.payoff[label, prediction]
    else:
        sums[AMOUNTS + label] += amount


@inlined
def leaf_loss(task: Task, sums: Floats) -> float:
    score = sums[AMOUNTS]
    if task.loss == TWO_CLASSES:
        score = abs(score)
    elif task.loss == SQUARES:
        # A weight found by subtraction can be all rounding error.
        score = min(score * score / sums[WEIGHT], sums[BASE]) if sums[WEIGHT] > 0 else 0.0
    for place in range(AMOUNTS + 1, AMOUNTS + task.n_amounts):
        score = max(score, sums[place])
    return float(sums[BASE] - score)


@inlined
def may_be_leaf(task: Task, sums: Floats) -> bool:
    return bool(
        sums[COUNT] >= task.min_leaf_rows and max(sums[WEIGHT], 0.0) >= task.min_leaf_weight
    )


@kernel
def link_nodes(plan: Records, ends: Ints) -> None:
    """Finds where each node's subtree ends. The right child of a node is `ends[node + 1]`."""
    for node in range(len(plan) - 1, -1, -1):
        ends[node] = node + 1 if plan[node].column < 0 else ends[ends[node + 1]]


@kernel
def sum_nodes(
    task: Task, rows: Entries, plan: Records, ends: Ints, leaf_of: Ints, sums: Floats, lists: Ints
) -> None:
    """Sends some entries down a plan. Notes the leaf of each, and adds up every node's sums.

    Rows are parted node by node, which needs no branches. A node's rows follow those of the leaves
    before it in `lists[0]`, and their count is put in its sums ahead of time.
    """
    listed, spill, start = lists[0], lists[1], 0
    for i in range(len(rows)):
        listed[i] = i
    sums[0, COUNT] = len(rows)
    for node in range(len(plan)):
        split, own = plan[node], listed[start : start + int(sums[node, COUNT])]
        if split.column < 0:
            sums[node, COUNT] = 0
            for i in own:
                leaf_of[unsigned(i)] = node
            start += len(own)
            continue
        n_left, n_right = unsigned(0), unsigned(0)
        for i in own:
            is_left = goes_left(task, split, unsigned(rows[unsigned(i)] >> SHIFT))
            own[n_left] = spill[n_right] = i
            n_left, n_right = n_left + unsigned(is_left), n_right + unsigned(not is_left)
        for place in range(n_right):
            own[unsigned(n_left + place)] = spill[place]
        sums[node + 1, COUNT], sums[ends[node + 1], COUNT] = n_left, n_right
    for i in range(len(rows)):
        add_row(task, unsigned(rows[i] >> SHIFT), sums[leaf_of[i]])
    for node in range(len(plan) - 1, -1, -1):
        if plan[node].column >= 0:
            for place in range(sums.shape[1]):
                sums[node, place] = sums[node + 1, place] + sums[ends[node + 1], place]


@kernel
def trim_plan(
    task: Task,
    plan: Records,
    ends: Ints,
    sums: Floats,
    starts: Ints,
    costs: Floats,
    on_left: Ints,
    leaves: Ints,
    trimmed: Records,
) -> tuple[float, int]:
    """Finds the cheapest pruning that keeps the size limits. Returns its cost and its nodes.

    Entry starts[node] + k of `costs` is the least cost of the node with k + 1 leaves, and there is
    room for as many leaves as the node may have. If every node has just one entry, they are free
    to have any number. A leaf has none `on_left`.
    """
    is_free = len(costs) == len(plan)
    for node in range(len(plan) - 1, -1, -1):
        own = costs[starts[node] : starts[node + 1]]
        for k in range(len(own)):
            own[k] = math.inf
        own[0] = leaf_loss(task, sums[node]) + task.leaf_price
        leaves[node] = on_left[starts[node]] = 0
        if plan[node].column < 0 or sums[node, COUNT] < task.min_split_rows:
            continue
        left, right = node + 1, ends[node + 1]
        if not (may_be_leaf(task, sums[left]) and may_be_leaf(task, sums[right])):
            continue
        for a in range(starts[left + 1] - starts[left]):
            for b in range(starts[right + 1] - starts[right]):
                cost = costs[starts[left] + a] + costs[starts[right] + b]
                k = 0 if is_free else a + b + 1
                if k < len(own) and beats(task, cost, own[k]):
                    own[k], on_left[starts[node] + k] = cost, a + 1
    best, n_nodes = math.inf, 0
    for k in range(starts[1]):
        if beats(task, costs[k], best):
            best, leaves[0] = costs[k], k + 1
    for node in range(len(plan)):
        if leaves[node]:
            trimmed[n_nodes] = plan[node]
            n_left = on_left[starts[node] + leaves[node] - 1]
            if n_left:
                leaves[node + 1], leaves[ends[node + 1]] = n_left, max(leaves[node] - n_left, 1)
            else:
                trimmed[n_nodes].column = LEAF
            n_nodes += 1
    return best, n_nodes
