"""Finds each column's best split of a node."""

import math
from typing import Any

import numpy as np

from hornbeam.kernels.compiling import Floats, copy, inlined, step, unsigned
from hornbeam.kernels.criteria import n_log_n
from hornbeam.kernels.cuts import scan_squares, scan_sweeps
from hornbeam.kernels.groups import (
    best_subset,
    branch_per_group,
    branches_are_allowed,
    order_by_key,
    split_information,
)
from hornbeam.kernels.layout import (
    BEST_GAIN_RATIO,
    BY_THRESHOLD,
    BY_VALUE,
    ENTROPY,
    EXHAUSTED,
    MISSING,
    MOST_GAIN,
    NEW,
    NO_GAIN,
    POISSON,
    SHIFT,
    Entries,
    Groups,
    Lane,
    Record,
    Records,
    Rows,
    Rules,
    State,
    Sweep,
)
from hornbeam.kernels.summarising import weight_at

# Absolute error has no order that is sure to hold the best subset, so all subsets of so few groups
# are tried, at the price of a sweep for each.
_MAX_EXHAUSTIVE_MEDIANS = 6


@inlined
def varies(entries: Entries) -> bool:
    """Whether a column has two values in a node. One that has not is marked as exhausted."""
    if entries[0] != EXHAUSTED:
        if len(entries) > 1 and entries[1] & NEW:
            return True
        for start in range(1, len(entries), 512):
            flags = 0
            chunk = entries[start : start + 512]
            for i in range(len(chunk)):
                flags |= chunk[i]
            if flags & NEW:
                return True
        entries[0] = EXHAUSTED
    return False


@inlined
def count_present(entries: Entries) -> int:
    n_present = len(entries)
    while entries[n_present - 1] & MISSING:
        n_present -= 1
    return n_present


@inlined
def least_side(rules: Rules, node: Record, n_classes: int) -> int:
    if rules.choice != BEST_GAIN_RATIO:
        return rules.min_leaf_rows
    # C4.5 asks for a tenth of the rows per class on each side, but never more than 25.
    return max(rules.min_pair_rows, min(25, math.ceil((node.end - node.start) / (10 * n_classes))))


@inlined
def cuts_to_try(
    attempt: int, n: int, n_present: int, least: int, direction: int
) -> tuple[int, int, int]:
    """The first and last cut of an attempt, and the direction that they must keep.

    Missing cells go right, then left, then by themselves, which no direction constrains.
    """
    first, last = 1, n_present - (direction != 0)
    if attempt == 1:
        first, last = n - n_present + 1, n - 1
    elif attempt == 2:
        first, last, direction = n_present, n_present, 0
    return max(first, least), min(last, n - least), direction


@inlined
def _best_threshold(
    entries: Entries,
    enough: float,
    floor: float,
    least: int,
    direction: int,
    found: Record,
    rows: Rows,
    rules: Rules,
    state: State,
    lane: Lane,
    sweep: Sweep | None,
    blocks: Floats | None,
) -> None:
    node, n = state.summary[0], len(entries)
    n_present = count_present(entries)
    n_missing = n - n_present
    for attempt in range((3 if direction else 2) if n_missing else 1):
        first, last, direction = cuts_to_try(attempt, n, n_present, least, direction)
        listed, skipped = entries, 0
        if attempt == 1:
            listed, skipped = lane.spill[:n], n_missing
            copy(entries[n_present:], listed)
            copy(entries[:n_present], listed[n_missing:])
        if first > last:
            continue
        if sweep is None:
            gain, cut, earlier = scan_squares(
                listed, first, last, enough, floor, rows, rules, state, lane
            )
        else:
            gain, cut, earlier = scan_sweeps(
                listed, first, last, enough, direction, rows, rules, node, sweep, blocks
            )
        if gain > found.gain or (gain == found.gain and cut - skipped < found.cut):
            found.gain, found.cut, found.missing_left = gain, cut - skipped, attempt == 1
            found.earlier = gain if n_missing else earlier
            if sweep is not None and direction:
                found.middle = sweep.level[0, cut] / 2 + sweep.level[1, cut] / 2


