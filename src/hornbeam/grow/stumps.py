"""The splitter's two halves for Python callers: find one column's split, or apply a given one.

Each gives a *stump*, a tree of one split, which can be read as it is or grafted onto another tree.
All take resolved settings, and `rows` marks the node's rows in the table.
"""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from hornbeam.arrays import Flags, Floats, Ints
from hornbeam.data.dataset import Dataset
from hornbeam.errors import InputError
from hornbeam.grow import parameters
from hornbeam.grow.grower import Grower, Subtree
from hornbeam.grow.schedule import grow_all
from hornbeam.grow.workspace import Batch, Worker, Workspace, root_of
from hornbeam.settings import Settings
from hornbeam.splitter.best_split import choose_split
from hornbeam.splitter.layout import BY_THRESHOLD, COMPETITOR, NO_GAIN, NODE, OPEN, ROUTE
from hornbeam.tree.nodes import Tree
from hornbeam.tree.schema import Column


def best_stump(
    data: Dataset, settings: Settings, rows: Flags, column: int, guard_levels: bool = False
) -> Tree | None:
    """A column's best split, or None if it has none that the settings allow.

    Limits on the size of leaves hold as in a tree on the whole table. Other limits do not.
    """
    prepared = _prepare(data, settings, rows, slice(column, column + 1), guard_levels)
    if prepared is None:
        return None
    grower, space = prepared
    grow_all(replace(space, params=space.params._replace(min_gain=0.0)), 1)
    stump = grower.finish(space)
    if stump.n_nodes == 1:
        return None
    return replace(stump, column=np.where(stump.is_leaf, stump.column, np.int32(column)))


def column_gains(
    data: Dataset, settings: Settings, rows: Flags, guard_levels: bool = False
) -> tuple[Floats, int]:
    """Each column's gain as the grower counts it, and the column that wins, or -1.

    A gain is per unit of weight, and less the charges for chance and for a C4.5 threshold. It is
    NO_GAIN where the column may not split the node.
    """
    prepared = _prepare(data, settings, rows, slice(None), guard_levels)
    if prepared is None:
        return np.full(len(data.schema.columns), NO_GAIN), -1
    space = prepared[1]
    # No split gains so much, so the node is scored and then left as it is.
    scoring = space.params._replace(min_gain=math.inf, scores_losers=True)
    worker = Worker(replace(space, params=scoring))
    worker.push(root_of(space))
    worker.grow()
    choose_split(space.table.columns, space.params, worker.state)
    weight, column = worker.state.summary[["weight", "column"]].item()
    return worker.state.splits["gain"] / weight, column


def _prepare(
    data: Dataset, settings: Settings, rows: Flags, columns: slice, guard_levels: bool
) -> tuple[Grower, Workspace] | None:
    """For one split of some rows on some columns. None if the rows weigh nothing."""
    schema = replace(data.schema, columns=data.schema.columns[columns])
    node = Dataset(schema, data.cells[:, columns], data.target, data.weight).take(rows)
    if not (node.n_rows if node.weight is None else node.weight.any()):
        return None
    weight = parameters.splitting_weights(data.weight, data.target, settings.cost_matrix)
    n_rows, total, unit = data.n_rows, None, 1.0
    if weight is not None:
        unit = parameters.weight_unit(weight.max())
        n_rows, total = int(np.count_nonzero(weight)), float((weight / unit).sum())
    whole = parameters.make_parameters(schema, settings, n_rows, total, competitor_depth=1)
    params = whole._replace(
        max_depth=1, min_split_rows=2 * whole.min_pair_rows, max_features=len(schema.columns)
    )
    settings = replace(
        settings, monotonic_cst=settings.monotonic_cst and settings.monotonic_cst[columns]
    )
    plans = parameters.column_plans(schema, settings, data.n_rows, guard_levels)
    grower = Grower(node, settings, subtree=Subtree(params, plans, unit, (0, -math.inf, math.inf)))
    return grower, grower.workspace(None, 1)


