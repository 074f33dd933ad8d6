"""The order in which nodes are grown, and which thread grows them.

A node's split depends on its rows alone, so no order changes the tree. A node that holds most of
the remaining work is shared among the threads by column. After that each thread grows whole
subtrees, which stay in its cache, and gives one away whenever another has run out: see
exchange.py.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from threading import Event

from hornbeam.arrays import Records
from hornbeam.grow.exchange import ALONE, Exchange, make_exchange
from hornbeam.grow.workspace import Worker, Workspace, joined, root_of
from hornbeam.splitter.layout import BLOCK, State
from hornbeam.threads import map_on_threads

# In cells: the least that repays sharing a node, and the most that keeps Ctrl-C waiting briefly.
_WORTH_SHARING, _LONGEST_CALL = 300_000, 4_000_000
# A tree of fewer cells and nodes is done before another thread could help.
_FEW_CELLS, _FEW_NODES = 80_000, 120
_WORTH_GIVING = 48  # rows
_SHORTEST_NAP, _LONGEST_NAP = 1e-4, 4e-3  # in seconds, of a thread that has waited in vain
_BINS_PER_ENTRY = 4  # that take as long


def report_nothing(_share: float) -> None:
    """Spares the estimates."""


def _sizes(nodes: Records) -> list[int]:
    return (nodes["end"] - nodes["start"]).tolist()  # type: ignore[no-any-return]


def _work_in(nodes: Records) -> float:
    """The rows of each node times the levels that even splits would leave below it."""
    return sum(size * math.log2(size) for size in _sizes(nodes))


def _cost_of_a_row(space: Workspace) -> int:
    return 1 + len(space.table.entries) + space.table.lanes.binned // _BINS_PER_ENTRY


def grow_node(workers: list[Worker], node: Records) -> Records:
    """Splits one node, if it can be split, and returns its children."""
    leader, table = workers[0], workers[0].space.table
    n_lanes, n_rows = len(table.column_of), _sizes(node)[0]
    n_cells = n_rows * _cost_of_a_row(leader.space)
    leader.push(node)
    if n_rows <= table.small_rows or n_cells < (
        _WORTH_SHARING if len(workers) > 1 else _LONGEST_CALL
    ):
        leader.grow()
        return leader.pop_all()
    n_shares = max(2 * len(workers), n_cells // _LONGEST_CALL)
    ends = (n_lanes * share // n_shares for share in range(n_shares))
    whole = {end - end % BLOCK * (end < table.lanes.binned) for end in ends}
    shares = [range(*pair) for pair in pairwise(sorted({*whole, n_lanes}))]

    def on_all(task: Callable[[Worker, State, range], None]) -> None:
        map_on_threads(
            lambda share, thread: task(workers[thread], leader.state, share), shares, len(workers)
        )

    if leader.pop_node():
        on_all(Worker.score_columns)
        if leader.set_floor():
            on_all(Worker.search_buckets)
        if leader.choose_split() and leader.apply_split():
            on_all(Worker.partition_columns)
    return leader.pop_all()


def grow_all(
    space: Workspace, n_threads: int, report: Callable[[float], None] = report_nothing
) -> None:
    """Grows the whole tree. `report` gets an estimate of the share of the work done, and is
    called between kernels on any thread, so it can stop them all by raising."""
    team, waiting = _Team(space, n_threads, report), root_of(space)
    while len(waiting):
        largest = team.node_to_share(waiting)
        if largest is None:
            waiting = team.share_subtrees(waiting)
        else:
            workers = [team.worker(index) for index in range(n_threads)]
            children = grow_node(workers, waiting[largest : largest + 1])
            waiting = joined([waiting[:largest], children, waiting[largest + 1 :]])
            team.report(waiting)
    for worker in team.workers.values():
        worker.flush()


class _Team:
    def __init__(self, space: Workspace, n_threads: int, report: Callable[[float], None]) -> None:
        self._space, self._n_threads, self._report = space, n_threads, report
        self._cost = _cost_of_a_row(space)
        self.workers: dict[int, Worker] = {}
        self._work_left = [0.0] * n_threads

    def worker(self, index: int) -> Worker:
        if index not in self.workers:
            self.workers[index] = Worker(self._space)
        return self.workers[index]

    def report(self, unclaimed: Records) -> None:
        if self._report is not report_nothing:
            left = sum(self._work_left) + _work_in(unclaimed)
            self._report(max(0.0, 1 - left / (_work_in(root_of(self._space)) or 1.0)))

    def node_to_share(self, nodes: Records) -> int | None:
        """The largest node, if it would keep other threads idle or is too large for one call."""
        sizes = _sizes(nodes)
        largest = max(sizes)
        is_lopsided = self._n_threads > 1 and largest * self._n_threads > 1.5 * sum(sizes)
        if largest * self._cost < (_WORTH_SHARING if is_lopsided else 8 * _LONGEST_CALL):
            return None
        return sizes.index(largest)

    def share_subtrees(self, nodes: Records) -> Records:
        """Returns no nodes, or those left when one of them again holds most of the work."""
        first, cost, left_over = self.worker(0), self._cost, [nodes[:0]]
        first.push(nodes)
        if self._space.shape[0] * cost < _FEW_CELLS:
            most_nodes = _FEW_NODES if self._n_threads > 1 else 2 * self._space.shape[0]
            first.grow(ALONE, _LONGEST_CALL // cost, most_nodes)
            if not first.n_waiting:
                self.report(nodes[:0])
                return nodes[:0]
        exchange = make_exchange(self._n_threads, _WORTH_GIVING, _WORTH_SHARING // cost + 1)
        has_ended = Event()

        def work(index: int, _thread: int) -> None:
            try:
                if not has_ended.is_set():
                    left_over.append(self._work(index, exchange, has_ended))
            finally:
                has_ended.set()

        map_on_threads(work, range(self._n_threads), self._n_threads)
        return joined(left_over)

    def _work(self, index: int, exchange: Exchange, has_ended: Event) -> Records:
        worker, nap = self.worker(index), _SHORTEST_NAP
        while exchange.n_busy and not has_ended.is_set():
            has_grown = worker.grow(exchange, _LONGEST_CALL // self._cost)
            if not has_grown and exchange.n_busy:
                has_ended.wait(nap)
            nap = _SHORTEST_NAP if has_grown else min(2 * nap, _LONGEST_NAP)
            is_alone = worker.n_waiting and exchange.n_busy == 1
            if is_alone and self.node_to_share(worker.waiting) is not None:
                self._work_left[index] = 0.0
                return worker.pop_all()
            if has_grown and self._report is not report_nothing:
                self._work_left[index] = _work_in(worker.waiting)
                self.report(exchange.offered)
        if not exchange.n_busy:
            has_ended.set()
            worker.flush()
        return worker.waiting[:0]
