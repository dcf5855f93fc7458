"""Step 5: score the model on the test rows, and rank the trials. The result is evaluation.json."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from foldwise.core.metrics import METRICS, reported_metrics
from foldwise.core.params import Params
from foldwise.evaluation import baselines, leaderboard, overview, segments
from foldwise.evaluation.bootstrap import Estimate, intervals
from foldwise.evaluation.classification import describe_classifier
from foldwise.evaluation.diagnostics import diagnose
from foldwise.evaluation.held_out import HeldOut, hold_out, prediction_table
from foldwise.evaluation.plain import Record, plain
from foldwise.evaluation.regression import describe_regression
from foldwise.evaluation.results import Evaluation
from foldwise.features.rows import TrainingSet
from foldwise.inference.model import Model
from foldwise.schema.table import Table
from foldwise.selection.selector import Validation
from foldwise.splitting.plan import Plan
from foldwise.tuning.trial import Search


@dataclass(frozen=True)
class Evaluated:
    evaluation: Evaluation
    metrics: Record  # the `cv` and `test` scores
    leaderboard: pd.DataFrame
    predictions: pd.DataFrame
    thresholds: pd.DataFrame  # empty unless the task is binary
    worst_rows: pd.DataFrame
    plots: dict[str, pd.DataFrame]  # for `dvc plots`


def evaluate(
    table: Table,
    plan: Plan,
    training: TrainingSet,
    searches: list[Search],
    model: Model,
    validation: Validation,
    params: Params,
) -> Evaluated:
    """Without test rows, the out-of-fold rows are judged."""
    table = plan.applied_to(table)
    parts = hold_out(table, plan, model, validation, params.split.seed)
    predictions = prediction_table(table, model, parts, validation)
    cv, judged, task, frame = parts[0], parts[-1], model.task, table.frame
    constant, constant_name = baselines.average(training.rows)
    column = params.evaluate.baseline
    found = {
        "task": task.kind,
        "target": table.schema.target.name,
        "classes": task.classes,
        "positive": task.positive if task.kind == "binary" else None,
        "metric": task.metric,
        "higher_is_better": METRICS[task.metric].higher_is_better,
        "titles": {name: METRICS[name].title for name in reported_metrics(task)},
        "judged_on": judged.name,
        "judged_rows": len(judged),
        "cv": validation.scores,
        "estimates": _estimates(judged),
        "baseline": baselines.compare_with_average(judged, constant)
        | {"name": constant_name, "cv_score": baselines.constant_score(cv, constant, task.metric)},
        "column": column and baselines.compare_with_column(parts, frame[column]),
        "model": overview.describe_model(model, plan, params),
        "calibration_losses": validation.calibration_losses,
        "ensemble": leaderboard.ensemble_gain(validation, cv, params) if len(model.members) > 1 else None,
        "families": leaderboard.compare_families(searches, validation, cv, model, params),
        "trials": leaderboard.rank_trials(searches, training, model, params),
        "classification": None if task.is_regression else describe_classifier(judged, params.model.costs),
        "regression": _regression(judged, predictions) if task.is_regression else None,
        "by": [segments.scores_by(frame[name], parts) for name in params.evaluate.by],
        "weakest": segments.weakest_segments(frame, table.schema.features, cv, constant),
        "data": overview.describe_data(table, plan, model),
    }
    found = plain(found)
    evaluation = Evaluation(**found, diagnostics=plain(diagnose(found, searches, params)))
    board, thresholds = leaderboard.leaderboard_table(found["trials"]), pd.DataFrame(columns=["threshold"])
    return Evaluated(
        evaluation,
        headline_metrics(found),
        board,
        predictions,
        thresholds,
        predictions[:0],
        plot_tables(found),
    )


def headline_metrics(found: Record) -> Record:
    """The content of metrics.json."""
    test = {name: estimate["value"] for name, estimate in found["estimates"].items()}
    return {"cv": found["cv"], "test": test if found["judged_on"] == "test" else {}}


def plot_tables(found: Record) -> dict[str, pd.DataFrame]:
    """For `dvc plots`. They are the same for every task, and hold no text of the user's."""
    curve = found["regression"]["deciles"] if found["regression"] else found["classification"]["after"]
    scores = [trial["scores"][found["metric"]] for trial in found["trials"] if trial["rank"]]
    return {
        "calibration": pd.DataFrame(curve, columns=["predicted", "observed"]),
        "families": pd.DataFrame(found["families"], columns=["family", "score"]),
        "trials": pd.DataFrame({"rank": np.arange(len(scores)) + 1, "score": scores}),
    }


def _estimates(part: HeldOut) -> dict[str, Estimate]:
    found = intervals(
        part.task, part.y, part.prediction, part.weight, part.groups, part.threshold, part.seed, part.times
    )
    for name, estimate in found.items():
        if METRICS[name].kind == "label" and part.name == "cv":  # each fold has its own threshold
            value = part.score(name)
            low, high = min(estimate.low, value), max(estimate.high, value)
            found[name] = replace(estimate, value=value, low=low, high=high)
    return found


def _regression(part: HeldOut, predictions: pd.DataFrame) -> Record:
    lower, upper = predictions.loc[part.rows, ["lower", "upper"]].to_numpy().T
    return describe_regression(part, lower, upper)
