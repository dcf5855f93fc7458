"""Each check finds what was planted, and nothing in clean data."""

import inspect
import re

import numpy as np
import pandas as pd
import pytest

from foldwise.checks.running import run_checks
from foldwise.core.modules import import_all
from foldwise.core.params import Params
from foldwise.splitting.probe.choosing import choose_plan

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
        plan, discoveries = choose_plan(table, params.split)
        found = run_checks(table, plan, params, champion, discoveries)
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
    assert "30 of 430" in message and "training rows: 0." in message
    finding = check(frame[:300], test_path=str(save(frame[293:], "test.parquet")))["duplicate_rows"]
    assert finding.severity == "warning" and finding.message.endswith(": 7.")
    assert check(frame[["k", "y"]]) == {}


def test_oversampled_rows_are_counted_and_scored(check):
    frame = clean()
    frame = pd.concat([frame, *[frame[frame.y == "bad"][:20]] * 24])
    finding = check(frame)["duplicate_rows"]
    assert finding.severity == "warning" and "480 of 880" in finding.message
    random, safe = map(float, re.findall(r"\d\.\d{3}", finding.message))
    assert random > safe and "split.group" in finding.advice
    allowed = check(frame, {"group": "none"})["duplicate_rows"]
    assert allowed.severity == "note" and "480 of 880" in allowed.message


@pytest.mark.parametrize(("name", "values"), [("patient_id", int), ("customer", str), ("who", "P{}".format)])
def test_an_entity_that_flatters_is_named_without_its_values(check, name, values):
    frame = clean().assign(**{name: [values(7000 + at % 80) for at in range(N)]})
    assert check(frame) == {}
    frame["y"] = np.tile(frame.y[:80], 5)
    finding = check(frame)["repeated_entity"]
    assert finding.columns == (name,) and f"set split.group to {name!r}" in finding.advice
    assert not re.search(r"70\d\d", str(finding))
    assert check(frame, {"group": name}) == {}
    assert "repeated_entity" not in check(frame, {"group": "none"})
    assert check(frame, fail_on=["repeated_entity"])["repeated_entity"].severity == "error"


def test_entities_that_the_users_test_rows_share_are_counted(check, save):
    frame = clean().assign(patient=[f"P{at % 80}" for at in range(N)], y=lambda f: np.tile(f.y[:80], 5))
    test = save(frame[:30].assign(a=0.5, patient=[f"P{at}" for at in range(68, 98)]), "test.parquet")
    assert "But 12 rows" in check(frame, test_path=str(test))["repeated_entity"].message


def test_a_date_is_named_only_if_the_rows_drift(check):
    frame = clean("regression").sort_values("day")
    assert check(frame) == {}
    frame["y"] += 3 * np.sin(frame.day.dt.day_of_year / 15)
    finding = check(frame)["time_order"]
    assert finding.columns == ("day",) and "set split.time to 'day'" in finding.advice
    assert check(frame, {"time": "day"}) == check(frame, {"time": "none"}) == {}


def notes(*words):
    """Filler in random order, with each row's word among it."""
    rng = np.random.default_rng(0)
    filler = ["called", "about", "the", "bill", "asked", "for", "help", "with", "router"]
    return [" ".join(rng.permutation([*rng.choice(filler, 7), *own])) for own in zip(*words, strict=True)]


def sometimes(share):
    return np.random.default_rng(1).random(N) < share


@pytest.mark.parametrize(
    ("task", "leak", "said"),
    [
        ("binary", lambda f: notes(f.y.map({"bad": "cancelled", "good": "renewed"})), "says"),
        ("binary", lambda f: notes(np.where((f.y == "bad") & sometimes(0.8), "left", "x")), "'left'"),
        ("multiclass", lambda f: notes(np.where(f.y == "x", "escalated", "ok")), "'escalated'"),
        ("regression", lambda f: notes(pd.qcut(f.y, 4, list("ABCD"))), "one of its words"),
        ("regression", lambda f: notes(f.y.map("${:,.4f}".format)), "written"),
        ("binary", lambda f: pd.Series(notes(f.index.astype(str))).where(f.y == "bad"), "it is"),
        ("multiclass", lambda f: f.day.where(f.y == "w"), "in 100% of the rows"),
        ("binary", lambda f: f.b.where((f.y == "bad") & sometimes(0.6)), "it is filled"),
        ("binary", lambda f: (f.y == "bad") & sometimes(0.6), "'True'"),
        ("binary", lambda f: np.where((f.y == "bad") & sometimes(0.6), f.a.abs(), 0), "commonest value"),
        ("multiclass", lambda f: np.where((f.y == "z") & sometimes(0.6), "closed", f.k), "'closed'"),
    ],
)
def test_a_leak_through_a_word_a_blank_or_a_level_is_found(check, task, leak, said):
    (finding,) = check(clean(task).assign(leak=leak)).values()
    assert (finding.check, finding.columns) == ("leaky_column", ("leak",))
    assert said in finding.message and "data.ignore" in finding.advice


def test_a_reference_that_only_claims_have_is_found(check):
    frame = clean("regression").assign(y=lambda f: f.y.where(sometimes(0.3), 0))
    frame["claim"] = pd.Series([f"C{at}" for at in range(N)]).where(frame.y > 0)
    assert check(frame) == {}
    assert check(frame, features=["a", "claim"])["leaky_column"].columns == ("claim",)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_honest_words_blanks_and_flags_are_quiet(check, task):
    frame = clean(task)
    words = np.where(frame.a > 0, "happy", "cross"), frame.index.astype(str)
    assert check(frame.assign(note=notes(*words), gappy=frame.a.where(frame.b > 0), flag=frame.a > 1.5)) == {}


def test_rows_of_weight_zero_take_no_part(check):
    frame = clean("regression").assign(w=1, same=1)
    junk = frame[:60].assign(w=0, a=1e9, y=1e9, same=2)
    junk.loc[:9, ["y", "b"]] = [np.nan, np.inf]
    assert list(check(pd.concat([frame, junk, junk]), weight="w")) == ["constant_column"]
    labelled = clean().assign(w=1)
    assert check(pd.concat([labelled, clean(seed=1)[:3].assign(w=0, y="?")]), weight="w") == {}


def test_each_check_is_a_module_of_its_name():
    for module in import_all("foldwise.checks.catalogue"):
        assert f'"{module.__name__.rpartition(".")[2]}",' in inspect.getsource(module)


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
