"""Times Hornbeam beside its peers, and prints Markdown tables.

    python benchmarks/speed.py [SECTION ...] [--data FOLDER] [--seed N]

FOLDER holds the real tables as NAME.csv.gz with the target last. A learner's cell gives its time,
then its leaves and its held-out accuracy or R². Needs Linux, the `bench` extra, R's rpart and Weka.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import polars as pl
import speed_peers as peers
import speed_tables as tables
from printing import header, row
from sklearn.tree import DecisionTreeClassifier
from speed_peers import duration, fastest, hornbeam, in_own_process, scikit_learn
from speed_tables import generated

from hornbeam import TreeClassifier, textbook
from hornbeam.prune.cost_complexity import nested_trees, node_risks
from hornbeam.prune.reduced_error import reduced_error_cut

BINNED_AND_OTHERS = (peers.lightgbm, peers.xgboost, peers.ydf_cart, peers.rpart)


def times(ratio: float) -> str:
    return f"{ratio:.1f}x" if ratio < 20 else f"{ratio:.0f}x"


def continuous(options) -> None:
    header(
        "Rows x columns", "Target", "Depth", "Hornbeam", "scikit-learn", "LightGBM", "XGBoost",
        "YDF", "rpart", "Against scikit-learn", "Against the fastest",
    )  # fmt: skip
    cases = [(200_000, 20, k, depth) for k in (2, 10, 0) for depth in (6, 10, None)]
    cases += [(200_000, 20, 2, 8), (700_000, 16, 10, None), (900_000, 14, 0, 10)]
    cases += [(2_000_000, 12, 2, 6)]
    ratios = []
    for n_rows, n_columns, n_classes, depth in cases:
        task = generated(n_rows, n_columns, n_classes, options.seed + n_classes)
        ours, theirs = hornbeam(task, max_depth=depth), scikit_learn(task, max_depth=depth)
        others = [in_own_process(peer, task, depth, ours) for peer in BINNED_AND_OTHERS]
        best = min(theirs, *others, key=lambda result: result.seconds)
        ratios.append(theirs.seconds / ours.seconds)
        row(
            f"{n_rows:,} x {n_columns}", f"{n_classes} classes" if n_classes else "number",
            depth or "full", ours, theirs, *others, times(ratios[-1]),
            "over " * (best.leaves is None) + times(best.seconds / ours.seconds),
        )  # fmt: skip
    print(f"\nGeometric mean against scikit-learn: {times(geometric_mean(ratios))}")


def real(options) -> None:
    header("Table", "Rows", "Unpruned", "scikit-learn", "Ratio", "Default fit", "Ratio")
    ratios = []
    for name in sorted(tables.REAL_CLASSIFICATION + tables.REAL_REGRESSION):
        task = tables.prepared(tables.real(options.data, name, options.seed))
        ours, theirs, default = hornbeam(task), scikit_learn(task), hornbeam(task, prune="auto")
        ratios.append(theirs.seconds / ours.seconds)
        default_ratio = times(theirs.seconds / default.seconds)
        row(name, f"{len(task.y):,}", ours, theirs, times(ratios[-1]), default, default_ratio)
    print(f"\nGeometric mean, unpruned: {times(geometric_mean(ratios))}")


def compare(name: str, task, weight=None, **settings) -> None:
    ours, theirs = hornbeam(task, weight, **settings), scikit_learn(task, weight, **settings)
    row(name, ours, theirs, times(theirs.seconds / ours.seconds))


def small(options) -> None:
    header("Table", "Hornbeam", "scikit-learn", "Ratio")
    compare("150 x 4, 3 classes", generated(150, 4, 3, options.seed))
    compare("3,000 x 8, 2 classes", generated(3_000, 8, 2, options.seed))
    task = generated(3_000, 4, 2, options.seed)
    X, y = task.X.tolist(), task.y.tolist()
    ours, _ = fastest(lambda: textbook.grow_tree(X, y, 12, 2), 1.0)
    theirs, _ = fastest(lambda: DecisionTreeClassifier(max_depth=12).fit(X, y))
    row("`grow_tree`, 3,000 x 4 lists", duration(ours), duration(theirs), times(theirs / ours))


def settings(options) -> None:
    header("60,000 x 15, fully grown, with", "Hornbeam", "scikit-learn", "Ratio")
    random = np.random.default_rng(options.seed)
    classes, values = (generated(60_000, 15, k, options.seed) for k in (2, 0))
    counts = replace(values, y=np.exp(values.y / 4), y_test=np.exp(values.y_test / 4))
    with_gaps = np.where(random.random(classes.X.shape) < 0.1, np.nan, classes.X)
    compare("entropy", classes, criterion="entropy")
    compare("Poisson", counts, criterion="poisson")
    compare("absolute error", values, criterion="absolute_error")
    compare("weights", classes, random.random(60_000) + 0.1)
    compare("a tenth of the cells missing", replace(classes, X=with_gaps))
    compare("monotonic constraints", values, monotonic_cst=[1, -1] + [0] * 13)
    compare("`max_leaf_nodes=200`", classes, max_leaf_nodes=200)
    compare("`max_leaf_nodes=10_000`", values, max_leaf_nodes=10_000)
    compare("100 classes", generated(60_000, 15, 100, options.seed))
    compare("1,500 x 5,000 instead", generated(1_500, 5_000, 2, options.seed))
    compare("float32", replace(classes, X=classes.X.astype(np.float32)))
    compare("Fortran order", replace(classes, X=np.asfortranarray(classes.X)))


def text(options) -> None:
    header("Table", "Fit", "Hornbeam", "scikit-learn", "YDF", "J48", "Against the fastest")
    for name in ("adult", "bank_marketing", "mushroom"):
        task = tables.real(options.data, name, options.seed)
        in_polars = replace(task, X=pl.from_pandas(task.X))
        fits = {
            "CART, pandas": hornbeam(task),
            "CART, Polars": hornbeam(in_polars),
            "ID3, pandas": hornbeam(task, algorithm="id3"),
            "C4.5 pruned, pandas": hornbeam(task, algorithm="c45", prune="auto"),
        }
        others = [peers.scikit_learn_on_text(task)]
        others += [
            in_own_process(peer, task, None, fits["CART, pandas"])
            for peer in (peers.ydf_cart, peers.j48)
        ]
        best = min(result.seconds for result in others)
        for index, (label, ours) in enumerate(fits.items()):
            shown = [""] * 3 if index else others
            row("" if index else name, label, ours, *shown, times(best / ours.seconds))


def predict(options) -> None:
    header("Tree", "Call", "Rows", "Hornbeam", "scikit-learn", "Ratio")
    task = generated(100_000, 18, 3, options.seed)
    rows = generated(1_000_000, 18, 3, options.seed + 1).X
    for depth in (8, None):
        ours = TreeClassifier(prune=None, max_depth=depth).fit(task.X, task.y)
        theirs = DecisionTreeClassifier(max_depth=depth).fit(task.X, task.y)
        for call in ("predict", "predict_proba"):
            for X in (rows, rows[:1]):
                seconds = [
                    fastest(partial(getattr(model, call), X), 0.5)[0] for model in (ours, theirs)
                ]
                row(
                    f"{ours.get_n_leaves():,} leaves", f"`{call}`", f"{len(X):,}",
                    *map(duration, seconds), times(seconds[1] / seconds[0]),
                )  # fmt: skip


def _on_large_trees(n_rows: int, seed: int) -> dict[str, tuple[int, float]]:
    random = np.random.default_rng(seed)
    task, held = (generated(n_rows, 6, 10, seed + shift) for shift in (0, 1))
    model = TreeClassifier(prune=None).fit(task.X, task.y)
    tree, leaves = model.model_.tree, model.apply(held.X).astype(np.int32)
    X, y = task.X.tolist(), task.y.tolist()
    codes, labels = random.integers(0, 4, (n_rows, 12)).tolist(), random.permutation(y).tolist()
    id3 = textbook.DecisionTree()

    def grow_and_prune_id3():
        id3.train(codes, y)
        textbook.reduced_error_pruning(id3, codes, labels)

    calls = {
        "Cost-complexity path": lambda: nested_trees(tree, node_risks(tree)),
        "Reduced error, bottom up": lambda: reduced_error_cut(tree, leaves, held.y),
        "Reduced error, best first": lambda: reduced_error_cut(
            tree, leaves, held.y, order="best_first"
        ),
        "`grow_tree`": lambda: textbook.grow_tree(X, y, None, 2),
    }
    timed = {name: (tree.n_nodes, fastest(call)[0]) for name, call in calls.items()}
    n_nodes = TreeClassifier(algorithm="id3", prune=None, categorical_features=range(12))
    n_nodes = n_nodes.fit(codes, y).model_.tree.n_nodes
    return timed | {"ID3's `train`, then pruning": (n_nodes, fastest(grow_and_prune_id3)[0])}


def large_trees(options) -> None:
    header("Work", "10,000 rows", "100,000 rows", "Growth")
    few, many = (_on_large_trees(n_rows, options.seed) for n_rows in (10_000, 100_000))
    for name in few:
        cells = (f"{duration(t)} ({nodes:,} nodes)" for nodes, t in (few[name], many[name]))
        row(name, *cells, times(many[name][1] / few[name][1]))


def _measure(n_rows: int, n_columns: int, n_classes: int, cache=None, **settings) -> dict:
    script = Path(__file__).with_name("speed_process.py")
    command = [sys.executable, script, *map(str, (n_rows, n_columns, n_classes))]
    environment = os.environ | ({"NUMBA_CACHE_DIR": cache} if cache else {})
    return json.loads(subprocess.check_output([*command, json.dumps(settings)], env=environment))


def memory(options) -> None:
    header("Peak beyond the input, in tables", "300,000 x 20", "1,200,000 x 20")
    for name, n_classes, given in (
        ("2 classes, depth 10", 2, {"prune": None, "max_depth": 10}),
        ("2 classes, fully grown", 2, {"prune": None}),
        ("10 classes, fully grown", 10, {"prune": None}),
        ("Regression, fully grown", 0, {"prune": None}),
        ("2 classes, default", 2, {}),
        ("Regression, default", 0, {}),
    ):
        peaks = {n: _measure(n, 20, n_classes, **given)["peak"] for n in (300_000, 1_200_000)}
        row(name, *(f"{peak / (n_rows * 20 * 8):.2f}" for n_rows, peak in peaks.items()))


def scaling(options) -> None:
    header("From 150,000 x 16 to", "Depth", "Time", "Memory")
    for depth in (10, None):
        figures = [
            (
                hornbeam(generated(*shape, 2, options.seed), max_depth=depth).seconds,
                _measure(*shape, 2, prune=None, max_depth=depth)["peak"],
            )
            for shape in ((150_000, 16), (1_500_000, 16), (150_000, 160))
        ]
        for name, grown in zip(("10x the rows", "10x the columns"), figures[1:], strict=True):
            row(name, depth or "full", *map(times, np.divide(grown, figures[0])))


def compiling(options) -> None:
    header("First fit after an install", "Seconds", "A later process", "It compiled")
    for name, given in (
        ("Numbers, `prune=None`", {"prune": None}),
        ("Numbers, default", {}),
        ("Numbers and categories, default", {"categorical_features": [0]}),
    ):
        with tempfile.TemporaryDirectory() as cache:
            first, later = (_measure(300, 5, 3, cache, **given) for _ in range(2))
        compiled = "something" if later["compiled"] else "nothing"
        row(name, f"{first['first_fit']:.1f}", f"{later['first_fit']:.2f}", compiled)


SECTIONS = {
    section.__name__: section
    for section in (
        continuous, real, small, settings, text, predict, large_trees, memory, scaling, compiling
    )
}  # fmt: skip

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--data", type=Path, help="without it, real tables are left out")
    parser.add_argument("--seed", type=int, default=2027)
    arguments = parser.parse_args()
    for name in arguments.sections or SECTIONS:
        if arguments.data or name not in ("real", "text"):
            SECTIONS[name](arguments)
