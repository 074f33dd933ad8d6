"""What rows would lose at each node of a tree, if that node were their leaf."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.kernels import pruning
from hornbeam.kernels.compiling import Floats, Ints
from hornbeam.tree.nodes import Tree

_MEASURES = {
    "misclassification": pruning.COST,
    "cost": pruning.COST,
    "Brier score": pruning.BRIER,
    "squared error": pruning.SQUARED,
    "absolute error": pruning.ABSOLUTE,
    "half Poisson deviance": pruning.DEVIANCE,
}
_NO_COSTS = np.zeros((0, 0))

# The columns of `node_losses`.
LOSS, LOSS_SQUARED, ERROR, ERROR_SQUARED = range(4)


class Loss(NamedTuple):
    name: str = "misclassification"
    costs: Floats | None = None  # [true, predicted], when the name is "cost"


def node_losses(
    tree: Tree,
    loss: Loss,
    nodes: Ints,
    target: NDArray[Any],
    weight: Floats | None = None,
    score_weight: Floats | None = None,
    *,
    passing: bool = True,
) -> Floats:
    """Nodes x 4 sums over the rows that end at `nodes`; see `kernels.pruning.add_losses`.

    A row counts at the nodes that it passes through as well, unless `passing` is False.
    """
    costs = _NO_COSTS if loss.costs is None else loss.costs
    if loss.name == "misclassification":
        costs = 1 - np.eye(tree.value.shape[1])
    ones = np.ones(len(nodes))
    sums = np.zeros((tree.n_nodes, 4))
    pruning.add_losses(
        tree.parent if passing else np.full(tree.n_nodes, -1, np.int32),
        tree.value,
        tree.label,
        np.einsum("ij,ij->i", tree.value, tree.value),
        np.array(costs, np.float64, order="C"),
        _MEASURES[loss.name],
        np.ascontiguousarray(nodes, np.int32),
        # Copies, as a user's read-only array would be a new type to compile for.
        np.array(target, np.float64),
        ones if weight is None else np.array(weight),
        ones if score_weight is None else np.array(score_weight),
        sums,
    )
    return sums
