"""Held-out scores and sizes of Hornbeam's default tree, beside the peers' tuned ones.

python benchmarks/quality.py FOLDER_OF_TABLES [--cache FOLDER] [--settings JSON]
"""

import argparse
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from quality_peers import PEERS, Results
from quality_tables import CLASSIFICATION, REGRESSION, Split, Table, read_table

from hornbeam import TreeClassifier, TreeRegressor

# The defaults were chosen with the splits of seeds 1, 2, 3 and 2027 in view.
SEED = 7
GROUPS = {"classification": CLASSIFICATION, "regression": REGRESSION}


def hornbeam(table: Table, splits: list[Split], settings: dict) -> tuple[Results, float]:
    """Also returns the mean of the scores that the models report for themselves."""
    results, reported = [], []
    for train, test in splits:
        estimator = (TreeRegressor if table.is_regression else TreeClassifier)(**settings)
        estimator.fit(table.features.iloc[train], table.target[train])
        score = table.score(test, estimator.predict(table.features.iloc[test]))
        results.append((score, estimator.get_n_leaves()))
        reported.append(estimator.cv_score_.value)
    return results, float(np.mean(reported))


def peer_results(peer: str, table: Table, seed: int, cache: Path | None) -> Results:
    path = cache and cache / f"{seed}-{table.name}-{peer}.json"
    if path and path.exists():
        return json.loads(path.read_text())
    results = PEERS[peer](table, table.splits(seed))
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(results))
    return results


def compare(folder: Path, names: list[str], seed: int, cache: Path | None, settings: dict) -> None:
    scores, leaves, reported = {}, {}, {}
    for name in names:
        table = read_table(folder, name)
        results = {}
        results["Hornbeam"], reported[name] = hornbeam(table, table.splits(seed), settings)
        for peer in PEERS:
            if not (peer == "J48" and table.is_regression):
                results[peer] = peer_results(peer, table, seed, cache)
        means = pd.DataFrame(
            {learner: np.mean(found, axis=0) for learner, found in results.items()}
        )
        scores[name], leaves[name] = means.iloc[0], means.iloc[1]
        if len(scores) == 1:
            print_row("Table", "Reported", *results)
            print_row(*["---"] * (len(results) + 2))
        print_scores(name, reported[name], scores[name], leaves[name], digits=3)
    score, size = pd.DataFrame(scores).T, pd.DataFrame(leaves).T
    typical_size = np.exp(np.log(size).mean())
    print_scores("**Mean**", np.mean(list(reported.values())), score.mean(), typical_size, digits=4)
    print()
    for peer in score.columns[1:]:
        lead = score["Hornbeam"] - score[peer]
        print(
            f"Against {peer}: {lead.mean():+.4f} ± {lead.sem():.4f}, "
            f"ahead on {(lead > 0).sum()} tables and behind on {(lead < 0).sum()}."
        )
    flattery = pd.Series(reported) - score["Hornbeam"]
    print(f"Reported less held-out score: {flattery.mean():+.4f} ± {flattery.sem():.4f}.\n")


def print_scores(name: str, reported: float, scores, leaves, digits: int) -> None:
    cells = (
        f"{score:.{digits}f} ({size:,.{int(size < 100)}f})"
        for score, size in zip(scores, leaves, strict=True)
    )
    print_row(name, f"{reported:.{digits}f}", *cells)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the tables that quality_tables.py names")
    parser.add_argument("--cache", type=Path, help="keeps the peers' results between runs")
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--only", choices=GROUPS)
    parser.add_argument("--settings", type=json.loads, default={}, help="in place of the defaults")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "The least populated class")
    for group in [arguments.only] if arguments.only else GROUPS:
        compare(
            arguments.folder, GROUPS[group], arguments.seed, arguments.cache, arguments.settings
        )
