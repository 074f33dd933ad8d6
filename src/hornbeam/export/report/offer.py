"""Which sizes of tree the report may draw.

The largest trees of a size table have a leaf for nearly every row, so they are the training table
in another form. The report holds the fitted tree, whatever it is, and beyond that only the sizes
whose extra splits single nobody out.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hornbeam.model.model import Model
from hornbeam.model.sizes import SizeTable
from hornbeam.tree.nodes import Tree
from hornbeam.tree.schema import Column, Kind

# With two rows in a leaf, whoever knows one can work out the other.
MIN_ROWS = 3
_CURVE_POINTS = 150

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Offer:
    """The arrays have an entry for each node of `whole`."""

    whole: Tree
    sizes: SizeTable | None
    until: NDArray[np.intp]  # the node is split in the entries of the table before this one
    fitted: Mask  # the splits of the fitted tree
    first: int  # the first entry that may be drawn

    @property
    def cut(self) -> Mask:
        """The nodes that no tree on offer splits."""
        return ~self.fitted & (self.until <= self.first)

    @property
    def plotted(self) -> NDArray[np.intp]:
        """The entries on the curve: each one on offer, and enough of the rest to show its shape."""
        if self.sizes is None:
            return np.zeros(0, np.intp)
        leaves = self.sizes.leaves
        spaced = np.searchsorted(-leaves, -np.geomspace(1, leaves[0], _CURVE_POINTS))
        return np.union1d(spaced, np.arange(self.first, len(leaves)))

    @property
    def fitted_entry(self) -> int | None:
        """None if the fit was pruned to a tree that the table does not pass through."""
        entry = int(self.until[~self.fitted].max())
        return entry if self.sizes and np.array_equal(self.until > entry, self.fitted) else None


def is_identifier(column: Column, n_rows: int) -> bool:
    """Whether its categories are so many that they name rows rather than kinds of row."""
    return column.kind != Kind.BOOLEAN and len(column.categories) > 2 * math.sqrt(n_rows)


def make_offer(model: Model) -> Offer:
    sizes = model.sizes
    fitted = None if sizes is None else _find_splits(model.tree, sizes.largest)
    if sizes is None or fitted is None:
        return Offer(
            model.tree, None, np.zeros(model.tree.n_nodes, np.intp), ~model.tree.is_leaf, 0
        )
    whole = sizes.largest
    until = np.searchsorted(sizes.alpha, sizes.collapse) * ~whole.is_leaf
    identifiers = np.array([is_identifier(c, int(whole.n_rows[0])) for c in model.schema.columns])
    revealing = identifiers[whole.column] & ~whole.is_leaf
    revealing[whole.parent[1:][whole.n_rows[1:] < MIN_ROWS]] = True
    return Offer(whole, sizes, until, fitted, int(until[revealing & ~fitted].max(initial=0)))


def _find_splits(tree: Tree, whole: Tree) -> Mask | None:
    """Marks the splits of `whole` that `tree` has kept; None unless it is `whole` cut back."""
    kept = np.zeros(whole.n_nodes, np.bool_)
    twins = [0]
    for node, n_children in enumerate(tree.n_children.tolist()):
        if n_children:
            if whole.n_children[twins[node]] != n_children:
                return None
            kept[twins[node]] = True
            twins += whole.children(twins[node])
    cut_back = whole.pruned(~kept)
    fields = "column", "threshold", "missing_branch", "unseen_branch", "route_code", "route_branch"
    is_same = all(
        np.array_equal(getattr(cut_back, name), getattr(tree, name), equal_nan=True)
        for name in fields
    )
    return kept if is_same else None
