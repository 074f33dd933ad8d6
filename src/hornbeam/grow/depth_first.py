"""The loop that grows a thread's open nodes, depth first."""

import math

from hornbeam._numba import inlined, kernel, unsigned
from hornbeam.arrays import Floats
from hornbeam.criteria import Criterion
from hornbeam.grow.exchange import (
    Exchange,
    become_idle,
    has_idle_threads,
    is_too_large_for_one,
    offer_node,
    take_node,
)
from hornbeam.splitter.best_split import (
    choose_split,
    draw_columns,
    mark_constant_columns,
    score_columns,
    search_buckets,
    set_floor,
    split_two_rows,
)
from hornbeam.splitter.histogram import lay_out_fields, sum_first_lane
from hornbeam.splitter.late_sort import has_buckets, is_worth_sorting
from hornbeam.splitter.layout import (
    N_COMPETITORS,
    Buffers,
    Groups,
    Parameters,
    Rows,
    Scratch,
    State,
    Sweep,
    Table,
)
from hornbeam.splitter.node_summary import (
    count_classes,
    is_mixed,
    is_within_limits,
    key_of,
    measure_classes,
    summarise_values,
)
from hornbeam.splitter.partition import apply_split, partition_columns
from hornbeam.splitter.ranks import rank_entries, rank_values


@kernel
def pop_node(
    criterion: Criterion,
    table: Table,
    rows: Rows,
    params: Parameters,
    state: State,
    scratch: Scratch,
    buffers: Buffers,
) -> bool:
    """Summarises the node on top of the stack, and records it as a leaf. Says if it may split."""
    node, used, keys = state.summary[0], buffers.used[0], state.histograms.keys
    used.stack -= 1
    top, record = buffers.stack[unsigned(used.stack)], buffers.nodes[unsigned(used.nodes)]
    used.nodes += 1
    node.start, node.end, node.depth, node.level = top.start, top.end, top.depth, top.level
    node.lower, node.upper, node.column = top.lower, top.upper, -1
    record.key, record.n_rows = key_of(node), node.end - node.start
    node.is_small = record.n_rows <= table.small_rows
    node.is_counted = not node.is_small and keys[unsigned(node.level)] == record.key
    if criterion.is_regression:
        summarise_values(criterion, rows, node)
    else:
        if node.is_counted and len(state.totals) > 2:
            sum_first_lane(table, state)
        else:
            count_classes(rows, node, state.totals, scratch.counts)
        measure_classes(criterion, state.totals, state.histograms.labels, node)
    record.column = record.low_row = record.high_row = record.missing_branch = -1
    record.n_children, record.gain = 0, 0.0
    record.weight, record.impurity = node.weight, node.impurity
    record.value = min(max(node.centre, node.lower), node.upper)
    if not is_within_limits(params, record.n_rows, node.depth):
        return False
    if not (
        is_mixed(rows, node.start, node.end) if criterion.is_regression else node.n_classes > 1
    ):
        return False
    lay_out_fields(criterion, rows, state)
    node.n_binned = table.lanes.exact if top.is_sorted else table.lanes.binned
    node.debt, node.is_sorting, node.square_scale = top.debt, False, 0.0
    if node.is_small:
        if not top.is_ranked:
            if not top.is_sorted:
                rank_values(table, rows, node, scratch)
            rank_entries(node.n_binned, table, node)
        node.n_binned = table.lanes.ranked
    else:
        keys[unsigned(node.level)] = -1
        if has_buckets(table, node) and is_worth_sorting(table, params, node):
            node.n_binned, node.is_sorting, node.is_counted = table.lanes.exact, True, False
        if has_buckets(table, node):
            node.square_scale = 0.5 / (node.weight * node.impurity + 1e-300)
    mark_constant_columns(table, params, state)
    if params.max_features < len(state.splits):
        draw_columns(record.key + params.first_position, params, state.splits, scratch.cursor)
    return True


@inlined
def _has_room(buffers: Buffers, most_branches: int) -> bool:
    used = buffers.used[0]
    return bool(
        used.nodes < len(buffers.nodes)
        and used.stack + most_branches <= len(buffers.stack)
        and used.routes + most_branches <= len(buffers.routes)
        and used.competitors + N_COMPETITORS <= len(buffers.competitors)
    )


@kernel
def grow_nodes(
    criterion: Criterion,
    table: Table,
    rows: Rows,
    params: Parameters,
    state: State,
    scratch: Scratch,
    groups: Groups,
    sweep: Sweep | None,
    blocks: Floats | None,
    buffers: Buffers,
    exchange: Exchange,
    budget: int,
    most_nodes: int,
) -> bool:
    """Grows at least one node, if it has or is given one. It goes on until it has passed over
    `budget` rows or `most_nodes`, a buffer is full, or all threads should share the next node.
    Returns whether it had any. What is None is not compiled."""
    node, n_lanes, n_before = state.summary[0], len(table.column_of), buffers.used[0].nodes
    while buffers.used[0].stack or take_node(exchange, buffers):
        while has_idle_threads(exchange) and offer_node(exchange, buffers):
            pass
        is_open = pop_node(criterion, table, rows, params, state, scratch, buffers)
        if is_open and not split_two_rows(table, params, state):
            first, end, enough, is_chosen = 0, n_lanes, math.inf, False
            while True:  # A loop, so that only one copy of the scans is compiled in.
                score_columns(
                    criterion, first, end, enough,
                    table, rows, params, state, scratch, groups, sweep, blocks,
                )  # fmt: skip
                if set_floor(enough, table, params, state):
                    search_buckets(
                        criterion, first, end, enough, table, rows, params, state, scratch
                    )
                if is_chosen or not choose_split(table.columns, params, state):
                    break
                first = int(table.columns[node.column].lane)
                end, enough, is_chosen = first + 1, node.enough, True
        if node.column >= 0 and apply_split(
            criterion, table, rows, params, state, scratch, groups, buffers
        ):
            partition_columns(criterion, 0, n_lanes, table, rows, state, scratch)
        # A small node's rows take longer, and the node itself as long as some more.
        budget -= (node.end - node.start + 6) * (3 if node.is_small else 1)
        if not buffers.used[0].stack:
            become_idle(exchange)
        elif has_idle_threads(exchange) and is_too_large_for_one(exchange, buffers):
            break
        is_spent = budget <= 0 or buffers.used[0].nodes - n_before >= most_nodes
        if is_spent or not _has_room(buffers, len(state.child_start)):
            break
    return bool(buffers.used[0].nodes > n_before)
