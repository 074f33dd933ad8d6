"""The order in which nodes are grown, and which thread grows them.

A node's split depends on its rows alone, so no order changes the tree. A node that holds most of
the remaining work is shared among the threads by column. After that each thread grows whole
subtrees, which stay in its cache, and gives some away whenever another has run out.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from threading import Condition

import numpy as np

from hornbeam.arrays import Records
from hornbeam.grow.workspace import Worker, Workspace, joined, root_of
from hornbeam.splitter.layout import BLOCK, State
from hornbeam.threads import map_on_threads

# In cells: the least that repays sharing a node, the least that is worth giving to an idle thread,
# and the most that keeps Ctrl-C waiting briefly.
_WORTH_SHARING, _WORTH_GIVING, _LONGEST_CALL = 300_000, 3_000, 4_000_000
_WORTH_THREADS = 150_000  # A tree that needs less is done before another thread could help.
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
    if n_threads > 1 and space.shape[0] * _cost_of_a_row(space) < _WORTH_THREADS:
        waiting = team.start_alone(waiting)
    while len(waiting):
        largest = team.node_to_share(waiting)
        if largest is None:
            waiting = team.share_subtrees(waiting)
        else:
            workers = [team.worker(index) for index in range(n_threads)]
            children = grow_node(workers, waiting[largest : largest + 1])
            waiting = joined([waiting[:largest], children, waiting[largest + 1 :]])
            team.report([waiting])
    for worker in team.workers.values():
        worker.flush()


class _Team:
    def __init__(self, space: Workspace, n_threads: int, report: Callable[[float], None]) -> None:
        self._space, self._n_threads, self._report = space, n_threads, report
        self.workers: dict[int, Worker] = {}
        self._cost, self._is_wanted = _cost_of_a_row(space), np.zeros(1, np.bool_)
        self._changed = Condition()
        self._unclaimed: list[Records] = []
        self._left_over: list[Records] = []
        self._work_left = [0.0] * n_threads
        self._n_busy, self._has_failed = 0, False

    def worker(self, index: int) -> Worker:
        if index not in self.workers:
            self.workers[index] = Worker(self._space, self._is_wanted)
        return self.workers[index]

    def report(self, lists: list[Records]) -> None:
        if self._report is not report_nothing:
            left = sum(self._work_left) + sum(map(_work_in, lists))
            self._report(1 - left / (_work_in(root_of(self._space)) or 1.0))

    def node_to_share(self, nodes: Records) -> int | None:
        """The largest node, if it would keep other threads idle or is too large for one call."""
        sizes = _sizes(nodes)
        largest = max(sizes)
        is_lopsided = self._n_threads > 1 and largest * self._n_threads > 1.5 * sum(sizes)
        if largest * self._cost < (_WORTH_SHARING if is_lopsided else 8 * _LONGEST_CALL):
            return None
        return sizes.index(largest)

    def start_alone(self, root: Records) -> Records:
        worker = self.worker(0)
        worker.push(root)
        worker.grow(2 * _WORTH_THREADS // self._cost)
        return worker.pop_all()

    def share_subtrees(self, nodes: Records) -> Records:
        """Returns no nodes, or those left when one of them again holds most of the work."""
        self._unclaimed, self._left_over = _balance(nodes, self._n_threads)[::-1], [nodes[:0]]
        map_on_threads(lambda index, _: self._work(index), range(self._n_threads), self._n_threads)
        return joined(self._left_over)

    def _work(self, index: int) -> None:
        try:
            worker = self.worker(index)
            while self._claim(worker, index):
                while worker.n_waiting and not self._has_failed:
                    worker.grow(_LONGEST_CALL // self._cost, _WORTH_GIVING // self._cost + 2)
                    with self._changed:
                        if self._is_wanted[0] and worker.n_waiting:
                            self._give_away(worker)
                        self._note_work(worker, index)
                        others = self._unclaimed + self._left_over
                    self.report(others)
                with self._changed:
                    self._n_busy -= 1
                    if not self._n_busy:
                        self._changed.notify_all()
            if len(self._left_over) == 1:
                worker.flush()
        except BaseException:
            with self._changed:
                self._has_failed = True
                self._changed.notify_all()
            raise

    def _claim(self, worker: Worker, index: int) -> bool:
        """Waits for some nodes, and says whether there were any."""
        with self._changed:
            while self._n_busy and not self._unclaimed and not self._has_failed:
                self._is_wanted[0] = True
                self._changed.wait()
            if not self._unclaimed or self._has_failed:
                return False
            worker.push(self._unclaimed.pop())
            self._note_work(worker, index)
            self._n_busy += 1
            self._is_wanted[0] = self._n_busy < self._n_threads and not self._unclaimed
            return True

    def _note_work(self, worker: Worker, index: int) -> None:
        if self._report is not report_nothing:
            self._work_left[index] = _work_in(worker.waiting)

    def _give_away(self, worker: Worker) -> None:
        waiting = worker.pop_all()
        if self._n_busy == 1 and self.node_to_share(waiting) is not None:
            self._left_over.append(waiting)
            return
        kept, *given = _balance(waiting, 1 + self._n_threads - self._n_busy)
        worker.push(kept)
        if given:
            self._unclaimed.extend(given)
            self._is_wanted[0] = False
            self._changed.notify_all()


def _balance(nodes: Records, n_shares: int) -> list[Records]:
    """Divides nodes into shares of about equal rows, with the largest at the bottom of each."""
    if n_shares == 1 or len(nodes) == 1:
        return [nodes]
    shares: list[list[int]] = [[] for _ in range(n_shares)]
    loads, sizes = [0] * n_shares, _sizes(nodes)
    for index in sorted(range(len(nodes)), key=sizes.__getitem__, reverse=True):
        lightest = loads.index(min(loads))
        shares[lightest].append(index)
        loads[lightest] += sizes[index]
    return [nodes.take(share) for share in shares if share]
