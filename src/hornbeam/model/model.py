"""Everything that a fit leaves behind. It holds no training rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from hornbeam.data.habits import FileHabits
from hornbeam.model.sizes import SizeTable
from hornbeam.tree.nodes import Tree
from hornbeam.tree.schema import Schema


@dataclass(frozen=True)
class Score:
    """How the model did on rows that it was not grown on, beside always guessing the same."""

    metric: str  # "accuracy" or "r2"
    value: float
    std_error: float
    baseline: float
    method: str  # such as "10-fold cross-validation"


@dataclass(frozen=True, eq=False)
class Model:
    schema: Schema
    tree: Tree
    # The fields of `Settings` as plain JSON values.
    settings: Mapping[str, Any] = field(default_factory=dict)
    # None where the fit did not need it; `hornbeam.train.size_table` then works it out.
    sizes: SizeTable | None = None
    score: Score | None = None
    # None unless the search was "optimal". A tree that was pruned after its proof is not optimal.
    proved_optimal: bool | None = None
    # The leaves of the tree that was proved optimal, before any pruning.
    proved_leaves: int | None = None
    # None unless the command line fitted the model.
    habits: FileHabits | None = None
