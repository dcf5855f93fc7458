"""Step 5: score the model on the test rows, and rank the trials."""

from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from foldwise.core.metrics import describe, reported_metrics
from foldwise.core.params import Params
from foldwise.evaluation import baselines, overview
from foldwise.evaluation.backtest import describe_backtest
from foldwise.evaluation.classification import describe_classifier
from foldwise.evaluation.diagnostics import diagnose
from foldwise.evaluation.held_out import hold_out
from foldwise.evaluation.leaderboard import Leaderboard, leaderboard_table
from foldwise.evaluation.plain import as_saved, plain
from foldwise.evaluation.regression import describe_regression
from foldwise.evaluation.results import Evaluation, Threshold
from foldwise.evaluation.segments.fairness import describe_fairness
from foldwise.evaluation.segments.proxies import find_proxies
from foldwise.evaluation.segments.scoring import scores_by, weakest_segments
from foldwise.features.rows import TrainingSet
from foldwise.inference.model import Model
from foldwise.inspection.worst_rows import worst_rows
from foldwise.schema.table import Table
from foldwise.selection.selector import Validation
from foldwise.splitting.plan import Plan
from foldwise.tuning.trial import Search


@dataclass(frozen=True)
class Evaluated:
    """The evaluation, which may be shared, and the tables that may hold something of single rows."""

    evaluation: Evaluation
    leaderboard: pd.DataFrame
    predictions: pd.DataFrame
    worst_rows: pd.DataFrame

    @property
    def metrics(self) -> dict[str, dict[str, float]]:
        """The `cv` and `test` scores. Without test rows, `test` is empty."""
        test = {name: estimate.value for name, estimate in self.evaluation.estimates.items()}
        return {"cv": self.evaluation.cv, "test": test if self.evaluation.judged_on == "test" else {}}

    @property
    def thresholds(self) -> pd.DataFrame:
        """It has no rows unless the task is binary."""
        rows = self.evaluation.classification.thresholds if self.evaluation.classification else []
        table = pd.DataFrame(plain(rows), columns=[field.name for field in fields(Threshold)])
        return table.astype({name: int for name in ("called", "caught") if not (table[name] % 1).any()})

    @property
    def plots(self) -> dict[str, pd.DataFrame]:
        """For `dvc plots`. They are the same for every task, and hold no text of the user's."""
        found = self.evaluation
        curve = found.classification.after if found.classification else found.regression.bands  # type: ignore[union-attr]
        scores = [trial.scores.get(found.metric) for trial in found.trials if trial.rank]
        return {
            "calibration": pd.DataFrame({"predicted": curve.predicted, "observed": curve.observed}),
            "families": pd.DataFrame(map(vars, found.families), columns=["family", "score"]),
            "trials": pd.DataFrame({"rank": np.arange(len(scores)) + 1, "score": scores}),
        }


def evaluate(
    table: Table,
    plan: Plan,
    training: TrainingSet,
    searches: list[Search],
    model: Model,
    validation: Validation,
    params: Params,
) -> Evaluated:
    """Without enough test rows, the out-of-fold rows are judged in their place."""
    table = plan.applied_to(table)
    task, frame, features = model.task, table.frame, table.schema.features
    scored, parts, predictions = hold_out(table, plan, model, validation, params.split.seed)
    cv, judged = parts[0], parts[-1]
    constant, constant_name = baselines.average(training.rows)
    worst, label_errors = worst_rows(parts, predictions, frame[[column.name for column in features]])
    board, rival = Leaderboard(searches, model, params), params.evaluate.baseline
    evaluation = Evaluation(
        task=task.kind,
        target=table.schema.target.name,
        classes=list(task.classes),
        positive=task.positive if task.kind == "binary" else None,
        metric=task.metric,
        higher_is_better=describe(task.metric, task).higher_is_better,
        titles={name: describe(name, task).title for name in reported_metrics(task)},
        judged_on=judged.name,
        judged_rows=len(judged),
        cv=validation.scores,
        estimates=judged.estimates(),
        baseline=baselines.compare_with_average(parts, constant, constant_name),
        column=baselines.compare_with_column(parts, frame[rival]) if rival else None,
        model=overview.describe_model(model, plan, params),
        calibration_losses=dict(validation.calibration_losses.items()),
        ensemble=board.ensemble(validation, scored),
        glass_box=board.glass_box(validation, scored),
        families=board.families(validation, scored),
        trials=board.trials(training),
        classification=None if task.is_regression else describe_classifier(judged, params.model.costs),
        regression=describe_regression(judged) if task.is_regression else None,
        backtest=describe_backtest(table, parts),
        by=[scores_by(frame[name], parts) for name in params.evaluate.by],
        weakest=weakest_segments(frame, features, cv, constant),
        fairness=[
            describe_fairness(frame[name], judged, find_proxies(frame, plan.train, name, features))
            for name in params.evaluate.protected
        ],
        likely_label_errors=label_errors,
        data=overview.describe_data(table, plan),
        diagnostics=[],
    )
    evaluation = replace(evaluation, diagnostics=diagnose(evaluation, searches, params))
    return Evaluated(as_saved(evaluation), leaderboard_table(evaluation.trials, searches), predictions, worst)
