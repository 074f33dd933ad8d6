"""A column's best threshold: where missing cells go, and what C4.5 charges for it."""

import math

from hornbeam.kernels.arrays import copy, count_present
from hornbeam.kernels.compiling import Floats, inlined, step
from hornbeam.kernels.criteria import n_log_n
from hornbeam.kernels.cuts import scan_squares, scan_sweeps
from hornbeam.kernels.layout import (
    BEST_GAIN_RATIO,
    MISSING,
    NEW,
    NO_GAIN,
    SHIFT,
    Entries,
    Lane,
    Record,
    Rows,
    Rules,
    State,
    Sweep,
)
from hornbeam.kernels.summarising import weight_at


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
def best_threshold(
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
                listed, first, last, enough, floor, direction, rows, rules, node, sweep, blocks
            )
        if gain > found.gain or (gain == found.gain and cut - skipped < found.cut):
            found.gain, found.cut, found.missing_left = gain, cut - skipped, attempt == 1
            found.earlier = gain if n_missing else earlier
            if sweep is not None and direction:
                found.middle = sweep.level[0, cut] / 2 + sweep.level[1, cut] / 2


@step
def rate_threshold(entries: Entries, rows: Rows, least: int, node: Record, found: Record) -> None:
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
