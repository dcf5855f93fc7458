"""CatBoost, under its own hyperparameter names. It needs the `catboost` extra."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.core.errors import import_extra
from foldwise.core.files import read_json
from foldwise.core.seeds import derive_seed
from foldwise.families.base import BOOSTED_SPACE, BoostedFamily, Job, Shape, link_of, with_every_class
from foldwise.inference.links import inverse_link
from foldwise.inference.member import Hyperparameters
from foldwise.inference.predictors.trees import TreePredictor
from foldwise.inference.trees.trees import Trees

if TYPE_CHECKING:  # which also shows the stage's stamp that it depends on this library
    import catboost
else:
    catboost = import_extra("catboost", "catboost")

_LOSSES = {"squared": "RMSE", "absolute": "MAE", "poisson": "Poisson"}
_FIXED = {"thread_count": 1, "logging_level": "Silent", "allow_writing_files": False}


class CatBoost(BoostedFamily):
    share = 0.15
    space = BOOSTED_SPACE | {
        "features": "plain",
        "learning_rate": {"log": [0.03, 0.15]},
        "depth": {"int": [3, 8]},
        "l2_leaf_reg": {"log": [0.5, 20]},
        "random_strength": {"log": [0.1, 5]},
        "rsm": {"uniform": [0.4, 1]},
        "border_count": 128,
    }
    defaults = {"learning_rate": 0.07, "depth": 6, "l2_leaf_reg": 3.0, "random_strength": 1.0, "rsm": 1.0}
    starts = [{"depth": 4, "learning_rate": 0.1, "rsm": 0.6}]

    def round_work(self, settings: Hyperparameters, shape: Shape) -> float:
        features, depth = shape.features * settings["rsm"], settings["depth"]
        scores = 2**depth * features * settings["border_count"] * 6
        return 3e-4 + 1e-9 * shape.outputs * (shape.rows * (depth * features + 80) + scores)

    def start(self, job: Job) -> CatBoostRun:
        return CatBoostRun(job)


class CatBoostRun:
    """Each `grow` fits a new model that starts from the raw scores of those before it."""

    def __init__(self, job: Job) -> None:
        features, y, weight = with_every_class(job)
        own = dict(job.settings)
        self._train = catboost.Pool(features, y, weight=weight, thread_count=1)
        self._train.quantize(border_count=own.pop("border_count"), random_seed=0)
        self._valid = catboost.Pool(job.valid, thread_count=1)
        self._params, self._job = _FIXED | own | {"loss_function": _loss(job)}, job
        self._base = _starting_scores(job, y, weight)
        self._train_raw = np.tile(self._base, (len(y), 1))
        self._valid_raw = np.tile(self._base, (len(job.valid), 1))
        self._trees: list[dict[str, Any]] = []

    def grow(self, rounds: int) -> None:
        seed = derive_seed(self._job.seed, len(self._trees))
        self._train.set_baseline(self._train_raw)
        model = catboost.CatBoost(self._params | {"iterations": rounds, "random_seed": seed}).fit(self._train)
        self._train.set_baseline(np.zeros_like(self._train_raw))  # or `predict` would add it
        for raw, pool in ((self._train_raw, self._train), (self._valid_raw, self._valid)):
            raw += model.predict(pool, "RawFormulaVal", thread_count=1).reshape(raw.shape)
        with TemporaryDirectory() as folder:
            model.save_model(f"{folder}/model.json", format="json")
            self._trees += read_json(Path(folder, "model.json"))["oblivious_trees"]

    def valid_prediction(self) -> np.ndarray:
        return inverse_link(link_of(self._job), self._valid_raw)

    def predictor(self) -> TreePredictor:
        return TreePredictor(_convert(self._trees, self._job.train.shape[1], self._base), link_of(self._job))


def _loss(job: Job) -> str:
    if job.loss == "log_loss":
        return "Logloss" if job.task.kind == "binary" else "MultiClass"
    if job.loss in ("tweedie", "gamma"):  # it has no gamma loss, which is the Tweedie's limit
        return f"Tweedie:variance_power={min(job.task.power, 1.99)}"
    return f"Quantile:alpha={job.task.quantile}" if job.loss == "quantile" else _LOSSES[job.loss]


def _starting_scores(job: Job, y: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
    if job.task.is_regression:
        return np.zeros(1)  # the target comes centred, or scaled to a mean of 1
    logs = np.log(np.bincount(y, weight))
    return np.diff(logs) if job.task.kind == "binary" else logs - logs.mean()


def _convert(trees: list[dict[str, Any]], columns: int, base: np.ndarray) -> Trees:
    """An oblivious tree asks one question of all the leaves of a level, and numbers them as we do."""
    levels = [(2**depth, split) for tree in trees for depth, split in enumerate(tree["splits"] or [])]
    widths = [width for width, _ in levels]
    return Trees(
        columns=columns,
        base=base,
        sizes=np.array([2 ** len(tree["splits"] or []) - 1 for tree in trees]),
        feature=np.repeat([split["float_feature_index"] for _, split in levels], widths),
        threshold=np.repeat([split["border"] for _, split in levels], widths),
        missing_right=np.zeros(sum(widths), dtype=bool),
        leaf=np.concatenate([np.arange(width) for width in [0, *widths]]),
        values=np.concatenate([tree["leaf_values"] for tree in trees]).reshape(-1, len(base)),
    )


FAMILY = CatBoost()
