"""How quickly a saved model answers: in Python, and over HTTP beside `mlflow models serve`.

    python benchmarks/serving.py MODEL ROWS.csv [--peer PROJECT] [--soak SECONDS] [--size]

PROJECT is a finished project with its own .venv, whose @current model MLflow serves from a copy. The servers
listen on 127.0.0.1, and the load comes from `wrk`, which must be installed.
"""

import argparse
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any
from urllib.request import ProxyHandler, build_opener

import pandas as pd
import psutil

import foldwise
from foldwise.inference.model import records_of

CONNECTIONS = 8
_SCRIPT = """
local requests, at = {}, 0
function init()
  for body in io.lines("%s") do
    table.insert(requests, wrk.format("POST", "/invocations", {["Content-Type"] = "application/json"}, body))
  end
end
function request() at = at %% #requests + 1; return requests[at] end
%s
function done(summary, latency)
  local e = summary.errors
  io.write(string.format(
    '{"per_second": %%.0f, "p50_ms": %%.1f, "p99_ms": %%.1f, "requests": %%d, "failed": %%d}',
    summary.requests / summary.duration * 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3,
    summary.requests, e.connect + e.read + e.write + e.status + e.timeout))
end
"""


def in_python(folder: Path, frame: pd.DataFrame) -> dict[str, float]:
    """Milliseconds of CPU for each row, once the model is warm."""
    model, rows = foldwise.load(folder), records_of(frame)
    work = {
        "predict_row": lambda: [model.predict_row(row) for row in rows],
        "predict_table": lambda: model.predict_table(frame),
        "explain": lambda: model.explain(frame),
    }

    def cost(call: Any) -> float:
        start = time.process_time()
        call()
        return (time.process_time() - start) * 1e3 / len(frame)

    return {name: round(median([cost(call) for _ in range(4)][1:]), 3) for name, call in work.items()}


@contextmanager
def running(command: list[Any], folder: Path, env: dict[str, str]) -> Iterator[tuple[int, psutil.Process]]:
    """A server that is ready, with its port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    server = psutil.Popen(
        [*command, "--host", "127.0.0.1", "--port", str(port)], cwd=folder, env=env, **quiet
    )
    try:
        deadline = time.monotonic() + 180
        while not _is_ready(port):
            if server.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"{command} did not start.")
            time.sleep(0.2)
        yield port, server
    finally:
        for process in [*server.children(recursive=True), server]:
            with suppress(psutil.NoSuchProcess):
                process.terminate()


def _is_ready(port: int) -> bool:
    with suppress(OSError), build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/health", timeout=5):
        return True
    return False


def load(port: int, server: psutil.Process, script: Path, seconds: int) -> dict[str, Any]:
    """wrk's figures, and the CPU that the server spent on a request, which a busy machine disturbs less."""

    def cpu() -> float:
        return sum(sum(each.cpu_times()[:2]) for each in [server, *server.children(recursive=True)])

    start = cpu()
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout", "10s", "-s", str(script)]
    output = subprocess.check_output([*command, f"http://127.0.0.1:{port}"], text=True)
    result = json.loads(re.findall(r"\{.*\}", output)[-1])
    return result | {"cpu_ms": round((cpu() - start) * 1e3 / max(result["requests"], 1), 2)}


def installed_size(model: Path, work: Path) -> dict[str, int]:
    """Megabytes of a fresh environment with the exported wheel, bytecode included."""
    export = ["foldwise", "export", work / "export", "--format", "package", "--model", model]
    subprocess.run([sys.executable, "-m", *export], cwd=work, check=True, stdout=subprocess.DEVNULL)
    (wheel,), uv, sizes = work.glob("export/*.whl"), [sys.executable, "-m", "uv", "--quiet"], {}
    subprocess.run([*uv, "venv", "--python", sys.executable, work / "env"], check=True)
    for name, extra in {"plain": "", "serve": "[serve]"}.items():
        install = ["pip", "install", "--python", work / "env", "--compile-bytecode", f"{wheel}{extra}"]
        subprocess.run([*uv, *install], check=True)
        sizes[name] = round(sum(file.lstat().st_size for file in (work / "env").rglob("*")) / 1e6)
    return sizes


def main(model: Path, rows: Path, peer: Path | None, seconds: int, soak: int, pause: int, size: bool) -> None:
    warnings.simplefilter("ignore")
    model, frame = model.resolve(), pd.read_csv(rows, nrows=1000)
    print("ms of CPU a row:", in_python(model, frame), flush=True)
    with tempfile.TemporaryDirectory() as temporary:
        work, env = Path(temporary), os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true"}
        bodies, script = work / "bodies", work / "post.lua"
        bodies.write_text("\n".join(json.dumps({"dataframe_records": [row]}) for row in records_of(frame)))
        script.write_text(_SCRIPT % (bodies, f"function delay() return {pause} end" if pause else ""))
        with running([sys.executable, "-m", "foldwise", "serve", "--model", model], work, env) as (
            port,
            server,
        ):
            print("foldwise serve:", ours := load(port, server, script, seconds), flush=True)
            for start in range(0, soak, 60):
                result = load(port, server, script, 60)
                print(f"{start + 60} s: {server.memory_info().rss / 1e6:.1f} MB", result, flush=True)
        if peer:
            programs = peer.resolve() / ".venv/bin"
            shutil.copytree(peer, work / "peer", ignore=shutil.ignore_patterns(".venv", ".git"))
            env = {k: v for k, v in env.items() if k != "PYTHONPATH"} | {"PATH": f"{programs}:{env['PATH']}"}
            command = [programs / "mlflow", "models", "serve", "-m", "models:/foldwise@current"]
            with running([*command, "--env-manager", "local"], work / "peer", env) as (port, server):
                load(port, server, script, 3)  # it warms up on its first requests
                print("mlflow models serve:", theirs := load(port, server, script, seconds))
            print(f"Requests a second, ours over MLflow's: {ours['per_second'] / theirs['per_second']:.0f}x")
        if size:
            print("Installed MB:", installed_size(model, work))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("rows", type=Path)
    parser.add_argument("--peer", type=Path, metavar="PROJECT")
    parser.add_argument("--seconds", type=int, default=20, help="of load on each server")
    parser.add_argument(
        "--soak", type=int, default=0, metavar="SECONDS", help="more load, with memory readings"
    )
    parser.add_argument(
        "--pause", type=int, default=0, metavar="MS", help="before each request, to cap the rate"
    )
    parser.add_argument("--size", action="store_true", help="measure the installed package")
    main(**vars(parser.parse_args()))
