"""Scans one column of a node, in which a *run* of rows with one label stands in for those rows."""

from typing import NamedTuple

import numpy as np

from hornbeam._numba import kernel
from hornbeam.arrays import Flags, Floats, Longs, Records
from hornbeam.criteria import Criterion
from hornbeam.distributed import bins as bucket
from hornbeam.splitter.layout import NEW, NO_GAIN, SHIFT, Entries, Parameters, Rows, Sweep
from hornbeam.splitter.sorted import (
    cuts_to_try,
    least_side,
    sides_are_allowed,
    sweep_sums,
)

# Runs are the columns of an array, in order of value, with missing cells last and NaN as values.
LOW, HIGH, N_ROWS, LABEL, WEIGHT, AMOUNT = range(6)
# `cut` counts the present rows on the left, and `left` and `right` are the values of the sides.
CUT = np.dtype(
    [
        ("cut", "i8"),
        ("missing_left", "?"),
        *((name, "f8") for name in ("gain", "low", "high", "left_weight", "left", "right")),
    ]
)


class Scan(NamedTuple):
    """All that a scan knows besides its runs."""

    criterion: Criterion
    params: Parameters
    summary: Records
    n_sums: int
    direction: int


class Cuts(NamedTuple):
    """Of some of a column's cuts, those that could be the first to tie with the best of all."""

    kept: Records  # in the order that settles ties, in which their gains rise
    n_cuts: int  # how many were tried with missing cells on the right

    @property
    def best(self) -> float:
        return float(self.kept["gain"][-1]) if len(self.kept) else NO_GAIN


def runs_of(buckets: Floats, criterion: Criterion) -> tuple[Floats, Flags]:
    """The runs of buckets that are not empty, and which of them start a bucket."""
    by_class = not criterion.is_regression
    weights = buckets[:, bucket.SUMS :] if by_class else buckets[:, [bucket.WEIGHT]]
    owner, labels = weights.nonzero()
    is_first = np.diff(owner, prepend=-1) > 0
    runs = np.empty((6, len(owner)))
    runs[[LOW, HIGH]] = buckets[:, [bucket.LOW, bucket.HIGH]][owner].T
    runs[LOW : HIGH + 1, runs[LOW] > runs[HIGH]] = np.nan
    runs[N_ROWS] = buckets[owner, bucket.N_ROWS] * is_first
    runs[LABEL], runs[WEIGHT] = labels, weights[owner, labels]
    runs[AMOUNT] = 0.0 if by_class else buckets[owner, bucket.AMOUNT]
    return runs, is_first


def scan_runs(runs: Floats, may_cut: Flags, scan: Scan) -> Cuts:
    """Tries the cuts before the marked runs."""
    n_runs, n_missing_runs = len(may_cut), int(np.isnan(runs[LOW]).sum())
    n_missing = int(runs[N_ROWS, n_runs - n_missing_runs :].sum())
    n_present, tolerance = int(runs[N_ROWS].sum()) - n_missing, scan.summary["tolerance"][0]
    score, weight, level = np.empty((3, 2, n_runs))
    sweep = Sweep(score, weight, level, np.empty((2, scan.n_sums)), np.empty(scan.n_sums, np.int64))
    params, rows, gains = scan.params._replace(is_weighted=True), _as_rows(runs), np.empty(n_runs)
    found, n_cuts = [], 0
    for attempt in range((3 if scan.direction else 2) if n_missing else 1):
        order = np.roll(np.arange(n_runs), n_missing_runs * (attempt == 1))
        counts = runs[N_ROWS, order].astype(np.int64)
        n_before = np.cumsum(counts) - counts
        entries = (order << SHIFT | may_cut[order]).astype(np.uint32)
        n_tried = weigh_cuts(
            scan.criterion, entries, n_before, attempt, n_present, scan.direction,
            rows, params, scan.summary, sweep, gains,
        )  # fmt: skip
        n_cuts += n_tried * (attempt == 0)
        at = np.flatnonzero((gains >= gains.max() - tolerance) & (gains > NO_GAIN))
        cuts = np.empty(len(at), CUT)
        cuts["cut"], cuts["missing_left"] = n_before[at] - n_missing * (attempt == 1), attempt == 1
        cuts["gain"], cuts["left_weight"] = gains[at], sweep.weight[0, at]
        cuts["low"], cuts["high"] = runs[HIGH, order[at - 1]], runs[LOW, order[at]]
        cuts["left"], cuts["right"] = sweep.level[:, at]
        found.append(Cuts(cuts, 0))
    return merge_cuts(found, tolerance)._replace(n_cuts=n_cuts)


@kernel
def weigh_cuts(
    criterion: Criterion,
    entries: Entries,
    n_before: Longs,
    attempt: int,
    n_present: int,
    direction: int,
    rows: Rows,
    params: Parameters,
    summary: Records,
    sweep: Sweep,
    gains: Floats,
) -> int:
    """The gain of the cut before each entry, where an entry may stand for many rows.

    Returns how many of the cuts leave enough rows on both sides.
    """
    node = summary[0]
    n, least = node.end - node.start, least_side(params, node, sweep.sums.shape[1])
    first, last, direction = cuts_to_try(attempt, n, n_present, least, direction)
    for side in range(2):
        sweep_sums(criterion, entries, side, rows, node, sweep)
    gains[0], n_cuts = NO_GAIN, 0
    for cut in range(1, len(entries)):
        gains[cut] = NO_GAIN
        if entries[cut] & NEW and first <= n_before[cut] <= last:
            n_cuts += 1
            if sides_are_allowed(cut, direction, params, node, sweep):
                gains[cut] = sweep.score[0, cut] + sweep.score[1, cut] - node.score
    return n_cuts


def merge_cuts(merged: list[Cuts], tolerance: float) -> Cuts:
    cuts = np.concatenate([some.kept for some in merged])
    if len(cuts) > 1:
        cuts = cuts[np.lexsort((cuts["missing_left"], cuts["cut"]))]
        record = np.maximum.accumulate(cuts["gain"])
        cuts = cuts[(np.diff(record, prepend=NO_GAIN) > 0) & (record >= record[-1] - tolerance)]
    return Cuts(cuts, sum(some.n_cuts for some in merged))


def _as_rows(runs: Floats) -> Rows:
    """A sweep reads only the labels, amounts and weights."""
    ints, floats = np.empty(0, np.int32), np.empty(0)
    return Rows(
        origin=ints,
        label=runs[LABEL].astype(np.uint16),
        value=floats,
        amount=np.ascontiguousarray(runs[AMOUNT]),
        weight=np.ascontiguousarray(runs[WEIGHT]),
        branch=ints,
        destination=np.empty(0, np.uint32),
        term_table=floats,
    )
