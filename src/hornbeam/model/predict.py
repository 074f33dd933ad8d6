"""What a model says of a row that ends in each node."""

from typing import Any

from numpy.typing import NDArray

from hornbeam.model.model import Model


def node_predictions(model: Model) -> NDArray[Any]:
    """Each node's label, in the type that the labels came in, or its number."""
    if model.schema.is_regression:
        return model.tree.value[:, 0]
    return model.schema.target.labels().take(model.tree.label)
