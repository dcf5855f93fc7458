"""Which trials a family runs, as params.yaml and the table decide."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from foldwise.core.params import Params
from foldwise.core.seeds import derive_seed
from foldwise.families.base import Family
from foldwise.families.registry import find_family
from foldwise.features.rows import TrainingSet
from foldwise.features.views import BENT_VIEWS
from foldwise.inference.member import Hyperparameters
from foldwise.inference.spec import ModelSpec
from foldwise.tuning.budget import Budget
from foldwise.tuning.cache import SEARCH_KEYS
from foldwise.tuning.fitting import FitRequest
from foldwise.tuning.space import check_space, parse_space
from foldwise.tuning.starts import starts_of
from foldwise.tuning.strategies import Listed, RandomSearch, Strategy, grid
from foldwise.tuning.target import fitting_targets, per_unit, training_loss

_LEAST_HEAT_ROWS = 50_000  # that a fold learns from


@dataclass(frozen=True)
class Schedule:
    name: str
    estimator: str | None
    space: dict[str, Any]
    written: list[str]  # the hyperparameters that the budget must not change
    strategy: Strategy
    budget: Budget
    trials: int | None  # a fixed number, in place of the budget
    proposed: list[Hyperparameters] = field(default_factory=list)

    def request(self, number: int, losses: list[float]) -> FitRequest:
        if number == len(self.proposed):
            self.proposed.append(self.strategy.propose(number, losses))
        settings = self.proposed[number]
        written = [name for name in self.written if name in settings]
        return FitRequest(self.name, self.estimator, number, self.budget.afford(settings, written))

    def heats(self) -> list[FitRequest]:
        """On many rows, the first starts on a quarter of theirs, which ranks them almost as well."""
        count = min(self.strategy.starts, self.budget.least_trials, self._most_trials)
        if count < 3 or self.budget.shape({"features": "plain"}).rows < _LEAST_HEAT_ROWS:
            return []
        return [
            replace(each, settings=each.settings | {"max_rows": self.budget.shape(each.settings).rows // 4})
            for each in (self.request(number, []) for number in range(count))
        ]

    def expected_work(self, request: FitRequest) -> float:
        one_fit = self.budget.family.work(request.settings, self.budget.shape(request.settings))
        return one_fit * len(self.budget.training.folds)

    def admits(self, number: int, spent: float) -> bool:
        if number >= self._most_trials:
            return False
        return self.trials is not None or number < self.budget.least_trials or spent < self._total

    def share_done(self, trials: int, spent: float) -> float:
        by_count = trials / self._most_trials
        by_work = min(spent / self._total, trials / self.budget.least_trials)
        return by_count if self.trials else min(max(by_count, by_work), 1)

    @property
    def _most_trials(self) -> int:
        return int(min(self.strategy.size, self.trials or self.budget.most_trials))

    @property
    def _total(self) -> float:
        """What is left for the trials once the features are made."""
        prepared = sum(map(self.budget.feature_work, np.atleast_1d(self.space.get("features", "plain"))))
        return max(self.budget.total - prepared, self.budget.total / 2)


def make_schedule(name: str, params: Params, training: TrainingSet, reused: ModelSpec | None) -> Schedule:
    block = params.families[name]
    family = find_family(name, block.estimator)
    budget = Budget(family, training, params.search.effort)
    if reused is not None:
        keeps_rows = params.model.keep_rows or "neighbours" in np.atleast_1d(block.space.get("features", ""))
        # A model from an earlier release lacks the hyperparameters that were added since.
        added = {key: value for key, value in family.defaults.items() if key not in SEARCH_KEYS}
        trials = [member.settings for member in reused.members if member.family == name]
        trials = [settings | {key: added[key] for key in added if key not in settings} for settings in trials]
        trials = trials if keeps_rows else [_without_rows(settings, family) for settings in trials]
        every_key = [key for settings in trials for key in settings] + ["max_rows"]
        return Schedule(name, block.estimator, {}, every_key, Listed(trials), budget, len(trials))
    written = _narrowed(budget, params) | block.space
    strategy = make_strategy(name, params, family, written, len(training.rows))
    count = int(strategy.size) if strategy.is_exhaustive else block.trials
    return Schedule(name, block.estimator, written, list(block.space), strategy, budget, count)


def _without_rows(settings: Hyperparameters, family: Family) -> Hyperparameters:
    """A reused member may have stored rows. On other features, it must choose its rounds again."""
    if settings["features"] != "neighbours":
        return settings
    stopping = {key: family.space[key] for key in ("rounds", "early_stopping") if key in family.space}
    return settings | stopping | {"features": "engineered"}


def make_strategy(
    name: str, params: Params, family: Family, written: dict[str, Any], rows: int = 0
) -> Strategy:
    space, seed = parse_space(written), derive_seed(params.split.seed, name, "draws")
    if params.search.strategy == "grid":
        return grid(name, family, space, list(params.families[name].space))
    starts = starts_of(family, space, rows)
    if params.search.strategy == "bayesian":
        from foldwise.tuning.bayesian import BayesianSearch

        return BayesianSearch(family.defaults, starts, space, seed)
    return RandomSearch(family.defaults, starts, space, seed)


def check_family(name: str, params: Params) -> None:
    """Refuse a family's block before any work is done."""
    block = params.families[name]
    family = find_family(name, block.estimator)
    check_space(name, family, block.space)
    make_strategy(name, params, family, family.space | block.space)


def reason_to_leave_out(schedule: Schedule) -> str | None:
    family, rows = schedule.budget.family, schedule.budget.training.rows
    if schedule.trials == 0:
        return "the reused model has no member of this family"
    if rows.task.kind not in family.tasks:
        return f"it cannot do {rows.task.kind} tasks"
    if (
        any(item.monotone for item in rows.encoder.inputs)
        and training_loss(rows.task) not in family.monotone_losses
    ):
        return "it cannot keep a column monotone"
    return None


def _narrowed(budget: Budget, params: Params) -> dict[str, Any]:
    """The family's own space, less the choices that make no sense for this table."""
    narrowed, training = {"features": "plain"} | budget.family.space, budget.training
    unfit = set(BENT_VIEWS if params.features.polynomial.degree == 1 else ())
    # A training row's neighbours would come from its own future, and a group's rows are not all alike.
    is_independent = training.rows.times is None and not training.has_group_column
    if not (params.model.keep_rows and is_independent and budget.affords_neighbours):
        unfit.add("neighbours")
    if isinstance(narrowed["features"], list):
        narrowed["features"] = [view for view in narrowed["features"] if view not in unfit]
    if "target" in narrowed:
        fitting = fitting_targets(training.rows.task, per_unit(training.rows).y)
        narrowed["target"] = [target for target in narrowed["target"] if target in fitting]
        if not training.rows.task.is_regression:
            del narrowed["target"]
    return narrowed
