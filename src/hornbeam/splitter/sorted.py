"""The splitter for sorted columns: scans that find the best place to cut a list of entries.

Each tries the cuts `first` to `last`, where a cut is the number of entries on the left. It returns
the best gain, the first cut that reaches it, and the best gain of an earlier cut. Should that turn
out to tie, a second scan with gains capped at `enough` finds the first cut that does.
A gain below `floor` cannot win, and is not reported.

Without weights, two classes and squared error need one running sum (`stretches.py`), and Gini of
more classes its sums of squares. Everything else sweeps from both ends, which subtracts nothing and
so stays accurate whatever the weights.
"""

import math

import numpy as np

from hornbeam._numba import inlined, step, unsigned
from hornbeam.arrays import Floats, Ints, Record
from hornbeam.criteria import Criterion
from hornbeam.splitter.entries import bits_of, copy, count_present
from hornbeam.splitter.layout import (
    BEST_GAIN_RATIO,
    MISSING,
    NEW,
    NO_GAIN,
    ROUNDING,
    SHIFT,
    Entries,
    Groups,
    Parameters,
    Rows,
    Scratch,
    State,
    Sweep,
)
from hornbeam.splitter.medians import sweep_medians
from hornbeam.splitter.node_summary import beats, has_one_sum, n_log_n, weight_at
from hornbeam.splitter.stretches import scan_one_sum

CHUNK = 256
_VECTOR, _GLANCE = 8, 64
# Rows of Scratch.squares: each side's sum of squares at each cut of a chunk.
_LEFT, _RIGHT = range(2)
# Rows of Scratch.marks: a chunk's entries, its labels, and two rows for its scores as bits.
_ENTRY, _LABEL, _SCORE = range(3)


@inlined
def _square_counts(
    entries: Entries,
    start: int,
    n: int,
    left: float,
    right: float,
    rows: Rows,
    state: State,
    scratch: Scratch,
) -> tuple[float, float]:
    for i in range(n):
        entry = entries[unsigned(start + i)]
        scratch.marks[_ENTRY, i], scratch.marks[_LABEL, i] = entry, rows.label[entry >> SHIFT]
    for i in range(n):
        scratch.squares[_LEFT, i], scratch.squares[_RIGHT, i] = left, right
        label = np.uint64(scratch.marks[_LABEL, i])
        growth = scratch.counts[label]
        scratch.counts[label] = growth + 2
        left += growth
        right += growth - 2 * state.totals[label]
    return left, right


