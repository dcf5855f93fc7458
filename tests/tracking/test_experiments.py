"""Tracking under a real DVC: cache restores and temporary experiments."""

from tests.projects import Project, make_frame
from tests.tracking.stores import Store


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
