"""Trials on a real Dask scheduler and two worker processes, all on 127.0.0.1."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from distributed import Client

import foldwise
from foldwise.core.errors import FoldwiseError
from foldwise.core.files import read_json
from foldwise.core.params import FeatureParams
from foldwise.tuning.cache import FoldCache
from foldwise.tuning.executors import cluster
from tests.projects import SMALL, Project, environment, make_frame

ROOT = os.pathsep.join([str(Path(__file__).parents[2]), str(Path(foldwise.__file__).parents[1])])
LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
WORKER = [*LOCAL, "--no-nanny", "--nthreads", "1"]


@contextmanager
def dask(folder, *words, path=ROOT):
    # Two threads for BLAS and OpenMP, which the cluster must bring down to one itself.
    env = environment({"PYTHONPATH": path, "OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"})
    with subprocess.Popen(["dask", *words], cwd=folder, env=env, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def scheduler(folder):
    file = folder / "scheduler.json"
    with dask(folder, "scheduler", *LOCAL, "--port", "0", "--scheduler-file", file) as process:
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        yield read_json(file)["address"], process


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        scheduler(tmp_path_factory.mktemp("scheduler")) as (address, _),
        Client(address, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def start_worker(client, tmp_path):
    @contextmanager
    def start(path=ROOT):
        with dask(tmp_path, "worker", client.scheduler.address, *WORKER, path=path) as process:
            yield process

    yield start
    wait_until(lambda: not client.nthreads())


@pytest.fixture(scope="module")
def fold_cache(tmp_path_factory):
    project = Project.bare(tmp_path_factory.mktemp("bench"), make_frame(rows=5000)).run("split")
    return FoldCache(project.training_set, FeatureParams())


@pytest.mark.slow
def test_two_workers_give_the_local_model_even_if_one_is_killed(client, start_worker, tmp_path, monkeypatch):
    families = SMALL["families"] | {
        "mlp": {"trials": 1, "space": {"rounds": 8}},
        "svm": {"trials": 1},
        "knn": {"estimator": "sklearn.neighbors.KNeighborsClassifier"},
        "tree": {"trials": 8},
    }
    frame, changes = make_frame("multiclass"), {"families": families, "split.folds": 3}
    local = Project.bare(tmp_path / "local", frame, changes).run("train")
    remote = Project.bare(tmp_path / "remote", frame, changes | {"compute.cluster": client.scheduler.address})
    submit, held = cluster.Cluster.submit, []

    with start_worker() as doomed, start_worker() as survivor:
        client.wait_for_workers(2, timeout=90)
        (address,) = [w for w, pid in client.run(os.getpid).items() if pid == doomed.pid]

        def submit_and_kill(self, task, request, *arguments):
            """Both workers are frozen until they hold the last family's first tasks. Then one dies."""
            if request.family == "tree" and request.number == 0 and not held:
                doomed.send_signal(signal.SIGSTOP)
                survivor.send_signal(signal.SIGSTOP)
            future = submit(self, task, request, *arguments)
            if request.family == "tree" and request.number == 2 and not held:
                wait_until(lambda: client.processing()[address])
                held.append(address)
                doomed.kill()
                survivor.send_signal(signal.SIGCONT)
            return future

        monkeypatch.setattr(cluster.Cluster, "submit", submit_and_kill)
        remote.run("train")

    assert held
    assert remote.contents("models") == local.contents("models")


def test_a_worker_gets_the_rows_once_even_if_it_joins_late(client, start_worker, fold_cache):
    def plugins():
        names = client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.worker_plugins))
        return [name for name in names if name.startswith("foldwise")]

    with start_worker() as first:
        client.wait_for_workers(1, timeout=90)
        killed_run = cluster.Cluster(fold_cache, client.scheduler.address)
        killed_run._client.close()
        wait_until(
            lambda: len(client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.clients))) <= 2
        )
        executor = cluster.Cluster(fold_cache, client.scheduler.address)
        assert len(plugins()) == 1
        first.kill()
    with start_worker():
        copies = {executor.submit(id).result(timeout=90) for _ in range(5)}
        assert len(copies) == 1
        assert "TypeError" in executor.submit(len).result().message  # a task's error fails that task alone
        executor.close()
    assert plugins() == []


def meet(_, folder):
    """Ends only once another process runs it too."""
    (folder / str(os.getpid())).touch()
    wait_until(lambda: len(list(folder.iterdir())) == 2)
    return os.getpid()


def test_a_waiting_task_goes_to_a_worker_that_joins(client, start_worker, fold_cache, tmp_path_factory):
    folder = tmp_path_factory.mktemp("meeting")
    with start_worker() as first:
        client.wait_for_workers(1, timeout=90)
        executor = cluster.Cluster(fold_cache, client.scheduler.address)
        tasks = [executor.submit(meet, folder) for _ in range(2)]
        with start_worker() as second:
            assert {task.result(timeout=90) for task in tasks} == {first.pid, second.pid}
        executor.close()


def test_a_worker_with_another_foldwise_is_refused(client, start_worker, fold_cache, tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    copy = shutil.copytree(Path(foldwise.__file__).parent, tmp_path / "other/foldwise", ignore=ignored)
    with (copy / "__init__.py").open("a") as file:
        file.write('__version__ = "0.0.1"\n')
    with start_worker(str(copy.parent)):
        client.wait_for_workers(1, timeout=90)
        with pytest.raises(FoldwiseError, match=r"worker tcp://127\.0\.0\.1:\d+ has foldwise 0\.0\.1"):
            cluster.Cluster(fold_cache, client.scheduler.address)


def test_a_worker_with_another_python_is_refused_before_it_gets_code(
    client, start_worker, fold_cache, tmp_path, monkeypatch
):
    (tmp_path / "sitecustomize.py").write_text(
        "import distributed.versions as versions\n"
        "real = versions.get_package_info\n"
        "versions.get_package_info = lambda names: real(names) | {'python': '3.11.9.final.0'}\n"
    )
    with start_worker(str(tmp_path)), monkeypatch.context() as patch:
        client.wait_for_workers(1, timeout=90)
        patch.delattr(Client, "run")
        with pytest.raises(FoldwiseError, match=rf"has Python 3\.11 where .* 3\.{sys.version_info.minor}\."):
            cluster.Cluster(fold_cache, client.scheduler.address)


def test_losing_the_scheduler_ends_the_search_with_an_explanation(fold_cache, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 1)
    with scheduler(tmp_path) as (address, process):
        with dask(tmp_path, "worker", address, *WORKER):
            executor = cluster.Cluster(fold_cache, address)
        waiting = executor.submit(id)
        process.kill()
    with pytest.raises(FoldwiseError, match="stopped answering"):
        waiting.result(timeout=90)
    executor.close()


def test_a_scheduler_without_workers_is_explained(client, fold_cache, monkeypatch):
    monkeypatch.setattr(cluster, "_WORKER_SECONDS", 0.2)
    with pytest.raises(FoldwiseError, match="has no workers"):
        cluster.Cluster(fold_cache, client.scheduler.address)


def test_an_unreachable_scheduler_is_explained(fold_cache, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:  # bound, so that the port is nobody else's, but not listening
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(FoldwiseError, match="no Dask scheduler answers"):
            cluster.Cluster(fold_cache, f"tcp://127.0.0.1:{closed.getsockname()[1]}")
