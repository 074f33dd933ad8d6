"""The estimators' methods for reading a tree and for running it elsewhere."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from hornbeam.data.dataset import Dataset
from hornbeam.data.encode import encode_labelled
from hornbeam.errors import InputError
from hornbeam.export.python import to_python
from hornbeam.export.sql import to_sql
from hornbeam.model.explain import Explanations, explain
from hornbeam.model.model import Model
from hornbeam.model.rules import Rules, rules


def encode_held_out(model: Model, X: Any, y: Any, sample_weight: Any) -> Dataset | None:
    if X is None and y is None and sample_weight is None:
        return None
    if X is None or y is None:
        raise InputError("Held-out figures need both X and y.")
    return encode_labelled(model.schema, X, y, sample_weight, model.habits)


class ReadingMixin:
    if TYPE_CHECKING:
        n_jobs: int | None

        @property
        def model_(self) -> Model: ...

    def rules(
        self, X: Any = None, y: Any = None, sample_weight: Any = None, *, merge: bool = False
    ) -> Rules:
        """A rule for each leaf, with its training figures and, given `X` and `y`, held-out ones.

        `merge` joins neighbouring leaves that predict the same class.
        """
        return rules(self.model_, encode_held_out(self.model_, X, y, sample_weight), merge=merge)

    def explain(self, rows: Any) -> Explanations:
        """Each row's path, each column's contribution, and the smallest change of class."""
        return explain(self.model_, rows, self.n_jobs)

    def to_sql(self, dialect: str = "duckdb", output: str = "prediction", label: Any = None) -> str:
        """One SQL expression over the original columns.

        `dialect` is "duckdb", "sqlite", "postgres", "mysql", "bigquery", "snowflake", "spark" or
        "tsql". `output` is "prediction", "leaf" or "probability": that of the class `label`, by
        default the second of two.
        """
        return to_sql(self.model_, dialect, output, label)

    def to_python(self) -> str:
        """Source that defines `predict(row: dict)` and needs only the standard library."""
        return to_python(self.model_)

    def to_onnx(self, missing_text: Sequence[str] | None = None) -> bytes:
        """An ONNX model with an input for each column. Needs the `onnx` extra.

        `missing_text` lists the strings that stand for a missing cell in a column of text.
        """
        from hornbeam.export.onnx import MISSING_TEXT, to_onnx

        return to_onnx(self.model_, MISSING_TEXT if missing_text is None else missing_text)
