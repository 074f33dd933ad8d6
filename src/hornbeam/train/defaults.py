"""What unset settings mean when cross-validation picks the size of a greedy CART tree.

Other fits keep scikit-learn's defaults. docs/quality.md says what these two are worth.
"""

from typing import Any

from hornbeam.grow.settings import Settings

_REGRESSION_LEAF_ROWS = 5
# A small table gets smaller leaves, so that it can still have this many.
_ROOM_FOR_LEAVES = 20


def tuned_defaults(given: Settings, is_regression: bool, n_rows: int) -> dict[str, Any]:
    """`n_rows` counts the rows that have a weight."""
    if given.algorithm != "cart" or given.search != "greedy":
        return {}
    if is_regression and given.min_samples_leaf is None:
        return {"min_samples_leaf": max(1, min(_REGRESSION_LEAF_ROWS, n_rows // _ROOM_FOR_LEAVES))}
    # A least decrease in impurity is meant in the unit of the usual criterion.
    if not is_regression and given.criterion is None and not given.min_impurity_decrease:
        return {"criterion": "entropy"}
    return {}
