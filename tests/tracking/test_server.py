"""A real `mlflow server`, its UI in a browser, and a server that is down."""

import shutil
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from foldwise.tracking.location import Location, StoreError
from foldwise.tracking.store import connect, open_experiment
from foldwise.tracking.views import runs_page
from tests.commands.running import foldwise
from tests.projects import Project, make_frame
from tests.tracking.stores import Store, free_port, serving


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return Project.bare(tmp_path_factory.mktemp("served"), make_frame()).run("report")


@pytest.mark.slow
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


def test_a_server_before_mlflow_3_is_refused(tmp_path):
    class Version2(BaseHTTPRequestHandler):
        """It knows experiments, but not logged models."""

        def do_GET(self):
            if "logged-models" in self.path:
                self.send_error(404)
                return
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"experiment": {"experiment_id": "1", "lifecycle_stage": "active"}}')

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.do_GET()

    with HTTPServer(("127.0.0.1", 0), Version2) as server:
        Thread(target=server.serve_forever).start()
        location = Location(tmp_path, "foldwise", f"http://127.0.0.1:{server.server_port}")
        try:
            with pytest.raises(StoreError, match=r"older than MLflow 3\.0"), connect(location) as client:
                open_experiment(client, location)
        finally:
            server.shutdown()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
@pytest.mark.slow
def test_the_ui_leads_from_the_runs_to_their_trials_report_and_model(project):
    project.run("track", "track").set({"families.linear.trials": 3}).run("track")
    run = Store.of(project).parents()[-1]
    with serving(["foldwise", "ui"], project.folder, free_port()) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1800, "height": 1000})
        page.route(lambda url: not url.startswith((address, "blob:")), lambda route: route.abort())
        page.set_default_timeout(60_000)

        def follow(name):
            link = page.get_by_role("link", name=name).first.get_attribute("href")
            page.goto("about:blank")
            page.goto(f"{address}/{link}")
            return link

        page.goto(address)  # as after plain `mlflow ui`, with nothing in the address to choose the mode
        page.get_by_role("link", name="foldwise").first.click()
        assert follow("Open the training runs") == runs_page(
            run.info.experiment_id
        )  # as `foldwise ui` prints
        page.get_by_text("2 matching runs").wait_for()
        page.get_by_role("columnheader").filter(has_text="test_log_loss").first.wait_for()
        page.get_by_text("v2", exact=True).wait_for()

        run_page = f"{address}/{follow(run.info.run_name)}"
        follow("This run's trials")
        page.get_by_text("5 matching runs").wait_for()
        page.get_by_role("columnheader").filter(has_text="cv_log_loss").first.wait_for()

        page.goto(run_page)
        follow("The report")
        report = page.frame_locator("iframe.mlflow-html-iframe")
        report.locator("nav a").last.click()
        expect(report.locator(report.locator("nav a").last.get_attribute("href"))).to_be_in_viewport()
