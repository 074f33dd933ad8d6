"""The course of a fit.

1. Check the settings, and find out what the rows amount to: a tally, copies, or plain rows.
2. Make the folds, and grow a tree on all rows and on each fold.
3. Prune. Cross-validation chooses the size, the search and the shrinkage from the folds; other
   pruners are run on each fold too.
4. Score the folds' pruned trees on the rows that were held out of them.
5. Count the training rows at each node, where the grower's figures are not the facts.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from hornbeam.arrays import Floats
from hornbeam.criteria import CRITERIA
from hornbeam.data.costs import class_factors, find_event
from hornbeam.data.dataset import Dataset
from hornbeam.errors import InputError
from hornbeam.first_split import FirstSplit
from hornbeam.grow.algorithms import ALGORITHMS, pruner_of
from hornbeam.grow.checks import resolve
from hornbeam.metrics.held_out import Trial, effective_share, out_of_fold, summarise
from hornbeam.metrics.losses import Loss
from hornbeam.model.cutoff import read_cutoff, with_cutoff
from hornbeam.model.model import Model, rarer_class
from hornbeam.model.settings import record_settings
from hornbeam.model.sizes import SizeTable
from hornbeam.prune import cost_complexity
from hornbeam.prune.reduced_error import pruned_on
from hornbeam.prune.shrinkage import shrunk
from hornbeam.prune.sizes import check_validation, sizes_of
from hornbeam.prune.whole_thresholds import with_whole_thresholds
from hornbeam.resampling.folds import Fold, Folds, listed_folds, lists_folds
from hornbeam.resampling.order import is_worse, new_stretch
from hornbeam.resampling.repeats import Evidence, Repeats, is_tally, untallied, weigh_evidence
from hornbeam.resampling.selection import Selector, ranking_loss
from hornbeam.row_source import Learner, Progress, RowArray, RowsInMemory, RowSource
from hornbeam.settings import Settings
from hornbeam.tree.nodes import Tree

if TYPE_CHECKING:
    from hornbeam.search.searcher import Searcher

BY_VALIDATION = "the validation rows"
_OTHER_PRUNERS = {
    None: "does not prune",
    "ccp_alpha": "has its level fixed by ccp_alpha",
    "pessimistic": "uses pessimistic pruning",
}
_REGRESSION_LEAF_ROWS = 5
# A small table gets smaller leaves, so that it can still have this many.
_ROOM_FOR_LEAVES = 20

# The model without its score, the trials for that, and the tree on the earlier rows.
_Outcome = tuple[Model, list[Trial], Tree | None]


def train(
    data: Dataset,
    settings: Settings,
    validation: Dataset | None = None,
    *,
    groups: Any = None,
    score: bool = False,
    progress: Progress = None,
) -> Model:
    """Fits a model in memory. `groups` are `data.groups` as the user gave them, for a splitter."""
    resolved, _ = resolve(settings, data)
    folds = None
    if lists_folds(resolved.cv):
        if data.time is not None:
            raise InputError("time makes the folds, so cv can only be their number.")
        folds = listed_folds(data, resolved.cv, data.groups if groups is None else groups)
    source = RowsInMemory(data, resolved.n_jobs)
    model = fit(source, settings, resolved, validation, folds, score=score, progress=progress)
    return model if data.conventions is None else replace(model, conventions=data.conventions)


def fit(
    source: RowSource,
    settings: Settings,
    resolved: Settings,
    validation: Dataset | None = None,
    folds: list[Fold] | None = None,
    *,
    score: bool = False,
    progress: Progress = None,
) -> Model:
    """With `score`, `cv`, groups or times, the model is cross-validated whatever its pruner."""
    pruner = pruner_of(resolved)
    has_units = source.has_groups or source.has_time
    _check_held_out_rows(source, pruner, validation, has_units or resolved.cv is not None)
    cutoff = read_cutoff(settings.cutoff, source.schema, settings.event)
    score = score or (cutoff is not None and cutoff.goal != "cutoff")
    score = validation is None and (score or has_units or resolved.cv is not None or pruner == "cv")
    is_free = folds is None and validation is None and not has_units

    evidence, counted = Evidence(Repeats.NONE, source.n_rows), source
    if score or pruner not in (None, "ccp_alpha"):
        deals = is_free and (score or pruner == "reduced_error")
        evidence = weigh_evidence(source, deals or pruner == "cv")
        if is_free and is_tally(source) and weigh_evidence(source).repeats is Repeats.NATURAL:
            rows, is_exact = untallied(source)
            evidence, counted = Evidence(Repeats.NATURAL, rows.n_rows), rows if is_exact else source
            if pruner in (None, "ccp_alpha"):  # The tree stays the one that scikit-learn grows.
                plain = replace(settings, cutoff=None)
                scored = fit(rows, plain, resolved, score=True)
                model = fit(source, plain, replace(resolved, cv=None), progress=progress)
                model = replace(model, score=scored.score, out_of_fold=scored.out_of_fold)
                return with_cutoff(model, settings.cutoff)
            source = rows

    factors = None
    if settings.class_weight is not None:
        factors = class_factors(settings.class_weight, source.schema, *source.class_totals())
    tuned = (
        _tuned_defaults(settings, source.schema.is_regression, evidence) if pruner == "cv" else {}
    )
    tuned["rows_per_unit"] = evidence.many_copies
    record = record_settings(settings, resolved, factors) | tuned
    resolved = resolved.replace(**tuned)
    loss = Loss(str(resolved.criterion), resolved.cost_matrix, factors)
    if pruner == "cv":
        loss = ranking_loss(loss, source)
    learner = _learner(source, resolved, loss, progress, pruner in ("cv", "ccp_alpha"))
    event = find_event(settings.event, source.schema)
    if event is None and factors is not None and len(factors) == 2:
        event = rarer_class(source.class_totals()[1])

    new_model = partial(Model, source.schema, settings=record, class_factors=factors, event=event)
    if pruner is None and not score and settings.shrinkage in ("auto", 0):
        model, rows_used = new_model(learner.grow()), None
    else:
        course = _Course(source, resolved, pruner, loss, learner, evidence, validation, progress)
        if folds is None:
            folds = course.folds.for_cv(resolved.cv, evidence.n_units) if score else []
        later = new_stretch(source) if is_free and folds else None
        model = course.run(folds, later, new_model)
        rows_used = course.grown_on if counted is source else None
    if factors is not None or counted is not source or not _grower_counts_truly(resolved):
        model = _with_trees(model, partial(_recounted, source=counted, rows=rows_used, loss=loss))
    if pruner not in (None, "ccp_alpha"):
        model = _with_trees(model, partial(with_whole_thresholds, schema=source.schema))
    return with_cutoff(_with_proof(model, learner), settings.cutoff)


def pruning_path(data: Dataset, settings: Settings) -> tuple[Floats, Floats]:
    """The alphas at which the grown tree loses a branch, and its total risk after each."""
    resolved, weighted = resolve(settings, data)
    tree = RowsInMemory(weighted).learner(resolved, Loss(), None, False).grow()
    risks = cost_complexity.node_risks(tree, resolved.cost_matrix)
    return cost_complexity.pruning_path(tree, risks)


@dataclass
class _Course:
    """Steps 2 to 4."""

    source: RowSource
    settings: Settings
    pruner: str | None
    loss: Loss
    learner: Learner
    evidence: Evidence
    validation: Dataset | None
    progress: Progress

    def __post_init__(self) -> None:
        by_content = self.evidence.repeats is Repeats.COPIES
        self.folds = Folds(self.source, self.settings.random_state, by_content)
        self.held = self.source
        self.grown_on: RowArray = None  # the rows of the model's own tree
        if self.validation is not None:
            check_validation(self.validation, self.loss.class_factors)
            self.held = RowsInMemory(self.validation, self.settings.n_jobs)

    def run(self, folds: list[Fold], later: Fold | None, model: Callable[..., Model]) -> Model:
        """`model` makes one from a tree and its other fields."""
        steps = self._select if self.pruner == "cv" else self._grow_and_prune
        fitted, trials, later_tree = steps(folds, later, model)
        worth = effective_share(self.held.sample.weight) / self.evidence.rows_per_unit
        score = summarise(trials, self.loss, self._method(len(folds)), worth)
        if score and later and later_tree:
            trial = self._trial(later_tree, later)
            stretch = summarise([trial], self.loss, "the last 30% of the rows", worth)
            if stretch and is_worse(stretch, score):
                score = replace(score, new_stretch=stretch)
        if fitted.event is None or not trials:
            return replace(fitted, score=score)
        return replace(fitted, score=score, out_of_fold=out_of_fold(trials, fitted.event))

    def _select(
        self, folds: list[Fold], later: Fold | None, model: Callable[..., Model]
    ) -> _Outcome:
        """Cost-complexity pruning, at a level that held-out rows choose."""
        every = [*folds, later] if later else folds
        trees = self.learner.grow_each([None, *(fold.grown_on for fold in every)])
        rows_per_unit, progress = self.evidence.rows_per_unit, self.progress
        selector = Selector(
            self.source, self.held, self.settings, self.loss, rows_per_unit, progress
        )
        chosen, is_searched, later_tree, other = selector.select(trees, folds, later)
        strength = float(f"{chosen.strength / rows_per_unit:.12g}")
        fields = {"shrinkage": strength, "is_searched": is_searched, "other_size": other}
        fitted = model(chosen.tree, sizes=chosen.sizes, **fields)
        return fitted, chosen.trials, later_tree

    def _grow_and_prune(
        self, folds: list[Fold], later: Fold | None, model: Callable[..., Model]
    ) -> _Outcome:
        """Any pruner but "cv". The folds score the whole procedure."""
        every = [*folds, later] if later else folds
        parts = [Fold(None, None), *(Fold(fold.grown_on, None) for fold in every)]
        if self.pruner == "reduced_error" and self.validation is None:
            parts = [self.folds.holdout(part.grown_on) for part in parts]
            if self.settings.cv is not None:  # The last, so that folds in time prune on the latest.
                parts[0] = folds[-1]
        self.grown_on = parts[0].grown_on
        trees = self.learner.grow_each([part.grown_on for part in parts])
        grown = next(trees)
        strength = 0.0 if isinstance(self.settings.shrinkage, str) else self.settings.shrinkage
        in_rows = strength * self.evidence.rows_per_unit
        shrink = partial(shrunk, strength=in_rows, costs=self.loss.costs)
        trials = [
            self._trial(shrink(self._prune(next(trees), part)), fold)
            for fold, part in zip(folds, parts[1:], strict=False)
        ]
        later_tree = shrink(self._prune(next(trees), parts[-1])) if later else None
        if self.pruner == "ccp_alpha":
            sizes = replace(sizes_of(grown, self.loss.costs), largest=shrink(grown))
            tree = self._with_first_split(self._at_fixed_alpha(sizes), sizes.largest)
            fitted = model(tree, sizes=sizes, shrinkage=strength)
        else:
            fitted = model(shrink(self._prune(grown, parts[0])), shrinkage=strength)
        return fitted, trials, later_tree

    def _prune(self, tree: Tree, part: Fold) -> Tree:
        return self._with_first_split(self._pruned_freely(tree, part), tree)

    def _with_first_split(self, pruned: Tree, grown: Tree) -> Tree:
        is_lost = self.settings.first_split is not None and pruned.n_nodes == 1
        return grown.pruned(grown.depth > 0) if is_lost else pruned

    def _pruned_freely(self, tree: Tree, part: Fold) -> Tree:
        settings = self.settings
        if self.pruner == "ccp_alpha":
            return self._at_fixed_alpha(sizes_of(tree, self.loss.costs))
        if self.pruner == "pessimistic":
            return self.source.prune_pessimistic(
                tree,
                part.grown_on,
                self.loss,
                branch_per_category=ALGORITHMS[settings.algorithm].branch_per_category,
                # A raised branch takes new rows, which could break the constraints, and a
                # raised root would not be the user's.
                may_raise=settings.monotonic_cst is None and settings.first_split is None,
            )
        has_rows = self.validation is not None or part.tested_on is not None
        if self.pruner == "reduced_error" and has_rows:
            return pruned_on(tree, self.held.statistics(tree, part.tested_on, self.loss), self.loss)
        return tree

    def _at_fixed_alpha(self, sizes: SizeTable) -> Tree:
        # As in scikit-learn, 0 keeps even the splits that gain nothing.
        return sizes.at_alpha(self.settings.ccp_alpha) if self.settings.ccp_alpha else sizes.largest

    def _trial(self, tree: Tree, fold: Fold) -> Trial:
        return Trial(tree, self.source.statistics(tree, fold.tested_on, self.loss))

    def _method(self, n_folds: int) -> str:
        if self.validation is not None:
            return BY_VALIDATION
        if self.source.has_time:
            return "later rows" + f", in {n_folds} steps" * (n_folds > 1)
        if n_folds == 1:
            return "held-out rows"
        by_group = self.source.has_groups and not lists_folds(self.settings.cv)
        return f"{n_folds}-fold cross-validation" + " on whole groups" * by_group


def _learner(
    source: RowSource, settings: Settings, loss: Loss, progress: Progress, by_risk: bool
) -> Learner:
    learner = partial(source.learner, loss=loss, progress=progress, by_risk=by_risk)
    if settings.first_split is None:
        return learner(settings)
    return FirstSplit(source, settings, loss, learner)


def _check_held_out_rows(
    source: RowSource, pruner: str | None, validation: Dataset | None, has_folds: bool
) -> None:
    if source.has_groups and source.has_time:
        raise InputError("groups and time each make the folds, so give only one of them.")
    if validation is not None and pruner not in ("cv", "reduced_error"):
        raise InputError(
            "Validation rows (X_val and y_val) are for prune='cv' or prune='reduced_error', "
            f"but this fit {_OTHER_PRUNERS[pruner]}."
        )
    if validation is not None and has_folds:
        raise InputError("Validation rows (X_val and y_val) take the place of cv, groups and time.")


def _tuned_defaults(given: Settings, is_regression: bool, evidence: Evidence) -> dict[str, Any]:
    """What unset settings mean when cross-validation picks the size of a greedy CART tree.

    Other fits keep scikit-learn's defaults.
    """
    if given.algorithm != "cart" or given.search in ("lookahead", "optimal"):
        return {}
    if is_regression and given.min_samples_leaf is None:
        units = max(1, min(_REGRESSION_LEAF_ROWS, int(evidence.n_units) // _ROOM_FOR_LEAVES))
        return {"min_samples_leaf": round(units * evidence.rows_per_unit)}
    # A least decrease in impurity is meant in the unit of the usual criterion.
    if not is_regression and given.criterion is None and not given.min_impurity_decrease:
        return {"criterion": "entropy"}
    return {}


def _grower_counts_truly(settings: Settings) -> bool:
    """In regression it takes a node's value and impurity for the mean and variance."""
    is_plain = settings.criterion == "squared_error" and settings.monotonic_cst is None
    return is_plain or not CRITERIA[str(settings.criterion)].is_regression


def _recounted(tree: Tree, source: RowSource, rows: RowArray, loss: Loss) -> Tree:
    statistics = source.statistics(tree, rows, Loss(class_factors=loss.class_factors))
    return replace(tree, statistics=replace(statistics, steering_weight=tree.weight, errors=()))


def _with_trees(model: Model, change: Callable[[Tree], Tree]) -> Model:
    sizes = model.sizes and replace(model.sizes, largest=change(model.sizes.largest))
    return replace(model, tree=change(model.tree), sizes=sizes)


def _with_proof(model: Model, learner: Learner) -> Model:
    """Adds what an optimal search proved, and that its folds were not proved."""
    if model.settings["search"] != "optimal":
        return model
    proved, score = cast("Searcher", learner).proved, model.score
    if score is not None and score.method != BY_VALIDATION:
        score = replace(score, method=f"{score.method} (of the lookahead search)")
    if proved is None:
        return replace(model, score=score, proved_optimal=False)
    is_whole = proved.has_all_rows and model.tree.n_leaves == proved.n_leaves
    return replace(model, score=score, proved_optimal=is_whole, proved_leaves=proved.n_leaves)
