"""A glass-box model: our booster, with each tree on one feature, or on one of a few pairs.

Its raw score is a sum of shapes that can each be drawn. Features take turns, the stronger ones more often.
Pairs get few turns until the single features have had most of their say, and so add mostly interactions.
"""

from dataclasses import replace
from itertools import combinations
from typing import get_args

import numpy as np

from foldwise.booster.binning import Binned, bin_columns
from foldwise.booster.boosting import Boosting
from foldwise.booster.settings import Loss, Settings
from foldwise.families.base import BOOSTED_SPACE, BoostedFamily, Hyperparameters, Job, Shape, link_of
from foldwise.inference.links import inverse_link
from foldwise.inference.predictors.trees import TreePredictor

_TURNS = 20  # in one cycle, for each term on average
_PAIRED_FEATURES, _PAIR_BINS = 16, 6
_HEAD_START = 2  # of the single features, in learning rates for each
_EARLY_SHARE = 0.15  # of their turns that pairs get meanwhile, or stopping could fire before they join


class Additive(BoostedFamily):
    """`pairs` is the most pairs of features that one fit may use. With 0, the model is purely additive."""

    share = 0.25
    least_trials = 3
    monotone_losses = get_args(Loss)
    space = BOOSTED_SPACE | {
        "features": ["levels", "plain"],
        "rounds": 30_000,
        "pairs": 10,
        "learning_rate": {"log": [0.02, 0.1]},
        "max_leaves": {"log_int": [3, 16]},
        "min_samples_leaf": {"log_int": [5, 40]},
        "l2_regularization": {"log": [0.3, 30]},
        "subsample": {"uniform": [0.5, 1]},
        "extra_trees": [True, False],
        "max_bins": 255,
    }
    defaults = {
        "learning_rate": 0.04, "max_leaves": 12, "min_samples_leaf": 5, "l2_regularization": 3.0,
        "subsample": 0.7,
    }  # fmt: skip
    starts = [
        {"features": "plain", "learning_rate": 0.06, "max_leaves": 6, "target": "log"},
        {"features": "plain", "learning_rate": 0.03, "max_leaves": 5, "extra_trees": False},
    ]

    def round_work(self, settings: Hyperparameters, shape: Shape) -> float:
        return 1e-9 * shape.outputs * ((8 + settings["max_leaves"]) * shape.rows + 4000)

    def work(self, settings: Hyperparameters, shape: Shape) -> float:
        likely_rounds = min(settings["rounds"], 10 * (shape.features + 10) / settings["learning_rate"])
        return likely_rounds * self.round_work(settings, shape)

    def adapt(self, settings: Hyperparameters, shape: Shape, allowance: float) -> Hyperparameters:
        """Fewer, larger steps on a large table."""
        rounds = int(np.clip(allowance / self.round_work(settings, shape), 3000, settings["rounds"]))
        least_rate = round(min(15 * (shape.features + 10) / rounds, 0.4), 3)
        return {"rounds": rounds, "learning_rate": max(settings["learning_rate"], least_rate)}

    def start(self, job: Job) -> AdditiveRun:
        return AdditiveRun(job)


class AdditiveRun:
    def __init__(self, job: Job) -> None:
        own = dict(job.settings)
        bins, pairs = own.pop("max_bins"), own.pop("pairs")
        binned = job.shared(("bins", bins), lambda: bin_columns(job.train, bins))
        settings = Settings(job.loss, job.task.quantile, power=job.task.power, monotone=job.monotone)
        terms, strengths = job.shared(("terms", bins, job.target), lambda: _rank_terms(job, binned, settings))
        settings = replace(settings, colsample=2 / max(len(binned.usable), 2), seed=job.seed, **own)
        self._boosting = Boosting(binned, job.y, job.weight, settings, len(job.task.classes), job.valid)
        self._link, singles = link_of(job), len(binned.usable)
        terms, strengths = terms[: singles + pairs], strengths[: singles + pairs]
        self._boosting.take_turns(
            _cycle(terms, np.append(strengths[:singles], _EARLY_SHARE * strengths[singles:]))
        )
        self._later_turns = _cycle(terms, strengths)
        effective = strengths[:singles].sum() ** 2 / (np.square(strengths[:singles]).sum() or 1)
        self._head_start = round(_HEAD_START * effective / settings.learning_rate)

    def grow(self, rounds: int) -> None:
        early = int(np.clip(self._head_start - self._boosting.rounds, 0, rounds))
        self._boosting.grow(early)
        if early < rounds:
            self._boosting.take_turns(self._later_turns)
            self._boosting.grow(rounds - early)

    def valid_prediction(self) -> np.ndarray:
        return inverse_link(self._link, self._boosting.valid_raw)

    def predictor(self) -> TreePredictor:
        return TreePredictor(self._boosting.trees(), self._link)


def _rank_terms(job: Job, binned: Binned, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """Every usable feature, named twice, then the pairs, best first: (terms, 2). And how strong each is.

    A quick model of stumps tells the features' strengths, and what it leaves unexplained tells the pairs'.
    """
    settings = replace(
        settings, learning_rate=0.3, max_leaves=2, min_samples_leaf=5, l2_regularization=1.0, max_features=0.3
    )
    stumps = Boosting(binned, job.y, job.weight, settings, len(job.task.classes))
    stumps.grow(200)
    shares = stumps.gains[binned.usable] / (stumps.gains.sum() or 1)
    strengths = (shares + 0.02 / max(len(shares), 1)) ** 0.35
    fitted = inverse_link(link_of(job), stumps.train_raw)
    errors = (
        job.y[:, None] if job.task.is_regression else job.y[:, None] == np.arange(job.task.width)
    ) - fitted
    errors *= 1 if job.weight is None else job.weight[:, None]
    leading = binned.usable[np.argsort(-shares, kind="stable")[:_PAIRED_FEATURES]]
    coarse = {
        at: binned.codes[at, : binned.rows].astype(np.intp) * _PAIR_BINS // binned.bins[at] for at in leading
    }
    scores = {
        (a, b): _interaction(coarse[a] * _PAIR_BINS + coarse[b], errors) for a, b in combinations(leading, 2)
    }
    pairs = sorted((pair for pair in scores if scores[pair] > 2), key=lambda pair: -scores[pair])
    terms = np.array([*zip(binned.usable, binned.usable, strict=True), *pairs]).reshape(-1, 2)
    return terms, np.append(strengths, np.full(len(pairs), strengths.max(initial=0)))


def _interaction(cells: np.ndarray, errors: np.ndarray) -> float:
    """By how many standard deviations the cells' mean errors are further from zero than chance puts them."""
    sums = np.array([np.bincount(cells, line) for line in errors.T])
    variances = np.array([np.bincount(cells, np.square(line)) for line in errors.T])
    squares = np.square(sums[variances > 0]) / variances[variances > 0]
    return float((squares - 1).sum() / np.sqrt(2 * len(squares) or 1))


def _cycle(terms: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """An order of the terms, in which each one's turns follow its strength and are spread evenly."""
    if not len(terms):
        return terms
    turns = np.ceil(_TURNS * strengths / strengths.mean()).astype(np.intp)
    moments = np.concatenate([(np.arange(count) + 0.5) / count for count in turns])
    return np.repeat(terms, turns, axis=0)[np.argsort(moments, kind="stable")]


FAMILY = Additive()
