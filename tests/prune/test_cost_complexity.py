from dataclasses import replace

import numpy as np
import pytest

from hornbeam.prune.cost_complexity import (
    losses_by_alpha,
    nested_trees,
    node_risks,
    pruning_path,
)
from tests.reference.pruners import weakest_links
from tests.reference.random_models import chain_model, random_model

COSTS = np.array([[0.0, 1, 4], [2, 0, 1], [0.5, 3, 0]])


def with_gini(tree):
    return replace(tree, impurity=1 - np.square(tree.value).sum(axis=1))


@pytest.mark.parametrize("seed", range(30))
def test_equals_cutting_the_weakest_link_again_and_again(seed):
    tree, costs = with_gini(random_model(seed, n_rows=90)[0].tree), COSTS if seed % 2 else None
    if costs is not None:
        tree = replace(tree, label=np.argmin(tree.value @ costs, axis=1).astype(np.int32))
    risks = node_risks(tree, costs)
    levels, alphas, n_leaves = nested_trees(tree, risks)
    steps = weakest_links(tree, risks)

    assert alphas == pytest.approx([alpha for alpha, _ in steps])
    assert n_leaves.tolist() == [len(leaves) for _, leaves in steps]
    for alpha, (_, leaves) in zip(alphas, steps, strict=True):
        cut = levels <= alpha
        assert np.flatnonzero(tree.surviving(cut) & cut).tolist() == sorted(leaves)

    losses = np.random.default_rng(seed).random((tree.n_nodes, 2))
    expected = np.array([losses[leaves].sum(axis=0) for _, leaves in steps])
    assert pytest.approx(expected) == losses_by_alpha(tree, levels, losses, alphas).T

    total_at = dict(zip(*pruning_path(tree, risks), strict=True))
    assert list(total_at.values()) == pytest.approx([risks[leaves].sum() for _, leaves in steps])


def test_risk_under_costs_is_the_expected_cost_of_the_label():
    tree = random_model(0)[0].tree
    expected = sum(tree.value[1, true] * COSTS[true, tree.label[1]] for true in range(3))
    assert node_risks(tree, COSTS)[1] == pytest.approx(expected * tree.n_rows[1] / 300)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_ties_do_not_depend_on_the_scale_of_the_risk(scale):
    tree = with_gini(random_model(1)[0].tree)
    risks = node_risks(tree)
    assert nested_trees(tree, risks * scale)[2].tolist() == nested_trees(tree, risks)[2].tolist()


def test_a_very_deep_tree():
    tree = with_gini(chain_model(1500)[0].tree)
    levels, _, n_leaves = nested_trees(tree, node_risks(tree))
    assert n_leaves[-1] == 1
    assert (levels[1:] <= levels[tree.parent[1:]]).all()
