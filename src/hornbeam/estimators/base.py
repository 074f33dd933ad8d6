"""What the classifier and the regressor share."""

import copy
import warnings
from dataclasses import fields, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator
from sklearn.exceptions import DataConversionWarning, NotFittedError
from sklearn.utils import Bunch

from hornbeam.data.dataset import Dataset
from hornbeam.data.encode import encode_training
from hornbeam.data.identifiers import why_unusable
from hornbeam.errors import InputError
from hornbeam.estimators.candidates import CandidatesMixin
from hornbeam.estimators.dask_frames import is_dask_frame, lazy_on_dask, score
from hornbeam.estimators.docstrings import documented
from hornbeam.estimators.drawing import DrawingMixin
from hornbeam.estimators.editing import EditingMixin
from hornbeam.estimators.exports import ExportMixin
from hornbeam.estimators.fit_arguments import Units, check_given_together, encode_validation
from hornbeam.estimators.meta_estimators import check_groups_arrived, check_validation_transformed
from hornbeam.estimators.predictor import Predictor
from hornbeam.estimators.reading import ReadingMixin
from hornbeam.fit import pruning_path, train
from hornbeam.grow.algorithms import ALGORITHMS, pruner_of
from hornbeam.grow.checks import check_jobs
from hornbeam.io.model_file import write_model
from hornbeam.metrics.held_out import Score
from hornbeam.model.model import Model, feature_importances
from hornbeam.model.sizes import SizeTable
from hornbeam.outputs import PathLike
from hornbeam.prune.sizes import resize, size_table
from hornbeam.resampling.folds import lists_folds
from hornbeam.settings import Settings
from hornbeam.tree.schema import Schema

PARAMETERS = frozenset(field.name for field in fields(Settings))
_DEFAULTS = Settings()


def _warn_of_unusable_columns(schema: Schema, set_aside: set[str]) -> None:
    """Nobody expects a tree to use an identifier, unless the table has nothing else."""
    reasons = {c.name: why_unusable(c) for c in schema.columns if c.name not in set_aside}
    has_none_left = all(reasons.values())
    told = [
        f"{name!r} is {why}" for name, why in reasons.items() if has_none_left or why == "free text"
    ]
    if told:
        warnings.warn(f"The tree cannot use some columns: {'; '.join(told[:10])}.", stacklevel=3)


def _deals_folds(settings: Settings) -> bool:
    is_known = isinstance(settings.algorithm, str) and settings.algorithm in ALGORITHMS
    is_held_out = is_known and pruner_of(settings) in ("cv", "reduced_error")
    return is_held_out and not lists_folds(settings.cv)


