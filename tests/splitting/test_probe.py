"""The automatic split: it fires on what was planted, and its plan keeps that from flattering."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.probe import PLANTED, QUIET, TASKS, causes, customers, dated, near_copies, oversampled, read
from foldwise.core.archive import digest
from foldwise.splitting.probe.choosing import choose_plan
from tests.splitting.test_splitting import assert_apart, sides


def choose(frame, data=None, **split):
    table, params = read(frame, data=data or {}, split=split)
    return choose_plan(table, params.split)


def rng():
    return np.random.default_rng(0)


def drifting(rows=1500, task="regression"):
    return dated(rng(), rows, task, "effect")


def assert_in_order(plan, times):
    assert all(times[learning].max() < times[scoring].min() for learning, scoring in sides(plan))


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("name", QUIET)
def test_ordinary_tables_stay_ordinary(name, task):
    assert causes(QUIET[name], 1200, task, 0) == []


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("name", PLANTED)
def test_what_was_planted_is_found(name, task):
    simulation, cause = PLANTED[name]
    assert causes(simulation, 2400, task, 0) == [cause]


def test_copies_and_near_copies_stay_on_one_side():
    frame = oversampled(rng(), 1000, "binary")
    assert_apart(choose(frame)[0], frame.x0.astype(str) + frame.x1.astype(str))
    frame = near_copies(rng(), 900, "regression")
    plan, _ = choose(frame.assign(y=frame.y + rng().normal(0, 0.01, 900)))
    assert np.mean(pd.Series(plan.groups).groupby(frame.y).nunique() == 1) > 0.9


def test_copies_with_a_cell_changed_stay_on_one_side():
    random, frame = rng(), pd.concat([QUIET["independent rows"](rng(), 500, "binary")] * 3)
    for name in frame.columns[:-1]:
        frame[name] = np.where(random.random(1500) < 0.12, 9 + random.random(1500), frame[name])
    plan, _ = choose(frame)
    assert np.isin(frame.index[plan.test], frame.index[plan.train]).mean() < 0.02


def test_a_category_that_decides_the_target_is_no_set_of_near_copies():
    level = rng().integers(60, size=3000)
    frame = pd.DataFrame({"k": level.astype(str), "x": rng().normal(size=3000), "y": level % 3 == 0})
    assert choose(frame.assign(k="K" + frame.k))[1] == []


def test_products_whose_price_hardly_moves_stay_ordinary():
    random = rng()
    item = random.zipf(1.3, 4000) % 800
    frame = pd.DataFrame({"k": [f"K{at}" for at in item], "day": random.integers(900, size=4000)})
    price = random.lognormal(size=800)[item] * (1 + 0.02 * (random.random(4000) < 0.4))
    assert choose(frame.assign(pack=item % 7, maker=item % 50, y=price.round(3)))[1] == []


def test_a_few_oversampled_rows_are_found_in_a_large_table():
    frame = pd.DataFrame(rng().normal(size=(9000, 3))).add_prefix("x").assign(y=np.arange(9000) < 8)
    frame = pd.concat([frame, *[frame[:8]] * 29], ignore_index=True)
    assert_apart(choose(frame)[0], frame.x0)


@pytest.mark.parametrize(("hidden", "key"), [([], "k"), (["k"], None)])
def test_an_entity_stays_on_one_side_with_or_without_its_id(hidden, key):
    frame = customers(rng(), 1000, "binary")
    plan, (found,) = choose(frame.drop(columns=hidden))
    assert plan.group == key and found.scores.random > found.scores.safe + 0.2
    assert_apart(plan, frame.k)


def test_a_found_group_column_is_no_feature_unless_it_is_the_only_one():
    frame = customers(rng(), 1000, "binary")
    table, params = read(frame)
    column = choose_plan(table, params.split)[0].applied_to(table).schema["k"]
    assert (column.role, column.levels) == ("group", ())
    plan, _ = choose(frame, {"features": ["k"]})
    assert plan.group is None
    assert_apart(plan, frame.k)


def test_none_lets_copies_part_and_ignores_dates():
    frame = pd.concat([drifting(600)] * 2, ignore_index=True)
    plan, found = choose(frame, group="none", time="none")
    assert (found, plan.times, len(set(plan.groups))) == ([], None, 1200)


@pytest.mark.parametrize(
    "frame",
    [
        drifting(),
        customers(rng(), 1000, "binary"),
        pd.DataFrame(rng().integers(20, size=(3000, 4)), columns=["x0", "x1", "x2", "y"]).assign(
            x3=np.arange(3000) % 20
        ),
    ],
    ids=["drift", "entities", "whole numbers"],
)
def test_the_test_rows_do_not_depend_on_the_features(frame):
    others = [name for name in frame if name not in ("x0", "y")]
    plans = [choose(frame, data)[0] for data in ({}, {"ignore": others[-1:]}, {"features": ["x0"]})]
    assert len({digest(plan.test) for plan in plans}) == 1


def test_an_ignored_leak_does_not_hide_the_drift():
    frame = drifting()
    assert choose(frame.assign(leak=frame.y * 2), {"ignore": ["leak"]})[0].time == "d"


def test_the_test_periods_targets_do_not_decide():
    frame = dated(rng(), 1500, "regression")
    frame.loc[1210:, "y"] += np.linspace(0, 50, 290)
    assert choose(frame)[1] == []


@pytest.mark.parametrize(
    "frame", [drifting(), customers(rng(), 1500, "regression")], ids=["drift", "entities"]
)
def test_the_users_test_rows_change_nothing_in_training(frame, save):
    alone, _ = choose(frame, test_size=0)
    plan, found = choose(frame, {"test_path": str(save(frame[::5].assign(y=0.5), "test.parquet"))})
    assert found and plan.test.tolist() == list(range(1500, 1800))
    assert digest([plan.train, plan.folds]) == digest([alone.train, alone.folds])


def test_drift_among_rows_of_weight_zero_is_no_drift():
    steady, moving = dated(rng(), 600, "regression"), drifting(3000)
    frame = pd.concat([steady.assign(w=2), moving.assign(w=0)], ignore_index=True)
    assert choose(frame, {"weight": "w"})[1] == []


def test_early_rows_without_weight_make_no_empty_fold():
    frame = drifting(3000).assign(w=lambda f: 1 * (f.index > 700))
    plan, _ = choose(frame, {"weight": "w"})
    assert plan.time == "d" and all(frame.w[rows].any() for pair in sides(plan) for rows in pair)


def test_keys_that_time_order_cannot_follow_give_way():
    plan, (found,) = choose(drifting(), repeats=3)
    assert (len(plan.folds), found.changed_keys) == (5, ("repeats",))
    frame = drifting(200).assign(y=lambda f: f.y + f.index / 5)
    plan, (found,) = choose(frame, folds="leave_one_out")
    assert (len(plan.folds), found.changed_keys) == (5, ("folds",))


def test_few_groups_get_fewer_folds():
    frame = customers(rng(), 300, "regression")
    plan, (found,) = choose(frame, folds=100)
    assert found.changed_keys == ("folds",)
    assert_apart(plan, frame.k)


def test_too_few_periods_keep_the_ordinary_plan_and_say_so():
    frame = dated(rng(), 600, "regression")
    frame = frame.assign(
        d=frame.d[0] + pd.to_timedelta(frame.index // 300, "D"), y=frame.y + frame.index // 300 * 3
    )
    plan, (found,) = choose(frame)
    assert (plan.time, found.plan, found.columns) == (None, None, ("d",))


def test_a_few_rows_without_a_date_only_train():
    frame = drifting().assign(d=lambda f: f.d.mask(f.index % 50 == 7))
    plan, _ = choose(frame)
    assert not any(frame.d[scoring].hasnans for _, scoring in sides(plan))
    assert_in_order(plan, frame.d)


def test_a_birth_date_is_no_time_but_an_ordered_week_is():
    frame = drifting()
    assert choose(frame.rename(columns={"d": "date_of_birth"}))[1] == []
    assert choose(frame.drop(columns="d").assign(week=frame.index // 10))[0].time == "week"


def test_copies_that_drift_get_both_splits():
    frame = drifting(900)
    frame = pd.concat([frame] * 3, ignore_index=True).assign(noise=rng().normal(size=2700))
    plan, found = choose(frame)
    assert [each.cause for each in found] == ["entities", "drift"]
    assert_apart(plan, frame.index % 900)
    assert_in_order(plan, frame.d)


def test_a_panel_keeps_its_entities_under_a_time_split():
    frame = drifting(3000).assign(k=[f"K{at % 300}" for at in range(3000)])
    frame["y"] += 2 * rng().normal(size=300)[frame.index % 300]
    assert choose(frame, time="none")[0].group == "k"
    for time in ("auto", "d"):
        plan, _ = choose(frame, time=time)
        assert (plan.group, plan.time) == (None, "d")
