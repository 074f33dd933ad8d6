"""The one seam between training and whatever finds a tree for some rows."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from hornbeam.data.dataset import Dataset
from hornbeam.grow.grower import Grower
from hornbeam.grow.settings import Settings
from hornbeam.kernels.compiling import Flags
from hornbeam.tree.nodes import Tree

Progress = Callable[[str, float], None] | None


class Learner(Protocol):
    """Gives the unpruned tree for the rows in a mask, or for all rows. A fit makes one call."""

    def grow(self, rows: Flags | None = None) -> Tree: ...

    def grow_each(self, masks: Sequence[Flags | None]) -> Iterator[Tree]: ...


def make_learner(data: Dataset, settings: Settings, progress: Progress = None) -> Learner:
    """Takes resolved settings."""
    return Grower(data, settings, guard_levels=settings.prune is not None, progress=progress)
