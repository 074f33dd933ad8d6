"""What a model says of rows, given the leaves that they reach."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.model.model import Model


def node_predictions(model: Model) -> NDArray[Any]:
    """Each node's label, in the type that the labels came in, or its number."""
    if model.schema.is_regression:
        return model.tree.value[:, 0]
    return model.schema.target.labels().take(model.tree.label)


def predictions(model: Model, leaves: NDArray[np.int32]) -> NDArray[Any]:
    return node_predictions(model).take(leaves)


def probabilities(model: Model, leaves: NDArray[np.int32]) -> NDArray[np.float64]:
    """Rows x classes: the weighted share of each class in the row's leaf."""
    return model.tree.value.take(leaves, axis=0)
