from dataclasses import replace

import lightgbm
import numpy as np
import pytest

from foldwise.booster.binning import bin_columns
from foldwise.booster.boosting import Boosting
from foldwise.booster.curves import row_losses
from foldwise.booster.settings import Settings

LOSSES = [
    ("squared", 0),
    ("absolute", 0),
    ("quantile", 0),
    ("poisson", 0),
    ("log_loss", 2),
    ("log_loss", 5),
]


def table(loss="squared", classes=0, rows=2000, columns=6):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns)).astype("f")
    y = (X[:, 0] + 1) * X[:, 1] + np.sin(3 * X[:, 2]) + X[:, 3] + random.normal(size=rows) / 2
    X[:, 1][random.random(rows) < 0.1] = np.nan
    if classes:
        return X, np.digitize(y, np.quantile(y, np.arange(1, classes) / classes)).astype(float)
    return X, random.poisson(np.exp(y / 3)).astype(float) if loss == "poisson" else y


def fit(X, y, rounds=10, weight=None, classes=0, valid=None, threads=1, **options):
    boosting = Boosting(bin_columns(X), y, weight, Settings(**options), classes, valid, threads)
    boosting.grow(rounds)
    return boosting


@pytest.mark.parametrize(("loss", "classes"), LOSSES)
def test_gradients_and_hessians_match_finite_differences(loss, classes):
    X, y = table(loss, classes, rows=300)
    boosting = fit(X, y, 5, classes=classes, loss=loss, quantile=0.8)
    raw, work, settings = boosting.train_raw, boosting._work, Settings(loss=loss, quantile=0.8)
    boosting.grow(1)
    unit = {"squared": y.var(), "poisson": y.mean(), "absolute": 2}.get(loss, 1)
    raw_unit = y.std() if loss == "squared" else 1
    for output, nudge in enumerate(np.eye(raw.shape[1]) * 1e-4 * raw_unit):
        low, middle, high = (row_losses(settings, y, raw + k * nudge) / unit for k in (-1, 0, 1))
        is_smooth = np.abs(raw[:, 0] - y) > 1e-3
        gradient, hessian = work.gradients[output, :300], work.hessians[output, :300]
        np.testing.assert_allclose(gradient[is_smooth], ((high - low) / 2e-4)[is_smooth], atol=2e-6)
        if loss not in ("absolute", "quantile"):
            damping = classes / (classes - 1) if classes > 2 else 1
            np.testing.assert_allclose(hessian, (high - 2 * middle + low) / 1e-8 * damping, atol=1e-5)


@pytest.mark.parametrize(("loss", "classes"), LOSSES)
def test_loss_on_new_rows_is_level_with_lightgbm(loss, classes):
    X, y = table(loss, classes, rows=8000)
    objective = {"squared": "l2", "absolute": "l1", "log_loss": "multiclass" if classes > 2 else "binary"}
    options = {"objective": objective.get(loss, loss), "alpha": 0.8, "num_leaves": 15, "num_threads": 1}
    options |= {"verbose": -1, "num_class": classes if classes > 2 else 1, "poisson_max_delta_step": 1e-9}
    peer = lightgbm.train(options, lightgbm.Dataset(X[:4000], y[:4000]), 40).predict(X[4000:], raw_score=True)
    ours = fit(X[:4000], y[:4000], 40, None, classes, X[4000:], loss=loss, quantile=0.8, max_leaves=15)
    ours, peer = (
        row_losses(Settings(loss=loss, quantile=0.8), y[4000:], raw.reshape(4000, -1)).mean()
        for raw in (ours.valid_raw, peer)
    )
    assert ours < 1.02 * peer


@pytest.mark.parametrize("quantile", [0.1, 0.5, 0.75])
@pytest.mark.parametrize("weighted", [False, True])
def test_quantile_leaves_are_the_quantiles_of_their_rows(quantile, weighted):
    random = np.random.default_rng(1)
    group = np.repeat([0, 1], 100)
    y = (random.normal(size=200) + 3 * group).round(1 if weighted else 5)
    weight = random.integers(1, 5, 200) if weighted else np.ones(200, int)
    raw = fit(group[:, None], y, 1, weight, loss="quantile", quantile=quantile, learning_rate=1).train_raw
    for rows in (group == 0, group == 1):
        expected = np.quantile(np.repeat(y[rows], weight[rows]), quantile, method="averaged_inverted_cdf")
        np.testing.assert_allclose(raw[rows], expected, atol=1e-6)


@pytest.mark.parametrize(("loss", "classes"), [("quantile", 0), ("log_loss", 2), ("log_loss", 6)])
def test_threads_and_chunks_change_nothing(loss, classes):
    X, y = table(loss, classes, rows=30_000, columns=26)
    options = {"loss": loss, "subsample": 0.8, "colsample": 0.8, "max_features": 0.7, "shared_trees": True}
    alone = fit(X, y, 4, None, classes, X[:5000], **options)
    team = fit(X, y, 1, None, classes, X[:5000], threads=3, **options)
    team.grow(3)
    assert (team._work.threads, team.rounds) == (3, 4)
    for name in ("train_raw", "valid_raw", "gains"):
        np.testing.assert_array_equal(getattr(team, name), getattr(alone, name))


@pytest.mark.parametrize("loss", ["squared", "absolute", "poisson"])
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_scale_of_the_target_changes_nothing(loss, scale):
    X, y = table(loss)
    options = {"loss": loss, "l1_regularization": 0.5, "l2_regularization": 2.0, "min_gain": 0.1}
    plain, scaled = fit(X, y, 3, **options).train_raw, fit(X, y * scale, 3, **options).train_raw
    np.testing.assert_allclose(
        scaled - np.log(scale) if loss == "poisson" else scaled / scale, plain, atol=1e-5
    )


