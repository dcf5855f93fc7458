"""Check params.yaml, and write each stage's stamp. It runs on every `dvc repro`, so it imports little."""

import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

from ruamel.yaml import YAML

from foldwise.core.errors import FoldwiseError, suggest
from foldwise.core.files import write_text
from foldwise.core.params import Params
from foldwise.project import paths
from foldwise.stages import STAGES
from foldwise.stages.sources import remembering
from foldwise.stages.stamps import make_stamps, stage_params


def run() -> None:
    params, _ = stage_params()
    _check_file("data.path", params.data.path)
    for key, path in params.input_files().items():
        _bring_up_to_date(Path(path))
        _check_file(key, path)
    with remembering(paths.state() / "imports.json"):
        stamps = make_stamps()
    _check_spaces(params)
    for stage, stamp in stamps.items():
        write_text(paths.stamp(stage), json.dumps(stamp, indent=2, default=str) + "\n")


def _check_file(key: str, written: str) -> None:
    path = Path(written)
    if "://" in written:
        name = Path(urlsplit(written).path).name or "table"
        raise FoldwiseError(
            f"params.yaml: {key} is an address, and must be a file in the project. Fetch it with "
            f"`dvc import-url ADDRESS data/raw/{name}`, and name that path."
        )
    if path.exists() or Path(f"{path}.dvc").exists() or _writers(path):
        return
    neighbours = sorted(path.parent.iterdir()) if path.parent.is_dir() else []
    hint = suggest(path, neighbours) if neighbours else "Write it relative to params.yaml, or in full."
    raise FoldwiseError(f"params.yaml: {key} is {written!r}, which does not exist. {hint}")


def _bring_up_to_date(path: Path) -> None:
    """Run the user's stage that writes a file, before the file is hashed for the stamp of `ingest`.

    dvc.yaml cannot name a file that only some projects have, so DVC does not know to run that stage first.
    """
    if "DVC_STAGE" in os.environ and (stages := _writers(path)):
        done = subprocess.run([sys.executable, "-m", "dvc", "repro", *stages], capture_output=True, text=True)
        if done.returncode:
            raise FoldwiseError(f"The stage that writes {path} failed:\n{done.stdout}{done.stderr}")


def _writers(path: Path) -> list[str]:
    """The user's own stages that write the path, or files inside it."""
    pipeline = Path("dvc.yaml")
    stages = YAML(typ="safe").load(pipeline)["stages"] if pipeline.is_file() else {}
    if stages.keys() <= set(STAGES):
        return []
    from dvc.repo import Repo  # slow to import, but only it can fill in the variables of dvc.yaml

    with Repo() as repo:
        outs = [
            (out.stage.addressing, Path(out.fs_path))
            for out in repo.index.outs
            if not out.stage.is_data_source
        ]
    wanted = path.absolute()
    return sorted({stage for stage, out in outs if wanted.is_relative_to(out) or out.is_relative_to(wanted)})


def _check_spaces(params: Params) -> None:
    """This imports the learners, so a block is checked only until it has passed."""
    for name, block in params.families.items():
        marker = paths.state() / "checked" / name
        content = json.dumps([params.search.strategy, block.model_dump()], default=str)
        is_default = not (block.space or block.estimator) and params.search.strategy == "random"
        if is_default or (marker.is_file() and marker.read_text() == content):
            continue
        from foldwise.tuning.schedule import check_family

        check_family(name, params)
        write_text(marker, content)
