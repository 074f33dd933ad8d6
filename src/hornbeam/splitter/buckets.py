"""Finds the best cut of a column whose bins hold many values, without sorting most of it.

The cuts between bins give gains that are certain. `bounds.py` finds the buckets inside which a cut
could gain more, and only their rows are sorted and scanned.
"""

import math

import numpy as np

from hornbeam._numba import inlined, step, unsigned
from hornbeam._vectors import (
    count_bits,
    part,
)
from hornbeam.arrays import Floats, Ints, Record
from hornbeam.criteria import Criterion
from hornbeam.splitter.bounds import NEAR, OPEN, ROWS
from hornbeam.splitter.entries import clear, copy
from hornbeam.splitter.histogram import block_bins, own_labels, sum_in_bin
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
from hornbeam.splitter.sorting import sort_by_distribution
from hornbeam.splitter.vector_scan import (
    missing_in,
)
from hornbeam.tree.strides import cell_at

_TILE = 56
# Rows of Scratch.values.
_CELL, _TARGET = range(2)


@inlined
def _gather_open_buckets(
    criterion: Criterion, lane: int, table: Table, rows: Rows, node: Record, scratch: Scratch
) -> int:
    """Lists and counts their rows, bucket after bucket, each with its cell and amount or class."""
    bins = block_bins(lane // BLOCK, node.start, node.end, table)
    opened, cursor, is_open = scratch.flags[OPEN], scratch.by_bin[0], scratch.by_bin[1]
    own, column, count = lane % BLOCK, table.column_of[lane], 0
    for at in range(MOST_BINS + 1):
        cursor[at], is_open[at] = count, opened[at] >> lane % HALF & 1 if at else 0
        count += int(scratch.by_cut[ROWS, at * HALF + lane % HALF]) if is_open[at] else 0
    listed, cells, targets = scratch.listed, scratch.values[_CELL], scratch.values[_TARGET]
    start, n = node.start, node.end - node.start
    for first in range(0, n, _TILE):
        marks = 0  # As bits, since few rows are marked and no branch could foresee which.
        for i in range(min(_TILE, n - first)):
            marks |= is_open[bins[np.uint64((first + i) * BLOCK + own)]] << i
        while marks:
            i, marks = first + count_bits(marks - 1 & ~marks), marks - 1 & marks
            at = bins[np.uint64(i * BLOCK + own)]
            listed[unsigned(cursor[at])] = start + i
            cursor[at] += 1
    for i in range(count):
        position = unsigned(listed[i])
        targets[i] = rows.amount[position] if criterion.is_regression else rows.label[position]
        listed[i] = rows.origin[position]
    for i in range(count):  # In a loop of their own, many of these reads are under way at once.
        cells[i] = cell_at(table.cells, listed[i], column)
    return count


@inlined
def _change_in_term(criterion: Criterion, rows: Rows, old: float, new: float) -> float:
    return float(term_of_count(criterion, rows, new) - term_of_count(criterion, rows, old))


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
            on_left += _change_in_term(criterion, rows, count, min(count + 1, n))
            on_right += _change_in_term(criterion, rows, rest, max(rest - 1, 0.0))
        is_better = gain - rounding > best and best < enough
        if is_better and cells[index] != before and first <= n_left <= last:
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
    n_opened = _gather_open_buckets(criterion, lane, table, rows, node, scratch)
    split.n_opened = n_opened if enough == math.inf else split.n_opened
    near, is_open, own = scratch.flags[NEAR], scratch.by_bin[1], lane % HALF
    left, inside = part(scratch.running, 0, n_sums), part(scratch.running, n_sums, 2 * n_sums)
    n, n_missing, split.gain = node.end - node.start, missing_in(lane, state), NO_GAIN
    split.n_missing = n_missing
    counts, stand_in = scratch.by_cut[ROWS], part(scratch.found, 0, 1)
    stand_in[0] = node.last_class
    for attempt in range(2 if n_missing else 1):
        clear(left)
        n_left, n_summed, taken, low_row, low_bin, best = 0, 1 - attempt, 0, -1, 0, floor
        first, is_left = max(least, n_missing * attempt + 1), attempt == 1
        # The missing cells stand for one more bin.
        for at in range(1, MOST_BINS + 1 + (n_missing > 0 and not is_left)):
            if at <= MOST_BINS and not (near[at] >> own & 1 and counts[at * HALF + own]):
                continue
            for label in own_labels(state):
                total = left[label]
                for before in range(n_summed, at):
                    total += sum_in_bin(criterion, histogram, before, lane % BLOCK, label, state)
                left[label] = total
            for before in range(n_summed, at):
                n_left += int(counts[unsigned(before * HALF + own)])
            count = int(counts[at * HALF + own]) if is_open[at & MOST_BINS] else 0
            cells = part(scratch.values[_CELL], taken, taken + count) if count else stand_in
            targets = part(scratch.values[_TARGET], taken, taken + count) if count else stand_in
            listed, order = part(scratch.listed, taken, taken + count), scratch.order[0]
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
