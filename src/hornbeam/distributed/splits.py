"""Chooses a node's split from its histograms, by the steps that the local engine takes."""

import numpy as np

from hornbeam._numba import kernel
from hornbeam.arrays import Floats, Ints, Record, Records
from hornbeam.criteria import Criterion
from hornbeam.distributed.bins import AMOUNT, HIGH, LOW, N_ROWS, SUMS, WEIGHT, bound_buckets
from hornbeam.distributed.exact_scan import OpenBuckets
from hornbeam.distributed.histograms import Plan, Sums
from hornbeam.distributed.runs import Cuts, Scan, merge_cuts, runs_of, scan_runs
from hornbeam.distributed.top import Node, Split
from hornbeam.grow.workspace import make_groups
from hornbeam.splitter import layout
from hornbeam.splitter.best_split import choose_column, draw_columns, next_competitor
from hornbeam.splitter.categorical import score_groups
from hornbeam.splitter.layout import NO_GAIN, Groups, Parameters
from hornbeam.splitter.node_summary import measure_classes, score_of
from hornbeam.splitter.sorted import (
    charge_threshold,
)


def summarise(
    criterion: Criterion, node: Node, slot: int, sums: Sums, params: Parameters
) -> Records | None:
    """Fills in the node's figures, and returns the summary that its splits are judged against.

    Returns None if the node is pure, or must be summed again as its centre was far off the mean.
    """
    bucket, summary = sums.buckets[slot], np.zeros(1, layout.SUMMARY)
    known, is_mixed = summary[0], bucket[LOW] < bucket[HIGH]
    known["end"], known["depth"] = node.n_rows, node.depth
    known["lower"], known["upper"] = node.lower, node.upper
    if not criterion.is_regression:
        totals = bucket[SUMS:].copy()
        measure_node(criterion, totals, np.empty(len(totals), np.int32), summary)
        node.centre = float(known["centre"])
    else:
        totals = bucket[[AMOUNT]]
        known["weight"], known["centre"], known["n_classes"] = bucket[WEIGHT], node.centre, 1
        measure_node(criterion, totals, np.empty(len(totals), np.int32), summary)
        loss = sums.losses[slot] - known["score"] if is_mixed else 0.0
        known["impurity"], known["tolerance"] = loss / bucket[WEIGHT], layout.TIE * loss
        mean = _mean(criterion, node.centre, bucket) if is_mixed else float(bucket[LOW])
        node.centre = min(max(mean, float(bucket[LOW])), float(bucket[HIGH]))
        if is_mixed and known["score"] > 4 * loss and node.centre != known["centre"]:
            return None
    node.totals, node.weight, node.impurity = totals, known["weight"], known["impurity"]
    return summary if is_mixed else None


def _mean(criterion: Criterion, centre: float, bucket: Floats) -> float:
    return float(centre + criterion.unit(centre) * bucket[AMOUNT] / bucket[WEIGHT])


