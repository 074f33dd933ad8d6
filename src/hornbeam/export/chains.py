"""A tree as nested if / else-if chains, for languages that limit how deep code may nest.

At each split, the branch that would nest deepest carries its parent's chain on instead of opening
one of its own. Chains then nest at most log2(leaves) deep, however deep the tree is, and each
split is still written once.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam.model.model import Model
from hornbeam.tree.conditions import Condition, Interval, branch_conditions
from hornbeam.tree.schema import Kind
from hornbeam.tree.values import last_at_most


class Chain(NamedTuple):
    """A row takes the first arm whose condition it meets, or else ends at the node `otherwise`."""

    arms: list[tuple[Condition, "Chain"]]
    otherwise: int
    nesting: int  # 0 with no arms


def to_chain(model: Model, ends: NDArray[np.bool_]) -> Chain:
    """`ends` marks the nodes to stop at, among them every leaf."""
    tree = model.tree
    chains: dict[int, Chain] = {}
    # Arms are gathered from the leaves up, so each list is turned round once it is complete.
    for node in reversed(np.flatnonzero(tree.surviving(ends)).tolist()):
        if ends[node]:
            chains[node] = Chain([], node, 0)
            continue
        conditions = branch_conditions(model.schema, tree, node)
        branches = list(zip(conditions, map(chains.pop, tree.children(node)), strict=True))
        # Among equals the missing cells carry on, which saves testing for them.
        ranks = [(chain.nesting, condition.missing) for condition, chain in branches]
        _, carried = branches.pop(ranks.index(max(ranks)))
        for _, chain in branches:
            chain.arms.reverse()
        carried.arms.extend(reversed(branches))
        nesting = max(carried.nesting, 1 + max(chain.nesting for _, chain in branches))
        chains[node] = carried._replace(nesting=nesting)
    chains[0].arms.reverse()
    return chains[0]


def interval_comparison(kind: Kind, branch: Interval, write: Callable[[Any], str]) -> str | None:
    """Such as "<= 3": None if no present value takes the branch, and empty if all do."""
    if branch.is_empty:
        return None
    operator, end = (">", branch.low) if math.isfinite(branch.low) else ("<=", branch.high)
    return f"{operator} {write(last_at_most(kind, end))}" if math.isfinite(end) else ""
