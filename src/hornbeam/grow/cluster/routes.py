"""Finds a partition's rows in some nodes of a tree. No pass leaves anything behind for the next."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.routing import find_leaves
from hornbeam.grow.cluster.table import Part
from hornbeam.kernels.compiling import Flags, Ints
from hornbeam.tree.nodes import Tree
from hornbeam.tree.schema import Schema


class Route(NamedTuple):
    tree: Tree
    slot: Ints  # for each leaf of the tree, the number that a pass knows it by, or -1

    @staticmethod
    def to(tree: Tree, leaves: Sequence[int] | NDArray[np.intp], slots: Sequence[int]) -> "Route":
        slot = np.full(tree.n_nodes, -1, np.int32)
        slot[leaves] = slots
        # Only rows that the tree is not grown on can take a branch that was not learnt.
        missing, unseen = np.maximum(tree.missing_branch, 0), np.maximum(tree.unseen_branch, 0)
        return Route(replace(tree, missing_branch=missing, unseen_branch=unseen), slot)

    def follow(self, part: Part, schema: Schema, mask: Flags) -> tuple[Ints, Ints]:
        """The marked rows that reach a leaf with a slot, and their slots."""
        slots = self.slot[find_leaves(schema, self.tree, part.cells, 1)]
        rows = np.flatnonzero(mask & (slots >= 0)).astype(np.int32)
        return rows, slots[rows]
