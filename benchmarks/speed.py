"""Times Hornbeam beside its peers, and prints Markdown tables and then their chief figures.

    python benchmarks/speed.py [SECTION ...] [--data FOLDER] [--write docs/speed.md]

FOLDER holds the real tables as NAME.csv or NAME.csv.gz with the target last. A learner's cell gives
its time, then its leaves and its held-out accuracy or R². Needs Linux, the `bench` extra, R's rpart
and Weka. Run `hornbeam compile` first, or compiling adds some minutes, though to no figure.
"""

import argparse
import io
import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

import commands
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

PENGUINS = Path(__file__).parents[1] / "examples" / "penguins.csv"
PASSES = 3
NEED_DATA = ("real", "more", "text", "interfaces")


def times(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 1 else 1 if ratio < 20 else 0}f}x"


def spread(ratios: list[float]) -> str:
    lowest, highest = times(min(ratios)), times(max(ratios))
    return f"{times(geometric_mean(ratios))} by geometric mean, from {lowest} to {highest}"


def machine(options) -> None:
    cpu = Path("/proc/cpuinfo").read_text()
    name = [*re.findall(r"model name\s*: (.*)", cpu), "unnamed processor"][0]
    vectors = (
        "AVX-512" if "avx512f" in cpu else "AVX2 but no AVX-512" if "avx2" in cpu else "no AVX2"
    )
    if target := os.environ.get("NUMBA_CPU_NAME"):
        vectors += f", compiling for {target}"
    releases = (f"{name} {version(name)}" for name in ("scikit-learn", "LightGBM", "YDF", "Numba"))
    print(f"\nThe figures are from {peers.CORES} cores of an {name} with {vectors},")
    print(f"and from XGBoost {version('xgboost-cpu')}, {', '.join(releases)}.")


def _real_forms(options, name: str) -> dict:
    return tables.forms(tables.real(options.data, name, options.seed, options.most_real_rows))


def _in_each_form(forms: dict) -> dict:
    return {form: (hornbeam(task), scikit_learn(task)) for form, task in forms.items()}


def _against_best_form(named_forms) -> str:
    """Both learners get the form of each table on which scikit-learn is fastest."""
    header("Table", "Rows", "Given as", "Unpruned", "scikit-learn", "Ratio", "Default fit", "Ratio")
    named_forms, ratios = list(named_forms), []
    # Passes that lie far apart keep a busy moment of the machine from deciding a ratio.
    passes = [[_in_each_form(forms) for _, forms in named_forms] for _ in range(PASSES)]
    for (name, forms), *found in zip(named_forms, *passes, strict=True):
        theirs, form = min((each[form][1], form) for each in found for form in forms)
        task, ours = forms[form], min(each[form][0] for each in found)
        default = hornbeam(task, prune="auto")
        ratios.append(theirs.seconds / ours.seconds)
        row(
            name, f"{len(task.y):,}", form, ours, theirs, times(ratios[-1]),
            default, times(theirs.seconds / default.seconds),
        )  # fmt: skip
    print(f"\nUnpruned: {spread(ratios)}.")
    return spread(ratios)


def real(options) -> dict:
    figure = _against_best_form((name, _real_forms(options, name)) for name in tables.REAL)
    return {"Real tables, unpruned, against scikit-learn": figure}


def more(options) -> dict:
    def all_forms():
        for name in tables.MORE_REAL:
            yield name, _real_forms(options, name)
        for name, n_rows, n_columns, n_classes, coarsen in (
            ("60 classes, 20 columns of 12 values", 80_000, 20, 60, tables.levels(12)),
            ("60 columns of 4 values", 80_000, 60, 2, tables.levels(4)),
            ("Regression on 400 columns", 6_000, 400, 0, None),
            ("12 counts and 12 measurements", 80_000, 24, 3, tables.counts_and_measurements),
        ):
            task = generated(options.scaled(n_rows), n_columns, n_classes, options.seed, coarsen)
            yield name, {"array": task}

    return {"More tables, unpruned, against scikit-learn": _against_best_form(all_forms())}


