"""How much a search may do. Work is counted by formulas, never by a clock, so it is the same everywhere."""

from dataclasses import dataclass, replace
from functools import cached_property

from foldwise.core.params import Effort
from foldwise.families.base import Family, Shape
from foldwise.features.codes import find_codes
from foldwise.features.rows import TrainingSet
from foldwise.features.views import estimate_width, estimate_work
from foldwise.inference.member import Hyperparameters
from foldwise.tuning.target import per_unit

_TOTAL = {"quick": 0.25, "standard": 1.0, "thorough": 8.0}
_PER_TRIAL = {"quick": 0.4, "standard": 1.25, "thorough": 4.0}
_MOST_TRIALS = {"quick": 5, "standard": 24, "thorough": 120}  # for a family with the whole budget
_USUAL_FOLDS = 5  # more folds or repeats cost more, instead of leaving fewer trials
_MOST_INPUTS = 300  # the richer views keep only the strongest of a wide table
_SAMPLED_SHARE = 0.4  # a search on a sample leaves the rest to the last fits
_NEIGHBOUR_SHARE = 0.3
_MOST_NEIGHBOUR_CLASSES = 32
_NEVER_SAMPLED_CELLS = 1_000_000


@dataclass(frozen=True)
class Budget:
    family: Family
    training: TrainingSet
    effort: Effort

    @property
    def total(self) -> float:
        return self._standard * _TOTAL[self.effort] * len(self.training.folds) / _USUAL_FOLDS

    def feature_work(self, view: str) -> float:
        """What a view costs to make, over all folds."""
        shape = self.shape({"features": "plain"})
        return estimate_work(view, shape.rows, shape.features, shape.outputs) * len(self.training.folds)

    @property
    def affords_neighbours(self) -> bool:
        allowed = _NEIGHBOUR_SHARE * self.total / _TOTAL[self.effort] ** 0.5
        has_few_classes = self.training.rows.task.width <= _MOST_NEIGHBOUR_CLASSES
        return has_few_classes and self.feature_work("neighbours") <= allowed

    @property
    def least_trials(self) -> int:
        return max(self.family.least_trials // (2 if self.effort == "quick" else 1), 1)

    @property
    def most_trials(self) -> int:
        return self.least_trials + round(_MOST_TRIALS[self.effort] * self.family.share**0.5)

    def shape(self, settings: Hyperparameters) -> Shape:
        rows, task = self.training.rows, self.training.rows.task
        typical = sum(len(fold.train) for fold in self.training.folds) // len(self.training.folds)
        return Shape(
            rows=min(typical, settings.get("max_rows") or typical),
            features=estimate_width(settings["features"], rows, self._codes),
            outputs=task.width if task.kind == "multiclass" else 1,
            is_regression=task.is_regression,
        )

    @property
    def for_last_fits(self) -> float:
        """The work of all the members' fits on every row, after a search on a sample."""
        cells = len(self.training.rows) * (min(len(self.training.rows.encoder.inputs), _MOST_INPUTS) + 10)
        return 28 * (cells / 3.6e7) ** 0.85 * _PER_TRIAL[self.effort]

    def afford(
        self, settings: Hyperparameters, written: list[str], shape: Shape | None = None, allowance: float = 0
    ) -> Hyperparameters:
        """The settings, scaled down until one fit is within its allowance. Those in params.yaml stay."""
        trial = self._standard * _PER_TRIAL[self.effort] / (self.family.least_trials * _USUAL_FOLDS)
        shape, allowance = shape or self.shape(settings), allowance or trial
        kept = {name: settings[name] for name in written}
        while True:
            adapted = settings | self.family.adapt(settings, shape, allowance) | kept
            is_small = (
                shape.rows * shape.features * shape.outputs <= _NEVER_SAMPLED_CELLS or shape.rows < 2000
            )
            if is_small or "max_rows" in kept or self.family.work(adapted, shape) <= 1.5 * allowance:
                return adapted
            shape = replace(shape, rows=shape.rows // 2)
            settings = settings | {"max_rows": shape.rows}

    @cached_property
    def _codes(self) -> int:
        return len(find_codes(per_unit(self.training.rows)))

    @property
    def _standard(self) -> float:
        """The family's share of the standard effort, which grows much more slowly than the table."""
        shape = self.shape({"features": "plain"})
        cells = (
            shape.rows * (min(len(self.training.rows.encoder.inputs), _MOST_INPUTS) + 10) * shape.outputs**0.5
        )
        share = self.family.share * (_SAMPLED_SHARE if self.training.is_sampled else 1)
        return share * max(22 * (cells / 1e5) ** 0.3, 0.05 * cells**0.5)
