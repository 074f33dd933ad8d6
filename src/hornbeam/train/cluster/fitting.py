"""Checks the settings against a spread table, and gives the course of a fit its rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from hornbeam.data.dataset import Dataset
from hornbeam.errors import InputError
from hornbeam.grow.checks import resolve
from hornbeam.grow.cluster.table import Marks, Strata, Table
from hornbeam.grow.settings import Settings
from hornbeam.model.model import Model
from hornbeam.prune.losses import Loss
from hornbeam.train.cluster.collecting import ClusterLearner
from hornbeam.train.cluster.judging import ClusterJudge
from hornbeam.train.cluster.raising import prune_pessimistic
from hornbeam.train.fitting import class_factors, train_rows
from hornbeam.train.folds import Fold, check_fold_count, fit_folds, plan_folds
from hornbeam.train.judging import Judge
from hornbeam.train.learner import Learner, Progress
from hornbeam.tree.nodes import Tree
from hornbeam.tree.schema import Schema


def check_cluster_settings(settings: Settings, groups: Any = None) -> None:
    """Refuses what needs all the rows in one place. Call it before the table is read."""
    listed_folds = settings.cv is not None and not isinstance(settings.cv, Integral)
    for name, is_given, advice in (
        (f"search={settings.search!r}", settings.search != "greedy", "Use search='greedy'"),
        (
            "criterion='absolute_error'",
            settings.criterion == "absolute_error",
            "Medians do not add up over partitions: use 'squared_error' or 'poisson'",
        ),
        ("cv as a splitter or a list of folds", listed_folds, "Give a number of folds"),
        ("groups", groups is not None, "Hold some groups out as X_val and y_val"),
    ):
        if is_given:
            raise InputError(f"{name} cannot run on a cluster. {advice}, or fit in memory.")


def train_on_cluster(
    table: Table,
    settings: Settings,
    validation: Dataset | None = None,
    *,
    score: bool = False,
    progress: Progress = None,
) -> Model:
    """As `train`. The validation rows are in memory."""
    check_cluster_settings(settings)
    if settings.criterion == "poisson" and table.totals.lowest < 0:
        raise InputError("criterion='poisson' is for counts, but the target has negative values.")
    plain = table.stand_in()
    resolved, weighted = resolve(settings, plain)
    factors = None
    if settings.class_weight is not None:
        factors, exact = class_factors(plain, weighted), np.ones(plain.n_rows)
        assert plain.weight is not None
        assert weighted.weight is not None
        np.divide(weighted.weight, plain.weight, out=exact, where=plain.weight > 0)
        table = replace(table, factors=exact, is_weighted=True)
    has_folds = resolved.cv is not None
    return train_rows(
        _RowsOnCluster(table), settings, resolved, factors, validation, has_folds, score, progress
    )


@dataclass(frozen=True)
class _RowsOnCluster:
    table: Table

    @property
    def schema(self) -> Schema:
        return self.table.schema

    def count(self) -> int:
        return self._usable.n_rows

    def learner(self, settings: Settings, progress: Progress, sizing: Loss | None) -> Learner:
        return ClusterLearner(self.table, settings, progress, sizing)

    def folds(self, settings: Settings) -> list[Fold]:
        count, repeats = plan_folds(settings.cv, self.count())
        folds = self._deal(self._usable, count, repeats, settings.random_state)
        check_fold_count(settings.cv, len(folds))
        return folds

    def part(self, rows: Marks | None, count: int, seed: Any) -> Fold:
        strata = self._usable if rows is None else self.table.strata(rows)
        folds = self._deal(strata, count, 1, seed)
        return folds[-1] if folds else Fold(strata.marks, [])

    def held_out(self, rows: Marks) -> Judge:
        return ClusterJudge(self.table, rows)

    def prune_pessimistic(self, tree: Tree, rows: Marks | None, **options: Any) -> Tree:
        return prune_pessimistic(self.table, rows or self._usable.marks, tree, **options)

    @cached_property
    def _usable(self) -> Strata:
        return self.table.strata(self.table.usable())

    def _deal(self, strata: Strata, count: int, repeats: int, seed: Any) -> list[Fold]:
        count, repeats = fit_folds(count, repeats, strata.n_rows)
        return [
            Fold(outside, inside, repeat)
            for repeat in range(repeats)
            for outside, inside in self.table.deal(strata, count, seed, repeat)
        ]
