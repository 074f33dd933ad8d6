"""The tables of the speed benchmark."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

REAL_CLASSIFICATION = """
    adult bank_marketing electricity letter magic_gamma mushroom shuttle skin_segmentation
    telco_churn
""".split()  # noqa: SIM905
REAL_REGRESSION = ["california_housing", "casp_protein", "diamonds", "flights", "wine_quality"]


@dataclass(frozen=True)
class Task:
    X: Any
    y: np.ndarray
    X_test: Any
    y_test: np.ndarray
    n_classes: int  # 0 for regression

    def score(self, predicted) -> float:
        """Held-out accuracy, or R²."""
        if self.n_classes:
            return float(np.mean(np.asarray(predicted) == self.y_test))
        return float(1 - np.mean((predicted - self.y_test) ** 2) / np.var(self.y_test))


def generated(n_rows: int, n_columns: int, n_classes: int, seed: int) -> Task:
    """Normal columns, of which up to ten bear on a noisy, nonlinear target."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows + 5_000, n_columns))
    useful = X[:, random.permutation(n_columns)[:10]]
    y = np.sin(useful) @ random.normal(size=useful.shape[1]) + useful[:, 0] * useful[:, 1]
    y += random.normal(scale=0.5, size=len(y))
    if n_classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))
    return Task(X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:], n_classes)


def real(folder: Path, name: str, seed: int) -> Task:
    """A frame with its text as text, less a twentieth of the rows, which are held out."""
    frame = pd.read_csv(folder / f"{name}.csv.gz", keep_default_na=False, na_values=[""])
    y = frame.pop(frame.columns[-1]).to_numpy()
    y = y.astype(float) if name in REAL_REGRESSION else pd.factorize(y)[0]
    held = np.random.default_rng(seed).random(len(y)) < 0.05
    n_classes = 0 if name in REAL_REGRESSION else int(y.max()) + 1
    X, X_test = (frame[rows].reset_index(drop=True) for rows in (~held, held))
    return Task(X, y[~held], X_test, y[held], n_classes)


def text_columns(frame: pd.DataFrame) -> list[str]:
    return list(frame.select_dtypes(exclude=["number", "bool"]))


def prepared(task: Task) -> Task:
    """The form that scikit-learn reads most quickly: an array, or a frame of categoricals.

    It takes at most 255 categories, so a column with more becomes a number for every learner.
    """
    frame = pd.concat([task.X, task.X_test], ignore_index=True)
    for name in text_columns(frame):
        column = frame[name].astype("category")
        frame[name] = column if len(column.cat.categories) <= 255 else column.cat.codes
    cells = frame if text_columns(frame) else frame.to_numpy(float)
    n_rows = len(task.y)
    return Task(cells[:n_rows], task.y, cells[n_rows:], task.y_test, task.n_classes)
