"""`Result.to_project`: from a notebook's keywords and tables to a project that `dvc repro` runs."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
from copy import deepcopy
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from foldwise.core.errors import FoldwiseError
from foldwise.core.own_code import named_code
from foldwise.io.frames import Frame, read_frame
from foldwise.project.validation import parse_params


def write_project(
    folder: Path,
    content: dict[str, Any],
    rows: Frame | None,
    test_rows: Frame | None,
    related: dict[str, Frame],
) -> None:
    """`foldwise init` makes it, in a process of its own, as DVC changes the logging of the one it runs in."""
    content = deepcopy(content)
    modules = {module for name in named_code(parse_params(content)) if (module := _own_module(name, folder))}
    if reused := content.get("search", {}).get("reuse"):
        content["search"]["reuse"] = str(Path(reused).resolve())
    with TemporaryDirectory() as scratch:
        data = content["data"]
        tables = [(data, "path", "table", rows), (data, "test_path", "test", test_rows)]
        tables += [
            (data["related"][n], "path", "related-" + re.sub(r"\W", "_", n), each)
            for n, each in related.items()
        ]
        for at, (block, key, name, frame) in enumerate(tables):
            if frame is not None:
                Path(scratch, str(at)).mkdir()
                block[key] = f"{scratch}/{at}/{name}.parquet"
                pq.write_table(pa.table(read_frame(frame).columns), block[key])
        words = [f"--data={content['data'].pop('path')}", f"--target={content['data'].pop('target')}"]
        changes = {"families": content.pop("families")}
        changes |= {
            f"{name}.{key}": value for name, section in content.items() for key, value in section.items()
        }
        words += [
            f"--set={key}={json.dumps(value, ensure_ascii=False, default=str)}"
            for key, value in changes.items()
        ]
        command = [sys.executable, "-P", "-m", "foldwise", "init", *words, "--", str(folder)]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise FoldwiseError(done.stderr.strip().removeprefix("Error: "))
    for module in modules:
        if not (folder / module.name).exists():
            copy = shutil.copytree if module.is_dir() else shutil.copyfile
            copy(module, folder / module.name)


def _own_module(name: str, folder: Path) -> Path | None:
    """The file or package that holds the user's code, unless it is installed."""
    top = name.partition(".")[0]
    if top == "__main__" or "<" in name:
        raise FoldwiseError(
            f"A project cannot import {name}, which exists only in this program. Define it at the top level "
            "of a module, such as mine.py, and pass its path, as in 'mine.name'."
        )
    file = Path(resolve_name(top).__file__)
    module = file.parent if file.stem == "__init__" else file
    if top == "foldwise" or file.is_relative_to(sysconfig.get_path("purelib")):
        return None
    if (folder / module.name).exists() and not (folder / module.name).samefile(module):
        raise FoldwiseError(f"{folder} already has another {module.name}. Choose a new folder.")
    return module
