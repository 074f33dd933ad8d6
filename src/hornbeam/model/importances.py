"""How much each column does for a tree."""

import numpy as np
from numpy.typing import NDArray

from hornbeam.model.model import Model


def feature_importances(model: Model) -> NDArray[np.float64]:
    """Each column's share of the fall in weighted impurity. All zero if nothing falls."""
    tree = model.tree
    fall = tree.falls(tree.weight * tree.impurity)
    inner = ~tree.is_leaf
    # A split that gains nothing can round to just below zero.
    by_column = np.bincount(tree.column[inner], fall[inner].clip(0), len(model.schema.columns))
    return np.asarray(by_column / (by_column.sum() or 1), np.float64)
