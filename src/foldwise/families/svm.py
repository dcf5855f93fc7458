"""Support vector machines, fitted by scikit-learn: one for each class against the rest.

On a large table the RBF kernel is approximated from a sample of `centres` rows, by Nystroem's method.
"""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR

from foldwise.families.base import Family, Job, Shape, link_of, with_every_class
from foldwise.inference.member import Hyperparameters, Predictor
from foldwise.inference.predictors.kernel import KernelPredictor, rbf_kernel
from foldwise.inference.predictors.linear import LinearPredictor

_MOST_EXACT_ROWS = 4000  # in a search
_MOST_CELLS = 40_000_000  # of a kernel matrix, also in a refit on many more rows than the search saw
_FEWEST_CENTRES, _MOST_CENTRES = 100, 1000
_FEWEST_ROWS = 12_000  # that a sample keeps
_AMPLE_ROWS = 25  # for each coefficient
_PLATT_FOLDS = 3
_UNSCORED_WEIGHT = 1e-3  # of the earliest rows in time, which may be all that a class has


class SVM(Family):
    """`gamma` is relative: 1 is scikit-learn's `scale`. `epsilon` is in standard deviations of the target."""

    least_trials = 4
    space = {
        "features": ["squashed", "scaled"],
        "target": ["plain", "log"],
        "kernel": ["rbf", "linear"],
        "C": {"log": [0.03, 50]},
        "gamma": {"log": [0.05, 4]},
        "epsilon": 0.1,
        "centres": None,
    }
    defaults = {"C": 1.0, "gamma": 1.0}
    starts = [{"kernel": "linear", "features": "scaled", "C": 0.1}, {"C": 8.0, "gamma": 0.4, "target": "log"}]

    def work(self, settings: Hyperparameters, shape: Shape) -> float:
        if settings["kernel"] == "linear":
            return 0.01 + 3e-7 * shape.rows * shape.features * shape.outputs
        if settings["centres"] is None:
            return 0.01 + 1e-9 * shape.rows**2 * (20 + 8 * shape.outputs + shape.features / 10)
        return 0.01 + 2e-7 * shape.rows * settings["centres"] * shape.outputs

    def adapt(self, settings: Hyperparameters, shape: Shape, allowance: float) -> Hyperparameters:
        """On a large table, an approximate kernel; then fewer centres, and then fewer rows."""
        if settings["kernel"] == "linear" or shape.rows <= _MOST_EXACT_ROWS:
            return {}
        affordable = _MOST_CENTRES * allowance / self.work(settings | {"centres": _MOST_CENTRES}, shape)
        centres = int(np.clip(affordable, 2 * _FEWEST_CENTRES, _MOST_CENTRES))
        rows = max(int(shape.rows * affordable / centres), _FEWEST_ROWS)
        return {"centres": centres} | ({"max_rows": rows} if rows < shape.rows else {})

    def fit(self, job: Job) -> Predictor:
        features, y, weight = with_every_class(job)
        weight = np.ones(len(y)) if weight is None else weight
        rows = np.flatnonzero(weight > 0)
        features, y, weight = features[rows], y[rows], weight[rows]
        if job.settings["kernel"] == "linear":
            return _Machines(job, features.astype(np.float64), y, weight, rows).predictor()
        gamma = job.settings["gamma"] / (float(features.var(axis=0, dtype=np.float64).sum()) or 1)
        room = max(_MOST_CELLS // len(y), _FEWEST_CENTRES)
        if job.settings["centres"] is None and len(y) <= room:
            linear = _Machines(job, rbf_kernel(features, features, gamma), y, weight, rows, True).predictor()
            support = linear.coefficients.any(axis=1)
            centres, coefficients = features[support], linear.coefficients[support]
        else:
            size = min(job.settings["centres"] or _MOST_CENTRES, len(y), room)
            mapping = Nystroem(gamma=gamma, n_components=size, random_state=job.seed)
            linear = _Machines(
                job, mapping.fit_transform(features.astype(np.float64)), y, weight, rows
            ).predictor()
            centres = features[mapping.component_indices_]
            coefficients = mapping.normalization_.T @ linear.coefficients
        return KernelPredictor(
            np.ascontiguousarray(centres), gamma, replace(linear, coefficients=coefficients)
        )


@dataclass
class _Machines:
    """`matrix` holds the rows' features or, if `is_kernel`, their likeness to each other."""

    job: Job
    matrix: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    rows: np.ndarray  # their positions in the job
    is_kernel: bool = False

    def predictor(self) -> LinearPredictor:
        """Platt's method turns margins into probabilities."""
        margins = self._margins(np.ones(len(self.y), dtype=bool))
        if self.job.task.is_regression:
            return margins
        scores, weight = margins.predict(self.matrix), self.weight
        if len(self.y) < _AMPLE_ROWS * self.matrix.shape[1]:  # a row's own margin would flatter it
            weight = weight * _UNSCORED_WEIGHT
            for fold in self.job.inner_folds(_PLATT_FOLDS):
                known, held = np.isin(self.rows, fold.train), np.isin(self.rows, fold.valid)
                if known.any():
                    scores[held], weight[held] = (
                        self._margins(known).predict(self.matrix[held]),
                        self.weight[held],
                    )
        platt = LogisticRegression().fit(scores, self.y, weight)
        intercept = platt.coef_ @ margins.intercept + platt.intercept_
        return LinearPredictor(margins.coefficients @ platt.coef_.T, intercept, link_of(self.job))

    def _margins(self, rows: np.ndarray) -> LinearPredictor:
        task, y = self.job.task, self.y[rows]
        labels = [1] if task.kind == "binary" else range(task.width)
        targets = [y] if task.is_regression else [np.where(y == label, 1.0, -1.0) for label in labels]
        matrix = self.matrix[np.ix_(rows, rows)] if self.is_kernel else self.matrix[rows]
        coefficients, intercept = np.zeros((self.matrix.shape[1], len(targets))), np.zeros(len(targets))
        for at, target in enumerate(targets):
            if np.ptp(target) == 0:
                intercept[at] = target[0]
                continue
            machine = self._machine().fit(matrix, target, self.weight[rows])
            intercept[at] = machine.intercept_[0]
            if self.is_kernel:
                coefficients[np.flatnonzero(rows)[machine.support_], at] = machine.dual_coef_[0]
            else:
                coefficients[:, at] = machine.coef_.ravel()
        return LinearPredictor(coefficients, intercept, "identity")

    def _machine(self) -> SVC | SVR | LinearSVC | LinearSVR:
        cost, epsilon = self.job.settings["C"], self.job.settings["epsilon"]
        if self.is_kernel:
            exact = {"kernel": "precomputed", "C": cost}
            return SVR(epsilon=epsilon, **exact) if self.job.task.is_regression else SVC(**exact)
        # The dual solvers draw from one generator that all threads share, so they would not reproduce.
        primal = {"dual": False, "C": cost, "tol": 1e-3}
        if self.job.task.is_regression:
            return LinearSVR(epsilon=epsilon, loss="squared_epsilon_insensitive", **primal)
        return LinearSVC(**primal)


FAMILY = SVM()
