import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from hornbeam import load


def test_classification_figures_match_the_model_s_predictions(hornbeam):
    frame = pd.read_csv("penguins.csv")
    expected = metrics.confusion_matrix(frame.species, load("model.json").predict(frame))
    assert (
        hornbeam("evaluate model.json penguins.csv --json").json["confusion"] == expected.tolist()
    )
    lines = [line.split() for line in hornbeam("evaluate model.json penguins.csv").out.splitlines()]
    assert ["Gentoo", *map(str, expected[2])] in lines
    assert ["class", "rows", "precision", "recall", "F1", "AUC"] in lines


def test_regression_skips_rows_with_no_target_and_takes_weights(hornbeam):
    hornbeam("fit penguins.csv -t body_mass_g -o m.json")
    frame = pd.read_csv("penguins.csv").dropna(subset="body_mass_g")
    errors = frame.body_mass_g - load("m.json").predict(frame)
    outcome = hornbeam("evaluate m.json penguins.csv --json --weight bill_depth_mm")
    assert outcome.json["mae"] == pytest.approx(
        np.average(errors.abs(), weights=frame.bill_depth_mm)
    )
    assert "Skipped 2 rows with no target" in outcome.err
    assert f"{np.sqrt((errors**2).mean()):.6g}" in hornbeam("evaluate m.json penguins.csv").out


def test_the_target_may_have_another_name_and_new_labels(hornbeam):
    frame = pd.read_csv("penguins.csv").rename(columns={"species": "kind"})
    frame.replace("Gentoo", "Emperor").to_csv("in.csv", index=False)
    assert "give it with --target" in hornbeam("evaluate model.json in.csv", status=1).err
    assert sum(hornbeam("evaluate model.json in.csv --target kind --json").json["unknown"]) == 124
