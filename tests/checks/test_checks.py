"""Each check finds what was planted, and nothing in clean data."""

import numpy as np
import pandas as pd
import pytest

from foldwise.checks.running import run_checks
from foldwise.core.params import Params
from foldwise.splitting.planning import make_plan

N = 400


def clean(task="binary", seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": rng.normal(size=N), "b": rng.normal(size=N), "k": rng.choice(list("pqr"), N)})
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, N), "D")
    signal = frame.a + frame.b + rng.normal(size=N)
    labels = {"binary": np.where(signal > 0, "good", "bad"), "multiclass": pd.qcut(signal, 4, list("wxyz"))}
    return frame.assign(y=labels.get(task, np.exp(signal / 2)))


@pytest.fixture
def check(read):
    def check(frame, split=None, fail_on=("target_copy",), champion=None, **keys):
        checks = {"fail_on": list(fail_on)}
        params = Params(data={"path": "", "target": "y"}, split=split, checks=checks, families={"linear": {}})
        table = read(
            frame, "t.parquet", group=params.split.group_column, time=params.split.time_column, **keys
        )
        found = run_checks(table, make_plan(table, params.split), params, champion)
        return {finding.check: finding for finding in found}

    return check


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_clean_data_is_quiet(check, task):
    assert [check(clean(task, seed)) for seed in range(3)] == [{}] * 3


@pytest.mark.parametrize(
    ("task", "copy"),
    [
        ("binary", lambda y: y),
        ("binary", lambda y: (y == "bad") * 5),
        ("binary", lambda y: (y == "bad").where(y.index % 5 > 0)),
        ("multiclass", lambda y: y.cat.codes),
        ("regression", lambda y: y),
        ("regression", lambda y: 3 - 1000 * y),
        ("regression", lambda y: np.log(y).round(3)),
        ("regression", lambda y: y**2),
    ],
)
def test_a_copy_of_the_target_stops_the_run(check, task, copy):
    frame = clean(task).assign(copy=lambda f: copy(f.y))
    (finding,) = check(frame).values()
    assert (finding.check, finding.severity, finding.columns) == ("target_copy", "error", ("copy",))
    assert "data.ignore" in finding.advice and "checks.fail_on" in finding.advice
    assert check(frame, fail_on=[])["target_copy"].severity == "warning"
    assert check(frame, ignore=["copy"]) == {}


@pytest.mark.parametrize(
    ("task", "leak"),
    [
        ("binary", lambda f: (f.y == "bad") + f.a / 10),
        ("binary", lambda f: f.a.where(f.y == "bad")),
        ("multiclass", lambda f: f.y.astype(str) + f.k),
        ("regression", lambda f: f.y * (1 + f.a / 50)),
    ],
)
def test_a_column_that_predicts_alone_is_a_warning(check, task, leak):
    (finding,) = check(clean(task).assign(leak=leak)).values()
    assert (finding.check, finding.severity, finding.columns) == ("leaky_column", "warning", ("leak",))


def test_test_rows_do_not_reach_the_checks_of_the_target(check, save):
    train = clean().assign(z=lambda f: f.a * f.b)[:60]
    test = pd.concat([clean(seed=seed) for seed in range(1, 9)]).assign(y="bad", z=99.0)
    assert check(train, test_path=str(save(test, "test.parquet"))) == {}


def test_duplicates_are_counted_with_those_that_straddle(check, save):
    frame = clean()
    message = check(pd.concat([frame, frame[:30]]))["duplicate_rows"].message
    assert "30 of 430" in message and message.endswith(": 0.")
    finding = check(frame[:300], test_path=str(save(frame[293:], "test.parquet")))["duplicate_rows"]
    assert finding.severity == "warning" and finding.message.endswith(": 7.")
    assert check(frame[["k", "y"]]) == {}


@pytest.mark.parametrize(("name", "values"), [("patient_id", int), ("customer", str), ("who", "P{}".format)])
def test_an_entity_that_repeats_asks_for_a_group(check, name, values):
    frame = clean().assign(**{name: [values(at % 80) for at in range(N)]})
    assert check(frame)["repeated_entity"].columns == (name,)
    assert check(frame, {"group": name}) == {}


def test_rows_in_time_order_ask_for_a_time_split(check):
    for frame in (clean().sort_values("day"), clean().sort_values(["k", "day"], ascending=False)):
        assert check(frame)["time_order"].columns == ("day",)
        assert check(frame, {"time": "day"}) == {}


def test_constant_empty_and_infinite_columns(check):
    found = check(clean().assign(same=1, nothing=None, ratio=lambda f: f.a.mask(f.index < 2, np.inf)))
    columns = {name: finding.columns for name, finding in found.items()}
    assert columns == {
        "constant_column": ("same",),
        "empty_column": ("nothing",),
        "infinite_values": ("ratio",),
    }


@pytest.mark.parametrize("counts", [(30, 27, 3), (30, 29, 1)])
def test_a_rare_class_is_named(check, counts):
    assert (
        "'rare' has"
        in check(clean()[:60].assign(y=np.repeat(["a", "b", "rare"], counts)))["rare_class"].message
    )


def test_imbalance_missing_targets_and_doubts(check):
    assert list(check(clean().assign(y=np.arange(N) % 40 == 0))) == ["imbalance"]
    frame = clean("regression")
    frame.loc[:4, "y"] = [np.nan, np.nan, np.nan, np.inf, -np.inf]
    assert "in 5 of 400 rows" in check(frame)["missing_target"].message
    codes = clean().assign(y=np.arange(N) % 4)
    assert (list(check(codes)), check(codes, task="multiclass")) == (["task_guess"], {})
    assert list(check(clean().assign(y=["good", "bad", "?", "good"] * 100))) == ["blank_class"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.assign(extra=f.a * f.b), "'extra' is new"),
        (lambda f: f.drop(columns="b"), "'b' is among the champion's features, but not"),
        (lambda f: f.assign(k=f.a * f.b), "'k' has the type number, but had category"),
        (lambda f: f.assign(y=f.y.replace("bad", "poor")), "'good', 'poor'"),
    ],
)
def test_changes_since_the_champion_are_told(check, read, change, message):
    champion = read(clean()).schema
    assert check(clean(seed=1), champion=champion) == {}
    assert message in check(change(clean()), champion=champion)["schema_change"].message
