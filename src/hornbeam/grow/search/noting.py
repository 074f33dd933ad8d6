"""Notes a plan in a workspace, as the greedy engine notes its own splits, ready for assembly."""

import math

import numpy as np

from hornbeam.data.dataset import Dataset
from hornbeam.grow.search.plans import Plan, route
from hornbeam.grow.search.problem import Problem
from hornbeam.grow.workspace import Worker, Workspace
from hornbeam.kernels.compiling import Flags, Floats, Ints
from hornbeam.kernels.growing import TAKE
from hornbeam.kernels.layout import BY_THRESHOLD, OPEN, ROUTE, SHIFT, Record


def note_plan(problem: Problem, plan: Plan, table: Dataset, space: Workspace) -> None:
    """`space` is the workspace that the problem was made from."""
    origin, worker = space.rows.origin, Worker(space)
    in_order = np.arange(0, len(origin) << SHIFT, 1 << SHIFT, dtype=np.uint32)
    ends, leaf_of, _ = route(problem.task, in_order, plan)
    waiting = [(0, 0, len(origin), 0)]
    while waiting:
        index, start, end, depth = waiting.pop()
        worker.push(np.array([(start, end, depth, -math.inf, math.inf)], OPEN))
        worker.run(0, TAKE)
        if plan["column"][index] < 0:
            continue
        column = problem.source[plan["column"][index]]
        noted, rows = worker.last_noted[0], origin[start:end]
        left, right = index + 1, ends[index + 1]
        cells, is_right = table.cells[rows, column], leaf_of[start:end] >= right
        # Branch 0 holds the lowest value or code.
        if is_right[np.argmin(np.where(np.isnan(cells), math.inf, cells))]:
            left, right, is_right = right, left, ~is_right
        noted["column"], noted["n_children"] = column, 2
        _note_split(noted, rows, cells, is_right, space)
        order = np.argsort(is_right, kind="stable")
        origin[start:end], leaf_of[start:end] = rows[order], leaf_of[start:end][order]
        middle = end - int(is_right.sum())
        waiting += [(right, middle, end, depth + 1), (left, start, middle, depth + 1)]
    worker.hand_in()


def _note_split(
    noted: Record, rows: Ints, cells: Floats, is_right: Flags, space: Workspace
) -> None:
    is_missing = np.isnan(cells)
    if is_missing.any():
        noted["missing_branch"] = is_right[is_missing.argmax()]
    if space.columns["method"][noted["column"]] == BY_THRESHOLD:
        low = np.where(is_right | is_missing, -math.inf, cells).argmax()
        beyond = is_right & ~is_missing
        high = np.where(beyond, cells, math.inf).argmin() if beyond.any() else is_right.argmax()
        noted["low_row"], noted["high_row"] = rows[low], rows[high]
        return
    present = np.flatnonzero(~is_missing)
    examples = present[np.unique(cells[present], return_index=True)[1]]
    routes = np.empty(len(examples), ROUTE)
    routes["key"], routes["row"], routes["branch"] = (
        noted["key"],
        rows[examples],
        is_right[examples],
    )
    space.notes.routes.append(routes.view(np.uint8))
