"""Scores the cuts between a column's groups one at a time, under any rules.

As in `sorted.py`, each side is summed from its own end.
"""

from hornbeam._numba import inlined, step, unsigned
from hornbeam.arrays import Record
from hornbeam.criteria import Criterion
from hornbeam.splitter.histogram import own_labels
from hornbeam.splitter.layout import NO_GAIN, ROUNDING, Groups, Parameters, Rows, State, Sweep
from hornbeam.splitter.node_summary import beats
from hornbeam.splitter.sorted import charge_threshold, cuts_to_try, level_of, sides_are_allowed


@inlined
def _group_at(index: int, n_groups: int, attempt: int) -> int:
    """In the second attempt the missing cells, which are the last group, come first."""
    return unsigned(index if attempt != 1 else index - 1 if index else n_groups - 1)


@inlined
def _term(criterion: Criterion, rows: Rows, total: float) -> float:
    return rows.term_table[unsigned(total)] if len(rows.term_table) else criterion.term(total)


@inlined
def _sweep_groups(
    criterion: Criterion, n_groups: int, attempt: int, side: int,
    rows: Rows, state: State, groups: Groups, sweep: Sweep,
) -> None:  # fmt: skip
    node, sums, terms, weight = state.summary[0], sweep.sums[0], sweep.sums[1], 0.0
    is_quick = criterion.is_quadratic or len(rows.term_table) > 0  # Else a term is worth keeping.
    sums[len(sums) - 1] = 0.0
    for label in own_labels(state):
        sums[unsigned(label)] = terms[unsigned(label)] = 0.0
    for count in range(1, n_groups):
        cut, all_terms = unsigned(n_groups - count if side else count), 0.0
        group = _group_at(cut - 1 + side, n_groups, attempt)
        weight += groups.weight[group]
        for label in own_labels(state):
            own = unsigned(label)
            if is_quick or groups.sums[group, own] or count == 1:
                sums[own] += groups.sums[group, own]
                terms[own] = _term(criterion, rows, sums[own])
            all_terms += terms[own]
        if len(rows.term_table):
            sweep.score[side, cut] = all_terms - _term(criterion, rows, weight)
        else:
            sweep.score[side, cut] = criterion.side_score(all_terms, weight, node.centre)
        if sweep.weight.size:
            sweep.weight[side, cut] = weight
        if sweep.level.size:
            sweep.level[side, cut] = level_of(criterion, sums[len(sums) - 1], weight, node)


@step
def best_cut_of_groups(
    criterion: Criterion, enough: float, floor: float, least: int, direction: int, split: Record,
    rows: Rows, params: Parameters, state: State, groups: Groups, sweep: Sweep,
) -> None:  # fmt: skip
    node, n_groups = state.summary[0], split.n_groups
    n, last_group = node.end - node.start, unsigned(n_groups - 1)
    n_missing = 0 if groups.example[last_group] else groups.n_rows[last_group]
    for attempt in range((3 if direction else 2) if n_missing else 1):
        first, last, direction = cuts_to_try(attempt, n, n - n_missing, least, direction)
        for side in range(2):
            _sweep_groups(criterion, n_groups, attempt, side, rows, state, groups, sweep)
        best, best_cut, best_rows, earlier, n_left = floor, 0, 0, NO_GAIN, 0
        for cut in range(1, n_groups):
            n_left += groups.n_rows[_group_at(cut - 1, n_groups, attempt)]
            gain = min(sweep.score[0, cut] + sweep.score[1, cut] - node.score, enough)
            is_better = gain > best + ROUNDING * node.tolerance and first <= n_left <= last
            if is_better and sides_are_allowed(cut, direction, params, node, sweep):
                best, best_cut, best_rows, earlier = gain, cut, n_left, best
        n_present = best_rows - n_missing * (attempt == 1)
        if best_cut and beats(best, n_present, split.gain, split.cut, node):
            split.gain, split.cut, split.missing_left = best, n_present, attempt == 1
            split.earlier, split.n_missing = best if n_missing else earlier, n_missing
            split.bin = groups.example[_group_at(best_cut - 1, n_groups, attempt)]
            split.low_row = split.high_row = -1
            if direction:
                split.middle = sweep.level[0, best_cut] / 2 + sweep.level[1, best_cut] / 2


@inlined
def rate_cut_of_groups(least: int, node: Record, split: Record, groups: Groups) -> None:
    n, n_cuts, n_before, left = node.end - node.start, 0, 0, 0.0
    for group in range(split.n_groups):
        n_cuts += least <= n_before <= n - least
        if n_before < split.cut or (split.missing_left and not groups.example[group]):
            left += groups.weight[group]
        n_before += groups.n_rows[group]
    charge_threshold(n_cuts, left, node, split)
