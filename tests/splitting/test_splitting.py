import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, StratifiedKFold

from foldwise.core.archive import digest
from foldwise.core.errors import FoldwiseError
from foldwise.core.params import SplitParams
from foldwise.schema.columns import Column, Schema
from foldwise.schema.table import Table
from foldwise.splitting.folds import inner_folds
from foldwise.splitting.planning import make_plan, with_repeats

ROLES = {"y": "target", "g": "group", "t": "time"}


def rows(count=500, classes=2, seed=0, **columns):
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=count) if classes else rng.lognormal(size=count)
    return pd.DataFrame({"a": rng.normal(size=count), "b": rng.normal(size=count), "y": y, **columns})


def plan_of(frame, own_test_rows=0, regression=False, **split):
    columns = tuple(Column(name, "number", ROLES.get(name, "feature")) for name in frame)
    classes = () if regression else tuple(sorted(frame.y.dropna().unique().tolist()))
    schema = Schema(columns, "regression" if regression else "multiclass", classes)
    keys = {key: name for key, name in (("group", "g"), ("time", "t")) if name in frame}
    return make_plan(Table(frame.reset_index(drop=True), schema, own_test_rows), SplitParams(**keys | split))


def sides(plan):
    """Rows of the table that learn and that score, for the holdout and each fold."""
    return [
        (plan.train, plan.test),
        *((plan.train[fold.train], plan.train[fold.valid]) for fold in plan.folds),
    ]


def assert_apart(plan, values):
    for learning, scoring in sides(plan):
        assert len(learning) and len(scoring)
        assert not set(np.asarray(values)[learning]) & set(np.asarray(values)[scoring])


def days(count, per_day=1):
    return pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(count) // per_day, "D")


def test_every_part_has_the_same_mix_of_classes():
    frame = rows(1000, y=np.repeat([0, 1, 2], [800, 150, 50]))
    plan = plan_of(frame)
    assert np.bincount(frame.y[plan.test]).tolist() == [160, 30, 10]
    assert all(np.bincount(frame.y[scoring]).tolist() == [128, 24, 8] for _, scoring in sides(plan)[1:])
    assert sorted(np.concatenate([scoring for _, scoring in sides(plan)])) == list(range(1000))


def test_regression_is_stratified_by_quantile():
    frame = rows(1000, classes=0)
    is_top = (frame.y > frame.y.quantile(0.95)).to_numpy()
    assert [is_top[scoring].sum() for _, scoring in sides(plan_of(frame, regression=True))] == [10, *[8] * 5]


def test_the_seed_fixes_the_plan_and_repeats_differ():
    plan = plan_of(rows(), repeats=2)
    assert digest(plan) == digest(plan_of(rows(), repeats=2)) != digest(plan_of(rows(), repeats=2, seed=1))
    assert [fold.repeat for fold in plan.folds] == [0] * 5 + [1] * 5
    assert len({tuple(fold.valid) for fold in plan.folds}) == 10


@pytest.mark.parametrize("classes", [0, 2, 5])
@pytest.mark.parametrize("count", [103, 258])
def test_unshuffled_folds_are_scikit_learns(classes, count):
    frame = rows(count, classes)
    plan = plan_of(frame, regression=not classes, shuffle=False, test_size=0)
    expected = (StratifiedKFold if classes else KFold)(5).split(frame, frame.y)
    assert [fold.valid.tolist() for fold in plan.folds] == [valid.tolist() for _, valid in expected]


def test_unshuffled_test_rows_are_the_last():
    assert plan_of(rows(100), shuffle=False).test.tolist() == list(range(80, 100))


@pytest.mark.parametrize("shuffle", [True, False])
@pytest.mark.parametrize("seed", range(10))
def test_every_model_learns_every_class(seed, shuffle):
    y = np.random.default_rng(seed).permutation(np.repeat(range(5), [30, 4, 3, 2, 1]))
    plan = plan_of(rows(40, y=y), seed=seed, shuffle=shuffle)
    assert all(len(set(y[learning])) == 5 for learning, _ in sides(plan))


@pytest.mark.parametrize("seed", range(10))
def test_uneven_groups_stay_whole(seed):
    groups = np.random.default_rng(seed).zipf(1.3, 600) % 60
    plan = plan_of(rows(600, 3, seed, g=groups), seed=seed)
    assert_apart(plan, groups)
    assert len(plan.folds) == 5
    assert 0.1 < len(plan.test) / 600 < 0.35


def test_rows_without_a_target_are_on_neither_side():
    plan = plan_of(rows(100, y=np.tile([0, 1, 0, 1, np.nan], 20)))
    assert sorted([*plan.train, *plan.test]) == [row for row in range(100) if row % 5 != 4]


@pytest.mark.parametrize("copies", [2, 30])
def test_a_repeated_table_keeps_its_copies_together(copies):
    frame = pd.concat([rows(100)] * copies)
    assert_apart(plan_of(frame), frame.index)


