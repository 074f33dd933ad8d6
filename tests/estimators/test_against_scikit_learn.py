"""With `prune=None`, the tree is scikit-learn's wherever no split is tied."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from hornbeam import TreeClassifier, TreeRegressor

CLASS_CRITERIA = ["gini", "entropy"]
CRITERIA = [*CLASS_CRITERIA, "squared_error", "absolute_error", "poisson"]
RULES = [
    {},
    {"max_depth": 3},
    {"min_samples_split": 40},
    {"min_samples_split": 0.15},
    {"min_samples_leaf": 12},
    {"min_samples_leaf": 0.07},
    {"min_weight_fraction_leaf": 0.06},
    {"min_impurity_decrease": 0.011},
    {"max_leaf_nodes": 7},
    {"max_leaf_nodes": 9, "max_depth": 4, "min_samples_leaf": 5},
    {"ccp_alpha": 0.013},
    {"monotonic_cst": [1, -1, 0], "min_samples_leaf": 4},
    {"monotonic_cst": [-1, 0, 1], "max_leaf_nodes": 8},
]


def make_table(seed, criterion, weighted, n_classes=3, missing=0.0, n_rows=300):
    rng = np.random.default_rng(seed)
    # Exact in float32, which scikit-learn works in.
    X = rng.permuted(np.tile(np.arange(n_rows) / 2 ** (n_rows.bit_length() - 2), (3, 1)), axis=1).T
    y = np.abs(X[:, 0] - X[:, 1] + np.sin(3 * X[:, 2]) + rng.normal(3, 0.5, n_rows))
    if criterion in CLASS_CRITERIA:
        y = np.argsort(np.argsort(y)) * n_classes // n_rows
    X[rng.random(X.shape) < missing] = np.nan
    return X, y, rng.uniform(0.2, 3, n_rows) if weighted else None


def make_pair(criterion, **settings):
    if criterion in CLASS_CRITERIA:
        ours, theirs = TreeClassifier, DecisionTreeClassifier
    else:
        ours, theirs = TreeRegressor, DecisionTreeRegressor
    settings["criterion"] = criterion
    return ours(prune=None, **settings), theirs(random_state=0, **settings)


def count_equal_nodes(ours, theirs, X):
    """Walks both trees from the root. They may part only at a node where two splits tie."""
    a, b = ours.model_.tree, theirs.tree_
    rows_a, rows_b = (model.decision_path(X).toarray().T for model in (ours, theirs))
    waiting, count = [(0, 0)], 0
    while waiting:
        i, j = waiting.pop()
        count += 1
        assert a.n_rows[i] == b.n_node_samples[j]
        assert a.weight[i] == pytest.approx(b.weighted_n_node_samples[j])
        assert a.impurity[i] == pytest.approx(b.impurity[j], abs=1e-9)
        assert a.value[i] == pytest.approx(b.value[j, 0])
        # With weights, scikit-learn splits some pure nodes on their rounding errors.
        assert a.is_leaf[i] == (b.children_left[j] < 0 or a.impurity[i] == 0)
        if a.is_leaf[i]:
            continue
        own, other = list(a.children(i)), [b.children_left[j], b.children_right[j]]
        assert a.weight[own] @ a.impurity[own] == pytest.approx(
            b.weighted_n_node_samples[other] @ b.impurity[other], abs=1e-7
        )
        if a.column[i] == b.feature[j] and (rows_a[own[0]] == rows_b[other[0]]).all():
            waiting += zip(own, other, strict=True)
    return count


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("rule", RULES, ids=lambda rule: "+".join(rule))
@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_same_tree(criterion, rule, weighted):
    X, y, weight = make_table(1, criterion, weighted, 2 if "monotonic_cst" in rule else 3)
    ours, theirs = (model.fit(X, y, weight) for model in make_pair(criterion, **rule))
    # Small nodes often tie, as any column can part two rows.
    assert count_equal_nodes(ours, theirs, X) >= 0.4 * theirs.tree_.node_count


@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_same_tree_with_missing_cells(criterion):
    X, y, weight = make_table(2, criterion, True, missing=0.15)
    ours, theirs = (model.fit(X, y, weight) for model in make_pair(criterion, min_samples_leaf=9))
    assert count_equal_nodes(ours, theirs, X) == theirs.tree_.node_count


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("criterion", "n_classes"), [*((each, 2) for each in CRITERIA), ("gini", 300), ("entropy", 9)]
)
def test_the_same_tree_on_a_table_large_enough_for_threads(criterion, n_classes, weighted):
    X, y, weight = make_table(6, criterion, weighted, n_classes, n_rows=20_000)
    X[:, 1] = (X[:, 1] * 8).round()
    ours, theirs = (model.fit(X, y, weight) for model in make_pair(criterion, max_depth=4))
    assert count_equal_nodes(ours, theirs, X) >= 0.5 * theirs.tree_.node_count


@pytest.mark.parametrize("class_weight", ["balanced", {0: 3.0, 1: 0.5}])
def test_the_same_tree_with_class_weights(class_weight):
    X, y, _ = make_table(3, "gini", False, n_classes=5)
    pair = make_pair("gini", max_depth=3, class_weight=class_weight)
    ours, theirs = (model.fit(X, y.clip(0, 2)) for model in pair)
    assert count_equal_nodes(ours, theirs, X) == theirs.tree_.node_count


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_same_path_and_attributes(criterion, weighted):
    X, y, weight = make_table(5, criterion, weighted)
    ours, theirs = (model.fit(X, y, weight) for model in make_pair(criterion, min_samples_leaf=22))
    assert count_equal_nodes(ours, theirs, X) == theirs.tree_.node_count
    own, other = (model.cost_complexity_pruning_path(X, y, weight) for model in (ours, theirs))
    assert_allclose(own.ccp_alphas, other.ccp_alphas, atol=1e-12)
    assert_allclose(own.impurities, other.impurities)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    assert_allclose(ours.predict(X), theirs.predict(X))
    assert ours.score(X, y, weight) == pytest.approx(theirs.score(X, y, weight))
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())
    if criterion in CLASS_CRITERIA:
        assert_array_equal(ours.classes_, theirs.classes_)
        assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
