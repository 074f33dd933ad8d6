"""The order in which nodes are grown, and which thread grows them.

A node's split depends on its rows alone, so no order changes the tree. A node that holds most of
the remaining work is shared among the threads by column. After that each thread grows whole
subtrees, which stay in its cache, and gives some away whenever another has run out.
"""

from collections.abc import Callable
from itertools import pairwise
from threading import Condition

import numpy as np

from hornbeam.arrays import Records
from hornbeam.grow.workspace import Worker, Workspace, root_of
from hornbeam.splitter.layout import BLOCK, OPEN, State
from hornbeam.threads import map_on_threads

# In cells: the least that repays waking threads, and the most that keeps Ctrl-C waiting briefly.
_WORTH_SHARING = 100_000
_LONGEST_CALL = 2_000_000


def _sizes(nodes: Records) -> Records:
    return np.asarray(nodes["end"] - nodes["start"])


def _work_in(nodes: Records) -> float:
    """The rows of each node times the levels that even splits would leave below it."""
    sizes = _sizes(nodes)
    return float(sizes @ np.log2(np.maximum(sizes, 1)))


def grow_node(workers: list[Worker], node: Records) -> Records:
    """Splits one node, if it can be split, and returns its children."""
    leader, table = workers[0], workers[0].space.table
    n_lanes, n_rows = len(table.column_of), int(_sizes(node)[0])
    n_cells = n_rows * (len(table.entries) + table.lanes.binned // 4)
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
        on_all(Worker.search_buckets)
        if leader.choose_split() and leader.apply_split():
            on_all(Worker.partition_columns)
    return leader.pop_all()


def grow_all(space: Workspace, n_threads: int, report: Callable[[float], None]) -> None:
    """Grows the whole tree. `report` gets an estimate of the share of the work done, and is
    called between kernels on any thread, so it can stop them all by raising."""
    workers = [Worker(space) for _ in range(n_threads)]
    n_columns = space.shape[1]
    waiting = root_of(space)
    whole = _work_in(waiting) or 1.0
    while len(waiting):
        largest = _node_to_share(waiting, n_columns, n_threads)
        if largest is not None:
            children = grow_node(workers, waiting[largest : largest + 1])
            waiting = _joined(waiting[:largest], children, waiting[largest + 1 :])
            report(1 - _work_in(waiting) / whole)
        elif n_threads > 1:
            waiting = _share_subtrees(workers, waiting, lambda left: report(1 - left / whole))
        else:
            workers[0].push(waiting)
            workers[0].grow(_LONGEST_CALL // n_columns)
            waiting = workers[0].pop_all()
            report(1 - _work_in(waiting) / whole)
    for worker in workers:
        worker.flush()


def _node_to_share(nodes: Records, n_columns: int, n_threads: int) -> int | None:
    """The largest node, if it would keep other threads idle or is too large for one call."""
    sizes = _sizes(nodes).tolist()
    largest = max(sizes)
    is_lopsided = n_threads > 1 and largest * n_threads > 1.5 * sum(sizes)
    if largest * n_columns < (_WORTH_SHARING if is_lopsided else 8 * _LONGEST_CALL):
        return None
    return int(sizes.index(largest))


def _joined(*lists: Records) -> Records:
    return np.concatenate([nodes.view(np.uint8) for nodes in lists]).view(OPEN)


def _share_subtrees(
    workers: list[Worker], nodes: Records, report: Callable[[float], None]
) -> Records:
    """Returns no nodes, or those left when one of them again holds most of the work.
    `report` gets the work that is left."""
    n_rows, n_columns = workers[0].space.shape
    budget = min(_LONGEST_CALL // n_columns, n_rows // 2)
    changed = Condition()
    unclaimed, left_over = _balance(nodes, len(workers)), [nodes[:0]]
    work_left = [0.0] * len(workers)
    n_busy, has_failed = 0, False

    def give_away(worker: Worker) -> None:
        waiting = worker.pop_all()
        if n_busy == 1 and _node_to_share(waiting, n_columns, len(workers)) is not None:
            left_over.append(waiting)
            return
        kept, *given = _balance(waiting, 1 + len(workers) - n_busy)
        worker.push(kept)
        unclaimed.extend(given)
        changed.notify_all()

    def work(index: int, _thread: int) -> None:
        nonlocal n_busy, has_failed
        worker = workers[index]
        try:
            while True:
                with changed:
                    while n_busy and not unclaimed and not has_failed:
                        changed.wait()
                    if not unclaimed or has_failed:
                        return
                    worker.push(unclaimed.pop())
                    work_left[index] = _work_in(worker.waiting)
                    n_busy += 1
                while worker.n_waiting and not has_failed:
                    worker.grow(budget)
                    with changed:
                        if n_busy < len(workers) and not unclaimed and worker.n_waiting:
                            give_away(worker)
                        work_left[index] = _work_in(worker.waiting)
                        left = sum(work_left) + sum(map(_work_in, unclaimed + left_over[1:]))
                    report(left)
                with changed:
                    n_busy -= 1
                    changed.notify_all()
        except BaseException:
            with changed:
                has_failed = True
                changed.notify_all()
            raise

    map_on_threads(work, range(len(workers)), len(workers))
    return _joined(*left_over)


def _balance(nodes: Records, n_shares: int) -> list[Records]:
    """Divides nodes into shares of about equal rows, with the largest at the bottom of each."""
    shares: list[list[int]] = [[] for _ in range(n_shares)]
    loads, sizes = [0] * n_shares, _sizes(nodes).tolist()
    for index in sorted(range(len(nodes)), key=sizes.__getitem__, reverse=True):
        lightest = loads.index(min(loads))
        shares[lightest].append(index)
        loads[lightest] += sizes[index]
    return [nodes[share] for share in shares if share] or [nodes]
