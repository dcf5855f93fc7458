import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, mean_absolute_error, roc_auc_score

from foldwise.core import archive
from foldwise.io import sources
from foldwise.monitoring import monitor as monitoring
from tests.commands.running import foldwise
from tests.projects import Project, make_frame

LABELS = {"low": "=low()", "middle": "middle", "high": "high"}


@pytest.fixture(scope="module")
def binary(tmp_path_factory):
    return Project.bare(tmp_path_factory.mktemp("binary"), make_frame(rows=1000)).train()


@pytest.fixture(scope="module")
def multiclass(tmp_path_factory):
    return Project.bare(
        tmp_path_factory.mktemp("multiclass"), make_frame("multiclass").replace(LABELS)
    ).train()


@pytest.fixture(scope="module")
def regression(tmp_path_factory):
    frame = make_frame("regression").assign(w=lambda rows: 1 + rows.b % 3)
    return Project.bare(tmp_path_factory.mktemp("regression"), frame, {"data.weight": "w"}).train()


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(sources, "_BATCH_CELLS", 600)


def predict(project, frame, options="", out="out.parquet", status=0):
    """The predictions and the report."""
    frame.to_parquet(project.folder / "new.parquet")
    assert foldwise(project, f"predict new.parquet --out {out} --report report.json {options}") == status
    read = pd.read_csv if out.endswith(".csv") else pd.read_parquet
    return read(project.folder / out), project.json("report.json")


@pytest.mark.parametrize("out", ["out.csv", "out.parquet"])
def test_batches_keep_rows_order_and_identifiers(binary, small_batches, out):
    frame = make_frame(rows=450, seed=1).sample(frac=1, random_state=0).reset_index(drop=True)
    frame.loc[:120, "id"] = None
    written, report = predict(binary, frame[frame.columns[::-1]].assign(extra=1), out=out)
    assert list(written) == ["id", "prediction", "probability_no", "probability_yes"]
    pd.testing.assert_frame_equal(written, binary.model.predict_table(frame))
    assert report["metrics"]["log_loss"] == pytest.approx(log_loss(frame.y, written.probability_yes))
    assert report["metrics"]["roc_auc"] == pytest.approx(roc_auc_score(frame.y, written.probability_yes))
    assert report["model"]["digest"] == archive.saved_digest(binary.folder / "models/final")


def test_notices_are_summed_over_batches(binary, small_batches, capsys):
    frame = make_frame(rows=400, seed=1)
    frame.loc[[0, 150, 399], "colour"] = "mauve"
    frame.loc[[1, 250], "b"] = 500
    frame.loc[[2, 3], "y"] = [None, "maybe"]
    written, report = predict(binary, frame)
    printed = capsys.readouterr().out
    assert "'colour': 3 rows have a category" in printed and "'y': 1 row has a class" in printed
    assert "Outside the training range" in printed and report["drift"]["features"]["b"]["outside_range"] == 2
    assert (len(written), report["scored_rows"]) == (400, 398)


def test_regression_has_bounds_and_weighted_scores(regression):
    frame = make_frame("regression", seed=1).assign(w=lambda rows: 1 + rows.b % 3)
    written, report = predict(regression, frame)
    assert (written.lower < written.prediction).all() and (written.prediction < written.upper).all()
    expected = mean_absolute_error(frame.y, written.prediction, sample_weight=frame.w)
    assert report["metrics"]["mae"] == pytest.approx(expected)
    assert predict(regression, frame.drop(columns=["y", "w"]))[1]["metrics"] is None
    assert predict(regression, frame.assign(y=None))[1]["metrics"] is None


def test_drift_fails_only_when_asked_and_still_writes(binary, capsys):
    for seed in range(1, 6):
        assert not predict(binary, make_frame(seed=seed), "--fail-on-drift")[1]["drift"]["alarm"]
    moved = make_frame(seed=1).assign(a=lambda rows: rows.a + 2)
    predict(binary, moved)
    written, report = predict(binary, moved[:300], "--fail-on-drift", status=3)
    assert [name for name, shift in report["drift"]["features"].items() if shift["alarm"]] == ["a"]
    assert report["drift"]["score"]["alarm"] and len(written) == 300
    assert "'a' (PSI" in capsys.readouterr().out


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_reasons_add_up_to_the_prediction(task, request):
    written, _ = predict(
        request.getfixturevalue(task), make_frame(rows=12, seed=1).drop(columns="y"), "--explain"
    )
    total = written.base_value + written[
        [f"contribution_{name}" for name in ("a", "b", "colour", "noise")]
    ].sum(axis=1)
    if task == "regression":
        expected = written.prediction
    else:
        expected = [written.at[row, f"probability_{label}"] for row, label in written.explained_class.items()]
    np.testing.assert_allclose(total, expected, atol=1e-5)


def test_text_does_not_become_a_formula(multiclass):
    frame = make_frame(rows=50, seed=1).drop(columns="y").assign(id="@SUM(A1)")
    written, _ = predict(multiclass, frame, out="out.csv")
    assert set(written.id) == {"'@SUM(A1)"} and "'=low()" in set(written.prediction)


