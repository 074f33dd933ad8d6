"""A first run, whose kernels are not compiled, gives what later runs give."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hornbeam import TreeClassifier, TreeRegressor
from hornbeam.splitter import lanes
from tests.reference.spread import assert_same_model, mixed_table, with_classes

VALUES = mixed_table(90, noise=0.5)
TWO, FOUR = with_classes(VALUES), with_classes(VALUES, 4)
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, len(VALUES))
# Long enough for bins, with counts past 255, which would overflow in a narrow type.
LONG = with_classes(mixed_table(700, seed=1))
LONG_WITH_TAGS = LONG.assign(tag=[f"t{row % 300}" for row in range(700)])[["tag", *LONG]]
# Wide enough for two threads, and with so few values that it is counted a word at a time.
FLAGS = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (1100, 40))).add_prefix("x")
FLAGS["y"] = FLAGS.x0 + FLAGS.x9 + FLAGS.x39 > 3
TINY = TWO[["smooth", "few", "y"]][:24]

CASES = {
    "default": (TreeClassifier(cv=3), TWO, None),
    "long": (TreeClassifier(prune=None, max_depth=3), LONG, None),
    "long values": (TreeRegressor(prune=None, max_depth=5), mixed_table(450), None),
    # Its categories are too many for bins, so its lanes are not in the order of its columns.
    "many categories": (TreeClassifier(prune=None, max_depth=3), LONG_WITH_TAGS, None),
    "few values": (TreeClassifier(prune=None, n_jobs=2), FLAGS, None),
    "weights": (TreeClassifier(prune=None), FOUR, WEIGHTS),
    "drawn columns": (TreeClassifier(prune=None, max_features=2, random_state=3), FOUR, None),
    "id3": (TreeClassifier(algorithm="id3", prune="reduced_error"), FOUR, None),
    "c45": (TreeClassifier(algorithm="c45", cost_matrix=[[0, 1], [3, 0]]), TWO, None),
    "regression": (TreeRegressor(cv=3, max_depth=4), VALUES, None),
    "best first": (TreeRegressor(prune=None, max_leaf_nodes=8), VALUES, WEIGHTS),
    "monotonic": (TreeRegressor(prune=None, monotonic_cst={"smooth": 1}), VALUES, None),
    "poisson": (TreeRegressor(criterion="poisson", prune=None), VALUES.assign(y=FOUR.y), None),
    "median": (TreeRegressor(criterion="absolute_error", prune=None, max_depth=3), VALUES, None),
    "optimal": (TreeClassifier(search="optimal", max_depth=2, prune=None), TINY, None),
}


def outcome(case):
    estimator, table, weights = CASES[case]
    X = table.drop(columns="y")
    estimator.fit(X, table.y, weights)
    return (
        estimator.model_,
        estimator.apply(X),
        estimator.shap_values(X[:3]),
        str(estimator.explain(X[:3])),
    )


@pytest.fixture(scope="module")
def uncompiled():
    script = (
        "import pickle, sys; from tests.test_uncompiled import CASES, outcome\n"
        "pickle.dump({case: outcome(case) for case in CASES}, sys.stdout.buffer)"
    )
    return pickle.loads(
        subprocess.check_output(
            [sys.executable, "-W", "error::RuntimeWarning", "-c", script],
            cwd=Path(__file__).parents[1],
            env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        )
    )


@pytest.mark.parametrize("case", CASES)
def test_the_model_and_its_answers_are_the_compiled_ones(case, uncompiled):
    model, leaves, shap_values, explained = uncompiled[case]
    expected = pickle.loads(pickle.dumps(outcome(case)))  # A pickle leaves out rare categories.
    assert model.tree.n_leaves > 1
    assert_same_model(model, expected[0])
    np.testing.assert_array_equal(leaves, expected[1])
    np.testing.assert_allclose(shap_values, expected[2], atol=1e-12)
    assert explained == expected[3]


def test_a_first_job_that_passes_bins_by_gives_the_same_tree(monkeypatch):
    X = LONG.drop(columns="y")
    expected = TreeClassifier(cv=3).fit(X, LONG.y).model_
    monkeypatch.setattr(lanes, "expects_to_interpret", lambda _: True)
    monkeypatch.setattr(lanes, "binning", None)
    assert_same_model(TreeClassifier(cv=3).fit(X, LONG.y).model_, expected)


def test_a_small_first_job_does_not_wait_for_the_compiler(tmp_path):
    table, model = tmp_path / "table.csv", tmp_path / "model.json"
    TWO[:40].to_csv(table, index=False)
    ours = ("NUMBA_", "HORNBEAM_")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(ours)}
    for arguments in (["fit", table, "-t", "y", "-o", model], ["predict", model, table]):
        done = subprocess.run(
            [sys.executable, "-m", "hornbeam", *arguments],
            env=environment | {"NUMBA_CACHE_DIR": str(tmp_path)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        assert "compiling" not in done.stderr
    assert not list(tmp_path.rglob("*.nbc"))
