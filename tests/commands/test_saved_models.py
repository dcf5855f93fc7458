"""Models that an earlier release saved still open, and give the answers that they gave then.

`python -m tests.commands.test_saved_models` saves this version's. Those of a released version never change.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from foldwise import __version__
from tests.commands.running import foldwise
from tests.projects import Project, make_frame

SAVED = Path(__file__).parent / "saved_models"


def booster_on(view):
    return {"booster": {"trials": 1, "space": {"features": view, "rounds": 20, "max_leaves": 6}}}


# Between them, they hold the feature steps of a default run.
PARAMS = {
    "binary": {
        "families": booster_on("smooth") | {"mlp": {"trials": 1, "space": {"units": 8, "rounds": 5}}},
        "split.folds": 2,
    },
    "multiclass": {
        "families": {"linear": {"trials": 1, "space": {"features": "polynomial"}}},
        "model.refit": True,
    },
    "regression": {"families": booster_on("engineered"), "model.refit": True},
}


@pytest.mark.parametrize("task", PARAMS)
@pytest.mark.parametrize("release", sorted({__version__, *(folder.name for folder in SAVED.glob("*"))}))
def test_a_saved_model_gives_its_saved_answers(release, task, tmp_path):
    project = Project(shutil.copytree(SAVED / release / task, tmp_path / task))
    assert foldwise(project, "predict rows.csv --out now.csv --model model") == 0
    now, then = (pd.read_csv(project.folder / name) for name in ("now.csv", "answers.csv"))
    pd.testing.assert_frame_equal(now, then, rtol=1e-5, atol=1e-7)


def make_rows(task, rows, seed):
    days = np.datetime64("2024-01-01") + np.random.default_rng(seed).integers(0, 300, rows)
    return make_frame(task, rows, seed).assign(day=days.astype(str), flag=lambda frame: frame.a > 1)


def save_models():
    for task, changes in PARAMS.items():
        folder = SAVED / __version__ / task
        shutil.rmtree(folder, ignore_errors=True)
        with tempfile.TemporaryDirectory() as scratch:
            project = Project.bare(Path(scratch), make_rows(task, 200, 0), changes).train()
            shutil.copytree(project.folder / "models/final", folder / "model")
        make_rows(task, 20, 1).to_csv(folder / "rows.csv", index=False)
        foldwise(Project(folder), "predict rows.csv --out answers.csv --model model")


if __name__ == "__main__":
    save_models()
