"""Finds the best split of a node. Nothing here moves a row: `partition.py` applies the split.

`score_columns` fills in each column's best split, `search_buckets` looks inside the buckets that
could hold a better one, and `choose_split` picks among them.
"""

import numpy as np

from hornbeam._numba import inlined, kernel, step, unsigned
from hornbeam._vectors import part
from hornbeam.arrays import Floats, Ints, Record, Records
from hornbeam.criteria import Criterion
from hornbeam.hashing import scramble
from hornbeam.splitter.bounds import flag_buckets
from hornbeam.splitter.buckets import best_cut_of_buckets
from hornbeam.splitter.categorical import best_subset_of_medians, score_groups
from hornbeam.splitter.entries import entries_of, varies
from hornbeam.splitter.group_scan import best_cut_of_groups, rate_cut_of_groups
from hornbeam.splitter.histogram import (
    add_rows,
    block_bins,
    clear_lanes,
    count_rows,
    group_bins,
    stored_histogram,
)
from hornbeam.splitter.late_sort import has_buckets, sort_lane
from hornbeam.splitter.layout import (
    BEST_GAIN_RATIO,
    BLOCK,
    BY_THRESHOLD,
    HALF,
    MOST_GAIN,
    MOST_GAIN_THEN_VALUES,
    NO_GAIN,
    TIE,
    Entries,
    Groups,
    Parameters,
    Rows,
    Scratch,
    State,
    Sweep,
    Table,
)
from hornbeam.splitter.node_summary import floor_under
from hornbeam.splitter.ranks import shorten_bins
from hornbeam.splitter.sorted import (
    best_cut_of_entries,
    group_entries,
    least_side,
    rate_cut_of_entries,
)
from hornbeam.splitter.vector_scan import score_half


