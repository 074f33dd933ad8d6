"""The arrays for growing one tree, and for each thread that works on it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hornbeam.arrays import Floats, Records
from hornbeam.criteria import Criterion
from hornbeam.grow.depth_first import grow_nodes, pop_node
from hornbeam.grow.exchange import ALONE, Exchange
from hornbeam.splitter import layout
from hornbeam.splitter.best_split import choose_split, score_columns, search_buckets, set_floor
from hornbeam.splitter.layout import (
    BLOCK,
    HALF,
    MOST_BINS,
    Buffers,
    Groups,
    Histograms,
    Parameters,
    Rows,
    Scratch,
    State,
    Sweep,
    Table,
)
from hornbeam.splitter.medians import block_capacity
from hornbeam.splitter.partition import apply_split, partition_columns
from hornbeam.splitter.sorted import CHUNK

_BUFFER_LENGTH, _PADDING = 1 << 13, 16


class Batch(NamedTuple):
    """Some records that the kernels wrote, in the order that they wrote them."""

    nodes: Records
    routes: Records
    competitors: Records


def joined(lists: Sequence[Records]) -> Records:
    """As bytes, since NumPy copies records one field at a time."""
    filled = [records for records in lists if len(records)] or lists[:1]
    if len(filled) == 1:
        return filled[0]
    whole = np.concatenate([each.view(np.uint8) for each in filled])
    return np.ndarray(sum(map(len, filled)), filled[0].dtype, whole)


def merged(output: list[Batch]) -> Batch:
    return Batch._make(map(joined, zip(*output, strict=True)))


@dataclass(frozen=True, slots=True)
class Workspace:
    criterion: Criterion
    table: Table
    rows: Rows
    params: Parameters
    n_sums: int  # the classes, or 1 in regression
    most_groups: int  # in a column of categories; 0 if there is none
    has_directions: bool
    output: list[Batch]
    fill_thresholds: Callable[[Records], None]
    # The root's depth, and the bounds on its value.
    root: tuple[int, float, float] = (0, -math.inf, math.inf)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows.origin), len(self.table.columns)


def root_of(space: Workspace) -> Records:
    return np.array([(0, len(space.rows.origin), *space.root, 0, False, False, 0.0)], layout.OPEN)


def _padded(length: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Zeros for a short array that one thread keeps writing to, in cache lines of their own."""
    return np.zeros(length + 2 * _PADDING, dtype)[_PADDING:-_PADDING]


def make_groups(most_groups: int, n_sums: int) -> Groups:
    return Groups(
        sums=np.empty((most_groups, n_sums)),
        weight=np.empty(most_groups),
        n_rows=np.empty(most_groups, np.int32),
        example=np.empty(most_groups, np.int32),
        key=np.empty(most_groups),
        order=np.empty((2, most_groups), np.int32),
        is_tried_left=np.empty(most_groups, np.bool_),
        is_right=np.empty(most_groups, np.bool_),
        sides=np.empty((5, n_sums)),
    )


def _bin_size(space: Workspace) -> int:
    return BLOCK * (max(space.n_sums, 2) + space.params.is_weighted)


def _make_histograms(space: Workspace) -> Histograms:
    is_exact = not (space.criterion.is_regression or space.params.is_weighted)
    n_levels = (
        len(space.rows.origin).bit_length() + 1 if is_exact and space.table.lanes.binned else 1
    )
    keys = _padded(n_levels, np.int64)
    keys.fill(-1)
    return Histograms(
        keys=keys,
        sums=np.empty((n_levels, space.table.first_bin[-1] * _bin_size(space))),
        labels=_padded(space.n_sums, np.int32),
        place=_padded(space.n_sums, np.int32),
    )


