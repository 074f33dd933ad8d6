"""The learner's settings, as the user gave them. docs/python.md describes each."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Settings:
    algorithm: str = "cart"
    criterion: str | None = None
    max_depth: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float | None = None
    min_weight_fraction_leaf: float = 0.0
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    max_features: int | float | str | None = None
    ccp_alpha: float | None = None
    class_weight: Any = None
    monotonic_cst: Any = None
    categorical_features: Any = None
    random_state: Any = None
    n_jobs: int | None = None
    prune: str | None = "auto"
    cv: Any = None
    cost_matrix: Any = None
    search: str = "auto"
    time_limit: float | None = None
    event: Any = None
    cutoff: float | str | None = None
    first_split: str | None = None
    size: str = "small"
    shrinkage: float | str = "auto"
    # Not the user's: the fit finds how many rows each distinct one has become through copying.
    rows_per_unit: float = 1.0

    def replace(self, **changes: Any) -> "Settings":
        """As `dataclasses.replace`, which would take a hundredth of a small fit each time."""
        other = object.__new__(Settings)
        vars(other).update(vars(self), **changes)
        return other
