"""Finds the best cut of a column whose bins hold many values, without sorting most of it.

The cuts between bins give gains that are certain. Each bucket's sums bound what a cut inside it
could gain, and only the rows of the buckets that could still win are sorted and scanned.
"""

import math

import numpy as np

from hornbeam._numba import inlined, step, unsigned
from hornbeam._vectors import Vector, above, at_least, larger, load, part, smaller, store, where
from hornbeam.arrays import Floats, Ints, Record
from hornbeam.criteria import Criterion
from hornbeam.splitter.entries import clear, copy
from hornbeam.splitter.histogram import block_bins, own_labels, start_of_half, sum_in_bin
from hornbeam.splitter.layout import (
    BLOCK,
    HALF,
    MOST_BINS,
    NO_GAIN,
    ROUNDING,
    Rows,
    Scratch,
    State,
    Table,
)
from hornbeam.splitter.node_summary import beats, gain_of_one_sum, gain_of_terms, term_of_count
from hornbeam.splitter.sorted import floor_under
from hornbeam.splitter.sorting import sort_by_distribution
from hornbeam.splitter.vector_scan import (
    add_bin,
    empty_left,
    missing_in,
    scanned_node,
)
from hornbeam.tree.strides import cell_at

# Rows of Scratch.by_cut, each a vector for every bin: its rows, the gain of the cut after it, and
# what bounds the gains inside it.
_ROWS, _GAIN, _EXCESS = range(3)
# Rows of Scratch.flags, which has a bit for each lane of a half: the bins beside a cut that could
# win, and among them the buckets that must be sorted.
_NEAR, _OPEN = range(2)
# Rows of Scratch.listed and of Scratch.values.
_FOUND, _ROW = _CELL, _TARGET = range(2)


@inlined
def _gain_of_spread(spread: Vector, before: Vector, after: Vector, n: float) -> Vector:
    """For a quadratic criterion, given the rows on the left before and after a bucket.

    The root of a gain is a norm. Inside the bucket it passes the greater of those at the ends by
    at most the root of this, which follows from the Cauchy-Schwarz inequality.
    """
    return n * larger(spread, 0.0) / (3.0 * before * (n - after) + after * (n - before))


@inlined
def _roots_reach_one(a: Vector, b: Vector) -> int:
    short = larger(1.0 - a - b, 0.0)
    return at_least(4.0 * a * b, short * short)


@inlined
def _most_rise_in_entropy(
    criterion: Criterion, histogram: Floats, start: int, before: Vector, after: Vector,
    rows: Rows, state: State, running: Floats,
) -> Vector:  # fmt: skip
    """How far a gain inside a bucket can pass the gain before it. `running` includes the bucket.

    Terms are convex, so each class's lies below its chord. The terms of the sides' sizes lie below
    theirs by at most a `gap`.
    """
    count, n = after - before, state.summary[0].weight
    slope = _rise_in_terms(criterion, rows, before, after, n) / larger(count, 1.0)
    eighth, most = count * count * 0.125, count * (1 / math.e)
    gap = smaller(eighth / before, most) + smaller(eighth / (n - after), most)
    rise = gap * math.log2(math.e)
    for label in own_labels(state):
        added = load(histogram, start + state.histograms.place[unsigned(label)], HALF)
        own, total = load(running, label * HALF, HALF), state.totals[unsigned(label)]
        rise = rise + larger(
            _rise_in_terms(criterion, rows, own - added, own, total) - slope * added, 0.0
        )
    return rise


@inlined
def _rise_in_terms(
    criterion: Criterion, rows: Rows, before: Vector, after: Vector, total: float
) -> Vector:
    terms = term_of_count(criterion, rows, after) + term_of_count(criterion, rows, total - after)
    terms = terms - term_of_count(criterion, rows, before)
    return terms - term_of_count(criterion, rows, total - before)


