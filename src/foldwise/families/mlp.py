"""A neural network, trained by scikit-learn.

It grows round by round like a booster, so the folds choose together when to stop, and groups and time order
hold. A round is one pass over the rows or, on a large table, over a sample of them. What predicts is a
running average of the weights, which is steadier than the latest ones.
"""

import numpy as np
from sklearn.neural_network import MLPClassifier, MLPRegressor

from foldwise.families.base import BoostedFamily, Job, Shape, link_of
from foldwise.inference.member import Hyperparameters
from foldwise.inference.predictors.network import NetworkPredictor
from foldwise.inference.steps.network import Network

_BATCHES = 16  # in a round
_SGD_RATE = 20  # Adam scales its steps to the gradients, so SGD needs a larger rate to keep up
_AVERAGED_SHARE = 0.25  # about this share of the rounds so far makes up the average


class MLP(BoostedFamily):
    """`dropout` is the share of its inputs that training hides from the network."""

    least_trials = 3
    space = {
        "features": ["squashed", "polynomial", "scaled"],
        "target": ["plain", "log"],
        "rounds": 1000,
        "early_stopping": True,
        "units": {"log_int": [32, 192]},
        "layers": {"int": [1, 3]},
        "activation": ["relu", "sigmoid"],
        "optimizer": ["adam", "momentum", "sgd"],
        "learning_rate": {"log": [0.001, 0.015]},
        "weight_decay": {"log": [0.01, 1]},
        "dropout": {"uniform": [0, 0.2]},
        "batch_size": 256,
    }
    defaults = {"units": 96, "layers": 2, "learning_rate": 0.006, "weight_decay": 0.2, "dropout": 0.05}
    starts = [
        {"features": "polynomial", "units": 64, "layers": 3, "learning_rate": 0.003, "target": "log"},
        {"units": 128, "layers": 1, "learning_rate": 0.008, "dropout": 0.1},
    ]

    def round_work(self, settings: Hyperparameters, shape: Shape) -> float:
        units, layers, batch = settings["units"], settings["layers"], settings["batch_size"]
        weights = units * (shape.features + (layers - 1) * units + shape.outputs)
        step = 5e-5 * (layers + 1) + 1e-9 * (weights * (3 + 0.06 * batch) + 3 * batch * units * layers)
        return 1e-3 + step * min(shape.rows / batch, _BATCHES)

    def work(self, settings: Hyperparameters, shape: Shape) -> float:
        return min(settings["rounds"], 60 + shape.rows / 50) * self.round_work(settings, shape)

    def adapt(self, settings: Hyperparameters, shape: Shape, allowance: float) -> Hyperparameters:
        """Smaller batches on a small table, and fewer rounds on a large one."""
        batch = {"batch_size": int(np.clip(shape.rows // 8, 32, settings["batch_size"]))}
        affordable = allowance / self.round_work(settings | batch, shape)
        return batch | {"rounds": int(np.clip(affordable, 150, settings["rounds"]))}

    def start(self, job: Job) -> MLPRun:
        return MLPRun(job)


class MLPRun:
    def __init__(self, job: Job) -> None:
        self._job, self._rng = job, np.random.default_rng(job.seed)
        self._features = job.shared("row-major", lambda: np.ascontiguousarray(job.train))
        self._rows = np.arange(len(job.y)) if job.weight is None else np.flatnonzero(job.weight)
        self._batch = min(job.settings["batch_size"], len(self._rows))
        self.estimator = _estimator(job, self._batch)
        self._average: list[np.ndarray] = []
        self._done = 0
        self._predictor = NetworkPredictor([], [], link_of(job))

    def grow(self, rounds: int) -> None:
        for _ in range(rounds):
            self._train_round()
            self._done += 1
            latest, share = self.estimator.coefs_ + self.estimator.intercepts_, self._latest_share()
            pairs = zip(self._average or latest, latest, strict=True)
            self._average = [mean + share * (values - mean) for mean, values in pairs]
        # Half precision halves a saved model, and is far finer than the noise of training.
        arrays, layers = [values.astype(np.float16) for values in self._average], len(self.estimator.coefs_)
        network = Network(arrays[:layers], arrays[layers:], self._job.settings["activation"])
        kept = self._predictor
        self._predictor = NetworkPredictor([*kept.rounds, self._done], [*kept.networks, network], kept.link)

    def valid_prediction(self) -> np.ndarray:
        return self._predictor.predict(self._job.valid)

    def predictor(self) -> NetworkPredictor:
        return self._predictor

    def _latest_share(self) -> float:
        return 1 / max(_AVERAGED_SHARE * self._done, 1)

    def _train_round(self) -> None:
        job, settings = self._job, self._job.settings
        steps = min(len(self._rows) // self._batch, _BATCHES)
        rows = self._rng.choice(self._rows, steps * self._batch, replace=False)
        features = self._features[rows]
        if dropout := settings["dropout"]:
            features *= (self._rng.random(features.shape, np.float32) >= dropout) / np.float32(1 - dropout)
        y = job.y[rows].astype(np.float32 if job.task.is_regression else np.intp)
        weight = None if job.weight is None else job.weight[rows]
        classes = {} if job.task.is_regression or self._done else {"classes": np.arange(job.task.width)}
        self.estimator.partial_fit(features, y, sample_weight=weight, **classes)
        # As in AdamW: the library's own penalty is part of the gradient, where Adam would rescale it.
        for weights in self.estimator.coefs_:
            weights *= (1 - settings["learning_rate"] * settings["weight_decay"]) ** steps


def _estimator(job: Job, batch: int) -> MLPClassifier | MLPRegressor:
    settings, optimizer = job.settings, job.settings["optimizer"]
    shared = {
        "hidden_layer_sizes": (settings["units"],) * settings["layers"],
        "activation": "logistic" if settings["activation"] == "sigmoid" else "relu",
        "solver": "adam" if optimizer == "adam" else "sgd",
        "momentum": 0.9 if optimizer == "momentum" else 0.0,
        "learning_rate_init": settings["learning_rate"]
        * {"adam": 1, "momentum": 4}.get(optimizer, _SGD_RATE),
        "alpha": 0.0,
        "batch_size": batch,
        "shuffle": False,
        "random_state": job.seed,
    }
    if job.task.is_regression:
        return MLPRegressor(loss="poisson" if job.loss == "poisson" else "squared_error", **shared)
    return MLPClassifier(**shared)


FAMILY = MLP()
