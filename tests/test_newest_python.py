"""Without its extras, the package also runs on the Python that some of them have no build for yet."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.projects import environment, make_frame

NEWEST, ROOT = "3.15", Path(__file__).parents[1]


def test_it_installs_without_a_compiler_and_trains(tmp_path):
    def run(*words, folder=tmp_path, **variables):
        clean = environment(variables | {"PYTHONPATH": ""})
        return subprocess.run(words, cwd=folder, env=clean, capture_output=True, text=True)

    uv, bin = (sys.executable, "-m", "uv"), tmp_path / "venv/bin"
    if run(*uv, "venv", "--no-python-downloads", "--python", NEWEST, "venv").returncode:
        pytest.skip(f"Python {NEWEST} is not installed")
    make_frame(rows=200).to_csv(tmp_path / "table.csv", index=False)
    no_compiler = {
        "CC": "false",
        "CXX": "false",
        "PATH": f"{bin}:{environment()['PATH']}",
        "PYTHONDONTWRITEBYTECODE": "",
    }
    families = "families={linear: {trials: 1}, lightgbm: {trials: 1}}"
    for *words, folder in [
        (
            *uv,
            "pip",
            "install",
            "--python",
            bin / "python",
            "--constraint",
            ROOT / "requirements.lock",
            ROOT,
            ".",
        ),
        (bin / "foldwise", "init", "project", "--data", "table.csv", "--target", "y", "--set", families, "."),
        (bin / "dvc", "repro", "project"),
    ]:
        done = run(*words, folder=tmp_path / folder, **no_compiler)
        assert done.returncode == 0, done.stdout + done.stderr
    assert "ROC AUC" in done.stdout
