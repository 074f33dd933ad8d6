"""The engine, judged node by node on small seeded tables that are full of ties."""

from dataclasses import replace

import numpy as np
import pytest

from hornbeam.data.encode import Coded, encode_training
from hornbeam.grow.checks import resolve
from hornbeam.grow.grower import Grower
from hornbeam.settings import Settings
from hornbeam.splitter import binning, lanes
from hornbeam.tree.traversal import find_leaves
from tests.reference.splits import Judge

N_SEEDS = 10
CLASS_CRITERIA = ["gini", "entropy"]
# The rarest first, so that in a parallel run no other test waits for the same kernel to compile.
CRITERIA = ["absolute_error", "poisson", "squared_error", "entropy", "gini"]


@pytest.fixture(autouse=True, params=["sorted", "bins", "ranks"])
def splitter(request, monkeypatch):
    if request.param != "sorted":
        monkeypatch.setattr(lanes, "LEAST_ROWS_FOR_BINS", 0)
        monkeypatch.setattr(lanes, "SMALL_ROWS", 0 if request.param == "bins" else 12)
        monkeypatch.setattr(
            binning, "most_values", lambda *_: 255 if request.param == "bins" else 2
        )


def tied_table(seed, criterion, kinds, missing=0.0, weighted=False, n_classes=None):
    """`kinds` has a letter per column: number, category, ordered or boolean."""
    rng = np.random.default_rng(seed)
    n_rows = int(rng.integers(4, 32))
    columns = {}
    for index, kind in enumerate(kinds):
        n_values = 2 if kind == "b" else int(rng.integers(1, 6))
        codes = np.where(rng.random(n_rows) < missing, -1, rng.integers(0, n_values, n_rows))
        if kind == "n":
            columns[f"c{index}"] = np.where(codes < 0, np.nan, codes * 0.3 - 0.6)
        else:
            values = (False, True) if kind == "b" else "edcba"
            columns[f"c{index}"] = Coded(codes, values, ordered=kind == "o")
    y = rng.integers(0, n_classes or rng.choice([2, 2, 3, 7]), n_rows)
    y[0] = 1
    weight = rng.choice([0, 0.25, 1, 1, 3], n_rows) if weighted else np.ones(n_rows)
    weight[0] = 1
    regression = criterion not in CLASS_CRITERIA
    return encode_training(columns, y, weight if weighted else None, regression=regression)


def judge(data, **settings):
    settings, data = resolve(Settings(prune=None, **settings), data)
    tree = Grower(data, settings).grow()
    verdict = Judge(data, settings)
    verdict.check(tree)
    leaves = find_leaves(data.schema, tree, data.cells)
    for node, rows, parts in verdict.walk(tree):
        assert parts or (leaves[rows] == node).all()
    return tree


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("missing", [0, 0.25])
@pytest.mark.parametrize("kinds", ["nnn", "cc", "bonc"])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_cart(criterion, kinds, missing, weighted):
    for seed in range(N_SEEDS):
        judge(tied_table(seed, criterion, kinds, missing, weighted), criterion=criterion)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("missing", [0, 0.25])
@pytest.mark.parametrize("kinds", ["cccc", "nbco"])
def test_id3(kinds, missing, weighted):
    for seed in range(N_SEEDS):
        judge(tied_table(seed, "entropy", kinds, missing, weighted), algorithm="id3")


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("kinds", "missing"), [("cccc", 0), ("cbc", 0.25), ("nbcon", 0), ("non", 0.2)]
)
def test_c45(kinds, missing, weighted):
    for seed in range(2 * N_SEEDS):
        judge(tied_table(seed, "entropy", kinds, missing, weighted), algorithm="c45")


@pytest.mark.parametrize(
    "rule",
    [
        {"min_samples_leaf": 3},
        {"min_samples_split": 7},
        {"min_weight_fraction_leaf": 0.13},
        {"min_impurity_decrease": 0.031},
        {"max_depth": 2},
        {"max_features": 1},
    ],
    ids=lambda rule: next(iter(rule)),
)
@pytest.mark.parametrize("criterion", [*CRITERIA, "id3"])
def test_stopping_rules(criterion, rule):
    settings = {"algorithm": "id3"} if criterion == "id3" else {"criterion": criterion}
    for seed in range(N_SEEDS):
        data = tied_table(seed, settings.get("criterion", "gini"), "ncnc", 0.15, seed % 2)
        judge(data, **settings, **rule)


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
def test_a_cost_matrix_steers_splits_and_labels(algorithm):
    for seed in range(2 * N_SEEDS):
        data = tied_table(seed, "gini", "ncn", 0.1, seed % 2)
        size = len(data.schema.target.classes)
        costs = np.random.default_rng(seed).integers(1, 6, (size, size)) * (1 - np.eye(size))
        if size > 1:
            judge(data, algorithm=algorithm, cost_matrix=costs, max_depth=3)


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
def test_a_leaf_limit_is_kept_with_the_same_splits(algorithm):
    for seed in range(N_SEEDS):
        data = tied_table(seed, "gini", "ncc", 0.1, seed % 2)
        tree = judge(data, algorithm=algorithm, max_leaf_nodes=5)
        assert tree.n_leaves <= 5
        if algorithm == "cart":
            assert tree.n_leaves == min(5, judge(data).n_leaves)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_mask_of_rows_grows_the_tree_of_those_rows(criterion):
    for seed in range(N_SEEDS):
        data = tied_table(seed, criterion, "ncno", 0.15, seed % 2)
        settings, data = resolve(Settings(prune=None, criterion=criterion), data)
        masks = np.random.default_rng(seed).random((2, data.n_rows)) < 0.7
        masks[:, 0] = True
        for mask, tree in zip(masks, Grower(data, settings).grow_each(list(masks)), strict=True):
            Judge(data.take(mask), settings).check(tree)


@pytest.mark.parametrize(
    ("criterion", "n_classes"), [("gini", 2), ("entropy", 5), ("squared_error", 9), ("poisson", 9)]
)
def test_the_best_subset_of_many_categories_is_found(criterion, n_classes):
    rng = np.random.default_rng(0)
    X = {"town": Coded(rng.integers(-1, 10, 200), list("abcdefghij"))}
    regression = criterion not in CLASS_CRITERIA
    data = encode_training(X, rng.integers(0, n_classes, 200), regression=regression)
    assert judge(data, criterion=criterion, max_depth=1).n_leaves == 2


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@pytest.mark.parametrize("kinds", ["nnn", "ccc"])
def test_weights_may_be_many_orders_of_magnitude_apart(criterion, kinds):
    """Ties are too many here to name the winner, but no split may gain less than a tie."""
    for seed in range(N_SEEDS):
        data, random = tied_table(seed, criterion, kinds, 0.1), np.random.default_rng(seed)
        powers = random.uniform(-20, 20, data.n_rows)
        data = replace(data, weight=10 ** (powers if seed % 2 else 20 * np.sign(powers)))
        settings, data = resolve(Settings(prune=None, criterion=criterion), data)
        tree, verdict = Grower(data, settings).grow(), Judge(data, settings)
        for node, rows, parts in verdict.walk(tree):
            assert tree.value[node] == pytest.approx(verdict.value(rows))
            assert bool(parts) == bool(verdict.winners(rows, 0))
            if parts:
                gains = {tuple(split.parts[0]): split.gain for split in verdict.splits(rows)}
                # The judge itself knows a mean to 16 digits, and so a variance to 1e-31.
                tie = 1e-9 * (1 if verdict.n_classes else verdict.impurity(rows)) + 1e-30
                assert gains[tuple(parts[0])] >= max(gains.values()) - 1.01 * tie
