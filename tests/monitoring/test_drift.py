import numpy as np
import pandas as pd
import pytest

from benchmarks.studies import clinics, clustered_drift, columns_of, drift_alarms, mixed_table
from foldwise.core import archive
from foldwise.inference.profile import RARE_LEVEL, Profile
from foldwise.monitoring.drift import DriftMeter
from foldwise.monitoring.profiling import profile_columns

OLD, NEW = (mixed_table(np.random.default_rng(seed), 2000) for seed in range(2))
SCORE = np.random.default_rng(2).random((2000, 1))


def drift_of(new, old=OLD, score=SCORE, old_score=SCORE, time=None):
    meter = DriftMeter(profile_columns(old, columns_of(old), old_score, time))
    meter.add(new, score[: len(new)])
    return meter.result()


def alarmed(drift):
    return [name for name, shift in drift.features.items() if shift.alarm]


@pytest.mark.parametrize(
    ("training", "rows", "extra", "runs"),
    [(12, 5000, 0, 30), (1000, 20, 0, 60), (300, 200_000, 0, 1), (300, 20, 1493, 1)],
)
def test_fresh_rows_raise_no_alarm(training, rows, extra, runs):
    assert drift_alarms(training, rows, extra, shift=0, runs=runs) == 0


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("normal", NEW.normal + 0.7),
        ("mostly_zero", NEW.mostly_zero + 1),
        ("gappy", np.nan),
        ("flag", ~NEW.flag),
        ("region", "north"),
        ("day", NEW.day.where(NEW.normal > 0)),
    ],
)
def test_a_changed_column_raises_its_own_alarm(name, values):
    drift = drift_of(NEW.assign(**{name: values}))
    assert drift.alarm and alarmed(drift) == [name]


def test_a_column_of_mostly_ones_is_watched():
    old = pd.DataFrame({"x": (np.arange(2000) % 50 > 0).astype(float)})
    assert drift_of(1 - old, old).alarm


def test_psi_follows_its_definition():
    edges = [-np.inf, *OLD.normal.quantile(np.arange(1, 10) / 10), np.inf]
    new = np.histogram(NEW.normal + 0.5, edges)[0] / 2000
    psi = drift_of(NEW.assign(normal=NEW.normal + 0.5)).features["normal"].psi
    assert psi == pytest.approx(((new - 0.1) * np.log(new / 0.1)).sum(), rel=0.02)


def test_time_moving_on_is_reported_without_an_alarm():
    drift = drift_of(OLD.assign(day=OLD.day + pd.Timedelta(days=400), normal=OLD.normal + 99), time="normal")
    assert drift.features["day"].psi > 1 and drift.features["day"].outside_range == 2000
    assert not drift.alarm and drift.outside_range == drift_of(OLD.assign(normal=0)).outside_range < 5


@pytest.mark.parametrize("width", [1, 2, 5])
def test_the_score_is_watched(width):
    old = np.random.default_rng(0).random((2000, width))
    assert not drift_of(NEW, score=old[::-1], old_score=old).alarm
    drift = drift_of(NEW, score=old + np.eye(width)[-1] / 2, old_score=old)
    assert drift.alarm and drift.score.alarm


def test_rows_outside_the_training_range_are_counted():
    old = pd.DataFrame({"x": np.arange(10.0), "c": ["a", "b"] * 5})
    drift = drift_of(pd.DataFrame({"x": [-1, 9, 10, np.nan], "c": ["z", "z", "a", None]}), old)
    assert [drift.features["x"].outside_range, drift.features["c"].outside_range, drift.outside_range] == [
        2,
        2,
        3,
    ]


def test_batches_and_saving_change_nothing(tmp_path):
    archive.save(profile_columns(OLD, columns_of(OLD), SCORE), tmp_path)
    meter = DriftMeter(archive.load(tmp_path, Profile))
    assert not meter.result().alarm
    for rows in (slice(0, 0), slice(0, 7), slice(7, None)):
        meter.add(NEW.iloc[rows], SCORE[rows])
    assert meter.result() == drift_of(NEW)


