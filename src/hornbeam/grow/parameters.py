"""Turns checked settings into the numbers that the kernels work by."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.arrays import Records
from hornbeam.criteria import CRITERIA, Criterion
from hornbeam.grow.algorithms import ALGORITHMS
from hornbeam.settings import Settings
from hornbeam.splitter import layout
from hornbeam.splitter.chance import Guard, guard_for
from hornbeam.splitter.layout import Parameters
from hornbeam.tree.schema import Kind, Schema

_CHOICES = {
    "gain": layout.MOST_GAIN,
    "gain_then_values": layout.MOST_GAIN_THEN_VALUES,
    "gain_ratio": layout.BEST_GAIN_RATIO,
}
COMPETITOR_DEPTH = 12
_NO_LIMIT = 1 << 31


def criterion_of(schema: Schema, settings: Settings) -> Criterion:
    default = "squared_error" if schema.is_regression else ALGORITHMS[settings.algorithm].criterion
    return CRITERIA[settings.criterion or default]


def column_plans(schema: Schema, settings: Settings, n_rows: int, guard_levels: bool) -> Records:
    plans = np.zeros(len(schema.columns), layout.COLUMN)
    by_value = ALGORITHMS[settings.algorithm].branch_per_category
    if settings.monotonic_cst is not None:
        plans["direction"] = settings.monotonic_cst
    for index, column in enumerate(schema.columns):
        if column.kind is Kind.CATEGORY or (by_value and column.kind is Kind.BOOLEAN):
            guard = guard_for(column, n_rows, by_value) if guard_levels else Guard()
            method = layout.BY_VALUE if by_value else layout.BY_SUBSET
            plans[index] = (method, 0, *guard, settings.rows_per_unit, False, 0)
    plans["is_excluded"] = [
        c.is_empty or (guard_levels and c.is_identifier) for c in schema.columns
    ]
    return plans


def draw_seed(random_state: Any) -> int:
    """No seed is seed 0, so that a fit is repeatable by default."""
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(7), "little")
    return int(random_state or 0) % (1 << 63)


def make_parameters(
    schema: Schema,
    settings: Settings,
    n_rows: int,
    total_weight: float | None,
    seed: int = 0,
    competitor_depth: int = 0,
) -> Parameters:
    """For a tree on so many rows. `total_weight` is None if they are not weighted."""
    algorithm = ALGORITHMS[settings.algorithm]
    leaf_rows = _count(settings.min_samples_leaf or 1, n_rows)
    pair_rows = leaf_rows if settings.min_samples_leaf else algorithm.min_pair_rows
    weight = n_rows if total_weight is None else total_weight
    leaf_weight = settings.min_weight_fraction_leaf * weight
    if total_weight is None:
        leaf_rows = max(leaf_rows, math.ceil(leaf_weight))
    pair_rows = max(pair_rows, leaf_rows)
    return Parameters(
        choice=_CHOICES[algorithm.choice],
        max_depth=_NO_LIMIT if settings.max_depth is None else min(settings.max_depth, _NO_LIMIT),
        min_split_rows=max(_count(settings.min_samples_split, n_rows), 2 * pair_rows),
        min_leaf_rows=leaf_rows,
        min_leaf_weight=float(leaf_weight),
        min_pair_rows=pair_rows,
        min_gain=float(settings.min_impurity_decrease * weight),
        max_features=_columns_to_try(settings.max_features, len(schema.columns)),
        seed=seed,
        competitor_depth=competitor_depth,
        is_weighted=total_weight is not None,
    )


def altered_priors(cost_matrix: NDArray[np.float64]) -> NDArray[np.float64]:
    """While splitting, a class weighs as much as its mistakes cost in all, as in rpart."""
    regret = (cost_matrix - cost_matrix.min(axis=1, keepdims=True)).sum(axis=1)
    # The rows of a class that costs nothing must still be counted.
    return np.asarray(np.maximum(regret / (regret.max() or 1.0), 1e-9))


def splitting_weights(
    weight: NDArray[np.float64] | None, target: NDArray[Any], costs: NDArray[np.float64] | None
) -> NDArray[np.float64] | None:
    if costs is None:
        return weight
    priors = altered_priors(costs)[target]
    return np.asarray(priors if weight is None else priors * weight)


def weight_unit(heaviest: float) -> float:
    """A power of two, which scales weights exactly to about 1, where their squares are safe."""
    return math.ldexp(1.0, math.frexp(heaviest)[1] - 1)


def _count(rows_or_share: float, n_rows: int) -> int:
    rows = math.ceil(rows_or_share * n_rows) if isinstance(rows_or_share, float) else rows_or_share
    return min(rows, _NO_LIMIT)


def _columns_to_try(max_features: float | str | None, n_columns: int) -> int:
    if isinstance(max_features, str):
        return max(1, int((math.sqrt if max_features == "sqrt" else math.log2)(n_columns)))
    if isinstance(max_features, float):
        return max(1, int(max_features * n_columns))
    return max_features or n_columns
