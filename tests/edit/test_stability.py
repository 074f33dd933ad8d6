import numpy as np
import pytest

from hornbeam import TreeClassifier, TreeRegressor
from hornbeam.errors import InputError

RNG = np.random.default_rng(0)
X = RNG.random((400, 4))


def test_a_true_split_recurs_and_a_chance_one_does_not():
    y = (X[:, 0] > 0.6) ^ (RNG.random(400) < 0.1)
    model = TreeClassifier(prune=None, max_depth=2).fit(X, y)
    found = model.stability(X, y, n_resamples=20)
    root, *others = found.splits
    assert (root.column, root.recurs, root.anywhere, root.competitor) == ("x0", 1, 1, None)
    assert 0.55 < root.threshold_low < root.threshold_high < 0.65
    assert np.mean([split.recurs for split in others]) < 0.7
    assert 0.9 < found.least_agreement < found.agreement < 1
    assert model.stability(X, y, n_resamples=20) == found
    assert f"{found.agreement:.1%}" in str(found)


def test_groups_may_be_named_as_in_fit():
    table, y = {"a": X[:, 0], "b": X[:, 1], "shop": np.arange(400) // 10}, X[:, 0] + X[:, 2] > 1
    model = TreeClassifier(max_depth=2).fit(table, y, groups="shop")
    by_name, by_values, by_row = (
        model.stability(table, y, n_resamples=4, groups=groups)
        for groups in ("shop", table["shop"], None)
    )
    assert by_name == by_values != by_row


def test_twin_columns_share_the_root():
    twins = X[:, :1] + 0.3 * X[:, 1:3]
    model = TreeRegressor(prune=None, max_depth=1).fit(twins, X[:, 0])
    (root,) = model.stability(twins, X[:, 0]).splits
    assert 0 < root.recurs < 1
    assert root.recurs + root.competitor_share == pytest.approx(1)
    with pytest.raises(InputError, match="n_resamples"):
        model.stability(twins, X[:, 0], n_resamples=0)


def test_a_row_that_is_drawn_twice_does_not_make_noise_look_like_signal():
    cells, noise = (X * 6).astype(int), RNG.random(400) < 0.5
    found = TreeClassifier().fit(cells, noise).stability(cells, noise, n_resamples=9)
    assert np.median(found.leaves) < 8
