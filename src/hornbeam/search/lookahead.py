"""Improves a greedy tree from the root down, judging splits by the subtrees that they lead to.

At each node the candidates are the splits of its current subtree, and the best split of each column
in a tree of depth two. Each is completed, the best few are polished, and the subtree is replaced if
one of them costs less. Effort is counted in passes over the node, never in seconds, so the result
does not depend on the machine.

Polishing refits a split to its subtrees. With them and their predictions fixed, each row would lose
less on one side than on the other. The best split is then the best stump for two classes, with the
differences as weights, as in tree alternating optimisation (Carreira-Perpinan and Tavallali,
NeurIPS 2018).
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hornbeam.arrays import Flags, Floats
from hornbeam.grow.grower import Grower
from hornbeam.grow.schedule import grow_all
from hornbeam.grow.workspace import merged
from hornbeam.search import layout
from hornbeam.search.clock import Clock
from hornbeam.search.layout import AMOUNTS, LEAF, SPLIT, WEIGHT, Task
from hornbeam.search.plans import (
    ONE_LEAF,
    Found,
    Node,
    Plan,
    branches,
    count_leaves,
    is_cheaper,
    join,
    make_node,
    rework,
    route,
    side_of,
    trim,
)
from hornbeam.search.problem import Problem
from hornbeam.search.solver import Solver
from hornbeam.threads import map_on_threads

_FROM_COLUMNS, _FROM_SUBTREE, _FINALISTS = 16, 7, 3
# Passes over a node of depth two: to solve it, and to judge the split that leads to it.
_THOROUGH, _QUICK = 24, 3
_POLISHING_ROUNDS = 4
_SWEEPS = 2
# Under a limit on leaves, completions go so much deeper than a balanced tree before pruning.
_EXTRA_DEPTH = 2
_CELLS_FOR_THREADS = 20_000


class Lookahead:
    def __init__(
        self, problem: Problem, root: Node, clock: Clock, n_threads: int, report: Callable[[], None]
    ) -> None:
        self.problem, self.task, self.root = problem, problem.task, root
        self.clock, self.report = clock, report
        n_threads = n_threads if root.part.size >= _CELLS_FOR_THREADS else 1
        self.solvers = [Solver(self.task, Node(root.part, 2, 4), clock) for _ in range(n_threads)]

    def run(self) -> Plan:
        task, root = self.task, self.root
        if self.clock.is_up():
            return ONE_LEAF
        rollouts = Rollouts(self.problem, root)
        best = trim(task, root, rollouts.extend(ONE_LEAF, [_rollout_depth(root)]))
        for _ in range(1 if root.is_full else _SWEEPS):
            plan = rework(task, root, best.plan, self._revise)
            if not (root.is_full or self.clock.is_up()):
                # Leaves may now be of more use in another branch.
                room = [min(root.depth - depth, _EXTRA_DEPTH) for depth in _leaf_depths(plan)]
                plan = rollouts.extend(plan, room)
            previous, best = best, trim(task, root, plan)
            if not is_cheaper(task, best.cost, previous.cost):
                break
        return best.plan

    def _revise(self, node: Node, plan: Plan) -> tuple[Plan, bool]:
        self.report()
        if self.clock.is_up():
            return plan, True
        solver, current = self.solvers[0], trim(self.task, node, plan)
        if current.cost < 2.5 * self.task.leaf_price:
            return current.plan, True
        if node.depth <= 2:
            return self._solve_shallow(solver, node, current).plan, True
        candidates = self._propose(node, current.plan)
        is_exact = node.depth == 3 and node.is_full
        rollouts = None if is_exact else Rollouts(self.problem, node)

        def complete(split: Plan, thread: int) -> Found:
            if self.clock.is_up():
                return current
            if rollouts is None:
                return self._complete_by_solving(self.solvers[thread], node, split)
            depths = [_rollout_depth(node) - 1] * 2
            return trim(self.task, node, rollouts.extend(join(split, ONE_LEAF, ONE_LEAF), depths))

        def polish(found: Found, thread: int) -> Found:
            plan = self.solvers[thread].fill_stumps(node, found.plan)
            return self._polish(self.solvers[thread], node, trim(self.task, node, plan))

        n_threads = len(self.solvers) if node.part.size >= _CELLS_FOR_THREADS else 1
        completed = map_on_threads(complete, candidates, n_threads)
        finalists = sorted(completed, key=_cost)[:_FINALISTS]
        if not is_exact:
            finalists.append(current)
        for found in map_on_threads(polish, finalists, n_threads):
            current = found if is_cheaper(self.task, found.cost, current.cost) else current
        return current.plan, is_exact

    def _propose(self, node: Node, plan: Plan) -> list[Plan]:
        self._survey(Node(node.part, 1, 2))
        best_by_column = self._survey(Node(node.part, 2, 4))
        splits = np.flatnonzero(plan["column"] != LEAF)
        highest = splits[np.argsort(_depths(plan)[splits], kind="stable")][:_FROM_SUBTREE]
        candidates = join(plan[highest], best_by_column[:_FROM_COLUMNS])
        distinct = {split: index for index, split in enumerate(candidates.tolist())}
        return [candidates[index : index + 1] for index in distinct.values()]

    def _survey(self, node: Node) -> Plan:
        """Each column's best first split, best first. Solvers will try the same ones first."""
        stack = self.solvers[0].stack
        self.solvers[0].solve(node, _THOROUGH)
        order = stack.order[stack.column_cost[stack.order].argsort(kind="stable")]
        tried = order[: np.isfinite(stack.column_cost).sum()]
        hints = join(stack.hints)
        hints[tried] = stack.column_best[tried]
        for solver in self.solvers:
            solver.prefer(order, hints)
        return hints[tried]

    def _complete_by_solving(self, solver: Solver, node: Node, split: Plan) -> Found:
        cost, pieces = 0.0, [split]
        for is_left in (True, False):
            part = side_of(self.task, node.part, split, is_left)
            found = solver.solve(Node(part, 2, 4), _QUICK) if part.size else None
            if found is None:
                return Found(math.inf, ONE_LEAF)
            cost += found.cost
            pieces.append(found.plan)
        return Found(cost, join(*pieces))

    def _solve_shallow(self, solver: Solver, node: Node, current: Found) -> Found:
        found = solver.solve(node, _THOROUGH, current.cost)
        return current if found is None else Found(found.cost, solver.fill_stumps(node, found.plan))

    def _polish(self, solver: Solver, node: Node, best: Found) -> Found:
        """Takes turns at fitting the subtrees to the first split, and the split to the subtrees."""
        for _ in range(_POLISHING_ROUNDS):
            if len(best.plan) == 1 or self.clock.is_up():
                break
            if node.depth == 3:
                best = self._solve_sides(solver, node, best.plan)
            refitted = trim(self.task, node, refit_first_split(solver, node, best.plan))
            if not is_cheaper(self.task, refitted.cost, best.cost):
                break
            best = refitted
        return best

    def _solve_sides(self, solver: Solver, node: Node, plan: Plan) -> Found:
        pieces = [plan[:1], *branches(plan)]
        for index, is_left in ((1, True), (2, False)):
            leaves = node.leaves - count_leaves(pieces[3 - index])
            side = make_node(side_of(self.task, node.part, plan, is_left), 2, leaves)
            current = trim(self.task, side, pieces[index])
            pieces[index] = self._solve_shallow(solver, side, current).plan
        return trim(self.task, node, join(*pieces))


