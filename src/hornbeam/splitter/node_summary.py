"""Measures a node's impurity, and what a cut of it gains."""

import math

from hornbeam._numba import inlined, unsigned, viewing
from hornbeam._vectors import Vector, filled, load, look_up, part, store, sum_of
from hornbeam.arrays import Floats, Ints, Record
from hornbeam.criteria import Criterion
from hornbeam.splitter.entries import clear, copy
from hornbeam.splitter.layout import ROUNDING, TIE, Parameters, Rows

_AT_ONCE = 4


@inlined
def weight_at(weights: Floats, position: int) -> float:
    return weights[unsigned(position)] if len(weights) else 1.0


@inlined
def key_of(node: Record) -> int:
    return int(node.depth << 32 | node.start)


@inlined
def n_log_n(n: float) -> float:
    return n * math.log2(n) if n > 0 else 0.0


@inlined
def score_of(criterion: Criterion, sums: Floats, weight: float, centre: float) -> float:
    terms = 0.0
    for total in sums:
        terms += criterion.term(total)
    return criterion.side_score(terms, weight, centre)


@inlined
def term_of_count(criterion: Criterion, rows: Rows, count: Vector) -> Vector:
    """For a criterion that is quadratic or has a table. It takes a number or a vector."""
    return count * count if criterion.is_quadratic else look_up(rows.term_table, count)


@inlined
def gain_of_terms(
    criterion: Criterion, rows: Rows, left: Vector, right: Vector, n_left: Vector,
    n: float, score: float,
) -> Vector:  # fmt: skip
    """From each side's sum of `term_of_count`."""
    n_right = n - n_left
    if criterion.is_quadratic:
        return (left * n_right + right * n_left) / (n_left * n_right) - score
    sizes = look_up(rows.term_table, n_left) + look_up(rows.term_table, n_right)
    return left + right - sizes - score


@inlined
def has_one_sum(criterion: Criterion, rows: Rows, node: Record) -> bool:
    """Whether a cut's gain follows from the number of rows on its left and one sum over them: of
    their amounts, or of those in the last of two classes."""
    is_quick = criterion.is_quadratic or len(rows.term_table) > 0
    return bool(is_quick and node.n_classes <= 2 and not len(rows.weight))


@inlined
def gain_of_one_sum(
    criterion: Criterion, rows: Rows, left: Vector, n_left: Vector,
    total: float, n: float, score: float,
) -> Vector:  # fmt: skip
    """`total`, `n` and `score` are the node's. Its amounts sum to 0."""
    n_right = n - n_left
    if criterion.is_regression:
        return n * left * left / (n_left * n_right)
    if criterion.is_quadratic:
        # Between two classes, Gini is twice the squared error of belonging to one of them.
        excess = left * n - total * n_left
        return 2 * excess * excess / (n * n_left * n_right)
    right, table = total - left, rows.term_table
    on_left = look_up(table, left) + look_up(table, n_left - left)
    on_right = look_up(table, right) + look_up(table, n_right - right)
    return gain_of_terms(criterion, rows, on_left, on_right, n_left, n, score)


@inlined
def floor_under(gain: float, node: Record) -> float:
    """Below all gains that tie with this one, even if the node's tolerance has underflowed."""
    return float(gain - 2 * node.tolerance - 1e-300)


@inlined
def beats(gain: float, cut: int, other_gain: float, other_cut: int, node: Record) -> bool:
    """Between two cuts of a column, the lower wins unless the other gains more than rounding."""
    margin = ROUNDING * node.tolerance
    return bool(gain >= other_gain - margin if cut < other_cut else gain > other_gain + margin)


@inlined
def is_mixed(rows: Rows, start: int, end: int) -> bool:
    """Whether the targets at these positions differ."""
    first = unsigned(start)
    for position in range(start + 1, end):
        if len(rows.label):
            if rows.label[unsigned(position)] != rows.label[first]:
                return True
        elif rows.value[unsigned(position)] != rows.value[first]:
            return True
    return False


@inlined
def is_within_limits(params: Parameters, n_rows: int, depth: int) -> bool:
    return depth < params.max_depth and n_rows >= params.min_split_rows


@inlined
def may_split(rows: Rows, params: Parameters, start: int, end: int, depth: int) -> bool:
    return is_within_limits(params, end - start, depth) and is_mixed(rows, start, end)


