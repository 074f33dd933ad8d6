"""The tree is the same whichever splitter ran."""

from dataclasses import astuple, replace

import numpy as np
import pytest

from hornbeam.data.encode import encode_training
from hornbeam.grow import parameters, schedule
from hornbeam.grow.checks import resolve
from hornbeam.grow.grower import Grower
from hornbeam.settings import Settings
from hornbeam.splitter import binning, lanes, quantiles
from hornbeam.tree.strides import flat_cells
from tests.reference.spread import assert_same_tree

N_VALUES = (2, 5, 2, 14, 40, 9, 10**6, 3, 10**6, 200, 4)
NEVER = 10**9
# The most values in a binned column, the least rows for buckets, and the most in a small node.
ALL_SORTED = (0, NEVER, 0)
WAYS = [(6, NEVER, 0), (6, NEVER, 30), (255, NEVER, 128), (6, 0, 0), (255, 0, 20), (255, 0, 254)]


def table(seed, criterion, n_rows=400):
    random = np.random.default_rng(seed)
    X = random.integers(0, N_VALUES, (n_rows, len(N_VALUES))).astype(float)
    y = (X / N_VALUES) @ random.normal(size=len(N_VALUES)) + random.normal(0, 0.3, n_rows)
    X[random.random(X.shape) < 0.1 * (random.random(len(N_VALUES)) < 0.5)] = np.nan
    is_regression = criterion in ("squared_error", "poisson")
    n_classes = 9 if is_regression else (2, 2, 3, 6)[seed % 4]
    y = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))
    weight = random.choice([0, 0.3, 1, 7], n_rows) if seed % 3 == 1 else None
    return encode_training(X, y, weight, categorical_features=[1, 2, 3], regression=is_regression)


def grown(data, settings, way, monkeypatch):
    monkeypatch.setattr(lanes, "LEAST_ROWS_FOR_BINS", 0 if way[0] else NEVER)
    monkeypatch.setattr(binning, "most_values", lambda *_: way[0])
    monkeypatch.setattr(lanes, "LEAST_ROWS_FOR_BUCKETS", way[1])
    monkeypatch.setattr(lanes, "SMALL_ROWS", way[2])
    grower = Grower(data, settings, guard_levels=bool(int(data.target[0]) % 2))
    used = grower.workspace(None, 1).table.lanes
    return used, list(grower.grow_each([None, np.arange(data.n_rows) % 3 > 0]))


def assert_splitters_agree(data, monkeypatch, ways=WAYS, **settings):
    """Returns the lanes of the last way."""
    settings, data = resolve(Settings(search="greedy", **settings), data)
    used, expected = grown(data, settings, ALL_SORTED, monkeypatch)
    assert used.binned == 0
    for way in ways:
        used, trees = grown(data, settings, way, monkeypatch)
        assert used.binned > 0
        for found, tree in zip(trees, expected, strict=True):
            assert_same_tree(found, tree)
    return used


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"min_samples_leaf": 7, "max_features": 3},
        {"min_weight_fraction_leaf": 0.013, "max_leaf_nodes": 25},
    ],
)
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
def test_cart(criterion, settings, monkeypatch):
    for seed in range(8):
        assert_splitters_agree(table(seed, criterion), monkeypatch, criterion=criterion, **settings)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
def test_monotonic_constraints(criterion, monkeypatch):
    settings = {"criterion": criterion, "monotonic_cst": [1, 0, 0, 0, -1, 1, 0, 0, 0, 0, 0]}
    for seed in (0, 1, 4, 5):
        assert_splitters_agree(table(seed, criterion), monkeypatch, **settings)


@pytest.mark.parametrize("algorithm", ["id3", "c45"])
def test_a_branch_for_each_category(algorithm, monkeypatch):
    for seed in range(8):
        assert_splitters_agree(table(seed, "entropy"), monkeypatch, algorithm=algorithm)


def awkward_columns(random, n_rows):
    normal = random.normal(size=(7, n_rows))
    return np.column_stack(
        [
            normal[0],
            normal[1].round(2),
            np.where(normal[2] > 3.2, 1e300 * normal[0], normal[2]),
            np.rint(np.exp(normal[3] + 4)) * (normal[0] > 0),
            np.where(normal[4] > 1, np.nan, normal[5] * 1e-200),
            1e9 + normal[6] * 1e-4,
            random.integers(0, 256, n_rows),
            np.arange(n_rows),
            normal[0] * 3,
        ]
    )


