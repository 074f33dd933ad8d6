"""Completes a split with the greedy engine."""

from dataclasses import replace

import numpy as np

from hornbeam.grow.grower import Grower
from hornbeam.grow.schedule import grow_all
from hornbeam.grow.search.plans import ONE_LEAF, Node, Plan, join, route
from hornbeam.grow.search.problem import Problem
from hornbeam.kernels.compiling import Flags
from hornbeam.kernels.layout import NODE, ROUTE
from hornbeam.kernels.search.layout import SPLIT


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
        space = replace(space, rules=space.rules._replace(max_depth=depth))
        grow_all(space, 1, lambda _: None)
        nodes = np.concatenate(space.notes.nodes).view(NODE)
        routes = np.concatenate(space.notes.routes).view(ROUTE)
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
