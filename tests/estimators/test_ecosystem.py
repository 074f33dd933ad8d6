import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes, load_wine
from sklearn.ensemble import AdaBoostClassifier, AdaBoostRegressor, BaggingClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from hornbeam import TreeClassifier, TreeRegressor


@parametrize_with_checks(
    [TreeClassifier(prune=None), TreeRegressor(prune=None), TreeClassifier(), TreeRegressor()]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_pipeline_passes_text_through():
    X = pd.DataFrame({"size": np.arange(40.0), "town": list("ab") * 20})
    scale = make_column_transformer((StandardScaler(), ["size"]), remainder="passthrough")
    pipeline = make_pipeline(scale, TreeClassifier()).fit(X, X["town"] == "a")
    assert pipeline.score(X, X["town"] == "a") == 1


def test_a_grid_search_on_two_processes():
    X, y = load_wine(return_X_y=True, as_frame=True)
    search = GridSearchCV(TreeClassifier(prune=None), {"max_depth": np.array([1, 3])}, n_jobs=2)
    assert search.fit(X, y).best_params_ == {"max_depth": 3}
    alone = cross_val_score(TreeClassifier(prune=None, max_depth=3), X, y)
    assert search.best_score_ == pytest.approx(alone.mean())


def test_ensembles_beat_their_one_tree():
    wine, diabetes = load_wine(return_X_y=True), load_diabetes(return_X_y=True)
    stump, full = TreeClassifier(prune=None, max_depth=1), TreeClassifier(prune=None)
    for ensemble, tree, table in (
        (AdaBoostClassifier, stump, wine),
        (BaggingClassifier, full, wine),
        (AdaBoostRegressor, TreeRegressor(prune=None, max_depth=3), diabetes),
    ):
        many = ensemble(tree, n_estimators=20, random_state=0)
        assert cross_val_score(many, *table).mean() > cross_val_score(tree, *table).mean()


def test_a_splitter_and_groups_reach_the_folds():
    X, y = load_wine(return_X_y=True)
    model = clone(TreeClassifier(cv=GroupKFold(3))).fit(X, y, groups=np.arange(len(y)) % 7)
    assert model.cv_score_.method == "3-fold cross-validation"
    assert pickle.loads(pickle.dumps(model)).to_text() == model.to_text()
