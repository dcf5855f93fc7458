"""Check params.yaml, and write each stage's stamp. It runs on every `dvc repro`, so it imports little."""

import json
from pathlib import Path

from ruamel.yaml import YAML

from foldwise.core.errors import FoldwiseError, suggest
from foldwise.core.files import write_text
from foldwise.core.params import Params
from foldwise.project import paths
from foldwise.stages.lock_guard import guard_lock
from foldwise.stages.stamps import make_stamps, stage_params


def run() -> None:
    guard_lock()
    params, _ = stage_params()
    _check_file("data.path", params.data.path)
    if params.data.test_path is not None:
        _check_file("data.test_path", params.data.test_path)
    stamps = make_stamps()
    _check_spaces(params)
    for stage, stamp in stamps.items():
        write_text(paths.stamp(stage), json.dumps(stamp, indent=2, default=str) + "\n")


def _check_file(key: str, written: str) -> None:
    path = Path(written)
    if path.exists() or _dvc_provides(path):
        return
    neighbours = sorted(path.parent.iterdir()) if path.parent.is_dir() else []
    hint = suggest(path, neighbours) if neighbours else "Write it relative to params.yaml, or in full."
    raise FoldwiseError(f"params.yaml: {key} is {written!r}, which does not exist. {hint}")


def _dvc_provides(path: Path) -> bool:
    """Whether DVC tracks the path, or one of the user's own stages is about to write it."""
    stages = YAML(typ="safe").load(Path("dvc.yaml"))["stages"].values()
    outs = [
        str(next(iter(out)) if isinstance(out, dict) else out) for s in stages for out in s.get("outs", [])
    ]
    return Path(f"{path}.dvc").exists() or any(path.is_relative_to(out) or "${" in out for out in outs)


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