def continuous(options) -> dict:
    header(
        "Rows x columns", "Target", "Depth", "Hornbeam", "scikit-learn", "LightGBM", "XGBoost",
        "YDF", "rpart", "Against scikit-learn", "Against LightGBM or XGBoost",
    )  # fmt: skip
    exact, binned = [], []
    for n_rows, n_columns, n_classes, depth in (
        (500_000, 24, 2, 10),
        (500_000, 24, 0, 10),
        (300_000, 20, 10, 8),
        (200_000, 20, 2, None),
        (1_500_000, 12, 2, 6),
    ):
        task = generated(options.scaled(n_rows), n_columns, n_classes, options.seed + n_classes)
        ours, theirs = hornbeam(task, max_depth=depth), scikit_learn(task, max_depth=depth)
        others = [
            in_own_process(peer, task, depth, ours)
            for peer in (peers.lightgbm, peers.xgboost, peers.ydf_cart, peers.rpart)
        ]
        best = min(others[:2], key=lambda result: result.seconds)
        exact.append(theirs.seconds / ours.seconds)
        binned.append(best.seconds / ours.seconds)
        row(
            f"{len(task.y):,} x {n_columns}", f"{n_classes} classes" if n_classes else "number",
            depth or "full", ours, theirs, *others, times(exact[-1]),
            "over " * (best.leaves is None) + times(binned[-1]),
        )  # fmt: skip
    print(f"\nAgainst scikit-learn: {spread(exact)}.")
    return {
        "500,000 x 24 at depth 10, against scikit-learn": times(exact[0]),
        "All large tables, against scikit-learn": spread(exact),
        "500,000 x 24 at depth 10, against LightGBM or XGBoost": times(binned[0]),
        "All large tables, against LightGBM or XGBoost": spread(binned),
    }


def awkward(options) -> None:
    header("150,000 x 10, fully grown, with", "Hornbeam", "scikit-learn", "Ratio")
    n_rows = options.scaled(150_000)
    random = np.random.default_rng(options.seed)
    classes, values = (generated(n_rows, 10, k, options.seed) for k in (2, 0))
    high = np.quantile(values.y, 0.98)
    compare("a class of 2%", replace(classes, y=values.y > high, y_test=values.y_test > high))
    compare("labels that are noise", replace(classes, y=random.permutation(classes.y)))
    for name, change in (
        ("columns that move together", lambda X: X[:, :1] + 0.05 * X),
        ("skewed columns", lambda X: np.exp(2 * X)),
    ):
        compare(name, generated(n_rows, 10, 2, options.seed, change))


def text(options) -> dict:
    header("Table", "Fit", "Hornbeam", "scikit-learn", "YDF", "J48", "Against the fastest")
    ratios = []
    for name in ("adult", "bank_marketing", "mushroom"):
        task = tables.real(options.data, name, options.seed, options.most_real_rows)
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
            ratios.append(best / ours.seconds)
            shown = [""] * 3 if index else others
            row("" if index else name, label, ours, *shown, times(ratios[-1]))
    return {"Text frames, against the fastest peer": spread(ratios)}


def compare(name: str, task, weight=None, **settings) -> None:
    ours, theirs = hornbeam(task, weight, **settings), scikit_learn(task, weight, **settings)
    row(name, ours, theirs, times(theirs.seconds / ours.seconds))


def interfaces(options) -> None:
    def compare_calls(name, ours, theirs):
        ours()
        seconds = fastest(ours)[0], fastest(theirs)[0]
        row(name, *map(duration, seconds), times(seconds[1] / seconds[0]))

    header("Call", "Hornbeam", "scikit-learn", "Ratio")
    compare("`fit`, 150 x 4 array", generated(150, 4, 3, options.seed))
    compare("`fit`, 3,000 x 8 array", generated(3_000, 8, 2, options.seed))
    for name, task in (
        ("3,000 x 4", generated(3_000, 4, 2, options.seed)),
        ("letter", _real_forms(options, "letter")["array"]),
    ):
        X, y = task.X.tolist(), task.y.tolist()
        ours, theirs = (
            partial(textbook.grow_tree, X, y, 12, 2),
            DecisionTreeClassifier(max_depth=12),
        )
        compare_calls(f"`textbook.grow_tree`, {name} as lists", ours, partial(theirs.fit, X, y))
    task = _real_forms(options, "kr_vs_kp")["array"]
    X, y = task.X.tolist(), task.y.tolist()
    compare_calls(
        "`textbook.DecisionTree().train`, kr_vs_kp as lists",
        partial(textbook.DecisionTree().train, X, y),
        partial(DecisionTreeClassifier(criterion="entropy").fit, X, y),
    )
    for name, target in (("letter", "class"), ("adult", "income")):
        path = tables.path_of(options.data, name)
        ours = [*commands.HORNBEAM, "fit", path, "--target", target]
        theirs = [sys.executable, "-c", commands.SCRIPT, path, target]
        seconds = commands.medians([ours, theirs], 1 if options.tiny else 3)
        row(f"`hornbeam fit`, {name}", *map(duration, seconds), times(seconds[1] / seconds[0]))