class BaseTree(
    CandidatesMixin,
    DrawingMixin,
    EditingMixin,
    ExportMixin,
    ReadingMixin,
    BaseEstimator,  # type: ignore[misc]
):
    _is_regression: ClassVar[bool]

    # scikit-learn routes these to `fit` unasked, as it does to a splitter.
    __metadata_request__fit: ClassVar = {"groups": True, "time": True}
    n_jobs: int | None
    categorical_features: Any

    @documented
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        groups: Any = None,
        time: Any = None,
    ) -> Self:
        """Grows and prunes a tree. A Dask DataFrame is fitted on the current client.

        Parameters
        ----------
        $labelled
        X_val : table of shape (n_val_samples, n_features), default=None
            Rows to prune against, in place of folds.
        y_val : array-like of shape (n_val_samples,), default=None
            Their target.
        groups : array-like of shape (n_samples,) or str, default=None
            Size and score come from whole groups. A column of `X`, given as itself or by its
            name, is then no predictor.
        time : array-like of shape (n_samples,) or str, default=None
            Size and score come from rows later than those that were grown on. A column of `X` is
            likewise no predictor.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        check_given_together(X_val, y_val)
        settings, units = self._settings(), Units.of(X, groups=groups, time=time)
        if X_val is not None:
            check_validation_transformed(X, X_val)
        elif groups is None and time is None and _deals_folds(settings):
            check_groups_arrived()
        if is_dask_frame(X):
            self.model_ = self._fit_on_cluster(X, y, sample_weight, X_val, y_val, units)
        else:
            data = self._encode(X, y, sample_weight, **units.values)
            data = replace(data, schema=units.set_aside(data.schema)) if units.names else data
            validation = encode_validation(data.schema, X_val, y_val, data.conventions)
            self.model_ = train(data, settings, validation, groups=units.values.get("groups"))
        if settings.prune is not None:
            _warn_of_unusable_columns(self.model_.schema, units.names)
        return self

    @lazy_on_dask
    @documented
    def predict(self, X: Any) -> NDArray[Any]:
        """Predicts each row.

        Parameters
        ----------
        $X

        Returns
        -------
        y : ndarray of shape (n_samples,)
            Each row's label, in the type that the labels came in, or its number.
        """
        predictor = self._fitted()
        return predictor.look_up(X, predictor.answers, self.n_jobs)

    @documented
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """How well the tree predicts some rows. Labels may be of any type.

        Parameters
        ----------
        $labelled

        Returns
        -------
        score : float
            Accuracy for a classifier, and R squared for a regressor.
        """
        return score(self, X, y, sample_weight)

    @lazy_on_dask
    @documented
    def apply(self, X: Any) -> NDArray[np.intp]:
        """Finds the leaf that each row reaches.

        Parameters
        ----------
        $X

        Returns
        -------
        leaves : ndarray of shape (n_samples,)
            Nodes are numbered level by level from the root, 0.
        """
        return self._fitted().leaves(X, self.n_jobs).astype(np.intp)

    @documented
    def decision_path(self, X: Any) -> Any:
        """Finds the nodes that each row passes through.

        Parameters
        ----------
        $X

        Returns
        -------
        indicator : sparse matrix of shape (n_samples, n_nodes)
            1 where the row passes through the node.
        """
        tree, nodes = self.model_.tree, self._fitted().leaves(X, self.n_jobs)
        starts = np.concatenate(([0], np.cumsum(tree.depth[nodes] + 1)))
        visited, places = np.empty(starts[-1], np.intp), starts[1:] - 1
        while len(nodes):
            visited[places] = nodes
            below_root = nodes > 0
            nodes, places = tree.parent[nodes[below_root]], places[below_root] - 1
        shape = len(starts) - 1, tree.n_nodes
        return csr_matrix((np.ones_like(visited), visited, starts), shape)

    def get_depth(self) -> int:
        """The depth of the tree.

        Returns
        -------
        depth : int
            The most questions from the root to a leaf.
        """
        return self.model_.tree.max_depth

    def get_n_leaves(self) -> int:
        """The size of the tree.

        Returns
        -------
        n_leaves : int
            The number of leaves.
        """
        return self.model_.tree.n_leaves

    @documented
    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Grows a tree, and finds the values of `ccp_alpha` at which it shrinks.

        Parameters
        ----------
        $labelled

        Returns
        -------
        path : Bunch
            The `ccp_alphas`, and the total `impurities` of the leaves at each.
        """
        alphas, impurities = pruning_path(self._encode(X, y, sample_weight), self._settings())
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    def resized(self, *, leaves: int | None = None, alpha: float | None = None) -> Self:
        """Another size from `size_table_`. Nothing is refitted.

        Parameters
        ----------
        leaves : int, default=None
            Takes the largest tree with at most so many leaves.
        alpha : float, default=None
            Takes the tree at this alpha of the table instead.

        Returns
        -------
        estimator : object
            A fitted copy.
        """
        return self._with_model(resize(self.model_, leaves=leaves, alpha=alpha))

    def save(self, path: PathLike) -> None:
        """Writes the model as JSON, whole or not at all. `hornbeam.load` reads it.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        """
        write_model(self.model_, path)

    @property
    def model_(self) -> Model:
        """Everything that the fit left behind: the schema, the tree and the size table."""
        return self._fitted().model

    @model_.setter
    def model_(self, model: Model) -> None:
        self._predictor = Predictor(model)

    @property
    def n_features_in_(self) -> int:
        return len(self.model_.schema.columns)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        if not self.model_.schema.named:
            raise AttributeError("There is no feature_names_in_, as the table had no column names.")
        return np.array([column.name for column in self.model_.schema.columns], object)

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of the fall in impurity."""
        return feature_importances(self.model_)

    @property
    def size_table_(self) -> SizeTable:
        """The `leaves`, `alpha`, `cv_error` and `cv_std_error` of each size of the tree."""
        return size_table(self.model_)

    @property
    def cv_score_(self) -> Score | None:
        """How the tree does on rows that it was not grown on, if the fit measured that."""
        return self.model_.score

    @property
    def shrinkage_(self) -> float:
        """The strength of shrinkage that was used."""
        return self.model_.shrinkage

    @property
    def proved_optimal_(self) -> bool | None:
        """With search="optimal", whether the search finished and pruning left its tree whole."""
        return self.model_.proved_optimal

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_predictor")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

    def _fitted(self) -> Predictor:
        try:
            return self._predictor
        except AttributeError:
            message = f"This {type(self).__name__} is not fitted yet: call fit first."
            raise NotFittedError(message) from None

    def _keep(self, arguments: dict[str, Any]) -> None:
        for name in PARAMETERS.intersection(arguments):
            setattr(self, name, arguments[name])

    def _with_model(self, model: Model) -> Self:
        other = copy.copy(self)
        other.model_ = model
        return other

    def _settings(self) -> Settings:
        return _DEFAULTS.replace(**{k: v for k, v in vars(self).items() if k in PARAMETERS})

    def _fit_on_cluster(
        self, X: Any, y: Any, sample_weight: Any, X_val: Any, y_val: Any, units: Units
    ) -> Model:
        from hornbeam.distributed.frames import encode_frame
        from hornbeam.distributed.row_source import check_cluster_settings, train_on_cluster

        settings, declared = self._settings(), self.categorical_features
        check_cluster_settings(settings)
        if is_dask_frame(X_val):
            raise InputError("X_val cannot be a Dask DataFrame: pass a sample of it in memory.")
        table = encode_frame(
            X, y, sample_weight, declared, regression=self._is_regression, **units.values
        )
        if units.names:
            schema = units.set_aside(table.schema)
            table = replace(table, schema=schema, schema_ref=table.cluster.keep(schema))
        validation = encode_validation(table.schema, X_val, y_val, table.conventions)
        return train_on_cluster(table, settings, validation)

    def _encode(self, X: Any, y: Any, sample_weight: Any, **units: Any) -> Dataset:
        if isinstance(y, np.ndarray) and y.shape[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        check_jobs(self.n_jobs)
        return encode_training(
            X, y, sample_weight, self.categorical_features,
            regression=self._is_regression, n_jobs=self.n_jobs, **units,
        )  # fmt: skip
