import shutil
import time
from collections import defaultdict

import numpy as np
import pytest

from foldwise.core.errors import FoldwiseError
from foldwise.families.linear import Linear
from foldwise.tuning import schedule
from foldwise.tuning.executors import store
from tests.projects import Project, make_frame

ALPHAS = {"features": "scaled", "l1_ratio": 0.0, "alpha": {"log": [0.01, 10]}}


class Spy:
    """Records the linear family's fits, and calls `before(job)` first."""

    def __init__(self):
        self.alphas, self.before = [], lambda job: None


@pytest.fixture
def spy(monkeypatch):
    spy, fit = Spy(), Linear.fit

    def watched(family, job):
        spy.before(job)
        spy.alphas.append(job.settings["alpha"])
        return fit(family, job)

    monkeypatch.setattr(Linear, "fit", watched)
    return spy


def linear(folder, trials, changes=None, **space):
    families = {"linear": {"trials": trials, "space": ALPHAS | space}}
    return Project.bare(folder, make_frame("regression"), {"families": families} | (changes or {}))


def statuses(project, by="alpha"):
    return {trial.settings[by]: trial.status for trial in project.search("linear").trials}


def test_trials_are_distinct_and_stay_in_the_space(tmp_path):
    alphas = list(statuses(linear(tmp_path, 12).run("tune")))
    assert len(alphas) == 12 and min(alphas) >= 0.01 and max(alphas) <= 10


def test_the_seed_decides_the_draws(tmp_path):
    draws = [list(statuses(linear(tmp_path / str(s), 12, {"split.seed": s}).run("tune"))) for s in (0, 1)]
    assert draws[0] != draws[1]


def test_a_clear_loser_is_raced_out_and_never_a_member(tmp_path, spy):
    project = linear(tmp_path, 9, alpha=[1.0, 2.0, 1e6]).run("tune")
    assert statuses(project) == {1.0: "complete", 2.0: "complete", 1e6: "raced_out"}
    assert spy.alphas.count(1e6) < spy.alphas.count(1.0) == 5
    assert all(member.settings["alpha"] < 1e6 for member in project.train("train").model.members)


def test_on_many_rows_a_clear_loser_meets_only_a_quarter_of_them(tmp_path, spy, monkeypatch):
    monkeypatch.setattr(schedule, "_LEAST_HEAT_ROWS", 100)
    monkeypatch.setattr(Linear, "defaults", {"alpha": 1e6})
    monkeypatch.setattr(Linear, "starts", [{"alpha": 1.0}, {"alpha": 2.0}])
    rows = defaultdict(list)
    spy.before = lambda job: rows[job.settings["alpha"]].append(round(len(job.y), -1))
    project = linear(tmp_path, 3, {"search.effort": "standard", "split.repeats": 1}, alpha=[1.0, 2.0, 1e6])
    assert statuses(project.run("tune")) == {1e6: "raced_out", 1.0: "complete", 2.0: "complete"}
    assert rows == {1e6: [60] * 2, 1.0: [60] * 2 + [260] * 5, 2.0: [60] * 2 + [260] * 5}


@pytest.mark.parametrize("family", ["booster", "lightgbm", "xgboost"])
def test_a_booster_stops_early_and_keeps_the_fits_that_were_scored(tmp_path, family):
    families = {family: {"trials": 1, "space": {"rounds": 3000, "learning_rate": 0.3}}}
    project = Project.bare(tmp_path, make_frame(), {"families": families}).train()
    trial, training = project.search(family).best, project.training_set
    assert trial.rounds < trial.curve.rounds[-1] < 300 and not trial.hit_round_limit
    again = [
        fit.predict(fit.recipe.apply(training.rows.matrix.take(fold.valid)))
        for fit, fold in zip(project.model.members[0].fits, training.folds, strict=True)
    ]
    np.testing.assert_allclose(np.concatenate(again), trial.out_of_fold, atol=1e-5)


@pytest.mark.parametrize("fits_that_work", [0, 4])
def test_a_trial_that_raises_is_recorded_and_the_search_goes_on(tmp_path, spy, fits_that_work):
    def fail(job):
        if job.settings["alpha"] == 1 and spy.alphas.count(1) >= fits_that_work:
            raise ArithmeticError("singular")

    spy.before = fail
    project = linear(tmp_path, 3, {"compute.cores": 1}, alpha=[1.0, 2.0, 3.0]).train()
    assert statuses(project) == {1.0: "failed", 2.0: "complete", 3.0: "complete"}
    assert "ArithmeticError: singular" in [trial.error for trial in project.search("linear").trials]


def test_a_family_whose_trials_all_fail_stops_the_run_with_the_cause(tmp_path, spy):
    spy.before = lambda job: 1 / 0
    with pytest.raises(FoldwiseError, match=r"Every trial of linear failed(.|\n)*division by zero"):
        linear(tmp_path, 3).run("tune")


def test_a_lack_of_memory_is_no_result(tmp_path, spy):
    def exhaust(job):
        if job.settings["alpha"] == 2:
            raise MemoryError

    spy.before = exhaust
    with pytest.raises(MemoryError):
        linear(tmp_path, 2, alpha=[1.0, 2.0]).run("tune")


def test_max_seconds_ends_with_what_it_has_and_says_so(tmp_path, spy, capsys):
    spy.before = lambda job: time.sleep(0.02)
    project = linear(tmp_path, 500, {"search.max_seconds": 0.01}).train()
    assert 0 < len(statuses(project)) < 500
    assert not project.model.is_reproducible
    assert "not reproducible" in capsys.readouterr().out
    assert project.set({"search.max_seconds": 600, "families.linear.trials": 2}).train().model.is_reproducible


def test_raising_trials_from_20_to_40_runs_20(tmp_path, spy):
    project = linear(tmp_path / "raised", 20).run("tune")
    first, spy.alphas = set(spy.alphas), []
    project.set({"families.linear.trials": 40}).run("tune")
    assert len(first) == len(set(spy.alphas) - first) == len(set(spy.alphas)) == 20
    at_once = linear(tmp_path / "at once", 40).run("tune")
    assert project.contents("models/tuned") == at_once.contents("models/tuned")


@pytest.mark.parametrize(
    "change", [{"split.seed": 1}, {"features.categorical.encoding": "count"}, {"search.metric": "mae"}]
)
def test_trials_of_other_folds_features_or_metrics_are_not_reused(tmp_path, spy, change):
    project = linear(tmp_path, 1).run("tune")
    project.run("tune")
    assert len(spy.alphas) == 5
    project.set(change).run("tune")
    assert len(spy.alphas) == 10


def test_the_store_is_safe_to_damage_or_delete(tmp_path):
    project, kept = linear(tmp_path, 3).run("tune"), tmp_path / ".foldwise/trials"
    expected = project.contents("models/tuned")
    for number, file in enumerate(sorted(kept.glob("*/*"))):
        if number % 3 == 0:
            file.write_bytes(file.read_bytes()[:-20])
    assert project.run("tune").contents("models/tuned") == expected
    shutil.rmtree(kept)
    assert project.run("tune").contents("models/tuned") == expected


def test_the_store_is_bounded_and_keeps_the_latest(tmp_path, spy, monkeypatch):
    project = linear(tmp_path, 2).run("tune")

    def size():
        return sum(map(len, project.contents(".foldwise/trials").values()))

    monkeypatch.setattr(store, "MAX_BYTES", int(1.5 * size()))
    for seed in (1, 2, 3):
        project.set({"split.seed": seed}).run("tune")
        assert size() <= store.MAX_BYTES
    spy.alphas = []
    project.run("tune")
    assert spy.alphas == []
