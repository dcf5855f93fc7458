import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from foldwise.commands.gate import compare
from foldwise.core import archive
from foldwise.core.errors import FoldwiseError
from foldwise.schema.columns import Schema
from tests.commands.running import foldwise
from tests.projects import Project, make_frame
from tests.tracking.stores import Store

LINEAR = {"families": {"linear": {"trials": 2}}}


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Version 1 is the champion. Version 2 has more rows, but lacks the column that matters most."""
    project = Project.bare(tmp_path_factory.mktemp("history"), make_frame(), LINEAR).run("track")
    assert foldwise(project, "promote") == 0
    champion = project.model
    pd.concat([make_frame(), make_frame(seed=1)]).to_csv(project.folder / "table.csv", index=False)
    make_frame(seed=2).to_csv(project.folder / "fresh.csv", index=False)
    return project.set({"data.ignore": ["a"]}).run("track"), champion


@pytest.fixture
def project(history, tmp_path):
    return Project(shutil.copytree(history[0].folder, tmp_path / "copy"))


def champion_columns(project):
    return [column.name for column in archive.load(project.folder / ".foldwise/champion", Schema).features]


def test_a_worse_model_is_refused_on_rows_that_neither_saw(project, history, capsys):
    assert "schema_change" in [finding["check"] for finding in project.json("reports/checks.json")]
    assert foldwise(project, "promote") == 1
    printed = capsys.readouterr()
    assert "clearly worse" in printed.out and "version 1 stays" in printed.err
    assert Store.of(project).aliases() == {"champion": 1, "current": 2} and "a" in champion_columns(project)

    held_out = pd.read_parquet(project.folder / "reports/predictions.parquet").query("fold == 'test'").id
    first = Project.bare(project.folder / "first", make_frame(), LINEAR).run("evaluate")
    learnt = pd.read_parquet(first.folder / "reports/predictions.parquet").query("fold != 'test'").id
    rows = pd.read_csv(project.folder / "table.csv").set_index("id").loc[sorted(set(held_out) - set(learnt))]
    assert f"On {len(rows)} rows, leaving out {len(held_out) - len(rows)} " in printed.out
    stated = re.search(r"current ([\d.]+), champion ([\d.]+)", printed.out).groups()
    expected = [log_loss(rows.y, model.predict_proba(rows)) for model in (project.model, history[1])]
    assert list(map(float, stated)) == pytest.approx(expected, rel=1e-3)


def test_a_version_is_promoted_and_rolled_back_in_one_command(project, capsys):
    assert foldwise(project, "promote --version 2") == 0
    assert "foldwise promote --version 1" in capsys.readouterr().out and "a" not in champion_columns(project)
    assert foldwise(project, "promote") == 0 and "already" in capsys.readouterr().out
    assert foldwise(project, "promote --version 1") == 0 and "a" in champion_columns(project)
    assert foldwise(project, "promote --version 7") == 1
    assert Store.of(project).aliases()["champion"] == 1


def test_rows_that_cannot_judge_leave_the_champion(project, history, capsys):
    learnt = pd.read_parquet(project.folder / "reports/predictions.parquet").query("fold != 'test'").id
    table = pd.read_csv(project.folder / "table.csv")
    table[table.id.isin(learnt)].to_csv(project.folder / "old.csv", index=False)
    make_frame(seed=2).drop(columns="y").to_csv(project.folder / "open.csv", index=False)
    for file, words in [
        ("old.csv", "has no rows"),
        ("open.csv", "lacks the target"),
        ("fresh.csv", "clearly worse"),
    ]:
        assert foldwise(project, f"promote --on {file}") == 1
        assert words in capsys.readouterr().err
    assert Store.of(project).aliases()["champion"] == 1


def test_too_few_rows_are_a_refusal_that_says_how_many_are_needed(project, capsys):
    project.set({"data.ignore": []}).run("track")
    make_frame(rows=25, seed=3).to_csv(project.folder / "few.csv", index=False)
    assert foldwise(project, "promote --on few.csv") == 1
    assert int(re.search(r"needs about (\d+) rows", capsys.readouterr().err)[1]) >= 50
    assert Store.of(project).aliases()["champion"] == 1
    assert foldwise(project, "promote --on fresh.csv") == 0


def test_an_unlogged_model_is_not_promoted(project, capsys):
    project.set({"data.ignore": []}).train()
    assert foldwise(project, "promote") == 1 and "dvc repro" in capsys.readouterr().err


def test_verdicts(history):
    project, champion = history
    assert "clearly better" in str(compare(champion, project.model, project.folder / "fresh.csv"))
    assert "not clearly different" in str(compare(champion, champion, project.folder / "fresh.csv"))


def test_a_new_class_can_be_compared_but_a_new_task_cannot(history, tmp_path):
    def four_classes(seed):
        frame = make_frame("multiclass", seed=seed)
        return frame.assign(y=np.where(frame.a > 1.2, "extreme", frame.y))

    old = Project.bare(tmp_path / "old", make_frame("multiclass"), LINEAR).train().model
    new = Project.bare(tmp_path / "new", four_classes(0), LINEAR).train().model
    four_classes(1).to_csv(tmp_path / "fresh.csv", index=False)
    assert compare(old, new, tmp_path / "fresh.csv").is_worse
    assert compare(new, old, tmp_path / "fresh.csv").rows == 400
    with pytest.raises(FoldwiseError, match="--version"):
        compare(new, history[1], tmp_path / "fresh.csv")


def test_natural_repeats_do_not_hide_new_rows(tmp_path, monkeypatch):
    columns = ["b", "colour", "y"]
    model = Project.bare(tmp_path, make_frame(rows=800)[columns], LINEAR).train().model
    make_frame(seed=1)[columns].to_csv(tmp_path / "fresh.csv", index=False)
    assert compare(model, model, tmp_path / "fresh.csv").rows == 400
    monkeypatch.chdir(tmp_path)
    assert compare(model, model, None).rows == 160


@pytest.mark.parametrize("file", [None, "fresh.csv"])
def test_a_few_lucky_weeks_are_not_a_clear_gain(tmp_path, file, monkeypatch):
    def days(start, seed):
        frame = make_frame("regression", 1500, seed)
        return frame.assign(day=start + np.arange(1500) // 10)

    changes = LINEAR | {"split.time": "day", "split.test_from": 150, "data.ignore": ["day"]}
    later = days(150, 1)
    later["y"] += np.repeat([10, -10, 10, 10, -10], 300)
    high, low = (
        Project.bare(tmp_path / str(shift), pd.concat([days(0, 0).eval(f"y = y + {shift}"), later]), changes)
        for shift in (2, -2)
    )
    later.sample(frac=1, random_state=0).to_csv(high.folder / "fresh.csv", index=False)
    models = high.train().model, low.train().model
    monkeypatch.chdir(high.folder)
    gain = compare(*models, file and Path(file)).gain
    assert gain.low < 0 < gain.high
    later.drop(columns="day").to_csv("undated.csv", index=False)
    assert "clearly better" in str(compare(*models, Path("undated.csv")))
