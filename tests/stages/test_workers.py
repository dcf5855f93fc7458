"""The worker processes that the stages of one real `dvc repro` share."""

import json
import subprocess
import time

import psutil
import pytest
from ruamel.yaml import YAML

from tests.projects import Project, environment, make_frame

# A metric of the user's is called in most stages, so it can say which process they run in.
SPY = """
import json, os, signal, time
import numpy as np

def loss(y, p):
    with open("seen.jsonl", "a") as file:
        print(json.dumps([os.getpid(), os.environ.get("COLOUR")]), file=file)
    if os.path.exists("models/tuned") and os.path.exists("trouble"):
        os.kill(os.getpid(), signal.SIGKILL) if open("trouble").read() == "die" else time.sleep(60)
    return float(np.mean((y - p) ** 2))
"""


@pytest.fixture
def project(tmp_path):
    changes = {"families": {"linear": {"trials": 1}}, "search.metric": "spy.loss"}
    project = Project.make(tmp_path, make_frame("regression", rows=80), changes)
    (tmp_path / "spy.py").write_text(SPY)
    return project


def seen(project):
    lines = (project.folder / "seen.jsonl").read_text().splitlines()
    return {tuple(json.loads(line)) for line in lines}


def wait_for_end(pids):
    def is_running(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 20
    while any(map(is_running, pids)):
        assert time.monotonic() < deadline, "A worker outlived its run."
        time.sleep(0.05)


def test_stages_share_a_process_but_keep_their_own_variables_and_output(project):
    pipeline = YAML().load(project.folder / "dvc.yaml")
    pipeline["stages"]["train"]["cmd"] = "COLOUR=red foldwise stage train > train.log"
    YAML().dump(pipeline, project.folder / "dvc.yaml")
    printed = project.command("dvc", "repro", "evaluate").stdout
    assert sorted(str(colour) for _, colour in seen(project)) == ["None", "red"]
    assert "linear: 1 trial" in printed and "Members:" not in printed
    assert "Members: linear-0" in (project.folder / "train.log").read_text()
    wait_for_end([pid for pid, _ in seen(project)])


def test_a_worker_that_is_killed_fails_its_stage_with_a_reason(project):
    (project.folder / "trouble").write_text("die")
    done = project.command("dvc", "repro", "evaluate", check=False)
    assert done.returncode and "was killed, perhaps for lack of memory" in done.stderr


def test_a_worker_ends_when_the_command_that_waits_for_it_is_killed(project):
    (project.folder / "trouble").write_text("hang")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen(["dvc", "repro", "evaluate"], cwd=project.folder, env=environment(), **quiet) as dvc:
        while not (project.folder / "models/tuned/linear/fits/manifest.json").exists():
            assert dvc.poll() is None
            time.sleep(0.05)
        time.sleep(1.5)
        dvc.suspend()  # so that only the end of the command can end the worker
        try:
            for command in dvc.children(recursive=True):
                command.kill()
            wait_for_end([pid for pid, _ in seen(project)])
        finally:
            dvc.kill()
