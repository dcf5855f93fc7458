"""The report, in a real browser."""

import shutil
import subprocess
import sys
from contextlib import chdir
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from foldwise.project.results import load_evaluation, load_findings
from foldwise.report.summary import summarise
from tests.projects import SMALL, SMALL_BOOSTER, Project, make_frame

SCRIPT, MATHS = "<script>alert(1)</script>", "$x_1$"
ONE_BOOSTER = {"families": {"booster": SMALL_BOOSTER | {"trials": 1}}}
EVERYWHERE = [
    "What needs attention",
    "What to do next",
    "Leaderboard",
    "Learning curve",
    "Permutation importance",
]
EVERYWHERE += ["Partial dependence", "Winning hyperparameters", "Reproduce"]
CLASSIFIER = [
    "ROC curve",
    "Precision and recall",
    "Gains",
    "Lift by decile",
    "Confusion matrix",
    "Reliability curve",
]
HEADINGS = {
    "binary": [*CLASSIFIER, "Threshold", "Coefficients", "The single tree", "Scores by"],
    "multiclass": [*CLASSIFIER, "Commonest mistakes"],
    "regression": ["Residuals", "Interval coverage"],
}


def binary():
    frame = make_frame().replace({"y": {"yes": SCRIPT, "no": MATHS}, "colour": {"red": "</svg><b>\x0b赤"}})
    families = SMALL["families"] | {"tree": {"trials": 1}}
    return frame, {"families": families, "evaluate.by": ["colour"]}


def multiclass():
    frame = make_frame(rows=800)
    labels = np.array([SCRIPT, MATHS, *(f"a_long_name_for_the_class_{number}" for number in range(24))])
    return frame.assign(y=labels[((frame.a + frame.b / 9).rank(pct=True) * 25.9).astype(int)]), ONE_BOOSTER


def regression():
    frame = make_frame("regression", 200)
    noise = pd.DataFrame(np.random.default_rng(0).integers(0, 4, (200, 1496))).add_prefix("sensor_" * 8)
    return pd.concat([frame, noise], axis=1), ONE_BOOSTER


@pytest.fixture(scope="module", params=[binary, multiclass, regression])
def project(request, tmp_path_factory):
    frame, changes = request.param()
    frame = frame.rename(columns={"a": SCRIPT, "b": MATHS})
    return Project.bare(tmp_path_factory.mktemp("report"), frame, changes).run("report")


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, project):
    page, events = browser.new_page(viewport={"width": 1280, "height": 800}), []
    for event in ("dialog", "pageerror", "console", "request"):
        page.on(event, lambda what, event=event: events.append((event, what)))
    page.goto((project.folder / "reports/index.html").as_uri())
    yield page
    page.close()
    assert [event for event, _ in events] == ["request"]  # for the page itself


def test_the_first_screen_gives_the_verdict(page, project):
    found = project.json("reports/evaluation.json")
    estimate, tile = found["estimates"][found["metric"]], page.locator(".tile").first.inner_text()
    assert "clearly beats predicting the average" in page.inner_text(".verdict")
    for value in (*estimate.values(), found["baseline"]["scores"][found["metric"]]):
        assert f"{value:#.4g}" in tile
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.locator("#attention").bounding_box()["y"] < 700


def test_every_section_is_there(page, project):
    headings = page.locator("h2, h3").all_inner_texts()
    for wanted in EVERYWHERE + HEADINGS[project.json("reports/evaluation.json")["task"]]:
        assert any(heading.startswith(wanted) for heading in headings), wanted
    assert page.locator("svg").count() == len(list((project.folder / "reports/charts").iterdir()))
    assert (project.folder / "reports/index.html").stat().st_size < 600_000


def test_the_users_text_stays_text(page, project):
    assert page.locator("script").count() == 1  # our own
    charts = {path.stem: ElementTree.parse(path) for path in (project.folder / "reports/charts").iterdir()}
    for text in (SCRIPT, MATHS):
        assert text in page.locator("#data th").all_inner_texts()
        assert text in page.locator("svg text").all_text_contents()
        assert text in charts["importance"].getroot().itertext()


@pytest.mark.parametrize("width", [360, 768, 1280])
def test_nothing_spills_or_shrinks_out_of_sight(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    unreadable = page.evaluate(
        """[...document.querySelectorAll('svg text')].filter(text => {
            const own = text.getBoundingClientRect(), chart = text.ownerSVGElement.getBoundingClientRect();
            const {a, b} = text.getScreenCTM();
            const size = parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
            return size < 8 || own.left < chart.left - 1 || own.right > chart.right + 1;
        }).map(text => text.textContent)"""
    )
    assert unreadable == []


def test_a_rerun_gives_the_same_bytes_whatever_the_users_matplotlib_settings(project):
    before = project.contents("reports")
    with matplotlib.rc_context({"lines.solid_capstyle": "round", "axes.facecolor": "black"}):
        assert project.run("report", "report").contents("reports") == before


def test_the_closing_summary(project):
    found = project.json("reports/evaluation.json")
    with chdir(project.folder):
        text = summarise(load_evaluation(), load_findings())
    assert all(family["family"] in text for family in found["families"])
    assert all(f"{value:#.4g}" in text for value in found["estimates"][found["metric"]].values())


def test_the_closing_summary_imports_no_heavy_library():
    code = "import sys, foldwise.report.summary; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"pandas", "scipy", "jinja2", "matplotlib"} & set(modules.split())
