"""Tracking under a real DVC: cache restores and temporary experiments."""

import pytest

from foldwise import load
from tests.commands.running import foldwise
from tests.projects import Project, make_frame
from tests.tracking.stores import Store


@pytest.mark.slow
def test_cache_restores_and_temporary_experiments(tmp_path):
    project = Project.make(tmp_path, make_frame(rows=200), {"families": {"linear": {"trials": 2}}})
    store = Store.of(project.run("track"))

    change = "model.calibration=isotonic"
    project.command("dvc", "exp", "run", "--temp", "--name", "bold-idea", "-S", change)
    _, experiment = store.parents()
    assert experiment.info.run_name.startswith("bold-idea")
    assert store.client.list_artifacts(experiment.info.run_id)
    assert store.versions() == [1, 2] and store.aliases() == {"current": 1}

    restored = project.set({"model.calibration": "isotonic"}).command("dvc", "repro")
    assert "is cached" in restored.stdout
    assert len(store.runs()) == 6 and store.aliases() == {"current": 2}
    assert "MLflow at" not in project.command("dvc", "repro").stdout


@pytest.mark.slow
def test_a_temporary_experiment_reuses_an_ignored_model_and_logs_to_a_database(tmp_path):
    changes = {"families": {"linear": {"trials": 2}}, "tracking.uri": "sqlite:///shared.db"}
    project = Project.make(tmp_path, make_frame(rows=200), changes).train()
    (tmp_path / "models/final").rename(tmp_path / "models/january")
    project.command("dvc", "exp", "run", "--temp", "-S", "+search.reuse=models/january")
    store = Store(f"sqlite:///{tmp_path}/shared.db")
    assert store.versions() == [1] and len(store.trials()) == len(load(tmp_path / "models/january").members)
    assert foldwise(project, "predict data/raw/table.csv --out out.csv --model models:/foldwise/1") == 0
    (run,) = store.parents()
    assert run.info.artifact_uri.startswith((tmp_path / "mlruns").as_uri())
    trials = [trial.info.end_time - trial.info.start_time for trial in store.trials()]
    assert 0 < min(trials) < run.info.end_time - run.info.start_time
