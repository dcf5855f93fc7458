"""The tutorial's commands, run as they are written."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd

from tests.projects import environment
from tests.tracking.stores import free_port

ROOT = Path(__file__).parents[2]
AUTHOR = {
    f"GIT_{who}_{what}": "a@example.com" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
}


def test_the_tutorial_ends_with_a_served_answer(tmp_path):
    shutil.copytree(ROOT / "data/raw", tmp_path / "clone/data/raw")
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    script = "set -e\ntrap 'kill $(jobs -p) 2> /dev/null || true' EXIT\n" + "".join(blocks).replace(
        "8000", str(free_port())
    )
    done = subprocess.run(
        ["bash", "-c", script],
        cwd=tmp_path / "clone",
        env=environment(AUTHOR),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r'"prediction": ?"bad"', done.stdout) and "burden" in done.stdout
    assert 0.82 < json.loads((tmp_path / "loans/reports/metrics.json").read_text())["test"]["roc_auc"] < 0.87
    assert {"Amount", "prediction", "reason_2"} <= set(pd.read_csv(tmp_path / "loans/scored.csv"))
