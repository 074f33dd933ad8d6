"""Sorts the keys of `presort.py` by two digits, which beats NumPy while they fit in cache.

The digits are those of a key's *tick*, its place on a scale with many more steps than there are
keys. Insertion orders the few keys that share one.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._numba import inlined, kernel, scratch_space, unsigned
from hornbeam.arrays import Ints, Longs
from hornbeam.splitter.entries import accumulate, clear
from hornbeam.splitter.layout import MISSING

_FEWEST_KEYS, _MOST_KEYS = 1 << 12, 1 << 17
_MOST_BITS, _ROW_BITS = 11, 21
_SAMPLE, _MOVES_PER_KEY = 512, 2
# Values more than so many doublings below the largest count as zero, or they would take up most of
# the scale.
_DOUBLINGS = 20 << 52


@scratch_space
class _Space(NamedTuple):
    counts: Ints  # [digit, value]
    items: NDArray[np.uint32]  # each key's tick; then its high digit and its row, by low digit
    keys: Longs


def sort_rows(keys: Longs) -> None:
    """Sorts each row in place."""
    n, done = keys.shape[1], 0
    if _FEWEST_KEYS <= n <= _MOST_KEYS:
        bits = min(_MOST_BITS, (n.bit_length() + 8) // 2)
        counts = np.empty((2, (1 << bits) + 1), np.int32)
        space = _Space(counts, np.empty((2, n), np.uint32), np.empty(n, np.int64))
        while (done := _sort_by_digits(keys, done, bits, space)) < len(keys):
            keys[done].sort()
            done += 1
    else:
        keys.sort()


@inlined
def _squeezed(key: int, tiny: int) -> int:
    return key - max(-tiny, min(key, tiny))


@inlined
def _find_ticks(keys: Longs, n_ticks: int, ticks: NDArray[np.uint32]) -> None:
    low, high = 0x7FF << 52, -0x7FF << 52
    for i in range(0, len(keys), len(keys) // _SAMPLE):
        if not keys[i] & MISSING:
            low, high = min(low, keys[i]), max(high, keys[i])
    low = min(low, high)
    tiny, shift = max(max(-low, high) - _DOUBLINGS, 0), 0
    first = _squeezed(low, tiny)
    # The scale reaches past the sample's extremes, to leave few keys at its ends.
    span = _squeezed(high, tiny) - first
    first -= span >> 4
    while span + (span >> 3) >> shift >= n_ticks - 1:
        shift += 1
    first >>= shift
    for i in range(len(keys)):
        ticks[i] = max(0, min((_squeezed(keys[i], tiny) >> shift) - first, n_ticks - 1))


@kernel
def _sort_by_digits(rows: Longs, first_row: int, bits: int, space: _Space) -> int:
    """Stops at a row whose keys crowd into few ticks, and returns its index."""
    lows, highs, ticks, items = space.counts[0], space.counts[1], space.items[0], space.items[1]
    mask = (1 << bits) - 1
    for row in range(first_row, len(rows)):
        keys, found = rows[row], space.keys
        _find_ticks(keys, 1 << 2 * bits, ticks)
        clear(lows)
        clear(highs)
        for tick in ticks:
            lows[unsigned((tick & mask) + 1)] += 1
            highs[unsigned((tick >> bits) + 1)] += 1
        accumulate(lows)
        accumulate(highs)
        for i in range(len(ticks)):
            digit = unsigned(ticks[i] & mask)
            place, lows[digit] = unsigned(lows[digit]), lows[digit] + 1
            items[place] = ticks[i] >> bits << _ROW_BITS | i
        for item in items:
            digit = unsigned(item >> _ROW_BITS)
            place, highs[digit] = unsigned(highs[digit]), highs[digit] + 1
            found[place] = keys[unsigned(item & (1 << _ROW_BITS) - 1)]
        if not _insert_all(found, keys):
            return row
    return len(rows)


@inlined
def _insert_all(source: Longs, keys: Longs) -> bool:
    """Copies all keys, and puts them in order unless that takes too many moves."""
    allowed_moves, last = _MOVES_PER_KEY * len(keys), source[0]
    for i in range(len(keys)):
        key, place = source[i], i
        if key < last and allowed_moves >= 0:
            while place and keys[unsigned(place - 1)] > key:
                keys[unsigned(place)] = keys[unsigned(place - 1)]
                place -= 1
            allowed_moves -= i - place
        keys[unsigned(place)], last = key, max(last, key)
    return allowed_moves >= 0
