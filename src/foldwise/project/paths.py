"""Where a project keeps things. Paths are relative to the project, where DVC runs every stage."""

import os
from pathlib import Path

PARAMS = Path("params.yaml")

STAMPS = Path("data/interim/stamps")
TABLE = Path("data/interim/table.parquet")
SCHEMA = Path("data/interim/schema")
PLAN = Path("data/processed/plan")
TRAINING_SET = Path("data/processed/training_set")
VALIDATION = Path("data/processed/validation")

TUNED = Path("models/tuned")
CANDIDATE = Path("models/candidate")
FINAL = Path("models/final")

CHECKS = Path("reports/checks.json")
LEADERBOARD = Path("reports/leaderboard.csv")
METRICS = Path("reports/metrics.json")
PREDICTIONS = Path("reports/predictions.parquet")
EVALUATION = Path("reports/evaluation.json")
THRESHOLDS = Path("reports/thresholds.csv")
WORST_ROWS = Path("reports/worst_rows.csv")
PLOTS = Path("reports/plots")
IMPORTANCE = Path("reports/importance.csv")
EXPLANATION = Path("reports/explanation.json")
CHARTS = Path("reports/charts")
MODEL_CARD = Path("reports/model_card.md")
REPORT = Path("reports/index.html")


def stamp(stage: str) -> Path:
    return STAMPS / f"{stage}.json"


def project_root() -> Path:
    """The real project, also while `dvc exp run --temp` works in a copy of it."""
    here = Path.cwd().resolve()
    root = Path(os.environ.get("DVC_ROOT", here)).resolve()
    # A DVC_ROOT inherited from some other project's stage is not ours.
    return root if here.is_relative_to(root / ".dvc") else here


def state() -> Path:
    """What outlives a run but is no stage's output."""
    return project_root() / ".foldwise"


def trial_store() -> Path:
    return state() / "trials"


def champion() -> Path:
    """The folder where `foldwise promote` records the champion's Schema, for the data checks."""
    return state() / "champion"
