"""How a search draws its trials. A draw depends only on the seed, its number and earlier losses."""

import math
from itertools import product
from typing import Protocol

from foldwise.core.errors import FoldwiseError
from foldwise.core.seeds import generator
from foldwise.families.base import Family
from foldwise.inference.member import Hyperparameters
from foldwise.tuning.space import Choice, Range, Space

MAX_GRID = 1000


class Strategy(Protocol):
    size: float  # how many distinct trials it has
    starts: int  # how many of the first are the family's own settings
    is_exhaustive: bool  # every trial is wanted, on every fold
    is_adaptive: bool  # a draw needs earlier trials' losses

    def propose(self, number: int, losses: list[float]) -> Hyperparameters:
        """Called for trials 0, 1, 2... in turn. `losses` are those of the first trials; NaN if one failed."""


class RandomSearch:
    """The family's strong, diverse starts, then random draws. Never the same trial twice."""

    is_exhaustive = is_adaptive = False

    def __init__(
        self, defaults: Hyperparameters, starts: list[Hyperparameters], space: Space, seed: int
    ) -> None:
        self.size = math.prod(map(_count, space.values()))
        self._starts = [defaults | start for start in [{}, *starts]]
        self.starts = len(self._starts)
        self._space, self._seed = space, seed
        self._proposed: list[Hyperparameters] = []

    def propose(self, number: int, losses: list[float]) -> Hyperparameters:
        rng = generator(self._seed, number)

        def draw() -> Hyperparameters:
            return {name: dimension.at(rng.random()) for name, dimension in self._space.items()}

        settings = draw()
        if number < len(self._starts):
            settings |= {n: d.options[0] for n, d in self._space.items() if isinstance(d, Choice)}
            settings |= {n: v for n, v in self._starts[number].items() if v in self._space.get(n, ())}
        for _ in range(1000):
            if settings not in self._proposed:
                break
            settings = draw()
        self._proposed.append(settings)
        return settings


class Listed:
    """Given trials, in order."""

    is_exhaustive, is_adaptive = True, False

    def __init__(self, trials: list[Hyperparameters]) -> None:
        self.size: float = len(trials)
        self.starts, self._trials = 0, trials

    def propose(self, number: int, losses: list[float]) -> Hyperparameters:
        return self._trials[number]


def grid(name: str, family: Family, space: Space, written: list[str]) -> Listed:
    """Every combination of the hyperparameters written in params.yaml, with the rest at their defaults.

    With none written, it is every combination of the family's own space.
    """
    axes = {setting: space[setting].grid() for setting in written or space}
    size = math.prod(map(len, axes.values()))
    if size > MAX_GRID:
        raise FoldwiseError(
            f"params.yaml: the grid of {name} has {size:,} points, and the limit is {MAX_GRID:,}. List the "
            f"values to try under families.{name}.space, or set search.strategy to random."
        )
    defaults = RandomSearch(family.defaults, [], space, seed=0).propose(0, [])
    return Listed([defaults | dict(zip(axes, point, strict=True)) for point in product(*axes.values())])


def _count(dimension: Range | Choice) -> float:
    if isinstance(dimension, Choice):
        return len(dimension.options)
    return dimension.high - dimension.low + 1 if dimension.is_whole else math.inf
