"""A real `dvc repro`. The tests share one project, and each starts from a finished run."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import foldwise
from tests.projects import SMALL_BOOSTER, Project, make_frame

ALWAYS = {"check", "track"}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project.make(tmp_path_factory.mktemp("it's a project"), make_frame(rows=300))
    project.command("dvc", "repro")
    project.command("git", "add", "--all")
    project.command("git", "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-m", "First run")
    return project


def repro(project, *targets, env=None):
    """The stages that ran or came from DVC's cache, beyond those that always run."""
    printed = project.command("dvc", "repro", *targets, env=env).stdout
    found = re.findall(r"Running stage '(.+)'|Stage '(.+)' is cached", printed)
    return {ran or restored for ran, restored in found} - ALWAYS


def test_git_holds_no_rows_and_no_model(project):
    tracked = project.command("git", "ls-files").stdout.split()
    assert {"dvc.lock", "reports/metrics.json"} <= set(tracked)
    assert [name for name in tracked if name.endswith((".csv", ".parquet", ".bin", ".db", ".html"))] == []


def test_a_second_run_does_nothing(project):
    assert repro(project) == set()
    assert project.command("git", "status", "--porcelain").stdout == ""


def test_compute_reruns_nothing(project):
    assert repro(project.set({"compute.cores": 1})) == set()


def test_plots_show(project):
    plots = json.loads(project.command("dvc", "plots", "show", "--json").stdout)
    assert plots["data"] and not plots.get("errors")


@pytest.mark.slow
def test_an_experiment_reruns_one_family_and_its_metrics_can_be_compared(project):
    printed = project.command(
        "dvc", "exp", "run", "-S", "families.linear.trials=1", "-S", "+families.linear.space.alpha=300"
    ).stdout
    ran = set(re.findall(r"Running stage '(.+)'", printed)) - ALWAYS
    assert ran == {"tune@linear", "train", "evaluate", "persist", "explain", "report"}
    changes = json.loads(project.command("dvc", "metrics", "diff", "--json").stdout)["reports/metrics.json"]
    assert changes["cv.log_loss"]["diff"] > 0


def test_editing_the_model_retunes_nothing(project):
    ran = repro(project.set({"model.threshold": 0.3}), "persist")
    assert "train" in ran and not [stage for stage in ran if stage.startswith("tune")]
    assert project.model.postprocessor.threshold == 0.3


def test_a_removed_family_leaves_the_leaderboard_and_the_model(project):
    assert "tune@booster" not in repro(project.set({"families": {"booster": SMALL_BOOSTER}}), "persist")
    assert set(pd.read_csv(project.folder / "reports/leaderboard.csv").family) == {"booster"}
    assert {member.family for member in project.model.members} == {"booster"}


def test_an_upgrade_reruns_only_the_stages_whose_code_changed(project, tmp_path):
    repro(project, "persist")
    package = shutil.copytree(Path(foldwise.__file__).parent, tmp_path / "foldwise")
    with (package / "io/formats/delimited.py").open("a") as source:
        source.write("# upgraded\n")
    assert repro(project, "persist", env={"PYTHONPATH": str(tmp_path)}) == {"ingest"}


def test_a_mistake_ends_in_a_few_lines_and_keeps_the_model(project):
    before, params = project.contents(), (project.folder / "params.yaml").read_text()
    done = project.set({"split.fold": 3}).command("dvc", "repro", check=False)
    (project.folder / "params.yaml").write_text(params)
    assert done.returncode and "Did you mean 'folds'?" in done.stderr and len(done.stderr.splitlines()) < 5
    assert project.contents() == before
