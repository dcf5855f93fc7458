"""Real runs that are cut short. benchmarks/crashes.py kills many more, at random moments."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import pytest
from dvc.schema import COMPILED_LOCKFILE_SCHEMA
from dvc.utils import strictyaml

from foldwise.stages.lock_guard import is_cut_short
from tests.projects import Project, environment, make_frame

FRAME = make_frame(rows=300)
SEARCH = {"families": {"booster": {"trials": 30, "space": {"rounds": 100}}}, "compute.cores": 1}
NEXT_RUN = {"split.seed": 1}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    """What an uninterrupted run gives."""
    return Project.bare(tmp_path_factory.mktemp("calm"), FRAME, SEARCH | NEXT_RUN).run().contents()


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    project = Project.make(tmp_path_factory.mktemp("first"), FRAME, SEARCH)
    project.command("dvc", "repro", "persist")
    shutil.rmtree(project.folder / ".foldwise/trials")
    return project


@pytest.fixture
def project(first_run, tmp_path):
    """A project with a model, and a search to do."""
    return Project(shutil.copytree(first_run.folder, tmp_path / "project")).set(NEXT_RUN)


@contextmanager
def searching(project):
    """A `dvc repro` that has finished a few fits."""
    with subprocess.Popen(
        ["dvc", "repro", "persist"], cwd=project.folder, env=environment(), start_new_session=True,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job would ignore it
    ) as process:  # fmt: skip
        try:
            while len(list(project.folder.glob(".foldwise/trials/*/manifest.json"))) < 3:
                assert process.poll() is None, process.stdout.read()
                time.sleep(0.01)
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def test_a_killed_run_resumes_to_the_same_bytes(project, first_run, expected):
    with searching(project) as process:
        os.killpg(process.pid, signal.SIGSTOP)
        (project.folder / ".dvc/tmp/rwlock").write_bytes(b"")  # as if DVC had been rewriting it
        os.killpg(process.pid, signal.SIGKILL)
    assert project.contents() == first_run.contents() != expected
    assert len(project.model.predict(FRAME)) == len(FRAME)
    assert "reused" in project.command("dvc", "repro", "persist").stdout
    assert project.contents() == expected


def test_dvc_still_cannot_start_from_an_emptied_lock(project):
    """When this fails, stages/lock_guard.py may no longer be needed."""
    (project.folder / "dvc.lock").write_bytes(b"")
    done = project.command("dvc", "repro", "persist", check=False)
    assert done.returncode and "dvc.lock" in done.stderr and "Running stage" not in done.stdout


@pytest.mark.parametrize("had_lock", [True, False])
@pytest.mark.slow
def test_a_kill_while_dvc_writes_its_lock_loses_nothing(project, expected, had_lock):
    lock = project.folder / "dvc.lock"
    if not had_lock:
        lock.unlink()
    with searching(project) as process:
        while True:
            assert process.poll() is None, "DVC never emptied its lock, so the guard may be needless."
            if lock.stat().st_size == 0:
                process.send_signal(signal.SIGSTOP)
                if lock.stat().st_size == 0:
                    break
                process.send_signal(signal.SIGCONT)
            time.sleep(0.001)
    project.command("dvc", "repro", "persist")
    assert project.contents() == expected


def test_every_part_of_a_lock_is_seen_as_cut_short_or_read_by_dvc(first_run, tmp_path):
    whole = (first_run.folder / "dvc.lock").read_bytes()
    assert not is_cut_short(whole)
    for size in range(len(whole)):
        if not is_cut_short(whole[:size]):
            (tmp_path / "dvc.lock").write_bytes(whole[:size])
            assert strictyaml.load(str(tmp_path / "dvc.lock"), COMPILED_LOCKFILE_SCHEMA)[0]["schema"]


def test_ctrl_c_waits_for_no_trial(project, first_run):
    endless = {"trials": 9, "space": {"rounds": [5, 10**8], "early_stopping": False, "learning_rate": 0.01}}
    with searching(project.set({"families.booster": endless, "compute.cores": 9})) as process:
        os.killpg(process.pid, signal.SIGINT)
        printed, _ = process.communicate(timeout=60)
    assert process.returncode and "Interrupted." in printed and "Traceback" not in printed
    assert project.contents() == first_run.contents()


@pytest.mark.slow
def test_a_full_disk_loses_nothing(project, first_run, expected):
    """A limit on the size of files stands in for it, at each stage in turn."""
    project.run("check")
    for stage, *family in (["ingest"], ["split"], ["tune", "booster"], ["train"], ["evaluate"], ["persist"]):
        done = project.command(
            "sh", "-c", 'ulimit -f 2; exec foldwise stage "$@"', "-", stage, *family, check=False
        )
        assert done.returncode and "File too large" in done.stderr and "Traceback" not in done.stderr
        assert project.contents() == first_run.contents()
        assert not list(project.folder.rglob("*.partial.*"))
        project.run(stage, stage)
    assert project.contents() == expected
