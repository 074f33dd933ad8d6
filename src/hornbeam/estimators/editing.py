"""The estimators' methods that give a changed copy of a fitted tree, or refit it on resamples."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hornbeam.data.dataset import Dataset
from hornbeam.data.encode import CellEncoder, encode_labelled
from hornbeam.data.series import as_coded, read_series
from hornbeam.data.tables import open_table
from hornbeam.data.targets import encode_groups, encode_time
from hornbeam.data.values import as_category
from hornbeam.edit import editing
from hornbeam.edit.rows import columns_with_new_values, with_categories
from hornbeam.edit.stability import N_RESAMPLES, Stability, stability
from hornbeam.errors import InputError
from hornbeam.estimators.docstrings import documented
from hornbeam.estimators.fit_arguments import Units
from hornbeam.model.cutoff import with_cutoff, with_event
from hornbeam.model.model import Model
from hornbeam.tree.schema import UNSEEN


class _Fitted:
    if TYPE_CHECKING:

        @property
        def model_(self) -> Model: ...
        @model_.setter
        def model_(self, model: Model) -> None: ...

        def _with_model(self, model: Model) -> Self: ...


class EditingMixin(_Fitted):
    @property
    def edits_(self) -> tuple[str, ...]:
        """What was done to the tree after the fit, a sentence for each step."""
        return self.model_.edits

    @documented
    def with_split(self, node: int, split: str, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Puts a split at a node, in place of all that was below it.

        Parameters
        ----------
        node : int
            Its number, as the text and `apply` give it. The root is 0.
        split : str
            A condition as the tree prints it, such as "age <= 65" or "plan in {gold, silver}", or
            only a column's name, for its best split.
        $labelled

        Returns
        -------
        estimator : object
            A fitted copy, with the counts and predictions of these rows, and no score.
        """
        model, data = _rows_to_grow_on(self.model_, X, y, sample_weight)
        return self._with_model(editing.with_split(model, node, split, data))

    @documented
    def regrown(self, node: int, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grows and prunes below a node, by the settings of the fit.

        Parameters
        ----------
        node : int
            Its number, as the text and `apply` give it. The root is 0.
        $labelled

        Returns
        -------
        estimator : object
            A fitted copy, with the counts and predictions of these rows, and no score.
        """
        model, data = _rows_to_grow_on(self.model_, X, y, sample_weight)
        return self._with_model(editing.regrown(model, node, data))

    def collapsed(self, node: int) -> Self:
        """Makes a node a leaf.

        Parameters
        ----------
        node : int
            Its number, as the text and `apply` give it. The root is 0.

        Returns
        -------
        estimator : object
            A fitted copy, with no score.
        """
        return self._with_model(editing.collapsed(self.model_, node))

    @documented
    def rounded(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Moves thresholds to the roundest values that cost next to nothing on these rows.

        Parameters
        ----------
        $labelled

        Returns
        -------
        estimator : object
            A fitted copy, with the counts and predictions of these rows, and no score. The last of
            its `edits_` says what the rounding cost.
        """
        data = _rows_to_count(self.model_, X, y, sample_weight)
        return self._with_model(editing.rounded(self.model_, data))

    @documented
    def recounted(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Keeps the splits, and takes counts and predictions from new rows.

        Parameters
        ----------
        $labelled

        Returns
        -------
        estimator : object
            A fitted copy, with no score. A leaf that no row reaches predicts as its parent does.
        """
        data = _rows_to_count(self.model_, X, y, sample_weight)
        return self._with_model(editing.recounted(self.model_, data))

    @documented
    def stability(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        n_resamples: int = N_RESAMPLES,
        groups: Any = None,
        time: Any = None,
    ) -> Stability:
        """Repeats the fit on bootstrap resamples of its rows, to see how much of it is chance.

        Parameters
        ----------
        $labelled
        n_resamples : int, default=30
            The number of refits.
        groups : array-like of shape (n_samples,) or str, default=None
            As in `fit`. Whole groups are then drawn.
        time : array-like of shape (n_samples,) or str, default=None
            As in `fit`.

        Returns
        -------
        stability : Stability
            A table that prints. Its `splits` say how often each top split's column recurs, and at
            which thresholds; its `agreement`, how often predictions agree.
        """
        model, data = _rows_to_grow_on(self.model_, X, y, sample_weight)
        given = Units.of(X, groups=groups, time=time).values
        groups = encode_groups(given.get("groups"), data.n_rows)
        time = encode_time(given.get("time"), data.n_rows)
        return stability(model, replace(data, groups=groups, time=time), n_resamples)


class CutoffMixin(_Fitted):
    @property
    def cutoff_(self) -> float | None:
        """The probability from which the event is predicted, or None for the usual labels."""
        return self.model_.cutoff

    def with_cutoff(
        self,
        cutoff: float | str | None = None,
        *,
        sensitivity: float | None = None,
        precision: float | None = None,
        share: float | None = None,
        event: Any = None,
    ) -> Self:
        """Sets the cut-off, or chooses it from the fit's out-of-fold rows. Nothing is refitted.

        Parameters
        ----------
        cutoff : float or str, default=None
            As the parameter of that name. With nothing given, the usual labels return.
        sensitivity : float, default=None
            Takes the highest cut-off that finds this share of the events.
        precision : float, default=None
            Takes the lowest at which this share of the flagged rows are events.
        share : float, default=None
            Takes the lowest that flags at most this share of the rows.
        event : label, default=None
            The class of interest, if it is to change.

        Returns
        -------
        estimator : object
            A fitted copy, whose `cv_score_` is that of its labels.
        """
        goals = {"sensitivity": sensitivity, "precision": precision, "share": share}
        given = [f"{goal}={value}" for goal, value in goals.items() if value is not None]
        if len(given) + (cutoff is not None) > 1:
            raise InputError("Give only one of cutoff, sensitivity, precision and share.")
        cutoff = given[0] if given else cutoff
        model = with_event(with_cutoff(self.model_, None), event)
        other = self._with_model(with_cutoff(model, cutoff))
        vars(other).update({"cutoff": cutoff} | ({} if event is None else {"event": event}))
        return other

    def set_params(self, **params: Any) -> Self:
        """Sets parameters. A fitted tree obeys a new `cutoff` at once; the others need a fit.

        Parameters
        ----------
        **params : dict
            The parameters, by name.

        Returns
        -------
        self : object
            The estimator.
        """
        super().set_params(**params)  # type: ignore[misc]
        if params.keys() == {"cutoff"} and hasattr(self, "model_"):
            self.model_ = with_cutoff(self.model_, params["cutoff"])
        return self


def _rows_to_count(model: Model, X: Any, y: Any, sample_weight: Any) -> Dataset:
    return encode_labelled(model.schema, X, y, sample_weight, model.conventions)


def _rows_to_grow_on(model: Model, X: Any, y: Any, sample_weight: Any) -> tuple[Model, Dataset]:
    """The model comes to know the categories that are new in these rows."""
    data = _rows_to_count(model, X, y, sample_weight)
    if not (columns := columns_with_new_values(data)):
        return model, data
    table, new = open_table(X), {}
    positions = CellEncoder(model.schema, conventions=model.conventions).positions(table)
    for at in columns:
        coded = as_coded(read_series(table.column(positions[at]), ""))
        codes = np.unique(coded.codes[data.cells[:, at] == UNSEEN])
        new[at] = [as_category(coded.categories[code]) for code in codes]
    model = with_categories(model, new)
    return model, _rows_to_count(model, X, y, sample_weight)
