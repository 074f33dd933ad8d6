"""Finds the best first split for two given subtrees.

With the subtrees and their predictions fixed, each row would lose less on one side than on the
other. The best split is then the best stump for two classes, with the differences as weights, as in
tree alternating optimisation (Carreira-Perpinan and Tavallali, NeurIPS 2018).
"""

import numpy as np

from hornbeam.grow.search.plans import Node, Plan, branches, join, route
from hornbeam.grow.search.solver import Solver
from hornbeam.kernels.compiling import Floats
from hornbeam.kernels.search import layout
from hornbeam.kernels.search.layout import AMOUNTS, WEIGHT, Task


def refit_first_split(solver: Solver, node: Node, plan: Plan) -> Plan:
    """The result may break the size limits, and may be no better."""
    task, rows, positions = solver.task, node.part[0], node.positions
    if len(plan) == 1:
        return plan
    left, right = branches(plan)
    sums = route(task, rows, plan).sums
    on_left = _gains(task, node, sums[1:], left)
    on_right = _gains(task, node, sums[1 + len(left) :], right)
    amount, base, stake = np.empty((3, len(task.label)))
    amount[positions] = leaning = (on_left - on_right) / 2
    base[positions], stake[positions] = abs(leaning), 2 * abs(leaning)
    solver.task = task._replace(
        loss=layout.TWO_CLASSES,
        n_amounts=1,
        label=np.zeros(len(task.label), np.uint16),
        amount=amount,
        base=base,
        stake=stake,
    )
    stump = solver.best_stump(node)
    keeps_sides = len(stump) > 1 and route(solver.task, rows, stump).sums[1, AMOUNTS] > 0
    solver.task = task
    if len(stump) == 1:
        return plan
    return join(stump[:1], left, right) if keeps_sides else join(stump[:1], right, left)


def _gains(task: Task, node: Node, sums: Floats, plan: Plan) -> Floats:
    """What each of the node's rows would score in a subtree whose leaves have these sums."""
    positions, leaf_of = node.positions, route(task, node.part[0], plan).leaf_of
    amount = task.amount[positions]
    if task.loss == layout.SQUARES:
        mean = (sums[:, AMOUNTS] / sums[:, WEIGHT])[leaf_of]
        return np.asarray(mean * (2 * amount - task.weight[positions] * mean))
    if task.loss == layout.TWO_CLASSES:
        return np.asarray(amount * np.where(sums[:, AMOUNTS] > 0, 1, -1)[leaf_of])
    label, predicted = task.label[positions], sums[:, AMOUNTS:].argmax(axis=1)[leaf_of]
    is_costed = task.loss == layout.COSTS
    return np.asarray(amount * (task.payoff[label, predicted] if is_costed else label == predicted))
