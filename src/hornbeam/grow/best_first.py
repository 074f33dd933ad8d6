"""Grows the leaf that gains most, again and again, up to a number of leaves."""

import heapq
import math
from collections.abc import Callable, Sized
from itertools import accumulate
from typing import TypeVar

import numpy as np

from hornbeam.arrays import Records
from hornbeam.grow.schedule import grow_all, grow_node
from hornbeam.grow.workspace import Batch, Worker, Workspace, merged, root_of

Nodes = TypeVar("Nodes", bound=Sized)

# Choosing a leaf in Python takes about as long as the kernels need to grow so many cells in full.
_CELLS_PER_CHOICE = 1500


def grow_best_first(
    space: Workspace, max_leaves: int, n_threads: int, report: Callable[[float], None]
) -> list[int]:
    """Returns the keys of the nodes whose split was worked out but not taken."""
    if max_leaves * _CELLS_PER_CHOICE > math.prod(space.shape):
        grow_all(space, n_threads, report)
        return _choose_among_grown(space.output, max_leaves)
    workers = [Worker(space) for _ in range(n_threads)]

    def split(nodes: Records, index: int) -> tuple[int, float, Records] | None:
        children = grow_node(workers, nodes[index : index + 1])
        key, gain = workers[0].last_record[["key", "gain"]].item()
        return (key, gain, children) if len(children) else None

    refused = take_best_first(root_of(space), split, max_leaves, report)
    workers[0].flush()
    return refused


def _choose_among_grown(output: list[Batch], max_leaves: int) -> list[int]:
    """Keeps only the records that growing leaf by leaf would have made."""
    batch = merged(output)
    nodes = batch.nodes
    if np.count_nonzero(nodes["n_children"] == 0) <= max_leaves:
        return []
    order = nodes["key"].argsort()
    keys, gains, counts = (nodes[field][order].tolist() for field in ("key", "gain", "n_children"))
    firsts = list(accumulate(counts, initial=1))
    reached = []

    def split(siblings: range, index: int) -> tuple[int, float, range] | None:
        node = siblings[index]
        reached.append(keys[node])
        children = range(firsts[node], firsts[node + 1])
        return (keys[node], gains[node], children) if children else None

    refused = take_best_first(range(1), split, max_leaves, lambda _: None)
    kept = np.sort(reached)
    output[:] = [
        Batch._make(
            own.compress(kept.take(kept.searchsorted(own["key"]), mode="clip") == own["key"])
            for own in batch
        )
    ]
    return refused


def take_best_first(
    nodes: Nodes,
    split: Callable[[Nodes, int], tuple[int, float, Nodes] | None],
    max_leaves: int,
    report: Callable[[float], None],
) -> list[int]:
    """Always splits the leaf that gains most. Gains that tie go to the leaf nearest the root, then
    the leftmost. `split` gives a node's key, gain and children. Returns the keys not taken."""
    candidates: list[tuple[float, int, Nodes]] = []
    refused: list[int] = []
    n_leaves = 1
    while True:
        for index in range(len(nodes)):
            if found := split(nodes, index):
                key, gain, children = found
                heapq.heappush(candidates, (-float(f"{gain:.9e}"), key, children))
        while candidates and n_leaves + len(candidates[0][2]) - 1 > max_leaves:
            refused.append(heapq.heappop(candidates)[1])
        if not candidates:
            return refused
        nodes = heapq.heappop(candidates)[2]
        n_leaves += len(nodes) - 1
        report(n_leaves / max_leaves)
