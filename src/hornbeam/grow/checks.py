"""Refuses settings that are out of range or have no meaning together, and normalises the rest."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, NoReturn

import numpy as np

from hornbeam.criteria import CRITERIA, Criterion, criterion_names
from hornbeam.data.costs import read_cost_matrix, weigh_classes
from hornbeam.data.dataset import Dataset
from hornbeam.data.kinds import find_columns
from hornbeam.data.values import in_row
from hornbeam.errors import InputError
from hornbeam.grow.algorithms import ALGORITHMS
from hornbeam.settings import Settings
from hornbeam.tree.schema import Kind, Schema

PRUNERS = ("auto", "cv", "reduced_error", "pessimistic", None)
SEARCHES = ("auto", "greedy", "lookahead", "optimal")
MAX_OPTIMAL_DEPTH = 40


def resolve(settings: Settings, data: Dataset) -> tuple[Settings, Dataset]:
    """The settings as the grower takes them, and the data with class weights folded in.

    `criterion` is filled in from the algorithm, `monotonic_cst` becomes an int per column,
    `cost_matrix` an array [true, predicted], and `class_weight` None. Shares of the rows stay
    shares, since each fold has its own number of rows.
    """
    _check_choice("algorithm", settings.algorithm, tuple(ALGORITHMS))
    _check_choice("prune", settings.prune, PRUNERS)
    _check_choice("search", settings.search, SEARCHES)
    _check_choice("size", settings.size, ("small", "best"))
    _check_ranges(settings, len(data.schema.columns))
    _check_pruning(settings)
    criterion = _criterion(settings, data.schema)
    _check_search(settings, criterion)
    if data.schema.is_regression:
        _check_regression(settings, criterion, data)
    changes: dict[str, Any] = {
        "criterion": criterion.name,
        "monotonic_cst": _directions(settings, data.schema),
        "cost_matrix": read_cost_matrix(settings.cost_matrix, data.schema.target),
        "class_weight": None,
    }
    # NumPy's scalars, as a grid search makes them, would each compile a kernel of their own.
    plain = {k: v.item() for k, v in vars(settings).items() if isinstance(v, np.generic)}
    if settings.class_weight is not None:
        data = replace(data, weight=weigh_classes(settings.class_weight, data))
    return settings.replace(**plain | changes), data


def _refuse(name: str, value: Any, expected: str) -> NoReturn:
    raise InputError(f"{name} must be {expected}, not {value!r}.")


def _check_choice(name: str, value: Any, choices: tuple[str | None, ...], when: str = "") -> None:
    if not (value is None or isinstance(value, str)) or value not in choices:
        _refuse(name, value, f"one of {', '.join(map(repr, choices))}{when}")


def _is_whole(value: Any, least: float, most: float = math.inf) -> bool:
    whole = type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))
    return whole and bool(least <= value <= most)


def _is_number(value: Any, most: float = math.inf) -> bool:
    """Whether it is a finite number from 0 to `most`."""
    real = type(value) is float or (isinstance(value, Real) and not isinstance(value, bool))
    return real and bool(0 <= value <= most) and math.isfinite(value)


def _is_share(value: Any) -> bool:
    return isinstance(value, float | np.floating) and bool(0 < value <= 1)


def _check_ranges(settings: Settings, n_columns: int) -> None:
    for name, least in (("max_depth", 0), ("max_leaf_nodes", 2)):
        value = getattr(settings, name)
        if value is not None and not _is_whole(value, least):
            _refuse(name, value, f"None or a whole number of at least {least}")
    split, leaf = settings.min_samples_split, settings.min_samples_leaf
    if not (_is_whole(split, 2) or _is_share(split)):
        _refuse("min_samples_split", split, "a whole number of at least 2 or a share in (0, 1]")
    if not (leaf is None or _is_whole(leaf, 1) or (_is_share(leaf) and leaf < 1)):
        _refuse("min_samples_leaf", leaf, "a whole number of at least 1 or a share in (0, 1)")
    if not _is_number(settings.min_weight_fraction_leaf, 0.5):
        _refuse("min_weight_fraction_leaf", settings.min_weight_fraction_leaf, "from 0 to 0.5")
    if not _is_number(settings.min_impurity_decrease):
        _refuse("min_impurity_decrease", settings.min_impurity_decrease, "a number of at least 0")
    if not (settings.ccp_alpha is None or _is_number(settings.ccp_alpha)):
        _refuse("ccp_alpha", settings.ccp_alpha, "None or a number of at least 0")
    features = settings.max_features
    named = features is None or (isinstance(features, str) and features in ("sqrt", "log2"))
    if not (named or _is_whole(features, 1, n_columns) or _is_share(features)):
        expected = f'a number of columns from 1 to {n_columns}, a share in (0, 1], "sqrt" or "log2"'
        _refuse("max_features", features, expected)
    check_jobs(settings.n_jobs)
    seed = settings.random_state
    if not (
        seed is None
        or _is_whole(seed, 0)
        or isinstance(seed, np.random.RandomState | np.random.Generator)
    ):
        _refuse("random_state", seed, "None, a whole number of at least 0 or a NumPy generator")


def check_jobs(n_jobs: Any) -> None:
    if not (n_jobs is None or (_is_whole(n_jobs, -math.inf) and n_jobs)):
        _refuse("n_jobs", n_jobs, "None or a whole number other than 0")


def _check_pruning(settings: Settings) -> None:
    prune, cv = settings.prune, settings.cv
    if settings.ccp_alpha is not None and prune not in ("auto", None):
        raise InputError(f"ccp_alpha fixes the level of pruning, so prune cannot be {prune!r}.")
    shrinkage = settings.shrinkage
    if not (_is_number(shrinkage) or (isinstance(shrinkage, str) and shrinkage == "auto")):
        _refuse("shrinkage", shrinkage, '"auto" or a number of at least 0')
    if prune is None and shrinkage not in ("auto", 0):
        raise InputError("shrinkage has no meaning with prune=None, which keeps the grown tree.")
    if cv is None:
        return
    splitter = not isinstance(cv, str) and (hasattr(cv, "split") or isinstance(cv, Iterable))
    if not (splitter or _is_whole(cv, 2)):
        _refuse("cv", cv, "at least 2 folds, a splitter or a list of (train, test) rows")


def _check_search(settings: Settings, criterion: Criterion) -> None:
    search, seconds = f"search={settings.search!r}", settings.time_limit
    if settings.search in ("auto", "greedy"):
        if seconds is not None:
            raise InputError(f"time_limit has no meaning with {search}.")
        return
    if not (seconds is None or (_is_number(seconds) and seconds > 0)):
        _refuse("time_limit", seconds, "None or a finite number of seconds above 0")
    depth, leaves = settings.max_depth, settings.max_leaf_nodes
    if depth is None and leaves is None:
        raise InputError(
            f"{search} looks for the best tree of a given size, so it needs max_depth or "
            "max_leaf_nodes. A depth of 3 is a good start."
        )
    deepest = min(math.inf if depth is None else depth, (leaves or math.inf) - 1)
    if settings.search == "optimal" and deepest > MAX_OPTIMAL_DEPTH:
        _refuse("max_depth", depth, f"at most {MAX_OPTIMAL_DEPTH} with {search}")
    for name, is_given in (
        (f"algorithm={settings.algorithm!r}", settings.algorithm != "cart"),
        (f"criterion={settings.criterion!r}", not criterion.is_searchable),
        ("min_impurity_decrease", settings.min_impurity_decrease > 0),
        ("max_features", settings.max_features is not None),
        ("monotonic_cst", settings.monotonic_cst is not None),
    ):
        if is_given:
            raise InputError(f"{name} works only with search='greedy', not with {search}.")


def _criterion(settings: Settings, schema: Schema) -> Criterion:
    name, own = settings.criterion, ALGORITHMS[settings.algorithm].criterion
    if name is None:
        return CRITERIA["squared_error" if schema.is_regression else own]
    names = criterion_names(schema.is_regression)
    if isinstance(name, str):
        name = next((each for each in names if name in CRITERIA[each].aliases), name)
    task = " for regression" if schema.is_regression else " for classification"
    _check_choice("criterion", name, tuple(names), task)
    if not schema.is_regression and settings.algorithm != "cart" and name != own:
        raise InputError(
            f"criterion={name!r} has no meaning with algorithm={settings.algorithm!r}, "
            f"which is defined by {own}."
        )
    return CRITERIA[name]


def _check_regression(settings: Settings, criterion: Criterion, data: Dataset) -> None:
    for name, given in (
        (f"algorithm={settings.algorithm!r}", settings.algorithm != "cart"),
        ("prune='pessimistic'", settings.prune == "pessimistic"),
        ("class_weight", settings.class_weight is not None),
        ("cost_matrix", settings.cost_matrix is not None),
    ):
        if given:
            raise InputError(f"{name} is for classification, and has no meaning in regression.")
    target, lowest = data.target, int(data.target.argmin())
    with np.errstate(over="ignore"):
        mean = float(np.average(target, weights=data.weight))
    criterion.check_target(float(target[lowest]), mean, in_row(lowest))


def _directions(settings: Settings, schema: Schema) -> tuple[int, ...] | None:
    given, columns = settings.monotonic_cst, schema.columns
    if given is None:
        return None
    if isinstance(given, str) or not isinstance(given, Iterable):
        _refuse("monotonic_cst", given, "a list with an entry per column or a dict by column name")
    if isinstance(given, Mapping) or hasattr(given, "to_dict"):
        by_column = dict(given)
        directions: list[Any] = [0] * len(columns)
        positions = find_columns(by_column, [column.name for column in columns], "monotonic_cst")
        for position, direction in zip(positions, by_column.values(), strict=True):
            directions[position] = direction
    else:
        directions = list(given)
    if len(directions) != len(columns):
        raise InputError(f"monotonic_cst has {len(directions)} entries for {len(columns)} columns.")
    for column, direction in zip(columns, directions, strict=True):
        if not isinstance(direction, Real) or direction not in (-1, 0, 1):
            _refuse(f"monotonic_cst for column {column.name!r}", direction, "-1, 0 or 1")
        if direction and column.kind is Kind.CATEGORY:
            raise InputError(
                f"monotonic_cst has no meaning for column {column.name!r}, whose categories have "
                "no order."
            )
    if not any(directions):
        return None
    if settings.algorithm != "cart":
        raise InputError(f"monotonic_cst needs algorithm='cart', not {settings.algorithm!r}.")
    n_classes = len(schema.target.classes or ())
    if n_classes > 2:
        raise InputError(f"monotonic_cst has no meaning for {n_classes} classes, only for two.")
    return tuple(int(direction) for direction in directions)
