"""Model selection for prune="cv": the size, the shrinkage, and the greedy tree or a searched one.

The greedy trees of the folds choose a price for a leaf. The search then runs at that price, on all
rows and on each fold, and its trees go through the same choice. They are kept unless the folds show
them to be worse.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from hornbeam.data.costs import steered
from hornbeam.data.dataset import Dataset
from hornbeam.metrics.held_out import effective_share
from hornbeam.metrics.losses import Loss
from hornbeam.model.sizes import OtherSize, SizeTable
from hornbeam.prune.cost_complexity import TOLERANCE, collapse_levels, nested_trees
from hornbeam.prune.cross_validation import Chooser, Chosen, sizing_risks
from hornbeam.prune.shrinkage import shrunk
from hornbeam.resampling.folds import Fold, halves
from hornbeam.resampling.repeats import row_hashes
from hornbeam.row_source import Progress, RowArray, RowSource
from hornbeam.search.auto import AutoSearch, can_search
from hornbeam.search.skeleton import counted
from hornbeam.settings import Settings
from hornbeam.threads import map_on_threads, thread_count
from hornbeam.tree.nodes import Tree

# As shares of a chosen alpha. The greedy splits that outlast the first lend their thresholds to the
# search. Below the searched splits, greedy ones go on down to the second, of the best size's alpha.
_LENDING, _LARGER_SIZES = 0.4, 0.25
# Of two classes, each with at least this share, Gini impurity gives the more accurate small trees.
# Entropy is better at finding a rare class, and with many.
_COMMON_CLASS = 0.15
_LEAVES_ALWAYS_KEPT, _ROWS_PER_KEPT_LEAF = 10_000, 12
# The search of a smaller sample spends its time in Python, which threads do not share.
_CELLS_TO_SHARE = 150_000


def ranking_loss(loss: Loss, source: RowSource) -> Loss:
    """The loss by which a size is chosen."""
    if len(source.schema.target.classes or ()) != 2:
        return loss.ranking()
    sample = steered(source.sample, loss.class_factors)
    weights = np.bincount(sample.target, sample.weight, 2)
    is_common = weights.min() >= _COMMON_CLASS * weights.sum()
    return loss.ranking()._replace(risk_impurity="gini" if is_common else "entropy")


class Selected(NamedTuple):
    chosen: Chosen
    is_searched: bool
    later: Tree | None  # the same procedure's tree on the earlier rows
    other: OtherSize | None  # unless it is the same tree


class _Family(NamedTuple):
    """Trees that were grown in one way, and how they did."""

    chooser: Chooser
    trees: list[Tree]  # on all rows, on each fold, and perhaps on the earlier rows


@dataclass(frozen=True)
class Selector:
    source: RowSource
    held: RowSource  # the same, or validation rows
    settings: Settings
    loss: Loss
    rows_per_unit: float
    progress: Progress

    def select(self, trees: Iterator[Tree], folds: list[Fold], later: Fold | None) -> Selected:
        """`trees` are the grown ones: on all rows, on each fold, and on `later`."""
        size, greedy = self.settings.size, self._judged(map(self._trimmed, trees), folds)
        searched = self._searched(greedy, folds, later)
        chooser, (*_, last) = kept = _better(greedy, searched, size)
        chosen, earlier = chooser.chosen(size), None
        if later:
            pruned = chooser.pruned(last, chooser.alpha(size))
            earlier = shrunk(pruned, chosen.strength, self.loss.costs)
        name, other = "best" if size == "small" else "small", None
        if chosen.trials:
            other = _better(greedy, searched, name).chooser.summary(name)
        if other and other.leaves == chosen.tree.n_leaves:
            other = None
        return Selected(chosen, kept is searched, earlier, other)

    def _trimmed(self, tree: Tree) -> Tree:
        """A huge tree's weakest splits would take more memory than the table."""
        most = max(_LEAVES_ALWAYS_KEPT, int(tree.n_rows[0]) // _ROWS_PER_KEPT_LEAF)
        if tree.n_leaves <= most:
            return tree
        levels = collapse_levels(tree, sizing_risks(tree, self.loss))
        weakest_kept = np.sort(levels)[-most] * (1 - TOLERANCE)
        return tree.pruned(levels < weakest_kept)

    def _judged(self, trees: Iterator[Tree], folds: list[Fold]) -> _Family:
        grown, held, loss = next(trees), self.held, self.loss
        share = effective_share(steered(held.sample, loss.class_factors).weight)
        keeps_root = self.settings.first_split is not None
        chooser = Chooser(
            grown, loss, self.settings.shrinkage, self.rows_per_unit, share, keeps_root
        )
        kept = [grown]
        for fold in folds or [Fold(None, None)] * (held is not self.source):
            tree = next(trees) if folds else grown
            # A lone set of rows is halved, so that each half is scored at the other's size.
            for rows in [fold.tested_on] if len(folds) > 1 else halves(held, fold.tested_on):
                tree = chooser.add(tree, held.statistics(tree, rows, loss))
            kept += [tree] * bool(folds)
        return _Family(chooser, [*kept, *trees])

    def _searched(self, greedy: _Family, folds: list[Fold], later: Fold | None) -> _Family | None:
        """None where the search cannot honour the settings, costs too much, or finds nothing."""
        chooser, settings, source = greedy.chooser, self.settings, self.source
        if not (can_search(settings, source.schema) and chooser.has_held_out_rows):
            return None
        alpha = chooser.alpha("small", is_shrunk=False)
        last_alpha = min(alpha, _LARGER_SIZES * chooser.alpha("best"))
        pruned = chooser.pruned(greedy.trees[0], alpha)
        if pruned.n_leaves == 1:
            return None
        guides = greedy.trees
        masks = [None, *(fold.grown_on for fold in [*folds, later] if fold)]
        sample = self._sample(None)
        search = AutoSearch(
            sample, settings, self.loss, pruned, guides, self.settings.rows_per_unit
        )
        if not search.is_worthwhile:
            return None

        n_threads = thread_count(settings.n_jobs) if sample.cells.size >= _CELLS_TO_SHARE else 1

        def searched(job: tuple[int, Dataset], _thread: int) -> Tree:
            at, data = job
            guide = chooser.pruned(guides[at], _LENDING * alpha)
            price, last = (chooser.price(guide, own) for own in (alpha, last_alpha))
            return search.skeleton(data, guide, price, last, is_final=not at)

        def trees() -> Iterator[Tree]:
            for first in range(0, len(masks), n_threads):
                if self.progress:
                    self.progress("Searching", first / len(masks))
                places = range(first, min(first + n_threads, len(masks)))
                jobs = [(at, self._sample(masks[at]) if at else sample) for at in places]
                for at, skeleton in enumerate(map_on_threads(searched, jobs, n_threads), first):
                    statistics = source.statistics(skeleton, masks[at], self.loss)
                    tree = search.allowed(counted(skeleton, statistics, self.loss))
                    yield self._within_limits(tree)

        grown = next(each := trees())
        found, given = (_least_cost(tree, self.loss, alpha) for tree in (grown, pruned))
        if found >= given * (1 - TOLERANCE):
            return None
        return self._judged(chain([grown], each), folds)

    def _within_limits(self, tree: Tree) -> Tree:
        most = self.settings.max_leaf_nodes
        return tree if most is None else _sizes(tree, self.loss).at_leaves(most)

    def _sample(self, rows: RowArray) -> Dataset:
        """With class weights, without rows of no weight, and with copies made one heavier row."""
        data = steered(self.source.sample_of(rows), self.loss.class_factors)
        if data.weight is not None:
            data = data.take(np.flatnonzero(data.weight))
        if self.settings.rows_per_unit == 1:
            return data
        hashes = row_hashes(data)[1]
        order = hashes.argsort()
        starts = np.flatnonzero(np.append(True, np.diff(hashes[order])))
        firsts = np.empty(data.n_rows, np.intp)
        firsts[order] = np.minimum.reduceat(order, starts).repeat(
            np.diff(starts, append=len(order))
        )
        weight = np.bincount(firsts, data.weight).astype(np.float64)
        return replace(data.take(np.flatnonzero(weight)), weight=weight[weight > 0])


def _better(greedy: _Family, searched: _Family | None, size: str) -> _Family:
    """Search helps far more often than it hurts, so a difference within the noise goes its way."""
    if searched is None:
        return greedy
    cost, std_error = greedy.chooser.held_out_cost(size)
    return searched if searched.chooser.held_out_cost(size)[0] <= cost + std_error else greedy


def _sizes(tree: Tree, loss: Loss) -> SizeTable:
    return SizeTable(tree, *nested_trees(tree, sizing_risks(tree, loss)))


def _least_cost(tree: Tree, loss: Loss, alpha: float) -> float:
    pruned = _sizes(tree, loss).at_alpha(alpha)
    return float((sizing_risks(pruned, loss) + alpha)[pruned.is_leaf].sum())
