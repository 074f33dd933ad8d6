"""Sums a node's rows by bin, for a block of eight columns at a time.

Each bin of a block's histogram holds some *fields*, and each field a sum for all eight lanes. There
is a field for each class. Regression has two, in which the lanes' counts and amounts alternate, so
that one addition serves both. Weighted rows add a last field, for their number or, in regression,
their weight.

The fraction of such a count holds the rows' squared amounts, for `bounds.py`.

Counts of classes are exact, so a large node's larger child gets its histograms by subtraction, and
they wait at the node's own *level*. Other sums are added afresh, so that no rounding depends on the
order of work. A small node's histograms are not kept, and have fields only for its own classes.
"""

import numpy as np
from numpy.typing import NDArray

from hornbeam._numba import inlined, step, unsigned, viewing
from hornbeam._vectors import bytes_of, filled, floor, load, part, store, unzipped, vector_of
from hornbeam.arrays import Floats, Ints, Longs, Record
from hornbeam.criteria import Criterion
from hornbeam.splitter.entries import clear
from hornbeam.splitter.layout import (
    BLOCK,
    HALF,
    ONE_IN_EACH_LANE,
    Bytes,
    Groups,
    Rows,
    State,
    Table,
)

_ONES, _MOST_IN_A_BYTE = np.uint64(ONE_IN_EACH_LANE), 240
_ROWS_PER_PASS = 60  # that take as long as starting and ending it


@inlined
def lay_out_fields(criterion: Criterion, rows: Rows, state: State) -> None:
    """Finds the place of each class in a bin, and the size of a bin."""
    node, place, n_fields = state.summary[0], state.histograms.place, 2
    if not criterion.is_regression:
        n_fields = node.n_classes if node.is_small else len(state.totals)
        for field in range(n_fields):
            label = state.histograms.labels[field] if node.is_small else field
            place[unsigned(label)] = BLOCK * field
    node.bin_size = BLOCK * (n_fields + (len(rows.weight) > 0))


@viewing
def stored_histogram(block: int, level: int, table: Table, state: State) -> Floats:
    size = state.summary[0].bin_size
    start, end = table.first_bin[unsigned(block)], table.first_bin[unsigned(block + 1)]
    return part(state.histograms.sums[unsigned(level)], start * size, end * size)


@viewing
def block_bins(block: int, start: int, end: int, table: Table) -> Bytes:
    return part(table.bins[unsigned(block)], start * BLOCK, end * BLOCK)


@inlined
def clear_lanes(criterion: Criterion, n_lanes: int, node: Record, histogram: Floats) -> None:
    """Those in use, or more."""
    zeros = filled(0.0 * node.weight, BLOCK)  # A plain 0 would become a call, which takes longer.
    is_half = criterion.is_regression and n_lanes <= HALF and node.bin_size == 2 * BLOCK
    for at in range(0, len(histogram), 2 * BLOCK if is_half else BLOCK):
        store(histogram, at, zeros)


@inlined
def _place_of_pair(lane: int) -> int:
    """The middle two of each half change places, which is how `unzipped` takes them."""
    return 2 * (lane & HALF | lane << 1 & 2 | lane >> 1 & 1)


