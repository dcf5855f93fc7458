"""Features that let a linear model bend: splines and polynomial terms."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from foldwise.core.stored import stored


@stored("splines")
@dataclass(frozen=True)
class Splines:
    """Linear splines: a ramp from 0 to 1 between each two knots, so a penalty keeps them smooth."""

    features: np.ndarray
    starts: np.ndarray  # (ramps, 1)
    widths: np.ndarray

    def apply(self, features: np.ndarray) -> np.ndarray:
        ramps = ((features[self.features] - self.starts) / self.widths).clip(0, 1)
        return np.concatenate([features, ramps - 0.5])

    def names(self, names: list[str]) -> list[str]:
        pieces = [(self.features[: at + 1] == feature).sum() for at, feature in enumerate(self.features)]
        return names + [f"{names[f]}: spline {n}" for f, n in zip(self.features, pieces, strict=True)]


@stored("monomials")
@dataclass(frozen=True)
class Monomials:
    factors: list[list[int]]
    centre: np.ndarray  # (terms, 1)
    scale: np.ndarray

    def apply(self, features: np.ndarray) -> np.ndarray:
        return np.concatenate([features, (products_of(features, self.factors) - self.centre) / self.scale])

    def names(self, names: list[str]) -> list[str]:
        return names + [
            " * ".join(names[f] + (f"^{power}" if power > 1 else "") for f, power in Counter(term).items())
            for term in self.factors
        ]


def products_of(features: np.ndarray, terms: list[list[int]]) -> np.ndarray:
    products = [features[term].prod(axis=0) for term in terms]
    return (np.stack(products) if terms else features[:0]).astype(np.float32, copy=False)
