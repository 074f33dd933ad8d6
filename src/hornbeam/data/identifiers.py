"""Tells which columns name the rows rather than describe them.

An identifier has a value of its own for nearly every row, where copies of a row count once. That
is enough for text. Measurements may all differ too, so whole numbers must also be named as
identifiers are, or run 1, 2, 3, ... in the first column (or in the last, if it has no name).
Fractions, dates and ordered categories never are.

Large tables are judged on the rows that hold a sample of the column's values. The sample depends
on the values alone, so partitions draw the same one as the whole table.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.arrays import Cells
from hornbeam.hashing import mix, position_hashes
from hornbeam.tree.schema import Column, Kind

# With fewer values than this, they may all differ by chance.
_FEWEST_VALUES = 20
# Rows to a value, on average, in a table that was joined, bootstrapped or oversampled.
_MOST_COPIES = 8
_SAMPLE_ROWS = 2048
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|idx|key|uid)|id[\W_].*|index|no\.?|nr\.?|#|row|unnamed: 0|level_0"
    r"|(row|record|case|serial|customer|account|order|invoice|patient)[\W_]?(no\.?|nr|num|number)"
    r"|rowid|rownames|__index_level_0__)|.*[a-z]I[dD]"
)
_MADE_UP_NAME = re.compile(r"(x|column)?\d+")
_QUANTITY_NAME = re.compile(
    r"[tx]|(?i:(.*[\W_])?(age|day|week|month|year|hour|minute|second|time|step|rank|dose)s?)"
)

# A row for each sampled row of the table: hashes of its value, and of its other cells.
Sample = NDArray[np.uint64]


def flag_identifiers(
    columns: Sequence[Column],
    n_rows: int,
    extremes: Callable[[int], tuple[float, float]],
    draw: Callable[[list[int]], Sequence[Sample]],
    unnamed: Collection[str] = (),
) -> tuple[Column, ...]:
    """`extremes` gives a column's range, and `draw` the `sample_values` of some columns.

    A first column that is `unnamed` in a file's header is the index of a data frame.
    """
    fewest = max(_FEWEST_VALUES - 1, n_rows / (2 * _MOST_COPIES))
    spans: dict[int, float] = {}  # For a column that must count the rows, its range; else 0.
    first = next((at for at, column in enumerate(columns) if not column.is_empty), 0)
    ends = (first, len(columns) - 1) if len(columns) > 2 else ()
    for at, column in enumerate(columns if n_rows >= _FEWEST_VALUES else ()):
        is_index = at == first and column.name in unnamed
        if column.kind is Kind.CATEGORY:
            if len(column.categories) >= fewest:
                spans[at] = 0
        elif column.is_whole and (is_index or _has_identifier_name(column.name)):
            low, high = extremes(at)
            if high - low + 1 >= fewest:
                spans[at] = 0
        elif column.is_whole and at in ends and _may_count_rows(column.name, at == first):
            low, high = extremes(at)
            if 0 <= low <= 1 + high / 20 and fewest <= high - low + 1 <= 3 * n_rows:
                spans[at] = high - low + 1
    flagged = list(columns)
    for (at, span), sample in zip(spans.items(), draw(list(spans)) if spans else (), strict=True):
        if _identifies(sample, n_rows, span):
            flagged[at] = replace(columns[at], is_identifier=True)
    return tuple(flagged)


def sample_values(cells: Cells, target: NDArray[Any], at: int, n_rows: int) -> Sample:
    """Of a table of `n_rows`, or of any part of it: the parts' samples add up to the table's."""
    values = cells[:, at].astype(np.float64)
    hashes, chosen = mix((values + 0.0).view(np.uint64)), ~np.isnan(values)
    if n_rows > _SAMPLE_ROWS:
        chosen &= hashes < np.uint64(2**64 * _SAMPLE_ROWS // n_rows)
    rows = np.flatnonzero(chosen)
    others = cells[rows].astype(np.float64, copy=False)
    others[:, at] = target[rows]
    others += 0.0
    bits = np.fmin(others, np.inf, out=others).view(np.uint64)  # Every NaN becomes the same.
    # Each half of a cell's bits gets a random factor, which is enough to tell rows apart.
    halves = np.ascontiguousarray(bits).view(np.uint32)
    return np.column_stack([hashes[rows], mix(halves @ position_hashes(0, halves.shape[1]))])


def why_unusable(column: Column, is_constant: bool = False) -> str | None:
    """Why no tree should split a column, to follow "is"."""
    if column.is_identifier:
        sample = column.categories[:: 1 + len(column.categories) // 100]
        n_words = sum(len(str(text).split()) for text in sample)
        return "free text" if n_words > 4.5 * len(sample) else "an identifier"
    if column.is_empty:
        return "empty"
    return "the same in every row" if is_constant and not column.has_missing else None


@lru_cache(maxsize=4096)
def _has_identifier_name(name: str) -> bool:
    return bool(_IDENTIFIER_NAME.fullmatch(name))


def _may_count_rows(name: str, is_first: bool) -> bool:
    return bool(not _QUANTITY_NAME.fullmatch(name) if is_first else _MADE_UP_NAME.fullmatch(name))


def _identifies(sample: Sample, n_rows: int, span: float) -> bool:
    share = min(1, _SAMPLE_ROWS / n_rows)
    values, others = sample.T
    n_values, n_distinct_rows = _count_distinct(values), _count_distinct(values + others)
    if n_distinct_rows < _FEWEST_VALUES or n_values < 0.95 * n_distinct_rows:
        return False
    if len(sample) < share * n_rows / 2 or len(sample) > _MOST_COPIES * n_values:
        return False
    # Equal rows are copies only if the other columns could have told them apart. Otherwise they
    # are the members of a small category.
    if len(sample) > 2.5 * n_values and _count_distinct(others) < n_values / 2:
        return False
    # Measurements that filled so much of their range would have met about ten times.
    density = n_values / share / span if span else 1
    return density >= 1 / 3 and density * n_values / share >= _FEWEST_VALUES - 2


def _count_distinct(hashes: NDArray[np.uint64]) -> int:
    ordered = np.sort(hashes)
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + bool(len(ordered))
