"""A store that foldwise 0.1.0 wrote goes on working."""

from pathlib import Path

import mlflow
import pandas as pd
import pytest

from foldwise.core import archive
from tests.commands.running import foldwise
from tests.projects import Project, make_frame
from tests.tracking.stores import Store

SAVED = Path(__file__).parents[1] / "commands/saved_models/0.1.0/regression"


def log_as_0_1_0(project):
    """The calls that 0.1.0 made, for one run and its model. It logged no signature and no code."""
    client, folder = Store.of(project).client, project.folder / "logged"
    place = (project.folder / "mlruns/foldwise").as_uri()
    experiment = client.create_experiment("foldwise", place, {"foldwise.in_project": "true"})
    run = client.create_run(
        experiment, 0, {"foldwise.results": "0" * 32, "foldwise.writer": "old"}
    ).info.run_id
    tags = {"foldwise.model": archive.saved_digest(SAVED / "model")}
    model = client.create_logged_model(experiment, "model", run, tags)
    mlflow.pyfunc.save_model(
        folder, "foldwise.tracking.pyfunc", str(SAVED / "model"), pip_requirements=["foldwise==0.1.0"]
    )
    client.log_model_artifacts(model.model_id, folder)
    client.finalize_logged_model(model.model_id, "READY")
    client.create_registered_model("foldwise")
    tags["foldwise.model_id"] = model.model_id
    client.create_model_version("foldwise", model.artifact_location, run, tags, model_id=model.model_id)
    client.set_registered_model_alias("foldwise", "champion", "1")
    client.set_terminated(run)
    (project.folder / ".foldwise").mkdir(exist_ok=True)
    (project.folder / ".foldwise/receipt").write_text(f"{'0' * 32} {run}")


@pytest.mark.filterwarnings("ignore:Column")
def test_its_models_load_and_new_runs_join_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project = Project.bare(tmp_path, make_frame(rows=150), {"families": {"linear": {"trials": 1}}})
    log_as_0_1_0(project)
    store = Store.of(project.run("track"))
    assert len(store.parents()) == 2 and store.aliases() == {"champion": 1, "current": 2}

    expected = pd.read_csv(SAVED / "answers.csv").prediction.to_numpy()
    assert foldwise(project, f"predict {SAVED}/rows.csv --out out.csv --model models:/foldwise@champion") == 0
    assert pd.read_csv("out.csv").prediction.to_numpy() == pytest.approx(expected)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store.uri)
    served = mlflow.pyfunc.load_model("models:/foldwise@champion")
    rows = pd.read_csv(SAVED / "rows.csv", dtype=str)
    assert served.predict(rows).prediction.to_numpy() == pytest.approx(expected)