@step
def _rate_threshold(entries: Entries, rows: Rows, least: int, node: Record, found: Record) -> None:
    n, n_cuts, left = len(entries), 0, 0.0
    for i in range(n):
        n_cuts += entries[i] & NEW & (least <= i <= n - least)
        if i < found.cut or (found.missing_left and entries[i] & MISSING):
            left += weight_at(rows.weight, entries[i] >> SHIFT)
    charge_threshold(n_cuts, left, node, found)


@inlined
def charge_threshold(n_cuts: int, left: float, node: Record, found: Record) -> None:
    """C4.5 charges a threshold for the bits needed to name it (Quinlan, JAIR 4, 1996)."""
    gain = found.gain - math.log2(max(n_cuts, 1)) * node.weight / (node.end - node.start)
    found.ratio = gain / (n_log_n(node.weight) - n_log_n(left) - n_log_n(node.weight - left))
    found.gain = gain if gain > node.tolerance else NO_GAIN


@step
def sum_groups(entries: Entries, rows: Rows, rules: Rules, groups: Groups) -> int:
    """Sums each run of equal entries, and returns the number of runs."""
    n_groups, i = 0, 0
    while i < len(entries):
        sums, first, weight, total, other = groups.sums[n_groups], i, 0.0, 0.0, 0.0
        for label in range(len(sums)):
            sums[label] = 0.0
        while True:
            position = entries[unsigned(i)] >> SHIFT
            added = weight_at(rows.weight, position)
            weight += added
            if rules.criterion > ENTROPY:
                total += rows.amount[position]
            elif len(sums) == 2:  # Sums in registers are quicker than sums in memory.
                share = added * rows.label[position]
                total += added - share
                other += share
            else:
                sums[rows.label[position]] += added
            i += 1
            if i == len(entries) or entries[unsigned(i)] & NEW:
                break
        sums[0] += total
        sums[len(sums) - 1] += other
        groups.weight[n_groups], groups.n_rows[n_groups] = weight, i - first
        n_groups += 1
    return n_groups


@step
def _best_subset_of_medians(
    entries: Entries,
    n_groups: int,
    rows: Rows,
    rules: Rules,
    node: Record,
    listed: Entries,
    groups: Groups,
    sweep: Sweep,
    blocks: Floats,
) -> float:
    """Lists the entries group by group in some order, and cuts that list."""
    n, least, first = len(entries), rules.min_leaf_rows, 0
    starts = groups.sums[:, 0]
    for group in range(n_groups):
        # Within a run, positions rise, and so do their targets.
        i, below = first, weight_at(rows.weight, entries[first] >> SHIFT)
        while 2 * below < groups.weight[group]:
            i += 1
            below += weight_at(rows.weight, entries[i] >> SHIFT)
        groups.key[group] = rows.table_value[rows.origin[entries[i] >> SHIFT]]
        starts[group] = first
        first += groups.n_rows[group]
    best, is_few = NO_GAIN, n_groups <= _MAX_EXHAUSTIVE_MEDIANS
    for subset in range(1, 1 << (n_groups - 1) if is_few else 2):
        for group in range(n_groups if is_few else 0):
            groups.key[group] = subset >> group & 1
        order = groups.order[order_by_key(groups, n_groups, 0.0), :n_groups]
        filled = 0
        for group in order:
            for i in range(groups.n_rows[group]):
                listed[filled] = entries[int(starts[group]) + i]
                filled += 1
        gain = scan_sweeps(listed, least, n - least, np.inf, 0, rows, rules, node, sweep, blocks)[0]
        if gain > best + node.tolerance:
            best, enough = gain, gain - node.tolerance
            _, cut, _ = scan_sweeps(
                listed, least, n - least, enough, 0, rows, rules, node, sweep, blocks
            )
            for group in order:
                groups.is_right[group] = cut <= 0
                cut -= groups.n_rows[group]
    return best


