"""`forecast`: its features, its folds and its predictions."""

import numpy as np
import pandas as pd
import pytest

from foldwise.core.errors import FoldwiseError
from foldwise.schema.related.description import LAST_SEASON, LEAD, SCALE
from tests.related.tables import START, fitted, ingested, make_sales

FORECAST = {"series": "store", "horizon": 14, "holidays": "US"}
SALES = make_sales(days=340)
PAST, FUTURE = SALES[SALES.date < "2024-11-22"], SALES[SALES.date >= "2024-11-22"]  # with Thanksgiving


@pytest.fixture(scope="module")
def table():
    return ingested(PAST, forecast=FORECAST)


@pytest.fixture(scope="module")
def result():
    return fitted(PAST, forecast=FORECAST)


def forecast(result, rows, history=PAST):
    return result.model.predict(rows.drop(columns="y"), related={"history": history})


def test_the_features_are_those_known_at_each_rows_origin(table):
    frame, values = table.frame.dropna(subset=LEAD), PAST.set_index(["store", "date"]).y
    assert set(frame[LEAD]) == set(range(1, 15))
    origins = frame.date - pd.to_timedelta(frame[LEAD], "D")
    last = values.loc[list(zip(frame.store, origins, strict=True))]
    np.testing.assert_allclose(frame["history: last value"] * frame[SCALE], last)
    frame = frame[frame.date > "2024-02-01"]
    weeks_back = frame.date - pd.to_timedelta(np.ceil(frame[LEAD] / 7) * 7, "D")
    np.testing.assert_allclose(
        frame[LAST_SEASON], values.loc[list(zip(frame.store, weeks_back, strict=True))]
    )


def test_no_value_after_a_rows_origin_changes_its_features(table):
    day = pd.Timestamp("2024-07-01")
    changed = ingested(PAST.assign(y=PAST.y.mask(PAST.date > day, -7.5)), forecast=FORECAST).frame
    is_blind = table.frame.date - pd.to_timedelta(table.frame[LEAD], "D") <= day
    assert (table.frame.date[is_blind] > day).sum() > 10
    ours = table.frame.drop(columns="y")[is_blind]
    pd.testing.assert_frame_equal(changed[ours.columns][is_blind], ours, check_exact=True)


def test_no_fold_learns_from_after_the_origin_of_a_row_that_it_scores(result):
    plan, leads = result._run.plan, result._run.table.frame[LEAD].to_numpy()
    splits = [(plan.train[fold.train], plan.train[fold.valid]) for fold in plan.folds]
    for past, scored in [*splits, (plan.train, plan.test)]:
        assert plan.times[past].max() <= (plan.times[scored] - leads[scored]).min()


def test_every_series_is_forecast_to_its_own_scale_with_its_holiday(result):
    errors = forecast(result, FUTURE) / FUTURE.y - 1
    assert errors.abs().groupby(FUTURE.store).median().max() < 0.08
    is_thanksgiving = FUTURE.date == "2024-11-28"
    assert (forecast(result, FUTURE[is_thanksgiving]) < 0.6 * np.array([10, 200, 5000])).all()
    table = result.model.predict_table(FUTURE, related={"history": PAST})
    assert list(table)[:3] == ["store", "date", "prediction"]


@pytest.mark.filterwarnings("ignore:Column 'store'")
def test_new_short_and_gappy_series_are_forecast(result):
    large = make_sales(sizes=[10**6], days=340, seed=1).assign(store="large")
    history = large[large.date < "2024-11-22"].tail(60).sample(frac=0.8, random_state=0)
    rows = large[large.date >= "2024-11-22"]
    assert (forecast(result, rows, pd.concat([PAST, history])) / rows.y - 1).abs().median() < 0.15
    assert 2e5 < np.median(forecast(result, rows, pd.concat([PAST, history.tail(2)]))) < 4e6
    assert np.isfinite(forecast(result, rows)).all()


def test_test_rows_are_forecast_from_the_end_of_training():
    test = ingested(PAST, test=FUTURE, forecast=FORECAST).frame.tail(len(FUTURE))
    assert test[LEAD].tolist() == list(range(1, 15)) * 3


def test_the_report_has_the_backtest(result, tmp_path):
    result.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert all(words in page for words in ("Error by horizon", "repeating the last season of 7 steps"))
    held = result.predictions.query("fold == 'test'")
    repeated = result._run.table.frame[LAST_SEASON].to_numpy()[held.row]
    backtest = result._evaluated.evaluation.backtest
    assert backtest.against_last_season.rival == pytest.approx(np.sqrt(np.mean((held.y - repeated) ** 2)))
    assert sum(each.rows for each in backtest.by_horizon) == len(held)


@pytest.mark.parametrize(
    ("frequency", "seasons"),
    [("h", (24, 168)), ("B", (7,)), ("W", (52,)), ("ME", (12,)), ("QS", (4,)), ("YS", ()), (None, ())],
)
def test_the_step_and_the_season_follow_from_the_times(frequency, seasons):
    times = pd.date_range(START, periods=70, freq=frequency) if frequency else np.arange(70) / 10
    rows = pd.DataFrame({"date": times, "y": np.arange(70) % 9 - 4})
    table = ingested(rows, forecast={"horizon": 1})
    assert table.schema.forecast.seasons == seasons
    assert table.schema.task == "regression"
    np.testing.assert_allclose((table.frame["history: last value"] * table.frame[SCALE])[1:], rows.y[:-1])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"series": None}, "one row for each step"),
        ({"series": "shop"}, "forecast.series.*'shop'"),
        ({"horizon": None}, "needs forecast.horizon"),
        ({"holidays": "Narnia"}, "ISO code"),
        ({"holidays": "US-XX"}, "no region 'XX'"),
    ],
)
def test_a_mistake_is_named(changes, message):
    with pytest.raises(FoldwiseError, match=message):
        ingested(PAST, forecast=FORECAST | changes)


def test_rows_beyond_the_horizon_are_refused(result):
    with pytest.raises(FoldwiseError, match="15 steps past the end of the history"):
        forecast(result, FUTURE, PAST[PAST.date < PAST.date.max()])
