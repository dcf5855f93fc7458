"""What the page and the model card say, for variations on one run."""

import doctest
import random
import subprocess
import warnings
from contextlib import chdir
from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from markdown_it import MarkdownIt
from ruamel.yaml import YAML

from foldwise.core.findings import Finding
from foldwise.evaluation.results import Comparison, Estimate
from foldwise.project.git import git_state
from foldwise.project.params_file import read_params
from foldwise.project.results import load_evaluation, load_inspection
from foldwise.report import names, verdict
from foldwise.report.page import Run, make_model_card, make_page
from foldwise.report.provenance import Provenance, winning_params
from foldwise.report.summary import HOLDS_ROWS, family_standings, summarise
from tests.projects import Project, make_frame

AWKWARD = "a|b *c* _d_ <img src=x> [e](http://f) `g` &amp;"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    frame = make_frame().rename(columns={"a": AWKWARD}).assign(sex=["f", AWKWARD] * 200)
    return Project.bare(tmp_path_factory.mktemp("wording"), frame, {"evaluate.protected": "sex"}).run(
        "explain"
    )


@pytest.fixture
def run(project):
    with chdir(project.folder):
        return Run(load_evaluation(), load_inspection(), [], read_params(), Provenance("1" * 32, "2" * 32))


def first_screen(page):
    return page[page.index("<header") : page.index("<main")]


def test_rows_in_the_model_and_what_the_split_found_come_first(run):
    assert HOLDS_ROWS not in make_model_card(run)
    others = [Finding("imbalance", "warning", "Something else.", "")] * 5
    split = Finding("repeated_entity", "warning", "Customers repeat.", "Set split.group.")
    model, data = replace(run.found.model, holds_rows=True), replace(run.found.data, group="customer")
    run = replace(run, found=replace(run.found, model=model, data=data), checks=[*others, split])
    page, card = make_page(run, {})[0], make_model_card(run)
    unfolded = first_screen(page).partition("<details>")[0]
    assert HOLDS_ROWS in unfolded and "Customers repeat." in unfolded
    assert HOLDS_ROWS in card.partition("## Purpose")[0] and HOLDS_ROWS in summarise(run.found, [])
    assert all("Each value of “customer” stays on one side" in text for text in (page, card))


def test_the_card_keeps_the_users_text_as_text(run):
    tokens = MarkdownIt("commonmark").enable("table").parse(make_model_card(run))
    inline = [token.children for token in tokens if token.type == "inline"]
    assert ["".join(each.content for each in children) for children in inline].count(AWKWARD) == 3
    kinds = {each.type for children in inline for each in children}
    assert not kinds & {"html_inline", "link_open", "em_open", "image"}
    headings = [
        tokens[at + 1].content for at, token in enumerate(tokens) if token.tag == "h2" and token.nesting > 0
    ]
    assert headings == ["Purpose", "Data", "Scores", "Scores by group", "Limits", "How to reproduce"]


def test_reproduce_names_python_the_learners_and_uncommitted_changes(run, tmp_path):
    def git(*words):
        subprocess.run(
            ["git", "-c", "user.name=a", "-c", "user.email=a@b", *words], check=True, capture_output=True
        )

    with chdir(tmp_path):
        git("init")
        assert git_state() is None
        files = [tmp_path / name for name in ("params.yaml", "dvc.lock", "same.py")]
        for file in files:
            file.write_text("old")
        git("add", ".")
        git("commit", "-m", "First")
        for file in files[:2]:
            file.write_text("new")
        state = git_state()
    assert state.uncommitted == ("params.yaml",)
    run = replace(run, origin=replace(run.origin, git=state))
    for text in (make_page(run, {})[0].partition('id="reproduce"')[2], make_model_card(run)):
        assert all(word in text for word in (state.commit[:12], "ncommitted changes", "Python", "xgboost"))


@pytest.mark.parametrize(
    ("standing", "row", "caption"),
    [
        ("tied", "too close to call", "cannot be told from"),
        ("worse", "behind", "is clearly the best"),
        ("seems worse", "far behind, on a few rows", "a few rows make the difference"),
    ],
)
def test_the_caption_agrees_with_the_familys_row(run, standing, row, caption):
    best, other = run.found.families
    found = replace(run.found, families=[best, replace(other, standing=standing, is_tied=standing == "tied")])
    assert family_standings(found) == ["best", row] and caption in verdict.families_in_words(found)


def test_an_ensemble_below_a_single_trial_is_explained(run):
    behind = Comparison(0.41, 0.40, Estimate(-0.01, -0.03, 0.01), "tied")
    lucky = run.found.trials[0].scores["log_loss"]
    text = verdict.ensemble_in_words(replace(run.found, ensemble=behind, cv={"log_loss": lucky + 0.01}))
    assert "The ensemble is behind because" in text and "partly lucky" in text
    ahead = replace(run.found, ensemble=replace(behind, gain=Estimate(0.01, 0, 0.02)), cv={"log_loss": 0.0})
    assert "because" not in verdict.ensemble_in_words(ahead)


def test_the_winning_params_can_be_pasted(run, tmp_path):
    pasted = YAML(typ="safe").load(winning_params(run.found, run.params))
    frame = make_frame().rename(columns={"a": AWKWARD})
    again = Project.bare(tmp_path, frame, pasted).run("tune")
    for family, block in pasted["families"].items():
        (trial,) = again.search(family).trials
        assert trial.settings == block["space"]
    assert run.found.model.members[0].settings in [block["space"] for block in pasted["families"].values()]


def test_the_callers_settings_are_left_alone(run):
    def state():
        draws = np.random.get_state()[1].tolist(), random.getstate()  # noqa: NPY002
        return dict.copy(matplotlib.rcParams), list(warnings.filters), draws

    with matplotlib.rc_context({"font.size": 33}):
        before = state()
        make_page(run, {})
        assert state() == before


@pytest.mark.parametrize("letters", [4, 11, 16, 48])
def test_long_names_stay_apart(letters):
    assert doctest.testmod(names) == (0, 1)
    long = [f"{'x' * 30}_{a}_{'y' * 60}_{b}_{'z' * 30}" for a in ("one", "two", "ten") for b in range(12)]
    short = names.told_apart(long, letters)
    assert len(set(short)) == len(long) and max(map(len, short)) <= letters
