"""Keeps columns with many categories from winning splits by memorising the rows.

Even at random, a column gains more the more categories it has, and an identifier gains all there
is. Such a column's gain is lowered by a multiple of what random groups would gain on average.
"""

from hornbeam.tree.schema import Column

_FEW_CATEGORIES = 12


def chance_multiple(column: Column, n_rows: int) -> float:
    return 1.0 if len(column.categories) > _FEW_CATEGORIES else 0.0
