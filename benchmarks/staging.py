"""Running single stages through the `foldwise` command, for the benchmarks that need no DVC."""

import subprocess
import sys
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from foldwise.core import paths


def write_params(folder: Path, data: Path, target: str, **sections: Any) -> None:
    params = {"data": {"path": str(data.resolve()), "target": target}} | sections
    YAML(typ="safe").dump(params, folder / paths.PARAMS)


def run_stages(folder: Path, stages: list[str]) -> None:
    for stage in stages:
        command = [str(Path(sys.executable).with_name("foldwise")), "stage", *stage.split()]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(done.stderr)
