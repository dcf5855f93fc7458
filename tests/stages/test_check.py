import shutil
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

import foldwise
from foldwise.core import versions
from foldwise.core.errors import FoldwiseError
from foldwise.project import paths
from foldwise.stages import sources
from tests.projects import Project, make_frame

TUNING = {"tune-linear", "tune-booster"}


@pytest.fixture
def project(tmp_path):
    project = Project.bare(tmp_path / "project", make_frame(rows=60))
    shutil.copy(Path(foldwise.__file__).parent / "template/dvc.yaml", project.folder)
    return project


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A copy of foldwise's source, which the stamps describe in place of the real one."""
    unneeded = shutil.ignore_patterns("__pycache__")
    copy = shutil.copytree(Path(foldwise.__file__).parent, tmp_path / "foldwise", ignore=unneeded)
    monkeypatch.setattr(sources, "_SOURCE", tmp_path)
    sources._find.cache_clear()
    yield copy
    sources._find.cache_clear()
    sources._read.cache_clear()


def restamped(project, edit):
    """The stages whose stamps an edit changes."""
    before = project.run("check").contents("data/interim/stamps")
    edit()
    sources._read.cache_clear()
    after = project.run("check").contents("data/interim/stamps")
    return {Path(name).stem for name in after if after[name] != before.get(name)}


@pytest.mark.parametrize(
    ("change", "tuned"),
    [
        ({"families.linear.trials": 3}, {"tune-linear"}),
        ({"families.forest": {}}, {"tune-forest"}),
        ({"features.polynomial.degree": 1}, TUNING),
        ({"search.effort": "thorough"}, TUNING),
        ({"model.calibration": "none"}, set()),
        ({"importance.repeats": 1}, set()),
    ],
)
def test_a_key_retunes_only_what_it_bears_on(project, change, tuned):
    changed = restamped(project, lambda: project.set(change))
    assert {stage for stage in changed if stage.startswith("tune")} == tuned
    assert "report" in changed and "ingest" not in changed


@pytest.mark.parametrize("change", [{"compute.cores": 1}, {"tracking.experiment": "x"}, {"split.folds": 5}])
def test_where_it_runs_and_writing_out_a_default_change_nothing(project, change):
    assert restamped(project, lambda: project.set(change)) == set()


def test_the_users_test_file_is_watched(project):
    test = project.set({"data.test_path": "test.csv"}).folder / "test.csv"
    test.write_text("one")
    assert restamped(project, lambda: test.write_text("two")) == {"ingest"}


@pytest.mark.parametrize(
    ("files", "stale", "spared"),
    [
        ("families/linear.py", {"tune-linear"}, {"tune-booster", "ingest", "split"}),
        ("booster/kernels/splits.py", {"tune-booster", "split"}, {"ingest", "report"}),
        ("io/formats/delimited.py", {"ingest"}, TUNING),
        ("selection/ensemble.py", {"train"}, {"ingest", "split", *TUNING}),
        ("report/templates/*", {"report"}, {"ingest", "split", "train", "evaluate", *TUNING}),
    ],
)
def test_an_upgrade_restamps_the_stages_whose_code_changed(project, package, files, stale, spared):
    file = min(filter(Path.is_file, package.glob(files)))
    changed = restamped(project, lambda: file.write_text(file.read_text() + "\n# upgraded\n"))
    assert stale <= changed and not spared & changed


def test_a_new_learner_version_retunes_only_its_family(project, monkeypatch):
    project.set({"families.lightgbm": {}})
    version = versions._version

    def upgrade():
        monkeypatch.setattr(versions, "_version", lambda name: "99" if name == "lightgbm" else version(name))

    assert restamped(project, upgrade) == {"tune-lightgbm", "train"}


