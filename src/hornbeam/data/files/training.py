"""From a file to the rows that a tree is fitted on, with an account of every decision."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam.data.dataset import Dataset
from hornbeam.data.encode import encode_training
from hornbeam.data.files.block import Block
from hornbeam.data.files.guessing import guess_columns
from hornbeam.data.files.numbers import parse_number
from hornbeam.data.files.options import ReadOptions
from hornbeam.data.files.parsing import Parser
from hornbeam.data.files.source import Source, open_source
from hornbeam.data.files.table import missing_cells
from hornbeam.data.files.words import quoted
from hornbeam.data.habits import FileHabits
from hornbeam.data.series import Coded, Series
from hornbeam.errors import InputError
from hornbeam.outputs import PathLike

# A target of whole numbers with more distinct values than this is a quantity.
MAX_INTEGER_CLASSES = 20
# In fewer rows than this, a column's values may all differ by chance.
_ROWS_TO_TELL = 20
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|idx|key)|id[\W_].*|index|no\.?|nr\.?|#|row|unnamed: 0|__index_level_0__)"
    r"|.*[a-z]I[dD]"
)


@dataclass(frozen=True)
class Roles:
    """What the user says about the columns, by name."""

    target: str
    task: str | None = None
    weight: str | None = None
    categorical: Sequence[str] = ()
    ignore: Sequence[str] = ()
    use: Sequence[str] = ()


@dataclass(frozen=True)
class TrainingFile:
    data: Dataset
    habits: FileHabits
    n_rows_without_target: int
    left_out: dict[str, str]  # the reason, by column
    notes: list[str]


def read_training(path: PathLike, options: ReadOptions, roles: Roles) -> TrainingFile:
    with open_source(path, options, [roles.target]) as source:
        target = source.find(roles.target)
        weight = None if roles.weight is None else source.find(roles.weight)
        ignored, used = (set(source.find_all(names)) for names in (roles.ignore, roles.use))
        if target in ignored or weight in ignored or weight == target:
            raise InputError("The target, the weight and the ignored columns must all differ.")
        columns = [at for at in range(len(source.names)) if at not in ignored]
        declared = set(source.find_all(roles.categorical))
        if len(declared) == len(source.names):
            declared -= {target, weight}
        else:
            used |= declared
        if roles.task == "classification":
            declared.add(target)
        parser, block = Parser(source), next(source.blocks(columns, whole=True))
        table = guess_columns(parser, block, columns, declared)
        labelled = ~missing_cells(table[target])
        if not labelled.any():
            raise InputError(f"The target {quoted(source.names[target])} is missing in every row.")
        y = _rows(table.pop(target), labelled)
        is_regression = roles.task == "regression" or (roles.task is None and _is_quantity(y))
        if is_regression:
            _require_numbers(parser, block, target, y, "regression")
        elif isinstance(y, np.ndarray) and y.dtype.kind == "f":
            y = y.astype(np.int64)
        weights = None
        if weight is not None:
            _require_numbers(parser, block, weight, table[weight], "a weight")
            weights = np.asarray(table.pop(weight), np.float64)
            check_weights(source, block, weight, weights, labelled)

    table = {at: _rows(series, labelled) for at, series in table.items()}
    reasons = dict.fromkeys(ignored, "ignored") | _unhelpful(source, table, used)
    features = {source.names[at]: series for at, series in table.items() if at not in reasons}
    if not features:
        raise InputError(f"{source.name} has no column to learn from besides the target.")
    data = encode_training(
        features,
        y,
        None if weights is None else weights[labelled],
        target_name=source.names[target],
        regression=is_regression,
    )
    habits = FileHabits(
        columns=tuple(source.names),
        header=source.has_header,
        weight=None if weight is None else source.names[weight],
        missing=options.missing,
        not_missing=options.not_missing,
        day_first=parser.day_first,
        units={source.names[at]: unit for at, unit in parser.units.items()},
    )
    left_out = {source.names[at]: reasons[at] for at in sorted(reasons) if reasons[at]}
    return TrainingFile(data, habits, int((~labelled).sum()), left_out, source.notes)


def check_weights(
    source: Source, block: Block, at: int, weights: NDArray[np.float64], rows: NDArray[np.bool_]
) -> None:
    if (faulty := rows & ~(weights >= 0)).any():
        row = int(np.argmax(faulty))
        raise InputError(
            f"{source.name}, {block.place(row)}, column {quoted(source.names[at])}: the weight is "
            f"{'negative' if weights[row] < 0 else 'missing'}."
        )


def _rows(series: Series, rows: NDArray[np.bool_]) -> Series:
    if rows.all():
        return series
    return replace(series, codes=series.codes[rows]) if isinstance(series, Coded) else series[rows]


def _is_quantity(target: Series) -> bool:
    if isinstance(target, Coded) or target.dtype.kind not in "if":
        return False
    values = np.unique(target)
    mostly_distinct = len(values) > max(3, len(target) / 2)
    has_fractions = bool((values % 1).any()) or np.abs(values).max() >= 2**53
    return has_fractions or len(values) > MAX_INTEGER_CLASSES or mostly_distinct


def _require_numbers(parser: Parser, block: Block, at: int, series: Series, use: str) -> None:
    if isinstance(series, Coded) or series.dtype.kind not in "ifb":
        words = block.words(at)
        present = ~parser.absent(words)
        stray = present & np.array([parse_number(text) is None for text in words.texts])
        faulty = stray if stray.any() else present
        raise parser.stray_error(block, at, words, faulty, f"a plain number, which {use} needs")


def _unhelpful(source: Source, table: dict[int, Series], used: Collection[int]) -> dict[int, str]:
    """Why each column is left out. A blank column of no name needs no reason."""
    reasons = {}
    for at, series in table.items():
        if at in used:
            continue
        missing = missing_cells(series)
        values = series.codes if isinstance(series, Coded) else series
        if missing.all():
            reasons[at] = "" if at in source.unnamed else "empty"
        elif not missing.any() and (values == values[0]).all():
            reasons[at] = "the same in every row"
        elif len(values) >= _ROWS_TO_TELL and _identifies_rows(source, at, series, len(table)):
            reasons[at] = "an identifier"
    # With nothing else to go on, such columns are the table.
    return {} if len(reasons) == len(table) else reasons


def _identifies_rows(source: Source, at: int, series: Series, n_columns: int) -> bool:
    if isinstance(series, Coded):
        n_present = np.count_nonzero(series.codes >= 0)
        return bool(n_present >= len(series) / 2 and len(series.present()) >= 0.95 * n_present)
    if series.dtype.kind != "i":
        return False
    if _IDENTIFIER_NAME.fullmatch(source.names[at]):
        return len(np.unique(series)) == len(series)
    steps: NDArray[Any] = np.diff(series)
    counts_rows = series[0] in (0, 1) and (steps > 0).all()
    if at in source.unnamed and source.has_header:
        return bool((steps > 0).all() or len(np.unique(series)) == len(series))
    return bool(counts_rows and at == 0 and n_columns > 2 and (steps == 1).all())
