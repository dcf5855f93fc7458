"""MLflow's pyfunc takes raw rows, and answers as `foldwise predict` does."""

import json

import numpy as np
import pandas as pd
import pytest
import requests

from tests.commands.running import foldwise
from tests.projects import Project, make_frame
from tests.tracking.stores import Store, free_port, serving

URI = "models:/foldwise@current"


def raw_rows(rows, seed):
    frame, rng = make_frame(rows=rows, seed=seed), np.random.default_rng(seed)
    days = np.datetime64("2024-01-01") + rng.integers(0, 300, rows)
    return frame.assign(
        day=days.astype(str), code=np.where(frame.y == "yes", rng.choice(["007", "012"], rows), "012")
    )


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    project = Project.bare(tmp_path_factory.mktemp("shipped"), raw_rows(400, 0)).run("track")
    rows = raw_rows(20, 1).drop(columns="y").astype({"b": "Int64"})
    rows.loc[0, ["b", "colour", "day"]] = None
    rows.loc[1, "colour"] = "mauve"
    rows.to_csv(project.folder / "new.csv", index=False)
    assert foldwise(project, "predict new.csv --out out.parquet") == 0
    return project, rows, pd.read_parquet(project.folder / "out.parquet")


@pytest.mark.filterwarnings("ignore:Column")
def test_in_process(case, monkeypatch):
    import mlflow

    project, rows, expected = case
    monkeypatch.setenv("MLFLOW_TRACKING_URI", Store.of(project).uri)
    model = mlflow.pyfunc.load_model(URI)
    for given in (rows, rows.astype({"colour": "category"}), pd.read_csv(project.folder / "new.csv")):
        pd.testing.assert_frame_equal(model.predict(given), expected)


def test_served(case):
    project, rows, expected = case
    records = json.loads(rows.to_json(orient="records"))
    command = ["mlflow", "models", "serve", "-m", URI, "--env-manager", "local", "--host", "127.0.0.1"]
    with serving(command, project.folder, free_port()) as address:

        def ask(**request):
            return requests.post(f"{address}/invocations", timeout=60, **request)

        def check(answer, count=None):
            assert answer.ok, answer.text
            pd.testing.assert_frame_equal(pd.DataFrame(answer.json()["predictions"]), expected[:count])

        check(ask(json={"dataframe_records": records}))
        check(ask(json={"dataframe_records": records[:1]}), 1)
        check(ask(json={"dataframe_split": json.loads(rows.to_json(orient="split"))}))
        check(ask(json={"instances": records}))
        check(ask(json={"inputs": records[0]}), 1)
        check(ask(data=rows.to_csv(index=False), headers={"Content-Type": "text/csv"}))
        refused = ask(json={"dataframe_records": [{"a": 1}]})
        assert refused.status_code == 400 and "lacks the columns" in refused.text