def test_copies_tie_their_groups_together():
    frame = pd.concat([rows(100), rows(100).iloc[:30]]).assign(g=np.arange(130) // 2)
    assert_apart(plan_of(frame), frame.index)
    assert_apart(plan_of(frame), frame.g)


@pytest.mark.parametrize("count", [12, 1000])
def test_repeats_of_three_booleans_are_natural(count):
    frame = pd.DataFrame(np.random.default_rng(0).random((count, 3)) < 0.5, columns=list("abc"))
    assert len(set(plan_of(frame.assign(y=np.arange(count) % 2)).groups)) == count


def test_twins_are_found_among_natural_repeats():
    frame = pd.DataFrame(np.random.default_rng(0).random((400, 6)) < 0.5, columns=list("abcdef"))
    frame = pd.concat([frame.assign(y=np.arange(400) % 2)] * 2)
    plan = plan_of(frame)
    assert len(set(plan.groups)) == 400
    assert_apart(plan, frame.index)


@pytest.mark.parametrize("gap", [0, 7])
def test_time_trains_on_the_past_only(gap):
    frame = rows(600, t=days(600, 3)).sample(frac=1, random_state=0).reset_index(drop=True)
    plan = plan_of(frame, gap=gap)
    assert (len(plan.test), len(plan.folds)) == (120, 5)
    assert frame.t[plan.train].is_monotonic_increasing
    assert plan.folds[-1].valid[-1] == len(plan.train) - 1
    for learning, scoring in sides(plan):
        assert (frame.t[scoring].min() - frame.t[learning].max()).days == gap + 1


@pytest.mark.parametrize(("times", "start"), [(days(100), "2024-03-01"), (np.arange(100), 60)])
def test_test_from_pins_the_test_period(times, start):
    assert plan_of(rows(100, t=times), test_from=start).test.tolist() == list(range(60, 100))


@pytest.mark.parametrize(
    "groups",
    [
        np.arange(1000) % 10,
        np.arange(1000) // 13,
        np.random.default_rng(0).integers(300, size=1000),
    ],
    ids=["panel", "short lives", "scattered"],
)
@pytest.mark.parametrize("test_size", [0.2, 0.7])
def test_group_and_time_hold_together(groups, test_size):
    frame = rows(1000, t=days(1000, 10), g=groups)
    plan = plan_of(frame, test_size=test_size, folds=3)
    assert_apart(plan, groups)
    assert all(frame.t[learning].max() < frame.t[scoring].min() for learning, scoring in sides(plan))
    assert len(plan.test) >= test_size * 1000 / 4


@pytest.mark.parametrize("columns", [{}, {"g": np.arange(200) // 4}, {"t": days(200)}])
def test_the_users_test_rows_change_nothing_in_training(columns):
    frame = rows(200, **columns)
    alone = plan_of(frame, test_size=0)
    plan = plan_of(pd.concat([frame, frame.iloc[::-4].assign(y=0)]), own_test_rows=50)
    assert plan.test.tolist() == list(range(200, 250))
    assert digest([plan.train, plan.folds, plan.groups[:200]]) == digest(
        [alone.train, alone.folds, alone.groups]
    )


def test_leave_one_out():
    plan = plan_of(rows(12), folds="leave_one_out", test_size=0)
    assert [fold.valid.tolist() for fold in plan.folds] == [[row] for row in range(12)]


@pytest.mark.parametrize(
    ("frame", "split", "message"),
    [
        (rows(4), {}, "too few"),
        (rows(300), {"folds": "leave_one_out"}, "up to 200 rows"),
        (rows(100, g=np.arange(100) % 4), {}, "groups of 'g', too few for 5 folds"),
        (rows(100, t=days(100), g=0), {}, "too few groups"),
        (rows(100), {"gap": 3}, "split.gap needs split.time"),
        (rows(100), {"group": "aa"}, "Did you mean 'a'"),
        (rows(100), {"shuffle": False, "repeats": 2}, "split.repeats"),
        (rows(100, t=days(100)), {"test_from": "2030-01-01"}, "no test rows"),
        (rows(100, t=days(100)), {"test_from": "soon"}, "needs a date"),
        (rows(100, t=days(100)), {"gap": 200}, "no training rows"),
        (rows(100, t=days(100, 50)), {}, "fewer than two periods"),
        (rows(100, t=[np.nan, *range(99)]), {}, "blank in 1 of the rows"),
        (rows(100, t="monday"), {}, "neither dates nor numbers"),
    ],
)
def test_a_split_that_cannot_be_made_says_why(frame, split, message):
    with pytest.raises(FoldwiseError, match=message):
        plan_of(frame, **split)


def test_inner_folds_keep_groups_whole():
    groups = np.random.default_rng(0).integers(50, size=300) * 1000
    folds = inner_folds(groups, None, 0, seed=0)
    assert len(folds) == 5
    assert sorted(np.concatenate([fold.valid for fold in folds])) == list(range(300))
    assert not any(set(groups[fold.train]) & set(groups[fold.valid]) for fold in folds)


def test_inner_folds_keep_time_order():
    times = np.random.default_rng(0).integers(100, size=300).astype(float)
    folds = inner_folds(np.arange(300), times, 5, seed=0)
    assert len(folds) == 5
    assert all(times[fold.train].max() + 5 < times[fold.valid].min() for fold in folds)


def test_inner_folds_of_one_group_or_one_time_are_none():
    assert inner_folds(np.zeros(9, int), None, 0, 0) == inner_folds(np.arange(9), np.zeros(9), 0, 0) == []


@pytest.mark.parametrize(
    ("keys", "effort", "folds"),
    [({}, "quick", 5), ({}, "thorough", 15), ({"repeats": 1}, "thorough", 5), ({"time": "b"}, "thorough", 5)],
)
def test_the_effort_repeats_the_random_folds_of_a_small_table(keys, effort, folds):
    frame, split = rows(), SplitParams(**keys)
    columns = tuple(Column(name, "number", ROLES.get(name, "feature")) for name in frame)
    table = Table(frame, Schema(columns, "binary", (0, 1)))
    plan = with_repeats(make_plan(table, split), table, split, effort)
    assert len({fold.valid.tobytes() for fold in plan.folds}) == folds
