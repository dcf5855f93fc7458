import pytest

from foldwise.core.errors import FoldwiseError
from foldwise.project.params_file import read_params

DATA = "data: {path: table.csv, target: y}\n"
LEAST = DATA + "families: {linear: {}}\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        path = tmp_path / "params.yaml"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return read_params(path)

    return read


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        (LEAST + "splt: {}", ["splt is not a key", "'split'"]),
        (LEAST + "split: {fold: 3}", ["split.fold is not a key", "'folds'"]),
        (LEAST + "split: {fold: 3, sed: 1}", ["'folds'", "split.sed is not a key", "'seed'"]),
        (LEAST + "split: {1: 3}", ["split.1 is not a key"]),
        (LEAST + "splt: {}\nmodel: 3", ["'split'", "model cannot be 3"]),
        (LEAST + "folds: 3", ["folds is not a key", "'split.folds'"]),
        (LEAST + "model: {metric: f1}", ["model.metric is not a key", "'search.metric'"]),
        (LEAST + "features: {polynomial: {degre: 3}}", ["features.polynomial.degre ", "'degree'"]),
        (LEAST + "search: {effort: quik}", ["search.effort cannot be 'quik'", "'quick'"]),
        (LEAST + "search: {metric: logloss}", ["search.metric", "'log_loss'"]),
        (LEAST + "search: {metric: auc}", ["search.metric", "'roc_auc'"]),
        (LEAST + "checks: {fail_on: [target_copy, imbalanced]}", ["checks.fail_on", "mean 'imbalance'"]),
        (LEAST + "split: {test_size: 20}", ["split.test_size cannot be 20", "less than 1"]),
        (LEAST + "split: {folds: 1}", ["split.folds cannot be 1", "2", "leave_one_out"]),
        (LEAST + "split: {gap: .inf}", ["split.gap cannot be inf"]),
        (LEAST + "split: 3", ["split cannot be 3"]),
        (LEAST + "model: {refit: al}", ["model.refit", "all"]),
        (LEAST + "model: {threshold: 50}", ["model.threshold cannot be 50"]),
        (LEAST + "model: {clip: [5, 1]}", ["model.clip", "[lowest, highest]"]),
        (LEAST + "model: {clip: [0]}", ["model.clip", "[lowest, highest]"]),
        (LEAST + "model: {clip: 0}", ["model.clip", "[lowest, highest]"]),
        (LEAST + "model: {clip: [.nan, 1]}", ["model.clip"]),
        (LEAST + "model: {costs: {false_positive: 1}}", ["model.costs.false_negative is missing"]),
        (LEAST + "model: {costs: {false_positive: 1, false_negativ: 1}}", ["mean 'false_negative'"]),
        (DATA + "families: {boostr: {}}", ["families.boostr", "'booster'"]),
        (DATA + "families: {booster: {trails: 3}}", ["families.booster.trails", "'trials'"]),
        (DATA + "families: {booster: {learning_rate: 0.1}}", ["families.booster.space"]),
        (DATA + "families: {booster: {trials: 0}}", ["families.booster.trials cannot be 0"]),
        (DATA + "families: {'a;b': {estimator: x.Y}}", ["'a;b'", "one word"]),
        (DATA + "families: {}", ["families"]),
        (DATA + "families: [linear]", ["families cannot be"]),
        (DATA, ["families is missing"]),
        ("data: {path: t.csv}\nfamilies: {linear: {}}", ["data.target is missing"]),
        (LEAST.replace("y}", "y, columns: {age: {mim: 3}}}"), ["data.columns.age.mim", "'min'"]),
        (LEAST.replace("y}", "y, columns: {2024: {type: numbr}}}"), ["data.columns.2024.type", "'number'"]),
        ("", ["data is missing"]),
        ("- a", ["params.yaml: it cannot be ['a']"]),
        (LEAST + "split: {folds: 3", ["not valid YAML", "line 3"]),
        (LEAST + "split: {}\nsplit: {}", ["not valid YAML", "duplicate key"]),
        (LEAST + "split: {test_from: 2024-13-01}", ["not valid YAML", "month"]),
        (LEAST.encode() + b"# gr\xf6\xdfe", ["not valid YAML"]),
    ],
)
def test_a_mistake_names_itself_and_the_fix(read, text, parts):
    with pytest.raises(FoldwiseError) as raised:
        read(text)
    assert [part for part in parts if part not in str(raised.value)] == [], raised.value


def test_every_mistake_is_listed_at_once(read):
    with pytest.raises(FoldwiseError) as raised:
        read(LEAST + "split: {folds: 0, sed: 1}\nsearch: {effort: max}")
    assert len(str(raised.value).splitlines()) == 3


def test_blank_sections_take_their_defaults(read):
    assert read(DATA + "split:\nmodel:\nfamilies:\n  linear:\n") == read(LEAST)


def test_names_stay_text_and_one_name_is_a_list(read):
    params = read(
        "data: {path: t.csv, target: 2024, ignore: no}\nfamilies: {linear: {}}\n"
        "split: {test_from: 2024-01-31, test_size: 1e-1}\nchecks: {fail_on: imbalance}"
    )
    assert (params.data.target, params.data.ignore) == ("2024", ["no"])
    assert (params.split.test_from, params.split.test_size) == ("2024-01-31", 0.1)
    assert params.checks.fail_on == ["imbalance"]


def test_outside_a_project_says_how_to_make_one(tmp_path):
    with pytest.raises(FoldwiseError, match="foldwise init"):
        read_params(tmp_path / "params.yaml")


def test_the_users_own_stage_may_keep_its_params_here(read, tmp_path):
    (tmp_path / "dvc.yaml").write_text("stages:\n  prepare: {cmd: make, params: [cleaning.least_rows]}")
    assert read(LEAST + "cleaning: {least_rows: 3}") == read(LEAST)
    with pytest.raises(FoldwiseError, match="splt is not a key"):
        read(LEAST + "cleaning: {least_rows: 3}\nsplt: {}")
