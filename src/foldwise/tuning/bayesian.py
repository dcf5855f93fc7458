"""Bayesian search with Optuna's tree-structured Parzen estimator. It needs the `optuna` extra."""

import math
from collections.abc import Iterator
from itertools import chain, count
from typing import TYPE_CHECKING, Any

from foldwise.core.errors import import_extra
from foldwise.core.seeds import derive_seed
from foldwise.inference.member import Hyperparameters
from foldwise.tuning.space import Choice, Range, Space
from foldwise.tuning.strategies import RandomSearch

if TYPE_CHECKING:  # which also shows the stage's stamp that it depends on this library
    import optuna
else:
    optuna = import_extra("optuna", "optuna")

_OPENING = 6  # trials, the family's starts among them, before the losses guide the search
_ATTEMPTS = 3


class BayesianSearch:
    """Optuna sees each range as a share of the way along it, and each choice as an index."""

    is_exhaustive, is_adaptive = False, True

    def __init__(
        self, defaults: Hyperparameters, starts: list[Hyperparameters], space: Space, seed: int
    ) -> None:
        random = RandomSearch(defaults, starts, space, seed)
        self.size, self.starts = random.size, random.starts
        self._random = (random.propose(number, []) for number in count())
        self._opening = max(_OPENING, random.starts)
        self._space, self._seed = space, seed
        self._distributions = {name: _distribution(dimension) for name, dimension in space.items()}
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.ERROR)  # it announces each study
        self._study = optuna.create_study()
        optuna.logging.set_verbosity(verbosity)
        self._proposed: list[Hyperparameters] = []
        self._told = 0

    def propose(self, number: int, losses: list[float]) -> Hyperparameters:
        for settings, loss in zip(self._proposed[self._told :], losses[self._told :], strict=False):
            self._tell(settings, loss)
        guided = self._suggestions(number) if number >= self._opening else ()
        settings = self._first_new(chain(guided, self._random))
        self._proposed.append(settings)
        return settings

    def _first_new(self, candidates: Iterator[Hyperparameters]) -> Hyperparameters:
        """Random draws repeat only once the space is used up, so this many are enough."""
        for _ in range(_ATTEMPTS + len(self._proposed) + 1):
            if (settings := next(candidates)) not in self._proposed:
                break
        return settings

    def _tell(self, settings: Hyperparameters, loss: float) -> None:
        point = {name: _position(dimension, settings[name]) for name, dimension in self._space.items()}
        value = math.inf if math.isnan(loss) else loss
        self._study.add_trial(
            optuna.create_trial(params=point, distributions=self._distributions, value=value)
        )
        self._told += 1

    def _suggestions(self, number: int) -> Iterator[Hyperparameters]:
        seed = derive_seed(self._seed, number)
        self._study.sampler = optuna.samplers.TPESampler(n_startup_trials=1, seed=seed)
        for _ in range(_ATTEMPTS):
            trial = self._study.ask(self._distributions)
            # Results are told by `_tell` alone, so that Optuna learns of the values as they were rounded.
            self._study.tell(trial, state=optuna.trial.TrialState.FAIL)
            yield {name: _value(dimension, trial.params[name]) for name, dimension in self._space.items()}


def _distribution(dimension: Range | Choice) -> Any:
    if isinstance(dimension, Choice):
        return optuna.distributions.CategoricalDistribution(range(len(dimension.options)))
    return optuna.distributions.FloatDistribution(0, 1)


def _position(dimension: Range | Choice, value: Any) -> float:
    if isinstance(dimension, Choice):
        return dimension.options.index(value)
    return min(max(dimension.position(value), 0), 1)


def _value(dimension: Range | Choice, position: Any) -> Any:
    return dimension.options[position] if isinstance(dimension, Choice) else dimension.at(position)
