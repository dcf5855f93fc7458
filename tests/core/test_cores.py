"""`compute.cores: auto` takes what the process may use, not what the machine has."""

import os
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

from foldwise.core.cores import one_blas_thread

# joblib reads the limit from this file, which only a container's runtime can write.
IN_A_CONTAINER = """
import builtins, io, os
import joblib
from foldwise.core.cores import count_cores
limit, exists, real_open = "/sys/fs/cgroup/cpu.max", os.path.exists, open
os.cpu_count, os.sched_getaffinity = lambda: 64, lambda pid: range(64)
os.path.exists = lambda path: path == limit or exists(path)
builtins.open = lambda path, *a: io.StringIO("300000 100000") if path == limit else real_open(path, *a)
print(count_cores(), count_cores(8))
"""


def test_a_containers_cpu_limit_bounds_auto_but_not_a_number():
    env = os.environ | {"PYTHON_CPU_COUNT": "64"}
    done = subprocess.run([sys.executable, "-c", IN_A_CONTAINER], env=env, capture_output=True, text=True)
    assert done.stdout.split() == ["3", "8"], done.stderr


def test_blas_is_limited_until_the_last_user_leaves():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    np.ones((2, 2)) @ np.ones(2)
    first, second = ExitStack(), ExitStack()
    with threadpool_limits(2, "blas"):
        first.enter_context(one_blas_thread)
        second.enter_context(one_blas_thread)
        first.close()
        assert threads() == {1}
        second.close()
        assert threads() == {2}
