"""CART and ID3 as courses set them, as views over the one engine. See docs/textbook.md."""

from hornbeam.textbook.cart import grow_tree
from hornbeam.textbook.id3 import DecisionTree, Information_Gain, TreeNode, reduced_error_pruning
from hornbeam.textbook.survey import make_survey, tree_stats

__all__ = [
    "DecisionTree",
    "Information_Gain",
    "TreeNode",
    "grow_tree",
    "make_survey",
    "reduced_error_pruning",
    "tree_stats",
]
