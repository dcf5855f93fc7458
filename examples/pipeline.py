"""Runs foldwise's stages on a frame, in a temporary folder. In a project, `dvc repro` does this."""

from contextlib import chdir, redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from ruamel.yaml import YAML

from foldwise import cli


def leaderboard(frame: pd.DataFrame, families: dict[str, Any], **sections: Any) -> pd.DataFrame:
    """reports/leaderboard.csv for a grid search on the column `y`. `sections` are those of params.yaml."""
    params = {
        "data": {"path": "table.csv", "target": "y"},
        "split": {"test_size": 0},
        "search": {"strategy": "grid"},
        "families": families,
    }
    stages = ["check", "ingest", "split", *(f"tune {family}" for family in families), "train", "evaluate"]
    with TemporaryDirectory() as folder, chdir(folder), redirect_stdout(StringIO()):
        frame.to_csv("table.csv", index=False)
        YAML(typ="safe").dump(params | sections, Path("params.yaml"))
        for stage in stages:
            if cli.run(["stage", *stage.split()]):
                raise SystemExit(f"The stage {stage} failed.")
        return pd.read_csv("reports/leaderboard.csv")
