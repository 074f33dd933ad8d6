"""Finds the leaf of another class that each row can reach by the smallest change.

The search is depth first. A branch that the row does not take costs something in its column, and a
column costs the most that any branch on the path asks of it. Costs only rise on the way down, so a
node dearer than the best leaf so far is dropped with all below it.
"""

import math
from typing import NamedTuple

from hornbeam.kernels.compiling import Flags, Floats, Ints, Longs, inlined, kernel
from hornbeam.kernels.walking import routed_branch

# Distances are counted in whole parts of this, so that their sum does not depend on their order.
FULL_DISTANCE = 1 << 32


class Nodes(NamedTuple):
    column: Ints
    threshold: Floats
    first_child: Ints
    n_children: Ints
    missing_branch: Ints
    unseen_branch: Ints
    route_start: Longs
    route_code: Ints
    route_branch: Ints
    depth: Ints
    weight: Floats
    sole_label: Ints  # what all leaves below predict, or -1 if they differ
    scale: Floats  # of the node's column
    is_coded: Flags


@inlined
def _branch_taken(nodes: Nodes, node: int, cell: float) -> int:
    if cell != cell:
        return int(nodes.missing_branch[node])
    if not (nodes.is_coded[node] and (cell < 0 or math.isnan(nodes.threshold[node]))):
        return int(cell > nodes.threshold[node])
    return routed_branch(
        node, cell, nodes.route_start, nodes.route_code, nodes.route_branch, nodes.unseen_branch
    )


@inlined
def _distance(nodes: Nodes, node: int, cell: float) -> int:
    gap = abs(cell - nodes.threshold[node])
    if nodes.is_coded[node] or not gap < math.inf:
        return FULL_DISTANCE
    return int(FULL_DISTANCE / (1 + nodes.scale[node] / gap))


@kernel
def find_nearest(
    nodes: Nodes,
    cells: Floats,
    labels: Ints,
    cost_of_a_column: int,
    spent: Longs,
    trail: Longs,
    waiting: Longs,
    nearest: Ints,
) -> None:
    """Writes -1 where no leaf has another class.

    `spent` (all 0) is each column's cost on the current path, `trail` the column and its earlier
    cost at each level of that path, and `waiting` a stack of node, total cost, column and its cost.
    """
    for row in range(len(cells)):
        best, best_cost = -1, 1 << 62
        waiting[0, 0] = waiting[0, 1] = waiting[0, 2] = waiting[0, 3] = 0
        n_waiting, n_levels = 1, 0
        while n_waiting:
            n_waiting -= 1
            node, cost = waiting[n_waiting, 0], waiting[n_waiting, 1]
            if cost > best_cost or nodes.sole_label[node] == labels[row]:
                continue
            if nodes.n_children[node] == 0:
                is_tie = cost == best_cost
                if not is_tie or (nodes.weight[node], best) > (nodes.weight[best], node):
                    best, best_cost = node, cost
                continue
            while n_levels > nodes.depth[node]:
                n_levels -= 1
                spent[trail[n_levels, 0]] = trail[n_levels, 1]
            entered = waiting[n_waiting, 2]
            trail[n_levels, 0], trail[n_levels, 1] = entered, spent[entered]
            spent[entered] = waiting[n_waiting, 3]
            n_levels += 1

            column = nodes.column[node]
            cell, before = cells[row, column], spent[column]
            taken = _branch_taken(nodes, node, cell)
            changed = max(before, cost_of_a_column + _distance(nodes, node, cell))
            # The row's own branch goes on last, to be searched first.
            for place in range(1, nodes.n_children[node] + 1):
                after = before if place == nodes.n_children[node] else changed
                child = nodes.first_child[node] + (taken + place) % nodes.n_children[node]
                if cost + after - before <= best_cost:
                    waiting[n_waiting, 0], waiting[n_waiting, 1] = child, cost + after - before
                    waiting[n_waiting, 2], waiting[n_waiting, 3] = column, after
                    n_waiting += 1
        for level in range(n_levels):
            spent[trail[level, 0]] = 0
        nearest[row] = best