def test_a_sample_is_typed_and_typical():
    old = OLD.assign(empty=np.nan, day=OLD.day.where(OLD.normal < 1), flag=OLD.flag.where(OLD.normal > -1))
    profile = profile_columns(old, columns_of(old), SCORE)
    sample = profile.sample(200, seed=0)
    assert sample.equals(profile.sample(200, seed=0))
    assert sample.dtypes.equals(old.dtypes)
    assert sample.isna().mean().tolist() == pytest.approx(old.isna().mean().tolist(), abs=0.01)
    assert sample.normal.mean() == pytest.approx(old.normal.mean(), abs=0.03)
    assert (sample.region == "1").mean() == pytest.approx((old.region == "1").mean(), abs=0.01)


def test_rare_values_are_not_kept():
    old = pd.DataFrame({"name": [f"person {index}" for index in range(100)]})
    assert set(profile_columns(old, columns_of(old), SCORE).sample(10, 0).name) == {RARE_LEVEL}


@pytest.mark.parametrize("seed", range(10))
def test_new_groups_raise_an_alarm_only_when_they_differ(seed):
    rng = np.random.default_rng(seed)
    old, new = clinics(rng), clinics(rng)
    keys = {"groups": old.clinic.to_numpy(), "group": "clinic"}
    for batch in (new, new.drop(columns="clinic"), clinics(rng, 3, 2000)):
        assert not clustered_drift(old, batch, **keys).alarm
    assert alarmed(clustered_drift(old, new.assign(beds=new.beds + 3), **keys)) == ["beds"]
    assert alarmed(clustered_drift(old, new.assign(age=new.age + 0.7), **keys)) == ["age"]


@pytest.mark.parametrize("seed", range(10))
def test_an_ordinary_week_raises_no_alarm_but_a_broken_column_does(seed):
    rng = np.random.default_rng(seed)
    day = np.arange(372).repeat(30)
    rows = pd.DataFrame({"day": day * 1.0, "beds": np.sin(day / 20) + rng.normal(size=372)[day]})
    rows["age"] = rng.normal(size=len(rows))
    old, week = rows[day < 365], rows[day >= 365]
    assert not clustered_drift(old, week, time="day").alarm
    assert not clustered_drift(old, pd.concat([week[:30]] * 2), time="day").alarm
    for name, values in [("age", week.age + 1), ("beds", week.beds + 100), ("beds", np.nan)]:
        assert alarmed(clustered_drift(old, week.assign(**{name: values}), time="day")) == [name]


@pytest.mark.parametrize("rows", [1, 4, 5, 9, 31, 2000])
def test_no_number_in_a_profile_is_one_rows(rows):
    old = pd.DataFrame({"x": np.random.default_rng(rows).lognormal(size=rows)})
    profile = profile_columns(old, columns_of(old), old.to_numpy())
    for kept in (profile.features[0].values, profile.score):
        numbers = [*kept.edges, *kept.quantiles, kept.low, kept.high, kept.high + kept.above]
        assert not np.isclose(old.to_numpy(), numbers, rtol=1e-12, atol=0).any()


def test_a_huge_value_leaves_no_trace_and_a_common_one_is_exact():
    old = pd.DataFrame({"x": np.append(np.zeros(5), np.random.default_rng(0).random(200) + 1)})
    kept, other = (
        profile_columns(frame, columns_of(old), SCORE).features[0].values
        for frame in (old, old.replace(old.x.max(), 1e9))
    )
    assert archive.digest(kept) == archive.digest(other)
    assert (kept.low, kept.below) == (0, 0)


def test_a_level_needs_five_rows():
    old = pd.DataFrame({"c": ["a"] * 5 + ["b"] * 4, "flag": pd.array([True] * 8 + [False], "boolean")})
    profile = profile_columns(old, columns_of(old), SCORE)
    assert [feature.values.levels for feature in profile.features] == [("a",), (True,)]
    assert profile.sample(50, 0).dtypes.equals(old.dtypes)


@pytest.mark.parametrize("shape", ["normal", "uniform", "lognormal"])
def test_the_training_range_is_about_that_of_the_rows(shape):
    draw = getattr(np.random.default_rng(0), shape)
    old, new = (pd.DataFrame({"x": draw(size=2000)}) for _ in range(2))
    assert drift_of(new, old).outside_range <= 8
    assert drift_of(new.assign(x=old.x.max() + np.ptp(old.x) / 3), old).outside_range == 2000
    assert drift_of(new.assign(x=-1e-6), old).outside_range == 2000 * (shape != "normal")
