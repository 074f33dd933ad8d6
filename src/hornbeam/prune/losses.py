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
    "squared error": pruning.SQUARED,
    "absolute error": pruning.ABSOLUTE,
    "half Poisson deviance": pruning.DEVIANCE,
}
_NO_TABLE, _NO_LIST = np.zeros((0, 0)), np.zeros(0)
# A class with fewer rows than this is not worth ranking: it may be a slip of the pen.
_ROWS_TO_BALANCE = 5

# The columns of `node_losses`.
LOSS, LOSS_SQUARED, ERROR, ERROR_SQUARED, BRIER, BALANCED_BRIER = range(6)


class Loss(NamedTuple):
    name: str = "misclassification"
    costs: Floats | None = None  # [true, predicted], when the name is "cost"
    # Whether to add the Brier score, as it is and as if all classes were equally common.
    with_ranking: bool = False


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
    """Nodes x 6 sums over the rows that end at `nodes`; see `kernels.pruning.add_losses`.

    A row counts at the nodes that it passes through as well, unless `passing` is False.
    """
    balance, norms = _balance(tree) if loss.with_ranking else (_NO_LIST, _NO_TABLE)
    ones = np.ones(len(nodes))
    sums = np.zeros((tree.n_nodes, 6))
    pruning.add_losses(
        tree.parent if passing else np.full(tree.n_nodes, -1, np.int32),
        tree.value,
        tree.label,
        balance,
        norms,
        _NO_TABLE if loss.costs is None else np.array(loss.costs, np.float64, order="C"),
        _MEASURES[loss.name],
        np.ascontiguousarray(nodes, np.int32),
        # Copies, as a user's read-only array would be a new type to compile for.
        np.array(target, np.float64),
        ones if weight is None else np.array(weight),
        ones if score_weight is None else np.array(score_weight),
        sums,
    )
    return sums


def _balance(tree: Tree) -> tuple[Floats, Floats]:
    shares = tree.value[0]
    counts = shares * tree.n_rows[0] >= _ROWS_TO_BALANCE
    balance = np.divide(shares.max(), shares, out=np.ones(len(shares)), where=counts)
    squares, scale = np.square(tree.value), 1 / np.einsum("ij,j->i", tree.value, balance)
    balanced = np.einsum("ij,j->i", squares, balance * balance) * scale * scale
    return balance, np.array((np.einsum("ij->i", squares), balanced, scale))