def test_a_large_offset_and_the_scale_of_weights_change_nothing():
    X, y = table()
    weight = np.random.default_rng(0).uniform(0.1, 2, len(y))
    expected = fit(X, y, weight=weight).train_raw
    np.testing.assert_allclose(fit(X, y + 1e9, weight=weight).train_raw - 1e9, expected, atol=1e-4)
    for scale in (1e-12, 1e12):
        np.testing.assert_allclose(fit(X, y, weight=weight * scale).train_raw, expected, atol=1e-5)


def test_whole_weights_act_as_repeated_rows():
    X, y = table(rows=500)
    X, weight = X.round(1), np.random.default_rng(0).integers(0, 4, 500)
    options = {"min_samples_leaf": 1, "max_leaves": 6, "l2_regularization": 5.0}
    repeated = fit(X.repeat(weight, axis=0), y.repeat(weight), **options).train_raw
    np.testing.assert_allclose(
        fit(X, y, weight=weight, **options).train_raw.repeat(weight, 0), repeated, atol=1e-5
    )


def test_a_handful_of_rows_is_found_among_ten_million():
    X = np.zeros((10_000_000, 1), np.float32)
    X[::2], X[:25] = 1, 2
    y = 1e9 + X[:, 0].astype(float) ** 2
    X[:25] = np.nan
    trees = fit(X, y, 1, learning_rate=1).trees()
    np.testing.assert_allclose(trees.predict([[0], [1], [np.nan]])[:, 0] - 1e9, [0, 1, 4], atol=1e-5)


@pytest.mark.parametrize(("loss", "classes"), LOSSES[:-1])
def test_monotone_constraints_hold_and_still_learn(loss, classes):
    X, y = table(loss, classes)
    boosting = fit(X, y, 30, classes=classes, loss=loss, monotone=(0, 0, -1, 1, 0, 0))
    for column, sign in ((2, -1), (3, 1)):
        grid = X[:60].repeat(50, axis=0)
        grid[:, column] = np.tile(np.linspace(-3, 3, 50), 60)
        rises = sign * np.diff(boosting.trees().predict(grid).reshape(60, 50))
        assert rises.min() >= 0
    assert rises.sum(axis=1).mean() > 0.5


def test_missing_values_follow_the_larger_child_when_training_had_none():
    X = np.arange(200, dtype="f")[:, None]
    for cut, like in ((50, 199), (150, 0)):
        trees = fit(X, (X[:, 0] >= cut) * 1.0, 1).trees()
        assert trees.threshold.tolist() == [cut - 0.5]
        assert trees.predict([[np.nan]]) == trees.predict([[like]])


@pytest.mark.parametrize(
    "option", [{"subsample": 0.5}, {"colsample": 0.5}, {"max_features": 0.5}, {"extra_trees": True}]
)
def test_random_options_follow_the_seed_and_still_learn(option):
    X, y = table()
    first, again, other = (fit(X, y, 60, seed=seed, **option).train_raw[:, 0] for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)
    assert np.var(y - first) < 0.35 * np.var(y)


def test_each_tree_keeps_to_its_share_of_the_columns():
    trees = fit(*table(), 20, colsample=0.34).trees()
    used = [len(set(features)) for features in np.split(trees.feature, trees.sizes.cumsum()[:-1])]
    assert max(used) == 2
    assert len(trees.used_columns()) == 6


def test_shared_trees_learn_many_classes_of_which_one_is_absent():
    X = np.random.default_rng(0).uniform(0, 5, (4000, 4)).astype("f")
    y = X[:, 0] // 1 * 5 + X[:, 1] // 1
    boosting = fit(X[:3000], y[:3000], 25, None, 26, X[3000:], loss="log_loss", shared_trees=True)
    assert len(boosting.trees().sizes) == 25
    assert (boosting.valid_raw.argmax(axis=1) == y[3000:]).mean() > 0.96


@pytest.mark.parametrize(
    "X", [np.zeros((50, 0)), np.full((50, 2), np.nan), np.ones((50, 2)), np.ones((1, 1))]
)
def test_a_table_with_nothing_to_split_predicts_the_mean(X):
    y = np.arange(len(X), dtype=float)
    np.testing.assert_allclose(fit(X, y).trees().predict(X), y.mean(), atol=1e-5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": [0, np.nan, 1]}, "y is nan in row 1"),
        ({"y": [0, 1]}, "each of 3 rows"),
        ({"y": [0, 1, 1e300]}, "rescale"),
        ({"weight": [1, -1, 1]}, "row 1, but must not be negative"),
        ({"weight": [0, 0, 0]}, "zero"),
        ({"loss": "poisson", "y": [1, 1, -1]}, "row 2"),
        ({"loss": "poisson", "y": [0, 0, 0]}, "positive"),
        ({"loss": "log_loss", "classes": 2}, "class index below 2"),
        ({"loss": "log_loss"}, "n_classes"),
        ({"loss": "log_loss", "classes": 3, "monotone": (1, 0, 0)}, "two classes"),
        ({"monotone": (1,)}, "3 columns"),
        ({"valid": np.zeros((2, 2))}, "3 columns"),
        ({"X": np.diag([1, np.inf, 1])}, "Column 1"),
    ],
)
def test_bad_input_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        fit(**{"X": np.eye(3), "y": [0, 1, 2]} | changes)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("loss", "l2"),
        ("max_leaves", 1),
        ("max_leaves", 2.5),
        ("subsample", 0),
        ("min_gain", np.nan),
        ("monotone", (2,)),
    ],
)
def test_bad_settings_are_named(name, value):
    with pytest.raises(ValueError, match=f"{name}="):
        replace(Settings(), **{name: value})
