"""Bounds the gains inside a column's buckets, and flags those that could hold its best cut."""

import math

from hornbeam._numba import inlined, step, unsigned
from hornbeam._vectors import (
    Vector,
    above,
    at_least,
    filled,
    larger,
    load,
    smaller,
    store,
    where,
)
from hornbeam.arrays import Floats
from hornbeam.criteria import Criterion
from hornbeam.splitter.histogram import own_labels, start_of_half
from hornbeam.splitter.layout import (
    HALF,
    Rows,
    Scratch,
    State,
    Table,
)
from hornbeam.splitter.node_summary import floor_under, term_of_count
from hornbeam.splitter.vector_scan import (
    add_bin,
    empty_left,
    scanned_node,
)

# Rows of Scratch.by_cut, each a vector for every bin: its rows, the gain of the cut after it, and
# what bounds the gains inside it.
ROWS, _GAIN, _EXCESS = range(3)
# Rows of Scratch.flags, which has a bit for each lane of a half: the bins beside a cut that could
# win, and among them the buckets that must be sorted.
NEAR, OPEN = range(2)


@inlined
def _gain_of_spread(
    spread: Vector, n_others: Vector, before: Vector, after: Vector, n: float
) -> Vector:
    """For a quadratic criterion, given the rows on the left before and after a bucket.

    The root of a gain is a norm. Inside the bucket it passes the greater of those at the ends by
    at most the root of this. See `add_bin` for the spread.
    """
    by_spread = larger(spread, 0.0) / (3.0 * before * (n - after) + after * (n - before))
    # Where one class has nearly all the rows, the few others say more.
    by_others = 2.0 * n_others * n_others / smaller(before * (n - before), after * (n - after))
    return n * smaller(by_others, by_spread)


@inlined
def _roots_reach_one(a: Vector, b: Vector) -> int:
    """Whether their square roots add up to 1 or more, found without taking any."""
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
        chord = _rise_in_terms(criterion, rows, own - added, own, total)
        rise = rise + larger(chord - slope * added, 0.0)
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
    floors = load(scratch.found, 0, HALF)
    # Gains are taken as shares of the floor. With no floor, every cut could win.
    per_floor = 1.0 / larger(floors, 1e-300)
    least = where(above(floors, 1e-300), filled(0.0, HALF), 1.0)
    height, lanes = table.heights[lane // HALF], 0
    near, opened = scratch.flags[NEAR], scratch.flags[OPEN]
    counts, gains, excess = scratch.by_cut[ROWS], scratch.by_cut[_GAIN], scratch.by_cut[_EXCESS]
    for attempt in range(2 if above(load(state.gains[lane // HALF], 0, HALF), 0.0) else 1):
        n_left = left = empty_left(state, scratch.running)
        store(gains, 0, n_left)
        # Two short loops keep more bins under way than one long one.
        for at in range(1 - attempt, height + 1):
            start, before = at * size + offset, n_left
            n_left, left, gain, spread, n_others = add_bin(
                criterion, histogram, start, n_left, left, node, rows, state, scratch.running
            )
            if criterion.is_quadratic:
                store(excess, at * HALF, _gain_of_spread(spread, n_others, before, n_left, n))
            else:
                rise = _most_rise_in_entropy(
                    criterion, histogram, start, before, n_left, rows, state, scratch.running
                )
                store(excess, at * HALF, rise)
            store(counts, at * HALF, n_left - before)
            store(gains, at * HALF, where(above(n_left * (n - n_left), 0.0), gain, 0.0))
        last_gain = larger(load(gains, 0, HALF) * per_floor, least)
        for at in range(1, height + 1):
            first_gain = last_gain
            last_gain = larger(load(gains, at * HALF, HALF) * per_floor, least)
            ends, inside = larger(first_gain, last_gain), load(excess, at * HALF, HALF) * per_floor
            if criterion.is_quadratic:
                could_win = _roots_reach_one(ends, smaller(1.0, inside))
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
