"""Choosing the level of cost-complexity pruning from held-out losses."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hornbeam.kernels.compiling import Floats
from hornbeam.kernels.pruning import TOLERANCE
from hornbeam.model.sizes import SizeTable
from hornbeam.prune.cost_complexity import collapse_levels, losses_by_alpha, node_risks
from hornbeam.prune.losses import LOSS, LOSS_SQUARED, Loss
from hornbeam.train.judging import HeldOut, Trial, effective_rows
from hornbeam.tree.nodes import Tree


class Curve(NamedTuple):
    """How one fold's tree did on its held-out rows, pruned to match each entry of a size table."""

    sums: Floats  # the four columns of `node_losses` x entries
    weight: float
    n_rows: float
    repeat: int


def trace_curve(sizes: SizeTable, tree: Tree, held: HeldOut, loss: Loss, repeat: int = 0) -> Curve:
    # Each entry is best over a range of alphas, for which their geometric middle stands.
    roots = np.sqrt(sizes.alpha)
    alphas = np.append(roots[:-1] * roots[1:], np.inf)
    levels = collapse_levels(tree, node_risks(tree, loss.costs))
    sums = losses_by_alpha(tree, levels, held.losses(tree, loss), alphas)
    weight, n_rows = held.data.weight, held.data.n_rows
    if weight is None:
        return Curve(sums, n_rows, n_rows, repeat)
    return Curve(sums, float(weight.sum()), effective_rows(weight), repeat)


def with_errors(sizes: SizeTable, curves: Sequence[Curve], loss: Loss) -> SizeTable:
    error, std_error = _pool(curves)
    return replace(sizes, cv_error=error, cv_std_error=std_error, error_name=loss.name)


def choose_entry(sizes: SizeTable, curves: Sequence[Curve]) -> int:
    error, _ = _pool(curves)
    return int(np.flatnonzero(error <= error.min() + TOLERANCE * error.max())[-1])


def unflattered_trials(
    sizes: SizeTable, curves: Sequence[Curve], held: Sequence[HeldOut]
) -> list[Trial]:
    """Each fold at the level that the other folds choose, so that no row picks its own level."""
    trials = []
    for curve, rows in zip(curves, held, strict=True):
        others = [other for other in curves if other.repeat == curve.repeat and other is not curve]
        if others:
            sums = curve.sums[:, choose_entry(sizes, others)]
            trials.append(Trial(sums, rows.data.target, rows.score_weight))
    return trials


def _pool(curves: Sequence[Curve]) -> tuple[Floats, Floats]:
    """The mean loss of each entry, and its standard error."""
    weight = sum(curve.weight for curve in curves)
    n_rows = sum(curve.n_rows for curve in curves if curve.repeat == curves[0].repeat)
    means = sum((curve.sums[:2] for curve in curves[1:]), curves[0].sums[:2]) / weight
    return means[LOSS], np.sqrt(np.maximum(means[LOSS_SQUARED] - means[LOSS] ** 2, 0) / n_rows)
