"""Sorts inside kernels, where NumPy's sort would take seconds to compile."""

import math

from hornbeam._numba import step, unsigned
from hornbeam._vectors import part
from hornbeam.arrays import Floats, Ints
from hornbeam.splitter.entries import accumulate, clear

_FEW, _MOVES_PER_KEY = 12, 8


@step
def merge_sort(keys: Floats, n: int, slack: float, order: Ints) -> None:
    """Puts the indices of the first `n` keys in stable order in the first of two rows.

    Keys within `slack` are equal.
    """
    row, width = 0, 1
    while width < n:
        row, width = 1 - row, 2 * width
    source, merged = part(order[row], 0, n), part(order[1 - row], 0, n)
    for i in range(n):
        source[i] = i
    width = 1
    while width < n:
        for low in range(0, n, 2 * width):
            middle, high = min(low + width, n), min(low + 2 * width, n)
            a, b, out = low, middle, low
            while a < middle and b < high:
                first, second = source[unsigned(a)], source[unsigned(b)]
                takes_b = keys[unsigned(second)] < keys[unsigned(first)] - slack
                merged[unsigned(out)] = second if takes_b else first
                a, b, out = a + (not takes_b), b + takes_b, out + 1
            rest = a if a < middle else b
            for i in range(high - out):
                merged[unsigned(out + i)] = source[unsigned(rest + i)]
        source, merged, width = merged, source, 2 * width


@step
def sort_by_distribution(keys: Floats, order: Ints) -> None:
    """As `merge_sort`, with three rows. Evenly spread keys, or few values, take linear time."""
    n, low, high, found = len(keys), keys[0], keys[0], order[0]
    for key in keys:
        low, high = min(low, key), max(high, key)
    if n > _FEW and 0 < (n - 1) / (high - low) < math.inf:
        slots, starts, scale = order[1], part(order[2], 0, n + 1), (n - 1) / (high - low)
        clear(starts)
        for i in range(n):
            slots[i] = int((keys[i] - low) * scale)
            starts[unsigned(slots[i] + 1)] += 1
        accumulate(starts)
        for i in range(n):
            found[unsigned(starts[unsigned(slots[i])])] = i
            starts[unsigned(slots[i])] += 1
    else:
        for i in range(n):
            found[i] = i
    allowed_moves = _MOVES_PER_KEY * n
    for i in range(1, n):
        index, place = found[i], i
        while place and keys[unsigned(found[unsigned(place - 1)])] > keys[unsigned(index)]:
            found[unsigned(place)] = found[unsigned(place - 1)]
            place -= 1
        found[unsigned(place)], allowed_moves = index, allowed_moves - (i - place)
        if allowed_moves < 0:
            merge_sort(keys, n, 0.0, order)
            return
