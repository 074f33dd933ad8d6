"""Scores every cut between the bins of four columns at once.

It serves unweighted rows under a criterion that is quadratic or has a table of terms. A cut is
named by the highest bin on its left.
"""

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
from hornbeam.arrays import Floats
from hornbeam.criteria import Criterion
from hornbeam.splitter.histogram import own_labels
from hornbeam.splitter.layout import HALF, NO_GAIN, ROUNDING, Rows, Scratch, State, Table
from hornbeam.splitter.node_summary import beats, gain_of_one_sum, gain_of_terms, term_of_count

# The vectors of Scratch.found.
_GAIN, _CUT, _EARLIER, _MISSING = range(0, 4 * HALF, HALF)
_PAIRS = 2 * HALF


@inlined
def add_bin(
    criterion: Criterion, histogram: Floats, start: int, n_left: Vector, left: Vector,
    node: tuple[float, float, float, int, int], rows: Rows, state: State, running: Floats,
) -> tuple[Vector, Vector, Vector, Vector]:  # fmt: skip
    """Moves the bin at `start` to the left side, whose sum is `left` or, with more than two
    classes, whose sums are `running`. `node` is from `scanned_node`.

    Returns the left's rows and sum, the gain, and the bin's rows times its squared error.
    """
    n, total, score, first, second = node
    if criterion.is_regression:
        tally, amount = unzipped(load(histogram, start, _PAIRS))
        count = floor(tally)
        n_left, left = n_left + count, left + amount
        # The tally's fraction has been rounded once for each row.
        squares = (tally - count + count * count * 1e-15) * total
        gain = gain_of_one_sum(criterion, rows, left, n_left, total, n, score)
        return n_left, left, gain, count * squares - amount * amount
    if second:
        others, added = load(histogram, start + first, HALF), load(histogram, start + second, HALF)
        n_left, left = n_left + (others + added), left + added
        gain = gain_of_one_sum(criterion, rows, left, n_left, total, n, score)
        return n_left, left, gain, 2.0 * others * added
    count = squares = left_terms = right_terms = filled(0.0, HALF)
    for label in own_labels(state):
        added = load(histogram, start + state.histograms.place[unsigned(label)], HALF)
        own = load(running, label * HALF, HALF) + added
        store(running, label * HALF, own)
        count, squares = count + added, squares + added * added
        left_terms = left_terms + term_of_count(criterion, rows, own)
        right_terms = right_terms + term_of_count(
            criterion, rows, state.totals[unsigned(label)] - own
        )
    n_left = n_left + count
    gain = gain_of_terms(criterion, rows, left_terms, right_terms, n_left, n, score)
    return n_left, left, gain, count * count - squares


@inlined
def scanned_node(criterion: Criterion, state: State) -> tuple[float, float, float, int, int]:
    """The node's rows, the total of its last class, its score, and the places of its classes if
    they are two. In regression the total is what turns a tally's fraction into squares."""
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
def missing_rows(criterion: Criterion, histogram: Floats, start: int, state: State) -> Vector:
    if criterion.is_regression:
        return floor(unzipped(load(histogram, start, _PAIRS))[0])
    count = filled(0.0, HALF)
    for label in own_labels(state):
        count = count + load(histogram, start + state.histograms.place[unsigned(label)], HALF)
    return count


@inlined
def start_of_half(criterion: Criterion, lane: int) -> int:
    """Where the half of a block that holds this lane starts within a bin or a field."""
    return (lane & HALF) * (2 if criterion.is_regression else 1)


@inlined
def best_cuts_of_half(
    criterion: Criterion, histogram: Floats, height: int, first_lane: int, end_lane: int,
    enough: float, least: int, table: Table, rows: Rows, state: State, scratch: Scratch,
) -> None:  # fmt: skip
    """Fills in the splits of some lanes of one half, as the scans of `sorted.py` would."""
    node, size, found = scanned_node(criterion, state), state.summary[0].bin_size, scratch.found
    offset, rounding = start_of_half(criterion, first_lane), ROUNDING * state.summary[0].tolerance
    n_missing = missing_rows(criterion, histogram, offset, state)
    for attempt in range(2 if above(n_missing, 0.0) else 1):
        n_left = left = cut = empty_left(state, scratch.running)
        best = earlier = filled(NO_GAIN, HALF)
        # On the left, missing cells need a present one beside them.
        unasked = larger(n_missing * attempt + (1 - least), 0.0)
        for at in range(1 - attempt, height + 1):
            n_left, left, gain, _ = add_bin(
                criterion, histogram, at * size + offset, n_left, left,
                node, rows, state, scratch.running,
            )  # fmt: skip
            is_allowed = at_least(smaller(n_left - unasked, node[0] - n_left), least)
            gain = where(is_allowed, smaller(gain, enough), NO_GAIN)
            is_better = above(gain - rounding, best)
            cut, earlier = where(is_better, at, cut), where(is_better, best, earlier)
            best = where(is_better, gain, best)
        store(found, _GAIN, best)
        store(found, _CUT, cut)
        store(found, _EARLIER, where(above(n_missing, 0.0), best, earlier))
        store(found, _MISSING, n_missing)
        for lane in range(first_lane, end_lane):
            split, own = state.splits[unsigned(table.column_of[unsigned(lane)])], lane & HALF - 1
            most, highest = found[unsigned(_GAIN + own)], int(found[unsigned(_CUT + own)])
            if not attempt or beats(most, highest, split.gain, split.bin, state.summary[0]):
                split.gain, split.bin = NO_GAIN if split.skip else most, highest
                split.earlier, split.missing_left = found[unsigned(_EARLIER + own)], attempt
                split.n_missing = found[unsigned(_MISSING + own)]
                split.low_row, split.high_row, split.is_inside = -1, -1, False
