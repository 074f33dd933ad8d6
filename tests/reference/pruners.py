"""The pruners as the books give them: recursive, and recomputing everything at every step."""

import math
from statistics import NormalDist

import numpy as np


def leaves_under(tree, node, cut):
    if tree.is_leaf[node] or node in cut:
        return [node]
    return [leaf for child in tree.children(node) for leaf in leaves_under(tree, child, cut)]


def splits_under(tree, node, cut):
    if tree.is_leaf[node] or node in cut:
        return []
    return [node, *(s for child in tree.children(node) for s in splits_under(tree, child, cut))]


def weakest_links(tree, risks):
    """Breiman's sequence, as (alpha, the leaves that are left), starting at alpha 0."""
    cut, steps, alpha = set(), [], 0.0

    def strength(node):
        leaves = leaves_under(tree, node, cut)
        return (risks[node] - sum(risks[leaf] for leaf in leaves)) / (len(leaves) - 1)

    while True:
        while weak := [n for n in splits_under(tree, 0, cut) if strength(n) <= alpha + 1e-12]:
            cut.update(weak)
        steps.append((alpha, leaves_under(tree, 0, cut)))
        if not splits_under(tree, 0, cut):
            return steps
        alpha = min(map(strength, splits_under(tree, 0, cut)))


def reduced_error(tree, paths, loss_at, order, prune_ties):
    """The leaves that are left. `loss_at(row, node)` is the loss if that node predicts the row."""
    cut = set()

    def total(cut):
        ends = (next((node for node in path if node in cut), path[-1]) for path in paths)
        return sum(loss_at(row, node) for row, node in enumerate(ends))

    def is_worth(gain):
        return gain >= -1e-9 if prune_ties else gain > 1e-9

    if order == "bottom_up":
        for node in reversed(splits_under(tree, 0, cut)):
            if is_worth(total(cut) - total(cut | {node})):
                cut.add(node)
    while order == "best_first" and (splits := sorted(splits_under(tree, 0, cut))):
        gains = [round(total(cut) - total(cut | {node}), 9) for node in splits]
        if not is_worth(max(gains)):
            break
        cut.add(splits[gains.index(max(gains))])
    return leaves_under(tree, 0, cut)


def added_errors(total, wrong, confidence=0.25):
    if wrong < 1:
        for_none = total * (1 - confidence ** (1 / total))
        return for_none + wrong * (added_errors(total, 1) - for_none)
    if wrong + 0.5 >= total:
        return max(total - wrong, 0)
    z, rate = NormalDist().inv_cdf(1 - confidence), (wrong + 0.5) / total
    root = math.sqrt(rate / total - rate**2 / total + z**2 / (4 * total**2))
    return total * (rate + z**2 / (2 * total) + z * root) / (1 + z**2 / total) - wrong


def pessimistic(tree, cells, target, weight, branch_per_category):
    """Each leaf's rows after C4.5's pruning. A subtree is None or (node, {branch: subtree})."""

    def nested(node):
        below = {branch: nested(child) for branch, child in enumerate(tree.children(node))}
        return (node, below) if below else None

    def branch(node, row):
        cell = cells[row, tree.column[node]]
        if math.isnan(cell):
            return tree.missing_branch[node]
        if not math.isnan(tree.threshold[node]):
            return int(cell > tree.threshold[node])
        unseen = -1 - cell if branch_per_category else tree.unseen_branch[node]
        return dict(zip(*tree.routes(node), strict=True)).get(cell, unseen)

    def parts(node, rows):
        taken = np.array([branch(node, row) for row in rows])
        return {key: rows[taken == key] for key in np.unique(taken)}

    def leaves(subtree, rows):
        if subtree is None:
            return [rows]
        node, below = subtree
        return [x for key, part in parts(node, rows).items() for x in leaves(below.get(key), part)]

    def errors(subtree, rows, add=added_errors):
        counts = [np.bincount(target[leaf], weight[leaf]) for leaf in leaves(subtree, rows)]
        return sum(c.sum() - c.max() + add(c.sum(), c.sum() - c.max()) for c in counts)

    def collapse(subtree, rows):
        if errors(subtree, rows, lambda *_: 0) >= errors(None, rows, lambda *_: 0) - 1e-9:
            return None
        node, below = subtree
        return node, {key: collapse(below[key], part) for key, part in parts(node, rows).items()}

    def prune(subtree, rows):
        if subtree is None:
            return None
        node, below = subtree
        split = parts(node, rows)
        below = {key: prune(below.get(key), part) for key, part in split.items()}
        largest = below[max(split, key=lambda key: (weight[split[key]].sum(), key))]
        as_split, as_raised = errors((node, below), rows), errors(largest, rows)
        if errors(None, rows) <= min(as_split, as_raised) + 0.1:
            return None
        return prune(largest, rows) if as_raised <= as_split + 0.1 else (node, below)

    rows = np.flatnonzero(weight)
    return leaves(prune(collapse(nested(0), rows), rows), rows)
