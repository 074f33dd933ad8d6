"""Keeps columns with many categories from winning splits by memorising the rows.

Even at random, a column gains more the more categories it has, and an identifier gains all there
is. With g categories among a node's n rows, chance gives about (g - 1) / (n - 1) of what an
identifier would gain. A multiple of that is taken off the column's gain, and a column that is left
with none cannot split the node.
"""

from hornbeam.tree.schema import Column

# Up to these counts of categories, a subset, or any kind of split, is judged as the books say.
_FEW_CATEGORIES = 4
_SEVERAL_CATEGORIES = 12
_ROWS_TO_TELL_AN_IDENTIFIER = 6


def chance_multiple(column: Column, n_rows: int, branch_per_category: bool) -> float:
    n_categories = len(column.categories)
    if n_categories > _SEVERAL_CATEGORIES:
        return 1.25  # At 1, luck alone would leave some gain in half of the nodes.
    if branch_per_category:
        return float(n_categories >= n_rows >= _ROWS_TO_TELL_AN_IDENTIFIER)
    return float(n_categories > _FEW_CATEGORIES)
