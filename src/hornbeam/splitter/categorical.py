"""A column's best split by category, less what chance alone would gain."""

from typing import Any

import numpy as np

from hornbeam._numba import step
from hornbeam.arrays import Floats, Record
from hornbeam.criteria import Criterion
from hornbeam.splitter.chance import chance_gain, less_chance
from hornbeam.splitter.layout import (
    BY_VALUE,
    NO_GAIN,
    SHIFT,
    Entries,
    Groups,
    Parameters,
    Rows,
)
from hornbeam.splitter.node_summary import weight_at
from hornbeam.splitter.sorted import scan_sweeps
from hornbeam.splitter.sorting import merge_sort
from hornbeam.splitter.subsets import (
    best_subset,
    branch_per_group,
    branches_are_allowed,
    split_information,
)

# Absolute error has no order that is sure to hold the best subset, so all subsets of so few groups
# are tried, at the price of a sweep for each.
_MAX_EXHAUSTIVE_MEDIANS = 6


@step
def best_subset_of_medians(
    criterion: Criterion,
    entries: Entries,
    n_groups: int,
    column: Record,
    rows: Rows,
    params: Parameters,
    node: Record,
    listed: Entries,
    groups: Groups,
    sweep: Any,
    blocks: Floats,
) -> float:
    """Lists the entries group by group in some order, and cuts that list."""
    n, least, first = len(entries), params.min_leaf_rows, 0
    chance = chance_gain(criterion, column, groups, n_groups, node)
    starts = groups.sums[:, 0]
    for group in range(n_groups):
        # Within a run, positions rise, and so do their targets.
        i, below = first, weight_at(rows.weight, entries[first] >> SHIFT)
        while 2 * below < groups.weight[group]:
            i += 1
            below += weight_at(rows.weight, entries[i] >> SHIFT)
        groups.key[group] = rows.value[entries[i] >> SHIFT]
        starts[group] = first
        first += groups.n_rows[group]
    best, is_few = NO_GAIN, n_groups <= _MAX_EXHAUSTIVE_MEDIANS
    for subset in range(1, 1 << (n_groups - 1) if is_few else 2):
        for group in range(n_groups if is_few else 0):
            groups.key[group] = subset >> group & 1
        merge_sort(groups.key, n_groups, 0.0, groups.order)
        order = groups.order[0, :n_groups]
        filled = 0
        for group in order:
            for i in range(groups.n_rows[group]):
                listed[filled] = entries[int(starts[group]) + i]
                filled += 1
        gain = scan_sweeps(
            criterion, listed, least, n - least, np.inf, NO_GAIN, 0,
            rows, params, node, sweep, blocks,
        )[0]  # fmt: skip
        if gain > best + node.tolerance:
            best, enough = gain, gain - node.tolerance
            cut = scan_sweeps(
                criterion, listed, least, n - least, enough, NO_GAIN, 0,
                rows, params, node, sweep, blocks,
            )[1]  # fmt: skip
            for group in order:
                groups.is_right[group] = cut <= 0
                cut -= groups.n_rows[group]
    return less_chance(best, chance, node)


@step
def score_groups(
    criterion: Criterion,
    groups: Groups,
    n_groups: int,
    column: Record,
    floor: float,
    params: Parameters,
    node: Record,
    split: Record,
) -> float:
    """The gain of a column of categories, less chance. It may give up on a gain below `floor`."""
    chance = chance_gain(criterion, column, groups, n_groups, node) if column.chance else 0.0
    gain = NO_GAIN
    if column.method == BY_VALUE:
        if branches_are_allowed(groups, n_groups, params):
            gain = branch_per_group(criterion, groups, n_groups, node)
            split.n_branches = n_groups
            split.ratio = gain / split_information(groups.weight[:n_groups], node.weight)
    elif (
        n_groups == 2
        or not NO_GAIN < branch_per_group(criterion, groups, n_groups, node) < floor + chance
    ):
        gain = best_subset(criterion, groups, n_groups, params, node)
    return less_chance(gain, chance, node)
