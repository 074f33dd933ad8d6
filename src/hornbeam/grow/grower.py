"""Grows greedy trees on any rows of one table, whose columns it bins or sorts once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from threading import Event, get_ident
from typing import NamedTuple

import numpy as np

from hornbeam._numba import expects_to_interpret
from hornbeam.arrays import Flags, Floats, Ints, Longs, Records
from hornbeam.data.dataset import Dataset
from hornbeam.errors import InputError
from hornbeam.grow import parameters
from hornbeam.grow.algorithms import ALGORITHMS
from hornbeam.grow.assembly import assemble
from hornbeam.grow.best_first import grow_best_first
from hornbeam.grow.schedule import grow_all, report_nothing
from hornbeam.grow.thresholds import fill_thresholds
from hornbeam.grow.workspace import Workspace
from hornbeam.settings import Settings
from hornbeam.splitter import layout
from hornbeam.splitter.binning import new_words, select_words
from hornbeam.splitter.lanes import Rules, lay_out
from hornbeam.splitter.layout import Entries, Parameters, Rows, Table
from hornbeam.splitter.partition import select_rows
from hornbeam.threads import map_on_threads, thread_count
from hornbeam.tree.nodes import Tree

Progress = Callable[[str, float], None]

_CELLS_PER_THREAD = 10_000
# Up to this size each thread grows a tree of its own, on its own copy of the entries.
_MOST_CELLS_SIDE_BY_SIDE = 2_000_000
_MOST_GROUP_SUMS, _CELLS_WORTH_FREEING = 1 << 28, 1_000_000
_NO_FLOATS, _NO_LABELS = np.empty(0), np.empty(0, np.int32)


class Subtree(NamedTuple):
    """For rows that are one node of a tree on a larger table: how that tree is grown."""

    params: Parameters
    columns: Records
    weight_unit: float
    root: tuple[int, float, float]  # see Workspace


class Grower:
    """`guard_levels` keeps columns of many categories from winning by chance, and `midpoints`
    keeps each threshold halfway between its two values instead of shortening it."""

    def __init__(
        self,
        data: Dataset,
        settings: Settings,
        *,
        guard_levels: bool = False,
        midpoints: bool = False,
        progress: Progress | None = None,
        subtree: Subtree | None = None,
    ) -> None:
        self.data, self.settings, self.midpoints = data, settings, midpoints
        self.columns = (
            subtree.columns.copy()
            if subtree
            else parameters.column_plans(data.schema, settings, data.n_rows, guard_levels)
        )
        self.criterion = parameters.criterion_of(data.schema, settings)
        # Uncompiled kernels would only fight over the interpreter lock.
        self._n_jobs = 1 if expects_to_interpret(data.cells.size) else settings.n_jobs
        self.n_threads = max(1, data.cells.size // _CELLS_PER_THREAD)
        if self.n_threads > 1:
            self.n_threads = min(self.n_threads, thread_count(self._n_jobs))
        self._progress, self._subtree = progress, subtree
        self._seed = parameters.draw_seed(settings.random_state) if settings.max_features else 0
        self._n_sums = len(data.schema.target.classes or (0,))
        self._most_groups = self._count_groups()
        self._weight, self.weight_unit = self._splitting_weights()
        is_weighted = self._weight is not None
        self._term_table = _NO_FLOATS if is_weighted else self.criterion.term_table(data.n_rows)
        self._table: Table | None = None

    def grow(self, rows: Flags | None = None) -> Tree:
        """The unpruned tree on the marked rows. It uses up the sort."""
        return self._grow(rows, self.n_threads, self._reporter(0, 1), in_place=True)

    def grow_each(self, masks: Iterable[Flags | None]) -> Iterator[Tree]:
        """A tree for each mask, where None stands for all rows."""
        listed = list(masks)
        n_cells = self.data.cells.size
        n_threads = thread_count(self._n_jobs) if n_cells > _CELLS_PER_THREAD // 4 else 1
        if n_cells > _MOST_CELLS_SIDE_BY_SIDE or n_threads == 1 or len(listed) == 1:
            for index, rows in enumerate(listed):
                report, is_last = self._reporter(index, len(listed)), index == len(listed) - 1
                yield self._grow(rows, self.n_threads, report, in_place=is_last)
            return
        self._table = self._prepared()
        stopped, caller = Event(), get_ident()

        def grow_one(index: int, _thread: int) -> Tree | None:
            def report(share: float) -> None:
                if stopped.is_set():
                    raise InterruptedError
                if get_ident() == caller:
                    self._reporter(index, len(listed))(share)

            try:
                return self._grow(listed[index], 1, report)
            except InterruptedError:
                return None
            except BaseException:
                stopped.set()
                raise

        indices = iter(range(len(listed)))
        while batch := list(islice(indices, 6 * n_threads)):
            yield from filter(None, map_on_threads(grow_one, batch, n_threads))

    def workspace(self, mask: Flags | None, n_threads: int, in_place: bool = False) -> Workspace:
        """The arrays for growing on the marked rows, all of them in the root.

        `in_place` lets go of the sort, which a later call would have to repeat.
        """
        data, weight, table = self.data, self._weight, self._prepared()
        self._table = None if in_place else table
        competitor_depth = parameters.COMPETITOR_DEPTH if mask is None else 0
        if weight is not None and not weight.all():
            mask = weight > 0 if mask is None else mask & (weight > 0)
        by_median = not self.criterion.is_additive
        if mask is None and not by_median:
            origin = np.arange(data.n_rows, dtype=np.int32)
            entries, words = table.entries, table.words
            entries, words = (entries, words) if in_place else (entries.copy(), words.copy())
        else:
            marked = np.arange(data.n_rows) if mask is None else np.flatnonzero(mask)
            origin = marked.astype(np.int32)
            if by_median:
                origin = origin[np.argsort(data.target[origin], kind="stable")]
            entries = _select(table.entries, origin, n_threads)
            words = new_words(len(table.words), len(origin))
            if len(words):
                select_words(table.words, origin, words)
        n_rows, is_regression = len(origin), data.schema.is_regression
        target = data.target if n_rows == data.n_rows and not by_median else data.target[origin]
        rows = Rows(
            origin=origin,
            label=(target[:0] if is_regression else target).astype(np.uint16),
            value=target.astype(np.float64) if is_regression else _NO_FLOATS,
            amount=np.empty(n_rows if is_regression else 0),
            weight=_NO_FLOATS if weight is None else weight[origin],
            branch=np.empty(n_rows, np.int32),
            destination=np.empty(n_rows, np.uint32),
            term_table=self._term_table,
        )
        total_weight = None if weight is None else float(rows.weight.sum())
        params = parameters.make_parameters(
            data.schema, self.settings, n_rows, total_weight, self._seed, competitor_depth
        )
        has_directions = self.settings.monotonic_cst is not None
        table = _with_rows(table, entries, words)
        space = Workspace(
            self.criterion, table, rows, params,
            self._n_sums, self._most_groups, has_directions, [],
            partial(fill_thresholds, data, table.cells, self.midpoints),
        )  # fmt: skip
        if subtree := self._subtree:
            return replace(space, params=subtree.params, root=subtree.root)
        return space

    def finish(self, space: Workspace, refused: Sequence[int] = (), n_threads: int = 1) -> Tree:
        unit, costs = self.weight_unit, self.settings.cost_matrix
        return assemble(space, self.data, unit, costs, refused, n_threads)

    def _grow(
        self,
        rows: Flags | None,
        n_threads: int,
        report: Callable[[float], None],
        in_place: bool = False,
    ) -> Tree:
        space, refused = self.workspace(rows, n_threads, in_place), []
        if self.settings.max_leaf_nodes is None:
            grow_all(space, n_threads, report)
        else:
            refused = grow_best_first(space, self.settings.max_leaf_nodes, n_threads, report)
        if self.data.cells.size > _CELLS_WORTH_FREEING:  # Makes room for the tree.
            spent = space.rows._replace(value=_NO_FLOATS, amount=_NO_FLOATS, branch=_NO_LABELS)
            table = _with_rows(space.table, space.table.entries[:0].copy(), new_words(0, 0))
            space = replace(space, table=table, rows=spent)
        return self.finish(space, refused, n_threads)

    def _prepared(self) -> Table:
        if self._table is not None:
            return self._table
        if self._progress:
            self._progress("Sorting", 0.0)
        criterion, settings = self.criterion, self.settings
        is_quick = self._weight is None and (criterion.is_quadratic or len(self._term_table) > 0)
        in_vectors = is_quick and ALGORITHMS[settings.algorithm].choice != "gain_ratio"
        rules = Rules(self._n_sums, criterion.is_additive, in_vectors, not settings.max_features)
        return lay_out(self.data.cells, self.columns, rules, self.n_threads)

    def _reporter(self, index: int, n_trees: int) -> Callable[[float], None]:
        progress, caller = self._progress, get_ident()
        if not progress:
            return report_nothing

        def report(share: float) -> None:
            if get_ident() == caller:
                progress("Growing", (index + share) / n_trees)

        return report

    def _count_groups(self) -> int:
        """The most categories in a column that is split by them, with one for missing cells."""
        most = 0
        for index in self.columns["method"].nonzero()[0]:
            column = self.data.schema.columns[index]
            most = max(most, len(column.categories) + 1)
            if most * self._n_sums > _MOST_GROUP_SUMS:
                raise InputError(
                    f"Column {column.name!r} has {len(column.categories):,} categories and the "
                    f"target {self._n_sums:,} classes. Their product is limited to "
                    f"{_MOST_GROUP_SUMS:,}."
                )
        return most

    def _splitting_weights(self) -> tuple[Floats | None, float]:
        """The scaled weights and their unit."""
        data = self.data
        weight = parameters.splitting_weights(data.weight, data.target, self.settings.cost_matrix)
        if weight is None:
            return None, 1.0
        unit = self._subtree.weight_unit if self._subtree else parameters.weight_unit(weight.max())
        return np.asarray(weight / unit, np.float64), unit


def _with_rows(table: Table, entries: Entries, words: Longs) -> Table:
    # Memory is taken up only where a subtree comes to use it.
    late = np.empty((table.lanes.binned - table.lanes.exact, words.shape[1]), np.uint32)
    return table._replace(
        entries=entries, late_entries=late, words=words, bins=words.view(np.uint8)
    )


def _select(entries: Entries, origin: Ints, n_threads: int) -> Entries:
    if not len(origin):
        raise InputError("A part of the table has no row with a weight above 0 to grow a tree on.")
    if not len(entries):
        return np.empty((0, len(origin)), np.uint32)
    destination = np.full(entries.shape[1], layout.EXHAUSTED, np.uint32)
    destination[origin] = np.arange(len(origin), dtype=np.uint32) << layout.SHIFT
    selected = np.empty((len(entries), len(origin)), np.uint32)
    width = -(-len(entries) // n_threads)
    map_on_threads(
        lambda at, _: select_rows(entries[at : at + width], destination, selected[at : at + width]),
        range(0, len(entries), width),
        n_threads,
    )
    return selected
