"""The one representation of "which rows go this way", which every text and export starts from."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from hornbeam.tree.nodes import Tree
from hornbeam.tree.schema import Schema


@dataclass(frozen=True, slots=True)
class Interval:
    """Encoded values with low < value <= high; an infinite end is no limit."""

    column: int
    low: float
    high: float
    missing: bool

    @property
    def is_empty(self) -> bool:
        """Whether no present value passes."""
        return self.low >= self.high

    def __and__(self, other: "Interval") -> "Interval":
        low, high = max(self.low, other.low), min(self.high, other.high)
        return Interval(self.column, low, high, self.missing and other.missing)


@dataclass(frozen=True, slots=True)
class Members:
    """The categories in `codes` or, if `negated`, every other value, unseen ones included."""

    column: int
    codes: frozenset[int]
    negated: bool
    missing: bool

    def __and__(self, other: "Members") -> "Members":
        if self.negated:
            codes = self.codes | other.codes if other.negated else other.codes - self.codes
        else:
            codes = self.codes - other.codes if other.negated else self.codes & other.codes
        negated = self.negated and other.negated
        return Members(self.column, codes, negated, self.missing and other.missing)


Condition = Interval | Members


def branch_conditions(schema: Schema, tree: Tree, node: int) -> list[Condition]:
    """A condition for each child of an inner node. Any row meets exactly one."""
    column, threshold = int(tree.column[node]), float(tree.threshold[node])
    missing, unseen = int(tree.missing_branch[node]), int(tree.unseen_branch[node])
    if not schema.columns[column].is_coded:
        return [
            Interval(column, -math.inf, threshold, missing == 0),
            Interval(column, threshold, math.inf, missing == 1),
        ]
    groups: list[list[int]] = [[] for _ in tree.children(node)]
    if math.isnan(threshold):
        codes, branches = tree.routes(node)
        for code, branch in zip(codes.tolist(), branches.tolist(), strict=True):
            groups[branch].append(code)
    else:
        for code in range(len(schema.columns[column].categories)):
            groups[code > threshold].append(code)
    groups[unseen] = [
        code for branch, group in enumerate(groups) if branch != unseen for code in group
    ]
    return [
        Members(column, frozenset(group), branch == unseen, branch == missing)
        for branch, group in enumerate(groups)
    ]


def edge_conditions(schema: Schema, tree: Tree) -> Iterator[tuple[int, Condition | None]]:
    """Each node in reading order, with the condition that leads to it (None for the root).

    Categories that an ancestor has ruled out are left out of a condition.
    """
    waiting: list[tuple[int, Condition | None, dict[int, Members]]] = [(0, None, {})]
    while waiting:
        node, condition, possible = waiting.pop()
        yield node, condition
        if tree.is_leaf[node]:
            continue
        branches = zip(tree.children(node), branch_conditions(schema, tree, node), strict=True)
        for child, branch in reversed(list(branches)):
            if isinstance(branch, Members):
                narrowed = possible[branch.column] & branch if branch.column in possible else branch
                waiting.append((child, narrowed, possible | {branch.column: narrowed}))
            else:
                waiting.append((child, branch, possible))
