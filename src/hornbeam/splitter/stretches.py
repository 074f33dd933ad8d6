"""Scans a sorted column whose gains follow from one running sum, as the scans of `sorted.py` do.

A quick pass bounds the gains within each *stretch* of cuts, and few then need their cuts scored.
"""

import math

import numpy as np
from numpy.typing import NDArray

from hornbeam._numba import inlined, step, unsigned, viewing
from hornbeam._vectors import above, filled, larger, load, part, smaller, store, vector_of, where
from hornbeam.arrays import Floats
from hornbeam.criteria import Criterion
from hornbeam.splitter.entries import accumulate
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


@step
def _sum_amounts(entries: Entries, length: int, amounts: Floats, stretches: Floats) -> None:
    """Stores each stretch's sum, and how far it rises and falls inside. Four go side by side, so
    that no addition waits for the one before."""
    for index in range(0, len(entries) // length, HALF):
        a, b, c, d = _four_stretches(entries, index, length)
        total = rise = fall = filled(0.0, HALF)
        for i in range(length):
            first, second = amounts[a[i] >> SHIFT], amounts[b[i] >> SHIFT]
            third, fourth = amounts[c[i] >> SHIFT], amounts[d[i] >> SHIFT]
            total = total + vector_of((first, second, third, fourth))
            rise, fall = larger(rise, total), smaller(fall, total)
        store(stretches[_SUM], index + 1, total)
        store(stretches[_BOUND], index, rise)
        store(stretches[_GAIN], index, fall)


@step
def _count_last_class(
    entries: Entries, length: int, labels: NDArray[np.uint16], low: int, high: int, sums: Floats
) -> None:
    """Between two classes, the sum of the labels tells it."""
    for index in range(0, len(entries) // length, HALF):
        a, b, c, d = _four_stretches(entries, index, length)
        first = second = third = fourth = 0
        for i in range(length):
            first, second = first + labels[a[i] >> SHIFT], second + labels[b[i] >> SHIFT]
            third, fourth = third + labels[c[i] >> SHIFT], fourth + labels[d[i] >> SHIFT]
        total = vector_of((float(first), float(second), float(third), float(fourth)))
        store(sums, index + 1, (total - low * length) / (high - low))


@viewing
def _four_stretches(entries: Entries, index: int, length: int) -> tuple[Entries, ...]:
    start, end = index * length, len(entries)
    return (
        part(entries, start, end),
        part(entries, start + length, end),
        part(entries, start + 2 * length, end),
        part(entries, start + 3 * length, end),
    )


@inlined
def _bound_stretches(
    criterion: Criterion, entries: Entries, first: int, length: int, count: int,
    rows: Rows, state: State, stretches: Floats,
) -> tuple[float, int]:  # fmt: skip
    """For each stretch of so many cuts, stores a gain that none of them can pass: as gains are
    convex, the greatest at a corner of the region that the sum can move in.

    Returns the best gain that it saw for certain, and the stretch that ends in the best of all.
    """
    node, bounds, gains = state.summary[0], stretches[_BOUND], stretches[_GAIN]
    total, n, score = state.totals[node.last_class], node.weight, node.score
    summed, sums = part(entries, 0, count * length), stretches[_SUM]
    if criterion.is_regression:
        _sum_amounts(summed, length, rows.amount, stretches)
    else:
        first_class = int(state.histograms.labels[0])
        _count_last_class(summed, length, rows.label, first_class, node.last_class, sums)
    accumulate(part(sums, 0, count + 1))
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
    seen, previous, top, peak = NO_GAIN, NO_GAIN, NO_GAIN, 0
    for index in range(count):
        end = index * length + length
        bounds[index], previous = max(bounds[index], previous), gains[index]
        seen = max(seen, previous if entries[unsigned(end)] & NEW and end >= first else NO_GAIN)
        top, peak = max(top, previous), index if previous > top else peak
    return seen, peak


@inlined
def scan_one_sum(
    criterion: Criterion, entries: Entries, first: int, last: int, enough: float, floor: float,
    rows: Rows, state: State, stretches: Floats,
) -> tuple[float, int, float]:  # fmt: skip
    """See `has_one_sum`."""
    node = state.summary[0]
    last_class, n, score = node.last_class, node.weight, node.score
    total, length, count, stretches[_SUM, 0] = state.totals[last_class], 0, 0, 0.0
    first_tried, last_tried, is_peak_first = 0, 0, False
    if last > _FEW_ROWS:
        length = max(6, int(math.sqrt(n)) // (1 if criterion.is_regression else 2))
        count = max(1, last // (HALF * length)) * HALF
        length = last // count
        seen, peak = _bound_stretches(
            criterion, entries, first, length, count, rows, state, stretches
        )
        floor = max(floor, floor_under(min(seen, enough), node))
        # Among equal values few stretches end at a cut, so only a scan can find a high floor.
        is_peak_first = stretches[_GAIN, peak] > max(seen, floor)
        first_tried, last_tried = (peak, peak + 1) if is_peak_first else (0, count)
    stretches[_BOUND, count] = math.inf  # The cuts that are left over make one more stretch.
    while True:
        best, best_cut, earlier, bar = floor, 0, NO_GAIN, floor
        for index in range(first_tried, last_tried + 1):
            if not stretches[_BOUND, unsigned(index)] > bar:
                continue
            left, start = stretches[_SUM, unsigned(index)], index * length
            end = start + length if index < count else last
            while end > start and not entries[unsigned(end)] & NEW:
                end -= 1
            for cut in range(start + 1, end + 1):
                left += _summand(criterion, rows, entries[unsigned(cut - 1)], last_class)
                gain = gain_of_one_sum(criterion, rows, left, float(cut), total, n, score)
                if (gain > bar) & entries[unsigned(cut)] & NEW and best < enough and cut >= first:
                    best, best_cut, earlier = min(gain, enough), cut, best
                    bar = best + ROUNDING * node.tolerance
        if not is_peak_first:
            return best, best_cut, earlier
        floor = max(floor, floor_under(best, node))
        first_tried, last_tried, is_peak_first = 0, count, False
