"""What a tree loses on held-out rows, and the score that follows from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.dataset import Dataset
from hornbeam.data.routing import find_leaves
from hornbeam.kernels.compiling import Floats, Longs
from hornbeam.model.model import Score
from hornbeam.prune.losses import ERROR, ERROR_SQUARED, Loss, node_losses
from hornbeam.prune.reduced_error import reduced_error_cut
from hornbeam.tree.nodes import Tree

_REGRESSION_LOSSES = {"absolute_error": "absolute error", "poisson": "half Poisson deviance"}


def choose_loss(
    is_regression: bool, criterion: str | None, costs: Floats | None, ranking: bool = False
) -> Loss:
    """With `ranking`, a tree earns credit for its class shares and not only for its labels."""
    if is_regression:
        return Loss(_REGRESSION_LOSSES.get(criterion or "", "squared error"))
    if costs is not None:
        return Loss("cost", costs)
    return Loss(with_ranking=ranking)


@dataclass(frozen=True)
class HeldOut:
    """Rows to judge a tree on. Class weights steer pruning, but scores leave them out."""

    data: Dataset  # its weights include class weights
    score_weight: Floats | None
    n_jobs: int | None = None

    def take(self, rows: Longs) -> "HeldOut":
        score_weight = None if self.score_weight is None else self.score_weight[rows]
        return HeldOut(self.data.take(rows), score_weight, self.n_jobs)

    def halves(self) -> list["HeldOut"]:
        n_rows = self.data.n_rows
        return [self.take(np.arange(first, n_rows, 2)) for first in range(min(2, n_rows))]

    def size(self) -> tuple[float, float]:
        """The weight, and the effective number of rows."""
        weight, n_rows = self.data.weight, self.data.n_rows
        return (n_rows, n_rows) if weight is None else (weight.sum(), effective_rows(weight))

    def losses(self, tree: Tree, loss: Loss) -> Floats:
        data = self.data
        leaves = find_leaves(data.schema, tree, data.cells, self.n_jobs)
        return node_losses(tree, loss, leaves, data.target, data.weight, self.score_weight)

    def trial(self, tree: Tree, loss: Loss) -> "Trial":
        return self.trial_of(self.losses(tree, loss)[tree.is_leaf].sum(axis=0))

    def trial_of(self, sums: Floats) -> "Trial":
        return Trial(sums, self.data.target, self.score_weight)

    def prune(self, tree: Tree, loss: Loss) -> Tree:
        """Reduced-error pruning on these rows."""
        data = self.data
        leaves = find_leaves(data.schema, tree, data.cells, self.n_jobs)
        return tree.pruned(reduced_error_cut(tree, leaves, data.target, data.weight, loss=loss))


class Trial(NamedTuple):
    """The totals of `node_losses` over the leaves of one tree, and the rows behind them."""

    sums: Floats
    target: NDArray[Any]
    score_weight: Floats | None


def summarise(
    trials: Sequence[Trial], is_regression: bool, method: str, repeats: int = 1
) -> Score | None:
    """Accuracy or R² over all the trials' rows, each of which was tested `repeats` times."""
    if not trials:
        return None
    target = np.concatenate([trial.target for trial in trials])
    weights = [trial.score_weight for trial in trials if trial.score_weight is not None]
    weight = np.concatenate(weights) if weights else np.ones(len(target))
    total = weight.sum()
    means = np.sum([trial.sums for trial in trials], axis=0) / total
    error, n_rows = float(means[ERROR]), effective_rows(weight) / repeats
    std_error = math.sqrt(max(0.0, means[ERROR_SQUARED] - error * error) / n_rows)
    if not is_regression:
        known = target >= 0
        baseline = float(np.bincount(target[known], weight[known], 1).max() / total)
        return Score("accuracy", max(0.0, 1 - error), std_error, baseline, method)
    variance = float(np.average((target - np.average(target, weights=weight)) ** 2, weights=weight))
    if target.min() == target.max() or variance == 0:
        return None
    return Score("r2", 1 - error / variance, std_error / variance, 0.0, method)


def effective_rows(weight: Floats) -> float:
    """The number of equal rows whose mean would be as certain as that of these weighted ones."""
    return float(1 / np.square(weight / weight.sum()).sum())
