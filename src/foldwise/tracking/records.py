"""What is logged about the pipeline run, its data and each trial."""

import json
import os
import platform
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from mlflow.entities import Dataset, DatasetInput, InputTag

from foldwise import __version__
from foldwise.core import archive
from foldwise.core.files import hash_files, read_json
from foldwise.core.metrics import METRICS
from foldwise.core.params import Params
from foldwise.core.task import Task
from foldwise.core.wording import number
from foldwise.project import paths
from foldwise.project.searches import load_searches
from foldwise.schema.columns import Schema
from foldwise.tracking.receipt import logged_params
from foldwise.tuning.trial import Curve, Search, Trial

Point = tuple[str, float, int]  # a metric's key, value and step
_LONGEST_VALUE = 6000
_COLUMN_TYPES = {"number": "double", "boolean": "boolean", "date": "datetime"}


@dataclass(frozen=True)
class Record:
    name: str
    params: dict[str, str]
    metrics: list[Point]
    tags: dict[str, str] = field(default_factory=dict)
    status: str = "FINISHED"


def describe_run(params: Params, key: str) -> Record:
    task, scores = archive.load_field(paths.FINAL, "task"), read_json(paths.METRICS)
    metrics = [
        (f"{part}_{name}", value, 0) for part, values in scores.items() for name, value in values.items()
    ]
    part = "test" if task.metric in scores.get("test", {}) else "cv"
    experiment = os.environ.get("DVC_EXP_NAME")
    tags = {
        "mlflow.source.name": "dvc repro",
        "mlflow.source.git.commit": _commit(),
        "dvc.experiment": experiment,
        "task": task.kind,
        "data.sha256": hash_files(Path(params.data.path)),
        "reproducible": _text(archive.load_field(paths.FINAL, "is_reproducible")),
        **{f"version.{library}": release for library, release in _versions(params).items()},
    }
    score = number(scores[part].get(task.metric))
    # The UI's table shows about 20 characters.
    name = f"{task.metric} {score} ({part}), {params.data.target[:60]}, {key[:6]}"
    return Record(
        f"{experiment}: {name}" if experiment else name,
        _flatten(logged_params(params)),
        metrics,
        {name: value for name, value in tags.items() if value},
    )


def describe_dataset(params: Params, data_hash: str) -> DatasetInput:
    columns = archive.load(paths.SCHEMA, Schema).columns
    types = [
        {"name": c.name, "type": _COLUMN_TYPES.get(c.kind, "string"), "required": False} for c in columns
    ]
    dataset = Dataset(
        name=Path(params.data.path).name,
        digest=data_hash[:8],
        source_type="local",
        source=json.dumps({"uri": params.data.path}),
        schema=json.dumps({"mlflow_colspec": types[:500]}),  # the store limits its length
        profile=json.dumps({"num_rows": pq.read_metadata(paths.TABLE).num_rows, "num_columns": len(types)}),
    )
    return DatasetInput(dataset, [InputTag("mlflow.data.context", "training")])


def describe_trials(params: Params) -> Iterator[Record]:
    task = archive.load_field(paths.FINAL, "task")
    scores = {trial["trial"]: trial["scores"] for trial in read_json(paths.EVALUATION)["trials"]}
    for search in load_searches(params):
        for trial in search.trials:
            yield _describe_trial(trial, search, task, scores[trial.name])


def _describe_trial(trial: Trial, search: Search, task: Task, scores: dict[str, float]) -> Record:
    metrics = _curve(f"curve_{task.metric}", trial.curve, task)
    metrics += [(f"cv_{name}", value, 0) for name, value in scores.items() if value is not None]
    if trial is search.best:
        metrics += _curve(f"training_curve_{task.metric}", search.training_curve, task)
    if trial.pilot_loss is not None:
        metrics.append((f"pilot_{task.metric}", _as_score(trial.pilot_loss, task), 0))
    chosen = {"chosen_rounds": trial.rounds} if trial.rounds else {}
    return Record(
        trial.name,
        _flatten({"family": trial.family, **trial.settings, **chosen}),
        metrics,
        {"outcome": trial.status} | ({"mlflow.note.content": _as_code(trial.error)} if trial.error else {}),
        "FAILED" if trial.status == "failed" else "FINISHED",
    )


def _curve(name: str, curve: Curve, task: Task) -> list[Point]:
    points = zip(curve.rounds, curve.losses, strict=True)
    return [(name, _as_score(loss, task), rounds) for rounds, loss in points if rounds]


def _as_score(loss: float, task: Task) -> float:
    return -loss if METRICS[task.metric].higher_is_better else loss


def _as_code(text: str) -> str:
    """The UI reads a note as Markdown."""
    return "\n".join(f"    {line}" for line in text[:_LONGEST_VALUE].splitlines()[:100])


def _flatten(block: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """Dotted keys. Column names stay inside a value, as MLflow refuses most punctuation in a key."""
    flat: dict[str, str] = {}
    for name, value in block.items():
        if isinstance(value, dict) and value and prefix + name != "data.columns":
            flat |= _flatten(value, f"{prefix}{name}.")
        else:
            flat[prefix + name] = _text(value)[:_LONGEST_VALUE]
    return flat


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _commit() -> str:
    return subprocess.run(
        ["git", "rev-parse", "--verify", "HEAD"], capture_output=True, text=True
    ).stdout.strip()


def _versions(params: Params) -> dict[str, str]:
    """The stamps hold the version of each library that can change a result."""
    stages = ["ingest", "train", *(f"tune-{family}" for family in params.families)]
    stamped = {name: value for s in stages for name, value in read_json(paths.stamp(s))["code"].items()}
    ours = {"python": platform.python_version(), "foldwise": __version__}
    tools = {name: version(name) for name in ("dvc", "mlflow", "pandera")}
    return ours | tools | {name: stamped[name] for name in stamped.keys() - {"source", "estimator"}}
