"""The evaluate stage's files, checked against scikit-learn and the saved model."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as oracle

from foldwise.core.errors import FoldwiseError
from tests.projects import SMALL, SMALL_BOOSTER, Project, make_frame

LINEAR = {"families": {"linear": {"trials": 1}}}


def checks(project):
    return {each["check"]: each for each in project.json("reports/evaluation.json")["diagnostics"]}


@pytest.fixture(scope="module")
def frame():
    frame, rng = make_frame(rows=900), np.random.default_rng(1)
    old = (500 - 40 * frame.a + rng.normal(0, 60, len(frame))).round().mask(rng.random(len(frame)) < 0.1)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 90, len(frame)), "D")
    return frame.assign(w=rng.integers(1, 6, len(frame)), old=old, day=day)


@pytest.fixture(scope="module")
def project(frame, tmp_path_factory):
    stump = {"trials": 1, "space": {"n_estimators": 20, "max_depth": 1, "kind": "random_forest"}}
    changes = {
        "data.weight": "w",
        "evaluate": {"by": ["day", "colour"], "baseline": "old"},
        "model.costs": {"false_positive": 1, "false_negative": 4},
        "families": SMALL["families"] | {"forest": stump},
    }
    return Project.bare(tmp_path_factory.mktemp("binary"), frame, changes).run()


@pytest.fixture(scope="module")
def held(project, frame):
    predictions = pd.read_parquet(project.folder / "reports/predictions.parquet")
    return predictions.merge(frame, on=["id", "y"], validate="1:1")


def oracle_scores(rows):
    truth, decided, p, w = rows.y == "yes", rows.prediction == "yes", rows.probability_yes, rows.w
    return {
        "log_loss": oracle.log_loss(truth, p, sample_weight=w),
        "roc_auc": oracle.roc_auc_score(truth, p, sample_weight=w),
        "average_precision": oracle.average_precision_score(truth, p, sample_weight=w),
        "brier": oracle.brier_score_loss(truth, p, sample_weight=w),
        "accuracy": oracle.accuracy_score(truth, decided, sample_weight=w),
        "balanced_accuracy": oracle.balanced_accuracy_score(truth, decided, sample_weight=w),
        "f1": oracle.f1_score(truth, decided, sample_weight=w),
    }


def test_metrics_are_those_of_the_weighted_predictions(project, held, frame):
    scores = project.json("reports/metrics.json")
    assert held.id.tolist() == frame.id.tolist()
    assert set(held.fold) == {"0", "1", "2", "3", "4", "test"}
    assert scores["test"] == pytest.approx(oracle_scores(held[held.fold == "test"]))
    assert scores["cv"] == pytest.approx(oracle_scores(held[held.fold != "test"]))


def test_test_predictions_are_the_saved_models(project, held, frame):
    test = held[held.fold == "test"]
    expected = project.model.predict_table(frame.iloc[test.row])
    assert test.probability_yes.tolist() == pytest.approx(expected.probability_yes.tolist())
    assert test.prediction.tolist() == expected.prediction.tolist()


def test_baseline_confusion_costs_and_curves(project, held):
    found = project.json("reports/evaluation.json")
    train, test = held[held.fold != "test"], held[held.fold == "test"]
    truth, rate = test.y == "yes", np.average(train.y == "yes", weights=train.w)
    expected = oracle.log_loss(truth, np.full(len(test), rate), sample_weight=test.w)
    assert found["baseline"]["scores"]["log_loss"] == pytest.approx(expected)
    assert found["baseline"]["gain"]["low"] > 0 and "baseline" not in checks(project)

    details = found["classification"]
    matrix = oracle.confusion_matrix(test.y, test.prediction, sample_weight=test.w / test.w.mean())
    assert np.array(details["confusion"]) == pytest.approx(matrix, abs=1e-3)
    assert details["cost"]["model"] == pytest.approx((matrix[0, 1] + 4 * matrix[1, 0]) / len(test))
    area = np.trapezoid(details["curves"][0]["roc"], dx=0.01)
    assert area == pytest.approx(found["estimates"]["roc_auc"]["value"], abs=0.01)


def test_a_score_column_is_turned_round_and_compared_where_it_is_filled(project, held):
    column = project.json("reports/evaluation.json")["column"]
    rows = held[(held.fold == "test") & held.old.notna()]
    compared = column["scores"]["roc_auc"]
    assert column["rows"] == len(rows) and "log_loss" not in column["scores"]
    assert compared["rival"] == pytest.approx(
        oracle.roc_auc_score(rows.y == "yes", -rows.old, sample_weight=rows.w)
    )
    assert compared["gain"]["value"] == pytest.approx(oracle_scores(rows)["roc_auc"] - compared["rival"])
    assert compared["gain"]["low"] > 0


def test_scores_by_month_and_by_value(project, held):
    months, colours = project.json("reports/evaluation.json")["by"]
    assert [each["value"] for each in months["values"]] == ["2024-01", "2024-02", "2024-03"]
    test = held[held.fold == "test"]
    for table, rows in ((months, test[test.day.dt.month == 2]), (colours, test[test.colour == "green"])):
        assert table["values"][1]["test"] == pytest.approx(oracle_scores(rows) | {"rows": len(rows)})


def test_leaderboard_ranks_trials_and_tells_families_apart(project):
    board = pd.read_csv(project.folder / "reports/leaderboard.csv")
    ranked = board[board.status == "complete"]
    assert len(board) == 5 and ranked["rank"].tolist() == list(range(1, len(ranked) + 1))
    assert ranked.log_loss.is_monotonic_increasing and board.ensemble_weight.sum() == pytest.approx(1)
    assert board[board.family == "booster"].learning_rate.eq(0.15).all()
    *_, last = families = project.json("reports/evaluation.json")["families"]
    assert last["family"] == "forest" and not last["is_tied"] and families[0]["is_tied"]
    assert last["behind"]["value"] == pytest.approx(last["score"] - families[0]["score"])
    assert last["out_of_bag"] == pytest.approx(last["score"], abs=0.05)


def test_unfinished_trials_are_unranked_and_a_removed_family_leaves(tmp_path):
    forest = {"trials": 4, "space": {"n_estimators": 5, "min_samples_split": [2, 1]}}
    changes = {"families": {"linear": {"trials": 1}, "forest": forest}, "split.test_size": 0}
    project = Project.bare(tmp_path, make_frame(), changes).run("evaluate")
    board = pd.read_csv(tmp_path / "reports/leaderboard.csv")
    failed = board[board.status == "failed"]
    assert len(failed) and failed["rank"].isna().all() and failed.log_loss.isna().all()
    assert failed.error.str.contains("min_samples_split").all()
    assert "InvalidParameterError" in checks(project)["failed_trials"]["message"]
    assert "Got 1 instead" not in (tmp_path / "reports/evaluation.json").read_text()  # it might quote a row
    assert project.json("reports/metrics.json")["test"] == {}
    project.set(LINEAR).run("evaluate", "train")
    assert set(pd.read_csv(tmp_path / "reports/leaderboard.csv").family) == {"linear"}


def test_regression_bias_coverage_and_the_weakest_segment(tmp_path):
    frame = make_frame("regression", 1500)
    frame["y"] += np.random.default_rng(2).normal(0, 20, len(frame)) * (frame.colour == "blue")
    found = Project.bare(tmp_path, frame, LINEAR).run("evaluate").json("reports/evaluation.json")
    test = pd.read_parquet(tmp_path / "reports/predictions.parquet").query("fold == 'test'")
    covered, errors = test.y.between(test.lower, test.upper), found["regression"]
    assert errors["total_bias"] == pytest.approx((test.prediction - test.y).sum() / test.y.abs().sum())
    assert errors["coverage"] == pytest.approx(covered.mean())
    quarters = covered.groupby(pd.qcut(test.prediction, 4)).mean()
    assert errors["coverage_by_quarter"] == pytest.approx(quarters.tolist())
    assert [(row["column"], row["value"]) for row in found["weakest"]["rows"]] == [("colour", "blue")]


def test_out_of_fold_bounds_are_not_flattered_by_many_columns(tmp_path):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 60)).round(2)).add_prefix("c")
    changes = {"families": {"booster": SMALL_BOOSTER | {"trials": 1}}, "split.test_size": 0}
    project = Project.bare(tmp_path, make_frame("regression").join(noise), changes).run("evaluate")
    assert project.json("reports/evaluation.json")["regression"]["coverage"] == pytest.approx(0.9, abs=0.03)


def test_noise_is_no_better_than_the_baseline_and_a_memorising_model_shows_its_gap(tmp_path):
    frame = make_frame().assign(y=make_frame(seed=1).y)
    space = {"rounds": 60, "learning_rate": 0.3, "min_samples_leaf": 2, "early_stopping": False}
    project = Project.bare(tmp_path, frame, {"families": {"booster": {"trials": 1, "space": space}}})
    assert {"baseline", "training_gap"} <= checks(project.run("evaluate")).keys()


def test_search_and_model_remarks(tmp_path):
    space = {"rounds": 8, "learning_rate": {"log": [0.001, 0.01]}, "features": "plain"}
    fixed = dict.fromkeys(("subsample", "colsample", "max_features", "l2_regularization"), 1.0)
    fixed |= {
        "max_leaves": 4,
        "min_samples_leaf": 9,
        "extra_trees": False,
        "shared_trees": False,
        "max_bins": 64,
    }
    changes = {
        "families": {
            "booster": {"space": space | fixed},
            "forest": {"space": {"n_estimators": 5}, "trials": 1},
        },
        "search.strategy": "grid",
        "data.columns": {"a": {"monotone": "increasing"}},
        "model.refit": "all",
    }
    found = checks(Project.bare(tmp_path, make_frame(), changes).run("evaluate"))
    assert "learning_rate is 0.01" in found["range_edge"]["message"]
    assert "forest is left out" in found["left_out"]["message"]
    assert {"round_limit", "refit", "monotone"} <= found.keys()


def test_a_search_that_ran_out_of_time_is_not_reproducible(tmp_path):
    changes = {"families": {"booster": SMALL_BOOSTER | {"trials": 60}}, "search.max_seconds": 1e-6}
    assert (
        "not reproducible"
        in checks(Project.bare(tmp_path, make_frame(), changes).run("evaluate"))["timed_out"]["message"]
    )


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_better_column_is_a_warning(task, tmp_path):
    frame = make_frame(task)
    changes = LINEAR | {"evaluate.baseline": "old"}
    project = Project.bare(tmp_path, frame.assign(old=frame.y), changes).run("evaluate")
    assert "worse than the column 'old'" in checks(project)["baseline_column"]["message"]


def test_a_column_that_is_no_score_is_refused(tmp_path):
    with pytest.raises(FoldwiseError, match=r"evaluate\.baseline names 'colour', which must hold scores"):
        Project.bare(tmp_path, make_frame(), LINEAR | {"evaluate.baseline": "colour"}).run("split")


def test_with_time_the_interval_allows_for_good_and_bad_weeks(tmp_path):
    frame = make_frame("regression", 3000).assign(day=np.arange(3000) // 10)
    frame.loc[2400:, "y"] += np.repeat([0, 20, 0, 20], 150)
    changes = {"families": {"linear": {"trials": 1}}, "data.ignore": ["day"]}
    widths = []
    for split in ({"time": "day"}, {"shuffle": False}):
        project = Project.bare(tmp_path / str(len(widths)), frame, changes | {"split": split})
        estimate = project.run("evaluate").json("reports/evaluation.json")["estimates"]["mae"]
        widths.append(estimate["high"] - estimate["low"])
    assert widths[0] > 3 * widths[1]


def test_the_table_of_thresholds_holds_the_models_own(project, held):
    table = pd.read_csv(project.folder / "reports/thresholds.csv")
    assert list(table) == ["threshold", "called", "caught", "precision", "recall", "lift", "cost"]
    own = table.iloc[(table.threshold - project.model.postprocessor.threshold).abs().argmin()]
    test = held[held.fold == "test"]
    recall = oracle.recall_score(test.y, test.prediction, pos_label="yes", sample_weight=test.w)
    assert own.recall == pytest.approx(recall, abs=1e-5)


@pytest.mark.parametrize("threshold", [0.8, {"top": 0.1}])
def test_the_leaderboard_scores_labels_as_the_model_would_give_them(threshold, tmp_path):
    families = {"linear": {"trials": 1, "space": {"alpha": 300}}}  # timid until it is calibrated
    changes = {
        "families": families,
        "search.metric": "f1",
        "model": {"threshold": threshold, "calibration": "sigmoid"},
    }
    found = (
        Project.bare(tmp_path, make_frame(rows=1000), changes).run("evaluate").json("reports/evaluation.json")
    )
    listed = [pd.read_csv(tmp_path / "reports/leaderboard.csv").f1[0], found["families"][0]["score"]]
    assert listed == pytest.approx([found["cv"]["f1"]] * 2, abs=0.03)
