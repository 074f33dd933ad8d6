"""Held-out scores against leaves, for greedy splitting, the lookahead and scikit-learn.

python benchmarks/search_quality.py FOLDER_OF_TABLES [TABLE ...] [--results FILE] [--plot FILE]

With --results, measurements are added to that file and all in it are reported.
"""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from quality_tables import CLASSIFICATION, REGRESSION, read_table
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from hornbeam import TreeClassifier, TreeRegressor

LEAVES = (4, 8, 16, 32)
STYLES = {
    "lookahead": {"color": "#0072b2", "marker": "o"},
    "greedy": {"color": "#d55e00", "marker": "s"},
    "scikit-learn": {"color": "#666666", "marker": "x", "linestyle": "--"},
}
SEED, MOST_SPLITS, MANY_ROWS = 2027, 5, 2000


def measure(table):
    """Each learner's mean score at each size. Nothing is pruned, so that sizes compare."""
    own = TreeRegressor if table.is_regression else TreeClassifier
    peer = DecisionTreeRegressor if table.is_regression else DecisionTreeClassifier
    frame = table.without_identifiers
    learners = {
        "lookahead": (own(search="lookahead", prune=None), frame),
        "greedy": (own(prune=None), frame),
        "scikit-learn": (peer(random_state=0), pd.get_dummies(frame).astype(np.float32)),
    }
    splits = table.splits(SEED)[:MOST_SPLITS]

    def score(estimator, X, leaves, train, test):
        estimator.set_params(max_leaf_nodes=leaves).fit(X.iloc[train], table.target[train])
        return table.score(test, estimator.predict(X.iloc[test]))

    scores = {
        name: [np.mean([score(*learner, leaves, *split) for split in splits]) for leaves in LEAVES]
        for name, learner in learners.items()
    }
    return scores | {"rows": len(frame)}


def group_tables(results):
    classified = [name for name in CLASSIFICATION if name in results]
    groups = {
        f"{MANY_ROWS:,} rows or more": [n for n in classified if results[n]["rows"] >= MANY_ROWS],
        f"Under {MANY_ROWS:,} rows": [n for n in classified if results[n]["rows"] < MANY_ROWS],
        "Regression": [name for name in REGRESSION if name in results],
    }
    return {title: names for title, names in groups.items() if names}


def leads(results, names):
    """Tables x sizes: the lookahead's points over greedy."""
    return 100 * np.array(
        [np.subtract(results[n]["lookahead"], results[n]["greedy"]) for n in names]
    )


def report(results):
    print("| Tables |", " | ".join(f"{leaves} leaves" for leaves in LEAVES), "|")
    print("|---" + "|--:" * len(LEAVES) + "|")
    for title, names in group_tables(results).items():
        cells = [
            f"{lead.mean():+.1f} ({np.median(lead):+z.1f}), {(lead > 0).sum()}:{(lead < 0).sum()}"
            for lead in leads(results, names).round(9).T
        ]
        print(f"| {title} ({len(names)}) |", " | ".join(cells), "|")


def plot(results, path):
    groups = group_tables(results)
    figure, axes = plt.subplots(
        2,
        len(groups),
        figsize=(12, 7.5),
        height_ratios=(1, 1.3),
        squeeze=False,
        layout="constrained",
    )
    for (title, names), (curves, dots) in zip(groups.items(), axes.T, strict=True):
        for learner, style in STYLES.items():
            means = np.mean([results[name][learner] for name in names], axis=0)
            curves.plot([str(leaves) for leaves in LEAVES], means, label=learner, **style)
        metric = "R²" if title == "Regression" else "accuracy"
        curves.set(title=f"{title} ({len(names)} tables)", xlabel="Leaves")
        curves.set_ylabel(f"Mean held-out {metric}")
        lead = leads(results, names)
        order = lead.mean(axis=1).argsort()
        dots.axvline(0, color="#333333", linewidth=0.8)
        for index, leaves in enumerate(LEAVES):
            shade = plt.cm.viridis(0.9 - 0.3 * index)
            labels = [names[place] for place in order]
            dots.plot(lead[order, index], labels, "o", color=shade, label=f"{leaves} leaves")
        dots.set_xlabel("Lookahead less greedy, in points")
        for chart in (curves, dots):
            chart.grid(color="#e5e5e5")
            chart.spines[["top", "right"]].set_visible(False)
    axes[0, 0].legend(frameon=False)
    axes[1, 0].legend(loc="lower right")
    figure.savefig(path, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="*", default=CLASSIFICATION + REGRESSION)
    parser.add_argument("--results", type=Path)
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    saved = options.results
    results = json.loads(saved.read_text()) if saved and saved.exists() else {}
    for name in options.tables:
        if name not in results:
            results[name] = measure(read_table(options.folder, name))
        if saved:
            saved.write_text(json.dumps(results))
    report(results)
    if options.plot:
        plot(results, options.plot)


if __name__ == "__main__":
    main()