@step
def flag_buckets(
    criterion: Criterion, histogram: Floats, lane: int, floor: float,
    table: Table, rows: Rows, state: State, scratch: Scratch,
) -> int:  # fmt: skip
    """For the half that holds this lane. Returns the bits of the lanes that have open buckets."""
    node, size = scanned_node(criterion, state), state.summary[0].bin_size
    if not criterion.is_quadratic:  # Its bound needs the running sum of every class.
        node = node[0], node[1], node[2], 0, 0
    offset, n, is_wide = start_of_half(criterion, lane), node[0], table.is_wide[lane // HALF]
    for own in range(HALF):  # A column's own best cut so far is a floor for it too.
        index = table.column_of[min(lane - lane % HALF + own, table.lanes.binned - 1)]
        scratch.found[own] = max(floor, floor_under(state.splits[index].gain, state.summary[0]))
    floors = larger(load(scratch.found, 0, HALF), 1e-300)
    height, per_floor, lanes = table.heights[lane // HALF], 1.0 / floors, 0
    near, opened = scratch.flags[_NEAR], scratch.flags[_OPEN]
    counts, gains, excess = scratch.by_cut[_ROWS], scratch.by_cut[_GAIN], scratch.by_cut[_EXCESS]
    for attempt in range(2 if above(load(state.gains[lane // HALF], 0, HALF), 0.0) else 1):
        n_left = left = empty_left(state, scratch.running)
        store(gains, 0, n_left)
        # Two short loops keep more bins under way than one long one.
        for at in range(1 - attempt, height + 1):
            start, before = at * size + offset, n_left
            n_left, left, gain, spread = add_bin(
                criterion, histogram, start, n_left, left, node, rows, state, scratch.running
            )
            if criterion.is_quadratic:
                store(excess, at * HALF, _gain_of_spread(spread, before, n_left, n))
            else:
                rise = _most_rise_in_entropy(
                    criterion, histogram, start, before, n_left, rows, state, scratch.running
                )
                store(excess, at * HALF, rise)
            store(counts, at * HALF, n_left - before)
            store(gains, at * HALF, where(above(n_left * (n - n_left), 0.0), gain, 0.0))
        last_gain = larger(load(gains, 0, HALF), 0.0) * per_floor
        for at in range(1, height + 1):
            first_gain, last_gain = last_gain, larger(load(gains, at * HALF, HALF), 0.0) * per_floor
            ends, inside = larger(first_gain, last_gain), load(excess, at * HALF, HALF) * per_floor
            if criterion.is_quadratic:
                could_win = _roots_reach_one(ends, inside)
            else:
                could_win = at_least(larger(first_gain + inside, ends), 1.0)
            own = unsigned(at)
            if not attempt:
                near[own] = opened[own] = 0
            is_near = could_win | at_least(ends, 1.0)
            if is_near:
                is_open = is_near & is_wide[own] & above(load(counts, at * HALF, HALF), 1.0)
                near[own] |= at_least(ends, 1.0) | is_open
                opened[own] |= is_open
                lanes |= is_open
    return lanes


@inlined
def _gather_open_buckets(
    criterion: Criterion, lane: int, table: Table, rows: Rows, node: Record, scratch: Scratch
) -> None:
    """Lists their rows, bucket after bucket, with each one's cell and its amount or class."""
    bins = block_bins(lane // BLOCK, node.start, node.end, table)
    opened, cursor, is_open = scratch.flags[_OPEN], scratch.by_bin[0], scratch.by_bin[1]
    own, column, count = lane % BLOCK, table.column_of[lane], 0
    for at in range(MOST_BINS + 1):
        cursor[at], is_open[at] = count, opened[at] >> lane % HALF & 1 if at else 0
        count += int(scratch.by_cut[_ROWS, at * HALF + lane % HALF]) if is_open[at] else 0
    found, count, start = scratch.listed[_FOUND], 0, node.start
    for i in range(node.end - start):
        found[unsigned(count)] = i
        count += is_open[bins[np.uint64(i * BLOCK + own)]]
    listed, cells, targets = scratch.listed[_ROW], scratch.values[_CELL], scratch.values[_TARGET]
    for i in part(found, 0, count):
        at = bins[np.uint64(i * BLOCK + own)]
        listed[unsigned(cursor[at])] = start + i
        cursor[at] += 1
    for i in range(count):
        position = unsigned(listed[i])
        targets[i] = rows.amount[position] if criterion.is_regression else rows.label[position]
        listed[i] = rows.origin[position]
    for i in range(count):  # In a loop of their own, many of these reads are under way at once.
        cells[i] = cell_at(table.cells, listed[i], column)


@inlined
def _scan_bucket(
    criterion: Criterion, cells: Floats, targets: Floats, order: Ints, n_before: int,
    first: int, last: int, enough: float, best: float, left: Floats, rows: Rows, state: State,
) -> tuple[float, int, float]:  # fmt: skip
    """Tries the cut before each of a bucket's rows. `left` holds the sums before the bucket.

    Returns the best gain, the rows before its cut or -1, and the best gain of an earlier cut.
    """
    node, totals = state.summary[0], state.totals
    n, score, last_class = node.weight, node.score, unsigned(node.last_class)
    has_one_sum, total, own = node.n_classes <= 2, totals[last_class], left[last_class]
    rounding = ROUNDING * node.tolerance
    on_left, on_right, best_cut, earlier, before = 0.0, 0.0, -1, NO_GAIN, math.nan
    for label in own_labels(state):
        if not has_one_sum:
            on_left += term_of_count(criterion, rows, left[label])
            on_right += term_of_count(criterion, rows, totals[label] - left[label])
    for cut in range(len(order)):
        index, n_left = unsigned(order[cut]), float(n_before + cut)
        if criterion.is_regression or has_one_sum:
            gain = gain_of_one_sum(criterion, rows, own, n_left, total, n, score)
            own += targets[index] if criterion.is_regression else targets[index] == last_class
        else:
            gain = gain_of_terms(criterion, rows, on_left, on_right, n_left, n, score)
            label = unsigned(targets[index])
            count, rest = left[label], totals[label] - left[label]
            left[label] = count + 1
            on_left += term_of_count(criterion, rows, min(count + 1, n)) - term_of_count(
                criterion, rows, count
            )
            on_right += term_of_count(criterion, rows, max(rest - 1, 0.0)) - term_of_count(
                criterion, rows, rest
            )
        if (
            gain - rounding > best
            and best < enough
            and cells[index] != before
            and first <= n_left <= last
        ):
            best, best_cut, earlier = min(gain, enough), cut, best
        before = cells[index]
    return best, best_cut, earlier


@step
def best_cut_of_buckets(
    criterion: Criterion, histogram: Floats, lane: int, enough: float, floor: float, least: int,
    table: Table, rows: Rows, state: State, scratch: Scratch,
) -> None:  # fmt: skip
    """Scans the rows of the open buckets, and each bin near them as if it were one row."""
    node, split, n_sums = state.summary[0], state.splits[table.column_of[lane]], len(state.totals)
    _gather_open_buckets(criterion, lane, table, rows, node, scratch)
    near, is_open, own = scratch.flags[_NEAR], scratch.by_bin[1], lane % HALF
    left, inside = part(scratch.running, 0, n_sums), part(scratch.running, n_sums, 2 * n_sums)
    n, n_missing, split.gain = node.end - node.start, missing_in(lane, state), NO_GAIN
    split.n_missing = n_missing
    stand_in = part(scratch.found, 0, 1)
    stand_in[0] = node.last_class
    for attempt in range(2 if n_missing else 1):
        clear(left)
        n_left, n_summed, taken, low_row, low_bin, best = 0, 1 - attempt, 0, -1, 0, floor
        first, is_left = max(least, n_missing * attempt + 1), attempt == 1
        # The missing cells stand for one more bin.
        for at in range(1, MOST_BINS + 1 + (n_missing > 0 and not is_left)):
            if at <= MOST_BINS and not (
                near[at] >> own & 1 and scratch.by_cut[_ROWS, at * HALF + own]
            ):
                continue
            for label in own_labels(state):
                total = left[label]
                for before in range(n_summed, at):
                    total += sum_in_bin(criterion, histogram, before, lane % BLOCK, label, state)
                left[label] = total
            for before in range(n_summed, at):
                n_left += int(scratch.by_cut[_ROWS, unsigned(before * HALF + own)])
            count = int(scratch.by_cut[_ROWS, at * HALF + own]) if is_open[at & MOST_BINS] else 0
            cells = part(scratch.values[_CELL], taken, taken + count) if count else stand_in
            targets = part(scratch.values[_TARGET], taken, taken + count) if count else stand_in
            listed, order = part(scratch.listed[_ROW], taken, taken + count), scratch.order[0]
            sort_by_distribution(cells, scratch.order)
            copy(left, inside)
            gain, cut, earlier = _scan_bucket(
                criterion, cells, targets, part(order, 0, len(cells)), n_left,
                first, n - least, enough, best, inside, rows, state,
            )  # fmt: skip
            n_present, best = n_left + cut - n_missing * attempt, gain
            if cut >= 0 and beats(gain, n_present, split.gain, split.cut, node):
                split.gain, split.cut, split.missing_left = gain, n_present, is_left
                split.earlier, split.bin = gain if n_missing else earlier, at if cut else low_bin
                split.low_row = listed[order[cut - 1]] if cut else low_row
                split.high_row, split.is_inside = listed[order[cut]] if count else -1, cut > 0
            low_row, low_bin = listed[order[count - 1]] if count else -1, at
            n_summed, taken = at, taken + count
