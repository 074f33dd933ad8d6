"""However the work is shared out, the tree is the same."""

import multiprocessing
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple

import numpy as np
import pytest

from hornbeam.data.encode import encode_training
from hornbeam.grow import best_first, schedule, workspace
from hornbeam.grow.grower import Grower
from hornbeam.settings import Settings
from hornbeam.tree.traversal import find_leaves


def table(regression=False, n_rows=30_000):
    random = np.random.default_rng(5)
    X = random.normal(size=(n_rows, 7))
    X[:, 1], X[:, 2], X[:, 3] = X[:, 1].round(1), (X[:, 2] * 3).round(), X[:, 3].round()
    y = X[:, 0] * X[:, 1] + np.sin(X[:, 2]) + random.normal(size=n_rows)
    X[random.random(X.shape) < 0.03] = np.nan
    y = y if regression else np.digitize(y, [-1, 1])
    return encode_training(X, y, categorical_features=[2, 3], regression=regression)


def assert_same(tree, other):
    np.testing.assert_equal(astuple(tree), astuple(other))


@pytest.mark.parametrize(
    ("regression", "settings"),
    [
        (False, {}),
        (True, {}),
        (False, {"algorithm": "id3"}),
        (False, {"algorithm": "c45"}),
        (False, {"max_features": 3, "random_state": 4}),
        (True, {"max_leaf_nodes": 60}),
        (True, {"monotonic_cst": (1, 0, 0, 0, -1, 0, 0)}),
    ],
)
def test_threads_and_full_lists_change_nothing(regression, settings, monkeypatch):
    data = table(regression)
    alone = Grower(data, Settings(n_jobs=1, **settings)).grow()
    assert_same(Grower(data, Settings(n_jobs=2, **settings)).grow(), alone)
    monkeypatch.setattr(workspace, "_BUFFER_LENGTH", 40)
    monkeypatch.setattr(schedule, "_WORTH_SHARING", 5_000)
    monkeypatch.setattr(schedule, "_WORTH_GIVING", 2)
    monkeypatch.setattr(schedule, "_LONGEST_CALL", 3_000)
    assert_same(Grower(data, Settings(n_jobs=5, **settings)).grow(), alone)
    reached = np.bincount(find_leaves(data.schema, alone, data.cells), minlength=alone.n_nodes)
    np.testing.assert_array_equal(reached, alone.n_rows * alone.is_leaf)


@pytest.mark.parametrize(("regression", "algorithm"), [(True, "cart"), (False, "c45")])
@pytest.mark.parametrize("max_leaves", [2, 37, 10**6])
def test_choosing_leaves_afterwards_gives_the_tree_grown_leaf_by_leaf(
    regression, algorithm, max_leaves, monkeypatch
):
    settings, trees = Settings(algorithm=algorithm, max_leaf_nodes=max_leaves), []
    for cells_per_choice in (0, 10**9):
        monkeypatch.setattr(best_first, "_CELLS_PER_CHOICE", cells_per_choice)
        trees.append(Grower(table(regression, 2_000), settings).grow())
    assert_same(*trees)


def test_threads_pass_nodes_to_each_other_and_lose_none(monkeypatch):
    grower = Grower(table(regression=True), Settings())
    alone, n_batches = grower.grow(), []
    monkeypatch.setattr(schedule, "_WORTH_GIVING", 1)
    monkeypatch.setattr(workspace, "_BUFFER_LENGTH", 10**6)  # A thread then writes one batch.
    for n_threads in (2, 3, 16) * 5:
        space = grower.workspace(None, 1)
        schedule.grow_all(space, n_threads)
        n_batches.append(len(space.output))
        assert_same(grower.finish(space), alone)
    assert max(n_batches) > 2


def count_leaves(_=None):
    return Grower(table(), Settings(n_jobs=2)).grow().n_leaves


def test_fits_run_side_by_side_and_after_a_fork():
    expected = count_leaves()
    with ThreadPoolExecutor(3) as callers:
        assert list(callers.map(count_leaves, range(3))) == [expected] * 3
    if "fork" in multiprocessing.get_all_start_methods():
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            children = multiprocessing.get_context("fork").Pool(1)
        with children:
            assert children.apply_async(count_leaves).get(60) == expected
            # Java, once another test has started it here, keeps SIGTERM from ending the child.
            children.close()
            children.join()


@pytest.mark.parametrize("n_trees", [1, 6])
def test_an_interrupt_stops_every_thread(n_trees, monkeypatch):
    monkeypatch.setattr(schedule, "_LONGEST_CALL", 20_000)
    reports = []

    def interrupt(stage, share):
        reports.append(stage)
        if reports.count("Growing") == 3:
            raise KeyboardInterrupt

    grower = Grower(table(), Settings(n_jobs=2), progress=interrupt)
    with pytest.raises(KeyboardInterrupt):
        list(grower.grow_each([None] * n_trees))
    assert reports.count("Growing") == 3


@pytest.mark.parametrize("n_threads", [1, 2])
def test_progress_follows_the_work(monkeypatch, n_threads):
    monkeypatch.setattr(schedule, "_LONGEST_CALL", 20_000)
    monkeypatch.setattr(
        "hornbeam.grow.grower.grow_all",
        lambda space, _threads, _report: schedule.grow_all(space, n_threads, shares.append),
    )
    shares = []
    Grower(table(), Settings()).grow()
    steps = np.diff([0, *sorted(shares)])
    assert min(shares) >= 0
    assert max(shares) == 1
    assert steps.max() < 0.15