@inlined
def measure_classes(criterion: Criterion, totals: Floats, labels: Ints, node: Record) -> None:
    """Also lists the node's classes in `labels`."""
    n_classes = 0
    for label in range(len(totals)):
        labels[unsigned(n_classes)] = label
        n_classes += totals[label] > 0
    weight = impurity = terms = 0.0
    for label in part(labels, 0, n_classes):
        weight += totals[unsigned(label)]
    for label in part(labels, 0, n_classes):
        impurity += criterion.class_impurity(totals[unsigned(label)] / weight)
        terms += criterion.term(totals[unsigned(label)])
    node.weight, node.impurity, node.n_classes = weight, impurity, n_classes
    node.centre = totals[len(totals) - 1] / weight
    node.score = criterion.side_score(terms, weight, 0.0)
    node.tolerance = TIE * weight
    node.last_class = labels[unsigned(max(n_classes, 1) - 1)]


@viewing
def _weights_of(rows: Rows, node: Record) -> Floats:
    return part(rows.weight, node.start, max(node.start, min(node.end, len(rows.weight))))


@inlined
def count_classes(rows: Rows, node: Record, totals: Floats, counts: Ints) -> None:
    labels, weights = part(rows.label, node.start, node.end), _weights_of(rows, node)
    if len(totals) == 2 and not len(weights):
        count = 0
        for i in range(len(labels)):
            count += labels[i]
        totals[0], totals[1] = len(labels) - count, count
    elif len(labels) > 4 * len(totals) and not len(weights):  # Integers are added sooner.
        clear(counts)
        for label in labels:
            counts[label] += 1
        copy(counts, totals)
    else:
        clear(totals)
        for i in range(len(labels)):
            totals[labels[i]] += weight_at(weights, i)


@inlined
def _centre_in_vectors(values: Floats, amounts: Floats, shift: float) -> tuple[float, float]:
    """Measures as many values as fill whole vectors. Returns their sum and their squares'."""
    total = squares = filled(0.0, _AT_ONCE)
    for i in range(0, len(values) - _AT_ONCE + 1, _AT_ONCE):
        distance = load(values, i, _AT_ONCE) - values[0] - shift
        store(amounts, i, distance)
        total, squares = total + distance, squares + distance * distance
    return sum_of(total), sum_of(squares)


@inlined
def summarise_values(criterion: Criterion, rows: Rows, node: Record) -> None:
    values, weights = part(rows.value, node.start, node.end), _weights_of(rows, node)
    amounts, heaviest = part(rows.amount, node.start, node.end), 0
    for i in range(len(weights)):
        heaviest = i if weights[i] > weights[heaviest] else heaviest
    # Measured from its heaviest value, a constant node's mean is exact, and light rows still count.
    first, total, loss, n_done = values[unsigned(heaviest)], 0.0, 0.0, 0
    if criterion.is_quadratic and not len(weights) and len(values) >= 2 * _AT_ONCE:
        total, n_done = _centre_in_vectors(values, amounts, 0.0)[0], len(values) & -_AT_ONCE
    weight = float(n_done)
    for i in range(n_done, len(values)):
        weight += weight_at(weights, i)
        total += weight_at(weights, i) * (values[unsigned(i)] - first)
    shift = total / weight
    centre = first + shift
    if not criterion.is_additive:
        # For medians, positions are in order of target.
        low, below = 0, weight_at(weights, 0)
        slack = 1e-12 * weight  # Else rounding would decide what is exactly half.
        while 2 * below < weight - slack and low + 1 < len(values):
            low += 1
            below += weight_at(weights, low)
        high = min(low + (2 * below <= weight + slack), len(values) - 1)
        centre = (values[low] + values[high]) / 2
        shift = centre - first
    if n_done:
        loss = _centre_in_vectors(values, amounts, shift)[1]
    unit = criterion.unit(centre)
    for i in range(n_done, len(values)):
        distance, share = (values[unsigned(i)] - first - shift) / unit, weight_at(weights, i)
        loss += share * criterion.row_impurity(distance, centre)
        amounts[unsigned(i)] = share * distance
    node.weight, node.impurity, node.centre = weight, loss / weight, centre
    node.score = 0.0 if criterion.is_additive else -loss
    node.tolerance = TIE * loss
    node.n_classes = 1
