import pytest

from foldwise.features.views import VIEWS
from tests.projects import Project, make_frame

BOOSTED = {"trials": 5, "space": {"rounds": 20, "learning_rate": 0.2}}
FAMILIES = {
    "linear": {},  # as many trials as the budget admits
    "forest": {"trials": 3, "space": {"n_estimators": 8}},
    "booster": {"trials": 8, "space": BOOSTED["space"] | {"features": list(VIEWS)}},
    "lightgbm": BOOSTED,
    "xgboost": BOOSTED,
}


@pytest.mark.parametrize(
    ("task", "changes"),
    [("binary", {}), ("multiclass", {"split.repeats": 2}), ("regression", {"model.refit": "all"})],
)
def test_any_number_of_cores_gives_the_same_bytes(tmp_path, task, changes):
    changes = {"families": FAMILIES, "split.folds": 3} | changes
    one, *others = (
        Project.bare(tmp_path / str(cores), make_frame(task, 300), changes | {"compute.cores": cores}).run()
        for cores in (1, 2, 7)
    )
    for other in others:
        for folder in ("data", "models", "reports"):
            expected, found = one.contents(folder), other.contents(folder)
            assert [name for name in expected | found if expected.get(name) != found.get(name)] == []
