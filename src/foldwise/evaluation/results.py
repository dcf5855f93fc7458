"""The Evaluation: all that is known about how good a model is. reports/evaluation.json holds one."""

from dataclasses import dataclass
from typing import Any

from foldwise.core.task import Label, TaskKind


@dataclass(frozen=True)
class Evaluation:
    task: TaskKind
    target: str
    classes: list[Label]
    positive: int | None
    metric: str
    higher_is_better: bool
    titles: dict[str, str]
    judged_on: str
    judged_rows: int
    cv: dict[str, float]
    estimates: Any
    baseline: Any
    column: Any
    model: Any
    calibration_losses: Any
    ensemble: Any
    families: Any
    trials: Any
    classification: Any
    regression: Any
    by: Any
    weakest: Any
    data: Any
    diagnostics: Any
