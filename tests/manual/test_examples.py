"""The notebook, the examples in docstrings, and the built manual."""

import doctest
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import foldwise
from tests.projects import environment

ROOT = Path(__file__).parents[2]


def test_the_notebook_runs_and_shows_the_report(tmp_path):
    notebook = nbformat.read(ROOT / "examples/loans.ipynb", as_version=4)
    client = NotebookClient(notebook, resources={"metadata": {"path": ROOT / "examples"}})
    client.execute(env=environment({"TMPDIR": str(tmp_path)}))
    shown = [output.data for cell in notebook.cells for output in cell.get("outputs", []) if "data" in output]
    assert any("<iframe" in each.get("text/html", "") for each in shown)
    assert "binary model of 'Status'" in shown[-1]["text/plain"]


@pytest.mark.parametrize("name", foldwise.__all__)
def test_every_public_name_has_an_example_that_works(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    for test in doctest.DocTestFinder().find(getattr(foldwise, name), name):
        runner.run(test)
    assert runner.tries and not runner.failures


def test_the_manual_builds_with_its_reference(tmp_path):
    build = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    done = subprocess.run(build, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    reference = (tmp_path / "api.html").read_text()
    assert [name for name in foldwise.__all__ if f'.{name}"' not in reference] == []
