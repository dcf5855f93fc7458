"""The user's own scikit-learn estimator, as a predictor."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.stored import stored
from foldwise.inference.links import inverse_link
from foldwise.inference.saved_estimator import SavedEstimator


@stored("estimator predictor")
@dataclass(frozen=True)
class EstimatorPredictor(SavedEstimator):
    method: str  # predict_proba, decision_function or predict
    classes: int  # 0 in regression
    holds_rows: bool = False
    untraceable = "your own estimator", "Remove it from families"

    def predict(self, features: np.ndarray) -> np.ndarray:
        estimator, matrix = self.estimator, features.astype(np.float64, order="C")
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
