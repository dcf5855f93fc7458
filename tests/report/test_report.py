"""The report, in a real browser."""

import shutil
import subprocess
import sys
from contextlib import chdir
from functools import cache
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
LONG = "the_registered_ownership_of_the_main_residence_at_the_time_of_application"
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
    "binary": [
        *CLASSIFIER,
        "Threshold",
        "Coefficients",
        "The single tree",
        "Scores by",
        "Whom to call",
        "Protected",
        "Scorecard",
    ],
    "multiclass": [*CLASSIFIER, "Commonest mistakes"],
    "regression": ["Residuals", "Interval coverage"],
}


def binary():
    frame = make_frame().replace({"y": {"yes": SCRIPT, "no": MATHS}, "colour": {"red": "</svg><b>\x0b赤"}})
    families = SMALL["families"] | {"tree": {"trials": 1}, "additive": {"trials": 1}}
    frame[LONG] = np.where(frame.index % 3, "Nonresidential", SCRIPT)
    return frame, {"families": families, "evaluate": {"by": ["colour"], "protected": [LONG]}}


def multiclass():
    frame = make_frame(rows=800)
    labels = np.array([SCRIPT, MATHS, *(f"a_long_name_for_the_class_{number}" for number in range(24))])
    return frame.assign(y=labels[((frame.a + frame.b / 9).rank(pct=True) * 25.9).astype(int)]), ONE_BOOSTER


def regression():
    frame = make_frame("regression", 200)
    noise = pd.DataFrame(np.random.default_rng(0).integers(0, 4, (200, 1496))).add_prefix("sensor_" * 8)
    return pd.concat([frame, noise], axis=1), ONE_BOOSTER


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    @cache
    def run(case):
        frame, changes = case()
        frame = frame.rename(columns={"a": SCRIPT, "b": MATHS})
        return Project.bare(tmp_path_factory.mktemp("report"), frame, changes).run("report")

    return run


@pytest.fixture(params=[binary, multiclass, regression])
def project(request, finished):
    return finished(request.param)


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


def test_a_section_with_nothing_to_say_is_left_out(page, project):
    found = project.json("reports/evaluation.json")
    sections = page.eval_on_selector_all("section", "all => all.map(each => '#' + each.id)")
    assert sections == page.eval_on_selector_all("nav a:not(.brand)", "all => all.map(each => each.hash)")
    assert ("#decide" in sections) == ("#fairness" in sections) == (found["task"] == "binary")
    assert ("#segments" in sections) == bool(found["by"] or found["weakest"]["rows"])


@pytest.mark.parametrize("project", [binary], indirect=True)
def test_the_slider_shows_the_rows_of_the_table(page, project):
    table = pd.read_csv(project.folder / "reports/thresholds.csv")
    at = table.threshold.tolist().index(0.5)
    for key, row in [("Shift", at), ("ArrowRight", at + 1), ("Home", 0), ("End", -1)]:
        page.press("#slider", key)
        text, (threshold, called, caught, precision) = page.inner_text("#chooser"), table.iloc[row, :4]
        assert f"threshold of {threshold:g}\n" in text and f"{precision:.1%}" in text
        assert f"You call {called:.0f} of 80 rows" in text and f"and catch {caught:.0f} of" in text


@pytest.mark.parametrize("project", [binary], indirect=True)
def test_the_menu_works_in_a_frame_like_mlflows(browser, project):
    page = browser.new_page()
    page.set_content('<iframe sandbox="allow-scripts" width="1200" height="600"></iframe>')
    show = "(frame, html) => frame.src = URL.createObjectURL(new Blob([html], {type: 'text/html'}))"
    page.locator("iframe").evaluate(show, (project.folder / "reports/index.html").read_text(encoding="utf-8"))
    frame = page.frame_locator("iframe")
    frame.locator("#slider").wait_for()
    frame.locator("nav a", has_text="Columns").click()
    assert 0 <= frame.locator("#columns").evaluate("each => each.getBoundingClientRect().top") < 100
    page.close()


def test_print_shows_every_column_and_folded_section(page):
    page.set_viewport_size({"width": 680, "height": 1000})  # A4, within its margins
    page.emulate_media(media="print")
    lost = page.evaluate(
        """[...document.querySelectorAll('td, th, pre, svg, li')].filter(each => {
            const {right, bottom} = each.getBoundingClientRect();
            const card = each.closest('.card').getBoundingClientRect();
            const spills = right > card.right + 1 || bottom > card.bottom + 1 || right > innerWidth;
            const scrolls = each.matches('pre') && each.scrollHeight > each.clientHeight;
            return !each.checkVisibility() || spills || scrolls;
        }).map(each => each.textContent)"""
    )
    assert page.locator("details:not([open])").count() and lost == []


def test_a_phone_breaks_no_word(page):
    page.set_viewport_size({"width": 360, "height": 800})
    broken = page.evaluate(
        """() => {
            document.querySelectorAll('details').forEach(each => each.open = true);
            const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), broken = [];
            while (texts.nextNode()) {
                for (const word of texts.currentNode.data.matchAll(/[A-Za-z]{2,}/g)) {
                    const range = new Range();
                    range.setStart(texts.currentNode, word.index);
                    range.setEnd(texts.currentNode, word.index + word[0].length);
                    if (range.getClientRects().length > 1) broken.push(word[0]);
                }
            }
            return broken;
        }"""
    )
    assert broken == []


@pytest.mark.parametrize("project", [multiclass], indirect=True)
def test_a_class_has_one_colour(page):
    pairs = page.evaluate(
        """[
            ...[...document.querySelectorAll('.key .swatch')].map(each =>
                [each.parentNode.textContent, each.style.backgroundColor]),
            ...[...document.querySelectorAll('#columns svg g:has(> g > use) + g > text')]
                .filter(each => /^(a_l|<|\\$)/.test(each.textContent))
                .map(each => [each.textContent, each.parentNode.previousElementSibling])
                .map(([label, line]) => [label, line.querySelector('use').style.fill]),
        ]"""
    )
    colours = {tuple(pair) for pair in pairs}
    assert (
        len(pairs) >= 8 and len(colours) == len(dict(colours)) == len({colour for _, colour in colours}) == 4
    )


@pytest.mark.parametrize("project", [regression], indirect=True)
def test_long_names_can_be_told_apart(page):
    labels = page.locator("#columns svg").first.evaluate(
        "svg => [...svg.querySelectorAll('g:has(> text)')].map(each => each.textContent.replace(/\\s/g, ''))"
    )
    sensors = [label for label in labels if label.startswith("sensor")]
    assert len(set(sensors)) == len(sensors) > 5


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
