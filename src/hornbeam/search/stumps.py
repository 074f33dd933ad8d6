"""Finds the cost of the best single split, or *stump*, for 32 sets of a part's rows at once.

The sets are the two sides of 16 splits, so one pass over the part solves 16 trees of depth two.
Each scan returns the best score in every lane. None says where it was found: that is looked up
later, for the one tree that wins.
"""

import math

from hornbeam._numba import inlined, step, unsigned
from hornbeam._vectors import at_least, filled, larger, smaller, where
from hornbeam.arrays import Floats
from hornbeam.search.layout import (
    AMOUNTS,
    BASE,
    CLASSES,
    COSTS,
    COUNT,
    SQUARES,
    TWO_CLASSES,
    WEIGHT,
    Tables,
    Task,
)
from hornbeam.search.vectors import N_LANES, Lanes, load, store
from hornbeam.splitter.entries import count_present, gray_step
from hornbeam.splitter.layout import MISSING, NEW, SHIFT, Entries

# The rows of Tables.costs: a leaf and at most a stump, each within the size limits and relaxed.
AS_LEAF, AS_RELAXED_LEAF, AS_STUMP, AS_RELAXED_STUMP = range(4)
_ALL = 0xFFFFFFFF


@inlined
def _spread(number: float) -> Lanes:
    return filled(number, N_LANES)


@inlined
def _plus(sums: Lanes, lanes: int, amount: float) -> Lanes:
    return where(lanes, sums + amount, sums)


@inlined
def _clear(table: Floats, first: int, end: int) -> None:
    for row in range(first, end):
        store(table, row, _spread(0.0))


@inlined
def _add_row(task: Task, position: int, lanes: int, table: Floats, first: int) -> None:
    """Adds a row to the list of sums that starts at row `first` of a table."""
    label, amount = task.label[position], task.amount[position]
    if task.loss == COSTS:
        for prediction in range(task.n_amounts):
            row = first + AMOUNTS + prediction
            store(
                table, row, _plus(load(table, row), lanes, amount * task.payoff[label, prediction])
            )
    else:
        row = first + AMOUNTS + label
        store(table, row, _plus(load(table, row), lanes, amount))
    if task.has_size_limits or task.loss == SQUARES:
        weight = task.weight[position]
        store(table, first + WEIGHT, _plus(load(table, first + WEIGHT), lanes, weight))
    if task.has_size_limits:
        store(table, first + COUNT, _plus(load(table, first + COUNT), lanes, 1.0))


@inlined
def _score(task: Task, sums: Floats, totals: Floats) -> Lanes:
    score = load(sums, AMOUNTS)
    if task.loss == TWO_CLASSES:
        return larger(score, 0.0 - score)
    if task.loss == SQUARES:
        # A side that is empty but for rounding errors must score nothing.
        return score * score / larger(load(sums, WEIGHT), 1e-13 * load(totals, WEIGHT) + 1e-300)
    for row in range(AMOUNTS + 1, AMOUNTS + task.n_amounts):
        score = larger(score, load(sums, row))
    return score


@inlined
def _may_be_leaf(task: Task, sums: Floats) -> int:
    has_rows = at_least(load(sums, COUNT), task.min_leaf_rows)
    return unsigned(has_rows & at_least(load(sums, WEIGHT), task.min_leaf_weight))


@inlined
def _judge_left(task: Task, tables: Tables, best: Lanes, relaxed: Lanes) -> tuple[Lanes, Lanes]:
    """Raises the best scores by the stump whose left side is summed in `tables.left`."""
    totals, left, right = tables.totals, tables.left, tables.right
    for row in range(len(totals)):
        store(right, row, load(totals, row) - load(left, row))
    score = _score(task, left, totals) + _score(task, right, totals)
    if task.has_size_limits:
        is_allowed = _may_be_leaf(task, left) & _may_be_leaf(task, right)
        best = where(is_allowed, larger(best, score), best)
    return best, larger(relaxed, score)


@inlined
def _scan_two_classes(task: Task, entries: Entries, n_present: int, tables: Tables) -> Lanes:
    """The best cut is where the running sum is highest or lowest."""
    running = highest = lowest = _spread(0.0)
    for entry in entries[:n_present]:
        if entry & NEW:
            highest, lowest = larger(highest, running), smaller(lowest, running)
        position = unsigned(entry >> SHIFT)
        running = _plus(running, tables.lanes_of[position], task.amount[position])
    total = load(tables.totals, AMOUNTS)
    missing = total - running
    highest = larger(highest, running) + larger(missing, 0.0)
    lowest = smaller(lowest, running) + smaller(missing, 0.0)
    return larger(2.0 * highest - total, total - 2.0 * lowest)


@inlined
def _scan_two_class_subsets(task: Task, entries: Entries, tables: Tables) -> Lanes:
    """Each category goes to the side of its own commoner class."""
    running = score = _spread(0.0)
    for entry in entries:
        if entry & NEW:
            score, running = score + larger(running, 0.0 - running), _spread(0.0)
        position = unsigned(entry >> SHIFT)
        running = _plus(running, tables.lanes_of[position], task.amount[position])
    return score + larger(running, 0.0 - running)