@pytest.mark.parametrize("out", ["kept.csv", "kept.parquet"])
def test_a_late_failure_leaves_the_old_output(binary, small_batches, out, capsys):
    frame = make_frame(seed=1).astype({"a": "str"})
    frame.loc[390, "a"] = "oops"
    frame.to_parquet(binary.folder / "bad.parquet")
    (binary.folder / out).write_text("old")
    assert foldwise(binary, f"predict bad.parquet --out {out}") == 1
    assert "'oops'" in capsys.readouterr().err
    assert (binary.folder / out).read_text() == "old" and not list(binary.folder.glob(".*partial*"))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("table.csv --out models/../table.csv", "overwrite"),
        ("data --out data/out.csv", "join the input"),
        ("table.csv --out out.xlsx", ".csv or .parquet"),
        ("table.csv --out out.csv --report out.csv", "must end in .json"),
        ("absent.csv --out out.csv", "no file or folder"),
        ("table.csv --out out.csv --model nowhere", "nowhere"),
        ("table.csv --out out.csv --model models:/foldwise", "NAME@ALIAS"),
        ("table.csv --out out.csv --model models:/foldwise@current", "no mlflow.db"),
    ],
)
def test_mistakes_are_named(binary, line, words, capsys):
    assert foldwise(binary, f"predict {line}") == 1
    assert words in capsys.readouterr().err


def test_memory_does_not_grow_with_the_rows(binary, monkeypatch):
    monkeypatch.setattr(sources, "_BATCH_CELLS", 30_000)
    monkeypatch.setattr(monitoring, "_MOST_SCORED_CELLS", 10_000)

    def peak(rows):
        make_frame(rows=rows, seed=1).to_parquet(binary.folder / "long.parquet")
        tracemalloc.start()
        foldwise(binary, "predict long.parquet --out out.parquet --report report.json")
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(10)
    assert peak(15_000) * 1.3 > peak(120_000)
    report, written = binary.json("report.json"), pd.read_parquet(binary.folder / "out.parquet")
    assert report["rows"] == 120_000 and 2000 < report["scored_rows"] <= 5000
    whole = roc_auc_score(make_frame(rows=120_000, seed=1).y, written.probability_yes)
    assert report["metrics"]["roc_auc"] == pytest.approx(whole, abs=0.015)


def test_it_imports_no_learner_and_no_tool(binary):
    script = "import sys; from foldwise.cli import run; assert not run(sys.argv[1:]); print(*sys.modules)"
    done = binary.command(sys.executable, "-c", script, "predict", "table.csv", "--out", "out.csv")
    assert not {"dvc", "mlflow", "sklearn", "lightgbm", "xgboost"} & set(done.stdout.split())


def test_an_own_estimator_needs_trust(tmp_path, capsys):
    families = {
        "near": {
            "estimator": "sklearn.neighbors.KNeighborsClassifier",
            "trials": 1,
            "space": {"algorithm": "kd_tree"},
        }
    }
    project = Project.bare(tmp_path, make_frame(), {"families": families}).train()
    assert foldwise(project, "predict table.csv --out out.csv") == 1
    options = capsys.readouterr().err.partition("add ")[2]
    assert "--trust sklearn.neighbors" in options
    assert foldwise(project, f"predict table.csv --out out.csv {options}") == 0


def test_kept_columns_come_through_as_the_file_has_them(binary, small_batches):
    frame = make_frame(rows=500, seed=1).astype({"b": "str"})
    frame = frame.assign(b="0" + frame.b, note=["=1+1", "007", "NA", None, "x"] * 100, prediction="old")
    frame.to_csv(binary.folder / "new.csv", index=False)
    assert foldwise(binary, "predict new.csv --out kept.parquet --keep note b --keep id prediction") == 0
    table = pd.read_parquet(binary.folder / "kept.parquet")
    assert list(table)[:5] == ["note", "b", "prediction_", "id", "prediction"]
    assert table[["note", "b"]].fillna("").values.tolist() == frame[["note", "b"]].fillna("").values.tolist()
    assert foldwise(binary, "predict new.csv --out kept.csv --keep note") == 0
    assert (binary.folder / "kept.csv").read_text().splitlines()[1].startswith("'=1+1,")
    assert foldwise(binary, "predict new.csv --out kept.csv --keep nota") == 1


def test_reasons_put_the_largest_contributions_in_words(binary):
    frame = make_frame(rows=20, seed=1)
    table, _ = predict(binary, frame, "--reasons 5 --explain")
    shares = table.filter(like="contribution_").rename(columns=lambda name: name.partition("_")[2])
    for row, name in shares.abs().idxmax(axis=1).items():
        effect = "raises" if shares[name][row] > 0 else "lowers"
        words, _, amount = table.reason_1[row].rpartition(" by ")
        assert words == f"{name} is {frame[name][row]}, which {effect} the probability of yes"
        assert float(amount) == pytest.approx(abs(shares[name][row]), rel=0.01)
    assert table.reason_5.isna().all()
