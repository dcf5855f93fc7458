"""What is predicted, and how predictions are judged."""

from dataclasses import dataclass
from typing import Literal

from foldwise.core.stored import stored

TaskKind = Literal["binary", "multiclass", "regression"]
Label = str | int | float | bool
ColumnKind = Literal["number", "category", "boolean", "date", "text", "identifier"]
CalibrationMethod = Literal["none", "temperature", "sigmoid", "isotonic"]


@stored("own metric")
@dataclass(frozen=True)
class OwnMetric:
    """What is known of the user's metric without importing it."""

    judges_labels: bool
    higher_is_better: bool
    threshold: float = 0.5  # at which trials are compared. The model's own is tuned afterwards
    is_trusted = True  # no field: `load` takes it away, so that a saved model cannot name code to run


@stored("task")
@dataclass(frozen=True)
class Task:
    """A target is a class index or a number. Predictions are (rows, width): probabilities, or one value."""

    kind: TaskKind
    classes: tuple[Label, ...] = ()  # sorted, as the user wrote them
    positive: int = 1  # index of the class that counts as "yes" in a binary task
    metric: str = "log_loss"
    quantile: float = 0.5  # of the pinball loss
    top: float = 0.1  # the share of the rows that `precision_at_top` calls positive
    power: float = 1.0  # of the variance: 1 for the Poisson loss, 2 for the gamma, between for the Tweedie
    own_metric: OwnMetric | None = None  # if `metric` is the dotted name of a function

    @property
    def is_regression(self) -> bool:
        return self.kind == "regression"

    @property
    def width(self) -> int:
        return len(self.classes) or 1
