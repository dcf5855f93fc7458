"""The booster as scikit-learn estimators."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields, replace
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from foldwise.booster.binning import bin_columns, refuse_infinity
from foldwise.booster.boosting import Boosting
from foldwise.booster.curves import Sample, grow_with_curves, hold_out
from foldwise.booster.frames import FrameReader, fit_reader
from foldwise.booster.objective import checked_vector, checked_weights
from foldwise.booster.ranks import fit_edges, ranked
from foldwise.booster.settings import Settings, is_number, require, require_integer
from foldwise.inference.links import inverse_link

ROWS_PER_THREAD = 10_000
MAX_ENCODED_CLASSES = 8
_ARRAY_RULES: dict[str, Any] = {"dtype": [np.float64, np.float32], "ensure_all_finite": False}


@dataclass(eq=False, repr=False, kw_only=True)
class _Booster(BaseEstimator):
    _edges = MappingProxyType({})  # type: Mapping[int, np.ndarray]  # of the columns that go in as ranks

    n_estimators: int = 100
    learning_rate: float = 0.1
    max_leaves: int = 31
    max_depth: int | None = None
    min_samples_leaf: int = 20
    min_child_weight: float = 1e-3
    l1_regularization: float = 0.0
    l2_regularization: float = 0.0
    min_gain: float = 0.0
    subsample: float = 1.0
    colsample: float = 1.0
    max_features: float = 1.0
    extra_trees: bool = False
    monotone: Sequence[int] | Mapping[str, int] | None = None
    max_bins: int = 255
    early_stopping: bool = False
    validation_fraction: float = 0.1
    n_iter_no_change: int = 20
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Fit to an array or DataFrame. Validation rows give learning curves, and guide early stopping."""
        for stale in ("trees_", "train_loss_", "validation_loss_"):
            self.__dict__.pop(stale, None)
        settings = self._settings()
        train, valid = self._sample(X, y, sample_weight, reset=True), None
        if X_val is not None or y_val is not None:
            valid = self._sample(X_val, y_val, sample_weight_val, reset=False)
        elif self.early_stopping:
            train, valid = hold_out(train, self._strata(train.y), self.validation_fraction, settings.seed)
        train = self._fit_columns(train, settings.seed)
        self._boost(train, valid, replace(settings, monotone=self._signs()))
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "trees_")

    def _settings(self) -> Settings:
        require_integer("n_estimators", self.n_estimators, 1)
        require_integer("n_iter_no_change", self.n_iter_no_change, 1)
        require(self.early_stopping in (True, False), "early_stopping", self.early_stopping, "true or false")
        share = self.validation_fraction
        require(is_number(share) and 0 < share < 1, "validation_fraction", share, "in (0, 1)")
        names = {field.name for field in fields(Settings)} & {field.name for field in fields(self)}
        given = {name: getattr(self, name) for name in names - {"monotone"}}
        given.setdefault("loss", "log_loss")
        return Settings(**given, seed=check_random_state(self.random_state).randint(2**31 - 1))

    def _sample(self, X: Any, y: Any, weight: Any, reset: bool) -> Sample:
        if X is None or y is None:
            raise ValueError("Fitting requires y to be passed, but the target y is None, or X is")
        if not isinstance(X, pd.DataFrame):
            X = validate_data(self, X, reset=True, **_ARRAY_RULES) if reset else np.asarray(X)
        elif X.empty:
            raise ValueError(f"X has shape {X.shape}, but needs at least one row and one column")
        elif reset:
            validate_data(self, X, reset=True, skip_check_array=True)
        y = checked_vector("y", self._target(column_or_1d(y, warn=True), reset), len(X))
        if weight is None:
            return Sample(X, y, None)
        weight = checked_weights(weight, len(X))
        sample = Sample(X, y, weight)
        return sample if weight.all() else sample.take(np.flatnonzero(weight))

    def _fit_columns(self, train: Sample, seed: int) -> Sample:
        self._reader: FrameReader | None = None
        self._sources = np.arange(self.n_features_in_)
        if not isinstance(train.X, pd.DataFrame):
            found = enumerate(map(fit_edges, train.X.T))
            self._edges = {at: points for at, points in found if points is not None}
            return replace(train, X=ranked(train.X, self._edges)) if self._edges else train
        weight = np.ones(len(train.y)) if train.weight is None else train.weight / train.weight.mean()
        targets = self._encoding_targets(train.y)
        targets = targets - np.average(targets, axis=0, weights=weight)
        self._reader, matrix = fit_reader(train.X, targets, weight, seed)
        self._sources = self._reader.sources()
        self._edges = {
            self._reader.numeric.get_loc(name): at for name, at in (self._reader.edges or {}).items()
        }
        return replace(train, X=matrix)

    def _signs(self) -> tuple[int, ...]:
        """The monotone constraints, for the columns of the matrix."""
        if self.monotone is None:
            return ()
        names: list[Any] = list(self._reader.names if self._reader else range(self.n_features_in_))
        if isinstance(self.monotone, Mapping):
            signs = dict(self.monotone)
        else:
            is_complete = np.shape(self.monotone) == (len(names),)
            require(is_complete, "monotone", self.monotone, f"a sign for each of the {len(names)} columns")
            signs = dict(zip(names, self.monotone, strict=True))
        numeric = set(self._reader.numeric if self._reader else names)
        if wrong := [name for name, sign in signs.items() if sign and name not in numeric]:
            raise ValueError(f"monotone names {wrong}, which are not numeric columns of X")
        return tuple(signs.get(names[source], 0) for source in self._sources)

    def _boost(self, train: Sample, valid: Sample | None, settings: Settings) -> None:
        threads, classes = effective_n_jobs(self.n_jobs), len(getattr(self, "classes_", ()))
        binned = bin_columns(train.X, self.max_bins, threads)
        valid_matrix = self._matrix(valid.X) if valid else None
        boosting = Boosting(binned, train.y, train.weight, settings, classes, valid_matrix, threads)
        self.n_iter_ = self.n_estimators
        if valid is None:
            boosting.grow(self.n_estimators)
        else:
            patience = self.n_iter_no_change if self.early_stopping else self.n_estimators
            curves = grow_with_curves(boosting, settings, train, valid, self.n_estimators, patience)
            self.train_loss_, self.validation_loss_ = curves
            if self.early_stopping:
                self.n_iter_ = int(self.validation_loss_.argmin())
        gains = np.bincount(self._sources, boosting.gains, self.n_features_in_)
        self.feature_importances_ = gains / (gains.sum() or 1)
        self._link = {"poisson": "log", "log_loss": "logit" if classes == 2 else "softmax"}.get(
            settings.loss, "identity"
        )
        self.trees_ = boosting.trees().first(self.n_iter_)

    def _matrix(self, X: Any) -> np.ndarray:
        reader = self._reader
        if reader and isinstance(X, pd.DataFrame):
            return reader.read(X)
        if reader and reader.categorical:
            if np.ndim(X) != 2 or np.shape(X)[1] != len(reader.names):
                raise ValueError(f"X has shape {np.shape(X)}, but must have {len(reader.names)} columns")
            return reader.read(pd.DataFrame(X, columns=reader.names))
        is_ready = type(X) is np.ndarray and X.dtype.kind == "f" and X.shape[1:] == self._sources.shape
        if reader or not is_ready or not len(X):  # scikit-learn's checks cost far more than one row's trees.
            X = validate_data(self, X, reset=False, **_ARRAY_RULES)
        X = ranked(X, self._edges) if self._edges else X.astype(np.float32, copy=False)
        refuse_infinity(X)
        return X

    def _raw(self, X: Any) -> np.ndarray:
        if "trees_" not in vars(self):
            check_is_fitted(self)
        X = self._matrix(X)
        if len(X) < 2 * ROWS_PER_THREAD or (threads := effective_n_jobs(self.n_jobs)) == 1:
            return self.trees_.predict(X)
        with ThreadPoolExecutor(threads) as pool:
            return np.vstack(
                list(pool.map(self.trees_.predict, np.array_split(X, len(X) // ROWS_PER_THREAD)))
            )

    def _target(self, y: np.ndarray, reset: bool) -> np.ndarray:
        """The target as the engine's numbers."""
        raise NotImplementedError

    def _strata(self, y: np.ndarray) -> np.ndarray:
        """The groups that the held-out rows are drawn evenly from."""
        raise NotImplementedError

    def _encoding_targets(self, y: np.ndarray) -> np.ndarray:
        """What categories are described by, (rows, targets)."""
        raise NotImplementedError


@dataclass(eq=False, repr=False, kw_only=True)
class BoostingClassifier(ClassifierMixin, _Booster):
    """Gradient-boosted trees with log loss, for two or more classes.

    It takes arrays, or DataFrames with numeric and categorical columns, and missing values in either.
    `shared_trees` grows one tree a round for all the classes, which is far quicker when there are many.
    docs/booster.md describes the parameters and the fitted attributes.

    Examples:
        >>> import pandas as pd
        >>> from foldwise import BoostingClassifier
        >>> customers = pd.DataFrame({"plan": ["basic", "pro"] * 50, "age": range(100)})
        >>> model = BoostingClassifier(n_estimators=20).fit(customers, ["left", "stayed"] * 50)
        >>> model.predict(pd.DataFrame({"plan": ["pro"], "age": [30]})).tolist()
        ['stayed']
    """

    shared_trees: bool = False

    def decision_function(self, X: Any) -> np.ndarray:
        raw = self._raw(X)
        return raw[:, 0] if raw.shape[1] == 1 else raw

    def predict_proba(self, X: Any) -> np.ndarray:
        raw = self._raw(X)
        return inverse_link(self._link, raw)

    def predict(self, X: Any) -> np.ndarray:
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)]

    def _target(self, y: np.ndarray, reset: bool) -> np.ndarray:
        if (is_missing := pd.isna(y)).any():
            raise ValueError(f"y is NaN or missing in row {is_missing.argmax()}, but every row needs a class")
        if reset:
            labels = y[~pd.Index(y).duplicated()]
            check_classification_targets(
                labels.repeat(3)
            )  # Repeated, or it warns that they are all distinct.
            self.classes_ = np.sort(labels)
            if len(self.classes_) < 2:
                raise ValueError(f"y has only one class, {y[0]}, but classifying needs at least two")
        codes = pd.Index(self.classes_).get_indexer(y)
        if (codes < 0).any():
            raise ValueError(f"y_val has the class {y[codes.argmin()]}, which y lacks")
        return codes

    def _strata(self, y: np.ndarray) -> np.ndarray:
        return y

    def _encoding_targets(self, y: np.ndarray) -> np.ndarray:
        commonest = np.argsort(-np.bincount(y.astype(np.intp)), kind="stable")
        return y[:, None] == commonest[: 1 if len(commonest) == 2 else MAX_ENCODED_CLASSES]


@dataclass(eq=False, repr=False, kw_only=True)
class BoostingRegressor(RegressorMixin, _Booster):
    """Gradient-boosted trees with the "squared", "absolute", "quantile" or "poisson" loss.

    It takes arrays, or DataFrames with numeric and categorical columns, and missing values in either.
    docs/booster.md describes the parameters and the fitted attributes.

    Examples:
        >>> import pandas as pd
        >>> from foldwise import BoostingRegressor
        >>> flats = pd.DataFrame({"rooms": [1, 3] * 50})
        >>> model = BoostingRegressor(monotone={"rooms": 1}).fit(flats, [500, 900] * 50)
        >>> model.predict(pd.DataFrame({"rooms": [3]})).round().tolist()
        [900.0]
    """

    loss: str = "squared"
    quantile: float = 0.5

    def predict(self, X: Any) -> np.ndarray:
        raw = self._raw(X)
        return inverse_link(self._link, raw)[:, 0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags

    def _settings(self) -> Settings:
        losses = ("squared", "absolute", "quantile", "poisson")
        require(self.loss in losses, "loss", self.loss, f"one of {', '.join(losses)}")
        return super()._settings()

    def _target(self, y: np.ndarray, reset: bool) -> np.ndarray:
        return np.where(pd.isna(y), np.nan, y) if y.dtype == object else y

    def _strata(self, y: np.ndarray) -> np.ndarray:
        return np.zeros(len(y))

    def _encoding_targets(self, y: np.ndarray) -> np.ndarray:
        return y[:, None]
