"""Encodes the exercises' tables, which have no missing cells and take any value as a label."""

from typing import Any

from hornbeam.data.dataset import Dataset
from hornbeam.data.encode import Coded, encode_training
from hornbeam.data.series import as_coded, read_series
from hornbeam.data.tables import open_table
from hornbeam.errors import InputError


def encode_exercise(X: Any, y: Any, *, discrete: bool) -> Dataset:
    labels = as_coded(read_series(y, "The list of labels"))
    # Declaring the labels to be categories lets fractions through.
    declared = Coded(labels.codes, labels.categories)
    name = own if isinstance(own := getattr(y, "name", None), str) else None
    if discrete and isinstance(X, list) and (table := open_table(X)).names is None:
        numbers = table.numbers()  # Reading lists a column at a time is slow.
        X = numbers if numbers is not None and numbers.dtype.kind == "i" else X
    data = encode_training(X, declared, None, "all" if discrete else None, name, regression=False)
    for index, column in enumerate(data.schema.columns):
        if column.has_missing:
            raise InputError(
                f"Feature {index} has missing cells, for which the textbook algorithms have no "
                "rule. hornbeam.TreeClassifier takes them."
            )
    return data
