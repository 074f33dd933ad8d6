"""Puts a table's cells into the few bins that the default search cuts between.

A number's bins end at some of its quantiles, and at the thresholds that the greedy tree found to
matter. A category has a bin to itself or, if it is a rare one among many, shares one.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._numba import kernel
from hornbeam._vectors import above, count_bits, load
from hornbeam.arrays import Cells, Flags, Floats, Ints
from hornbeam.data.dataset import Dataset
from hornbeam.search.completion import MOST_BINS
from hornbeam.splitter.layout import Bytes
from hornbeam.tree.schema import Kind
from hornbeam.tree.strides import FlatCells, cell_at, flat_cells

# One bin lies above the last edge, and one is for missing cells. A small table needs fewer.
_MOST_EDGES, _LEAST_EDGES, _ROWS_PER_EDGE = MOST_BINS - 2, 16, 20
# A column of more categories could memorise the rows.
_SEVERAL_CATEGORIES = 12
_ROWS_FOR_A_BIN = 5
_AT_ONCE = 16
_ROOM_FOR_EDGES = MOST_BINS + _AT_ONCE


class Binned(NamedTuple):
    bins: NDArray[np.uint8]  # rows x columns
    starts: Ints  # the bins of all columns before each
    is_category: Flags


class Binner:
    """Finds the quantiles once, without the target, for all the folds of a sample."""

    def __init__(self, sample: Dataset) -> None:
        self._columns = sample.schema.columns
        self._most_edges = min(max(sample.n_rows // _ROWS_PER_EDGE, _LEAST_EDGES), _MOST_EDGES)
        self._edges: dict[int, Floats] = {}
        self.n_values = np.array([float(len(column.categories)) for column in self._columns])
        for at, column in enumerate(self._columns):
            if column.kind is Kind.CATEGORY or column.is_identifier:
                continue
            cells = sample.cells[:, at]
            values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
            edges, self.n_values[at] = values[:-1], len(values)
            if len(edges) > self._most_edges:
                # Half by rows and half by values, so that one common value leaves bins for others.
                ranks = counts.cumsum() / counts.sum() + np.arange(1, len(values) + 1) / len(values)
                steps = np.linspace(0, 2, self._most_edges // 2 + 2)[1:-1]
                edges = values[ranks.searchsorted(steps)]
            self._edges[at] = edges.astype(np.float64)

    def binned(self, data: Dataset, columns: Ints, thresholds: Floats) -> Binned:
        """`columns` and `thresholds` are the greedy tree's splits, strongest first."""
        greedy = defaultdict(list)
        for at, threshold in dict.fromkeys(zip(columns.tolist(), thresholds.tolist(), strict=True)):
            greedy[at].append(threshold)
        bins, n_bins = np.zeros(data.cells.shape, np.uint8), np.full(len(self._columns), 2)
        flat = flat_cells(data.cells)
        for at, column in enumerate(self._columns):
            cells = data.cells[:, at]
            if (edges := self._edges.get(at)) is not None:
                if len(edges) < self.n_values[at] - 1:
                    edges = np.union1d(edges, greedy[at][: self._most_edges - len(edges)])
                edges = np.append(edges[edges < np.inf], np.inf)
                padded = np.full(_ROOM_FOR_EDGES, np.nan)
                padded[: len(edges)], n_bins[at] = edges, len(edges) + 1
                _count_below(flat, at, padded, len(edges), bins)
            elif column.is_identifier:
                continue
            elif len(column.categories) <= _SEVERAL_CATEGORIES:
                bins[:, at] = np.fmin(cells, len(column.categories))
                n_bins[at] = len(column.categories) + 1
            elif at in greedy:  # Else the greedy tree found it not worth a split.
                bins[:, at] = _commonest(cells)
                n_bins[at] = bins[:, at].max() + 1
        is_category = np.array([column.kind is Kind.CATEGORY for column in self._columns])
        return Binned(bins, np.append(0, n_bins.cumsum()).astype(np.int32), is_category)


@kernel
def _count_below(cells: FlatCells, column: int, edges: Floats, n_edges: int, bins: Bytes) -> None:
    """The edges are followed by NaN. Missing cells lie above them all."""
    for row in range(len(bins)):
        cell, count = cell_at(cells, row, column), 0
        for first in range(0, n_edges, _AT_ONCE):
            count += count_bits(above(cell, load(edges, first, _AT_ONCE)))
        bins[row, column] = count if cell == cell else n_edges


def _commonest(codes: Cells) -> NDArray[np.uint8]:
    """Bin 0 holds the rare categories."""
    places = np.nan_to_num(codes, nan=-1).astype(np.intp) + 1
    counts = np.bincount(places)
    common = np.argsort(-counts, kind="stable")[:_MOST_EDGES]
    common = common[counts[common] >= _ROWS_FOR_A_BIN]
    bin_of = np.zeros(len(counts), np.uint8)
    bin_of[common] = np.arange(1, len(common) + 1)
    return bin_of[places]