class Worker:
    """One thread's view of a workspace, with its own stack of waiting nodes."""

    def __init__(self, space: Workspace) -> None:
        self.space = space
        params, (n_rows, n_columns), table = space.params, space.shape, space.table
        n_sorted = n_rows if table.lanes.exact < table.lanes.binned else 0
        n_bins = MOST_BINS + 1 if table.lanes.ranked else 0
        self._spare = max(layout.N_COMPETITORS, space.most_groups + 1)
        length = min(2 * n_rows, _BUFFER_LENGTH) + self._spare
        self.state = State(
            summary=_padded(1, layout.SUMMARY),
            totals=_padded(space.n_sums),
            splits=_padded(n_columns, layout.SPLIT),
            gains=np.empty((-(-table.lanes.ranked // HALF), 2 * HALF * n_bins)),
            child_start=_padded(self._spare, np.int32),
            histograms=_make_histograms(space),
        )
        splits = self.state.splits
        splits["gain"], splits["n_branches"] = layout.NO_GAIN, 2
        splits["is_constant"] = table.columns["is_excluded"]
        spilt = np.empty(n_rows)
        self.scratch = Scratch(
            spill=np.empty(n_rows + 8, np.uint32),
            counts=_padded(space.n_sums, np.int32),
            squares=np.zeros((2, CHUNK)),
            marks=np.empty((4, CHUNK), np.int64),
            stretches=np.empty((3, 3 * math.isqrt(n_rows) + 8)),
            cursor=np.empty(max(self._spare, n_columns), np.int32),
            last_run=np.empty(self._spare, np.int32),
            spilt_words=spilt.view(np.int64),
            spilt_values=spilt,
            histogram=np.empty(n_bins * _bin_size(space)),
            running=_padded((HALF + 2) * space.n_sums),
            found=_padded(HALF),
            flags=np.zeros((2, n_bins), np.uint8),
            by_cut=np.empty((3, HALF * n_bins)),
            listed=np.empty(n_sorted, np.int32),
            values=np.empty((2, n_sorted + n_bins)),
            order=np.empty((3, n_sorted + 1), np.int32),
            ranks=np.empty(n_bins, np.int64),
            bins=np.empty(BLOCK * n_bins, np.uint8),
            by_bin=np.empty((2, n_bins), np.int32),
        )
        self.buffers = Buffers(
            stack=np.empty(64 + 2 * self._spare, layout.OPEN),
            nodes=np.empty(length, layout.NODE),
            routes=np.empty(length + 4 * self._spare, layout.ROUTE),
            competitors=np.empty(length, layout.COMPETITOR),
            used=_padded(1, layout.USED),
        )
        self._used = self.buffers.used.view(np.int64)
        self.groups = make_groups(max(space.most_groups, n_bins + 1), space.n_sums)
        self.sweep: Sweep | None = None
        self.blocks: Floats | None = None
        by_median = not space.criterion.is_additive
        if params.is_weighted or space.has_directions or not space.criterion.is_quadratic:
            is_plain = not (params.is_weighted or space.has_directions) and space.n_sums == 2
            if len(table.column_of) == table.lanes.exact or (
                is_plain and len(space.rows.term_table)
            ):
                n_rows = 0  # No scan of entries will use it.
            n_rows = max(n_rows, n_bins)
            self.sweep = Sweep(
                score=np.empty((2, n_rows)),
                weight=np.empty((2, n_rows if params.min_leaf_weight or by_median else 0)),
                level=np.empty((2, n_rows if space.has_directions or by_median else 0)),
                sums=np.empty((2, space.n_sums)),
                counts=np.empty(space.n_sums, np.int64),
            )
        if by_median:
            self.blocks = np.empty((block_capacity(n_rows), 2))

    @property
    def n_waiting(self) -> int:
        return int(self._used[0])

    @property
    def waiting(self) -> Records:
        return self.buffers.stack[: self.n_waiting]

    @property
    def last_record(self) -> Records:
        return self.buffers.nodes[: self._used[1]][-1:]

    def push(self, nodes: Records) -> None:
        """Adds waiting nodes, and leaves room for the children of one."""
        end = self.n_waiting + len(nodes)
        if end + self._spare > len(self.buffers.stack):
            stack = np.resize(self.buffers.stack, 2 * (end + self._spare))
            self.buffers = self.buffers._replace(stack=stack)
        self.buffers.stack[self.n_waiting : end] = nodes
        self._used[0] = end

    def pop_all(self) -> Records:
        nodes = self.buffers.stack.take(np.arange(self.n_waiting))
        self._used[0] = 0
        return nodes

    def grow(
        self, exchange: Exchange = ALONE, budget: int = 0, most_nodes: int = _BUFFER_LENGTH
    ) -> bool:
        """See `grow_nodes`. The methods after this one are its steps."""
        space = self.space
        self._make_room()
        return grow_nodes(
            space.criterion, space.table, space.rows, space.params, self.state,
            self.scratch, self.groups, self.sweep, self.blocks, self.buffers,
            exchange, budget, most_nodes,
        )  # fmt: skip

    def pop_node(self) -> bool:
        space = self.space
        self._make_room()
        return pop_node(
            space.criterion, space.table, space.rows, space.params,
            self.state, self.scratch, self.buffers,
        )  # fmt: skip

    def score_columns(self, state: State, lanes: range, enough: float = math.inf) -> None:
        """`state` may be another worker's, to help with its node."""
        space = self.space
        score_columns(
            space.criterion, lanes.start, lanes.stop, enough, space.table,
            space.rows, space.params, state, self.scratch, self.groups, self.sweep, self.blocks,
        )  # fmt: skip

    def set_floor(self, enough: float = math.inf) -> bool:
        return set_floor(enough, self.space.table, self.space.params, self.state)

    def search_buckets(self, state: State, lanes: range, enough: float = math.inf) -> None:
        space = self.space
        search_buckets(
            space.criterion, lanes.start, lanes.stop, enough,
            space.table, space.rows, space.params, state, self.scratch,
        )  # fmt: skip

    def choose_split(self) -> bool:
        """Returns whether there is a split to apply."""
        is_unsettled = choose_split(self.space.table.columns, self.space.params, self.state)
        column, enough = self.state.summary[["column", "enough"]].item()
        if is_unsettled:
            lane = int(self.space.table.columns["lane"][column])
            self.score_columns(self.state, range(lane, lane + 1), enough)
            if self.set_floor(enough):
                self.search_buckets(self.state, range(lane, lane + 1), enough)
        return bool(column >= 0)

    def apply_split(self) -> bool:
        space = self.space
        return apply_split(
            space.criterion, space.table, space.rows, space.params,
            self.state, self.scratch, self.groups, self.buffers,
        )  # fmt: skip

    def partition_columns(self, state: State, lanes: range) -> None:
        space = self.space
        partition_columns(
            space.criterion, lanes.start, lanes.stop, space.table, space.rows, state, self.scratch
        )

    def flush(self, is_last: bool = True) -> None:
        """Moves this worker's records to the workspace's output."""
        space, buffers, (_, *counts) = self.space, self.buffers, self._used.tolist()
        if not counts[0]:
            return
        batch = Batch._make(own[:count] for own, count in zip(buffers[1:4], counts, strict=True))
        space.fill_thresholds(batch.nodes)
        space.fill_thresholds(batch.competitors)
        # Nodes fill their buffer. A view of the others would hold on to memory that is not in use.
        if not is_last:
            batch = Batch(batch.nodes, batch.routes.copy(), batch.competitors.copy())
            self.buffers = buffers._replace(nodes=np.empty_like(buffers.nodes))
        space.output.append(batch)
        self._used[1:] = 0

    def _make_room(self) -> None:
        """For the records and the children of one more node."""
        n_waiting, *counts = self._used.tolist()
        if max(counts) + self._spare > len(self.buffers.nodes):
            self.flush(is_last=False)
        if n_waiting + self._spare > len(self.buffers.stack):
            self.push(self.buffers.stack[:0])
