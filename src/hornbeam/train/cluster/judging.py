"""Held-out rows that stay on the workers."""

from dataclasses import dataclass, field

import numpy as np

from hornbeam.grow.cluster.table import Marks, Part, Table
from hornbeam.kernels.compiling import Flags, Floats
from hornbeam.prune.losses import Loss
from hornbeam.train.judging import HeldOut, Judge
from hornbeam.train.tally import Tally, combine
from hornbeam.tree.nodes import Tree
from hornbeam.tree.schema import Schema

# Each node's losses, and the rows' tallies with and without class weights.
_Judged = tuple[Floats, list[Tally]] | None


@dataclass(frozen=True)
class ClusterJudge(Judge):
    """The rows are tallied in the pass that finds their losses, which must therefore come first."""

    table: Table
    marks: Marks
    _tallies: list[Tally] = field(default_factory=list)

    def losses(self, tree: Tree, loss: Loss) -> Floats:
        given = (tree, loss, self.table.factors)
        losses, self._tallies[:] = self.table.gather(_judge, _merge_judged, given, self.marks)
        return np.asarray(losses)

    def tally(self, for_score: bool) -> Tally:
        return self._tallies[for_score]


def _judge(
    part: Part, schema: Schema, given: tuple[Tree, Loss, Floats | None], mask: Flags
) -> _Judged:
    (tree, loss, factors), rows = given, np.flatnonzero(mask)
    if not len(rows):
        return None
    held = HeldOut(part.dataset(schema, rows, factors), part.weights(rows, None), n_jobs=1)
    return held.losses(tree, loss), [held.tally(False), held.tally(True)]


def _merge_judged(*merged: _Judged) -> _Judged:
    judged = [part for part in merged if part is not None]
    if not judged:
        return None
    losses = sum((part[0] for part in judged[1:]), judged[0][0])
    return losses, [combine([part[1][kind] for part in judged]) for kind in range(2)]
