"""Matrices of nodes x classes, and what follows from the class shares in them.

With many classes such a matrix is sparse, or a fully grown tree would need rows x classes of
memory. The functions here take either form.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hornbeam.arrays import Floats, Ints

# A NumPy array, or past MOST_DENSE_CLASSES perhaps a SciPy `csr_array`.
Matrix = Any
MOST_DENSE_CLASSES = 64

_TIE, _ROWS_AT_ONCE = 1e-9, 1 << 14
_FEW_CLASSES = 4  # NumPy is slow along so short a row.


def dense(matrix: Matrix) -> Floats:
    return matrix if isinstance(matrix, np.ndarray) else np.asarray(matrix.toarray())


def stacked(matrices: Sequence[Matrix]) -> Matrix:
    if all(isinstance(matrix, np.ndarray) for matrix in matrices):
        return np.concatenate(matrices)
    from scipy import sparse

    return sparse.vstack([sparse.csr_array(matrix) for matrix in matrices], format="csr")


def row_sums(matrix: Matrix) -> Floats:
    return np.asarray(matrix @ np.ones(matrix.shape[1]))


def entries(matrix: Matrix, classes: Ints) -> Floats:
    """One entry from each row."""
    return np.asarray(matrix[np.arange(len(classes)), classes])


def mapped(function: Callable[[Floats], Floats], matrix: Matrix) -> Matrix:
    """`function` must leave 0 as it is."""
    if isinstance(matrix, np.ndarray):
        return function(matrix)
    return _with_entries(matrix, function(matrix.data))


def product(matrix: Matrix, other: Matrix) -> Matrix:
    """Entry by entry, as NumPy broadcasts them."""
    if isinstance(matrix, np.ndarray):
        return matrix * dense(other)
    return matrix.multiply(other).tocsr()


def as_shares(weights: Matrix) -> Matrix:
    """Each row over its sum. A row with no weight stays 0."""
    totals = row_sums(weights)
    totals[totals == 0] = 1.0
    if isinstance(weights, np.ndarray):
        if weights.shape[1] > _FEW_CLASSES:
            return weights / totals[:, None]
        return np.divide(weights.T, totals, np.empty(weights.shape).T, order="C").T
    return _with_entries(weights, weights.data / totals.repeat(np.diff(weights.indptr)))


def with_ties_settled(shares: Matrix) -> Matrix:
    """Makes equal the largest shares that differ by rounding alone, so that the first wins."""
    if isinstance(shares, np.ndarray):
        top = shares.max(axis=1, keepdims=True)
        return np.where(shares >= top - 1e-12, top, shares)
    top = _row_maxima(shares)
    return _with_entries(shares, np.where(shares.data >= top - 1e-12, top, shares.data))


def predicted_labels(shares: Matrix, cost_matrix: Floats | None) -> Ints:
    """The commonest class or, given costs, the one of least expected cost; the first on a tie."""
    if cost_matrix is not None:
        costs = shares @ cost_matrix
        is_least = costs <= costs.min(axis=1, keepdims=True) + _TIE * abs(cost_matrix).max()
        return np.asarray(is_least.argmax(axis=1), np.int32)
    if isinstance(shares, np.ndarray):
        if shares.shape[1] == 2:
            return np.asarray(shares[:, 1] > shares[:, 0], np.int32)
        return np.asarray(shares.argmax(axis=1), np.int32)
    tied = np.where(shares.data == _row_maxima(shares), shares.indices, shares.shape[1])
    return np.asarray(np.minimum.reduceat(tied, shares.indptr[:-1]), np.int32)


def gini(shares: Matrix) -> Floats:
    return _summed(lambda share: share * (1 - share), shares)


def entropy(shares: Matrix) -> Floats:
    """In bits."""
    return 0.0 - _summed(lambda share: share * np.log2(np.maximum(share, 1e-300)), shares)


def _summed(function: Callable[[Floats], Floats], matrix: Matrix) -> Floats:
    """Some rows at a time, so that a huge tree's matrix is not copied."""
    if matrix.shape[0] <= _ROWS_AT_ONCE:
        return row_sums(mapped(function, matrix))
    starts = range(0, matrix.shape[0], _ROWS_AT_ONCE)
    return np.concatenate([_summed(function, matrix[at : at + _ROWS_AT_ONCE]) for at in starts])


def _with_entries(matrix: Matrix, values: Floats) -> Matrix:
    return type(matrix)((values, matrix.indices, matrix.indptr), matrix.shape)


def _row_maxima(matrix: Matrix) -> Floats:
    """For each entry of a sparse matrix with no empty row, the largest in its row."""
    maxima = np.maximum.reduceat(matrix.data, matrix.indptr[:-1])
    return np.asarray(maxima.repeat(np.diff(matrix.indptr)))