def settings(options) -> None:
    header("60,000 x 15, fully grown, with", "Hornbeam", "scikit-learn", "Ratio")
    n_rows = options.scaled(60_000)
    random = np.random.default_rng(options.seed)
    classes, values = (generated(n_rows, 15, k, options.seed) for k in (2, 0))
    counts = replace(values, y=np.exp(values.y / 4), y_test=np.exp(values.y_test / 4))
    with_gaps = np.where(random.random(classes.X.shape) < 0.1, np.nan, classes.X)
    compare("entropy", classes, criterion="entropy")
    compare("Poisson", counts, criterion="poisson")
    compare("absolute error", values, criterion="absolute_error")
    compare("weights", classes, random.random(n_rows) + 0.1)
    compare("a tenth of the cells missing", replace(classes, X=with_gaps))
    compare("monotonic constraints", values, monotonic_cst=[1, -1] + [0] * 13)
    compare("`max_leaf_nodes=200`", classes, max_leaf_nodes=200)
    compare("`max_leaf_nodes=10_000`", values, max_leaf_nodes=10_000)
    compare("100 classes", generated(n_rows, 15, 100, options.seed))
    compare("1,500 x 5,000 instead", generated(1_500, options.scaled(5_000), 2, options.seed))
    compare("float32", replace(classes, X=classes.X.astype(np.float32)))
    compare("Fortran order", replace(classes, X=np.asfortranarray(classes.X)))


def predict(options) -> dict:
    header("Tree", "Call", "Rows", "Hornbeam", "scikit-learn", "Ratio")
    task = generated(options.scaled(100_000), 24, 3, options.seed)
    rows = generated(options.scaled(500_000), 24, 3, options.seed + 1).X
    ratios = []
    for depth in (10, None):
        ours = TreeClassifier(prune=None, max_depth=depth).fit(task.X, task.y)
        theirs = DecisionTreeClassifier(max_depth=depth).fit(task.X, task.y)
        for call, X in (("predict", rows), ("predict_proba", rows), ("predict", rows[:1])):
            seconds = [fastest(partial(getattr(model, call), X))[0] for model in (ours, theirs)]
            ratios.append(seconds[1] / seconds[0])
            row(
                f"Depth {ours.get_depth()}, {ours.get_n_leaves():,} leaves", f"`{call}`",
                f"{len(X):,}", *map(duration, seconds), times(ratios[-1]),
            )  # fmt: skip
    return {"Predicting 500,000 x 24 at depth 10, against scikit-learn": times(ratios[0])}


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
    few, many = (_on_large_trees(options.scaled(n), options.seed) for n in (10_000, 100_000))
    for name in few:
        cells = (f"{duration(t)} ({nodes:,} nodes)" for nodes, t in (few[name], many[name]))
        row(name, *cells, times(many[name][1] / few[name][1]))


def _peak(n_rows: int, n_columns: int, n_classes: int, **settings) -> int:
    script = Path(__file__).with_name("speed_process.py")
    command = [sys.executable, script, *map(str, (n_rows, n_columns, n_classes))]
    return int(subprocess.check_output([*command, json.dumps(settings)]))


