"""Segments and protected groups, against Fairlearn and simulations with a known truth."""

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from scipy import stats
from sklearn import metrics as oracle

from foldwise.core.task import Task
from foldwise.evaluation.segments.fairness import describe_fairness
from foldwise.evaluation.segments.proxies import find_proxies
from foldwise.evaluation.segments.rates import describe_segment
from foldwise.evaluation.segments.scoring import scores_by, weakest_segments
from foldwise.schema.columns import Column
from tests.evaluation.held import BINARY, REGRESSION, held_out

ROWS = 1500


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def sex(rng):
    return pd.Series(rng.choice(["f", "m", "x"], ROWS, p=[0.5, 0.4, 0.1]), name="sex")


def assert_rates(groups, oracles, y, answers, sex, weight, rates=lambda group: group.rates):
    weighted = {name: {"sample_weight": weight} for name in oracles}
    frame = fair.MetricFrame(
        metrics=oracles, y_true=y, y_pred=answers, sensitive_features=sex, sample_params=weighted
    )
    for group in groups:
        found = {name: rates(group)[name] for name in oracles}
        assert {name: each.value for name, each in found.items()} == pytest.approx(
            dict(frame.by_group.loc[group.value])
        )
        assert all(each.low < each.value < each.high for each in found.values())


DECISIONS = {
    "selection_rate": fair.selection_rate,
    "false_positive_rate": fair.false_positive_rate,
    "false_negative_rate": fair.false_negative_rate,
    "recall": fair.true_positive_rate,
    "precision": oracle.precision_score,
}


def test_binary_rates_and_gaps_are_fairlearns(rng, sex):
    truth, weight = rng.beta(2, 3, ROWS), rng.uniform(0.5, 3, ROWS)
    y, p = (rng.random(ROWS) < truth).astype(int), truth * np.where(sex == "f", 0.6, 1)
    found = describe_fairness(sex, held_out(BINARY, y, p, weight, threshold=0.35), [])
    called = (p >= 0.35).astype(int)
    assert_rates(found.groups, DECISIONS, y, called, sex, weight)
    assert_rates(found.groups, {"predicted": fair.mean_prediction}, y, p, sex, weight)
    gaps, options = (
        {gap.rate: gap for gap in found.gaps},
        {"sensitive_features": sex, "sample_weight": weight},
    )
    odds = max(gaps[rate].difference for rate in ("false_positive_rate", "false_negative_rate"))
    assert odds == pytest.approx(fair.equalized_odds_difference(y, called, **options))
    assert gaps["selection_rate"].difference == pytest.approx(
        fair.demographic_parity_difference(y, called, **options)
    )
    assert gaps["selection_rate"].clear == gaps["bias"].clear == ["m", "f"]


def test_multiclass_rates_are_fairlearns_class_by_class(rng, sex):
    p, weight = rng.dirichlet([1, 1, 1], ROWS), np.ones(ROWS)
    y = (rng.random((ROWS, 1)) > p.cumsum(axis=1)).sum(axis=1)
    found = describe_fairness(sex, held_out(Task("multiclass", ("a", "b", "c")), y, p), [])
    assert_rates(found.groups, {"error_rate": oracle.zero_one_loss}, y, p.argmax(axis=1), sex, weight)
    last = [(each == 2).astype(int) for each in (y, p.argmax(axis=1))]
    assert_rates(found.groups, DECISIONS, *last, sex, weight, lambda group: group.class_rates[2])
    assert not any(gap.clear for gap in found.gaps)


def test_regression_rates_are_fairlearns(rng, sex):
    p, weight = rng.normal(size=ROWS), rng.uniform(0.5, 3, ROWS)
    y = p + rng.normal(size=ROWS) + (sex == "x").to_numpy()
    found = describe_fairness(sex, held_out(REGRESSION, y, p, weight), [])
    oracles = {
        "mae": oracle.mean_absolute_error,
        "loss": oracle.root_mean_squared_error,
        "predicted": fair.mean_prediction,
    }
    assert_rates(found.groups, oracles, y, p, sex, weight)
    assert next(gap for gap in found.gaps if gap.rate == "bias").clear[1] == "x"


