"""Scores every cut between the bins of four columns at once.

It serves unweighted rows under a criterion that is quadratic or has a table of terms. A cut is
named by the highest bin on its left.
"""

import math

from hornbeam._numba import inlined, unsigned
from hornbeam._vectors import (
    Vector,
    above,
    at_least,
    filled,
    floor,
    larger,
    load,
    smaller,
    store,
    unzipped,
    where,
)
from hornbeam.arrays import Floats, Record
from hornbeam.criteria import Criterion
from hornbeam.splitter.histogram import count_rows, own_labels, start_of_half
from hornbeam.splitter.layout import HALF, MOST_BINS, NO_GAIN, Rows, Scratch, State, Table
from hornbeam.splitter.node_summary import gain_of_one_sum, gain_of_terms, term_of_count

# State.gains is indexed [half, attempt, bin, lane]. In place of bin 0 it has the missing rows.
_ATTEMPT = (MOST_BINS + 1) * HALF
_PAIRS = 2 * HALF


@inlined
def add_bin(
    criterion: Criterion, histogram: Floats, start: int, n_left: Vector, left: Vector,
    node: tuple[float, float, float, int, int], rows: Rows, state: State, running: Floats,
) -> tuple[Vector, Vector, Vector, Vector, Vector]:  # fmt: skip
    """Moves the bin at `start` to the left side, whose sum is `left` or, with more than two
    classes, whose sums are `running`. `node` is from `scanned_node`.

    Returns the left's rows and sum, the gain, and the bin's *spread*: for a share t of its rows,
    their sums lie within the root of spread * t * (1 - t) of that share of its sums. Its rows
    times its squared error will do, and so will its rows times those of its commonest class. Last
    come its rows of other classes than that.
    """
    n, total, score, first, second = node
    if criterion.is_regression:
        mixed, amount = unzipped(load(histogram, start, _PAIRS))
        count = floor(mixed)
        n_left, left = n_left + count, left + amount
        # The fraction has been rounded once for each row.
        squares = (mixed - count + count * count * 1e-15) * total
        gain = gain_of_one_sum(criterion, rows, left, n_left, total, n, score)
        return n_left, left, gain, count * squares - amount * amount, filled(math.inf, HALF)
    if second:
        others, added = load(histogram, start + first, HALF), load(histogram, start + second, HALF)
        n_left, left = n_left + (others + added), left + added
        gain = gain_of_one_sum(criterion, rows, left, n_left, total, n, score)
        return n_left, left, gain, 2.0 * others * added, smaller(others, added)
    count = most = squares = left_terms = right_terms = filled(0.0, HALF)
    for label in own_labels(state):
        added = load(histogram, start + state.histograms.place[unsigned(label)], HALF)
        own = load(running, label * HALF, HALF) + added
        store(running, label * HALF, own)
        count, most, squares = count + added, larger(added, most), squares + added * added
        left_terms = left_terms + term_of_count(criterion, rows, own)
        rest = state.totals[unsigned(label)] - own
        right_terms = right_terms + term_of_count(criterion, rows, rest)
    n_left = n_left + count
    gain = gain_of_terms(criterion, rows, left_terms, right_terms, n_left, n, score)
    return n_left, left, gain, smaller(count * count - squares, count * most), count - most


@inlined
def scanned_node(criterion: Criterion, state: State) -> tuple[float, float, float, int, int]:
    """The node's rows, the total of its last class, its score, and the places of its classes if
    they are two. In regression the total is what turns a count's fraction into squares."""
    node, histograms = state.summary[0], state.histograms
    if criterion.is_regression:
        return node.weight, 1 / node.square_scale, node.score, 0, 0
    first = histograms.place[unsigned(histograms.labels[0])]
    second = histograms.place[unsigned(node.last_class)] * (node.n_classes == 2)
    return node.weight, state.totals[unsigned(node.last_class)], node.score, int(first), int(second)


@inlined
def empty_left(state: State, running: Floats) -> Vector:
    zeros = filled(0.0, HALF)
    for label in own_labels(state):
        store(running, label * HALF, zeros)
    return zeros


@inlined
def score_half(
    criterion: Criterion, histogram: Floats, height: int, first_lane: int, end_lane: int,
    least: int, table: Table, rows: Rows, state: State, scratch: Scratch,
) -> None:  # fmt: skip
    """Gives some lanes of one half their best gains. `find_cut` does the rest, if it is wanted."""
    node, size = scanned_node(criterion, state), state.summary[0].bin_size
    offset, gains = start_of_half(criterion, first_lane), state.gains[unsigned(first_lane // HALF)]
    count_rows(criterion, histogram, 0, first_lane, rows, state, scratch.found)
    n_missing, best = load(scratch.found, 0, HALF), filled(NO_GAIN, HALF)
    for attempt in range(2 if above(n_missing, 0.0) else 1):
        n_left = left = empty_left(state, scratch.running)
        # On the left, missing cells need a present one beside them.
        fewest = larger(n_missing * attempt + 1, least)
        for at in range(1 - attempt, height + 1):
            n_left, left, gain, _, _ = add_bin(
                criterion, histogram, at * size + offset, n_left, left,
                node, rows, state, scratch.running,
            )  # fmt: skip
            is_allowed = at_least(n_left, fewest) & at_least(node[0] - least, n_left)
            gain = where(is_allowed, gain, NO_GAIN)
            store(gains, attempt * _ATTEMPT + at * HALF, gain)
            best = larger(gain, best)
    store(gains, 0, n_missing)
    store(scratch.found, 0, best)
    for lane in range(first_lane, end_lane):
        split = state.splits[unsigned(table.column_of[unsigned(lane)])]
        split.gain = NO_GAIN if split.skip else scratch.found[unsigned(lane & HALF - 1)]
        split.bin, split.earlier = -1, NO_GAIN


@inlined
def missing_in(lane: int, state: State) -> int:
    return int(state.gains[unsigned(lane // HALF), unsigned(lane % HALF)])


@inlined
def find_cut(lane: int, enough: float, split: Record, state: State) -> None:
    """The first that gains enough, with missing cells on the right if they may be."""
    if split.bin >= 0:  # Another scan has found it.
        return
    gains, n_missing = state.gains[unsigned(lane // HALF)], missing_in(lane, state)
    at, turned = HALF + lane % HALF, _ATTEMPT if n_missing else 0
    while max(gains[unsigned(at)], gains[unsigned(turned + at)]) < enough:
        at += HALF
    split.bin, split.n_missing = at // HALF, n_missing
    split.missing_left = gains[unsigned(at)] < enough
    split.low_row, split.high_row, split.is_inside = -1, -1, False