@pytest.mark.parametrize("signal", [0, 1, 1000])
@pytest.mark.parametrize("least", [1, 17])
@pytest.mark.parametrize(
    ("criterion", "n_classes"),
    [("gini", 2), ("gini", 5), ("entropy", 2), ("entropy", 5), ("squared_error", 0)],
)
def test_buckets_hide_no_better_cut(criterion, n_classes, least, signal, monkeypatch):
    random = np.random.default_rng([n_classes, least, signal])
    X = awkward_columns(random, 12_000)
    y = random.standard_t(2, len(X)) + signal * (
        np.sin(2 * X[:, 0]) + (X[:, 3] > 70) + np.isnan(X[:, 4]) * X[:, 1] + (X[:, 7] // 37 == 99)
    )
    if n_classes:
        y = np.digitize(y, np.quantile(y, np.linspace(0, 1, n_classes + 1)[1:-1] ** 3))
    data = encode_training(X, y, regression=not n_classes)
    settings = {"criterion": criterion, "min_samples_leaf": least, "max_depth": 14}
    used = assert_splitters_agree(data, monkeypatch, [(255, 0, 128)], **settings)
    assert used.binned - used.exact >= 7


@pytest.mark.parametrize(
    ("criterion", "n_classes"),
    [("gini", 2), ("gini", 8), ("entropy", 2), ("entropy", 8), ("squared_error", 0)],
)
def test_a_bucket_whose_rows_are_in_order_of_target_is_opened(criterion, n_classes, monkeypatch):
    """Such a bucket comes nearest its bound. The others hold each target equally often, so only
    the bound leads there, and a rival column gains a little less than the cut inside."""
    eighths = (1 + np.arange(4096) // 512).astype(np.uint8)
    monkeypatch.setattr(
        quantiles, "_bins_of_ticks", lambda shares: np.tile(eighths, (len(shares), 1))
    )
    monkeypatch.setattr(parameters, "COMPETITOR_DEPTH", 0)
    x, y, start = np.arange(4096.0), np.arange(4096) % (n_classes or 2), 3 * 512 + 8
    y[start : start + 496].sort()
    rival = (x < start) | ((start + 12 <= x) & (x < start + 248))
    data = encode_training(np.column_stack([rival, x + 0.5]), y, regression=not n_classes)
    settings, data = resolve(Settings(criterion=criterion, max_depth=1), data)
    used, (tree, _) = grown(data, settings, (255, 0, 0), monkeypatch)
    assert used.binned - used.exact == 1
    assert (tree.column[0], tree.n_rows[1]) == (1, start + 248)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_buckets_that_do_not_pay_give_way_to_a_sort_on_any_number_of_threads(
    n_classes, monkeypatch
):
    random = np.random.default_rng(n_classes)
    X = random.normal(size=(20_000, 1)) + 0.01 * random.normal(size=(20_000, 5))
    X[:, 0], X[random.random(len(X)) < 0.1, 4] = X[:, 0].round(), np.nan
    y = X[:, 1] + random.normal(size=len(X))
    y = np.digitize(y, np.linspace(-2, 2, n_classes + 1)[1:-1]) if n_classes else y
    data = encode_training(X, y, regression=not n_classes)
    settings = {"criterion": "entropy"} if n_classes else {}
    assert_splitters_agree(data, monkeypatch, [(255, 0, 128)], n_jobs=1, **settings)
    grower = Grower(data, Settings(n_jobs=1, **settings))
    space = grower.workspace(None, 1)
    space.table.late_entries[:] = 0
    schedule.grow_all(space, 1)
    assert space.table.late_entries.any()
    monkeypatch.setattr(schedule, "_WORTH_SHARING", 2_000)
    shared = Grower(data, Settings(n_jobs=3, **settings)).grow()
    np.testing.assert_equal(astuple(shared), astuple(grower.finish(space)))


def test_a_fraction_that_the_sample_missed_is_found(monkeypatch):
    x = np.arange(30_000.0) % 256
    x[-1] = 100.5
    data = encode_training(x[:, None], x > 100.2, regression=False)
    monkeypatch.setattr(quantiles, "_SPREAD", np.linspace(0, 0.99, len(quantiles._SPREAD)))
    used = assert_splitters_agree(data, monkeypatch, [(255, 0, 0)], max_depth=1)
    assert used.binned > used.exact


@pytest.mark.parametrize("scale", [1e-90, 1.0, 1e90])
def test_a_node_may_lie_in_one_bucket_or_gain_nothing_between_buckets(scale, monkeypatch):
    """The second half's rows come in pairs that cancel, so no cut there gains anything."""
    x = np.append(np.arange(40_000.0), 40_000 + np.arange(600) // 2) + 0.5
    y = np.append((abs(x[:40_000] - 20_070) < 69) * (x[:40_000] // 23), 9e3 + np.arange(600) % 2)
    data = encode_training(x[:, None], y * scale, regression=True)
    used = assert_splitters_agree(data, monkeypatch, [(255, 0, 16)], max_depth=30)
    assert used.binned > used.exact


@pytest.mark.parametrize(
    "laid_out",
    [np.asfortranarray, lambda X: X[::-1].copy()[::-1], lambda X: X.repeat(2, axis=1)[:, ::2]],
)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_cells_may_lie_in_memory_in_any_way(dtype, laid_out, monkeypatch):
    random = np.random.default_rng(0)
    X = random.normal(size=(1500, 5)).astype(np.float32).astype(float)
    X[:, 0] = X[:, 0].round()
    data = encode_training(X, X[:, 0] * X[:, 1] > X[:, 4], regression=False)
    other = encode_training(laid_out(X.astype(dtype)), data.target.astype(bool), regression=False)
    assert other.schema == data.schema
    trees = (grown(each, Settings(), (255, 0, 50), monkeypatch)[1][0] for each in (data, other))
    assert_same_tree(*trees)


def test_competitors_that_tie_are_the_lowest_cuts(monkeypatch):
    """Mirrored targets make two cuts of every column equal but for rounding."""
    for seed in range(20):
        half = np.random.default_rng(seed).random(20)
        X = np.arange(40.0)[:, None] + np.zeros(4)
        data = encode_training(X, np.append(half, half[::-1]), regression=True)
        for way in (ALL_SORTED, *WAYS):
            for weight in (None, np.full(40, 0.3)):
                settings = Settings(max_depth=1)
                tree = grown(replace(data, weight=weight), settings, way, monkeypatch)[1][0]
                assert set(tree.competitors.threshold[0]) == {tree.threshold[0]}
                assert tree.threshold[0] < 20


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("n_columns", [2, 5, 9, 19])
def test_two_classes_in_few_bins_are_counted_truly(n_columns, criterion, monkeypatch):
    random = np.random.default_rng(n_columns)
    X = random.integers(0, random.integers(2, 8, n_columns), (1500, n_columns)).astype(float)
    signal = X @ random.normal(size=n_columns) + random.normal(size=1500)
    X[random.random(X.shape) < 0.05 * (np.arange(n_columns) % 3 == 0)] = np.nan
    for shares in ([0.7], [0.3, 0.6]):  # Of three classes, a small node often holds two.
        y = np.digitize(signal, np.quantile(signal, shares))
        data, ways = encode_training(X, y, regression=False), [(255, NEVER, 0), (255, NEVER, 254)]
        assert_splitters_agree(data, monkeypatch, ways, criterion=criterion)


@pytest.mark.parametrize("order", ["C", "F"])
def test_whole_numbers_get_bins_in_order(order):
    random = np.random.default_rng(0)
    sets = [[-3, 0, 2], [250, 256, 300, 505], [0, 256], [1, 2, 2.5], [4, 4 + 2.0**32], range(256)]
    cells = np.array([random.choice(np.array(own, float), 9000) for own in sets]).T.copy(order)
    values = binning.find_values(flat_cells(cells), cells.shape, 255, 1)
    assert values.is_done.tolist() == [True, True, False, False, False, True]
    assert values.n_bins.tolist() == [6, 4, 2, 3, 2, -1]
    for index, column in enumerate(cells.T[:-1]):
        bins = values.bin_of[index, values.numbers[index]]
        assert bins.min() == 1
        ranks = (np.unique(own, return_inverse=True)[1] for own in (bins, column))
        np.testing.assert_array_equal(*ranks)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_bins_are_the_ranks_of_values(dtype, order, monkeypatch):
    monkeypatch.setattr(binning, "_CELLS_PER_CALL", 7000)
    monkeypatch.setattr(binning, "_CELLS_TO_SHARE", 1000)
    random = np.random.default_rng(0)
    few = random.choice([-0.0, 0.0, np.nan, -np.nan, -1e30, 2.5], (2000, 40))
    late = np.maximum(np.arange(2000), 1744)
    cells = np.array(np.column_stack([late, few, np.arange(2000) % 255]), dtype, order=order)
    values = binning.find_values(flat_cells(cells), cells.shape, 255, 3)
    assert values.n_bins.tolist() == [-1, *[3] * 40, 255]
    assert values.has_missing.tolist() == [False, *[True] * 40, False]
    for index, column in enumerate(cells.T[1:], 1):
        expected = (np.unique(column, return_inverse=True)[1] + 1) * ~np.isnan(column)
        np.testing.assert_array_equal(values.bin_of[index, values.numbers[index]], expected)
