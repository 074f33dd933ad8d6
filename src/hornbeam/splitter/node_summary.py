"""Gathers a node's targets and weights to its positions, and measures its impurity."""

import math

from hornbeam._numba import inlined, unsigned, viewing
from hornbeam._vectors import Vector, look_up, part
from hornbeam.arrays import Floats, Record
from hornbeam.criteria import Criterion
from hornbeam.splitter.layout import TIE, Parameters, Rows


@inlined
def weight_at(weights: Floats, position: int) -> float:
    return weights[position] if len(weights) else 1.0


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
def is_mixed(rows: Rows, start: int, end: int) -> bool:
    """Whether the targets at these positions differ."""
    first = unsigned(rows.origin[unsigned(start)])
    for row in part(rows.origin, start + 1, end):
        if len(rows.table_label):
            if rows.table_label[unsigned(row)] != rows.table_label[first]:
                return True
        elif rows.table_value[unsigned(row)] != rows.table_value[first]:
            return True
    return False


@inlined
def is_within_limits(params: Parameters, n_rows: int, depth: int) -> bool:
    return depth < params.max_depth and n_rows >= params.min_split_rows


@inlined
def may_split(rows: Rows, params: Parameters, start: int, end: int, depth: int) -> bool:
    return is_within_limits(params, end - start, depth) and is_mixed(rows, start, end)


@inlined
def measure_classes(criterion: Criterion, totals: Floats, node: Record) -> None:
    weight, n_classes, last = 0.0, 0, 0
    for label in range(len(totals)):
        weight += totals[label]
        n_classes += totals[label] > 0
        last = label if totals[label] > 0 else last
    impurity = 0.0
    for total in totals:
        impurity += criterion.class_impurity(total / weight)
    node.weight, node.impurity, node.n_classes = weight, impurity, n_classes
    node.centre = totals[len(totals) - 1] / weight
    node.score = score_of(criterion, totals, weight, 0.0)
    node.tolerance = TIE * weight
    node.last_class = last


@viewing
def _weights_of(rows: Rows, node: Record) -> Floats:
    return part(rows.weight, node.start, max(node.start, min(node.end, len(rows.weight))))


@inlined
def count_classes(rows: Rows, params: Parameters, node: Record, totals: Floats) -> None:
    origin, labels = part(rows.origin, node.start, node.end), part(rows.label, node.start, node.end)
    weights = _weights_of(rows, node)
    for label in range(len(totals)):
        totals[label] = 0.0
    label_sum = 0
    for i in range(len(origin)):
        labels[i] = rows.table_label[unsigned(origin[i])]
        label_sum += labels[i]
    for i in range(len(weights)):
        weights[i] = rows.table_weight[unsigned(origin[i])]
    if len(totals) == 2 and not params.is_weighted:
        totals[0], totals[1] = len(labels) - label_sum, label_sum
    else:
        for i in range(len(labels)):
            totals[labels[i]] += weight_at(weights, i)


@inlined
def summarise_values(criterion: Criterion, rows: Rows, node: Record) -> None:
    origin, amounts = (
        part(rows.origin, node.start, node.end),
        part(rows.amount, node.start, node.end),
    )
    weights = _weights_of(rows, node)
    heaviest = 0
    for i in range(len(weights)):
        weights[i] = rows.table_weight[unsigned(origin[i])]
        heaviest = i if weights[i] > weights[heaviest] else heaviest
    # Measured from its heaviest value, a constant node's mean is exact, and light rows still count.
    first = rows.table_value[origin[heaviest]]
    weight, total = 0.0, 0.0
    for i in range(len(origin)):
        amounts[i] = rows.table_value[unsigned(origin[i])] - first
        weight += weight_at(weights, i)
        total += weight_at(weights, i) * amounts[i]
    shift = total / weight
    centre = first + shift
    if not criterion.is_additive:
        # For medians, positions are in order of target.
        low, below = 0, weight_at(weights, 0)
        slack = 1e-12 * weight  # Else rounding would decide what is exactly half.
        while 2 * below < weight - slack and low + 1 < len(origin):
            low += 1
            below += weight_at(weights, low)
        high = min(low + (2 * below <= weight + slack), len(origin) - 1)
        centre = (rows.table_value[origin[low]] + rows.table_value[origin[high]]) / 2
        shift = centre - first
    loss, unit = 0.0, criterion.unit(centre)
    for i in range(len(origin)):
        distance, share = (amounts[i] - shift) / unit, weight_at(weights, i)
        loss += share * criterion.row_impurity(distance, centre)
        amounts[i] = share * distance
    node.weight, node.impurity, node.centre = weight, loss / weight, centre
    node.score = 0.0 if criterion.is_additive else -loss
    node.tolerance = TIE * loss
    node.n_classes = 1
