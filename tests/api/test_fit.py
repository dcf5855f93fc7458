import logging
import random
import subprocess
import sys
import threading
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from threadpoolctl import threadpool_info

import foldwise
from foldwise.core import archive
from tests.projects import SMALL, Project, environment, make_frame

QUICK = {"families": SMALL["families"], "search": {"effort": "quick"}, "verbose": False}


def rich_frame(task="binary"):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.random.default_rng(1).integers(0, 300, 300), "D")
    return make_frame(task, 300).assign(day=days, flag=lambda frame: frame.b > 12)


@pytest.fixture(scope="module")
def result():
    return foldwise.fit(rich_frame(), target="y", **QUICK)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_the_model_and_tables_are_those_of_the_stages(tmp_path, task):
    frame = rich_frame(task)
    project = Project.bare(tmp_path, frame, {"model.refit": "all"}).run("explain")
    result = foldwise.fit(frame, "y", model={"refit": "all"}, **QUICK)
    result.save(tmp_path / "saved")
    assert sorted(project.contents("saved").values()) == sorted(project.contents().values())
    assert result.metrics == project.json("reports/metrics.json")
    saved = pd.read_parquet(tmp_path / "reports/predictions.parquet")
    assert result.predictions.prediction.tolist() == saved.prediction.tolist()
    importance = pd.read_csv(tmp_path / "reports/importance.csv").importance
    np.testing.assert_allclose(result.importance.importance, importance)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas, "path"])
def test_every_kind_of_table_gives_the_same_model(result, tmp_path, convert):
    rich_frame().to_parquet(tmp_path / "table.parquet")
    table = tmp_path / "table.parquet" if convert == "path" else convert(rich_frame())
    assert archive.digest(foldwise.fit(table, "y", **QUICK).model) == archive.digest(result.model)


def test_it_leaves_the_caller_as_it_was(tmp_path, monkeypatch, capsys, result):
    def state():
        root, threads = (
            logging.getLogger(),
            {each["filepath"]: each["num_threads"] for each in threadpool_info()},
        )
        generators = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]  # noqa: NPY002
        return generators, list(warnings.filters), root.level, list(root.handlers), threads

    monkeypatch.chdir(tmp_path)
    frame, before, threads = rich_frame("regression"), state(), set(threading.enumerate())
    lasso = {"linear": {"trials": 2, "space": {"l1_ratio": 1.0}}}
    foldwise.fit(frame, "y", families=lasso)._repr_html_()
    assert state() == before and set(threading.enumerate()) <= threads
    pd.testing.assert_frame_equal(frame, rich_frame("regression"))
    assert not list(tmp_path.iterdir())
    shown = capsys.readouterr()
    assert "RMSE" in shown.out and "linear" in shown.err and "%" in shown.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": "why"}, "has no column 'why'"),
        ({"serch": {}}, "Did you mean 'search'"),
        ({"search": {"effort": "fast"}}, "search.effort cannot be 'fast'"),
        ({"families": {"booster": {"space": {"depth": 3}}}}, "not a hyperparameter"),
        ({"data": {"columns": {"a": {"min": 0}}}}, "below the minimum"),
        ({"data": {"path": "other.csv"}}, "other than `path`"),
        ({"table": [[1, 2]]}, "not a list"),
        ({"table": make_frame().assign(copy=lambda frame: frame.y)}, "a copy"),
    ],
)
def test_bad_input_raises_the_pipelines_message(arguments, message):
    with pytest.raises(foldwise.FoldwiseError, match=message):
        foldwise.fit(**{"table": make_frame(), "target": "y", "verbose": False} | arguments)


def test_the_result_has_its_tables_and_shows_itself(result, tmp_path):
    assert result.importance.column[0] == "a" and len(result.predictions) == 300
    assert len(result.leaderboard) == 4 and {"check", "message", "advice"} <= set(result.checks)
    assert "ROC AUC" in repr(result) and result._repr_html_().startswith("<iframe")
    result.report(tmp_path / "report.html")
    assert "<svg" in (tmp_path / "report.html").read_text()


def test_own_test_rows_are_the_ones_scored():
    result = foldwise.fit(make_frame(rows=200), "y", test=make_frame(rows=70, seed=1), **QUICK)
    assert (result.predictions.fold == "test").sum() == 70


@pytest.mark.slow
def test_a_project_reproduces_the_result_with_the_users_code(tmp_path):
    """In a process of its own, with as many BLAS threads as a notebook has."""
    (tmp_path / "mine.py").write_text(
        "def cost(y, labels): return ((y != labels) * (1 + (y == 'yes'))).sum()"
    )
    rich_frame().to_pickle(tmp_path / "frame.pickle")
    script = """
import foldwise, mine, pandas
from sklearn.decomposition import PCA
frame = pandas.read_pickle("frame.pickle")
pca = {"transformer": PCA(1), "columns": ["a", "b"]}
features = {"derived": {"ratio": "a / (b + 1)"}, "custom": {"pca": pca}}
families = {"linear": {"trials": 2}}
result = foldwise.fit(frame, "y", search={"metric": mine.cost}, features=features, families=families)
frame.loc[:, "a"] = 0.0
result.save("saved")
result.to_project("project")
"""
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "2")
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment(threads), check=True)
    Project(tmp_path / "project").command("dvc", "repro", "persist")
    assert archive.saved_digest(tmp_path / "project/models/final") == archive.saved_digest(tmp_path / "saved")


def test_code_that_only_this_program_has_cannot_go_into_a_project(tmp_path):
    keywords = QUICK | {"search": {"metric": lambda y_true, y_pred: (y_true == y_pred).mean()}}
    with pytest.raises(foldwise.FoldwiseError, match="top level of a module"):
        foldwise.fit(make_frame(rows=100), "y", **keywords).to_project(tmp_path)
