"""The two textbook algorithms and reduced-error pruning, written straight from their rules."""

import math
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise


def gini(labels):
    return 1 - sum((count / len(labels)) ** 2 for count in Counter(labels).values())


def entropy(labels):
    return -sum(n / len(labels) * math.log2(n / len(labels)) for n in Counter(labels).values())


def grow_tree(X, y, max_depth, min_size):
    candidates = []
    if max_depth != 0 and len(y) >= min_size and len(set(y)) > 1:
        for feature in range(len(X[0])):
            for low, high in pairwise(sorted({row[feature] for row in X})):
                threshold = (low + high) / 2
                left = [i for i, row in enumerate(X) if row[feature] <= threshold]
                right = [i for i, row in enumerate(X) if row[feature] > threshold]
                score = sum(len(side) * gini([y[i] for i in side]) for side in (left, right))
                candidates.append((score / len(y), feature, threshold, left, right))
    if not candidates:
        return max(y, key=y.count)
    lowest = min(candidate[0] for candidate in candidates)
    _, feature, threshold, *sides = next(c for c in candidates if c[0] <= lowest + 1e-9)
    left, right = (
        grow_tree([X[i] for i in side], [y[i] for i in side], max_depth - 1, min_size)
        for side in sides
    )
    return {"feature": feature, "threshold": threshold, "left": left, "right": right}


@dataclass(eq=False)
class Node:
    features: list
    labels: list
    cls_max: object
    dim_split: int | None = None
    feature_uniq_split: list | None = None
    children: list = field(default_factory=list)
    splittable: bool = False


def id3(X, y):
    node = Node(X, y, max(sorted(y), key=y.count))
    values = [sorted(set(column)) for column in zip(*X, strict=True)]
    if len(set(y)) == 1 or all(len(own) == 1 for own in values):
        return node
    gains = []
    for dim, own in enumerate(values):
        parts = [[label for row, label in zip(X, y, strict=True) if row[dim] == v] for v in own]
        gains.append(entropy(y) - sum(len(part) * entropy(part) for part in parts) / len(y))
    tied = [dim for dim, gain in enumerate(gains) if gain >= max(gains) - 1e-9]
    dim = max(tied, key=lambda dim: len(values[dim]))
    node.splittable, node.dim_split, node.feature_uniq_split = True, dim, values[dim]
    for value in values[dim]:
        rows = [i for i, row in enumerate(X) if row[dim] == value]
        node.children.append(
            id3([X[i][:dim] + X[i][dim + 1 :] for i in rows], [y[i] for i in rows])
        )
    return node


def predict(node, row):
    if not node.splittable or row[node.dim_split] not in node.feature_uniq_split:
        return node.cls_max
    child = node.children[node.feature_uniq_split.index(row[node.dim_split])]
    return predict(child, row[: node.dim_split] + row[node.dim_split + 1 :])


def breadth_first(root):
    nodes = [root]
    for node in nodes:
        nodes += node.children if node.splittable else []
    return nodes


def prune(root, X, y, order, prune_ties):
    def n_right():
        return sum(predict(root, row) == label for row, label in zip(X, y, strict=True))

    def gain(node):
        before = n_right()
        node.splittable = False
        after = n_right()
        node.splittable = True
        return after - before

    least = 0 if prune_ties else 1
    if order == "bottom_up":
        for node in reversed(breadth_first(root)):
            if node.splittable and gain(node) >= least:
                node.splittable = False
        return
    while root.splittable:
        best = max((node for node in breadth_first(root) if node.splittable), key=gain)
        if gain(best) < least:
            return
        best.splittable = False


def outline(node):
    """What makes two ID3 trees the same."""
    if not node.splittable:
        return node.cls_max
    children = [outline(child) for child in node.children]
    return node.cls_max, node.dim_split, node.feature_uniq_split, children
