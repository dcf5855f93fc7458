"""The `track` stage against the project's own store."""

import hashlib
import json
import re
import shutil
import sqlite3
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pandas as pd
import psutil
import pytest

from foldwise.core import archive
from foldwise.tracking.location import Location
from foldwise.tracking.store import connect
from foldwise.tracking.views import HOLDS_ROWS
from foldwise.tuning.trial import Trial
from tests.commands.running import foldwise
from tests.projects import Project, make_frame
from tests.tracking.stores import MlflowClient, Store

FAILURE = Trial("linear", 9, {"alpha": -1}, "failed", error="ValueError: bad row [ada@example.com]")


@pytest.fixture(scope="module")
def logged(tmp_path_factory):
    changes = {"data.columns": {"size (m²)": {"min": 0}}, "compute.cores": 1}
    frame = make_frame().rename(columns={"b": "size (m²)"})
    project = Project.make(tmp_path_factory.mktemp("logged"), frame, changes).run("tune")
    search = project.search("linear")
    archive.save(
        replace(search, trials=[*search.trials, FAILURE]), project.folder / "models/tuned/linear/search"
    )
    return project.run("track", "train")


@pytest.fixture
def copy(logged, tmp_path):
    return Project(shutil.copytree(logged.folder, tmp_path / "a cöpy #1"))


@pytest.fixture
def unlogged(copy):
    """With an empty store."""
    client = Store.of(copy).client
    client.delete_registered_model("foldwise")
    client.rename_experiment(client.get_experiment_by_name("foldwise").experiment_id, "earlier")
    (copy.folder / ".foldwise/receipt").unlink()
    return copy


def test_the_parent_run_records_the_whole_run(logged):
    store = Store.of(logged)
    (run,) = store.parents()
    scores = logged.json("reports/metrics.json")
    assert run.info.status == "FINISHED" and run.info.run_name.startswith("log_loss 0.")
    assert run.data.metrics == {f"{part}_{name}": at for part in scores for name, at in scores[part].items()}
    assert run.data.params["split.folds"] == "5" and "size (m²)" in run.data.params["data.columns"]
    data = (logged.folder / "data/raw/table.csv").read_bytes()
    assert run.data.tags["data.sha256"] == hashlib.sha256(data).hexdigest()
    assert (
        run.data.tags["mlflow.source.git.commit"] == logged.command("git", "rev-parse", "HEAD").stdout.strip()
    )
    assert run.data.tags["version.pandas"] == pd.__version__
    assert run.inputs.dataset_inputs[0].dataset.name == "table.csv"
    files = {file.path for file in store.client.list_artifacts(run.info.run_id)}
    assert {"index.html", "charts", "model_card.md", "thresholds.csv"} <= files
    assert list((logged.folder / "mlruns").glob("*/models/*/artifacts/model_card.md"))
    assert run.data.tags["uncommitted_changes"] == "'params.yaml'"
    assert store.client.list_artifacts(run.info.run_id, "charts")
    version = store.client.get_model_version_by_alias("foldwise", "current")
    assert version.run_id == run.info.run_id and store.aliases() == {"current": 1}
    assert not list((logged.folder / "mlruns").rglob("*.pkl"))


def test_each_trial_is_a_nested_run(logged):
    store = Store.of(logged)
    trials = {run.info.run_name: run for run in store.trials()}
    board = pd.read_csv(logged.folder / "reports/leaderboard.csv").set_index("trial")
    assert sorted(trials) == sorted(board.index)
    keys = {key for key in store.parents()[0].data.metrics if key.startswith("cv_")}
    for name, row in board[board.status == "complete"].iterrows():
        assert {key: trials[name].data.metrics[key] for key in keys} == pytest.approx(
            {k: row[k[3:]] for k in keys}
        )
    assert trials["linear-9"].info.status == "FAILED"
    assert "ValueError" in trials["linear-9"].data.tags["mlflow.note.content"]
    best = logged.search("booster").best
    history = store.client.get_metric_history(trials[best.name].info.run_id, "curve_log_loss")
    assert len(history) > 1
    assert {point.step: point.value for point in history} == dict(
        zip(best.curve.rounds, best.curve.losses, strict=True)
    )


def test_no_row_reaches_the_store(logged):
    assert "ada@example.com" in (logged.folder / "reports/leaderboard.csv").read_text()
    files = [logged.folder / "mlflow.db", *filter(Path.is_file, (logged.folder / "mlruns").rglob("*"))]
    assert not {"predictions.parquet", "worst_rows.csv"} & {file.name for file in files}
    assert [file.name for file in files if re.search(rb"ada@example|R0-00\d{3}", file.read_bytes())] == []


def test_a_model_that_holds_rows_is_announced_and_a_dict_may_be_a_setting(logged, tmp_path):
    weights = [{0: 1, 1: 5}, {0: 1, 1: 1}]
    own = {
        "estimator": "sklearn.svm.SVC",
        "trials": 2,
        "space": {"class_weight": weights, "probability": True},
    }
    changes = {"families": {"own": own}, "model.keep_rows": True}
    store = Store.of(Project.bare(tmp_path, make_frame(rows=150), changes).run("track"))
    tags, plain = (each.parents()[0].data.tags for each in (store, Store.of(logged)))
    assert tags["holds_training_rows"] == "true" and tags["mlflow.note.content"].startswith(HOLDS_ROWS)
    assert plain["holds_training_rows"] == "false" and HOLDS_ROWS not in plain["mlflow.note.content"]
    assert '{"0": 1, "1": 5}' in [trial.data.params.get("class_weight") for trial in store.trials()]


