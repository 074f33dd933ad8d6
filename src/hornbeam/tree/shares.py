"""What follows from the class shares of nodes, given as nodes x classes."""

import numpy as np
from numpy.typing import NDArray

_TIE = 1e-9


def predicted_labels(
    shares: NDArray[np.float64], cost_matrix: NDArray[np.float64] | None
) -> NDArray[np.int32]:
    """The commonest class or, given costs, the one of least expected cost; the first on a tie."""
    if cost_matrix is None:
        return np.asarray(shares.argmax(axis=1), np.int32)
    costs = shares @ cost_matrix
    is_least = costs <= costs.min(axis=1, keepdims=True) + _TIE * abs(cost_matrix).max()
    return np.asarray(is_least.argmax(axis=1), np.int32)


def gini(shares: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(np.einsum("ij,ij->i", shares, 1 - shares))


def entropy(shares: NDArray[np.float64]) -> NDArray[np.float64]:
    """In bits."""
    return np.asarray(0.0 - np.einsum("ij,ij->i", shares, np.log2(np.maximum(shares, 1e-300))))
