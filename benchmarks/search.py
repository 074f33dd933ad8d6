"""Times both searches at depth 3 beside ConTree, and the lookahead beside scikit-learn.

python benchmarks/search.py FOLDER_OF_TABLES [TABLE ...] [--results FILE]

With --results, measurements are added to that file and all in it are reported, so that a long run
can be made in pieces.
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from pycontree import ConTree
from sklearn.tree import DecisionTreeClassifier

from hornbeam import TreeClassifier

# Every table for classification whose columns are all numbers. Incomplete rows are dropped.
NUMERIC = """
    iris wine glass banknote breast_cancer_wisconsin pima_diabetes vehicle segment
    breast_cancer_wdbc ionosphere shuttle skin_segmentation letter spambase magic_gamma electricity
""".split()  # noqa: SIM905
CONTREE_SECONDS = 40


def read(folder, name):
    frame = pd.read_csv(next(folder.glob(f"{name}.csv*")), keep_default_na=False, na_values=[""])
    return frame.dropna() if name in NUMERIC else frame


def measure(estimator, X, y, seconds=0.5):
    """The fastest of up to five fits, begun within so many seconds, and the training errors."""
    times = []
    while len(times) < 5 and sum(times) < seconds:
        start = time.perf_counter()
        estimator.fit(X, y)
        times.append(time.perf_counter() - start)
    return {"seconds": min(times), "errors": int((estimator.predict(X) != y).sum())}


def against_contree(frame):
    X, y = frame.iloc[:, :-1].to_numpy(float), pd.factorize(frame.iloc[:, -1])[0]
    result = {"rows": len(X), "columns": X.shape[1]}
    for search in ("greedy", "lookahead", "optimal"):
        estimator = TreeClassifier(search=search, max_depth=3, prune=None)
        result[search] = measure(estimator, X, y)
    assert estimator.proved_optimal_
    result["one thread"] = measure(estimator.set_params(n_jobs=1), X, y)
    result["contree"] = measure(ConTree(max_depth=3, time_limit=CONTREE_SECONDS), X, y)
    return result


def against_scikit_learn(frame):
    X, y = frame.iloc[:, :-1], pd.factorize(frame.iloc[:, -1])[0]
    # Codes make scikit-learn several times faster than one-hot columns would.
    codes = X.apply(lambda c: c if c.dtype.kind in "if" else pd.factorize(c)[0]).to_numpy(float)
    return {
        "greedy": measure(TreeClassifier(max_depth=5, prune=None), X, y),
        "lookahead": measure(TreeClassifier(search="lookahead", max_depth=5, prune=None), X, y, 3),
        "scikit-learn": measure(DecisionTreeClassifier(random_state=0), codes, y, 3),
    }


def report_contree(results):
    print("| Table | Rows | Columns | Errors: greedy | lookahead | optimal | ConTree", end=" ")
    print("| Seconds: lookahead | optimal | ConTree |\n|---" + "|--:" * 9 + "|")
    for name, result in results.items():
        errors = [result[key]["errors"] for key in ("greedy", "lookahead", "optimal", "contree")]
        times = [f"{result[key]['seconds']:.3f}" for key in ("lookahead", "optimal", "contree")]
        if result["contree"]["seconds"] >= CONTREE_SECONDS:
            times[-1] = f"stopped at {CONTREE_SECONDS}"
        counts = [f"{count:,}" for count in (result["rows"], result["columns"], *errors)]
        print("|", " | ".join([name, *counts, *times]), "|")

    def column(key, measure):
        return np.array([result[key][measure] for result in results.values()])

    peer = np.minimum(column("contree", "seconds"), CONTREE_SECONDS)
    finished = peer < CONTREE_SECONDS
    agrees = column("contree", "errors") == column("optimal", "errors")
    print(f"\nSame errors on {agrees[finished].sum()} of the {finished.sum()} that ConTree ended.")
    for key in ("optimal", "one thread"):
        speedups = np.log(peer / column(key, "seconds"))
        print(f"Speed-up, {key}: {np.exp(speedups.mean()):.1f} (geometric mean).")
    gap = column("greedy", "errors") - column("optimal", "errors")
    closed = (column("greedy", "errors") - column("lookahead", "errors"))[gap > 0] / gap[gap > 0]
    print(
        f"Lookahead closes {closed.mean():.1%} of the gap on average, {closed.min():.1%} at least,"
    )
    print(f"in 1/{peer.sum() / column('lookahead', 'seconds').sum():.0f} of ConTree's total time.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="*", default=[*NUMERIC, "adult"])
    parser.add_argument("--results", type=Path)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "Fitting exceeds time limit")
    saved = options.results
    results = json.loads(saved.read_text()) if saved and saved.exists() else {}
    TreeClassifier(search="optimal", max_depth=4).fit(np.eye(20), np.arange(20) % 3)  # Compiles.
    for name in options.tables:
        compare = against_contree if name in NUMERIC else against_scikit_learn
        results[name] = compare(read(options.folder, name))
        if saved:
            saved.write_text(json.dumps(results))
    if numeric := {name: results[name] for name in NUMERIC if name in results}:
        report_contree(numeric)
    for name in results.keys() - NUMERIC:
        greedy, own, peer = results[name].values()
        print(
            f"{name}, depth 5: {own['errors']:,} errors against greedy's {greedy['errors']:,}, in "
            f"{own['seconds']:.2f} s or {own['seconds'] / peer['seconds']:.1f} scikit-learn fits."
        )


if __name__ == "__main__":
    main()
