"""Deals rows into folds, stratum by stratum, without a shuffled list of them.

A row's fold follows from its rank within its stratum, through a keyed permutation of the ranks.
The parts of a table can therefore be dealt on different machines, with the same result.
"""

import numpy as np

from hornbeam.kernels.choosing import scramble
from hornbeam.kernels.compiling import Ints, Longs, inlined, kernel

_ROUNDS = 6


@inlined
def _permuted(rank: int, size: int, bits: int, key: np.uint64) -> int:
    """A Feistel network permutes the numbers of so many bits, until one falls below `size`."""
    low_bits = bits >> 1
    low_mask, high_mask = (1 << low_bits) - 1, (1 << (bits - low_bits)) - 1
    while True:
        low, high = rank & low_mask, rank >> low_bits
        for turn in range(0, _ROUNDS, 2):
            high ^= int(np.int64(scramble(key + np.uint64(low << 3 | turn)))) & high_mask
            low ^= int(np.int64(scramble(key + np.uint64(high << 3 | turn + 1)))) & low_mask
        rank = high << low_bits | low
        if rank < size:
            return rank


@kernel
def deal(
    strata: Ints, sizes: Longs, seen: Longs, count: int, seed: int, repeat: int, hands: Ints
) -> None:
    """`sizes` counts each stratum in the whole table. `seen` starts as strata x 3 zeros, but for
    the first column, which counts the rows that come before these."""
    dealt = 0
    for stratum in range(len(sizes)):
        seen[stratum, 1] = dealt
        dealt += sizes[stratum]
        while 1 << seen[stratum, 2] < sizes[stratum]:
            seen[stratum, 2] += 1
    key = scramble(np.uint64(seed)) + (np.uint64(repeat) << np.uint64(32))
    for row in range(len(strata)):
        stratum = strata[row]
        own_key = scramble(key + np.uint64(stratum))
        place = _permuted(seen[stratum, 0], sizes[stratum], seen[stratum, 2], own_key)
        hands[row] = (seen[stratum, 1] + place) % count
        seen[stratum, 0] += 1
