"""Moves a split node's rows and entries to its children, keeping their order."""

import numpy as np

from hornbeam.kernels.arrays import copy
from hornbeam.kernels.compiling import Ints, inlined, kernel, step, unsigned
from hornbeam.kernels.layout import EXHAUSTED, MISSING, NEW, SHIFT, Entries, Lane, Rows, State


@step
def move_rows(rows: Rows, state: State, lane: Lane) -> None:
    """Given each position's branch and where each child starts, gives the rows new positions."""
    node = state.summary[0]
    origin, branches = rows.origin[node.start : node.end], rows.branch[node.start : node.end]
    destinations = rows.destination[node.start : node.end]
    start = node.start
    if node.n_children == 2:  # Cursors in registers are quicker than cursors in memory.
        left, right = 0, state.child_start[1] - start
        for i in range(len(origin)):
            destinations[i] = left + (right - left) * branches[i]
            left, right = left + 1 - branches[i], right + branches[i]
    else:
        for branch in range(node.n_children):
            lane.cursor[branch] = state.child_start[branch] - start
        for i in range(len(origin)):
            destinations[i] = lane.cursor[unsigned(branches[i])]
            lane.cursor[unsigned(branches[i])] += 1
    for i in range(len(origin)):
        lane.spill[destinations[i]] = origin[i]
        destinations[i] = (start + destinations[i]) << SHIFT
    copy(lane.spill[: len(origin)], origin)


@inlined
def _part_in_two(entries: Entries, destination: Entries, middle: int, spill: Entries) -> None:
    # In a loop of their own, many of these scattered reads are under way at once.
    for i in range(len(entries)):
        entries[i] = destination[entries[i] >> SHIFT] | (entries[i] & (MISSING | NEW))
    # Each entry is written to both sides and only one side advances, so nothing branches. A side's
    # next entry is NEW if any entry since its last one was.
    n_left, n_right, left_new, right_new = 0, 0, NEW, NEW
    for entry in entries:
        is_right = int(entry >= middle)
        left, right = entry | left_new, entry | right_new
        entries[np.uint64(n_left)], spill[np.uint64(n_right)] = left, right
        left_new, right_new = left & is_right, right & (is_right ^ 1)
        n_left, n_right = n_left + (is_right ^ 1), n_right + is_right
    copy(spill[:n_right], entries[n_left:])


@step
def _part_in_many(entries: Entries, rows: Rows, child_start: Ints, lane: Lane) -> None:
    for branch in range(len(child_start)):
        lane.cursor[branch] = child_start[branch] - child_start[0]
        lane.last_run[branch] = -1
    run = 0
    for entry in entries:
        run += entry & NEW
        branch = unsigned(rows.branch[entry >> SHIFT])
        flags = (entry & MISSING) | (lane.last_run[branch] != run)
        lane.spill[unsigned(lane.cursor[branch])] = rows.destination[entry >> SHIFT] | flags
        lane.cursor[branch] += 1
        lane.last_run[branch] = run
    copy(lane.spill[: len(entries)], entries)


@step
def partition_columns(entries: Entries, rows: Rows, state: State, lane: Lane) -> None:
    node = state.summary[0]
    child_start = state.child_start[: node.n_children]
    for column in range(len(entries)):
        listed = entries[column, node.start : node.end]
        if listed[0] == EXHAUSTED:
            for start in child_start:
                entries[column, start] = EXHAUSTED
        elif node.n_children == 2:
            _part_in_two(listed, rows.destination, child_start[1] << SHIFT, lane.spill)
        else:
            _part_in_many(listed, rows, child_start, lane)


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
