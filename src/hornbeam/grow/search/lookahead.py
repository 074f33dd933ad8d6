"""Improves a greedy tree from the root down, judging splits by the subtrees that they lead to.

At each node the candidates are the splits of its current subtree, and the best split of each column
in a tree of depth two. Each is completed, the best few are polished, and the subtree is replaced if
one of them costs less. Effort is counted in passes over the node, never in seconds, so the result
does not depend on the machine.
"""

import math
from collections.abc import Callable

import numpy as np

from hornbeam.grow.search.clock import Clock
from hornbeam.grow.search.plans import (
    ONE_LEAF,
    Found,
    Node,
    Plan,
    beats,
    branches,
    count_leaves,
    join,
    make_node,
    rework,
    side_of,
    trim,
)
from hornbeam.grow.search.problem import Problem
from hornbeam.grow.search.refitting import refit_first_split
from hornbeam.grow.search.rollouts import Rollouts
from hornbeam.grow.search.solver import Solver
from hornbeam.kernels.search.layout import LEAF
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
            if not beats(task, best.cost, previous.cost):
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

        def complete(split: Plan, lane: int) -> Found:
            if self.clock.is_up():
                return current
            if rollouts is None:
                return self._complete_by_solving(self.solvers[lane], node, split)
            depths = [_rollout_depth(node) - 1] * 2
            return trim(self.task, node, rollouts.extend(join(split, ONE_LEAF, ONE_LEAF), depths))

        def polish(found: Found, lane: int) -> Found:
            plan = self.solvers[lane].fill_stumps(node, found.plan)
            return self._polish(self.solvers[lane], node, trim(self.task, node, plan))

        n_threads = len(self.solvers) if node.part.size >= _CELLS_FOR_THREADS else 1
        completed = map_on_threads(complete, candidates, n_threads)
        finalists = sorted(completed, key=_cost)[:_FINALISTS]
        if not is_exact:
            finalists.append(current)
        for found in map_on_threads(polish, finalists, n_threads):
            current = found if beats(self.task, found.cost, current.cost) else current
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
            if not beats(self.task, refitted.cost, best.cost):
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
