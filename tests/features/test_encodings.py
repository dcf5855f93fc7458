import numpy as np
import pandas as pd
import pytest

TARGET = {"categorical": {"encoding": "target"}}
ENCODED = [("shop", "mean target by shop"), ("note", "target by the words of note")]


def shops(rows=1000, levels=200):
    """A category, and a text that says the same."""
    rng = np.random.default_rng(0)
    number = rng.integers(levels, size=rows)
    notes = [f"w{n} row{row}" for row, n in enumerate(number)]
    return pd.DataFrame({"shop": [f"s{n}" for n in number], "note": notes}), number


def noise(rows=1000):
    return np.random.default_rng(1).normal(size=rows)


def correlation(first, second):
    return np.corrcoef(first, second)[0, 1]


@pytest.mark.parametrize(("column", "feature"), ENCODED)
def test_a_row_never_sees_its_own_target(fit, column, feature):
    frame, y = shops()[0][[column]], noise()
    fitted = fit("plain", frame, y, **TARGET)
    assert abs(correlation(fitted.training[feature], y)) < 0.1
    assert correlation(fitted.apply(frame)[feature], y) > 0.3, "as it would without folds"


@pytest.mark.parametrize(("column", "feature"), ENCODED)
def test_a_row_never_sees_its_own_group(fit, column, feature):
    frame, number = shops(levels=50)
    y = noise()[number]
    assert correlation(fit("plain", frame[[column]], y, **TARGET).training[feature], y) > 0.8
    assert fit("plain", frame[[column]], y, groups=number, **TARGET).training[feature].abs().max() < 1e-6


@pytest.mark.parametrize(("column", "feature"), ENCODED)
@pytest.mark.parametrize("gap", [0, 100])
def test_a_row_never_sees_the_future(fit, column, feature, gap):
    """Shuffling the targets within each shop, from a moment on, changes nothing until the gap has passed."""
    (frame, number), y, times = shops(levels=20), noise(), np.arange(1000.0)
    changed = y.copy()
    changed[500:] = pd.Series(y[500:]).groupby(number[500:]).transform(lambda part: part.to_numpy()[::-1])
    before, after = (
        fit("plain", frame[[column]], targets, times=times, gap=gap, **TARGET).training[feature]
        for targets in (y, changed)
    )
    np.testing.assert_allclose(after[: 501 + gap], before[: 501 + gap], atol=1e-5)
    assert not np.allclose(after, before, atol=1e-5)


def test_target_means_follow_the_weights(fit):
    frame = pd.DataFrame({"shop": ["a", "a", "b", "b"] * 100})
    y, weight = np.tile([1, 0, 1, 0], 100), np.tile([1.9, 0.1, 0.1, 1.9], 100)
    means = fit("plain", frame, y, weight=weight, **TARGET).apply(frame)["mean target by shop"]
    assert means[0] > 0.5 and means[2] < -0.5


def test_many_classes_get_a_mean_each(fit):
    frame, number = shops(levels=3)
    fitted = fit("plain", frame[["shop"]], number, classes=("a", "b", "c"), **TARGET)
    assert list(fitted.training) == [f"mean share of {label} by shop" for label in "abc"]
    np.testing.assert_array_equal(fitted.training.to_numpy().argmax(axis=1), number)


def test_one_hot_is_pandas_dummies(fit):
    frame = pd.DataFrame({"size": ["S", "M", "L", None, "M"] * 5})
    found = fit("plain", frame, np.arange(25), categorical={"encoding": "one_hot"}).training
    wanted = pd.get_dummies(frame, prefix_sep=" = ").assign(**{"size is blank": frame["size"].isna()})
    pd.testing.assert_frame_equal(found, wanted.astype("float32"), check_like=True)


def test_counts_are_those_of_the_training_rows(fit):
    frame = shops()[0][["shop"]]
    fitted = fit("plain", frame, noise(), categorical={"encoding": "count"})
    counts = frame.shop.map(frame.shop.value_counts())
    counts = counts.mask(counts < 5, 1)  # a rare level counts as a new one
    np.testing.assert_allclose(np.exp(fitted.apply(frame)["log count by shop"]), counts, rtol=1e-5)


@pytest.mark.parametrize("encoding", ["auto", "one_hot", "count", "target"])
def test_an_unseen_level_or_word_says_nothing(fit, encoding):
    frame, number = shops(levels=50)
    fitted = fit("plain", frame, number, categorical={"encoding": encoding})
    new = fitted.apply(pd.DataFrame({"shop": ["new"], "note": ["never met"]}))
    assert not new.drop(columns="note: length").to_numpy().any()


def test_word_pairs_tell_what_words_cannot(fit):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    said = np.where(y, "Good, not bad", "bad, NOT good")
    frame = pd.DataFrame({"note": [f"{text} w{rng.integers(50)}" for text in said]})
    features = fit("plain", frame, y, classes=(0, 1)).training
    np.testing.assert_array_equal(features['note has "not bad"'], y)
    assert correlation(features["target by the words of note"], y) > 0.95


def test_dates_give_the_parts_that_vary(fit):
    days = pd.Series(pd.date_range("2023-12-25", periods=90))
    days[3] = pd.NaT
    features = fit("plain", pd.DataFrame({"day": days}), noise(90)).training
    np.testing.assert_array_equal(features["day: month"], days.dt.month)
    np.testing.assert_array_equal(features.filter(like="week").squeeze(), days.dt.day_of_week)
    assert "day: hour" not in features
    assert features["day"].iloc[-1] - features["day"].iloc[0] == 89


def test_timestamps_keep_their_seconds(fit):
    frame = pd.DataFrame({"epoch": 1_700_000_000 + np.arange(500)})
    assert fit("plain", frame, noise(500)).training.epoch.nunique() == 500
