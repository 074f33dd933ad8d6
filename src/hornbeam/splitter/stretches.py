"""Scans a sorted column whose gains follow from one running sum, as the scans of `sorted.py` do.

A quick pass bounds the gains within each *stretch* of cuts, and few then need their cuts scored.
"""

import math

import numpy as np

from hornbeam._numba import inlined, unsigned
from hornbeam._vectors import above, filled, larger, load, part, smaller, store, vector_of, where
from hornbeam.arrays import Floats
from hornbeam.criteria import Criterion
from hornbeam.splitter.layout import (
    HALF,
    NEW,
    NO_GAIN,
    ROUNDING,
    SHIFT,
    Entries,
    Rows,
    State,
)
from hornbeam.splitter.node_summary import (
    floor_under,
    gain_of_one_sum,
)

# With so few rows, scoring every cut is quicker than ruling some out.
_FEW_ROWS = 40
# Rows of Scratch.stretches.
_SUM, _BOUND, _GAIN = range(3)


@inlined
def _summand(criterion: Criterion, rows: Rows, entry: int, last_class: int) -> float:
    if criterion.is_regression:
        return float(rows.amount[entry >> SHIFT])
    return float(np.int32(rows.label[entry >> SHIFT] == last_class))


@inlined
def _sum_stretches(
    criterion: Criterion, entries: Entries, length: int, count: int, last_class: int,
    rows: Rows, stretches: Floats,
) -> None:  # fmt: skip
    """Stores the sum before each stretch and, in regression, how far it rises and falls inside."""
    sums, amounts = stretches[_SUM], rows.amount
    # Four stretches of amounts go side by side, so that no addition waits for the one before.
    for index in range(0, count if criterion.is_regression else 0, HALF):
        total = rise = fall = filled(0.0, HALF)
        for i in range(index * length, index * length + length):
            total = total + vector_of(
                (
                    amounts[entries[unsigned(i)] >> SHIFT],
                    amounts[entries[unsigned(i + length)] >> SHIFT],
                    amounts[entries[unsigned(i + 2 * length)] >> SHIFT],
                    amounts[entries[unsigned(i + 3 * length)] >> SHIFT],
                )
            )
            rise, fall = larger(rise, total), smaller(fall, total)
        store(sums, index + 1, total)
        store(stretches[_BOUND], index, rise)
        store(stretches[_GAIN], index, fall)
    for index in range(0 if criterion.is_regression else count):
        n_in_class = 0
        for entry in part(entries, index * length, index * length + length):
            n_in_class += rows.label[entry >> SHIFT] == last_class
        sums[index + 1] = n_in_class
    left = 0.0
    for index in range(1, count + 1):
        left += sums[index]
        sums[index] = left


@inlined
def _bound_stretches(
    criterion: Criterion, entries: Entries, first: int, length: int, count: int,
    rows: Rows, state: State, stretches: Floats,
) -> float:  # fmt: skip
    """For each stretch of so many cuts, stores a gain that none of them can pass: as gains are
    convex, the greatest at a corner of the region that the sum can move in.

    Returns the best gain that it saw for certain.
    """
    node, bounds, gains = state.summary[0], stretches[_BOUND], stretches[_GAIN]
    total, n, score = state.totals[node.last_class], node.weight, node.score
    _sum_stretches(criterion, entries, length, count, node.last_class, rows, stretches)
    start = vector_of((0.0, 1.0, 2.0, 3.0)) * length
    for index in range(0, count, HALF):
        before, after = load(stretches[_SUM], index, HALF), load(stretches[_SUM], index + 1, HALF)
        end = start + length
        gain = gain_of_one_sum(criterion, rows, after, end, total, n, score)
        if criterion.is_regression:
            high, low = before + load(bounds, index, HALF), before + load(gains, index, HALF)
            # The gain of a sum is greatest at the cut that is nearest an end of the node.
            outermost = where(above(n - end, start + 1), start + 1, end)
            bound = gain_of_one_sum(
                criterion, rows, larger(high, 0.0 - low), outermost, total, n, score
            )
        else:
            added = after - before
            high = gain_of_one_sum(criterion, rows, after, start + added, total, n, score)
            low = gain_of_one_sum(criterion, rows, before, end - added, total, n, score)
            bound = larger(high, larger(low, gain))  # At the node's start one is NaN, and loses.
        store(bounds, index, bound)
        store(gains, index, gain)
        start = start + HALF * length
    seen, previous = NO_GAIN, NO_GAIN
    for index in range(count):
        end = index * length + length
        bounds[index], previous = max(bounds[index], previous), gains[index]
        seen = max(seen, previous if entries[unsigned(end)] & NEW and end >= first else NO_GAIN)
    return seen


@inlined
def scan_one_sum(
    criterion: Criterion, entries: Entries, first: int, last: int, enough: float, floor: float,
    rows: Rows, state: State, stretches: Floats,
) -> tuple[float, int, float]:  # fmt: skip
    """See `has_one_sum`."""
    node = state.summary[0]
    last_class, n, score = node.last_class, node.weight, node.score
    total, length, count, stretches[_SUM, 0] = state.totals[last_class], 0, 0, 0.0
    if last > _FEW_ROWS:
        length = max(6, int(math.sqrt(n)) // (1 if criterion.is_regression else 2))
        count = max(1, last // (HALF * length)) * HALF
        length = last // count
        seen = _bound_stretches(criterion, entries, first, length, count, rows, state, stretches)
        floor = max(floor, floor_under(min(seen, enough), node))
    stretches[_BOUND, count] = math.inf  # The cuts that are left over make one more stretch.
    best, best_cut, earlier, bar = floor, 0, NO_GAIN, floor
    for index in range(count + 1):
        if stretches[_BOUND, index] > bar:
            left, start = stretches[_SUM, index], index * length
            for cut in range(start + 1, (start + length if index < count else last) + 1):
                left += _summand(criterion, rows, entries[unsigned(cut - 1)], last_class)
                gain = gain_of_one_sum(criterion, rows, left, float(cut), total, n, score)
                if gain > bar and entries[unsigned(cut)] & NEW and best < enough and cut >= first:
                    best, best_cut, earlier = min(gain, enough), cut, best
                    bar = best + ROUNDING * node.tolerance
    return best, best_cut, earlier
