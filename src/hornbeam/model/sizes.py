"""The nested trees that cost-complexity pruning passes through, and how well each did."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hornbeam.tree.nodes import Tree


@dataclass(frozen=True, eq=False)
class SizeTable:
    """One entry per tree, from the largest (lowest alpha) to the root alone."""

    largest: Tree
    # For each node of `largest`, the lowest alpha at which it is no longer split. It never rises
    # from a parent to its child.
    collapse: NDArray[np.float64]
    alpha: NDArray[np.float64]
    leaves: NDArray[np.int64]
    # Both None unless the fit was cross-validated.
    cv_error: NDArray[np.float64] | None = None
    cv_std_error: NDArray[np.float64] | None = None
    error_name: str = ""

    def at_alpha(self, alpha: float) -> Tree:
        # The slack lets an alpha that was worked out elsewhere, with other rounding, count.
        return self.largest.pruned(self.collapse <= alpha * (1 + 1e-9))

    def at_leaves(self, max_leaves: int) -> Tree:
        """The largest tree of the table with at most so many leaves."""
        if max_leaves >= self.largest.n_leaves:
            return self.largest
        return self.at_alpha(float(self.alpha[np.argmax(self.leaves <= max_leaves)]))