def given_stump(
    data: Dataset,
    settings: Settings,
    rows: Flags,
    column: int,
    first_branch: float | Collection[int],
    missing_branch: int | None = None,
) -> Tree:
    """The split whose first branch takes the cells up to a threshold, or those of some codes.

    The second takes every other code of the column. Unless told, missing cells follow the heavier
    branch. No limit on sizes applies, but each branch must get a row.
    """
    node = data.take(rows if data.weight is None else rows & (data.weight > 0))
    described, cells = data.schema.columns[column], node.cells[:, column].astype(np.float64)
    is_missing = np.isnan(cells)
    threshold, codes = math.nan, np.empty(0, np.int32)
    if isinstance(first_branch, Collection):
        codes = np.arange(len(described.categories), dtype=np.int32)
        branch_of = np.isin(codes, list(first_branch), invert=True).astype(np.int32)
        is_right = np.isin(cells, codes[branch_of == 1])
    else:
        threshold, branch_of, is_right = float(first_branch), codes, cells > first_branch
    if missing_branch is None:
        weight = None if node.weight is None else node.weight[~is_missing]
        left, right = np.bincount(is_right[~is_missing], weight, 2)
        missing_branch = int(right >= left or threshold == math.inf)
    is_right[is_missing] = missing_branch
    if is_right.all() or not is_right.any():
        raise InputError(f"This split of {described.name!r} leaves a branch with no rows.")

    # The engine is shown only which side each row is on.
    sides = Dataset(
        replace(data.schema, columns=(Column(described.name),)),
        is_right[:, None].astype(np.float64),
        node.target,
        node.weight,
    )
    grower = Grower(sides, replace(settings, monotonic_cst=None))
    space = grower.workspace(None, 1)
    worker = Worker(space)
    worker.push(root_of(space))
    worker.pop_node()
    origin = space.rows.origin
    impose_split(worker, 0, sides.cells[origin, 0], is_right[origin])
    while worker.n_waiting:
        worker.pop_node()
    worker.flush()
    stump = grower.finish(space)
    stump.missing_branch[0] = missing_branch
    return replace(
        stump,
        column=np.where(stump.is_leaf, stump.column, np.int32(column)),
        threshold=np.where(stump.is_leaf, np.nan, threshold),
        route_start=np.array([0, len(codes), len(codes), len(codes)]),
        route_code=codes,
        route_branch=branch_of,
    )


def impose_split(worker: Worker, column: int, cells: Floats, is_right: Flags) -> Ints:
    """Splits the node that the worker has just popped, and stacks its children, the left on top.

    `cells` and `is_right` are in the order of the node's rows. Returns their new order. The
    children can be popped and split in this way, but not scored.
    """
    space, record = worker.space, worker.last_record[0]
    start, end, depth = worker.state.summary[["start", "end", "depth"]].item()
    rows, is_missing = space.rows.origin[start:end], np.isnan(cells)
    record["column"], record["n_children"] = column, 2
    if is_missing.any():
        record["missing_branch"] = is_right[is_missing.argmax()]
    if space.table.columns["method"][column] != BY_THRESHOLD:
        present = np.flatnonzero(~is_missing)
        examples = present[np.unique(cells[present], return_index=True)[1]]
        routes = np.empty(len(examples), ROUTE)
        routes["key"], routes["row"] = record["key"], rows[examples]
        routes["branch"] = is_right[examples]
        space.output.append(Batch(np.empty(0, NODE), routes, np.empty(0, COMPETITOR)))
    else:
        low = np.where(is_right | is_missing, -math.inf, cells).argmax()
        beyond = is_right & ~is_missing
        high = np.where(beyond, cells, math.inf).argmin() if beyond.any() else is_right.argmax()
        record["low_row"], record["high_row"] = rows[low], rows[high]
    order = np.argsort(is_right, kind="stable").astype(np.int32)
    for array in (
        rows,
        *(a[start:end] for a in (space.rows.label, space.rows.value, space.rows.weight)),
    ):
        array[:] = array[order[: len(array)]]
    middle, below = end - int(is_right.sum()), (depth + 1, -math.inf, math.inf, 0, True, False, 0.0)
    worker.push(np.array([(middle, end, *below), (start, middle, *below)], OPEN))
    return order
