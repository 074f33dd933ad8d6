import math

import numpy as np
import pytest

from hornbeam.errors import InputError
from hornbeam.model.rules import rules
from hornbeam.tree.conditions import Interval
from tests.reference.random_models import (
    AMOUNT,
    chain_model,
    meets,
    probing_cells,
    random_model,
    walk,
)


@pytest.mark.parametrize("merge", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_each_row_meets_only_the_rule_of_its_leaf(seed, merge):
    model, cells = random_model(seed, n_rows=80, max_depth=5)
    table = rules(model, merge=merge)
    for row in probing_cells(model, cells):
        (met,) = [rule for rule in table if all(meets(row, c) for c in rule.conditions)]
        leaf = walk(model, row)[-1]
        assert leaf in met.leaves
        assert met.prediction == model.schema.target.classes[model.tree.label[leaf]]
    for rule in table:
        assert len({c.column for c in rule.conditions}) == len(rule.conditions)
        shares = np.average(model.tree.value[[*rule.leaves]], 0, model.tree.n_rows[[*rule.leaves]])
        assert list(rule.class_shares.values()) == pytest.approx(shares)
        assert rule.rows == sum(all(meets(row, c) for c in rule.conditions) for row in cells)
        assert rule.share == rule.rows / len(cells)


def test_merging_leaves_one_rule_for_each_run_of_a_class_along_a_column():
    model, cells = chain_model(300)
    labels = model.tree.label[[walk(model, row)[-1] for row in cells]]
    assert len(rules(model)) == 301
    merged = rules(model, merge=True)
    assert len(merged) == 1 + np.count_nonzero(np.diff(labels))
    assert all(isinstance(condition, Interval) for rule in merged for condition in rule.conditions)


def test_regression_rules_have_values_and_cannot_be_merged():
    model, _ = random_model(0, AMOUNT)
    for rule in rules(model):
        assert rule.prediction == model.tree.value[rule.leaves[0], 0]
        assert math.isclose(rule.lift * model.tree.value[0, 0], rule.prediction)
    with pytest.raises(InputError, match="merge"):
        rules(model, merge=True)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_rules_convert_to_a_frame(library):
    table = rules(random_model(0)[0])
    frame = table.to_frame(library)
    assert list(frame["rule"]) == [rule.text for rule in table]
    assert list(frame["p(sí)"]) == [rule.class_shares["sí"] for rule in table]
    assert frame["rows"].sum() == 300
