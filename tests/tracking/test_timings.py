"""Times are measured where the work is done, and stay out of the results."""

import time
from types import SimpleNamespace

import pytest

from foldwise.core.errors import FoldwiseError
from foldwise.core.files import write_text
from foldwise.project import paths, timings
from foldwise.tuning.executors.stopwatch import Stopwatch
from foldwise.tuning.executors.threads import Threads


def test_a_trial_is_timed_over_its_folds_without_the_wait_for_a_worker():
    def nap(cache, request, seconds):
        time.sleep(seconds)
        return 1 / request.number

    def refuse(cache, request):
        raise FoldwiseError("no")

    slow, quick, broken = (SimpleNamespace(family="f", number=number) for number in (1, 2, 0))
    stopwatch = Stopwatch()
    executor = stopwatch.around(Threads(None, 1))
    futures = [executor.submit(nap, *each) for each in [(slow, 0.2), (slow, 0.2), (quick, 0), (broken, 0.01)]]
    assert [future.result() for future in futures[:3]] == [1, 1, 0.5]
    assert "ZeroDivisionError" in futures[3].result().message
    with pytest.raises(FoldwiseError):
        executor.submit(refuse, slow).result()
    assert stopwatch.seconds["f-1"] >= 0.4 > stopwatch.seconds["f-2"] and stopwatch.seconds["f-0"] >= 0.01


def test_going_back_to_earlier_params_finds_the_earlier_times(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for stamp, seconds in [("a", {"f-0": 1, "f-1": 2}), ("b", {"f-0": 9}), ("a", {"f-1": 3})]:
        write_text(paths.stamp("tune-f"), stamp)
        timings.record("tune-f", "trials", seconds)
        time.sleep(0.01)  # longer than a tick of the files' clock
    assert timings.recorded(["tune-f", "split"], "trials") == {"f-0": 1, "f-1": 3}
    write_text(paths.stamp("tune-f"), "one more trial, and two that are reused")
    timings.record("tune-f", "trials", {"f-2": 4})
    assert timings.recorded(["tune-f"], "trials") == {"f-0": 1, "f-1": 3, "f-2": 4}
