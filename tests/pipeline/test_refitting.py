import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from foldwise.core import archive
from foldwise.core.errors import FoldwiseError
from foldwise.selection import ensemble
from tests.projects import Project, make_frame


def recipe_of(model):
    return [(m.family, m.rounds, m.weight, m.settings["features"]) for m in model.members]


def test_refit_without_an_ensemble_gives_one_fit(tmp_path):
    project, new = Project.bare(tmp_path, make_frame(), {"model.ensemble": False}), make_frame(seed=1)
    averaged, scores = project.train().model, project.validation.scores
    single = project.set({"model.refit": True}).train(start="train").model
    assert [len(member.fits) for member in single.members] == [1]
    assert project.validation.scores == scores
    assert 0 < np.abs(single.predict_proba(new) - averaged.predict_proba(new)).mean() < 0.06


@pytest.mark.parametrize("time", [None, "step"])
def test_refit_all_learns_the_test_rows_after_they_are_scored(tmp_path, time):
    frame = make_frame("regression").assign(step=np.arange(400))
    frame.loc[360:, ["colour", "y"]] = ["mauve", 200]
    changes = {"split": {"shuffle": False, "time": time}, "data.ignore": ["step"], "model.refit": True}
    project = Project.bare(tmp_path, frame, changes).run()
    scores = project.json("reports/metrics.json")
    assert project.model.predict(frame.tail(40)).mean() < 70
    project.set({"model.refit": "all"}).run(start="train")
    assert project.model.predict(frame.tail(40)).mean() > 150
    assert project.json("reports/metrics.json") == scores


@pytest.fixture(scope="module")
def january(tmp_path_factory):
    frame = make_frame("regression")
    frame["y"] += 15 * (frame.b % 4 == 0) + 10 * frame.a * (frame.colour == "red")
    project = Project.bare(tmp_path_factory.mktemp("january"), frame).train()
    assert len(project.model.members) > 1
    return project


def refreshed(folder, january, frame, changes=None):
    shutil.copytree(january.folder / "models/final", folder / "models/final")
    return Project.bare(folder, frame, {"search.reuse": "models/final"} | (changes or {}))


def test_reuse_refits_the_same_members_on_new_rows(tmp_path, january):
    frame = make_frame("regression", seed=1).assign(y=lambda rows: rows.y + 100, newcomer=np.arange(400) % 7)
    project = refreshed(tmp_path, january, frame).train()
    assert recipe_of(project.model) == recipe_of(january.model)
    assert sum(len(project.search(name).trials) for name in ("linear", "booster")) == len(
        january.model.members
    )
    assert project.model.predict(frame.drop(columns="newcomer")).mean() == pytest.approx(
        frame.y.mean(), abs=1
    )


def test_reusing_the_projects_own_model_settles_at_once(tmp_path, january):
    project = refreshed(tmp_path, january, make_frame("regression", seed=1)).train()
    stamps, digest = project.contents("data/interim/stamps"), archive.saved_digest(tmp_path / "models/final")
    assert project.train().contents("data/interim/stamps") == stamps
    assert archive.saved_digest(tmp_path / "models/final") == digest


@pytest.mark.parametrize(
    ("frame", "changes", "message"),
    [
        (make_frame("regression"), {"search.reuse": "nowhere"}, "holds no saved model"),
        (make_frame("regression"), {"search.reuse": "data/interim/schema"}, "holds no saved model"),
        (make_frame("regression"), {"families": {"forest": {}}}, "under families"),
        (make_frame("regression").drop(columns="b"), {}, r"'b'.*\nsearch.reuse.*data.ignore"),
    ],
)
def test_a_model_that_cannot_be_reused_says_why(tmp_path, january, frame, changes, message):
    shutil.copytree(january.folder / "data/interim/schema", tmp_path / "data/interim/schema")
    with pytest.raises(FoldwiseError, match=message):
        refreshed(tmp_path, january, frame, changes).train()


def test_a_reused_model_can_lose_a_column(tmp_path, january):
    frame = make_frame("regression").drop(columns="noise")
    model = refreshed(tmp_path, january, frame, {"data.ignore": ["noise"]}).train().model
    assert pd.Series(model.predict(frame)).corr(frame.y) > 0.8


def test_on_a_small_table_the_refit_joins_the_fold_models(tmp_path):
    project = Project.bare(tmp_path, make_frame("regression"), {"model.ensemble": False}).train()
    joined, new = project.model, make_frame("regression", seed=1)
    folds = replace(joined, members=[replace(member, whole=None) for member in joined.members]).predict(new)
    refitted = project.set({"model.refit": True}).train(start="train").model.predict(new)
    assert not np.allclose(folds, refitted)
    share = joined.members[0].whole_share
    np.testing.assert_allclose(joined.predict(new), (1 - share) * folds + share * refitted)


def test_a_light_member_predicts_with_one_plain_fit(tmp_path, monkeypatch):
    monkeypatch.setattr(ensemble, "select", lambda *_: np.array([0.95, 0.05]))
    families = {"booster": {"trials": 1}, "lightgbm": {"trials": 1}}
    heavy, light = Project.bare(tmp_path, make_frame(), {"families": families}).train().model.members
    assert len(heavy.shares()) == 6
    ((fit, share),) = light.shares()
    assert (fit.predictor.trees.rounds, share) == (round(light.rounds * 1.25**0.5), 1)


def test_the_fit_on_all_rows_counts_for_more_where_there_is_less_noise(tmp_path):
    frame, rng = make_frame("regression"), np.random.default_rng(5)
    targets = {"clean": 3 * frame.a + frame.b, "noise": rng.normal(size=len(frame))}
    models = {
        name: Project.bare(tmp_path / name, frame.assign(y=y)).train().model for name, y in targets.items()
    }
    assert models["clean"].members[0].whole_share == 0.75
    assert models["noise"].members[0].whole_share == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize(("space", "times"), [({}, 3), ({"learning_rate": 0.1}, 1)])
def test_the_fit_on_all_rows_is_refined_unless_params_set_its_steps(tmp_path, space, times):
    families = {"booster": {"trials": 1, "space": space}}
    (member,) = Project.bare(tmp_path, make_frame(), {"families": families}).train().model.members
    assert len(member.whole.predictor.trees.sizes) == times * round(member.rounds * 1.25**0.5)