@pytest.mark.parametrize("what", ["logged model", "version", "registered model", "run"])
def test_what_was_deleted_in_mlflow_is_logged_again(copy, what, capsys):
    store = Store.of(copy.run("track", "track"))
    client, version = store.client, store.client.get_model_version_by_alias("foldwise", "current")
    {
        "logged model": lambda: client.delete_logged_model(version.tags["foldwise.model_id"]),
        "version": lambda: client.delete_model_version("foldwise", version.version),
        "registered model": lambda: client.delete_registered_model("foldwise"),
        "run": lambda: client.delete_run(version.run_id),
    }[what]()
    copy.run("track", "track")
    assert "Warning" not in capsys.readouterr().err
    version = client.get_model_version_by_alias("foldwise", "current")
    model = client.get_logged_model(version.tags["foldwise.model_id"])
    assert json.loads(model.tags["mlflow.modelVersions"]) == [
        {"name": "foldwise", "version": int(version.version)}
    ]
    assert [run.info.lifecycle_stage for run in store.parents()].count("active") == 1
    assert foldwise(copy, "promote") == 0


def test_a_new_store_is_closed_before_it_is_renamed(tmp_path, monkeypatch):
    """Windows cannot rename an open file."""
    rename, held = Path.replace, []

    def watched(partial, final):
        held.append([file.path for file in psutil.Process().open_files() if file.path == str(partial)])
        return rename(partial, final)

    monkeypatch.setattr(Path, "replace", watched)
    with connect(Location(tmp_path, "foldwise", None), create=True):
        assert held == [[]]


def test_a_move_is_followed_in_every_column_that_holds_a_path(logged, copy):
    """relocate.py knows MLflow's private tables, so this fails when a release adds such a column."""
    copy.run("track", "track")
    with closing(sqlite3.connect(copy.folder / "mlflow.db")) as database:
        stale = [line for line in database.iterdump() if str(logged.folder) in line]
    assert stale == []


def test_a_rerun_imports_nothing_heavy(logged):
    script = "import sys, foldwise.stages.track as stage; stage.run(); print(*sys.modules, file=sys.stderr)"
    done = logged.command(sys.executable, "-c", script)
    assert "Test:" in done.stdout
    assert not {"mlflow", "numpy", "pandas"} & set(done.stderr.split())


def test_a_lost_receipt_duplicates_nothing(unlogged, logged):
    unlogged.run("track", "track")
    (unlogged.folder / ".foldwise/receipt").unlink()
    store = Store.of(unlogged.run("track", "track"))
    assert len(store.runs()) == len(Store.of(logged).runs()) and store.versions() == [1]


def interrupt(project, monkeypatch, method, calls):
    """SystemExit, like a kill, gets no clearing up."""
    original, made = getattr(MlflowClient, method), []

    def dying(*arguments, **options):
        made.append(None)
        return sys.exit() if len(made) > calls else original(*arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(MlflowClient, method, dying)
        project.run("track", "track")


def test_logging_goes_on_from_wherever_it_was_killed(unlogged, logged, monkeypatch):
    moments = [
        ("log_batch", 0), ("log_batch", 3), ("set_terminated", 3), ("log_artifacts", 0),
        ("finalize_logged_model", 0), ("create_model_version", 0), ("set_registered_model_alias", 0),
    ]  # fmt: skip
    for method, calls in moments:
        interrupt(unlogged, monkeypatch, method, calls)
    store = Store.of(unlogged.run("track", "track"))

    def content(store):
        def points(run):
            return sum(len(store.client.get_metric_history(run.info.run_id, key)) for key in run.data.metrics)

        return sorted((run.info.run_name, run.info.status, points(run)) for run in store.runs())

    assert content(store) == content(Store.of(logged))
    (parent,) = store.parents()
    assert len(store.client.search_logged_models([parent.info.experiment_id])) == 1
    assert len(store.client.get_run(parent.info.run_id).outputs.model_outputs) == 1
    assert store.versions() == [1] and store.aliases() == {"current": 1}


def test_an_abandoned_run_is_closed_but_not_someone_elses(copy, monkeypatch):
    store = Store.of(copy.run("track", "track"))
    store.client.create_run(store.parents()[0].info.experiment_id, run_name="theirs")
    interrupt(copy.set({"importance.repeats": 2}), monkeypatch, "log_batch", 2)
    copy.set({"importance.repeats": 5}).run("track", "track")
    assert [run.info.run_name for run in store.runs() if run.info.status == "RUNNING"] == ["theirs"]
    assert [run.info.status for run in store.parents()] == ["FINISHED", "RUNNING", "KILLED"]


@pytest.mark.slow
def test_a_deleted_store_is_made_again(logged, copy):
    copy.run("track", "track")
    (copy.folder / "mlflow.db").write_bytes(b"")  # as good as the empty store that `mlflow ui` would make
    assert "version 1" in copy.command("foldwise", "stage", "track").stdout
    shutil.rmtree(copy.folder / "mlruns")
    assert "version 1" in copy.command("foldwise", "stage", "track").stdout
    assert len(list((copy.folder / "mlruns").rglob("manifest.json"))) == 1


def test_a_moved_project_keeps_its_runs_and_models(logged, copy):
    store = Store.of(copy.run("track", "track"))
    (run,) = store.parents()
    home = (copy.folder / "mlruns").as_uri()
    assert run.info.artifact_uri.startswith(home) and store.client.list_artifacts(run.info.run_id)
    assert store.client.get_model_version_download_uri("foldwise", "1").startswith(home)
    copy.command(
        "foldwise", "predict", "data/raw/table.csv", "--out", "out.csv", "--model", "models:/foldwise/1"
    )
    assert len(store.runs()) == len(Store.of(logged).runs())
