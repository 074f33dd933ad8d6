"""The one seam between training and whatever finds a tree for some rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol, cast

from hornbeam.data.dataset import Dataset
from hornbeam.grow.grower import Grower
from hornbeam.grow.settings import Settings
from hornbeam.kernels.compiling import Flags
from hornbeam.model.model import Model
from hornbeam.tree.nodes import Tree

if TYPE_CHECKING:
    from hornbeam.grow.search.searcher import Searcher

BY_VALIDATION = "the validation rows"

Progress = Callable[[str, float], None] | None


class Learner(Protocol):
    """Gives the unpruned tree for the rows in a mask, or for all rows. A fit makes one call."""

    def grow(self, rows: Flags | None = None) -> Tree: ...

    def grow_each(self, masks: Sequence[Flags | None]) -> Iterator[Tree]: ...


def make_learner(data: Dataset, settings: Settings, progress: Progress = None) -> Learner:
    """Takes resolved settings."""
    guard_levels = settings.prune is not None
    if settings.search == "greedy":
        return Grower(data, settings, guard_levels=guard_levels, progress=progress)
    from hornbeam.grow.search.searcher import Searcher

    return Searcher(data, settings, guard_levels=guard_levels, progress=progress)


def with_proof(model: Model, learner: Learner) -> Model:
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