class NodeSplitter:
    """The columns' best splits of one node. Scan its `open_buckets`, and then `decide`."""

    def __init__(
        self,
        node: Node,
        slot: int,
        summary: Records,
        params: Parameters,
        plan: Plan,
        buckets: Floats,
    ) -> None:
        self.node, self.slot, self.summary, self.params = node, slot, summary, params
        self.columns, self.n_sums = plan.options.columns, plan.options.n_sums
        self.criterion = plan.options.criterion
        self.tolerance = float(summary["tolerance"][0])
        self.buckets = [plan.of(buckets, slot, column) for column in range(len(self.columns))]
        self.held = [np.flatnonzero(own[:, N_ROWS]) for own in self.buckets]
        self.splits = np.zeros(len(self.columns), layout.SPLIT)
        self.splits["gain"], self.splits["n_branches"] = NO_GAIN, 2
        self.cuts: dict[int, Cuts] = {}
        self.groups: dict[int, Groups] = {}
        for column in self._columns_to_try():
            filled = self.buckets[column][self.held[column]]
            if self.columns[column]["method"] == layout.BY_THRESHOLD:
                runs, may_cut = runs_of(filled, self.criterion)
                self.cuts[column] = scan_runs(runs, may_cut, self._scan(column))
                self.splits[column]["gain"] = self.cuts[column].best
            else:
                self._score_categories(column, filled)

    def open_buckets(self) -> list[OpenBuckets]:
        """A cut matters if it could be its column's best, and win or be a runner-up."""
        gains = self.splits["gain"]
        n_places = 1 + layout.N_COMPETITORS * (self.node.depth < self.params.competitor_depth)
        last_place = np.sort(gains)[-n_places] if n_places <= len(gains) else NO_GAIN
        opened = []
        for column in self.cuts:
            filled = self.buckets[column][self.held[column]]
            is_open = filled[:, LOW] < filled[:, HIGH]
            # C4.5 charges a column for its number of distinct values, so it must see them all.
            if is_open.any() and self.params.choice != layout.BEST_GAIN_RATIO:
                least = max(gains[column], last_place) - 2 * self.tolerance
                is_open &= self._bounds(filled, self.buckets[column][-1]) >= least
            if is_open.any():
                wanted = self.held[column][is_open].astype(np.int32)
                opened.append(OpenBuckets(self.slot, column, wanted, self._scan(column)))
        return opened

    def add_cuts(self, column: int, cuts: Cuts) -> None:
        self.cuts[column] = merge_cuts([self.cuts[column], cuts], self.tolerance)
        self.splits[column]["gain"] = self.cuts[column].best

    def decide(self) -> None:
        """Gives the node its split and children, unless it is a leaf."""
        splits, node = self.splits, self.node
        for column, cuts in self.cuts.items():
            if self.params.choice == layout.BEST_GAIN_RATIO and len(cuts.kept):
                self.cuts[column] = cuts._replace(kept=cuts.kept[:1])
                left_weight = float(cuts.kept[0]["left_weight"])
                rate_cut(cuts.n_cuts, left_weight, self.summary, splits[column : column + 1])
        winner, enough = choose_among(splits, self.params, self.summary)
        if winner < 0:
            return
        if winner in self.cuts:
            kept = self.cuts[winner].kept
            self._divide_at(winner, kept[np.argmax(kept["gain"] >= enough)])
        else:
            self._divide_categories(winner)
        for _ in range(layout.N_COMPETITORS if node.depth < self.params.competitor_depth else 0):
            winner = choose_competitor(splits, winner, self.summary)
            gain = float(splits[winner]["gain"])
            competitor = Split(winner, max(gain, 0.0) / node.weight) if gain > NO_GAIN else Split()
            if competitor.column in self.cuts:
                cut = self.cuts[winner].kept[0]
                competitor = competitor._replace(low=cut["low"], high=cut["high"])
            node.competitors.append(competitor)

    def _scan(self, column: int) -> Scan:
        return Scan(
            self.criterion,
            self.params,
            self.summary,
            self.n_sums,
            int(self.columns[column]["direction"]),
        )

    def _columns_to_try(self) -> list[int]:
        varies = np.array(
            [
                len(held) > 1 or own[held[0], LOW] < own[held[0], HIGH]
                for own, held in zip(self.buckets, self.held, strict=True)
            ]
        )
        varies &= ~self.columns["is_excluded"]
        if self.params.max_features < len(varies):
            self.splits["is_constant"] = ~varies
            draw_columns(self.node.key, self.params, self.splits, np.empty(len(varies), np.int32))
        return list(np.flatnonzero(varies & ~self.splits["skip"]).tolist())

    def _score_categories(self, column: int, filled: Floats) -> None:
        groups = make_groups(len(filled), self.n_sums)
        by_class = not self.criterion.is_regression
        groups.sums[:] = filled[:, SUMS:] if by_class else filled[:, [AMOUNT]]
        groups.weight[:] = groups.sums.sum(axis=1) if by_class else filled[:, WEIGHT]
        # A node here may hold more rows than 32 bits can count.
        groups = self.groups[column] = groups._replace(n_rows=filled[:, N_ROWS].astype(np.int64))
        own = slice(column, column + 1)
        score_summed_categories(
            self.criterion, groups, self.columns[own], self.params, self.summary, self.splits[own]
        )

    def _bounds(self, filled: Floats, missing: Floats) -> Floats:
        """The most that a cut inside each bucket could gain, whichever way missing cells go."""
        present = filled[: len(filled) - (missing[N_ROWS] > 0)]
        before, after = np.zeros((2, *present.shape))
        np.cumsum(present[:-1, SUMS:], axis=0, out=before[1:, SUMS:])
        np.cumsum(present[:0:-1, SUMS:], axis=0, out=after[-2::-1, SUMS:][: len(present) - 1])
        bounds, centre = np.full(len(filled), NO_GAIN), float(self.summary["centre"][0])
        sides = [(before, after + missing), (before + missing, after)]
        for left, right in sides[: 1 + int(missing[N_ROWS] > 0)]:
            bound_buckets(left, present, right, self.criterion, centre, bounds)
        return np.asarray(bounds - self.summary["score"][0])

    def _divide_at(self, column: int, cut: Record) -> None:
        node, n_missing = self.node, int(self.buckets[column][-1, N_ROWS])
        missing_branch = int(not cut["missing_left"]) if n_missing else -1
        gain = float(self.splits[column]["gain"])
        node.split = Split(column, gain, cut["low"], cut["high"], missing_branch)
        n_left = int(cut["cut"]) + n_missing * (missing_branch == 0)
        self._add_children([n_left, node.n_rows - n_left], [cut["left"], cut["right"]])
        direction = int(self.columns[column]["direction"])
        if direction and not np.isnan(cut["high"]):
            lesser, greater = node.children[::direction]
            lesser.upper = greater.lower = float(cut["left"] / 2 + cut["right"] / 2)

    def _divide_categories(self, column: int) -> None:
        groups, codes = self.groups[column], self.held[column].astype(np.int32)
        branches = np.arange(len(codes), dtype=np.int32)
        if self.columns[column]["method"] == layout.BY_SUBSET:
            branches = (groups.is_right != groups.is_right[0]).astype(np.int32)
        n_present = len(codes) - int(self.buckets[column][-1, N_ROWS] > 0)
        self.node.split = Split(
            column,
            float(self.splits[column]["gain"]),
            missing_branch=int(branches[-1]) if n_present < len(codes) else -1,
            codes=codes[:n_present],
            branches=branches[:n_present],
        )
        summed_up = np.zeros((branches.max() + 1, self.buckets[column].shape[1]))
        np.add.at(summed_up[:, SUMS:], branches, self.buckets[column][codes, SUMS:])
        centres = [0.0] * len(summed_up)
        if self.criterion.is_regression:
            centres = [_mean(self.criterion, self.summary["centre"][0], own) for own in summed_up]
        self._add_children(np.bincount(branches, groups.n_rows).astype(int).tolist(), centres)

    def _add_children(self, sizes: list[int], centres: list[float]) -> None:
        node, start = self.node, self.node.start
        for size, centre in zip(sizes, centres, strict=True):
            child = Node(size, float(centre), node.depth + 1, start, node.lower, node.upper)
            node.children.append(child)
            start += size


# The local engine's steps, for a node that is known by its sums rather than by its rows.


@kernel
def measure_node(criterion: Criterion, totals: Floats, labels: Ints, summary: Records) -> None:
    """For classes, fills in the summary. In regression, only the score of the summed amounts."""
    node = summary[0]
    if not criterion.is_regression:
        measure_classes(criterion, totals, labels, node)
    else:
        node.score = score_of(criterion, totals, node.weight, node.centre)


@kernel
def rate_cut(n_cuts: int, left_weight: float, summary: Records, splits: Records) -> None:
    charge_threshold(n_cuts, left_weight, summary[0], splits[0])


@kernel
def score_summed_categories(
    criterion: Criterion,
    groups: Groups,
    column: Records,
    params: Parameters,
    summary: Records,
    splits: Records,
) -> None:
    n_groups, split = len(groups.weight), splits[0]
    split.gain = score_groups(
        criterion, groups, n_groups, column[0], NO_GAIN, params, summary[0], split
    )


@kernel
def choose_among(splits: Records, params: Parameters, summary: Records) -> tuple[int, float]:
    return choose_column(splits, params, summary[0])


@kernel
def choose_competitor(splits: Records, taken: int, summary: Records) -> int:
    return next_competitor(splits, taken, summary[0])
