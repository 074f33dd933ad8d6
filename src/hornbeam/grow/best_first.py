"""Grows the leaf that gains most, again and again, up to a number of leaves."""

import heapq
from collections.abc import Callable, Sized
from typing import TypeVar

from hornbeam.grow.schedule import grow_node, root_of
from hornbeam.grow.workspace import Worker, Workspace
from hornbeam.kernels.layout import Records

Nodes = TypeVar("Nodes", bound=Sized)


def grow_best_first(
    space: Workspace, max_leaves: int, n_threads: int, report: Callable[[float], None]
) -> list[int]:
    """Returns the keys of the nodes whose split was worked out but not taken."""
    workers = [Worker(space) for _ in range(n_threads)]

    def split(nodes: Records, index: int) -> tuple[int, float, Records] | None:
        children = grow_node(workers, nodes[index : index + 1])
        key, gain = workers[0].last_noted[["key", "gain"]].item()
        return (key, gain, children) if len(children) else None

    refused = take_best_first(root_of(space), split, max_leaves, report)
    workers[0].hand_in()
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
