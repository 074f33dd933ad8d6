"""Plans, the bare trees that a search works on, and the nodes that they are made for."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hornbeam.kernels.compiling import Floats, Ints
from hornbeam.kernels.layout import SHIFT, Entries, Records
from hornbeam.kernels.search import plans
from hornbeam.kernels.search.layout import AMOUNTS, LEAF, SPLIT, Task
from hornbeam.kernels.search.plans import link_nodes, select_side, sum_nodes, trim_plan

Plan = Records

ONE_LEAF: Plan = np.array([(LEAF, 0, False, 0.0)], SPLIT)
beats: Callable[[Task, float, float], bool] = plans.beats.py_func  # type: ignore[attr-defined]
_BYTES = np.dtype((np.void, SPLIT.itemsize))


class Node(NamedTuple):
    """Some rows, and the most levels and leaves that their tree may have."""

    part: Entries
    depth: int
    leaves: int

    @property
    def positions(self) -> Entries:
        return np.asarray(self.part[0] >> SHIFT)

    @property
    def is_full(self) -> bool:
        """Whether the depth alone limits the tree."""
        return self.leaves >= min(1 << self.depth, self.part.shape[1])


class Found(NamedTuple):
    cost: float
    plan: Plan


class Routed(NamedTuple):
    ends: Ints  # where each node's subtree ends
    leaf_of: Ints  # by row
    sums: Floats  # by node


def make_node(part: Entries, depth: int, leaves: int) -> Node:
    depth = min(depth, leaves - 1)
    return Node(part, depth, min(leaves, 1 << depth))


def join(*pieces: Plan) -> Plan:
    # As bytes, since NumPy copies records one field at a time.
    return np.concatenate([plan.view(_BYTES) for plan in pieces]).view(SPLIT)


def count_leaves(plan: Plan) -> int:
    return (len(plan) + 1) // 2


def subtree_ends(plan: Plan) -> Ints:
    ends = np.empty(len(plan), np.int32)
    link_nodes(plan, ends)
    return ends


def branches(plan: Plan) -> tuple[Plan, Plan]:
    middle = subtree_ends(plan)[1]
    return plan[1:middle], plan[middle:]


def side_of(task: Task, part: Entries, plan: Plan, is_left: bool) -> Entries:
    """The rows on one side of a plan's first split."""
    destination, flat = np.empty(len(task.label), np.uint32), np.empty(part.size, np.uint32)
    n_rows = select_side(task, part, plan, is_left, destination, flat)
    return flat[: len(part) * n_rows].reshape(len(part), n_rows)


def route(task: Task, rows: Entries, plan: Plan) -> Routed:
    """Sends the rows of one column's entries down a plan."""
    sums = np.zeros((len(plan), AMOUNTS + task.n_amounts))
    routed = Routed(subtree_ends(plan), np.empty(len(rows), np.int32), sums)
    sum_nodes(task, rows, plan, *routed, np.empty((2, len(rows)), np.int32))
    return routed


def trim(task: Task, node: Node, plan: Plan) -> Found:
    """The cheapest pruning of a plan that keeps to the node's leaves and to the size limits."""
    plan = plan if node.leaves > 1 else ONE_LEAF
    ends, _, sums = route(task, node.part[0], plan)
    starts = np.zeros(len(plan) + 1, np.int32)
    most = node.leaves if node.leaves < count_leaves(plan) else 1
    np.minimum((ends - np.arange(len(plan)) + 1) // 2, most).cumsum(out=starts[1:])
    costs, on_left = np.empty(starts[-1]), np.empty(starts[-1], np.int32)
    leaves, trimmed = np.empty(len(plan), np.int32), np.empty(len(plan), SPLIT)
    cost, n_nodes = trim_plan(task, plan, ends, sums, starts, costs, on_left, leaves, trimmed)
    return Found(cost, trimmed[:n_nodes])


def rework(
    task: Task, root: Node, plan: Plan, revise: Callable[[Node, Plan], tuple[Plan, bool]]
) -> Plan:
    """Revises each subtree from the root down, skipping those below one that is declared final.

    Under a limit on leaves, a subtree may use its own and any that the whole has left over.
    """
    done: list[Plan] = []
    waiting, n_leaves = [(root.part, root.depth, plan)], count_leaves(plan)
    while waiting:
        part, depth, plan = waiting.pop()
        n_leaves -= count_leaves(plan)
        node = make_node(part, depth, root.leaves - n_leaves)
        plan, is_final = revise(node, plan) if node.depth else (plan, True)
        n_leaves += count_leaves(plan)
        done.append(plan if is_final else plan[:1])
        if not is_final and len(plan) > 1:
            left, right = branches(plan)
            waiting.append((side_of(task, part, plan, False), depth - 1, right))
            waiting.append((side_of(task, part, plan, True), depth - 1, left))
    return join(*done)
