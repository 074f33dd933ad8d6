"""Scans that find the best place to cut a list of entries in two.

Each tries the cuts `first` to `last`, where a cut is the number of entries on the left, and returns
the best gain and the first cut that reaches it. Gains are capped at `enough`, so a second scan
with that cap finds the first cut that ties with a known best.

Unweighted Gini and squared error have one-pass scans. Everything else sweeps from both ends, which
subtracts nothing and so stays accurate whatever the weights.
"""

from hornbeam.kernels.compiling import Floats, Ints, inlined, step
from hornbeam.kernels.criteria import keeps_direction, side_score, term
from hornbeam.kernels.layout import (
    ENTROPY,
    GINI,
    NEW,
    NO_GAIN,
    POISSON,
    SHIFT,
    Entries,
    Record,
    Rows,
    Rules,
    Sweep,
)
from hornbeam.kernels.medians import sweep_medians
from hornbeam.kernels.summarising import weight_at


@inlined
def scan_amounts(
    entries: Entries, first: int, last: int, enough: float, rows: Rows, scale: float
) -> tuple[float, int]:
    n = len(entries)
    total = 0.0
    for entry in entries[:first]:
        total += rows.amount[entry >> SHIFT]
    best, best_cut = -1.0, 0
    for cut in range(max(first, 0), last + 1):
        entry = entries[cut]
        gain = min(scale * total * total * (rows.lookup[cut] + rows.lookup[n - cut]), enough)
        gain = gain if entry & NEW else -1.0
        best_cut = cut if gain > best else best_cut
        best = gain if gain > best else best
        total += rows.amount[entry >> SHIFT]
    return (best if best_cut else NO_GAIN), best_cut


@inlined
def scan_classes(
    entries: Entries,
    first: int,
    last: int,
    enough: float,
    rows: Rows,
    node: Record,
    totals: Floats,
    counts: Ints,
) -> tuple[float, int]:
    n = len(entries)
    left_squares, right_squares = 0.0, node.score * node.weight
    best, best_cut = -1.0, 0
    for cut in range(last + 1):
        entry = entries[cut]
        score = left_squares * rows.lookup[cut] + right_squares * rows.lookup[n - cut]
        gain = min(score - node.score, enough)
        gain = gain if (entry & NEW) & (cut >= first) else -1.0
        best_cut = cut if gain > best else best_cut
        best = gain if gain > best else best
        label = rows.label[entry >> SHIFT]
        change = 2.0 * counts[label] + 1.0
        counts[label] += 1
        left_squares += change
        right_squares += change - 2 * totals[label]
    for label in range(len(counts)):
        counts[label] = 0
    return (best if best_cut else NO_GAIN), best_cut


@step
def sweep_sums(
    entries: Entries, side: int, rows: Rows, rules: Rules, node: Record, sweep: Sweep
) -> None:
    """Scores the left (side 0) or the right (side 1) of every cut."""
    n, n_classes, criterion = len(entries), sweep.sums.shape[1], rules.criterion
    is_tabulated = criterion == ENTROPY and not rules.is_weighted
    for label in range(n_classes):
        sweep.sums[0, label] = sweep.sums[1, label] = 0.0
    weight, terms = 0.0, 0.0
    for count in range(1, n):
        cut = n - count if side else count
        position = entries[cut - 1 + side] >> SHIFT
        added = weight_at(rows.weight, position)
        weight += added
        if criterion <= ENTROPY:
            label = rows.label[position]
            total = sweep.sums[0, label] + added
            new_term = rows.lookup[int(total)] if is_tabulated else term(criterion, total)
            terms += new_term - sweep.sums[1, label]
            sweep.sums[0, label], sweep.sums[1, label] = total, new_term
        else:
            sweep.sums[0, 0] += rows.amount[position]
            terms = term(criterion, sweep.sums[0, 0])
        if is_tabulated:
            sweep.score[side, cut] = terms - rows.lookup[count]
        else:
            sweep.score[side, cut] = side_score(criterion, terms, weight, node.centre)
        sweep.weight[side, cut] = weight
        if sweep.level.size:
            mean = sweep.sums[0, n_classes - 1] / weight
            unit = node.centre if criterion == POISSON else 1.0
            sweep.level[side, cut] = mean if criterion <= ENTROPY else node.centre + unit * mean


@step
def scan_sweeps(
    entries: Entries,
    first: int,
    last: int,
    enough: float,
    direction: int,
    rows: Rows,
    rules: Rules,
    node: Record,
    sweep: Sweep,
    blocks: Floats | None,
) -> tuple[float, int]:
    for side in range(2):
        if blocks is None:
            sweep_sums(entries, side, rows, rules, node, sweep)
        else:
            sweep_medians(entries, side, rows, node, sweep, blocks, direction != 0)
    best, best_cut = NO_GAIN, 0
    for cut in range(max(first, 0), last + 1):
        gain = min(sweep.score[0, cut] + sweep.score[1, cut] - node.score, enough)
        if (
            (gain > best) & (entries[cut] & NEW)
            and min(sweep.weight[0, cut], sweep.weight[1, cut]) >= rules.min_leaf_weight
            and (
                direction == 0
                or keeps_direction(node, direction, sweep.level[0, cut], sweep.level[1, cut])
            )
        ):
            best, best_cut = gain, cut
    return best, best_cut


@inlined
def scan(
    entries: Entries,
    first: int,
    last: int,
    enough: float,
    direction: int,
    rows: Rows,
    rules: Rules,
    node: Record,
    totals: Floats,
    counts: Ints,
    sweep: Sweep | None,
    blocks: Floats | None,
) -> tuple[float, int]:
    if first > last:
        return NO_GAIN, 0
    if sweep is not None:
        return scan_sweeps(
            entries, first, last, enough, direction, rows, rules, node, sweep, blocks
        )
    if node.n_classes > 2:
        return scan_classes(entries, first, last, enough, rows, node, totals, counts)
    return scan_amounts(entries, first, last, enough, rows, 2.0 if rules.criterion == GINI else 1.0)
