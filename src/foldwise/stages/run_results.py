"""Reading a finished run from the project's files, for `track` to log."""

import hashlib
import os
from pathlib import Path

import pyarrow.parquet as pq

from foldwise.core import archive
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
    # An older dvc.yaml lists neither, so after a restore from DVC's cache they may be another model's.
    card = paths.MODEL_CARD.read_text("utf-8") if paths.MODEL_CARD.is_file() else ""
    if archive.saved_digest(paths.FINAL)[:16] in card:
        files += filter(Path.is_file, [paths.MODEL_CARD, paths.THRESHOLDS])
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
        tags=_origin() | _source_hashes(stages),
    )


def _source_hashes(stages: list[str]) -> dict[str, str]:
    """Of the code that the run used, ours and the user's: one for each family, and one for the rest."""
    hashes = {stage: read_json(paths.stamp(stage))["code"]["source"] for stage in sorted(stages)}
    others = "".join(digest for stage, digest in hashes.items() if not stage.startswith("tune-"))
    families = {f"source.{stage}": digest for stage, digest in hashes.items() if stage.startswith("tune-")}
    return families | {"source.pipeline": hashlib.sha256(others.encode()).hexdigest()}


def _origin() -> dict[str, str]:
    tags = {"mlflow.source.name": "dvc repro"}
    if git := git_state():
        tags["mlflow.source.git.commit"] = git.commit
        tags["mlflow.source.git.dirty"] = "true" if git.uncommitted else "false"
        tags["uncommitted_changes"] = listing(git.uncommitted, limit=20) or "none"
    if experiment := os.environ.get("DVC_EXP_NAME"):
        tags["dvc.experiment"] = experiment
    return tags
