"""From an encoded table to a model: grow, cross-validate, prune."""

from hornbeam.train.fitting import pruning_path, train
from hornbeam.train.resizing import prune_against, resize, size_table

__all__ = ["prune_against", "pruning_path", "resize", "size_table", "train"]
