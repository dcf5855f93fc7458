"""Saved views of MLflow's runs table, which by default shows no scores and mixes the trials of all runs.

A view is an experiment tag that the UI lists under "Views", and applies when a link names it.
"""

import json
import time
from collections.abc import Iterable
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Run

from foldwise.tracking.records import DESCRIPTION, PARENT, RESULTS_KEY, RunRecord, headline_keys, metric_key
from foldwise.tracking.results import RunResults

HOLDS_ROWS = "**This model holds training rows.** Share it only with those who may see the data."
_TAG = "mlflow.sharedViewState."
_RUNS = "runs"
_MOST_PARAMS = 40  # a tag's length is limited


def runs_page(experiment: str, view: str = _RUNS) -> str:
    """The UI starts on GenAI traces, unless the address says otherwise."""
    return f"#/experiments/{experiment}/runs?workflowType=machine_learning&viewStateShareKey={view}"


def introduce(run: Run, results: RunResults) -> str:
    """The Markdown at the top of a run's page."""
    experiment, run_id = run.info.experiment_id, run.info.run_id
    links = [f"[This run's trials]({runs_page(experiment, f'trials-{run_id}')})"]
    if "index.html" in results.artifacts:
        links.append(f"[The report](#/experiments/{experiment}/runs/{run_id}/artifacts/index.html)")
    return (f"{HOLDS_ROWS}\n\n" if results.model.holds_rows else "") + " · ".join(links)


def save_runs_view(client: MlflowClient, experiment: str) -> None:
    """The runs without their trials, newest first, with the scores of the latest as columns."""
    condition = f"tags.`{RESULTS_KEY}` != ''"
    latest = client.search_runs([experiment], condition, max_results=1)
    metrics = headline_keys(latest[0]) if latest else []
    columns = [
        *_columns("metrics", metrics),
        *_columns("attributes", ["Models"]),
        "tags.`uncommitted_changes`",
    ]
    _save(
        client,
        experiment,
        _RUNS,
        "Runs and their scores",
        searchFilter=condition,
        selectedColumns=columns,
        columnOrder=columns,
    )
    about = client.get_experiment(experiment).tags.get(DESCRIPTION, "")
    link = "[Open the training runs]"
    if not about or (about.startswith(link) and "\n" not in about):  # the user may have written their own
        client.set_experiment_tag(experiment, DESCRIPTION, f"{link}({runs_page(experiment)})")


def save_trials_view(client: MlflowClient, run: Run, results: RunResults, trials: list[RunRecord]) -> None:
    """One run's trials, best first, with their hyperparameters as columns."""
    score, pilot = (metric_key(part, results.model.task.metric) for part in ("cv", "pilot"))
    settings = list(dict.fromkeys(name for trial in trials for name in trial.params))[:_MOST_PARAMS]
    _save(
        client, run.info.experiment_id, f"trials-{run.info.run_id}", f"Trials of {run.info.run_name}"[:200],
        searchFilter=f"tags.`{PARENT}` = '{run.info.run_id}' and tags.`trial` != ''",
        orderByKey=f"metrics.`{score}`", orderByAsc=not results.evaluation["higher_is_better"],
        selectedColumns=[
            *_columns("metrics", [score, pilot]), *_columns("params", settings),
            "tags.`outcome`",
        ],
        runsHiddenMode="SHOW_ALL",
    )  # fmt: skip


def _save(client: MlflowClient, experiment: str, view: str, name: str, **state: Any) -> None:
    saved = {"name": name, "createdAt": int(time.time() * 1000), "state": json.dumps(state)}
    client.set_experiment_tag(experiment, _TAG + view, json.dumps(saved))


def _columns(kind: str, names: Iterable[str]) -> list[str]:
    return [f"{kind}.`{name}`" for name in names]
