"""Applies a split: records it, and moves the node's rows and entries to its children."""

import numpy as np

from hornbeam._numba import inlined, kernel, step, unsigned
from hornbeam._vectors import part
from hornbeam.arrays import Ints, Record
from hornbeam.criteria import Criterion
from hornbeam.splitter.best_split import next_competitor
from hornbeam.splitter.entries import entries_of
from hornbeam.splitter.histogram import count_children
from hornbeam.splitter.late_sort import add_debt, has_buckets
from hornbeam.splitter.layout import (
    BLOCK,
    BY_SUBSET,
    BY_THRESHOLD,
    EXHAUSTED,
    MISSING,
    N_COMPETITORS,
    NEW,
    NO_GAIN,
    ROUNDING,
    SHIFT,
    Buffers,
    Entries,
    Groups,
    Parameters,
    Rows,
    Scratch,
    State,
    Table,
)
from hornbeam.splitter.moving import (
    list_trades,
    move_in_order,
    move_rows_in_order,
    part_in_many,
    part_in_two,
    trade,
    trade_rows,
)
from hornbeam.splitter.node_summary import is_within_limits, key_of, may_split
from hornbeam.splitter.routing import name_rows, send_bins, send_groups
from hornbeam.splitter.sorted import send_entries
from hornbeam.splitter.vector_scan import find_cut


