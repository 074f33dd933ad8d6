"""Splits on categories, judged from each category's sums. Missing cells are one more group.

For two classes and for regression, the best subset is a prefix of the groups in order of their
mean (Breiman et al., 1984, section 9.4). With more classes, or where a minimum leaf size rules
that prefix out, every subset of up to MAX_EXHAUSTIVE groups is tried. Past that, the groups are
ordered along the first principal component of their class shares and by the share of each of the
heaviest classes, and the best prefix is improved by moving single groups across.
"""

import math

from hornbeam._numba import inlined, step
from hornbeam.arrays import Flags, Floats, Record
from hornbeam.criteria import Criterion
from hornbeam.splitter.entries import clear, gray_step
from hornbeam.splitter.layout import NO_GAIN, Groups, Parameters
from hornbeam.splitter.node_summary import n_log_n, score_of
from hornbeam.splitter.sorting import merge_sort

MAX_EXHAUSTIVE = 12
_CLASS_ORDERS = 4
_POWER_STEPS = 8
_MOVING_PASSES = 8
# Below this share of the node's weight, a side's sums would be lost in a subtraction's rounding.
_LIGHT_SIDE = 1e-6
# Rows of Groups.sides.
_LEFT, _RIGHT, _TOTAL, _AXIS, _NEXT_AXIS = range(5)


@step
def branch_per_group(criterion: Criterion, groups: Groups, n_groups: int, node: Record) -> float:
    """The gain of giving each group a branch, which no subset can exceed."""
    gain = -node.score
    for group in range(n_groups):
        gain += score_of(criterion, groups.sums[group], groups.weight[group], node.centre)
    return float(gain)


@step
def branches_are_allowed(groups: Groups, n_groups: int, params: Parameters) -> bool:
    n_large = 0
    for group in range(n_groups):
        n_rows = groups.n_rows[group]
        if n_rows < params.min_leaf_rows or groups.weight[group] < params.min_leaf_weight:
            return False
        n_large += n_rows >= params.min_pair_rows
    return n_large >= 2


@inlined
def split_information(weights: Floats, total: float) -> float:
    """The denominator of the gain ratio, times the node's weight."""
    information = n_log_n(total)
    for weight in weights:
        information -= n_log_n(weight)
    return information


@inlined
def _empty_left(groups: Groups, n_groups: int) -> None:
    clear(groups.sides[_LEFT])
    for group in range(n_groups):
        groups.is_tried_left[group] = False


@step
def _sum_sides(groups: Groups, n_groups: int) -> tuple[float, float]:
    """Adds up both sides afresh, and returns their weights."""
    clear(groups.sides[_LEFT])
    clear(groups.sides[_RIGHT])
    left, right = 0.0, 0.0
    for group in range(n_groups):
        is_left = groups.is_tried_left[group]
        left, right = (
            left + groups.weight[group] * is_left,
            right + groups.weight[group] * (not is_left),
        )
        for label in range(groups.sums.shape[1]):
            groups.sides[_LEFT if is_left else _RIGHT, label] += groups.sums[group, label]
    return left, right


@inlined
def _move(
    criterion: Criterion,
    groups: Groups,
    n_groups: int,
    group: int,
    sign: int,
    params: Parameters,
    node: Record,
    n_rows: int,
    weight: float,
) -> tuple[float, bool, int, float]:
    """Adds a group to the left side (sign 1) or takes it off (-1).

    Returns the gain, whether the sides are large enough, and the left's rows and weight.
    """
    n_rows += sign * groups.n_rows[group]
    weight += sign * groups.weight[group]
    groups.is_tried_left[group] = sign > 0
    left, right = groups.sides[_LEFT], groups.sides[_RIGHT]
    for label in range(len(left)):
        left[label] += sign * groups.sums[group, label]
        right[label] = groups.sides[_TOTAL, label] - left[label]
    other_weight = node.weight - weight
    if min(weight, other_weight) < _LIGHT_SIDE * node.weight:
        weight, other_weight = _sum_sides(groups, n_groups)
    left_terms, right_terms = 0.0, 0.0
    for label in range(len(left)):
        left_terms += criterion.term(left[label])
        right_terms += criterion.term(right[label])
    gain = criterion.side_score(left_terms, weight, node.centre) - node.score
    gain += criterion.side_score(right_terms, other_weight, node.centre)
    is_allowed = (
        min(n_rows, node.end - node.start - n_rows) >= params.min_leaf_rows
        and min(weight, other_weight) >= params.min_leaf_weight
        and gain > NO_GAIN
    )
    return gain, is_allowed, n_rows, weight