@inlined
def chance_gain(column: Record, groups: Groups, n_groups: int, rules: Rules, node: Record) -> float:
    """A share of what an identifier would gain, which grows with the number of groups."""
    if column.chance == 0:
        return 0.0
    if column.rows_of_evidence:
        # The largest group is left out, as it is often the missing cells of a sparse identifier.
        in_rare, largest = 0, 0
        for n_rows in groups.n_rows[:n_groups]:
            in_rare += n_rows if n_rows < column.rows_of_evidence else 0
            largest = max(largest, n_rows)
        if 2 * in_rare > node.end - node.start - largest:
            return math.inf
    most = node.weight * node.impurity
    if column.method != BY_VALUE and node.n_classes > 2:
        # Two branches cannot part many classes. They gain one bit at most, and most Gini impurity
        # by setting the heaviest class apart (Breiman, Machine Learning 24, 1996).
        most, heaviest = node.weight, 0.0
        if rules.criterion != ENTROPY:
            for label in range(groups.sums.shape[1]):
                total = 0.0
                for group in range(n_groups):
                    total += groups.sums[group, label]
                heaviest = max(heaviest, total)
            others = node.score * node.weight - heaviest * heaviest
            most = heaviest + others / (node.weight - heaviest) - node.score
        most = min(node.weight * node.impurity, most)
    return float(column.chance * most * (n_groups - 1) / (node.end - node.start - 1))


@step
def score_groups(
    groups: Groups,
    n_groups: int,
    column: Record,
    floor: float,
    rules: Rules,
    node: Record,
    found: Record,
) -> float:
    """The gain of a column of categories, before chance. It may give up on a gain below `floor`."""
    if column.method == BY_VALUE:
        if not branches_are_allowed(groups, n_groups, rules):
            return NO_GAIN
        gain = branch_per_group(groups, n_groups, rules, node)
        found.n_branches = n_groups
        found.ratio = gain / split_information(groups.weight[:n_groups], node.weight)
        return gain
    can_bound = n_groups > 2 and rules.criterion != POISSON
    if can_bound and branch_per_group(groups, n_groups, rules, node) < floor:
        return NO_GAIN
    return best_subset(groups, n_groups, rules, node)


@step
def score_categories(
    entries: Entries,
    column: Record,
    floor: float,
    rows: Rows,
    rules: Rules,
    node: Record,
    found: Record,
    spill: Entries,
    groups: Groups,
    sweep: Any,
    blocks: Floats | None,
) -> float:
    n_groups = sum_groups(entries, rows, rules, groups)
    chance = chance_gain(column, groups, n_groups, rules, node)
    if blocks is None:
        gain = score_groups(groups, n_groups, column, floor + chance, rules, node, found)
    else:
        gain = _best_subset_of_medians(
            entries, n_groups, rows, rules, node, spill[: len(entries)], groups, sweep, blocks
        )
    return less_chance(gain, chance, node)


@inlined
def less_chance(gain: float, chance: float, node: Record) -> float:
    return gain - chance if chance == 0 or gain - chance > node.tolerance else NO_GAIN


@step
def score_columns(
    entries: Entries,
    columns: Records,
    first_column: int,
    end_column: int,
    enough: float,
    rows: Rows,
    rules: Rules,
    state: State,
    lane: Lane,
    groups: Groups | None,
    sweep: Sweep | None,
    blocks: Floats | None,
) -> None:
    """Fills `state.found`. A column that is sure to lose may be left with no gain."""
    node = state.summary[0]
    may_skip_losers = rules.choice == MOST_GAIN and node.depth >= rules.rival_depth
    perfect = node.weight * node.impurity - node.tolerance / 1024
    floor, least = -2 * node.tolerance, least_side(rules, node, len(state.totals))
    for index in range(first_column, end_column):
        column, found = columns[index], state.found[index]
        listed = entries[index, node.start : node.end]
        found.gain, found.n_branches = NO_GAIN, 2
        if found.skip or floor + 2 * node.tolerance >= perfect > 0 or not varies(listed):
            continue
        if column.method == BY_THRESHOLD:
            cap = enough
            while True:
                _best_threshold(
                    listed, cap, floor, least, column.direction, found,
                    rows, rules, state, lane, sweep, blocks,
                )  # fmt: skip
                # A gain ratio depends on the threshold, so ties must be settled before it is known.
                is_tied = found.earlier >= found.gain - node.tolerance > NO_GAIN
                if rules.choice != BEST_GAIN_RATIO or cap < np.inf or not is_tied:
                    break
                cap, found.gain = found.gain - node.tolerance, NO_GAIN
            if sweep is not None and rules.choice == BEST_GAIN_RATIO and found.gain > NO_GAIN:
                _rate_threshold(listed, rows, least, node, found)
        elif groups is not None:
            found.gain = score_categories(
                listed, column, floor, rows, rules, node, found, lane.spill, groups, sweep, blocks
            )
        if may_skip_losers:
            floor = max(floor, found.gain - 2 * node.tolerance)
