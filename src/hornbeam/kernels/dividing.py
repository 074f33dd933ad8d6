"""Carries out the winning split: notes it, assigns rows to branches and queues the children."""

from hornbeam.kernels.arrays import count_present
from hornbeam.kernels.compiling import inlined, step
from hornbeam.kernels.layout import (
    BY_SUBSET,
    BY_THRESHOLD,
    MISSING,
    N_RIVALS,
    NEW,
    NO_GAIN,
    SHIFT,
    Entries,
    Groups,
    Lane,
    Record,
    Records,
    Rows,
    Rules,
    State,
)
from hornbeam.kernels.summarising import is_mixed


@inlined
def _note_cut(entries: Entries, cut: int, rows: Rows, noted: Record) -> None:
    noted.low_row = rows.origin[entries[cut - 1] >> SHIFT]
    noted.high_row = rows.origin[entries[cut] >> SHIFT]


@inlined
def next_rival(found: Records, taken: int, node: Record) -> int:
    """Strikes out the column just taken, and returns the best of the rest."""
    found[taken].gain = NO_GAIN
    for column in range(len(found)):
        if found[column].gain > found[taken].gain + node.tolerance:
            taken = column
    return taken


@step
def note_rivals(
    entries: Entries, columns: Records, noted: Record, rows: Rows, state: State, lane: Lane
) -> None:
    node, found, used = state.summary[0], state.found, lane.used[0]
    taken = noted.column
    for _ in range(N_RIVALS):
        taken = next_rival(found, taken, node)
        rival = lane.rivals[used.rivals]
        used.rivals += 1
        rival.key, rival.gain = noted.key, max(found[taken].gain, 0.0) / node.weight
        rival.column = taken if found[taken].gain > NO_GAIN else -1
        rival.low_row = rival.high_row = -1
        if rival.column >= 0 and columns[taken].method == BY_THRESHOLD:
            _note_cut(entries[taken, node.start : node.end], found[taken].cut, rows, rival)


@inlined
def _send(entries: Entries, branch: int, rows: Rows) -> None:
    for entry in entries:
        rows.branch[entry >> SHIFT] = branch


@step
def branch_by_threshold(
    entries: Entries, cut: int, missing_left: bool, noted: Record, rows: Rows, state: State
) -> None:
    n, n_present = len(entries), count_present(entries)
    end_right = n_present if missing_left else n
    _send(entries[:cut], 0, rows)
    _send(entries[cut:end_right], 1, rows)
    _send(entries[end_right:], 0, rows)
    _note_cut(entries, cut, rows, noted)
    if n_present < n:
        noted.missing_branch = not missing_left
    noted.n_children = 2
    state.child_start[1] = state.child_start[0] + cut + (n - n_present) * missing_left


@step
def branch_by_category(
    entries: Entries,
    method: int,
    noted: Record,
    rows: Rows,
    state: State,
    lane: Lane,
    groups: Groups,
) -> None:
    start, used = state.child_start[0], lane.used[0]
    group, branch, n_left = -1, 0, 0
    for i in range(len(entries)):
        position = entries[i] >> SHIFT
        if entries[i] & NEW:
            group += 1
            if method == BY_SUBSET:
                branch = int(groups.is_right[group] != groups.is_right[0])
            else:
                branch = group
                state.child_start[branch] = start + i
            if entries[i] & MISSING:
                noted.missing_branch = branch
            else:
                route = lane.routes[used.routes]
                route.key, route.row, route.branch = noted.key, rows.origin[position], branch
                used.routes += 1
        rows.branch[position] = branch
        n_left += branch == 0
    noted.n_children = 2 if method == BY_SUBSET else group + 1
    state.child_start[1] = start + n_left


@inlined
def may_split(rows: Rows, rules: Rules, start: int, end: int, depth: int) -> bool:
    is_within_limits = depth < rules.max_depth and end - start >= rules.min_split_rows
    return is_within_limits and is_mixed(rows, start, end)


@step
def queue_children(rows: Rows, rules: Rules, state: State, lane: Lane) -> bool:
    """Returns whether any of them may be split, and so needs its entries."""
    node, used = state.summary[0], lane.used[0]
    state.child_start[node.n_children] = node.end
    needs_entries = False
    for branch in range(node.n_children):
        child = lane.open[used.open]
        used.open += 1
        child.start, child.end = state.child_start[branch], state.child_start[branch + 1]
        child.depth, child.lower, child.upper = node.depth + 1, node.lower, node.upper
        needs_entries = needs_entries or may_split(rows, rules, child.start, child.end, child.depth)
    return needs_entries


@step
def bound_children(direction: int, middle: float, lane: Lane) -> None:
    """Keeps all values under one of the two last children on its own side of `middle`."""
    end = lane.used[0].open
    lane.open[end - 2 if direction > 0 else end - 1].upper = middle
    lane.open[end - 1 if direction > 0 else end - 2].lower = middle
