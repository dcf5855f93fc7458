"""The whole workflow as scikit-learn estimators."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from foldwise.api.fitting import run_steps
from foldwise.api.result import Run
from foldwise.core.errors import FoldwiseError
from foldwise.core.progress import Console
from foldwise.io.frames import columns_of
from foldwise.schema.target import encode_target

_SECTIONS = ("data", "split", "checks", "features", "search", "families", "model")
_FOLDS = 5


class _Estimator(BaseEstimator):
    def __init__(
        self,
        effort: str = "standard",
        *,
        metric: Any = "auto",
        random_state: int | None = 0,
        n_jobs: int | None = None,
        data: dict[str, Any] | None = None,
        split: dict[str, Any] | None = None,
        checks: dict[str, Any] | None = None,
        features: dict[str, Any] | None = None,
        search: dict[str, Any] | None = None,
        families: dict[str, Any] | None = None,
        model: dict[str, Any] | None = None,
    ) -> None:
        self.effort, self.metric, self.random_state, self.n_jobs = effort, metric, random_state, n_jobs
        self.data, self.split, self.checks, self.features = data, split, checks, features
        self.search, self.families, self.model = search, families, model

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _run(self, X: Any, y: np.ndarray, task: str, contract: dict[str, str]) -> Run:
        frame, target = self._as_frame(X, reset=True), "target"
        check_consistent_length(frame, y)
        while target in frame:
            target += "_"
        defaults: dict[str, dict[str, Any]] = {
            "data": {"task": task},
            # The caller holds rows out, and judges what a column that gives the target away means.
            "split": {
                "test_size": 0,
                "seed": self.random_state or 0,
                "folds": int(np.clip(len(y) // 3, 2, _FOLDS)),
            },
            "checks": {"fail_on": []},
            "search": {"effort": self.effort, "metric": self.metric},
        }
        sections = {name: defaults.get(name, {}) | (getattr(self, name) or {}) for name in _SECTIONS}
        sections["data"]["columns"] = {target: contract} | sections["data"].get("columns", {})
        sections["compute"] = {"cores": self.n_jobs if (self.n_jobs or 0) > 0 else "auto"}
        sections = {name: section for name, section in sections.items() if section}
        run = run_steps(frame.assign(**{target: y}), target, None, Console(is_silent=True), sections)
        self.model_, self.cv_scores_ = run.model, run.validation.scores
        return run

    def _as_frame(self, X: Any, reset: bool = False) -> pd.DataFrame:
        """A frame keeps its types. Anything else must be numbers, in columns named x0, x1 and so on."""
        if not reset:
            check_is_fitted(self)
        if hasattr(X, "__arrow_c_stream__") and not isinstance(X, pd.Series):
            names, columns, _ = columns_of(X)
            frame = (
                X
                if isinstance(X, pd.DataFrame)
                else pd.DataFrame({n: c.to_pandas() for n, c in zip(names, columns, strict=True)})
            )
            validate_data(self, frame, reset=reset, skip_check_array=True)
        else:
            least = 2 if reset else 1
            frame = pd.DataFrame(
                validate_data(self, X, reset=reset, ensure_all_finite="allow-nan", ensure_min_samples=least)
            )
        numbered = [f"x{number}" for number in range(frame.shape[1])]
        return frame.set_axis(getattr(self, "feature_names_in_", numbered), axis=1)


class Classifier(ClassifierMixin, _Estimator):
    """`foldwise.fit` as a scikit-learn classifier. It trains on every row that it is given.

    Args:
        effort: `"quick"`, `"standard"` or `"thorough"`.
        metric: What to optimise: a metric's name, or your own function.
        random_state: Fixes every random choice.
        n_jobs: The number of threads; by default, one for each core. It never changes a result.
        data: That section of params.yaml, as a dict. So are `split`, `checks`, `features`, `search`,
            `families` and `model`. For row weights, name a column of `X` in `data={"weight": ...}`.

    Attributes:
        model_: The fitted `Model`.
        cv_scores_: Its cross-validated scores, by name.
        classes_: The labels, in the order of the columns of `predict_proba`.

    Examples:
        >>> import foldwise
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.model_selection import cross_val_score
        >>> classifier = foldwise.Classifier(effort="quick", families={"linear": {"trials": 1}})
        >>> bool(cross_val_score(classifier, *load_iris(return_X_y=True), cv=3).mean() > 0.9)
        True
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Search, weight and calibrate models for the labels `y`."""
        y = _checked_target(self, y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise FoldwiseError(f"y has one class in {len(y)} samples: there is nothing to learn.")
        run = self._run(X, y, "auto", {"type": "category"})
        # The model sorts its labels as text or as numbers, and so maybe not as NumPy does.
        own = encode_target(run.table.frame, run.table.schema)
        if len(own) != len(y) or np.isnan(own).any() or run.model.task.width != len(self.classes_):
            raise FoldwiseError("y has labels that are blank, or that differ only in spelling. Rename them.")
        self._columns = own[np.unique(codes, return_index=True)[1]].astype(np.intp)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated probabilities, with a column for each of `classes_`."""
        frame = self._as_frame(X)
        return self.model_.predict_proba(frame)[:, self._columns]

    def predict(self, X: Any) -> np.ndarray:
        """The labels. With two classes, they follow the model's threshold."""
        frame = self._as_frame(X)
        own = pd.Index(self.model_.classes_[self._columns])
        return self.classes_[own.get_indexer(self.model_.predict(frame))]


class Regressor(RegressorMixin, _Estimator):
    """`foldwise.fit` as a scikit-learn regressor. It takes the same arguments as `Classifier`.

    Examples:
        >>> import foldwise
        >>> from sklearn.datasets import load_diabetes
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
        >>> regressor = foldwise.Regressor(families={"linear": {"trials": 1}}).fit(X, y)
        >>> list(regressor.model_.predict_table(X))
        ['prediction', 'lower', 'upper']
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Search and weight models for the numbers `y`."""
        self._run(X, _checked_target(self, y).astype(np.float64), "regression", {"type": "number"})
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The predicted numbers."""
        frame = self._as_frame(X)
        return self.model_.predict(frame)


def _checked_target(estimator: BaseEstimator, y: Any) -> np.ndarray:
    if y is None:
        raise FoldwiseError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")
    y = column_or_1d(y, warn=True)
    assert_all_finite(y, input_name="y")
    return y