@inlined
def _add_lanes(
    criterion: Criterion, n_lanes: int, bins: Bytes, start: int, sign: float,
    rows: Rows, state: State, histogram: Floats,
) -> None:  # fmt: skip
    size, scale = state.summary[0].bin_size, state.summary[0].square_scale
    for i in range(len(bins) // BLOCK):
        position, row = unsigned(start + i), part(bins, i * BLOCK, i * BLOCK + BLOCK)
        if criterion.is_regression:
            amount = rows.amount[position]
            both = vector_of((1.0 + amount * amount * scale, amount))
            for lane in range(n_lanes):
                at = row[lane] * size + _place_of_pair(lane)
                store(histogram, at, load(histogram, at, 2) + both)
        else:
            own = part(histogram, state.histograms.place[rows.label[position]], len(histogram))
            added = rows.weight[position] if len(rows.weight) else sign
            for lane in range(n_lanes):
                own[np.uint64(row[lane] * size + lane)] += added


@step
def _count_in_bytes(
    words: Longs, labels: NDArray[np.uint16], last: int, height: int, sign: float, histogram: Floats
) -> None:
    """For two classes and few bins: a pass for each bin counts the rows that reach it, in all eight
    bytes of a word at once."""
    for first in range(0, len(words), _MOST_IN_A_BYTE):
        own = part(words, first, min(first + _MOST_IN_A_BYTE, len(words)))
        classes, n_last = part(labels, first, len(labels)), 0
        for i in range(len(own)):
            n_last += classes[i] == last
        reached, last_reached = np.uint64(len(own)) * _ONES, np.uint64(n_last) * _ONES
        for at in range(height + 1):
            above = last_above = np.uint64(0)
            carry = np.uint64(127 - at) * _ONES  # It lifts a higher bin into its byte's top bit.
            for i in range(len(own) if at < height else 0):
                is_above = np.uint64(own[i]) + carry >> np.uint64(7) & _ONES
                above += is_above
                last_above += is_above if classes[i] == last else np.uint64(0)
            of_last = last_reached - last_above
            _add_bytes(reached - above - of_last, sign, at * 2 * BLOCK, histogram)
            _add_bytes(of_last, sign, (at * 2 + 1) * BLOCK, histogram)
            reached, last_reached = above, last_above


@inlined
def _add_bytes(counts: np.uint64, sign: float, start: int, histogram: Floats) -> None:
    store(histogram, start, load(histogram, start, BLOCK) + bytes_of(counts) * sign)


@inlined
def add_rows(
    criterion: Criterion, block: int, height: int, start: int, end: int, sign: float,
    table: Table, rows: Rows, state: State, histogram: Floats,
) -> None:  # fmt: skip
    """Adds the rows at some positions to a block's histogram or, if unweighted, takes them off."""
    node, bins = state.summary[0], block_bins(block, start, end, table)
    n_lanes, size = min(BLOCK, node.n_binned - block * BLOCK), node.bin_size
    is_plain = not criterion.is_regression and size == 2 * BLOCK and not len(rows.weight)
    has_few_bins = height * (end - start + _ROWS_PER_PASS) < 2 * n_lanes * (end - start)
    # The lanes of a half must be all counted or all empty, as the scan looks up terms in each.
    if is_plain and has_few_bins and n_lanes > 1:
        words, last = part(table.words[unsigned(block)], start, end), node.last_class
        _count_in_bytes(words, part(rows.label, start, end), last, height, sign, histogram)
    # A constant number of lanes unrolls the loop. Those that are not in use hold bin 1.
    elif n_lanes > HALF:
        _add_lanes(criterion, BLOCK, bins, start, sign, rows, state, histogram)
    elif n_lanes > 1:
        _add_lanes(criterion, HALF, bins, start, sign, rows, state, histogram)
    else:
        _add_lanes(criterion, 1, bins, start, sign, rows, state, histogram)
    for i in range(end - start if len(rows.weight) else 0):
        added = rows.weight[unsigned(start + i)] if criterion.is_regression else 1.0
        for lane in range(n_lanes):
            own = bins[np.uint64(i * BLOCK + lane)]
            histogram[np.uint64(own * size + size - BLOCK + lane)] += added


@step
def count_children(
    criterion: Criterion, block: int, table: Table, rows: Rows, state: State
) -> None:
    """Turns a split node's histogram into its larger child's, and perhaps makes the smaller's."""
    node = state.summary[0]
    start, end = node.smaller_start, node.smaller_end
    larger = stored_histogram(block, node.level, table, state)
    keeps_smaller = end - start > table.small_rows
    target = stored_histogram(block, node.level + keeps_smaller, table, state)
    if keeps_smaller:
        clear(target)
    height, sign = len(larger) // node.bin_size - 1, 1.0 if keeps_smaller else -1.0
    add_rows(criterion, block, height, start, end, sign, table, rows, state, target)
    for i in range(len(larger) if keeps_smaller else 0):
        larger[i] -= target[i]


@inlined
def sum_first_lane(table: Table, state: State) -> None:
    """Finds the classes' totals in a large node that has its histograms."""
    totals, sums = state.totals, state.histograms.sums[unsigned(state.summary[0].level)]
    for label in range(len(totals)):
        total = 0.0
        for at in range(table.heights[0] + 1):
            total += sums[unsigned((at * len(totals) + label) * BLOCK)]
        totals[label] = total


@inlined
def start_of_half(criterion: Criterion, lane: int) -> int:
    """Where the half of a block that holds this lane starts within a bin or a field."""
    return (lane & HALF) * (2 if criterion.is_regression else 1)


@inlined
def count_rows(
    criterion: Criterion, histogram: Floats, height: int, lane: int,
    rows: Rows, state: State, counts: Floats,
) -> None:  # fmt: skip
    """Stores a vector of the rows in each bin, for the half that holds this lane."""
    size, start = state.summary[0].bin_size, start_of_half(criterion, lane)
    if criterion.is_regression:
        for at in range(height + 1):
            store(counts, at * HALF, floor(unzipped(load(histogram, at * size + start, BLOCK))[0]))
        return
    for index in range(1 if len(rows.weight) else state.summary[0].n_classes):
        place = state.histograms.place[unsigned(state.histograms.labels[index])]
        first = start + (size - BLOCK if len(rows.weight) else place)
        for at in range(height + 1):
            count = load(histogram, first + at * size, HALF)
            store(counts, at * HALF, count + load(counts, at * HALF, HALF) if index else count)


@inlined
def sum_in_bin(
    criterion: Criterion, histogram: Floats, at: int, lane: int, label: int, state: State
) -> float:
    """A class's weight, or in regression the amounts."""
    if criterion.is_regression:
        place = _place_of_pair(lane) + 1
    else:
        place = state.histograms.place[unsigned(label)] + lane
    return float(histogram[np.uint64(at * state.summary[0].bin_size + place)])


@viewing
def own_labels(state: State) -> Ints:
    """The node's classes; in regression, just 0."""
    return part(state.histograms.labels, 0, state.summary[0].n_classes)


@inlined
def group_bins(
    criterion: Criterion, histogram: Floats, counts: Floats, height: int, lane: int,
    rows: Rows, state: State, groups: Groups,
) -> int:  # fmt: skip
    """Makes a group of each bin that holds rows, the missing cells last, and counts them.

    `counts` are from `count_rows`. A group's `example` is its bin.
    """
    n_groups, size, own = 0, state.summary[0].bin_size, lane % HALF
    for at in range(1, height + 1):
        groups.example[unsigned(n_groups)] = at
        n_groups += counts[unsigned(at * HALF + own)] > 0
    groups.example[unsigned(n_groups)] = 0
    n_groups += counts[own] > 0
    for group in range(n_groups if n_groups > 1 else 0):
        at, sums, weight = groups.example[group], groups.sums[group], 0.0
        groups.n_rows[group] = counts[unsigned(at * HALF + own)]
        if len(sums) > state.summary[0].n_classes:
            clear(sums)
        for label in own_labels(state):
            sums[unsigned(label)] = sum_in_bin(criterion, histogram, at, lane, label, state)
            weight += sums[unsigned(label)]
        if criterion.is_regression:
            last = unsigned(at * size + size - BLOCK + lane)
            weight = histogram[last] if len(rows.weight) else groups.n_rows[group]
        groups.weight[group] = weight
    return int(n_groups)
