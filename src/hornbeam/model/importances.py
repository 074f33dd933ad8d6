"""How much each column does for a tree."""

import numpy as np
from numpy.typing import NDArray

from hornbeam.model.model import Model
from hornbeam.tree.nodes import Tree


def falls(tree: Tree, losses: NDArray[np.float64]) -> NDArray[np.float64]:
    """How much less each node's children lose than it does; 0 at a leaf."""
    below = np.bincount(tree.parent[1:], losses[1:], tree.n_nodes)
    return np.where(tree.is_leaf, 0.0, losses - below)


def feature_importances(model: Model) -> NDArray[np.float64]:
    """Each column's share of the fall in weighted impurity. All zero if nothing falls."""
    tree = model.tree
    fall = falls(tree, tree.weight * tree.impurity)
    inner = ~tree.is_leaf
    # A split that gains nothing can round to just below zero.
    by_column = np.bincount(tree.column[inner], fall[inner].clip(0), len(model.schema.columns))
    return np.asarray(by_column / (by_column.sum() or 1), np.float64)