@pytest.mark.parametrize(
    ("change", "until", "message"),
    [
        ({"data.path": "tabel.csv"}, "check", "Did you mean 'table.csv'"),
        ({"data.test_path": "far/away.csv"}, "check", "data.test_path is 'far/away.csv'"),
        ({"families.booster.space.max_leafs": 3}, "check", "Did you mean 'max_leaves'"),
        ({"families.booster.space.features": "plane"}, "check", "Did you mean 'plain'"),
        ({"families.booster.space.subsample": {"unifrm": [0.5, 1]}}, "check", "Did you mean 'uniform'"),
        ({"families.booster.space.learning_rate": {"log": [0, 1]}}, "check", "must start above 0"),
        ({"families.booster.space.learning_rate": {"log": [1, 0.1]}}, "check", "lowest, highest"),
        ({"families.booster.space.learning_rate": -1}, "check", "negative"),
        ({"families.booster.space.learning_rate": "fast"}, "check", "learning_rate cannot be 'fast'"),
        ({"families.booster.space.rounds": 0}, "check", "rounds cannot be 0"),
        ({"families.booster.space.max_leaves": {"uniform": [2, 9]}}, "check", "max_leaves"),
        ({"data.target": "Y "}, "ingest", "Did you mean 'y'"),
        ({"split.group": "color"}, "ingest", "Did you mean 'colour'"),
        ({"search.metric": "rmse"}, "split", "does not fit a binary task"),
        ({"data.positive": "maybe"}, "split", "'no', 'yes'"),
        ({"model.clip": [0, 1]}, "split", "is for regression"),
        ({"evaluate.by": "color"}, "split", "Did you mean 'colour'"),
    ],
)
def test_a_mistake_stops_the_run_before_any_search(project, change, until, message):
    with pytest.raises(FoldwiseError, match=message):
        project.set(change).run(until)


def test_a_copy_of_the_target_stops_the_run_until_it_is_allowed(tmp_path):
    project = Project.bare(tmp_path, make_frame("regression").assign(cents=lambda rows: 100 * rows.y))
    with pytest.raises(FoldwiseError, match=r"'cents'.*data\.ignore.*checks\.fail_on"):
        project.run("split")
    assert project.set({"checks.fail_on": []}).run("split").json("reports/checks.json")[0]["columns"] == [
        "cents"
    ]


def test_a_table_that_the_users_own_stage_will_write_may_be_absent(tmp_path):
    project = Project.make(tmp_path, make_frame(rows=60))
    pipeline = project.folder / "dvc.yaml"
    own = "stages:\n  prepare: {cmd: python prepare.py, outs: [data/prepared]}\n"
    pipeline.write_text(pipeline.read_text().replace("\nstages:\n", f"\n{own}"))
    assert project.set({"data.path": "data/prepared/orders.csv"}).run("check").contents("data/interim/stamps")


def test_an_address_leads_to_import_url(project):
    with pytest.raises(FoldwiseError, match=r"dvc import-url ADDRESS data/raw/rows\.csv") as refusal:
        project.set({"data.path": "s3://name:secret@bucket/rows.csv"}).run("check")
    assert "secret" not in str(refusal.value)


@pytest.mark.slow
def test_a_stage_that_writes_the_test_file_runs_before_it_is_read(tmp_path):
    project = Project.make(tmp_path, make_frame(rows=60))
    copy = "stages:\n  copy: {cmd: cp newest.csv test.csv, deps: [newest.csv], outs: [test.csv]}\n"
    pipeline = project.folder / "dvc.yaml"
    pipeline.write_text(pipeline.read_text().replace("\nstages:\n", f"\n{copy}"))
    project.set({"data.test_path": "test.csv"})
    own_rows = []
    for rows in (30, 40):
        make_frame(rows=rows, seed=1).to_csv(project.folder / "newest.csv", index=False)
        project.command("dvc", "repro", "ingest")
        own_rows.append(pd.read_parquet(project.folder / paths.TABLE).id.str.startswith("R1").sum())
    assert own_rows == [30, 40]


def test_whatever_the_users_code_imports_is_watched(project, tmp_path, monkeypatch):
    files = {
        "shop/__init__.py": "",
        "shop/scores.py": "from .money import RATE\ndef profit(y, labels): ...",
        "shop/money.py": "def rate():\n    import helpers\nRATE = 1",
        "helpers.py": "",
        "unused.py": "",
    }
    for name, text in files.items():
        (tmp_path / "code" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "code" / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path / "code")
    project.set({"search.metric": "shop.scores.profit"})
    for name in files:
        changed = restamped(
            project, partial((tmp_path / "code" / name).write_text, files[name] + "\n# edited")
        )
        assert (changed >= TUNING) == (name != "unused.py")
