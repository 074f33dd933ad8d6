"""Shuffles rows into folds that hold equal shares of each stratum."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.kernels.compiling import Ints, Longs
from hornbeam.kernels.dealing import deal


def deal_hands(
    strata: NDArray[Any], sizes: Longs, count: int, seed: Any, repeat: int, before: Longs | int = 0
) -> Ints:
    """Each row's fold. `sizes` counts the strata in the whole table, `before` in earlier parts."""
    seen = np.zeros((len(sizes), 3), np.int64)
    seen[:, 0] = before
    hands = np.empty(len(strata), np.int32)
    seed = seed % 2**63 if isinstance(seed, int) else 0
    deal(np.array(strata, np.int32), np.array(sizes, np.int64), seen, count, seed, repeat, hands)
    return hands