@inlined
def mark_constant_columns(table: Table, params: Parameters, state: State) -> None:
    """Of those with bins, only a draw of columns needs to know."""
    node = state.summary[0]
    for lane in range(
        table.lanes.binned if node.is_sorting else node.n_binned, len(table.column_of)
    ):
        entries = entries_of(lane, table, node)
        state.splits[unsigned(table.column_of[unsigned(lane)])].is_constant = not varies(entries)
    for lane in range(node.n_binned if params.max_features < len(state.splits) else 0):
        bins, i = block_bins(lane // BLOCK, node.start, node.end, table), lane % BLOCK
        while i < len(bins) and bins[i] == bins[lane % BLOCK]:
            i += BLOCK
        state.splits[table.column_of[lane]].is_constant = i >= len(bins)


@inlined
def _count_block(
    criterion: Criterion, block: int, table: Table, rows: Rows, state: State, scratch: Scratch
) -> tuple[Floats, tuple[int, int]]:
    """The node's histogram of a block, and the highest bin in each of its halves."""
    node = state.summary[0]
    if node.is_small:
        heights = shorten_bins(block, table, node, scratch)
        histogram = part(scratch.histogram, 0, (max(heights[0], heights[1]) + 1) * node.bin_size)
    else:
        heights = int(table.heights[2 * block]), int(table.heights[2 * block + 1])
        histogram = stored_histogram(block, node.level, table, state)
    if not node.is_counted:
        clear_lanes(criterion, node.n_binned - block * BLOCK, node, histogram)
        top = max(heights[0], heights[1])
        add_rows(criterion, block, top, node.start, node.end, 1.0, table, rows, state, histogram)
    return histogram, heights


Leaders = tuple[float, float, float, float]  # the best gains so far


@inlined
def _with_gain(leaders: Leaders, gain: float) -> Leaders:
    first, second, third, fourth = leaders
    fourth, third = max(fourth, min(third, gain)), max(third, min(second, gain))
    return max(first, gain), max(second, min(first, gain)), third, fourth


@inlined
def _floor(leaders: Leaders, params: Parameters, node: Record) -> float:
    """A gain below this makes neither the split nor a competitor."""
    gain = leaders[3] if node.depth < params.competitor_depth else leaders[0]
    return floor_under(0.0 if params.scores_losers else max(gain, 0.0), node)


@inlined
def _best_cut(
    criterion: Criterion, entries: Entries, enough: float, floor: float, least: int,
    direction: int, split: Record, rows: Rows, params: Parameters, state: State,
    scratch: Scratch, groups: Groups, sweep: Sweep | None, blocks: Floats | None,
) -> None:  # fmt: skip
    """Among a column's entries or, if it has none, among its groups."""
    node, by_ratio = state.summary[0], params.choice == BEST_GAIN_RATIO
    cap, uncapped = enough, NO_GAIN
    while True:
        if len(entries):
            best_cut_of_entries(
                criterion, entries, cap, floor, least, direction,
                split, rows, params, state, scratch, sweep, blocks,
            )  # fmt: skip
        elif sweep is not None:
            best_cut_of_groups(
                criterion, cap, floor, least, direction, split, rows, params, state, groups, sweep
            )
        # A gain ratio depends on the threshold, so ties must be settled before it is known.
        is_tied = by_ratio and split.earlier >= split.gain - node.tolerance > NO_GAIN
        if cap < np.inf or not is_tied:
            break
        cap, uncapped, split.gain = split.gain - node.tolerance, split.gain, NO_GAIN
    split.gain = max(split.gain, uncapped)
    if sweep is not None and by_ratio and split.gain > NO_GAIN:
        if len(entries):
            rate_cut_of_entries(entries, rows, least, node, split)
        else:
            rate_cut_of_groups(least, node, split, groups)


@kernel
def score_columns(
    criterion: Criterion, first_lane: int, end_lane: int, enough: float,
    table: Table, rows: Rows, params: Parameters, state: State, scratch: Scratch,
    groups: Groups, sweep: Sweep | None, blocks: Floats | None,
) -> None:  # fmt: skip
    """Fills `state.splits`. A column that is sure to lose may be left with no gain."""
    node, leaders = state.summary[0], (NO_GAIN, NO_GAIN, NO_GAIN, NO_GAIN)
    least = least_side(params, node, len(state.totals))
    histogram, heights = scratch.histogram, (0, 0)
    # Once a column parts the node perfectly, no later one can win.
    perfect, last_perfect = node.weight * node.impurity - node.tolerance / 1024, 0
    lane, n_led, n_counted, counts = first_lane, first_lane, 0, scratch.by_cut[0]
    first_grouped, end_grouped = table.lanes.in_vectors, table.lanes.exact
    if enough < np.inf and table.columns[table.column_of[lane]].method != BY_THRESHOLD:
        first_grouped = 0  # A pair of categories has won, and its groups are wanted.
    while lane < end_lane:
        if lane < node.n_binned and (lane == first_lane or lane % BLOCK == 0):
            histogram, heights = _count_block(criterion, lane // BLOCK, table, rows, state, scratch)
        height = heights[1] if lane & HALF else heights[0]
        if lane < node.n_binned and not first_grouped <= lane < end_grouped:
            end = min((lane | HALF - 1) + 1, end_lane, node.n_binned)
            end = min(end, first_grouped) if lane < first_grouped < end_grouped else end
            score_half(criterion, histogram, height, lane, end, least, table, rows, state, scratch)
            lane = end
            continue
        while n_led < lane and params.choice == MOST_GAIN:
            index = table.column_of[unsigned(n_led)]
            gain, n_led = state.splits[unsigned(index)].gain, n_led + 1
            leaders = _with_gain(leaders, gain)
            last_perfect = max(last_perfect, index * (gain >= perfect))
        index, floor = table.column_of[unsigned(lane)], _floor(leaders, params, node)
        column, split = table.columns[unsigned(index)], state.splits[unsigned(index)]
        split.gain, split.n_branches, split.bin, lane = NO_GAIN, 2, 0, lane + 1
        if node.is_sorting and node.n_binned <= column.lane < table.lanes.binned:
            sort_lane(column.lane, table, rows, node, scratch)
            split.is_constant = not varies(entries_of(column.lane, table, node))
        is_beaten = index > last_perfect and floor + 2 * node.tolerance >= perfect > 0
        if split.is_constant or split.skip or is_beaten:
            continue
        entries = part(scratch.spill, 0, 0)
        if column.lane < node.n_binned:
            own = column.lane % BLOCK
            if n_counted <= column.lane:
                count_rows(criterion, histogram, height, own, rows, state, counts)
                n_counted = (column.lane | HALF - 1) + 1
            split.n_groups = group_bins(
                criterion, histogram, counts, height, own, rows, state, groups
            )
            if split.n_groups < 2:
                continue
        else:
            entries = entries_of(column.lane, table, node)
        if column.method == BY_THRESHOLD:
            _best_cut(
                criterion, entries, enough, floor, least, column.direction,
                split, rows, params, state, scratch, groups, sweep, blocks,
            )  # fmt: skip
            continue
        if len(entries):
            split.n_groups = group_entries(criterion, entries, rows, groups)
        if blocks is None:
            split.gain = score_groups(
                criterion, groups, split.n_groups, column, floor, params, node, split
            )
        else:
            split.gain = best_subset_of_medians(
                criterion, entries, split.n_groups, column,
                rows, params, node, scratch.spill[: len(entries)], groups, sweep, blocks,
            )  # fmt: skip


@kernel
def set_floor(enough: float, table: Table, params: Parameters, state: State) -> bool:
    """Once for all threads, so that the same buckets are opened on any number of them. Returns
    whether the node has any."""
    node, leaders = state.summary[0], (NO_GAIN, NO_GAIN, NO_GAIN, NO_GAIN)
    if not has_buckets(table, node):
        return False
    for split in state.splits:
        leaders = _with_gain(leaders, split.gain)
    node.floor = _floor(leaders, params, node) if enough == np.inf else floor_under(enough, node)
    return True


@kernel
def search_buckets(
    criterion: Criterion, first_lane: int, end_lane: int, enough: float,
    table: Table, rows: Rows, params: Parameters, state: State, scratch: Scratch,
) -> None:  # fmt: skip
    """Finishes `score_columns` in a node with buckets, after `set_floor`."""
    node, floor = state.summary[0], state.summary[0].floor
    first, lanes = max(first_lane, table.lanes.exact), 0
    for lane in range(first, min(end_lane, table.lanes.binned)):
        histogram = stored_histogram(lane // BLOCK, node.level, table, state)
        if lane == first or lane % HALF == 0:
            lanes = flag_buckets(criterion, histogram, lane, floor, table, rows, state, scratch)
        if enough == np.inf:
            state.splits[table.column_of[lane]].n_opened = 0
        if lanes >> lane % HALF & 1:
            best_cut_of_buckets(
                criterion, histogram, lane, enough, floor, params.min_leaf_rows,
                table, rows, state, scratch,
            )  # fmt: skip


@inlined
def split_two_rows(table: Table, params: Parameters, state: State) -> bool:
    """A third of a full tree's splits are of two rows, which the first column that differs parts
    perfectly. Returns whether that has settled the node."""
    node, lanes, n_columns = state.summary[0], table.lanes, len(state.splits)
    if node.end - node.start > 2 or node.depth < params.competitor_depth or params.min_gain:
        return False
    is_in_vectors = lanes.in_vectors == lanes.exact and node.n_binned == len(table.column_of)
    if not (is_in_vectors and node.is_small and params.max_features >= n_columns):
        return False
    winner = n_columns
    for lane in range(node.n_binned):
        bins = block_bins(lane // BLOCK, node.start, node.end, table)
        differs = bins[unsigned(lane % BLOCK)] != bins[unsigned(lane % BLOCK + BLOCK)]
        winner = min(winner, table.column_of[lane] if differs else n_columns)
    if winner == n_columns or table.columns[winner].method != BY_THRESHOLD:
        return False
    split, lane = state.splits[winner], table.columns[winner].lane
    bins = block_bins(lane // BLOCK, node.start, node.end, table)
    first, second = bins[lane % BLOCK], bins[lane % BLOCK + BLOCK]
    split.n_missing, split.missing_left = not (first and second), False
    split.bin = max(first, second) if split.n_missing else min(first, second)
    split.low_row, split.high_row, split.is_inside = -1, -1, False
    node.column, node.gain = winner, node.weight * node.impurity
    return True


@kernel
def draw_columns(key: int, params: Parameters, splits: Records, pool: Ints) -> None:
    """Skips all but `max_features` columns that vary. The draw depends on the node alone."""
    for column in range(len(splits)):
        pool[column] = column
        splits[column].skip = True
    random = scramble(np.uint64(params.seed)) ^ np.uint64(key)
    wanted = params.max_features
    for left in range(len(splits), 0, -1):
        random = scramble(random)
        drawn = np.int64(random >> np.uint64(1)) % left
        column, pool[drawn] = pool[drawn], pool[left - 1]
        if not splits[column].is_constant:
            splits[column].skip = False
            wanted -= 1
            if wanted == 0:
                return


@step
def _best_gain_ratio(splits: Records, node: Record) -> int:
    total, count = 0.0, 0
    for split in splits:
        if split.gain > NO_GAIN:
            total += split.gain
            count += 1
    # C4.5 allows a thousandth of a bit below the average.
    least_gain = total / count - 1e-3 * node.weight
    winner, best = -1, 0.0
    for column in range(len(splits)):
        if splits[column].gain >= least_gain and splits[column].ratio > best + TIE:
            winner, best = column, splits[column].ratio
    return winner


@inlined
def choose_column(splits: Records, params: Parameters, node: Record) -> tuple[int, float]:
    """Returns the winning column, or -1, and the least gain that counts as a tie."""
    best = NO_GAIN
    for split in splits:
        best = max(best, split.gain)
    if best == NO_GAIN:
        return -1, best
    enough, winner = best - node.tolerance, -1
    if params.choice == BEST_GAIN_RATIO:
        winner, enough = _best_gain_ratio(splits, node), np.inf
    else:
        for column in range(len(splits)):
            if splits[column].gain >= enough:
                if winner < 0 or splits[column].n_branches > splits[winner].n_branches:
                    winner = column
                if params.choice != MOST_GAIN_THEN_VALUES:
                    break
    if winner >= 0 and splits[winner].gain + node.tolerance < params.min_gain:
        winner = -1
    return winner, enough


@kernel
def choose_split(columns: Records, params: Parameters, state: State) -> bool:
    """Puts the winner in the summary. Returns whether its column must be scored again with
    `enough`, which finds the first threshold that ties, or leaves the subset in the groups."""
    node = state.summary[0]
    node.column, node.enough = choose_column(state.splits, params, node)
    node.is_counted, node.is_sorting = not node.is_small, False
    if node.column < 0:
        return False
    split = state.splits[unsigned(node.column)]
    node.gain = split.gain
    return bool(
        columns[unsigned(node.column)].method != BY_THRESHOLD or split.earlier >= node.enough
    )


@inlined
def next_competitor(splits: Records, taken: int, node: Record) -> int:
    """Strikes out the column just taken, and returns the best of the rest."""
    splits[taken].gain = bar = NO_GAIN
    for column in range(len(splits)):
        is_better = splits[column].gain > bar
        bar = splits[column].gain + node.tolerance if is_better else bar
        taken = column if is_better else taken
    return taken
