"""The peers of the quality benchmark. Each gives a (score, leaves) pair for every split."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from quality_tables import Split, Table
from sklearn.base import clone
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

Results = list[tuple[float, int]]

SCRIPTS = Path(__file__).parent / "peers"
WEKA = os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar")


def scikit_learn(table: Table, splits: list[Split]) -> Results:
    """`ccp_alpha` searched over 30 values by 5-fold cross-validation."""
    frame, target = table.without_identifiers, table.target
    coded = (frame.dtypes == "category").to_numpy()
    kind = DecisionTreeRegressor if table.is_regression else DecisionTreeClassifier
    unpruned = kind(random_state=0)
    if coded.any() and (table.is_regression or target.max() == 1):
        unpruned.set_params(categorical_features=coded)
        frame = _as_codes(frame)
    else:  # Its own category splits stop at two classes.
        frame = pd.get_dummies(frame)
    cells = frame.to_numpy(np.float32, na_value=np.nan)
    inner = (KFold if table.is_regression else StratifiedKFold)(5, shuffle=True, random_state=0)
    results = []
    for train, test in splits:
        tree = clone(unpruned).fit(cells[train], target[train])
        alphas = tree.tree_.impurity[0] * np.append(0, np.geomspace(0.05 / len(train), 0.2, 29))
        scores = np.zeros(len(alphas))
        for grown, held in inner.split(train, target[train]):
            fold = clone(unpruned).fit(cells[train[grown]], target[train[grown]])
            held_cells = cells[train[held]]
            for index, alpha in enumerate(alphas):
                scores[index] += table.score(train[held], _prune(fold, alpha).predict(held_cells))
        # The smallest tree among equals.
        _prune(tree, alphas[scores >= scores.max() - 1e-12][-1])
        results.append((table.score(test, tree.predict(cells[test])), int(tree.get_n_leaves())))
    return results


def _prune(tree, alpha: float):
    """What a fit with this `ccp_alpha` ends in, without growing the same tree again."""
    tree.set_params(ccp_alpha=alpha)._prune_tree()
    return tree


def rpart(table: Table, splits: list[Split]) -> Results:
    """Grown with cp = 0 and pruned to the lowest error of its own 10-fold cross-validation."""
    task = "anova" if table.is_regression else "class"
    return _run(["Rscript", str(SCRIPTS / "rpart.R"), task], table, splits)


def j48(table: Table, splits: list[Split]) -> Results:
    """Weka's C4.5 at its defaults. Leaves that hold no rows are not counted."""
    return _run(["java", "-cp", WEKA, str(SCRIPTS / "RunJ48.java")], table, splits)


def ydf_cart(table: Table, splits: list[Split]) -> Results:
    """At its defaults, which prune on a tenth of the rows, but without the limit on depth."""
    import ydf

    ydf.verbose(0)
    frame = _as_text(table.without_identifiers).assign(target=table.target)
    task = ydf.Task.REGRESSION if table.is_regression else ydf.Task.CLASSIFICATION
    results = []
    for train, test in splits:
        learner = ydf.CartLearner(label="target", task=task, max_depth=-1, num_threads=1)
        model = learner.train(frame.iloc[train])
        if table.is_regression:
            predicted = model.predict(frame.iloc[test])
        else:
            predicted = model.predict_class(frame.iloc[test]).astype(int)
        results.append((table.score(test, predicted), (model.num_nodes() + 1) // 2))
    return results


def _as_codes(frame: pd.DataFrame) -> pd.DataFrame:
    coded = frame.select_dtypes("category")
    codes = {name: column.cat.codes.where(column.notna()) for name, column in coded.items()}
    return frame.assign(**codes)


def _as_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Plain names for columns and categories, which need no quoting in any peer's format."""
    plain = {}
    for index, (_, column) in enumerate(frame.items()):
        if column.dtype == "category":
            names = [f"v{code}" for code in range(len(column.cat.categories))]
            column = column.cat.rename_categories(names).astype(object).fillna("")
        plain[f"x{index}"] = column
    return pd.DataFrame(plain)


def _run(command: list[str], table: Table, splits: list[Split]) -> Results:
    """The program reads the table and the splits, and prints a line of leaves and predictions."""
    frame = _as_text(table.without_identifiers).replace("", None).assign(target=table.target)
    if not table.is_regression:
        frame["target"] = [f"c{label}" for label in table.target]
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(Path(folder, "table.csv"), index=False, na_rep="?")
        lines = (" ".join(map(str, rows)) + "\n" for split in splits for rows in split)
        Path(folder, "splits.txt").write_text("".join(lines))
        printed = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True)
    results = []
    for (_, test), line in zip(splits, printed.stdout.splitlines(), strict=True):
        leaves, *predicted = (float(word.removeprefix("c")) for word in line.split())
        results.append((table.score(test, np.array(predicted)), int(leaves)))
    return results


PEERS = {"scikit-learn": scikit_learn, "rpart": rpart, "J48": j48, "YDF": ydf_cart}