@inlined
def _scan_squares(
    entries: Entries, first: int, last: int, enough: float, floor: float,
    rows: Rows, state: State, scratch: Scratch,
) -> tuple[float, int, float]:  # fmt: skip
    """Works a chunk at a time: one loop runs the sums, and a second, which the compiler turns into
    vector instructions, scores every cut. A score is the gain plus the node's own. Scores are
    compared as integers, which sort the same way and whose maximum can be vectorised."""
    node, n = state.summary[0], len(entries)
    base, left, right = node.score, 0.0, np.rint(node.score * n)
    for label in range(len(scratch.counts)):
        scratch.counts[label] = 1  # 2n + 1, which is what one more row adds to n squared
    cap = bits_of(max(enough + base, 0.0))
    best, earlier, best_start, spare = -1, -1, 0, 0
    start = 0
    while start <= last:
        length = min(CHUNK, last + 1 - start)
        left, right = _square_counts(entries, start, length, left, right, rows, state, scratch)
        top, scores = -1, unsigned(_SCORE + spare)
        # Whole vectors, since a ragged end would be run one cut at a time.
        for i in range(((length + _VECTOR - 1) // _VECTOR) * _VECTOR):
            n_left = float(np.int32(start + i))
            squares = scratch.squares[_LEFT, i] * (n - n_left) + scratch.squares[_RIGHT, i] * n_left
            is_cut = scratch.marks[_ENTRY, i] & NEW & (start + i >= first) & (i < length)
            score = min(bits_of(squares / (n_left * (n - n_left))), cap) | (is_cut - 1)
            scratch.marks[scores, i] = score
            top = max(top, score)
        if top > best:
            best, earlier, best_start, spare = top, best, start, 1 - spare
        start += CHUNK
    gain = _as_float(best) - base
    if not gain >= floor:  # With no cut at all it is NaN.
        return NO_GAIN, 0, NO_GAIN
    scores, i = unsigned(_SCORE + 1 - spare), 0
    while scratch.marks[scores, i] < best:
        earlier = max(earlier, scratch.marks[scores, i])
        i += 1
    return gain, best_start + i, _as_float(earlier) - base if earlier >= 0 else NO_GAIN


@inlined
def _as_float(bits: int) -> float:
    return np.int64(bits).view(np.float64)


@step
def _sweep_counts(entries: Entries, side: int, rows: Rows, sweep: Sweep) -> None:
    """As `sweep_sums`, for counts whose terms can be looked up."""
    n, scores, lookup = len(entries), sweep.score[side], rows.term_table
    counts = sweep.counts
    for label in range(len(counts)):
        counts[label] = 0
    terms = 0.0
    for count in range(1, n):
        cut = unsigned(n - count if side else count)
        label = rows.label[entries[unsigned(cut - 1 + side)] >> SHIFT]
        before = counts[label]
        counts[label] = before + 1
        terms += lookup[unsigned(before + 1)] - lookup[unsigned(before)]
        scores[cut] = terms - lookup[count]


@step
def sweep_sums(
    criterion: Criterion, entries: Entries, side: int, rows: Rows, node: Record, sweep: Sweep
) -> None:
    """Scores the left (side 0) or the right (side 1) of every cut."""
    n, n_classes = len(entries), sweep.sums.shape[1]
    if len(rows.term_table) and not (sweep.weight.size or sweep.level.size):
        _sweep_counts(entries, side, rows, sweep)
        return
    for label in range(n_classes):
        sweep.sums[0, label] = sweep.sums[1, label] = 0.0
    weight, terms = 0.0, 0.0
    for count in range(1, n):
        cut = unsigned(n - count if side else count)
        position = entries[unsigned(cut - 1 + side)] >> SHIFT
        added = weight_at(rows.weight, position)
        weight += added
        if not criterion.is_regression:
            label = rows.label[position]
            total = sweep.sums[0, label] + added
            new_term = criterion.term(total)
            terms += new_term - sweep.sums[1, label]
            sweep.sums[0, label], sweep.sums[1, label] = total, new_term
        else:
            sweep.sums[0, 0] += rows.amount[position]
            terms = criterion.term(sweep.sums[0, 0])
        if criterion.is_quadratic or entries[cut] & NEW:  # Logarithms cost more than a branch.
            sweep.score[side, cut] = criterion.side_score(terms, weight, node.centre)
        if sweep.weight.size:
            sweep.weight[side, cut] = weight
        if sweep.level.size:
            sweep.level[side, cut] = level_of(criterion, sweep.sums[0, n_classes - 1], weight, node)


@inlined
def level_of(criterion: Criterion, last_sum: float, weight: float, node: Record) -> float:
    """What monotonic constraints apply to: a side's mean, or its share of the last class."""
    mean = last_sum / weight
    return (
        float(node.centre + criterion.unit(node.centre) * mean) if criterion.is_regression else mean
    )


@inlined
def keeps_direction(node: Record, direction: int, left: float, right: float) -> bool:
    """Whether the levels of two sides obey a monotonic constraint and the node's bounds."""
    is_inside = node.lower <= min(left, right) and max(left, right) <= node.upper
    return bool(is_inside and (right - left) * direction >= 0)


@inlined
def sides_are_allowed(
    cut: int, direction: int, params: Parameters, node: Record, sweep: Sweep
) -> bool:
    weight, level = sweep.weight, sweep.level
    if weight.size and min(weight[0, cut], weight[1, cut]) < params.min_leaf_weight:
        return False
    return direction == 0 or keeps_direction(node, direction, level[0, cut], level[1, cut])


@step
def scan_sweeps(
    criterion: Criterion,
    entries: Entries,
    first: int,
    last: int,
    enough: float,
    floor: float,
    direction: int,
    rows: Rows,
    params: Parameters,
    node: Record,
    sweep: Sweep,
    blocks: Floats | None,
) -> tuple[float, int, float]:
    for side in range(2):
        if blocks is None:
            sweep_sums(criterion, entries, side, rows, node, sweep)
        else:
            sweep_medians(entries, side, rows, node, sweep, blocks, direction != 0)
    best, best_cut, earlier, base = floor, 0, NO_GAIN, node.score
    for start in range(max(first, 0), last + 1, _GLANCE):
        end = min(start + _GLANCE, last + 1)
        # Few stretches hold a better cut, and a look in vectors finds those that do.
        could_improve = 0
        for cut in range(start, end):
            gain = sweep.score[0, cut] + sweep.score[1, cut] - base
            could_improve |= entries[cut] & (gain > best)
        for cut in range(start, end if could_improve else start):
            gain = min(sweep.score[0, cut] + sweep.score[1, cut] - base, enough)
            is_better = (gain > best + ROUNDING * node.tolerance) & entries[cut] & NEW
            if is_better and sides_are_allowed(cut, direction, params, node, sweep):
                best, best_cut, earlier = gain, cut, best
    return (best if best_cut else NO_GAIN), best_cut, earlier


@inlined
def least_side(params: Parameters, node: Record, n_classes: int) -> int:
    if params.choice != BEST_GAIN_RATIO:
        return params.min_leaf_rows
    # C4.5 asks for a tenth of the rows per class on each side, but never more than 25.
    return max(params.min_pair_rows, min(25, math.ceil((node.end - node.start) / (10 * n_classes))))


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
def best_cut_of_entries(
    criterion: Criterion,
    entries: Entries,
    enough: float,
    floor: float,
    least: int,
    direction: int,
    split: Record,
    rows: Rows,
    params: Parameters,
    state: State,
    scratch: Scratch,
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
            listed, skipped = scratch.spill[:n], n_missing
            copy(entries[n_present:], listed)
            copy(entries[:n_present], listed[n_missing:])
        if first > last:
            continue
        if has_one_sum(criterion, rows, node) and not direction:
            gain, cut, earlier = scan_one_sum(
                criterion, listed, first, last, enough, floor, rows, state, scratch.stretches
            )
        elif sweep is None:
            gain, cut, earlier = _scan_squares(
                listed, first, last, enough, floor, rows, state, scratch
            )
        else:
            gain, cut, earlier = scan_sweeps(
                criterion, listed, first, last, enough, floor, direction,
                rows, params, node, sweep, blocks,
            )  # fmt: skip
        if cut and beats(gain, cut - skipped, split.gain, split.cut, node):
            split.gain, split.cut, split.missing_left = gain, cut - skipped, attempt == 1
            split.earlier, split.n_missing = gain if n_missing else earlier, n_missing
            split.low_row = rows.origin[listed[unsigned(cut - 1)] >> SHIFT]
            split.high_row = rows.origin[listed[unsigned(cut)] >> SHIFT]
            if sweep is not None and direction:
                split.middle = sweep.level[0, cut] / 2 + sweep.level[1, cut] / 2


@step
def rate_cut_of_entries(
    entries: Entries, rows: Rows, least: int, node: Record, split: Record
) -> None:
    n, n_cuts, left = len(entries), 0, 0.0
    for i in range(n):
        n_cuts += entries[i] & NEW & (least <= i <= n - least)
        if i < split.cut or (split.missing_left and entries[i] & MISSING):
            left += weight_at(rows.weight, entries[i] >> SHIFT)
    charge_threshold(n_cuts, left, node, split)


@inlined
def charge_threshold(n_cuts: int, left: float, node: Record, split: Record) -> None:
    """C4.5 charges a threshold for the bits needed to name it (Quinlan, JAIR 4, 1996)."""
    gain = split.gain - math.log2(max(n_cuts, 1)) * node.weight / (node.end - node.start)
    split.ratio = gain / (n_log_n(node.weight) - n_log_n(left) - n_log_n(node.weight - left))
    split.gain = gain if gain > node.tolerance else NO_GAIN


@step
def group_entries(criterion: Criterion, entries: Entries, rows: Rows, groups: Groups) -> int:
    """Sums each run of equal entries, and returns the number of runs."""
    n_groups, i = 0, 0
    while i < len(entries):
        sums, first, weight, total, other = groups.sums[n_groups], i, 0.0, 0.0, 0.0
        for label in range(len(sums)):
            sums[label] = 0.0
        while True:
            position = entries[unsigned(i)] >> SHIFT
            added = weight_at(rows.weight, position)
            weight += added
            if criterion.is_regression:
                total += rows.amount[position]
            elif len(sums) == 2:  # Sums in registers are quicker than sums in memory.
                share = added * rows.label[position]
                total += added - share
                other += share
            else:
                sums[rows.label[position]] += added
            i += 1
            if i == len(entries) or entries[unsigned(i)] & NEW:
                break
        sums[0] += total
        sums[len(sums) - 1] += other
        groups.weight[n_groups], groups.n_rows[n_groups] = weight, i - first
        groups.example[n_groups] = -1 if entries[first] & MISSING else rows.origin[position]
        n_groups += 1
    return n_groups


@inlined
def send_entries(entries: Entries, split: Record, rows: Rows, branch_of_group: Ints) -> None:
    """Gives each of a node's rows its branch: by its group or, with no groups, by the cut."""
    if len(branch_of_group):
        group = -1
        for entry in entries:
            group += entry & NEW
            rows.branch[entry >> SHIFT] = branch_of_group[unsigned(group)]
    else:
        cut, end_right = split.cut, len(entries) - split.n_missing * split.missing_left
        for i in range(len(entries)):
            rows.branch[entries[i] >> SHIFT] = (cut <= i) & (i < end_right)