def memory(options) -> dict:
    header("500,000 x 24", "Depth 10", "Fully grown", "Default")
    n_rows, defaults = options.scaled(500_000), []
    for name, n_classes in (("2 classes", 2), ("10 classes", 10), ("Regression", 0)):
        cases = ({"prune": None, "max_depth": 10}, {"prune": None}, {})
        peaks = [_peak(n_rows, 24, n_classes, **given) / (n_rows * 24 * 8) for given in cases]
        defaults.append(peaks[-1])
        row(name, *(f"{peak:.2f}" for peak in peaks))
    return {
        "Peak memory of a default fit, in tables": f"{min(defaults):.2f} to {max(defaults):.2f}"
    }


def scaling(options) -> dict:
    header("From 150,000 x 16 to", "Depth", "Time", "Memory")
    n_rows = options.scaled(150_000)
    for depth in (10, None):
        first, longer, wider = (
            (
                hornbeam(generated(*shape, 2, options.seed), max_depth=depth).seconds,
                _peak(*shape, 2, prune=None, max_depth=depth),
            )
            for shape in ((n_rows, 16), (10 * n_rows, 16), (n_rows, 160))
        )
        for name, grown in (("10x the rows", longer), ("10x the columns", wider)):
            row(name, depth or "full", *map(times, np.divide(grown, first)))
    return {"10x the rows, fully grown: the time": times(longer[0] / first[0])}


def _with_cache(folder: str, always_compiles: int, arguments: list) -> float:
    # Another locator could lead Numba to another folder.
    variables = ["-u", "NUMBA_CACHE_LOCATOR_CLASSES", f"NUMBA_CACHE_DIR={folder}"]
    variables += [f"HORNBEAM_ALWAYS_COMPILE={always_compiles}"]
    return commands.run(["env", *variables, *commands.HORNBEAM, "fit", *arguments])[0]


def first_run(options) -> dict:
    header("`hornbeam fit` on", "Seconds")
    penguins = [PENGUINS, "--target", "species"]
    with tempfile.TemporaryDirectory() as cache:
        first, compiling, later = (_with_cache(cache, on, penguins) for on in (0, 1, 0))
    row("penguins (344 rows) with an empty cache", f"{first:.1f}")
    row("penguins, the run that compiles", f"{compiling:.1f}")
    row("penguins, every later run", f"{later:.1f}")
    if options.data:
        titanic = [tables.path_of(options.data, "titanic"), "--target", "survived"]
        with tempfile.TemporaryDirectory() as cache:
            seconds = _with_cache(cache, 0, titanic)
        row("Titanic (891 rows) with an empty cache", f"{seconds:.1f}")
    return {"`hornbeam fit` on penguins with an empty cache": f"{first:.1f} s"}


SECTIONS = {
    section.__name__: section
    for section in (
        machine, real, more, continuous, awkward, text, interfaces, settings, predict, large_trees,
        memory, scaling, first_run,
    )
}  # fmt: skip


def _write(page: Path, name: str, figures: str) -> None:
    """Replaces what stands between a section's comments."""
    start, end = f"<!-- {name} -->", "<!-- end -->"
    before, rest = page.read_text().split(start)
    page.write_text(f"{before}{start}\n{figures}\n{end}{rest.split(end, 1)[1]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--data", type=Path, help="without it, real tables are left out")
    parser.add_argument("--seed", type=int, default=2028)
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--write", type=Path, metavar="PAGE", help="put the tables in this page")
    either.add_argument("--tiny", action="store_true", help="few rows, only to check the script")
    options = parser.parse_args()
    options.scaled = lambda n_rows: n_rows // 100 if options.tiny else n_rows
    options.most_real_rows = 1_000 if options.tiny else None
    os.environ["HORNBEAM_ALWAYS_COMPILE"] = "1"
    chief = {}
    for name in options.sections or SECTIONS:
        if options.data or name not in NEED_DATA:
            with redirect_stdout(io.StringIO()) as printed:
                chief |= SECTIONS[name](options) or {}
            print(printed.getvalue(), end="", flush=True)
            if options.write:
                _write(options.write, name, printed.getvalue())
    header("Work", "Figure")
    for work, figure in chief.items():
        row(work, figure)


if __name__ == "__main__":
    main()
