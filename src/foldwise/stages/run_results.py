"""Reading a finished run from the project's files, for `track` to log."""

import os
from pathlib import Path

import pyarrow.parquet as pq

from foldwise.core.errors import listing
from foldwise.core.files import hash_files, read_json
from foldwise.core.params import Params
from foldwise.inference.storage import load_trusted
from foldwise.project import paths, timings
from foldwise.project.git import git_state
from foldwise.project.searches import load_searches
from foldwise.tracking.results import DataSource, RunResults

# Files with a line for each row, such as predictions.parquet, stay in the project.
_SHARED = (paths.REPORT, paths.METRICS, paths.LEADERBOARD, paths.IMPORTANCE, paths.CHECKS)


def gather_results(params: Params) -> RunResults:
    files = [*_SHARED, *sorted(paths.CHARTS.glob("*.svg"))]
    data = Path(params.data.path)
    # DVC leaves a removed family's stamp on disk.
    stages = [stamp.stem for stamp in paths.STAMPS.glob("*.json") if not stamp.stem.startswith("tune-")]
    stages += [f"tune-{family}" for family in params.families]
    return RunResults(
        params=params,
        model=load_trusted(paths.FINAL),
        searches=load_searches(params),
        evaluation=read_json(paths.EVALUATION),
        metrics=read_json(paths.METRICS),
        data=DataSource(params.data.path, hash_files(data), pq.read_metadata(paths.TABLE).num_rows),
        artifacts={f.relative_to(paths.REPORT.parent).as_posix(): f.read_text("utf-8") for f in files},
        step_seconds=timings.recorded(stages, "stages"),
        trial_seconds=timings.recorded(stages, "trials"),
        tags=_origin(),
    )


def _origin() -> dict[str, str]:
    tags = {"mlflow.source.name": "dvc repro"}
    if git := git_state():
        tags["mlflow.source.git.commit"] = git.commit
        tags["mlflow.source.git.dirty"] = "true" if git.uncommitted else "false"
        tags["uncommitted_changes"] = listing(git.uncommitted, limit=20) or "none"
    if experiment := os.environ.get("DVC_EXP_NAME"):
        tags["dvc.experiment"] = experiment
    return tags
