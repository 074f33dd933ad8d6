"""The arrays that the growing kernels share.

The rows of a node sit at neighbouring *positions*, start:end, and move when the node is split, so
that a small node's data is close together in memory. A column is held in one of two forms.

Most columns have *bins*: a byte for each position, which rises with the value and is 0 for a
missing cell. Eight columns make a *block*, whose bins at one position are a 64-bit *word*.

Other columns list the node's positions in order of value, with missing cells last, in
entries[column, start:end]. An *entry* is 32 bits:

    position << SHIFT | MISSING if the cell is missing | NEW if it differs from the entry before

A split names the values on either side of it by rows that hold them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._numba import scratch_space
from hornbeam.arrays import Flags, Floats, Ints, Longs, Records
from hornbeam.criteria.base import NO_GAIN as NO_GAIN
from hornbeam.tree.strides import FlatCells

Entries = NDArray[np.uint32]
Bytes = NDArray[np.uint8]

BLOCK, HALF, MOST_BINS = 8, 4, 255
ONE_IN_EACH_LANE = 0x0101010101010101

NEW = 1
MISSING = 2
SHIFT = 2
# In place of a node's first entry: the column is constant here and below, and is not kept up.
EXHAUSTED = 0xFFFFFFFF

BY_THRESHOLD, BY_SUBSET, BY_VALUE = range(3)
MOST_GAIN, MOST_GAIN_THEN_VALUES, BEST_GAIN_RATIO = range(3)

TIE = 1e-9
# Of a node's tolerance: a later cut must gain so much more, lest rounding choose between equals.
ROUNDING = 1e-3
N_COMPETITORS = 3


def record_type(**fields: str) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


# How a column is split, its monotonic direction, and its guard: see chance.py. For its `lane`,
# see lanes.py.
COLUMN = record_type(
    method="i4",
    direction="i4",
    chance="f8",
    is_many_valued="?",
    rows_per_unit="f8",
    is_excluded="?",
    lane="i4",
)
# A node waiting to be grown, with the bounds that monotonic constraints put on its value. For
# `level` see histogram.py, for `is_ranked` ranks.py, and for the last two late_sort.py.
OPEN = record_type(
    start="i4",
    end="i4",
    depth="i4",
    lower="f8",
    upper="f8",
    level="i4",
    is_ranked="?",
    is_sorted="?",
    debt="f4",
)
# `key` is depth << 32 | start, which sorts nodes breadth first. The threshold lies between the
# cells of `low_row` and `high_row`, and is filled in last. A missing_branch of -1 was not learnt.
NODE = record_type(
    key="i8",
    n_rows="i4",
    column="i4",
    low_row="i4",
    high_row="i4",
    n_children="i4",
    missing_branch="i4",
    weight="f8",
    impurity="f8",
    value="f8",
    gain="f8",
    threshold="f8",
)
ROUTE = record_type(key="i8", row="i4", branch="i4")
COMPETITOR = record_type(
    key="i8", column="i4", low_row="i4", high_row="i4", gain="f8", threshold="f8"
)
# The node being split. `centre` is its mean, its median, or the share of class 1. `column` is that
# of the split chosen, or -1, and a gain of `enough` ties with it. For `level` and what follows, see
# histogram.py.
SUMMARY = record_type(
    start="i8",
    end="i8",
    depth="i8",
    lower="f8",
    upper="f8",
    weight="f8",
    impurity="f8",
    centre="f8",
    score="f8",
    tolerance="f8",
    n_classes="i8",
    last_class="i8",
    column="i8",
    gain="f8",
    enough="f8",
    n_children="i8",
    n_trades="i8",  # see moving.py; -1 if the rows move in order
    level="i8",
    is_small="?",
    n_binned="i8",  # the lanes that have bins in this node
    is_counted="?",  # whether its histograms are stored
    is_sorting="?",
    debt="f8",
    floor="f8",  # a gain below this opens no bucket
    bin_size="i8",
    square_scale="f8",
    smaller_start="i8",  # of the child whose rows are taken off the histograms, if any
    smaller_end="i8",
)
# A column's best split. `cut` counts the present cells on the left; `middle` lies between the
# values of the two sides, where the column has a direction; `earlier` bounds the gain of any
# split that would come before this one in a tie. With bins, `bin` is the highest on the left;
# it and the two rows may be -1 until they are needed.
SPLIT = record_type(
    gain="f8",
    ratio="f8",
    middle="f8",
    earlier="f8",
    cut="i4",
    n_missing="i4",
    low_row="i4",
    high_row="i4",
    n_groups="i4",
    bin="i4",
    n_opened="i4",  # the rows of its open buckets
    n_branches="i4",
    missing_left="?",
    is_inside="?",  # a bucket
    is_constant="?",
    skip="?",
)
# How much of each of a thread's buffers is in use.
USED = record_type(stack="i8", nodes="i8", routes="i8", competitors="i8")


class Parameters(NamedTuple):
    choice: int
    max_depth: int
    min_split_rows: int
    min_leaf_rows: int
    min_leaf_weight: float
    min_pair_rows: int  # two of a split's branches must hold so many rows
    min_gain: float
    max_features: int
    seed: int
    competitor_depth: int  # competitor splits are recorded above this depth
    is_weighted: bool
    first_position: int = 0  # of these rows in the whole tree, if they are one node of it
    scores_losers: bool = False  # whether even a column that is sure to lose gets its gain


class Lanes(NamedTuple):
    """Where each of the first four kinds of lane ends. See lanes.py."""

    in_vectors: int
    exact: int
    binned: int
    ranked: int


class Table(NamedTuple):
    columns: Records
    column_of: Ints  # by lane
    lanes: Lanes
    entries: Entries  # [lane - lanes.binned, position]
    late_entries: Entries  # [lane - lanes.exact, position]; see late_sort.py
    words: Longs  # [block, position]
    bins: Bytes  # the same memory
    heights: Ints  # the highest bin in each half of a block
    first_bin: Longs  # where each block's histogram starts, in bins, and where the last ends
    is_wide: Bytes  # [half, bin]: a bit for each lane whose bin can hold several values
    small_rows: int  # the most rows in a small node
    cells: FlatCells


class Rows(NamedTuple):
    """By position. Those that do not apply are empty."""

    origin: Ints  # the row of the table
    label: NDArray[np.uint16]
    value: Floats
    amount: Floats  # the weighted distance of the target from the node's centre
    weight: Floats
    branch: Ints
    destination: Entries  # the position after the split, shifted as in an entry
    term_table: Floats  # see Criterion; empty if rows are weighted


class Histograms(NamedTuple):
    """Those of the large node being split, and of some that wait. See histogram.py."""

    keys: Longs  # by level, the node that it holds
    sums: Floats  # [level]
    labels: Ints  # the node's classes
    place: Ints  # by class, where its field starts in a bin


@scratch_space
class State(NamedTuple):
    """What is known of the node being split. Threads that share out its columns share this."""

    summary: Records
    totals: Floats  # by class
    splits: Records  # by column
    gains: Floats  # see vector_scan.py
    child_start: Ints
    histograms: Histograms


@scratch_space
class Scratch(NamedTuple):
    """One thread's scratch space."""

    spill: Entries
    counts: Ints  # by class
    squares: Floats  # see sorted.py
    marks: Longs
    stretches: Floats
    cursor: Ints  # by branch or by column
    last_run: Ints  # by branch
    spilt_words: Longs  # These two share their memory.
    spilt_values: Floats
    histogram: Floats  # of one block of a small node
    running: Floats  # [class, lane of a half]
    found: Floats  # a vector, to be read by lane
    flags: Bytes  # for this and the next, see bounds.py
    by_cut: Floats
    listed: Ints
    values: Floats
    order: Ints
    ranks: Longs
    bins: Bytes
    by_bin: Ints


class Buffers(NamedTuple):
    """One thread's stack of open nodes, and the records of those that it has grown."""

    stack: Records
    nodes: Records
    routes: Records
    competitors: Records
    used: Records


class Sweep(NamedTuple):
    """Scratch space for scans that weigh each side separately: [side, rows on the left].

    `weight` and `level` are empty where no rule reads them.
    """

    score: Floats
    weight: Floats
    level: Floats
    sums: Floats  # [weight or term, class]
    counts: Longs  # by class


@scratch_space
class Groups(NamedTuple):
    """A node's rows summed by category, with scratch space for choosing among subsets."""

    sums: Floats  # [group, class], or [group, 0] holding amounts
    weight: Floats
    n_rows: Ints
    example: Ints  # a row of the group, or -1 for the missing cells; but see `group_bins`
    key: Floats
    order: Ints  # [2, group]
    is_tried_left: Flags  # the subset at hand
    is_right: Flags  # the best subset found
    sides: Floats  # [5, class]