def test_small_groups_are_pooled_and_thin_rates_withheld(rng):
    cells = pd.Series(["large"] * 100 + ["few positives"] * 20 + ["tiny"] * 4 + ["single"] * 1)
    y = np.append(np.arange(100) % 2, np.arange(25) < 3)
    part = held_out(BINARY, y, rng.random(125))
    few, large, pool = describe_fairness(cells, part, []).groups
    assert (pool.value, pool.rows, few.positives) == ("(others)", 5, 3)
    assert "recall" in large.rates and "recall" not in few.rates and "false_positive_rate" in few.rates
    assert describe_fairness(cells, part.take(np.arange(124)), []).left_out == 4
    few, large, _ = scores_by(cells, [part]).values
    assert "roc_auc" in large.test and set(few.test) == {"rows", "log_loss", "brier", "accuracy"}


def test_a_share_of_independent_rows_gets_wilsons_interval():
    part = held_out(BINARY, np.ones(200), np.where(np.arange(200) < 180, 0.9, 0.1))
    recall = describe_segment(part, np.arange(200), "").rates["recall"]
    assert (recall.low, recall.high) == pytest.approx(
        stats.binomtest(180, 200).proportion_ci(method="wilson"), abs=2e-3
    )


@pytest.mark.parametrize("alike", ["groups", "times"])
def test_intervals_cover_the_truth_when_rows_are_alike(rng, alike):
    blocks, covered = np.arange(600) // 20, []
    for _ in range(200):
        p = stats.norm.cdf(rng.normal(size=30)[blocks] + 0.5 * rng.normal(size=600))
        parts = [held_out(BINARY, np.ones(600), p, **each) for each in ({alike: blocks}, {})]
        recalls = [describe_segment(part, np.arange(600), "").rates["recall"] for part in parts]
        covered.append([recall.low < 0.5 < recall.high for recall in recalls])
    knowing, naive = np.mean(covered, axis=0)
    assert 0.91 <= knowing <= 0.99 and naive < 0.6


@pytest.mark.parametrize("alike", ["groups", "times"])
def test_a_few_unlucky_customers_or_weeks_are_no_weak_segment(rng, alike):
    blocks, alarms = np.arange(2000) // 50, np.zeros(2)
    columns = [Column("region", "category")]
    for _ in range(30):
        frame = pd.DataFrame({"region": rng.choice(list("abcd"), 40)[blocks]})
        y = rng.normal(size=40)[blocks] + 0.3 * rng.normal(size=2000)
        parts = [held_out(REGRESSION, y, np.zeros(2000), **each) for each in ({alike: blocks}, {})]
        alarms += [bool(weakest_segments(frame, columns, part, np.zeros(1)).rows) for part in parts]
    assert alarms[0] <= 2 and alarms[1] >= 25


def test_a_weak_segment_is_found_with_its_positives_and_recall(rng):
    frame = pd.DataFrame({"shop": rng.choice(list("abcd"), 4000), "noise": rng.normal(size=4000)})
    p = rng.beta(0.3, 0.3, 4000).clip(0.01, 0.99)
    y = rng.random(4000) < np.where(frame.shop == "c", 0.5, p)
    columns = [Column("shop", "category"), Column("noise", "number")]
    part = held_out(BINARY, y, p, groups=np.arange(4000) // 4)
    (weak,) = weakest_segments(frame, columns, part, np.array([0.5, 0.5])).rows
    rows = frame.shop == "c"
    assert (weak.column, weak.value, weak.rows, weak.positives) == ("shop", "c", rows.sum(), y[rows].sum())
    assert weak.rates["recall"].value == pytest.approx(oracle.recall_score(y[rows], p[rows] >= 0.5))


def test_the_features_that_stand_in_are_named(rng, sex):
    is_f, postcode = sex == "f", rng.integers(0, 60, ROWS)
    frame = pd.DataFrame(
        {
            "sex": sex,
            "height": rng.normal(size=ROWS) - 1.5 * is_f,
            "postcode": (2 * postcode + is_f).astype(str),
            "note": np.where(is_f, "She called about the bill", "Called about the bill"),
            "leave": np.where(is_f & (rng.random(ROWS) < 0.5), rng.normal(size=ROWS), np.nan),
            "shop": postcode.astype(str),
            "noise": rng.normal(size=ROWS),
        }
    )
    kinds = {"postcode": "category", "shop": "category", "note": "text"}
    columns = [Column(name, kinds.get(name, "number")) for name in frame.columns[1:]]
    found = {
        proxy.column: proxy.association for proxy in find_proxies(frame, np.arange(ROWS), "sex", columns)
    }
    assert set(found) == {"height", "postcode", "note", "leave"} and found["note"] == pytest.approx(1)
    table = pd.crosstab(pd.qcut(frame.height, 10), sex)
    assert found["height"] == pytest.approx(stats.contingency.association(table), abs=0.03)
