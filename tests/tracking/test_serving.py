"""MLflow's pyfunc takes raw rows, and answers as `foldwise predict` does."""

import json
import sys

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
    # pandas would read the code, release and region wrongly from a CSV.
    return frame.assign(
        day=days.astype(str),
        code=np.where(frame.y == "yes", rng.choice(["007", "012"], rows), "012"),
        release=np.where(frame.y == "yes", rng.choice(["2.1", "2.10"], rows), "2.10"),
        region=np.where(frame.a > 0, "NA", "EU"),
        rate=[f"{share:.1%}" for share in frame.b / 40],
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
    for given in (rows, rows.astype({"colour": "category"}), rows.to_dict("list")):
        pd.testing.assert_frame_equal(model.predict(given), expected)
    signature = model.metadata.signature
    assert signature.inputs.input_names() == [*rows.columns[1:], "id"]
    assert [(each.name, each.type.name) for each in signature.outputs] == [
        ("prediction", "string"), ("probability_no", "double"), ("probability_yes", "double")
    ]  # fmt: skip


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
        unknown = rows.assign(region=["NA", None] * 10).to_csv(index=False)
        (project.folder / "blanks.csv").write_text(unknown)
        assert foldwise(project, "predict blanks.csv --out blanks.parquet") == 0
        answer = ask(data=unknown, headers={"Content-Type": "text/csv"}).json()["predictions"]
        pd.testing.assert_frame_equal(
            pd.DataFrame(answer), pd.read_parquet(project.folder / "blanks.parquet")
        )
        refused = ask(data=rows.assign(a="much").to_csv(index=False), headers={"Content-Type": "text/csv"})
        assert refused.status_code == 400 and "'a'" in refused.text
        refused = ask(json={"dataframe_records": [{"a": 1}]})
        assert refused.status_code == 400 and "lacks the columns" in refused.text


def test_it_loads_where_foldwise_is_not_installed(case):
    project, rows, expected = case
    rows.to_parquet(project.folder / "new.parquet")
    script = f"""
import sys
sys.modules["foldwise"] = None
import mlflow, pandas
mlflow.pyfunc.load_model({URI!r}).predict(pandas.read_parquet("new.parquet")).to_parquet("alone.parquet")
"""
    project.command(sys.executable, "-c", script)
    pd.testing.assert_frame_equal(pd.read_parquet(project.folder / "alone.parquet"), expected)
    (requirements,) = (project.folder / "mlruns").rglob("requirements.txt")
    assert "foldwise" not in requirements.read_text()


def test_a_model_with_a_related_table_takes_it_as_values(tmp_path, monkeypatch):
    import mlflow
    from mlflow.pyfunc.scoring_server import invocations

    frame = make_frame(rows=200).assign(shop=lambda rows: "S" + rows.b.astype(str)).drop(columns="b")
    shops = pd.DataFrame({"shop": [f"S{size}" for size in range(20)], "size": range(20)})
    shops.to_csv(tmp_path / "shops.csv", index=False)
    related = {"shops": {"path": "shops.csv", "key": "shop"}}
    project = Project.bare(tmp_path, frame, {"families": {"linear": {"trials": 1}}, "data.related": related})
    monkeypatch.setenv("MLFLOW_TRACKING_URI", Store.of(project.run("track")).uri)
    monkeypatch.setattr("mlflow.pyfunc.scoring_server.parse_csv_input", None)  # which loading replaces
    model, rows = mlflow.pyfunc.load_model(URI), frame.head(5)
    expected = project.model.predict_table(rows, related={"shops": shops})
    pd.testing.assert_frame_equal(model.predict({"rows": rows, "related": {"shops": shops}}), expected)

    request = {
        "rows": json.loads(rows.to_json(orient="records")),
        "related": {"shops": shops.to_dict("records")},
    }
    answer = invocations(json.dumps({"inputs": request}), "application/json", model, None)
    pd.testing.assert_frame_equal(pd.DataFrame(json.loads(answer.response)["predictions"]), expected)
    for wrong in (rows, {"rows": rows, "related": {"shops": str(tmp_path / "shops.csv")}}):
        with pytest.raises(mlflow.MlflowException, match="needs related tables"):
            model.predict(wrong)