@kernel
def partition_columns(
    criterion: Criterion, first_lane: int, end_lane: int,
    table: Table, rows: Rows, state: State, scratch: Scratch,
) -> None:  # fmt: skip
    """Finishes `apply_split` for some lanes, which must not share a block with others."""
    node = state.summary[0]
    child_start = part(state.child_start, 0, node.n_children)
    for lane in range(first_lane, min(end_lane, node.n_binned), BLOCK):
        words = table.words[unsigned(lane // BLOCK)]
        if node.n_trades >= 0:
            trade(words, rows, node, child_start[1])
        else:
            move_in_order(words, rows, node, scratch.spilt_words)
        if not criterion.is_regression and node.smaller_end:
            count_children(criterion, lane // BLOCK, table, rows, state)
    for lane in range(max(first_lane, node.n_binned), end_lane):
        entries = entries_of(lane, table, node)
        if state.splits[unsigned(table.column_of[unsigned(lane)])].is_constant:
            for start in child_start:
                entries[start - node.start] = EXHAUSTED
        elif node.n_children == 2:
            part_in_two(entries, rows.destination, child_start[1] << SHIFT, scratch.spill)
        else:
            part_in_many(entries, rows, child_start, scratch)


@kernel
def select_rows(entries: Entries, destination: Entries, selected: Entries) -> None:
    """Copies the entries of some rows, renumbered. The rest have EXHAUSTED as destination."""
    for column in range(len(entries)):
        out, n_kept, is_new = selected[column], np.uint64(0), NEW
        for entry in entries[column]:
            moved = destination[entry >> SHIFT]
            is_dropped = moved == EXHAUSTED
            out[n_kept] = moved | (entry & (MISSING | NEW)) | is_new
            is_new = (is_new | entry) & is_dropped
            n_kept += np.uint64(not is_dropped)
            if n_kept == len(out):
                break


@step
def _record_competitors(table: Table, rows: Rows, key: int, state: State, buffers: Buffers) -> None:
    node, used = state.summary[0], buffers.used[0]
    taken = node.column
    for _ in range(N_COMPETITORS):
        taken = next_competitor(state.splits, taken, node)
        split, competitor = state.splits[taken], buffers.competitors[used.competitors]
        used.competitors += 1
        competitor.key, competitor.gain = key, max(split.gain, 0.0) / node.weight
        competitor.column = taken if split.gain > NO_GAIN else -1
        competitor.low_row = competitor.high_row = -1
        if competitor.column >= 0 and table.columns[taken].method == BY_THRESHOLD:
            if table.columns[taken].lane < node.n_binned:
                enough = split.gain - ROUNDING * node.tolerance
                find_cut(table.columns[taken].lane, enough, split, state)
                name_rows(table.columns[taken].lane, split, table, rows, node)
            competitor.low_row, competitor.high_row = split.low_row, split.high_row


@inlined
def _branch_groups(
    method: int, n_groups: int, groups: Groups, record: Record, state: State
) -> None:
    """Finds where each child starts, and leaves each group's branch in the first row of `order`."""
    branches, child_start = part(groups.order[0], 0, n_groups), state.child_start
    record.n_children = 2 if method == BY_SUBSET else n_groups
    child_start[1] = child_start[0]
    for group in range(n_groups):
        if method == BY_SUBSET:
            branches[group] = groups.is_right[group] != groups.is_right[0]
            child_start[1] += groups.n_rows[group] * (1 - branches[group])
        else:
            branches[group] = group
            child_start[group + 1] = child_start[group] + groups.n_rows[group]


@inlined
def _record_routes(branches: Ints, groups: Groups, record: Record, buffers: Buffers) -> None:
    used = buffers.used[0]
    for group in range(len(branches)):
        if groups.example[group] < 0:
            record.missing_branch = branches[group]
        else:
            route = buffers.routes[used.routes]
            route.key, route.row, route.branch = record.key, groups.example[group], branches[group]
            used.routes += 1


@inlined
def _push_children(
    direction: int,
    middle: float,
    is_subtracted: bool,
    is_sorted: bool,
    state: State,
    buffers: Buffers,
) -> None:
    """The largest goes to the bottom, so that its histograms can be had by subtraction.

    With a direction, all values under a child stay on its own side of `middle`.
    """
    node, used, child_start = state.summary[0], buffers.used[0], state.child_start
    largest = 0
    for branch in range(1, node.n_children):
        size = child_start[branch + 1] - child_start[branch]
        largest = branch if size > child_start[largest + 1] - child_start[largest] else largest
    for place in range(node.n_children):
        branch = 0 if place == largest else largest if place == 0 else place
        child, side = buffers.stack[unsigned(used.stack + place)], direction * (2 * branch - 1)
        child.start, child.end = child_start[branch], child_start[branch + 1]
        child.depth, child.is_ranked = node.depth + 1, node.is_small
        child.level = node.level + (place > 0 and is_subtracted)
        child.is_sorted, child.debt = is_sorted, node.debt
        child.lower = middle if side > 0 else node.lower
        child.upper = middle if side < 0 else node.upper
    used.stack += node.n_children


@inlined
def _plan_subtraction(
    table: Table, rows: Rows, params: Parameters, state: State, larger: Record, smaller: Record
) -> None:
    """Claims the levels that `count_children` will fill, if the larger child can use one."""
    node, keys = state.summary[0], state.histograms.keys
    if larger.end - larger.start <= table.small_rows:
        return
    if may_split(rows, params, larger.start, larger.end, larger.depth):
        node.smaller_start, node.smaller_end = smaller.start, smaller.end
        keys[larger.level] = key_of(larger)
        if smaller.end - smaller.start > table.small_rows:
            keys[smaller.level] = key_of(smaller)


@kernel
def apply_split(
    criterion: Criterion, table: Table, rows: Rows, params: Parameters, state: State,
    scratch: Scratch, groups: Groups, buffers: Buffers,
) -> bool:  # fmt: skip
    """Splits the last node recorded as its summary says, and stacks its children.

    Returns whether `partition_columns` is needed, as a child may be split.
    """
    node, record = state.summary[0], buffers.nodes[unsigned(buffers.used[0].nodes - 1)]
    column, split = table.columns[unsigned(node.column)], state.splits[unsigned(node.column)]
    record.column, record.gain = node.column, node.gain
    child_start, branch_of_group, direction = state.child_start, part(scratch.cursor, 0, 0), 0
    child_start[0], has_bins = node.start, column.lane < node.n_binned
    if column.method == BY_THRESHOLD:
        if has_bins:
            find_cut(column.lane, node.enough, split, state)
            name_rows(column.lane, split, table, rows, node)
            n_left = node.end - node.start - send_bins(column.lane, split, table, rows, node)
            split.cut = n_left - split.n_missing * split.missing_left
        record.n_children, record.low_row, record.high_row = 2, split.low_row, split.high_row
        child_start[1] = node.start + split.cut + split.n_missing * split.missing_left
        if split.n_missing:
            record.missing_branch = not split.missing_left
        if node.start + split.cut + split.n_missing < node.end:
            direction = column.direction
    else:
        _branch_groups(column.method, split.n_groups, groups, record, state)
        branch_of_group = part(groups.order[0], 0, split.n_groups)
        if has_bins:
            send_groups(column.lane, branch_of_group, table, rows, node, scratch.by_bin, groups)
        _record_routes(branch_of_group, groups, record, buffers)
    node.n_children, child_start[unsigned(record.n_children)] = record.n_children, node.end
    if not has_bins:
        entries = entries_of(column.lane, table, node)
        send_entries(entries, split, rows, branch_of_group)
    if node.depth < params.competitor_depth:
        _record_competitors(table, rows, record.key, state, buffers)
    if node.n_children == 2 and criterion.is_additive:
        list_trades(rows, node, child_start[1])
        trade_rows(rows, node, child_start[1], node.n_binned < len(table.column_of))
    else:
        node.n_trades = -1
        move_rows_in_order(rows, node, child_start, scratch)
    if has_buckets(table, node):
        add_debt(table, state)
    is_subtracted = len(state.histograms.keys) > 1 and not node.is_small and node.n_binned > 0
    is_sorted = node.n_binned < table.lanes.binned
    _push_children(direction, split.middle, is_subtracted, is_sorted, state, buffers)
    node.smaller_end, top = 0, buffers.used[0].stack
    if is_subtracted and node.n_children == 2:
        _plan_subtraction(
            table, rows, params, state, buffers.stack[top - 2], buffers.stack[top - 1]
        )
    for child in part(buffers.stack, top - node.n_children, top):
        if is_within_limits(params, child.end - child.start, child.depth):
            return True
    return False