@inlined
def _scan_classes(task: Task, entries: Entries, turn: int, tables: Tables) -> Lanes:
    """Takes constant time for each row, however many classes there are.

    `right` holds the most weight that can be right so far, if the cut has been passed and the right
    side predicts that class. It needs updating only at rows of its own class, since the best score
    of a left side never falls.
    """
    left, right = tables.left, tables.right
    _clear(left, 0, task.n_amounts)
    _clear(right, 0, task.n_amounts)
    commonest = at_last_cut = _spread(0.0)
    for listed in (entries[turn:], entries[:turn]):
        for entry in listed:
            at_last_cut = where(-(entry & NEW), commonest, at_last_cut)
            position = unsigned(entry >> SHIFT)
            label, added = task.label[position], task.amount[position]
            lanes = tables.lanes_of[position]
            store(right, label, _plus(larger(load(right, label), at_last_cut), lanes, added))
            on_left = _plus(load(left, label), lanes, added)
            store(left, label, on_left)
            commonest = larger(commonest, on_left)
    for other in range(task.n_amounts):
        commonest = larger(commonest, load(right, other))
    return commonest


@inlined
def _scan_squares(task: Task, entries: Entries, turn: int, tables: Tables) -> Lanes:
    total, weight = load(tables.totals, AMOUNTS), load(tables.totals, WEIGHT)
    mean, least = total / (weight + 1e-300), 1e-13 * weight * weight + 1e-300
    running = on_left = best = _spread(0.0)
    for listed in (entries[turn:], entries[:turn]):
        for entry in listed:
            if entry & NEW:
                excess = running - mean * on_left
                best = larger(best, excess * excess / larger(on_left * (weight - on_left), least))
            position = unsigned(entry >> SHIFT)
            running = _plus(running, tables.lanes_of[position], task.amount[position])
            on_left = _plus(on_left, tables.lanes_of[position], task.weight[position])
    return best * weight + total * mean


@inlined
def _scan_any(
    task: Task, entries: Entries, turn: int, tables: Tables, best: Lanes, relaxed: Lanes
) -> tuple[Lanes, Lanes]:
    _clear(tables.left, 0, len(tables.left))
    for listed in (entries[turn:], entries[:turn]):
        for entry in listed:
            if entry & NEW:
                best, relaxed = _judge_left(task, tables, best, relaxed)
            position = unsigned(entry >> SHIFT)
            _add_row(task, position, tables.lanes_of[position], tables.left, 0)
    return best, relaxed


@inlined
def _scan_subsets(
    task: Task, entries: Entries, tables: Tables, best: Lanes, relaxed: Lanes
) -> tuple[Lanes, Lanes]:
    """Visits the subsets in Gray-code order. The last category stays on the right."""
    left, groups, n_sums, n_groups = tables.left, tables.groups, len(tables.left), 0
    for entry in entries:
        if entry & NEW:
            _clear(groups, n_groups * n_sums, (n_groups + 1) * n_sums)
            n_groups += 1
        position = unsigned(entry >> SHIFT)
        _add_row(task, position, tables.lanes_of[position], groups, (n_groups - 1) * n_sums)
    _clear(left, 0, n_sums)
    subset = 0
    for count in range(1, 1 << (n_groups - 1)):
        subset, group, sign = gray_step(subset, count)
        for row in range(n_sums):
            store(left, row, load(left, row) + sign * load(groups, group * n_sums + row))
        best, relaxed = _judge_left(task, tables, best, relaxed)
    return best, relaxed


@inlined
def _cost_leaves(task: Task, part: Entries, tables: Tables) -> None:
    totals, base = tables.totals, _spread(0.0)
    _clear(totals, 0, len(totals))
    for entry in part[0]:
        position = unsigned(entry >> SHIFT)
        base = _plus(base, tables.lanes_of[position], task.base[position])
        _add_row(task, position, tables.lanes_of[position], totals, 0)
    store(totals, BASE, base)
    cost = base - _score(task, totals, totals) + task.leaf_price
    is_allowed = _may_be_leaf(task, totals) if task.has_size_limits else _ALL
    store(tables.costs, AS_RELAXED_LEAF, cost)
    store(tables.costs, AS_LEAF, where(is_allowed, cost, math.inf))


@step
def cost_stumps(task: Task, part: Entries, tables: Tables) -> None:
    """Fills `tables.costs` for the sets of rows in `tables.lanes_of`."""
    _cost_leaves(task, part, tables)
    best = relaxed = _spread(-math.inf)
    for column in range(len(part)):
        entries = part[column]
        if entries[0] & MISSING:
            continue
        n_present = count_present(entries)
        is_plain = task.loss == TWO_CLASSES and not task.has_size_limits
        if task.by_subset[column] and is_plain:
            relaxed = larger(relaxed, _scan_two_class_subsets(task, entries, tables))
        elif task.by_subset[column]:
            best, relaxed = _scan_subsets(task, entries, tables, best, relaxed)
        elif is_plain:
            relaxed = larger(relaxed, _scan_two_classes(task, entries, n_present, tables))
        else:
            # Missing cells last, and then first.
            for attempt in range(1 + (n_present < len(entries))):
                turn = attempt * n_present
                if task.has_size_limits or task.loss == COSTS:
                    best, relaxed = _scan_any(task, entries, turn, tables, best, relaxed)
                elif task.loss == CLASSES:
                    relaxed = larger(relaxed, _scan_classes(task, entries, turn, tables))
                else:
                    relaxed = larger(relaxed, _scan_squares(task, entries, turn, tables))
    if task.has_size_limits:
        best = where(at_least(load(tables.totals, COUNT), task.min_split_rows), best, -math.inf)
    else:
        best = relaxed
    costs, base = tables.costs, load(tables.totals, BASE) + 2 * task.leaf_price
    store(costs, AS_STUMP, smaller(load(costs, AS_LEAF), base - best))
    store(costs, AS_RELAXED_STUMP, smaller(load(costs, AS_RELAXED_LEAF), base - relaxed))
