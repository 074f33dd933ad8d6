"""Finds each column's best split of a node."""

import numpy as np

from hornbeam.kernels.arrays import varies
from hornbeam.kernels.by_category import score_categories
from hornbeam.kernels.by_threshold import best_threshold, least_side, rate_threshold
from hornbeam.kernels.compiling import Floats, step
from hornbeam.kernels.layout import (
    BEST_GAIN_RATIO,
    BY_THRESHOLD,
    MOST_GAIN,
    NO_GAIN,
    Entries,
    Groups,
    Lane,
    Records,
    Rows,
    Rules,
    State,
    Sweep,
)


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
                best_threshold(
                    listed, cap, floor, least, column.direction, found,
                    rows, rules, state, lane, sweep, blocks,
                )  # fmt: skip
                # A gain ratio depends on the threshold, so ties must be settled before it is known.
                is_tied = found.earlier >= found.gain - node.tolerance > NO_GAIN
                if rules.choice != BEST_GAIN_RATIO or cap < np.inf or not is_tied:
                    break
                cap, found.gain = found.gain - node.tolerance, NO_GAIN
            if sweep is not None and rules.choice == BEST_GAIN_RATIO and found.gain > NO_GAIN:
                rate_threshold(listed, rows, least, node, found)
        elif groups is not None:
            found.gain = score_categories(
                listed, column, floor, rows, rules, node, found, lane.spill, groups, sweep, blocks
            )
        if may_skip_losers:
            floor = max(floor, found.gain - 2 * node.tolerance)
