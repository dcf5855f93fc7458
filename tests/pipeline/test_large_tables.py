"""A search on a sample, and a last fit on every row. `split.search_rows` lets a small table stand in."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import root_mean_squared_error

import foldwise
from foldwise.core.errors import FoldwiseError
from foldwise.core.params import DataParams, SplitParams
from foldwise.io import limits
from foldwise.schema.declared import Declared
from foldwise.schema.ingest import ingest
from foldwise.splitting import planning
from foldwise.tuning import last_fit
from tests.projects import Project

QUIET = {"verbose": False, "search": {"effort": "quick"}}


def shops(rows, seed=0):
    """Each of 300 shops has its own level, which takes many rows to learn."""
    rng, levels = np.random.default_rng(seed), np.random.default_rng(9).normal(size=300)
    shop, x = rng.integers(300, size=rows), rng.normal(size=rows)
    y = levels[shop] + np.sin(3 * x) + rng.normal(size=rows) / 3
    return pd.DataFrame(
        {"shop": [f"s{at}" for at in shop], "x": x, "day": rng.integers(500, size=rows), "y": y}
    )


def table_of(frame):
    return ingest(Declared(DataParams(path="rows", target="y")), frame)


@pytest.mark.parametrize("family", ["booster", "mlp", "linear"])
def test_the_rows_outside_the_sample_lower_the_loss(family):
    frame, new, families = shops(15_000), shops(3000, seed=1), {family: {"trials": 1}}

    def loss(rows, **split):
        split |= {"test_size": 0, "group": "none", "time": "none"}
        model = foldwise.fit(rows, "y", families=families, split=split, **QUIET).model
        assert len(model.seen) == len(rows)
        return root_mean_squared_error(new.y, model.predict(new))

    assert loss(frame, search_rows=1000) < 0.85 * loss(frame[:1000])


@pytest.mark.parametrize("keys", [{}, {"group": "shop"}, {"time": "day"}])
def test_the_folds_of_a_sample_keep_groups_and_time_order(keys):
    frame = shops(6000)
    plan = planning.make_plan(table_of(frame), SplitParams(search_rows=900, **keys))
    assert np.array_equal(plan.train, planning.make_plan(table_of(frame), SplitParams(**keys)).train)
    held = np.unique(np.concatenate([rows for fold in plan.folds for rows in (fold.train, fold.valid)]))
    assert len(held) == plan.sample_rows == 900
    for fold in plan.folds:
        learnt, scored = frame.iloc[plan.train[fold.train]], frame.iloc[plan.train[fold.valid]]
        assert set(learnt.shop).isdisjoint(scored.shop) == ("group" in keys)
        assert (learnt.day.max() < scored.day.min()) == ("time" in keys)


@pytest.mark.parametrize(("positives", "sample"), [(5000, 500), (100, 1000), (20, 4000)])
def test_a_rare_class_enlarges_the_sample_and_keeps_its_share(monkeypatch, positives, sample):
    monkeypatch.setattr(planning, "_SEARCH_ROWS", 500)
    monkeypatch.setattr(planning, "_ROWS_OF_A_CLASS", 10)
    frame = shops(10_000).assign(y=np.arange(10_000) < positives)
    plan = planning.make_plan(table_of(frame), SplitParams(test_size=0))
    scored = frame.y.to_numpy()[np.concatenate([fold.valid for fold in plan.folds])]
    assert len(scored) == sample and scored.mean() == positives / 10_000


def test_a_last_fit_that_would_not_fit_in_memory_takes_fewer_rows(monkeypatch):
    monkeypatch.setattr(last_fit, "_MOST_CELLS", 16_000)
    families, split = {"booster": {"trials": 1}}, {"search_rows": 1000}
    (member,) = foldwise.fit(shops(8000), "y", families=families, split=split, **QUIET).model.members
    assert member.fits[0].recipe.key == "plain/None/4000"


def test_a_sampled_run_gives_the_same_bytes_on_any_cores_and_says_what_it_did(tmp_path):
    changes = {"split.search_rows": 500, "families": {"booster": {"trials": 1}}}
    one, four = (
        Project.bare(tmp_path / str(cores), shops(3000), changes | {"compute.cores": cores}).run("report")
        for cores in (1, 4)
    )
    assert one.contents() == four.contents()
    page = (one.folder / "reports/index.html").read_text("utf-8")
    assert "a sample of 500 of the training rows" in page and "refitted on all training rows" in page


def test_a_file_with_too_many_cells_is_refused_before_a_row_is_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TABLE_CELLS", 1000)
    file = tmp_path / "table.csv"
    file.write_text("a,b,y\n" + "1,2,3\n" * 400 + "1,2,3,a row that a parser would refuse first\n")
    with pytest.raises(FoldwiseError, match="more than the limit for training"):
        ingest(Declared(DataParams(path=str(file), target="y")))
