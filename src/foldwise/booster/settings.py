"""What a booster is asked to do."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, get_args

import numpy as np

Loss = Literal["log_loss", "squared", "absolute", "quantile", "poisson", "tweedie", "gamma"]
LOG_LOSSES: tuple[Loss, ...] = ("poisson", "tweedie", "gamma")  # whose raw scores are logarithms
MAX_LEAVES = 4096


@dataclass(frozen=True)
class Settings:
    """Hyperparameters. The penalties apply as if the target had been divided by its typical size."""

    loss: Loss = "squared"
    quantile: float = 0.5
    learning_rate: float = 0.1
    max_leaves: int = 31
    max_depth: int | None = None
    min_samples_leaf: int = 20
    min_child_weight: float = 1e-3  # A leaf's least hessian, in units of the mean sample weight.
    l1_regularization: float = 0.0
    l2_regularization: float = 0.0
    min_gain: float = 0.0
    subsample: float = 1.0  # Share of the rows for each tree.
    colsample: float = 1.0  # Share of the columns for each tree.
    max_features: float = 1.0  # Share of the tree's columns for each split.
    extra_trees: bool = False
    shared_trees: bool = False  # One tree a round for all the classes.
    monotone: tuple[int, ...] = ()
    seed: int = 0
    power: float = 1.5  # Of the Tweedie loss.

    def __post_init__(self) -> None:
        require(self.loss in get_args(Loss), "loss", self.loss, f"one of {', '.join(get_args(Loss))}")
        require(is_number(self.quantile) and 0 < self.quantile < 1, "quantile", self.quantile, "in (0, 1)")
        require(is_number(self.power) and 1 <= self.power <= 2, "power", self.power, "from 1 to 2")
        for name in ("learning_rate", "subsample", "colsample", "max_features"):
            value = getattr(self, name)
            require(is_number(value) and 0 < value <= 1, name, value, "in (0, 1]")
        for name in ("min_child_weight", "l1_regularization", "l2_regularization", "min_gain"):
            value = getattr(self, name)
            require(is_number(value) and value >= 0, name, value, "a finite number, 0 or more")
        for name in ("extra_trees", "shared_trees"):
            value = getattr(self, name)
            require(isinstance(value, bool | np.bool_), name, value, "true or false")
        require_integer("max_leaves", self.max_leaves, 2, MAX_LEAVES)
        require_integer("min_samples_leaf", self.min_samples_leaf, 1)
        require_integer("seed", self.seed, 0, 2**63 - 1)
        if self.max_depth is not None:
            require_integer("max_depth", self.max_depth, 1)
        are_signs = isinstance(self.monotone, tuple) and all(sign in (-1, 0, 1) for sign in self.monotone)
        require(are_signs, "monotone", self.monotone, "a tuple with -1, 0 or 1 for each column")

    @property
    def variance_power(self) -> float:
        """The Poisson and gamma losses are the two ends of the Tweedie loss."""
        return {"poisson": 1.0, "gamma": 2.0}.get(self.loss, self.power)


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def require(holds: bool, name: str, value: Any, expected: str) -> None:
    if not holds:
        raise ValueError(f"{name}={value!r} must be {expected}")


def require_integer(name: str, value: Any, low: int, high: float = math.inf) -> None:
    span = f", {low} or more" if high == math.inf else f" from {low} to {high}"
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    require(is_whole and low <= value <= high, name, value, f"a whole number{span}")
