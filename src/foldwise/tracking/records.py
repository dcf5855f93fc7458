"""The names, params, metrics and tags of a run, its data and each of its trials."""

import json
import platform
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import PurePath
from typing import Any

from mlflow.entities import Dataset, DatasetInput, InputTag

from foldwise import __version__
from foldwise.core.metrics import METRICS
from foldwise.core.task import Task
from foldwise.core.versions import LIBRARIES, installed_versions
from foldwise.core.wording import number
from foldwise.tracking.results import RunResults
from foldwise.tuning.trial import Curve, Search, Trial

type Point = tuple[str, float, int]  # a metric's key, value and step

DESCRIPTION = "mlflow.note.content"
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
    metrics = [(f"{part}_{name}", value, 0) for part in scores for name, value in scores[part].items()]
    libraries = installed_versions(chain(*LIBRARIES.values(), ["dvc", "mlflow", "pandera"]))
    versions = {"python": platform.python_version(), "foldwise": __version__} | libraries
    tags = {
        "task": task.kind,
        "data.sha256": results.data.sha256,
        "reproducible": _text(results.model.is_reproducible),
        **{f"version.{library}": release for library, release in versions.items()},
        **results.tags,
    }
    part = "test" if task.metric in scores.get("test", {}) else "cv"
    score, target = number(scores[part].get(task.metric)), results.model.schema.target.name
    # The UI's table shows about 20 characters.
    name = f"{task.metric} {score} ({part}), {target[:60]}, {results.key[:6]}"
    return RunRecord(
        name=f"{tags['dvc.experiment']}: {name}" if "dvc.experiment" in tags else name,
        params=_flatten(results.logged_params),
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
                metrics=_trial_metrics(trial, search, results.model.task, scores[trial.name]),
                tags={"outcome": trial.status}
                | ({DESCRIPTION: _as_code(trial.error)} if trial.error else {}),
                seconds=results.trial_seconds.get(trial.name, 0),
                status="FAILED" if trial.status == "failed" else "FINISHED",
            )


def _trial_metrics(trial: Trial, search: Search, task: Task, scores: dict[str, float]) -> list[Point]:
    metrics = _curve(f"curve_{task.metric}", trial.curve, task)
    metrics += [(f"cv_{name}", value, 0) for name, value in scores.items() if value is not None]
    if trial.status == "complete" and trial is search.best:
        metrics += _curve(f"training_curve_{task.metric}", search.training_curve, task)
    if trial.pilot_loss is not None:
        metrics.append((f"pilot_{task.metric}", _as_score(trial.pilot_loss, task), 0))
    return metrics


def _curve(name: str, curve: Curve, task: Task) -> list[Point]:
    points = zip(curve.rounds, curve.losses, strict=True)
    return [(name, _as_score(loss, task), rounds) for rounds, loss in points if rounds]


def _as_score(loss: float, task: Task) -> float:
    return -loss if METRICS[task.metric].higher_is_better else loss


def _as_code(text: str) -> str:
    """The UI reads a note as Markdown."""
    return "\n".join(f"    {line}" for line in text[:_LONGEST_VALUE].splitlines()[:100])


def _flatten(block: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """Dotted keys. MLflow refuses most punctuation in a key, so column names and labels stay in a value."""
    flat: dict[str, str] = {}
    for name, value in block.items():
        is_section = isinstance(value, dict) and value and all(map(_PLAIN_KEY.fullmatch, value))
        if is_section and prefix + name != "data.columns":
            flat |= _flatten(value, f"{prefix}{name}.")
        else:
            flat[prefix + name] = _text(value)
    return flat


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return text[:_LONGEST_VALUE]
