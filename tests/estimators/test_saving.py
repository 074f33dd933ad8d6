from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from hornbeam import TreeClassifier, TreeRegressor, load, read_table

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"


@pytest.mark.parametrize(
    ("estimator", "target"),
    [
        (TreeClassifier(class_weight={"Gentoo": 3}), "species"),
        (TreeClassifier(algorithm="c45"), "year"),
        (TreeClassifier(cost_matrix={("male", "female"): 4}, ccp_alpha=0.01), "sex"),
        (TreeRegressor(monotonic_cst={"flipper_length_mm": 1}), "body_mass_g"),
    ],
)
def test_a_loaded_model_predicts_bit_for_bit_and_can_be_fitted_again(tmp_path, estimator, target):
    X = pd.read_csv(PENGUINS).dropna(subset=target)
    y = X.pop(target)
    estimator.fit(X, y).save(tmp_path / "m.json")
    loaded = load(tmp_path / "m.json")
    assert type(loaded) is type(estimator)
    np.testing.assert_array_equal(loaded.predict(X), estimator.predict(X), strict=True)
    np.testing.assert_array_equal(loaded.feature_importances_, estimator.feature_importances_)
    assert loaded.resized(leaves=4).to_text() == estimator.resized(leaves=4).to_text()
    assert clone(loaded).fit(X, y).to_text() == estimator.to_text()


def test_estimators_take_the_result_of_read_table():
    table, frame = read_table(PENGUINS), pd.read_csv(PENGUINS)
    ours = TreeClassifier().fit(table.drop("species"), table.select("species"))
    assert ours.score(table, table["species"]) == np.mean(ours.predict(table) == table["species"])
    theirs = TreeClassifier().fit(frame.drop(columns="species"), frame["species"])
    assert ours.to_text() == theirs.to_text()
    for rows in table, table.to_pandas(), table.to_polars():
        np.testing.assert_array_equal(ours.predict_proba(rows), theirs.predict_proba(frame))