@step
def _best_prefix(
    criterion: Criterion,
    groups: Groups,
    n_groups: int,
    params: Parameters,
    node: Record,
    best: float,
) -> tuple[float, bool]:
    """Keeps the best prefix in order of key if it beats `best`. Also says whether a prefix that
    was not allowed might have done better."""
    largest = 0.0
    for key in groups.key[:n_groups]:
        largest = max(largest, abs(key))
    # Else the order in which rows were added would order the groups that have the same mean.
    merge_sort(groups.key, n_groups, 1e-12 * largest, groups.order)
    order = groups.order[0]
    _empty_left(groups, n_groups)
    n_rows, weight, best_length, best_refused = 0, 0.0, 0, NO_GAIN
    for i in range(n_groups - 1):
        gain, is_allowed, n_rows, weight = _move(
            criterion, groups, n_groups, order[i], 1, params, node, n_rows, weight
        )
        if not is_allowed:
            best_refused = max(best_refused, gain if gain > NO_GAIN else math.inf)
        elif gain > best + node.tolerance:
            best, best_length = gain, i + 1
    if best_length:
        for i in range(n_groups):
            groups.is_right[order[i]] = i >= best_length
    return best, best_refused > best


@step
def _best_of_all(
    criterion: Criterion, groups: Groups, n_groups: int, params: Parameters, node: Record
) -> float:
    """Visits the subsets in Gray-code order, in which each differs from the last by one group."""
    _empty_left(groups, n_groups)
    n_rows, weight, subset, best, best_subset = 0, 0.0, 0, NO_GAIN, 0
    for count in range(1, 1 << (n_groups - 1)):
        subset, group, sign = gray_step(subset, count)
        gain, is_allowed, n_rows, weight = _move(
            criterion, groups, n_groups, group, sign, params, node, n_rows, weight
        )
        if is_allowed and gain > best + node.tolerance:
            best, best_subset = gain, subset
    for group in range(n_groups):
        groups.is_right[group] = not best_subset >> group & 1
    return best


@step
def _improve_by_moves(
    criterion: Criterion, groups: Groups, is_right: Flags, params: Parameters, node: Record
) -> float:
    n_groups = len(is_right)
    _empty_left(groups, n_groups)
    n_rows, weight, best = 0, 0.0, NO_GAIN
    for group in range(len(is_right)):
        if not is_right[group]:
            best, _, n_rows, weight = _move(
                criterion, groups, n_groups, group, 1, params, node, n_rows, weight
            )
    for _ in range(_MOVING_PASSES):
        before = best
        for group in range(len(is_right)):
            sign = 1 if is_right[group] else -1
            gain, allowed, n_rows, weight = _move(
                criterion, groups, n_groups, group, sign, params, node, n_rows, weight
            )
            if allowed and gain > best + node.tolerance:
                best, is_right[group] = gain, not is_right[group]
            else:
                _, _, n_rows, weight = _move(
                    criterion, groups, n_groups, group, -sign, params, node, n_rows, weight
                )
        if best == before:
            break
    return best


@step
def _key_by_principal_component(groups: Groups, n_groups: int, node: Record) -> None:
    totals, axis, next_axis = groups.sides[_TOTAL], groups.sides[_AXIS], groups.sides[_NEXT_AXIS]
    for label in range(len(axis)):
        axis[label] = math.sqrt(label + 1.0)  # Any start will do that favours no symmetry.
    for _ in range(_POWER_STEPS):
        clear(next_axis)
        for group in range(n_groups):
            key, weight = 0.0, groups.weight[group]
            for label in range(len(axis)):
                key += axis[label] * (
                    groups.sums[group, label] / weight - totals[label] / node.weight
                )
            groups.key[group] = key
            for label in range(len(axis)):
                next_axis[label] += key * groups.sums[group, label]
        length = 1e-300
        for part in next_axis:
            length += abs(part)
        for label in range(len(axis)):
            axis[label] = next_axis[label] / length


@step
def best_subset(
    criterion: Criterion, groups: Groups, n_groups: int, params: Parameters, node: Record
) -> float:
    """Marks the right side of the best subset in `groups.is_right`, and returns its gain."""
    totals, unused = groups.sides[_TOTAL], groups.sides[_AXIS]
    clear(totals)
    for group in range(n_groups):
        for label in range(len(totals)):
            totals[label] += groups.sums[group, label]
    is_few, has_many_classes = (
        n_groups <= MAX_EXHAUSTIVE,
        not criterion.is_regression and node.n_classes > 2,
    )
    best, may_be_beaten = NO_GAIN, True
    if not (is_few and has_many_classes):
        if has_many_classes:
            _key_by_principal_component(groups, n_groups, node)
            best, _ = _best_prefix(criterion, groups, n_groups, params, node, best)
        for label in range(len(totals)):
            unused[label] = totals[label]
        for _ in range(min(node.n_classes, _CLASS_ORDERS) if has_many_classes else 1):
            heaviest = 0
            for label in range(len(totals)):
                heaviest = label if unused[label] > unused[heaviest] + node.tolerance else heaviest
            unused[heaviest] = NO_GAIN
            for group in range(n_groups):
                groups.key[group] = groups.sums[group, heaviest] / groups.weight[group]
            best, may_be_beaten = _best_prefix(criterion, groups, n_groups, params, node, best)
    if may_be_beaten or has_many_classes:
        if is_few:
            best = _best_of_all(criterion, groups, n_groups, params, node)
        elif best > NO_GAIN:
            best = _improve_by_moves(criterion, groups, groups.is_right[:n_groups], params, node)
    return best
