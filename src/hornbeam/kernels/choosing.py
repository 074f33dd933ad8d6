"""Which columns a node tries, and which of them wins."""

import numpy as np

from hornbeam.kernels.arrays import varies
from hornbeam.kernels.compiling import Ints, inlined, step
from hornbeam.kernels.layout import (
    BEST_GAIN_RATIO,
    MOST_GAIN_THEN_VALUES,
    NO_GAIN,
    TIE,
    Entries,
    Record,
    Records,
    Rules,
)


@inlined
def scramble(state: np.uint64) -> np.uint64:
    """The SplitMix64 mixing function."""
    state += np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ state >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return state ^ state >> np.uint64(31)


@step
def draw_columns(
    entries: Entries, start: int, end: int, key: int, rules: Rules, found: Records, pool: Ints
) -> None:
    """Skips all but `max_features` columns that vary. The draw depends on the node alone."""
    n_columns = len(entries)
    for column in range(n_columns):
        pool[column] = column
        found[column].skip = True
    random = scramble(np.uint64(rules.seed)) ^ np.uint64(key)
    wanted = rules.max_features
    for left in range(n_columns, 0, -1):
        random = scramble(random)
        drawn = np.int64(random >> np.uint64(1)) % left
        column, pool[drawn] = pool[drawn], pool[left - 1]
        if varies(entries[column, start:end]):
            found[column].skip = False
            wanted -= 1
            if wanted == 0:
                return


@step
def _best_gain_ratio(found: Records, node: Record) -> int:
    total, count = 0.0, 0
    for split in found:
        if split.gain > NO_GAIN:
            total += split.gain
            count += 1
    # C4.5 allows a thousandth of a bit below the average.
    least_gain = total / count - 1e-3 * node.weight
    winner, best = -1, 0.0
    for column in range(len(found)):
        if found[column].gain >= least_gain and found[column].ratio > best + TIE:
            winner, best = column, found[column].ratio
    return winner


@step
def choose_column(found: Records, rules: Rules, node: Record) -> tuple[int, float]:
    """Returns the winning column, or -1, and the least gain that counts as a tie."""
    best = NO_GAIN
    for split in found:
        best = max(best, split.gain)
    if best == NO_GAIN:
        return -1, best
    enough, winner = best - node.tolerance, -1
    if rules.choice == BEST_GAIN_RATIO:
        winner, enough = _best_gain_ratio(found, node), np.inf
    else:
        for column in range(len(found)):
            if found[column].gain >= enough:
                if winner < 0 or found[column].n_branches > found[winner].n_branches:
                    winner = column
                if rules.choice != MOST_GAIN_THEN_VALUES:
                    break
    if winner >= 0 and found[winner].gain + node.tolerance < rules.min_gain:
        winner = -1
    return winner, enough
