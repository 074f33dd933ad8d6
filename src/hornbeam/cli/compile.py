"""`hornbeam compile`: fills the cache of compiled kernels by using each feature once."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Annotated, Any

import typer

from hornbeam._numba import always_compile, can_cache
from hornbeam.cli.console import say
from hornbeam.errors import InputError

# Threads share the first nodes of a large table, with kernels of their own.
_N_SMALL, _N_LARGE = 600, 320_000
_N_MEDIUM = 5_000  # Columns of this length have a sort of their own.


def compile(
    defaults: Annotated[
        bool, typer.Option("--defaults", help="Only what a fit with no options needs.")
    ] = False,
) -> None:
    """Compile everything now, as for a container image, so that no later run waits.

    It takes a few minutes. The result serves this kind of processor; NUMBA_CACHE_DIR says where it
    is kept.

    \b
    Examples:
      hornbeam compile
      NUMBA_CACHE_DIR=/opt/cache hornbeam compile --defaults
    """
    if not can_cache():
        raise InputError("No folder for the cache is writable. Set NUMBA_CACHE_DIR to one.")
    always_compile()
    for name, work in _uses(defaults):
        say(f"Preparing {name}.")
        work()
    say("Done.")


def _uses(only_defaults: bool) -> Iterator[tuple[str, Callable[[], None]]]:
    yield "classification", partial(_use, False)
    yield "regression", partial(_use, True)
    if find_spec("pyarrow"):
        yield "text columns", _code_text
    if only_defaults:
        return
    for name, is_regression, settings in (
        ("Gini impurity", False, {"criterion": "gini"}),
        ("class weights", False, {"class_weight": "balanced"}),
        ("ID3", False, {"algorithm": "id3", "prune": "reduced_error"}),
        ("C4.5", False, {"algorithm": "c45"}),
        ("Poisson regression", True, {"criterion": "poisson"}),
        ("absolute error", True, {"criterion": "absolute_error"}),
        ("monotonic constraints", True, {"monotonic_cst": [1, 0, 0]}),
        ("best-first growth", False, {"max_leaf_nodes": 5}),
        ("lookahead search", False, {"search": "lookahead", "max_depth": 3}),
        ("optimal search", True, {"search": "optimal", "max_depth": 2}),
    ):
        yield name, partial(_use, is_regression, **settings)


def _use(is_regression: bool, **settings: Any) -> None:
    """Fits and reads trees on every kind of column, small and large, with weights and without."""
    import numpy as np

    from hornbeam.estimators import TreeClassifier, TreeRegressor

    random = np.random.default_rng(0)
    X = np.column_stack((random.random(_N_LARGE), *random.integers(0, 4, (2, _N_LARGE))))
    y = X.sum(axis=1) + random.random(_N_LARGE)
    X[::10, 0] = np.nan
    if not is_regression:
        y = (y // 3).astype(int)
    estimator = TreeRegressor if is_regression else TreeClassifier
    tree = estimator(categorical_features=[2], n_jobs=2, **settings)
    for weight in (None, 0.5 + random.random(_N_LARGE)):
        tree.fit(X[:_N_SMALL], y[:_N_SMALL], None if weight is None else weight[:_N_SMALL])
        if "search" not in settings:
            top = {"criterion": tree.model_.settings["criterion"], "prune": None, "max_depth": 2}
            estimator(**tree.get_params() | top).fit(X, y, weight)
    estimator(prune=None, max_depth=1).fit(X[:_N_MEDIUM], y[:_N_MEDIUM])
    X, y = X[:_N_SMALL], y[:_N_SMALL]
    tree.score(X, y)
    tree.rules(X, y)
    tree.explain(X[:2])
    tree.shap_values(X[:2])
    for dtype in (np.float64, np.float32, np.int64):
        cells = X[:, 1:].astype(dtype)
        estimator(prune=None, max_depth=1).fit(cells, y).predict(cells)


def _code_text() -> None:
    import pyarrow

    from hornbeam.data.factorize import factorize

    factorize(pyarrow.chunked_array([["a", None]]))
