"""The names, params, metrics and tags of a run, its data and each of its trials."""

import csv
import io
import json
import platform
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import PurePath
from typing import Any

from mlflow.entities import Dataset, DatasetInput, InputTag, Run

from foldwise import __version__
from foldwise.core.params import Params
from foldwise.core.versions import LIBRARIES, installed_versions
from foldwise.core.wording import number
from foldwise.tracking.results import RunResults, logged_params
from foldwise.tuning.trial import Curve, Search, Trial

type Point = tuple[str, float, int]  # a metric's key, value and step

DESCRIPTION, PARENT, RESULTS_KEY = "mlflow.note.content", "mlflow.parentRunId", "foldwise.results"
_FAMILIAR = ("roc_auc", "accuracy", "r2")
_BY_USERS_NAMES = ("data.columns", "data.related", "features.derived", "features.custom")
_LONGEST_VALUE = 6000
_PLAIN_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,59}")
_COLUMN_TYPES = {"number": "double", "boolean": "boolean", "date": "datetime"}


@dataclass(frozen=True)
class RunRecord:
    name: str
    params: dict[str, str]
    metrics: list[Point]
    tags: dict[str, str]
    seconds: float
    status: str = "FINISHED"


def describe_run(results: RunResults) -> RunRecord:
    task, scores = results.model.task, results.metrics
    metrics = [(metric_key(part, name), value, 0) for part in scores for name, value in scores[part].items()]
    libraries = installed_versions(chain(*LIBRARIES.values(), ["dvc", "mlflow", "pandera"]))
    versions = {"python": platform.python_version(), "foldwise": __version__} | libraries
    tags = {
        "task": task.kind,
        "metric": task.metric,
        "holds_training_rows": _text(results.model.holds_rows),
        "data.sha256": results.data.sha256,
        "reproducible": _text(results.model.is_reproducible),
        **{f"version.{library}": release for library, release in versions.items()},
        **results.tags,
    }
    part = "test" if task.metric in scores.get("test", {}) else "cv"
    score, target = number(scores[part].get(task.metric)), results.model.schema.target.name
    # The UI's table shows about 20 characters.
    name = f"{task.metric} {score} ({part}), {target[:60]}, {results.key[:6]}"
    name = f"Holds rows: {name}" if results.model.holds_rows else name
    return RunRecord(
        name=f"{tags['dvc.experiment']}: {name}" if "dvc.experiment" in tags else name,
        params=flatten_params(results.params),
        metrics=[point for point in metrics if point[1] is not None],
        tags=tags,
        seconds=sum(results.step_seconds.values()),
    )


def describe_dataset(results: RunResults) -> DatasetInput:
    data, columns = results.data, results.model.schema.columns
    types = [
        {"name": c.name, "type": _COLUMN_TYPES.get(c.kind, "string"), "required": False} for c in columns
    ]
    dataset = Dataset(
        name=PurePath(data.path).name,
        digest=data.sha256[:8],
        source_type="local",
        source=json.dumps({"uri": data.path}),
        schema=json.dumps({"mlflow_colspec": types[:500]}),  # the store limits its length
        profile=json.dumps({"num_rows": data.rows, "num_columns": len(types)}),
    )
    return DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])


def describe_trials(results: RunResults) -> Iterator[RunRecord]:
    scores = {trial["trial"]: trial["scores"] for trial in results.evaluation["trials"]}
    for search in results.searches:
        for trial in search.trials:
            settings = {"family": trial.family, **trial.settings}
            settings |= {"chosen_rounds": trial.rounds} if trial.rounds else {}
            yield RunRecord(
                name=trial.name,
                params={name: _text(value) for name, value in settings.items()},
                metrics=_trial_metrics(trial, search, results, scores[trial.name]),
                tags={"outcome": trial.status}
                | ({DESCRIPTION: _failure(trial.error)} if trial.error else {}),
                seconds=results.trial_seconds.get(trial.name, 0),
                status="FAILED" if trial.status == "failed" else "FINISHED",
            )


def describe_artifacts(results: RunResults) -> dict[str, str]:
    """The run's files. The leaderboard loses the messages of failed trials, which can quote a row."""
    artifacts = dict(results.artifacts)
    if "leaderboard.csv" in artifacts:
        rows, kept = csv.DictReader(io.StringIO(artifacts["leaderboard.csv"])), io.StringIO()
        names = [name for name in rows.fieldnames or () if name != "error"]
        writer = csv.DictWriter(kept, names, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        artifacts["leaderboard.csv"] = kept.getvalue()
    return artifacts


def flatten_params(params: Params) -> dict[str, str]:
    return _flatten(logged_params(params))


def metric_key(part: str, metric: str) -> str:
    """Such as `cv_rmse`. A metric of the user's may have a name that MLflow refuses, such as `<lambda>`."""
    return re.sub(r"[^\w.]", "_", f"{part}_{metric}")[:200]


def headline_keys(run: Run) -> list[str]:
    """A run's score by the search's metric, and by the one that most readers know."""
    familiar = next((name for name in _FAMILIAR if metric_key("cv", name) in run.data.metrics), "")
    names = dict.fromkeys([run.data.tags.get("metric", ""), familiar])
    keys = (metric_key(part, name) for name in names for part in ("cv", "test"))
    return [key for key in keys if key in run.data.metrics]


def _trial_metrics(
    trial: Trial, search: Search, results: RunResults, scores: dict[str, float]
) -> list[Point]:
    metric, sign = results.model.task.metric, -1 if results.evaluation["higher_is_better"] else 1

    def points(part: str, curve: Curve) -> list[Point]:
        steps = zip(curve.rounds, curve.losses, strict=True)
        return [(metric_key(part, metric), sign * loss, rounds) for rounds, loss in steps if rounds]

    metrics = points("curve", trial.curve)
    metrics += [(metric_key("cv", name), value, 0) for name, value in scores.items() if value is not None]
    if trial.status == "complete" and trial is search.best:
        metrics += points("training_curve", search.training_curve)
    if trial.pilot_loss is not None:
        metrics.append((metric_key("pilot", metric), sign * trial.pilot_loss, 0))
    return metrics


def _failure(error: str) -> str:
    kind = error.partition(":")[0]
    return f"It failed with `{kind}`. The message can quote a row, so it stays in reports/leaderboard.csv."


def _flatten(block: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """Dotted keys. MLflow refuses most punctuation in a key, so column names and labels stay in a value."""
    flat: dict[str, str] = {}
    for name, value in block.items():
        is_section = isinstance(value, dict) and value and all(map(_PLAIN_KEY.fullmatch, value))
        if is_section and prefix + name not in _BY_USERS_NAMES:
            flat |= _flatten(value, f"{prefix}{name}.")
        else:
            flat[prefix + name] = _text(value)
    return flat


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return text[:_LONGEST_VALUE]
