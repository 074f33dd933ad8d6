"""Fills in what growing leaves out: thresholds, class totals and default branches."""

import math

import numpy as np

from hornbeam.kernels.compiling import Flags, Floats, Ints, Longs, kernel, step
from hornbeam.kernels.layout import TIE


@step
def shortest_threshold(low: float, high: float) -> float:
    """The shortest decimal that is off the midpoint by at most 1% of the gap."""
    middle, half_gap = low / 2 + high / 2, high / 2 - low / 2
    if half_gap > 0:
        coarsest = -math.floor(math.log10(half_gap))
        for digits in range(coarsest, coarsest + 3):
            rounded = round(middle, digits)
            if abs(rounded - middle) <= half_gap / 50 and low <= rounded < high:
                return rounded + 0.0
    return middle if low <= middle < high else low


@kernel
def shorten_thresholds(low: Floats, high: Floats, thresholds: Floats) -> int:
    """NaN for `high` stands for missing cells, and for `low` stands for no threshold at all.

    Compiled rounding is exact only while powers of ten and digits fit a float. Other thresholds
    are left as -inf, and their number is returned.
    """
    n_left = 0
    for i in range(len(low)):
        gap = high[i] - low[i]
        if math.isnan(gap):
            thresholds[i] = math.nan if math.isnan(low[i]) else math.inf
        elif max(1e-18, 1e-12 * abs(low[i])) < gap < 1e18:
            thresholds[i] = shortest_threshold(low[i], high[i])
        else:
            thresholds[i] = -math.inf
            n_left += 1
    return n_left


@kernel
def total_classes(
    keys: Longs,
    n_rows: Ints,
    n_children: Ints,
    is_pure: Flags,
    origin: Ints,
    labels: Ints,
    weights: Floats,
    totals: Floats,
) -> None:
    """Adds up each class's weight in each node, from the leaves up."""
    end_child = len(keys)
    for node in range(len(keys) - 1, -1, -1):
        if n_children[node] == 0:
            start = keys[node] & 0xFFFFFFFF
            if is_pure[node] and not len(weights):
                totals[node, labels[origin[start]]] = n_rows[node]
                continue
            for row in origin[start : start + n_rows[node]]:
                totals[node, labels[row]] += weights[row] if len(weights) else 1.0
        for child in range(end_child - n_children[node], end_child):
            for label in range(totals.shape[1]):
                totals[node, label] += totals[child, label]
        end_child -= n_children[node]


@kernel
def _find_heaviest_branches(n_children: Ints, weight: Floats, heaviest: Ints) -> None:
    first = 1
    for node in range(len(n_children)):
        best = 0
        for branch in range(1, n_children[node]):
            if weight[first + branch] >= weight[first + best] - TIE * weight[node]:
                best = branch
        heaviest[node] = best
        first += n_children[node]


def heaviest_branches(n_children: Ints, weight: Floats) -> Ints:
    heaviest = np.empty(len(weight), np.int32)
    _find_heaviest_branches(n_children, weight, heaviest)
    return heaviest
