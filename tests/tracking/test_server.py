"""A real `mlflow server`, its UI in a browser, and a server that is down."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from foldwise.tracking.location import Location
from foldwise.tracking.views import runs_page
from tests.commands.running import foldwise
from tests.projects import Project, make_frame
from tests.tracking.stores import Store, free_port, serving


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return Project.bare(tmp_path_factory.mktemp("served"), make_frame()).run("report")


def test_a_server_that_was_down_gets_the_run_later(project, tmp_path, capsys, monkeypatch):
    port = free_port()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ada:s3cret@127.0.0.1:{port}")
    project.run("track", "track")
    down = capsys.readouterr()
    assert f"127.0.0.1:{port}" in down.err and "does not answer" in down.err and "Test:" in down.out

    with serving(["mlflow", "server", "--host", "127.0.0.1", "--workers", "1"], tmp_path, port) as address:
        project.run("track", "track")
        monkeypatch.delenv("MLFLOW_TRACKING_URI")
        project.set({"tracking.uri": f"http://ada:s3cret@127.0.0.1:{port}"})
        try:
            project.run("track", "track")
            assert foldwise(project, "promote") == 0
            assert foldwise(project, "predict table.csv --out out.csv --model models:/foldwise@champion") == 0
        finally:
            project.set({"tracking.uri": None})
        store = Store(address)
        assert len(store.parents()) == 1 and len(store.trials()) == 4
        assert store.aliases() == {"current": 1, "champion": 1}
    assert len(pd.read_csv(project.folder / "out.csv")) == 400
    assert "s3cret" not in str([down, capsys.readouterr()])
    written = [*tmp_path.rglob("*"), *(project.folder / ".foldwise").rglob("*")]
    assert not any(b"s3cret" in file.read_bytes() for file in written if file.is_file())


@pytest.mark.parametrize("password", ["s3cret", "s3%40cret", "s3@cret", "s3/cr:et"])
def test_credentials_are_never_shown(password):
    location = Location(Path(), "foldwise", f"postgresql://ada:{password}@127.0.0.1/runs?token=s3cret")
    assert str(location) == "postgresql://127.0.0.1/runs"
    assert "s3" not in location.scrub(f"{location.uri} refused {password}") + repr(location)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_ui_opens_on_the_training_runs(project):
    (run,) = Store.of(project.run("track", "track")).parents()
    with serving(["foldwise", "ui"], project.folder, free_port()) as address, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.route(lambda url: not url.startswith(address), lambda route: route.abort())
        page.set_default_timeout(60_000)
        page.goto(address)  # as after plain `mlflow ui`, with nothing in the address to choose the mode
        page.get_by_role("link", name="foldwise").first.click()
        link = page.get_by_role("link", name="Open the training runs").get_attribute("href")
        assert link == runs_page(run.info.experiment_id)  # which `foldwise ui` prints
        page.goto(f"{address}/{link}")
        page.get_by_text(run.info.run_name).first.wait_for()