def _cost(found: Found) -> float:
    return found.cost


def _rollout_depth(node: Node) -> int:
    return min(node.depth, (node.leaves - 1).bit_length() + _EXTRA_DEPTH)


def _depths(plan: Plan) -> Plan:
    depths, waiting = [], [0]
    for column in plan["column"].tolist():
        depths.append(waiting.pop())
        waiting += [depths[-1] + 1] * 2 * (column != LEAF)
    return np.array(depths)


def _leaf_depths(plan: Plan) -> list[int]:
    return list(_depths(plan)[plan["column"] == LEAF].tolist())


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


class Rollouts:
    """Grows greedy plans on any of one node's rows."""

    def __init__(self, problem: Problem, node: Node) -> None:
        self._task, self._rows = problem.task, node.part[0]
        self._data = problem.data.take(node.positions)
        self._grower = Grower(self._data, problem.settings)

    def extend(self, plan: Plan, depths: list[int]) -> Plan:
        """Grows each leaf of a plan by so many levels."""
        leaf_of, pieces = route(self._task, self._rows, plan).leaf_of, []
        levels = iter(depths)
        for index, column in enumerate(plan["column"].tolist()):
            is_leaf = column < 0
            pieces.append(self._grow(leaf_of == index, next(levels)) if is_leaf else plan[[index]])
        return join(*pieces)

    def _grow(self, rows: Flags, depth: int) -> Plan:
        if depth == 0 or not rows.any():
            return ONE_LEAF
        space = self._grower.workspace(rows, 1)
        space = replace(space, params=space.params._replace(max_depth=depth))
        grow_all(space, 1)
        nodes, routes, _ = merged(space.output)
        # A key is depth << 32 | start. By start and then by depth, nodes are in preorder.
        keys = _swap_halves(nodes["key"])
        order = keys.argsort()
        nodes, cells = nodes.take(order), self._data.cells
        plan = np.zeros(len(nodes), SPLIT)
        plan["column"], plan["missing_left"] = nodes["column"], nodes["missing_branch"] == 0
        plan["at"] = np.where(nodes["low_row"] < 0, 0.0, cells[nodes["low_row"], nodes["column"]])
        if len(routes):
            routes = routes.compress(routes["branch"] == 0)
            owner = keys[order].searchsorted(_swap_halves(routes["key"]))
            codes = cells[routes["row"], nodes["column"][owner]].astype(np.int64)
            plan["subset"] = np.bincount(owner, 1 << codes, len(plan))
        return plan


def _swap_halves(keys: Plan) -> Plan:
    return keys << 32 | keys >> 32
