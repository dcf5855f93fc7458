"""A scikit-learn estimator, kept in skops' format. It is opened only when it first predicts."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.core.archive import stored
from foldwise.core.errors import FoldwiseError
from foldwise.inference.links import inverse_link

_collected: ContextVar[list[EstimatorPredictor] | None] = ContextVar("collected", default=None)


@stored("estimator predictor")
@dataclass(frozen=True)
class EstimatorPredictor:
    saved: np.ndarray  # the bytes of a skops file
    method: str  # predict_proba, decision_function or predict
    classes: int  # 0 in regression

    def __post_init__(self) -> None:
        if (collected := _collected.get()) is not None:
            collected.append(self)

    def __reduce__(self) -> Any:
        return EstimatorPredictor, (self.saved, self.method, self.classes)  # without the opened estimator

    def predict(self, features: np.ndarray) -> np.ndarray:
        estimator, matrix = self._estimator, features.astype(np.float64, order="C")
        if not self.classes:
            return np.asarray(estimator.predict(matrix), dtype=np.float64).reshape(-1, 1)
        if self.method == "predict_proba":
            known = estimator.predict_proba(matrix)
        elif self.method == "decision_function":
            scores = estimator.decision_function(matrix).reshape(len(matrix), -1)
            known = inverse_link("logit" if scores.shape[1] == 1 else "softmax", scores)
        else:
            known = estimator.predict(matrix)[:, None] == estimator.classes_
        probabilities = np.zeros((len(matrix), self.classes))
        probabilities[:, estimator.classes_] = known
        return probabilities

    def unlisted_types(self) -> list[str]:
        """The types that it holds beyond skops' safe list. Finding them imports and builds none of them."""
        from skops.io import get_untrusted_types

        return get_untrusted_types(data=self.saved.tobytes())

    @cached_property
    def _estimator(self) -> Any:
        """Either this project fitted it, or `model.storage.load` has had its types trusted."""
        from skops.io import loads

        try:
            return loads(self.saved.tobytes(), trusted=self.unlisted_types())
        except ImportError as error:
            raise FoldwiseError(f"The model needs the module {error.name}. Install it here.") from error


@contextmanager
def collecting_estimators() -> Iterator[list[EstimatorPredictor]]:
    """Collect every estimator that is read meanwhile, wherever a file has put it."""
    collected: list[EstimatorPredictor] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)
