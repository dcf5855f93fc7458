"""Our own neural network: multilayer perceptrons with embeddings of numbers and categories.

It grows round by round like a booster, so the folds choose together when to stop, and groups and time order
hold. A round is one pass over the rows or, on a large table, a few batches of one.
"""

import numpy as np

from foldwise.families.base import BoostedFamily, Job, Shape, link_of
from foldwise.inference.member import Hyperparameters
from foldwise.inference.predictors.perceptrons import PerceptronPredictor, mean_prediction
from foldwise.network.inputs import MOST_NUMBERS, Inputs
from foldwise.network.kernels.layers import EMBEDDING_SIZE
from foldwise.network.losses import Objective
from foldwise.network.training import BATCHES, Settings, Training

_USUAL_ROWS = 5000  # for which the weight decay is as drawn
_FEWEST_ROUNDS = 60
_OVERDRAFT = 1.5  # times its allowance that a fit may take, since most stop far sooner


class MLP(BoostedFamily):
    """`bins` counts the pieces of a number's embedding, and `members` the networks that are averaged."""

    share = 0.24
    start_margin = 0.03
    space = {
        "features": ["embedded", "enriched", "squashed", "polynomial", "scaled"],
        "target": ["plain", "log"],
        "rounds": 1000,
        "early_stopping": True,
        "units": {"log_int": [48, 192]},
        "layers": {"int": [1, 3]},
        "members": {"int": [1, 3]},
        "bins": {"log_int": [4, 96]},
        "activation": ["relu", "silu", "sigmoid"],
        "optimizer": ["adam", "momentum", "sgd", "rmsprop", "adagrad"],
        "learning_rate": {"log": [0.002, 0.015]},
        "weight_decay": {"log": [0.02, 3]},
        "dropout": {"uniform": [0, 0.4]},
        "batch_size": 256,
    }
    defaults = {
        "activation": "silu", "layers": 2, "units": 96, "members": 1, "bins": 24, "learning_rate": 0.004,
        "weight_decay": 0.5, "dropout": 0.3,
    }  # fmt: skip

    def round_work(self, settings: Hyperparameters, shape: Shape) -> float:
        units, layers, batch = settings["units"], settings["layers"], settings["batch_size"]
        inputs = shape.features + EMBEDDING_SIZE * min(shape.features, MOST_NUMBERS) // 2
        weights = units * (inputs + (layers - 1) * units + shape.outputs)
        member = 1e-9 * (weights * (1.5 + 0.06 * batch) + batch * (units * layers + inputs))
        return (5e-5 + settings["members"] * member) * min(shape.rows / batch, BATCHES)

    def work(self, settings: Hyperparameters, shape: Shape) -> float:
        return min(settings["rounds"], 60 + shape.rows / 200) * self.round_work(settings, shape)

    def adapt(self, settings: Hyperparameters, shape: Shape, allowance: float) -> Hyperparameters:
        """Smaller batches and more weight decay on a small table, and fewer rounds on a large one."""
        changes = {
            "batch_size": int(np.clip(shape.rows // 8, 32, settings["batch_size"])),
            "weight_decay": float(
                f"{settings['weight_decay'] * (_USUAL_ROWS / max(shape.rows, 500)) ** 0.8:.3g}"
            ),
        }
        affordable = _OVERDRAFT * allowance / self.round_work(settings | changes, shape)
        return changes | {"rounds": int(min(max(affordable, _FEWEST_ROUNDS), settings["rounds"]))}

    def refine(
        self, settings: Hyperparameters, rounds: int, was_cut_short: bool
    ) -> tuple[int, Hyperparameters]:
        """One network is noisy, so it averages more of them."""
        longer = 2 if was_cut_short else 1
        return longer * rounds, settings | {"members": settings["members"] * 4 // longer}

    def lengthen(
        self, settings: Hyperparameters, shape: Shape, found: int, wanted: int, allowance: float
    ) -> tuple[int, Hyperparameters]:
        """A round does not grow with the table, so it takes as many passes as it can afford."""
        return round(
            np.clip(allowance / self.round_work(settings, shape), wanted, wanted**2 / found)
        ), settings

    def start(self, job: Job) -> MLPRun:
        return MLPRun(job)


class MLPRun:
    def __init__(self, job: Job) -> None:
        own = dict(job.settings)
        bins = own.pop("bins")

        def code() -> tuple[Inputs, np.ndarray, np.ndarray]:
            inputs = Inputs.of(job.train, bins)
            return inputs, inputs.code(job.train), inputs.code(job.valid)

        inputs, train, self._valid = job.shared(("network", bins), code)
        objective = _objective(job)
        self._training = Training(inputs, train, job.y, job.weight, objective, Settings(seed=job.seed, **own))
        self._predictor = PerceptronPredictor([], [], objective.link)

    def grow(self, rounds: int) -> None:
        training, kept = self._training, self._predictor
        for _ in range(rounds):
            training.train_round()
        self._predictor = PerceptronPredictor(
            [*kept.rounds, training.rounds], [*kept.checkpoints, training.frozen()], kept.link
        )

    def valid_prediction(self) -> np.ndarray:
        return mean_prediction(self._predictor.link, self._training.raw_scores(self._valid))

    def predictor(self) -> PerceptronPredictor:
        return self._predictor


def _objective(job: Job) -> Objective:
    outputs = job.task.width if job.task.kind == "multiclass" else 1
    quantile = {"absolute": 0.5, "quantile": job.task.quantile}.get(job.loss)
    return Objective(link_of(job), outputs, quantile, job.task.power)


FAMILY = MLP()
