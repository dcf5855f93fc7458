"""`foldwise init`: a git and DVC project for the user's table, in which `dvc repro` works at once."""

import logging
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir
from importlib.resources import files
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from foldwise.core import paths
from foldwise.core.errors import FoldwiseError
from foldwise.core.params_file import parse_params
from foldwise.table.ingest import check_names

_TEMPLATE = files("foldwise") / "template"
_RAW = Path("data/raw")


def run(folder: Path, data: Path, target: str, changes: list[str]) -> None:
    if not data.exists():
        raise FoldwiseError(f"--data is {str(data)!r}, which does not exist.")
    if data.is_dir() and folder.resolve().is_relative_to(data.resolve()):
        raise FoldwiseError(f"The project cannot be inside its own data, {data}. Choose another folder.")
    for name in ("params.yaml", "dvc.yaml", ".dvc"):
        if (folder / name).exists():
            raise FoldwiseError(f"{folder} already has a {name}. Edit that project, or choose a new folder.")

    yaml = YAML()
    yaml.width = 200
    yaml.representer.add_representer(
        type(None), lambda r, _: r.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    content = yaml.load((_TEMPLATE / "params.yaml").read_text())
    content["data"].update(path=str(data), target=target)
    for change in changes:
        _apply(content, change, yaml)
    params = parse_params(content)
    check_names(params.data, params.split.group, params.split.time, params.evaluate.baseline)

    inputs = {"path": Path(params.data.path)}
    if params.data.test_path and Path(params.data.test_path).exists():
        inputs["test_path"] = Path(params.data.test_path)
    copies = _copy_in(inputs, folder)
    content["data"].update({key: DoubleQuotedScalarString(path.as_posix()) for key, path in copies.items()})
    yaml.dump(content, folder / paths.PARAMS)
    (folder / "dvc.yaml").write_text((_TEMPLATE / "dvc.yaml").read_text())
    with (folder / ".gitignore").open("a") as ignored:
        ignored.write("\n" + (_TEMPLATE / "gitignore").read_text())
    _track(folder, list(copies.values()))
    print(f"Made a project in {folder}. Next:\n  cd {shlex.quote(str(folder))}\n  dvc repro")


def _apply(content: Any, change: str, yaml: YAML) -> None:
    key, has_value, written = change.partition("=")
    if not has_value:
        raise FoldwiseError(f"--set {change} must be KEY=VALUE, such as split.folds=3.")
    try:
        value = yaml.load(written)
    except YAMLError as error:
        raise FoldwiseError(f"--set {key}: {written!r} is not valid YAML. Put it in quotes.") from error
    *sections, last = key.split(".")
    for section in sections:
        if not isinstance(content.get(section), dict):
            content[section] = {}
        content = content[section]
    content[last] = value


def _copy_in(inputs: dict[str, Path], folder: Path) -> dict[str, Path]:
    """Where each input now lies in the project. Nothing already there is overwritten."""
    copies: dict[str, Path] = {}
    for key, source in inputs.items():
        name = source.resolve().name if source.is_dir() else source.name
        copies[key] = _RAW / (f"test-{name}" if _RAW / name in copies.values() else name)
        copy = folder / copies[key]
        if copy.exists() and not copy.samefile(source):
            raise FoldwiseError(f"{copy} already exists. Move it away, or pass it as --data.")
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if source.is_dir() else shutil.copyfile)(source, copy)
    return copies


def _track(folder: Path, data: list[Path]) -> None:
    """`dvc exp run` needs a first commit."""
    from dvc.repo import Repo

    def git(*arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)

    git("init")
    logging.getLogger("dvc").setLevel(logging.ERROR)  # its advice is about git steps that we take below
    with chdir(folder), Repo.init() as repo:
        with repo.config.edit() as config:
            config["core"]["analytics"] = False
        repo.add([str(path) for path in data])
    made = ["params.yaml", "dvc.yaml", ".gitignore", ".dvcignore", ".dvc/config", ".dvc/.gitignore"]
    made += [f"{path}.dvc" for path in data] + [str(_RAW / ".gitignore")] * (
        folder / _RAW / ".gitignore"
    ).exists()
    git("--literal-pathspecs", "add", "--", *made)
    has_identity = all(git("config", key).stdout for key in ("user.name", "user.email"))
    identity = [] if has_identity else ["-c", "user.name=foldwise", "-c", "user.email=foldwise@localhost"]
    commit = git(*identity, "--literal-pathspecs", "commit", "-m", "Start a foldwise project", "--", *made)
    if commit.returncode:
        print(f"git could not make the first commit: {commit.stderr.strip()}", file=sys.stderr)
